"""From the classifier and the tests to the candidate list."""

from dataclasses import replace

import numpy as np

from msfeat.arrays import Floats
from msfeat.biomarkers import candidates
from msfeat.biomarkers.coefficients import coefficient_table
from msfeat.biomarkers.discovery import Discoveries, discover, q_values
from msfeat.biomarkers.effects import replicate_cv
from msfeat.dictionary.normalize import ANCHOR_SHARE
from msfeat.parallel.workers import Workers
from msfeat.recipe import Recipe
from msfeat.saved.analysis import Markers
from msfeat.study.design import Design
from msfeat.tables import take
from msfeat.theory.recovery import irrepresentability, restricted_eigenvalue
from msfeat.validation.resampling import stability
from msfeat.workflow.stages.classify import SUBSAMPLE, TESTS, Classifier
from msfeat.workflow.stages.layout import Layout
from msfeat.workflow.stages.mean_spectra import undiluted_amounts, weighted_levels
from msfeat.workflow.stages.measure import Measured


def apex_change(measured: Measured, design: Design, log_scale: Floats) -> Floats:
    change = weighted_levels(measured, design.matched.cleared(design.targets.T).T, log_scale)
    apex = measured.dictionary.peaks.mz[measured.dictionary.main]
    return np.array([np.interp(apex, measured.cohort.plan.mz, row) for row in change])


def _without_gaps(amounts: Floats) -> Floats:
    """Spectra x listed peaks, where a peak that most spectra have is never below its lowest value.

    A peak finder drops such a peak now and then, and those few zeros would swamp its variance.
    """
    present = amounts != 0
    lowest = amounts.min(axis=0, where=present, initial=np.inf)
    return np.where(~present & (present.mean(axis=0) > ANCHOR_SHARE), lowest, amounts)


def molecule_tests(measured: Measured, layout: Layout, recipe: Recipe, workers: Workers) -> tuple[Floats, Discoveries]:
    """Subjects x molecules of levels, and their tests."""
    dictionary, amounts, s, seed = measured.dictionary, measured.subject_amounts, recipe.markers, (recipe.seed, TESTS)
    used = measured.amounts[measured.cohort.kept]
    used = used if dictionary.peaks.readouts or dictionary.logged else _without_gaps(used)
    # The mean of levels, unlike the level of a mean, is the same for one replicate as for many.
    levels = layout.removed.corrected_means(dictionary.levels(used))
    del used
    tests, *others = (
        discover(levels, amounts, dictionary, design, s.permutations, seed, workers, s.shared_factors)
        for design in layout.designs
    )
    p = np.max([one.p_value for one in (tests, *others)], axis=0)
    return levels, replace(tests, p_value=p, q_value=q_values(p, tests.tested))


def log2_amounts(measured: Measured, layout: Layout, tests: Discoveries) -> Floats:
    """Subjects x molecules, on the scale of the tests."""
    return layout.removed.corrected_means(measured.dictionary.log2(undiluted_amounts(measured, tests.log_scale)))


def gather_evidence(
    measured: Measured, layout: Layout, classifier: Classifier, recipe: Recipe, workers: Workers
) -> candidates.Evidence:
    """Test every molecule. Where the design alone decides the verdict, none is supported whatever its q-value."""
    dictionary, amounts, learner = measured.dictionary, measured.subject_amounts, classifier.learner
    s, seed, count = recipe.markers, recipe.seed, dictionary.main.size
    levels, tests = molecule_tests(measured, layout, recipe, workers)
    cv = replicate_cv(dictionary.pool(measured.amounts), measured.cohort.subject)
    return candidates.Evidence(
        dictionary=dictionary,
        design=learner.design,
        log2=log2_amounts(measured, layout, tests),
        levels=levels,
        apex_change=apex_change(measured, learner.design, tests.log_scale),
        tests=tests,
        supported=(tests.q_value <= s.q_threshold) & (layout.verdict is None),
        stability=stability(
            learner, classifier.final.level, count, recipe.validation.subsamples, (seed, SUBSAMPLE), workers
        ),
        replicate_cv=cv * np.nan if dictionary.logged else cv,
        reliability=dictionary.reliability(amounts),
        panel=classifier.final.panel,
    )


def list_markers(evidence: candidates.Evidence, measured: Measured, classifier: Classifier, recipe: Recipe) -> Markers:
    dictionary, solutions = evidence.dictionary, classifier.final.solutions
    names = evidence.design.outcome.target_names
    pooled = recipe.features.source == "molecules"
    coefficients = coefficient_table(solutions, names, classifier.mz, classifier.peak, dictionary, pooled)
    molecules = candidates.molecule_table(evidence, coefficients)
    ranked = candidates.candidate_table(molecules, coefficients)
    listed = take(ranked, ranked["molecule"] > 0)
    levels = dictionary.levels(measured.subject_amounts)
    levels, selected = levels - levels.mean(axis=0), np.flatnonzero(molecules["selected"])
    return Markers(
        candidates=ranked,
        molecules=molecules,
        peaks=dictionary.table() | {"q_value": evidence.tests.q_value[dictionary.molecule]},
        coefficients=coefficients,
        batch_effects=candidates.batch_effect_table(evidence, listed["molecule"]),
        annotations={},
        candidate_log2=evidence.log2[:, listed["molecule"] - 1],
        shared_factors=evidence.tests.factors,
        irrepresentability=irrepresentability(levels, selected),
        restricted_eigenvalue=restricted_eigenvalue(levels, selected),
    )
