"""From a run to the model that it stores."""

from dataclasses import dataclass, replace

import numpy as np

from msfeat.arrays import Floats, Ints, codes, group_means
from msfeat.dictionary.dictionary import Dictionary
from msfeat.preprocess.align import nearest
from msfeat.recipe import Recipe
from msfeat.saved.assay import Assay, narrowed
from msfeat.saved.guard import Guard
from msfeat.saved.predictor import Predictor
from msfeat.study.design import Design
from msfeat.validation.features import ENOUGH_SUBJECTS, enough_of
from msfeat.validation.limits import learn_guard
from msfeat.validation.scorer import Panel
from msfeat.workflow.stages.classify import Classifier
from msfeat.workflow.stages.kinds import KIND
from msfeat.workflow.stages.measure import Measured

# In a very large study, each group of outcomes still shows its range with this many subjects.
LEAST_GROUP_SUBJECTS = 25


@dataclass(frozen=True, eq=False)
class _Usual:
    """The training subjects from which ranges are learned: their `features`, and their spectra's peak `amounts`.

    `unit` is spectra x 1: what each row of a peak table was divided by, and 1 for other input.
    """

    design: Design
    features: Floats
    amounts: Floats
    subject: Ints
    unit: Floats
    recipe: Recipe

    @property
    def _kinds(self) -> Ints:
        """Those that the study is adjusted for. Each has its own usual spectra."""
        groups = {one.name: one.group for one in self.design.nuisances if one.group is not None}
        return groups.get(KIND, np.zeros(len(self.design), int))

    def importance(self, model: Predictor, panel: bool) -> Floats:
        """Each molecule's share in the variance of the subjects' scores, were the molecules independent."""
        amounts, mz = group_means(self.amounts, self.subject), model.dictionary.mz
        found = model.drivers(amounts, self.features, np.arange(len(amounts)), panel, mz.size)
        known = np.isfinite(found.mz)
        squares = np.bincount(nearest(mz, found.mz[known]), found.push[known] ** 2, mz.size)
        return squares / max(squares.sum(), 1e-300)

    def guard(self, dictionary: Dictionary, amounts: Floats, importance: Floats, cells: Floats) -> Guard:
        """`cells` are the amounts as a table of new subjects would hold them."""
        s, seed = self.recipe.study, self.recipe.seed
        guard = learn_guard(dictionary, amounts, self.subject, self.design, self._kinds, importance, seed)
        unit = float(np.median(np.abs(cells).mean(axis=1)))
        return replace(guard.with_scale(dictionary, amounts, unit), label=s.label, merged=s.merged)

    def assay(self, model: Predictor, importance: Floats) -> Assay | None:
        assert isinstance(model.panel, Panel)
        whole, own, s = model.dictionary, model.molecules(panel=True), model.plan.settings
        if not (model.panel.references.size or s.normalization == "none"):
            return None
        amounts = whole.pool(self.amounts)[:, own]
        usual = np.where(np.isin(own, model.panel.references), np.median(amounts, axis=0), np.nan)
        dictionary = narrowed(whole, whole.main[own], usual)
        cells = amounts * self.unit
        return Assay(usual, self.guard(dictionary, dictionary.measure(amounts)[0], importance[None, own], cells))


def _usual(classifier: Classifier, measured: Measured, recipe: Recipe) -> _Usual:
    design, cohort = classifier.learner.design, measured.cohort
    group = design.outcome.groups(design.y)[0]
    members = (np.flatnonzero(group == one) for one in np.unique(group))
    some = [enough_of(own, max(own.size * ENOUGH_SUBJECTS // group.size, LEAST_GROUP_SUBJECTS)) for own in members]
    chosen = np.sort(np.concatenate(some))
    spectra = np.isin(cohort.subject, chosen)
    s, unit = cohort.plan.settings, np.ones(spectra.size)
    if s.table_kind == "peaks" and s.table_scale != "log" and s.normalization != "none":
        unit = np.array([record.ion_current for record in cohort.records]) / measured.scale
    features, amounts = classifier.learner.features.x[chosen], measured.amounts[spectra]
    return _Usual(design.select(chosen), features, amounts, codes(cohort.subject[spectra]), unit[spectra, None], recipe)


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
    usual = _usual(classifier, measured, recipe)
    importance = np.array([usual.importance(model, panel) for panel in (False, True)])
    guard = usual.guard(model.dictionary, usual.amounts, importance, usual.amounts * usual.unit)
    return replace(model, guard=guard, assay=usual.assay(model, importance[1]))
