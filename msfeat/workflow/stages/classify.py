"""Fit the classifier and find out how good it is."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from msfeat.arrays import Floats, Ints, group_means
from msfeat.biomarkers.coefficients import peak_of_channel
from msfeat.errors import require
from msfeat.outcomes.base import Outcome
from msfeat.outcomes.measures import Uncertainty
from msfeat.parallel.workers import Workers
from msfeat.preprocess.apexes import local_quantile
from msfeat.preprocess.blocks import Plan
from msfeat.preprocess.cohort import Cohort
from msfeat.recipe import Recipe
from msfeat.saved.analysis import CovariateGain, Performance
from msfeat.study.batches import Batches
from msfeat.tables import as_columns
from msfeat.validation import performance
from msfeat.validation.cutoff import at_prevalence, predictive_values
from msfeat.validation.features import Features
from msfeat.validation.findings import PermutationTest
from msfeat.validation.learner import MANY_TARGETS
from msfeat.validation.nested import CrossValidation, Learner, Tuned, cross_validate, split, tune
from msfeat.validation.panel_estimate import EstimatedPanel, estimate_panel
from msfeat.validation.resampling import permutation_test, tests_by_ridge
from msfeat.validation.scorer import Panel
from msfeat.validation.settings import ValidationSettings
from msfeat.workflow.stages.layout import Layout
from msfeat.workflow.stages.measure import Measured
from msfeat.workflow.stages.panel import panel_learner

# Each use of the seed has its own stream, so that changing one amount of resampling moves no other result.
SPLIT, NESTED, FINAL, PERMUTE, SUBSAMPLE, LEARNING, BATCHES, AUDIT, TESTS, COMPARE = range(10)
# Noise is judged from the least varying fifth of about this share of all channels.
NOISE_WINDOW_SHARE = 1 / 40
# With more targets than this, a path for each in every fold takes minutes. Ridge then gives the scores, and one
# short path the list of molecules.
RIDGE_ONLY_TARGETS = 50
# Once so many held-out scores are in, another repeat of the folds moves the AUC by about 0.002.
ENOUGH_SCORES = 2000


@dataclass(frozen=True, eq=False)
class Final(Tuned):
    """The models of all subjects, as they are stored: at the stated prevalence, and with their cut-offs."""

    panel_scorer: Panel

    @property
    def panel(self) -> Ints:
        return self.panel_scorer.columns


@dataclass(frozen=True, eq=False)
class Classifier:
    """The final model and its validation. `mz` and `peak` say where each feature lies."""

    learner: Learner
    mz: Floats
    peak: Ints
    final: Final
    cv: CrossValidation
    test: PermutationTest
    panel: EstimatedPanel

    @cached_property
    def scores(self) -> Floats:
        """Targets x subjects: held-out scores, averaged over the repeats."""
        return self.cv.scores().mean(axis=0)

    @property
    def threshold(self) -> float:
        return self.learner.design.outcome.threshold(self.learner.design.y)


def resolved(recipe: Recipe, plan: Plan, outcome: Outcome) -> Recipe:
    """The recipe with what the data decided."""
    # Overlapping peaks do not add up on a logarithmic scale, so amounts would lose part of such a profile.
    source = recipe.features.source or (
        "channels" if plan.settings.table_scale == "log" and not plan.centroided else "molecules"
    )
    model = recipe.model if recipe.model.loss in outcome.losses else replace(recipe.model, loss=outcome.losses[0])
    validation, targets = recipe.validation, len(outcome.target_names)
    if not model.has_rivals:
        model = replace(model, density="sparse")
    if model.density == "auto" and targets > MANY_TARGETS:
        # Each subsample takes a path for each target.
        most = max(ValidationSettings.subsamples * MANY_TARGETS // targets, 2)
        validation = replace(validation, subsamples=min(validation.subsamples, most))
    if model.density == "auto" and targets > RIDGE_ONLY_TARGETS:
        model = replace(model, density="ridge", levels=3, max_features=3, smallest_penalty=0.4)
    features = replace(recipe.features, source=source)
    return replace(recipe, preprocess=plan.settings, features=features, model=model, validation=validation)


def _channel_reliability(x: Floats) -> Floats:
    sd = x.std(axis=0).astype(np.float64)
    noise = local_quantile(sd, max(int(sd.size * NOISE_WINDOW_SHARE), 50), 0.2)
    return (1 - (noise / sd.clip(1e-30)) ** 2).clip(0.01)


def _corrected_channels(means: Floats, cohort: Cohort, batches: Batches) -> Floats:
    if not batches.crossed:
        return means
    batch, weight = np.full(cohort.kept.size, -1), np.ones(cohort.kept.size)
    batch[cohort.kept], weight[cohort.kept] = batches.batch, batches.weight
    return means - batches.effects(means, cohort.store.average("channels", batch, weight))


def _features(measured: Measured, batches: Batches, recipe: Recipe) -> tuple[Features, Floats, Ints]:
    """The classifier's columns, the m/z of each, and its peak."""
    s, dictionary, cohort = recipe.features, measured.dictionary, measured.cohort
    pooled = s.source == "molecules"
    if pooled:
        levels, mz, peak = dictionary.levels(measured.amounts[cohort.kept]), dictionary.mz, dictionary.main
        x, corrected = group_means(levels, batches.subject), batches.corrected_means(levels)
    else:
        x, mz = cohort.store.average("channels", cohort.subject), cohort.plan.mz
        peak, corrected = peak_of_channel(mz, dictionary), _corrected_channels(x, cohort, batches)
    weights = np.ones(mz.size)
    if s.standardization == "weighted" and not cohort.plan.centroided:
        # A feature that is partly noise shows a marker's effect weakened by this much.
        weights = np.sqrt(dictionary.reliability(measured.subject_amounts) if pooled else _channel_reliability(x))
    for low, high, weight in s.prior_weights:
        weights[(mz >= low) & (mz <= high)] *= weight
    require(bool(weights.any()), "features.prior_weights removes every feature.")
    if recipe.model.constraint == "weighted_l1":
        # In the ball a large weight holds a feature back, whereas here it favours it.
        weights = np.divide(1, weights, out=np.zeros(mz.size), where=weights > 0)
    molecule = np.where(peak >= 0, dictionary.molecule[peak], -1)
    return (
        Features(x, weights, molecule, pooled and s.shared_factors, corrected=corrected if batches.crossed else None),
        mz,
        peak,
    )


