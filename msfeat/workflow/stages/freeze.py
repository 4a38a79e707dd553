"""From a run to the model that it stores."""

from dataclasses import replace

import numpy as np

from msfeat.arrays import Floats
from msfeat.dictionary.dictionary import Dictionary
from msfeat.preprocess.align import nearest
from msfeat.recipe import Recipe
from msfeat.saved.assay import Assay, narrowed, table_level
from msfeat.saved.guard import Guard
from msfeat.saved.predictor import Predictor
from msfeat.study.design import Design
from msfeat.validation.limits import learn_guard
from msfeat.validation.scorer import Panel
from msfeat.workflow.stages.classify import Classifier
from msfeat.workflow.stages.measure import Measured


def _importance(model: Predictor, classifier: Classifier, measured: Measured, panel: bool) -> Floats:
    """Each molecule's share in the variance of the training subjects' scores, were the molecules independent."""
    amounts, mz = measured.subject_amounts, model.dictionary.mz
    found = model.drivers(amounts, classifier.learner.features.x, np.arange(len(amounts)), panel, mz.size)
    known = np.isfinite(found.mz)
    squares = np.bincount(nearest(mz, found.mz[known]), found.push[known] ** 2, mz.size)
    return squares / max(squares.sum(), 1e-300)


def _guard(
    dictionary: Dictionary, amounts: Floats, importance: Floats, measured: Measured, design: Design, recipe: Recipe
) -> Guard:
    """From the peak amounts of the spectra that are kept."""
    subject = measured.cohort.subject[measured.cohort.kept]
    guard = learn_guard(dictionary, amounts, subject, design, importance, recipe.seed)
    return replace(guard.with_power_limit(dictionary, amounts), label=recipe.study.label, merged=recipe.study.merged)


def _assay(model: Predictor, importance: Floats, measured: Measured, design: Design, recipe: Recipe) -> Assay | None:
    assert isinstance(model.panel, Panel)
    whole, own, kept = model.dictionary, model.molecules(panel=True), measured.cohort.kept
    as_measured = model.plan.settings.normalization == "none"
    if not (model.panel.references.size or as_measured):
        return None
    amounts = whole.pool(measured.amounts[kept])[:, own]
    usual = np.where(np.isin(own, model.panel.references), np.median(amounts, axis=0), np.nan)
    dictionary = narrowed(whole, whole.main[own], usual)
    guard = _guard(dictionary, dictionary.measure(amounts)[0], importance[1:, own], measured, design, recipe)
    if model.plan.settings.table_kind == "peaks" and not (whole.logged or as_measured):
        current = np.array([record.ion_current for record in measured.cohort.used()[1]])
        amounts = amounts * (current / measured.scale[kept])[:, None]
    return Assay(usual, guard, table_level(amounts, whole.logged))


def freeze(classifier: Classifier, measured: Measured, recipe: Recipe, verdict: str) -> Predictor:
    """The final model, and all that scoring a new spectrum needs."""
    final, cohort = classifier.final, measured.cohort
    model = Predictor(
        plan=cohort.plan,
        dictionary=measured.dictionary,
        source=str(recipe.features.source),
        expansion=final.expansion,
        full=final.scorer,
        panel=final.panel_scorer,
        outcome=classifier.learner.design.outcome,
        threshold=classifier.threshold,
        verdict=verdict,
        trained_on=np.unique([record.fingerprint for record in cohort.used()[1]]),
    )
    importance = np.array([_importance(model, classifier, measured, panel) for panel in (False, True)])
    given = importance, measured, classifier.learner.design, recipe
    guard = _guard(model.dictionary, measured.amounts[cohort.kept], *given)
    return replace(model, guard=guard, assay=_assay(model, *given))
