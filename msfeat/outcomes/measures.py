"""Measures of held-out performance, with intervals."""

from collections.abc import Callable
from dataclasses import astuple, dataclass

import numpy as np

from msfeat.arrays import Bools, Floats, Ints

Z_95 = 1.959964
# Near an AUC of 1 the errors are a few misplaced subjects. Anscombe's 3/8 of one more keeps such a count's
# interval honest at zero.
SPARE_ERRORS = 3 / 8


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval."""

    value: float
    low: float = np.nan
    high: float = np.nan


@dataclass(frozen=True)
class Uncertainty:
    """What cross-validation adds to the sampling variance.

    Held-out scores are not independent, because each subject helps to fit the others' models: `inflation` widens
    the variance for that. `refit_variance` is that between repeats of the split.
    """

    inflation: float = 1.0
    refit_variance: float = 0.0


def flat_measures(measures: dict[str, Estimate]) -> dict[str, float]:
    """Entries such as `auc`, `auc_low` and `auc_high`."""
    ends = ("", "_low", "_high")
    return {name + end: value for name, one in measures.items() for end, value in zip(ends, astuple(one), strict=True)}


def _ordered_pairs(score: Floats, positive: Bools, weights: Floats) -> tuple[float, float]:
    """The weight of the positive-negative pairs that are in the right order, ties counting half, and of all."""
    order = np.argsort(score[~positive])
    negatives, total = score[~positive][order], np.append(0, weights[~positive][order].cumsum())
    below = sum(total[np.searchsorted(negatives, score[positive], side=side)] for side in ("left", "right"))
    return float(weights[positive] @ below / 2), float(total[-1] * weights[positive].sum())


def auc(score: Floats, positive: Bools, group: Ints | None = None, weights: Floats | None = None) -> float:
    """The area under the ROC curve. With `group`, only subjects of the same group are compared."""
    weights = np.ones(score.size) if weights is None else weights
    members = [np.ones(score.size, bool)] if group is None else [group == g for g in np.unique(group)]
    right, pairs = np.sum([_ordered_pairs(score[m], positive[m], weights[m]) for m in members], axis=0)
    return min(float(right / pairs), 1.0) if pairs else np.nan


def overlap_weights(targets: Floats, clear: Callable[[Floats], Floats] | None) -> Floats:
    """Targets (±1) x subjects, with a mean of 1 in each class: under them, both have the same mix of nuisances.

    A subject counts as much as its nuisances would suit the other class.
    """
    if clear is None:
        return np.ones(targets.shape)
    weights = (clear(targets.T).T * targets).clip(0) + 1e-9
    for side in (targets > 0, targets < 0):
        mean = (weights * side).sum(axis=1, keepdims=True).clip(1e-9) / side.sum(axis=1, keepdims=True).clip(1)
        weights /= np.where(side, mean, 1)
    return weights


def effective_count(weights: Floats) -> float:
    """How many equally weighted subjects would give the same precision (Kish)."""
    return float(weights.sum() ** 2 / max(weights @ weights, 1e-300))


def r_squared(prediction: Floats, y: Floats) -> float:
    return float(1 - np.sum((y - prediction) ** 2) / np.sum((y - y.mean()) ** 2)) if np.ptp(y) else np.nan


def score_interval(estimate: float, variance: Callable[[Floats], Floats]) -> Estimate:
    """All true values from 0 to 1 under which `estimate` is no surprise. It stays honest at an estimate of 1."""
    if np.isnan(estimate):
        return Estimate(np.nan)
    truth = np.append(np.arange(2001) / 2000, estimate)
    plausible = truth[(truth - estimate) ** 2 <= Z_95**2 * variance(truth)]
    return Estimate(float(estimate), float(plausible.min()), float(plausible.max()))


def share_in_order(right: Floats, pairs: Floats) -> float:
    """From each subject's pairs that the scores put in order, and all of its pairs that have one."""
    return float(right.sum() / pairs.sum()) if pairs.any() else np.nan


def concordance_interval(right: Floats, pairs: Floats, events: int, doubt: Uncertainty) -> Estimate:
    index = share_in_order(right, pairs)
    # Each pair is counted for both its subjects. The variance is taken to shrink towards 0 and 1 as a share's does.
    variance = 4 * np.sum((right - index * pairs) ** 2) / max(float(pairs.sum()), 1) ** 2
    per_share = max(variance / max(index * (1 - index), 1e-9), 0.1 / max(events, 1))
    return score_interval(index, lambda c: doubt.inflation * per_share * c * (1 - c) + doubt.refit_variance)


def wilson(share: float, count: float, inflation: float = 1.0) -> Estimate:
    """A share of so many subjects, with Wilson's 95% interval."""
    share, spare = float(min(share, 1.0)), Z_95**2 * inflation / max(count, 1e-9)
    middle = (share + spare / 2) / (1 + spare)
    reach = (spare * share * (1 - share) + spare**2 / 4) ** 0.5 / (1 + spare)
    return Estimate(share, min(max(middle - reach, 0.0), share), max(min(middle + reach, 1.0), share))


def proportion(hit: Bools, weights: Floats, inflation: float = 1.0) -> Estimate:
    return wilson(weights @ hit / weights.sum(), effective_count(weights), inflation) if hit.size else Estimate(np.nan)


def _auc_variance(area: Floats, positives: float, negatives: float) -> Floats:
    """Hanley and McNeil's variance, in Newcombe's symmetric form."""
    half = (positives + negatives) / 2 - 1
    spread = 1 + half * ((1 - area) / (2 - area) + area / (1 + area))
    return area * (1 - area) * spread / max(positives * negatives, 1)


def auc_interval(estimate: float, sizes: Floats, doubt: Uncertainty) -> Estimate:
    """For the mean AUC of classes against the rest. `sizes` has a row for each: its subjects, and the others.

    The interval is symmetric on the scale on which the variance is constant.
    """
    if np.isnan(estimate):
        return Estimate(np.nan)
    area = np.sin(np.linspace(0, np.pi / 2, 1001)) ** 2
    middle = (area[1:] + area[:-1]) / 2
    # The classes' areas share their subjects, so their mean is credited with only K − 1 of K.
    sampling = np.mean([_auc_variance(middle, *size) for size in sizes], axis=0) / max(len(sizes) - 1, 1)
    share = middle * (1 - middle)
    # Folds depend on each other through the noise that their models fit, which a strong signal drowns.
    inflation = 1 + (doubt.inflation - 1) * 2 * np.sqrt(share)
    variance = inflation * sampling + SPARE_ERRORS * (sampling / share) ** 2 + doubt.refit_variance
    steady = np.append(0, np.cumsum(np.diff(area) / np.sqrt(variance)))
    low, high = np.interp(np.interp(estimate, area, steady) + np.array([-Z_95, Z_95]), steady, area)
    return Estimate(float(estimate), float(low), float(high))


def r_squared_interval(prediction: Floats, y: Floats, doubt: Uncertainty) -> Estimate:
    """The delta method on log(1 − R²), the logarithm of a ratio of two means."""
    error, spread = (y - prediction) ** 2 + 1e-300, (y - y.mean()) ** 2
    unexplained = error.mean() / spread.mean()
    variance = doubt.inflation * np.var(error / error.mean() - spread / spread.mean()) / y.size
    factor = np.exp(min(Z_95 * np.sqrt(variance + doubt.refit_variance / unexplained**2), 20))
    return Estimate(r_squared(prediction, y), float(1 - unexplained * factor), float(1 - unexplained / factor))
