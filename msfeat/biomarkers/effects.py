"""Effect sizes: how much each molecule differs, overall and in each batch, and how well it replicates."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from msfeat.arrays import Bools, Floats, Ints, group_means
from msfeat.study.design import Design


@dataclass(frozen=True, eq=False)
class Effects:
    """Targets x molecules of log2 differences with 95% intervals.

    A target is the positive class against the other, one class against the rest, or one SD of a continuous
    outcome. The intervals take no account of a molecule having been picked for its effect.
    """

    estimate: Floats
    low: Floats
    high: Floats


def _regressed(values: Floats, outcome: Floats, freedom: int) -> Effects:
    spread = (outcome**2).sum(axis=0)[:, None]
    spread[spread < 1e-12] = np.nan
    estimate = outcome.T @ values / spread
    residual = ((values**2).sum(axis=0) - estimate**2 * spread).clip(0)
    reach = stdtrit(freedom, 0.975) * np.sqrt(residual / spread / freedom) if freedom > 0 else np.nan
    return Effects(estimate, estimate - reach, estimate + reach)


def estimate_effects(log2: Floats, design: Design, unit: float) -> Effects:
    """Least squares per `unit` of a target, given the nuisances. NaN where they leave no comparison."""
    return _regressed(
        design.matched.cleared(log2), design.matched.cleared(design.targets.T / unit), design.matched.freedom - 1
    )


def adjusted_effects(log2: Floats, design: Design, unit: float, target: int, scores: Floats) -> Effects:
    """The effects on one target, given also the factors x subjects of `scores`."""
    columns = design.matched.cleared(np.column_stack([design.targets[target] / unit, log2]))
    columns -= scores.T @ np.linalg.lstsq(scores.T, columns, rcond=1e-8)[0]
    return _regressed(columns[:, 1:], columns[:, :1], design.matched.freedom - 1 - len(scores))


def single_aucs(levels: Floats, members: Bools) -> Floats:
    """For each column of subjects x molecules: how often one of its `members` has more than a subject who is none."""
    count, below = members.sum(axis=0), []
    for own, chosen in zip(levels.T, members.T, strict=True):
        ordered, theirs = np.sort(own), np.sort(own[chosen])
        # Twice the number of subjects below each member, counting ties, and so the member itself, as halves.
        below.append(sum(ordered.searchsorted(theirs, side).sum() for side in ("left", "right")))
    return (np.array(below) - count**2) / (2 * count * (len(levels) - count)).clip(1)


def replicate_cv(pooled: Floats, subject: Ints) -> Floats:
    """Each molecule's SD between replicates over its mean amount, from spectra x molecules."""
    used = subject >= 0
    means = group_means(pooled, subject)
    freedom = used.sum() - len(means)
    if not freedom:
        return np.full(pooled.shape[1], np.nan)
    variance = ((pooled[used] - means[subject[used]]) ** 2).sum(axis=0) / freedom
    return np.sqrt(variance) / np.abs(means.mean(axis=0)).clip(1e-30)