def make_learner(measured: Measured, layout: Layout, recipe: Recipe) -> tuple[Learner, Floats, Ints]:
    """The learner of a resolved recipe, the m/z of each of its features, and its peak."""
    features, mz, peak = _features(measured, layout.removed, recipe)
    model = replace(recipe.model, merge_adjacent=recipe.model.merge_adjacent and recipe.features.source == "channels")
    features = replace(features, expand=features.expand and model.density != "ridge")
    return Learner(features, layout.design, model, recipe.validation.inner_folds), mz, peak


def fit_all(learner: Learner, seed: int, workers: Workers) -> Tuned:
    """The model of all subjects. Ridge selects nothing, so where it has no rival a sparse model is fitted beside it."""
    everyone = np.ones((1, len(learner.design)), dtype=bool)
    (final,) = tune(learner, everyone, (seed, FINAL), workers)
    if final.solutions:
        return final
    (sparse,) = tune(replace(learner, only="sparse"), everyone, (seed, FINAL), workers)
    return replace(sparse, kind=final.kind, scores=final.scores, scorer=final.scorer, expansion=final.expansion)


def _repeats(asked: int, subjects: int) -> int:
    """More than the default are done in any case."""
    return asked if asked > ValidationSettings.repeats else min(asked, -(-ENOUGH_SCORES // subjects))


def weakest_test(learner: Learner, layout: Layout, recipe: Recipe, workers: Workers) -> PermutationTest:
    """The permutation test under whichever of the layout's designs gives the largest p-value."""
    count, seed = recipe.validation.permutations, (recipe.seed, PERMUTE)
    tests = (permutation_test(replace(learner, design=design), count, seed, workers) for design in layout.designs)
    return max(tests, key=lambda test: test.p_value)


def fit_classifier(measured: Measured, layout: Layout, recipe: Recipe, workers: Workers) -> Classifier:
    learner, mz, peak = make_learner(measured, layout, recipe)
    for_panel = panel_learner(measured, layout, recipe)
    design, s, seed = layout.design, recipe.validation, recipe.seed
    trains = split(design, s.folds, _repeats(s.repeats, len(design)), (seed, SPLIT))
    cv = cross_validate(learner, trains, (seed, NESTED), workers, "Cross-validating")
    tuned = fit_all(learner, seed, workers)
    test = weakest_test(learner.for_test(), layout, recipe, workers)
    workers.announce("Choosing a panel")
    panel = estimate_panel(for_panel, cv, tuned, test.inflation)
    tuned = replace(tuned, scorer=at_prevalence(tuned.scorer, design, s.prevalence))
    final = Final(**vars(tuned), panel_scorer=at_prevalence(panel.model, design, s.prevalence))
    return Classifier(learner, mz, peak, final, cv, test, panel)


def _covariate_gain(classifier: Classifier, layout: Layout, seed: int, workers: Workers) -> CovariateGain | None:
    if not layout.covariates:
        return None
    learner, trains = classifier.learner, classifier.cv.trains
    without, both = performance.covariate_performance(learner, layout.covariates, trains, (seed, NESTED), workers)
    return CovariateGain(without, both, both - without)


def assess(classifier: Classifier, cohort: Cohort, layout: Layout, recipe: Recipe, workers: Workers) -> Performance:
    learner, cv, scores, threshold = classifier.learner, classifier.cv, classifier.scores, classifier.threshold
    design, outcome, seed = learner.design, learner.design.outcome, recipe.seed
    repeats = tuple(map(design.performance, cv.scores()))
    doubt = Uncertainty(classifier.test.inflation, float(np.var(repeats, ddof=1)) if len(repeats) > 1 else 0.0)
    batches = bool(design.batch.any())
    unseen = performance.unseen_batch_scores(learner, (seed, BATCHES), workers) if batches else None
    workers.announce("Drawing the learning curve")
    measures = outcome.measures(scores, design.y, threshold, doubt, design.clear)
    return Performance(
        measures=predictive_values(measures, recipe.validation.prevalence),
        threshold=threshold,
        test=classifier.test,
        folds=cv.trains.shape[1],
        repeats=repeats,
        within_batch=outcome.performance(scores, design.y, within=design.batch) if batches else np.nan,
        leave_batch_out=np.nan if unseen is None else design.performance(unseen),
        panel_size=int(classifier.final.panel.size),
        panel_performance=classifier.panel.measures[outcome.measure].value,
        covariates=_covariate_gain(classifier, layout, seed, workers),
        radius=tuple(solution.radius for solution in classifier.final.solutions),
        predictions=as_columns({"subject": cohort.subjects, "label": cohort.labels})
        | outcome.score_columns(scores, threshold),
        curves=outcome.curves(scores, design.y, threshold, doubt, design.clear),
        panel_curve=classifier.panel.curve,
        learning_curve=performance.learning_curve(cv, learner, (seed, LEARNING), workers),
        batches=performance.batch_table(scores, unseen, learner) if batches else {},
        unadjusted=outcome.performance(scores, design.y) if design.nuisances else np.nan,
        model=classifier.final.kind,
        models=dict.fromkeys(learner.kinds, 0) | Counter(tuned.kind for tuned in cv.tuned),
        tested_by_ridge=tests_by_ridge(learner.kinds, len(design.targets)),
    )
