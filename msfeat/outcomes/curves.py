"""Tables that describe held-out predictions: ROC, precision-recall, calibration and the confusion matrix."""

import numpy as np

from msfeat.arrays import Bools, Floats, Ints
from msfeat.outcomes.measures import Estimate, effective_count, proportion, wilson
from msfeat.tables import Columns, TableRow

MAX_CURVE_POINTS = 400
SUBJECTS_PER_CALIBRATION_BIN = 15


def _share(name: str, found: Estimate) -> TableRow:
    return {name: found.value, "low": found.low, "high": found.high}


def _share_from(score: Floats, weights: Floats, cuts: Floats) -> Floats:
    """The share of the weight at or above each cut."""
    order = np.argsort(-score)
    total = np.append(0, weights[order].cumsum())
    return total[np.searchsorted(-score[order], -cuts, side="right")] / max(total[-1], 1e-300)


def roc_rows(score: Floats, positive: Bools, weights: Floats, name: str, inflation: float) -> list[TableRow]:
    cuts = np.append(np.inf, np.unique(score)[::-1])
    cuts = cuts[np.unique(np.linspace(0, cuts.size - 1, MAX_CURVE_POINTS).astype(int))]
    hits, alarms = (_share_from(score[side], weights[side], cuts) for side in (positive, ~positive))
    share, count = positive.mean(), max(effective_count(weights[positive]), 1)
    return [
        {
            "class": name,
            "false_positive_rate": alarm,
            **_share("sensitivity", wilson(hit, count, inflation)),
            "precision": share * hit / (share * hit + (1 - share) * alarm) if hit + alarm else np.nan,
        }
        for hit, alarm in zip(hits, alarms, strict=True)
    ]


def calibration_rows(score: Floats, positive: Bools, weights: Floats, name: str) -> list[TableRow]:
    bins = np.array_split(np.argsort(score, kind="stable"), np.clip(score.size // SUBJECTS_PER_CALIBRATION_BIN, 2, 10))
    return [
        {"class": name, "predicted": np.average(score[own], weights=weights[own])}
        | _share("observed", proportion(positive[own], weights[own]))
        for own in bins
    ]


def confusion(true: Ints, predicted: Ints, classes: tuple[str, ...]) -> Columns:
    return confusion_table(np.bincount(true * len(classes) + predicted, minlength=len(classes) ** 2), classes)


def confusion_table(counts: Ints, classes: tuple[str, ...]) -> Columns:
    """From true classes x predicted classes to a row per cell."""
    return {
        "class": np.repeat(classes, len(classes)),
        "predicted": np.tile(classes, len(classes)),
        "subjects": counts.ravel(),
    }
