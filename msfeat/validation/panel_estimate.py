"""The final panel, and what panels that are made in the same way achieve on held-out subjects."""

from dataclasses import astuple, dataclass, replace

import numpy as np

from msfeat.arrays import Bools, Floats
from msfeat.outcomes.measures import Estimate, Uncertainty
from msfeat.study.design import Design
from msfeat.tables import Columns, as_columns
from msfeat.validation.contenders import stretch
from msfeat.validation.cutoff import cut_off
from msfeat.validation.nested import CrossValidation, Tuned, pooled
from msfeat.validation.panel import PanelLearner, fit_panels
from msfeat.validation.scorer import Panel
from msfeat.validation.settings import PanelSettings

# Unless its size is given, a panel is the smallest whose held-out scores correlate this share as well as the best.
ENOUGH_CORRELATION = 0.97


@dataclass(frozen=True, eq=False)
class EstimatedPanel:
    """`measures` are held out. `again` is the share of folds that chose each marker."""

    model: Panel
    measures: dict[str, Estimate]
    again: Floats
    curve: Columns


@dataclass(frozen=True, eq=False)
class _Calibration:
    """`cut` is on the calibrated linear scale, and NaN unless one is wanted."""

    slope: Floats
    offset: Floats
    cut: float

    def apply(self, raw: Floats) -> Floats:
        return self.slope[:, None] * raw + self.offset[:, None]


def _calibration(raw: Floats, design: Design, wanted: PanelSettings, shares: Floats | None = None) -> _Calibration:
    """From targets x repeats x subjects of held-out scores. This also shrinks what the selection has inflated.

    With `shares`, the repeats count that much each, and the last holds the training subjects' own scores.
    """
    factor, means = stretch(raw, design)[0], design.targets.mean(axis=1)[:, None]
    slope, offset, _ = design.outcome.calibrate(factor[:, None] * raw + means[..., None], design.y, design.clear)
    found = _Calibration(np.average(slope * factor, 1, shares), np.average(slope * means + offset, 1, shares), np.nan)
    if not (wanted.sensitivity or wanted.specificity):
        return found
    held_out = found.apply(raw[0] if shares is None else raw[0, :-1])
    return replace(found, cut=float(np.mean([cut_off(row, design, wanted) for row in held_out])))


def _gathered(trains: Bools, scores: list[Floats]) -> Floats:
    """Repeats x ... x subjects, from each fold's scores (... x its held-out subjects)."""
    together = np.empty((len(trains), *scores[0].shape[:-1], trains.shape[-1]))
    for i, train in enumerate(trains.reshape(len(scores), -1)):
        together[i // trains.shape[1]][..., ~train] = scores[i]
    return together


def _size(raw: Floats, design: Design, learner: PanelLearner) -> int:
    """The place among the learner's sizes, from repeats x targets x sizes x subjects of held-out scores."""
    if learner.size:
        return learner.sizes.index(learner.size)
    side_by_side = np.concatenate(list(raw), axis=1)
    merit = stretch(side_by_side, design)[1].reshape(len(raw), -1).mean(axis=0)
    return int(np.argmax(merit >= ENOUGH_CORRELATION * merit.max()))


def _curve(learner: PanelLearner, raw: Floats, most: int) -> Columns:
    """Performance when every fold stops at so many markers. No fold has more than `most`."""
    design, sizes = learner.design, learner.sizes[: np.searchsorted(learner.sizes, most) + 1]
    scores = np.moveaxis(raw, 2, 0) + design.targets.mean(axis=1)[:, None]
    values = [np.mean([design.performance(own) for own in scores[at]]) for at in range(len(sizes))]
    return as_columns({"size": sizes, "performance": values})


def _measures(design: Design, scores: Floats, threshold: float, inflation: float) -> dict[str, Estimate]:
    """The mean over the repeats. The mean score would be that of many panels together, and do better than one."""
    spread = np.var([design.performance(own) for own in scores], ddof=1) if len(scores) > 1 else 0.0
    doubt = Uncertainty(inflation, float(spread))
    each = [design.outcome.measures(own, design.y, threshold, doubt, design.clear) for own in scores]
    return {name: Estimate(*np.mean([astuple(one[name]) for one in each], axis=0).tolist()) for name in each[0]}


def _final(learner: PanelLearner, raw: Floats, sparse: Tuned, folds: int) -> Panel:
    design, at = learner.design, _size(raw, learner.design, learner)
    model = fit_panels(learner, np.ones(len(design), bool), sparse)[at]
    # It has seen one fold more than the panels that were tested, and needs that much less shrinking.
    shares = np.append(np.full(len(raw), (folds - 1) / len(raw)), 1)
    scores = np.stack([*raw[:, :, at], model.linear(learner.measured)], axis=1)
    found = _calibration(scores, design, learner.settings, shares)
    cut = design.outcome.scores(np.array([[found.cut]])).item() if np.isfinite(found.cut) else np.nan
    return replace(model.rescaled(found.slope, found.offset), cut_off=cut)


def estimate_panel(learner: PanelLearner, cv: CrossValidation, sparse: Tuned, inflation: float) -> EstimatedPanel:
    """Each fold chooses and fits its own panel, and takes its size, calibration and cut-off from the other folds."""
    design, outcome = learner.design, learner.design.outcome
    trains, folds = cv.trains.reshape(-1, len(design)), cv.trains.shape[1]
    fits = [fit_panels(learner, train, tuned) for train, tuned in zip(trains, cv.tuned, strict=True)]
    tested = (learner.measured[~train] for train in trains)
    raw = _gathered(
        cv.trains, [np.stack([one.linear(x) for one in fit], 1) for fit, x in zip(fits, tested, strict=True)]
    )
    model, linear, margins, chosen = _final(learner, raw, sparse, folds), [], [], []
    for i, train in enumerate(trains):
        own, others = raw[i // folds], design.select(train)
        at = _size(raw[..., train], others, learner)
        calibration = _calibration(own[:, at : at + 1, train], others, learner.settings)
        linear.append(calibration.apply(own[:, at, ~train]))
        margins.append(linear[-1] - calibration.cut)
        chosen.append(np.isin(model.columns, fits[i][at].columns))
    scores = pooled(design, cv.trains, [outcome.scores(own) for own in linear])
    measures = _measures(design, scores, outcome.threshold(design.y), inflation)
    if np.isfinite(model.cut_off):
        at_cut_off = _measures(design, _gathered(cv.trains, margins), 0.0, inflation)
        measures = at_cut_off | {outcome.measure: measures[outcome.measure]}
    curve = _curve(learner, raw, max(fit[-1].columns.size for fit in fits))
    return EstimatedPanel(model, measures, np.mean(chosen, axis=0), curve)
