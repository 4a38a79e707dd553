"""Listed peaks that are absent: how many each spectrum lacks, and one limit of detection for all outcomes."""

from dataclasses import replace

import numpy as np

from msfeat.arrays import Bools, Floats, Ints, group_means
from msfeat.dictionary.normalize import Normalization
from msfeat.study.design import Design
from msfeat.workflow.stages.measure import Measured

# Among fewer usual peaks, those that are absent may be the markers themselves.
MIN_USUAL_PEAKS = 20
# Markers that come and go are few, and tall when present. A limit of detection touches many peaks, or the lowest.
WIDESPREAD, NEAR_LIMIT, TRIMMED = 0.3, 1.5, 0.2
MATERIAL_SHARE = 0.02
# A peak that this share of an outcome lacks may be a molecule of the others alone.
FOREIGN_SHARE = 0.9
# The lowest amount that a group shows is below its usual limit, since spectra differ in scale.
LOWEST_SHARE, LIMIT_QUANTILE = 0.02, 0.9
# A peak that is mostly absent and yet this many times above the usual limit comes and goes for reasons of its own.
MAX_RARE_LIMIT = 2.0


def _groups(measured: Measured, design: Design) -> tuple[Floats, Ints]:
    """The used spectra's amounts, NaN where absent, and their groups of outcomes."""
    cohort = measured.cohort
    amounts = measured.amounts[cohort.kept]
    return np.where(amounts == 0, np.nan, amounts), design.outcome.groups(design.y)[0][cohort.subject[cohort.kept]]


def _unequally_seen(amounts: Floats, shares: Floats) -> bool:
    """Whether the outcomes, with these `shares` of absences, differ over a broad range of the peaks that most have."""
    usual = shares.max(axis=0) < 0.5
    touched = usual & shares.any(axis=0) & _within_reach(amounts, shares)
    if usual.sum() < MIN_USUAL_PEAKS or touched.sum() < 3:
        return False
    excess = np.sort(shares[:, touched] - shares[:, touched].mean(axis=0), axis=1)
    cut = int(TRIMMED * touched.sum())
    return bool(np.ptp(excess[:, cut : excess.shape[1] - cut].mean(axis=1)) >= MATERIAL_SHARE)


def _within_reach(amounts: Floats, shares: Floats) -> Bools:
    """The peaks that a limit of detection may touch: all, if absences are widespread, or else the lowest."""
    usual, lowest = shares.max(axis=0) < 0.5, np.nan_to_num(amounts, nan=np.inf).min(axis=0)
    widespread = np.sum(usual & shares.any(axis=0)) >= WIDESPREAD * usual.sum()
    return widespread | (lowest < NEAR_LIMIT * _usual_limit(amounts))


def _usual_limit(amounts: Floats) -> float:
    return float(np.quantile(np.nan_to_num(amounts, nan=np.inf).min(axis=1), LIMIT_QUANTILE))


def telling_peaks(measured: Measured, design: Design) -> Bools:
    """The peaks whose absence tells how well a spectrum was seen: none, unless the outcomes differ broadly in that.

    Rare peaks count too: those that the weaker outcome mostly lacks are the ones that show its weakness best.
    """
    amounts, group = _groups(measured, design)
    shares = group_means(np.isnan(amounts), group)[np.unique(group)]
    if not shares.any() or not _unequally_seen(amounts, shares):
        return np.zeros(amounts.shape[1], dtype=bool)
    return shares.any(axis=0) & (shares.max(axis=0) < FOREIGN_SHARE) & _within_reach(amounts, shares)


def _limits(amounts: Floats) -> Floats:
    """For one group, the amount of each peak below which it may go unseen; 0 where none is absent."""
    absent, ordered = np.isnan(amounts).mean(axis=0), np.sort(amounts, axis=0)
    present = np.isfinite(amounts).sum(axis=0)
    depth = np.minimum(LOWEST_SHARE + 0.5 * absent / (1 - absent).clip(0.01), 0.5)
    own = ordered[(depth * present).astype(int).clip(max=len(amounts) - 1), np.arange(present.size)]
    usual = _usual_limit(amounts)
    rare = np.minimum(np.maximum(np.where(present >= 3, own, usual), usual), MAX_RARE_LIMIT * usual)
    return np.where(absent < 0.5, own, rare) * (absent > 0)


def _raised_to(floor: Floats, measured: Measured) -> Measured:
    """No amount below its peak's floor. Models in format 1 have no such normalization."""
    normalization = measured.dictionary.normalization
    if not isinstance(normalization, Normalization):
        return measured
    return measured.normalized(replace(normalization, floor=floor))


def at_common_limit(measured: Measured, design: Design) -> Measured:
    """Every amount raised to the highest limit of detection of any outcome, so that none sees lower than another.

    A table that only says which peaks are present has no amounts to raise.
    """
    amounts, group = _groups(measured, design)
    if np.nanmin(amounts) == np.nanmax(amounts):
        return measured
    return _raised_to(np.max([_limits(amounts[group == g]) for g in np.unique(group)], axis=0), measured)


def share_at_limit(measured: Measured, design: Design, peaks: Bools) -> Floats | None:
    """Subjects x 1: the share of these `peaks` that stand at the common limit, if there is one.

    That is what is left to adjust for, and not the absences themselves. Of two spectra that lack equally many peaks,
    the weaker one had more of the lowest molecules, and these would pass for markers.
    """
    raised = at_common_limit(measured, design)
    if (floor := getattr(raised.dictionary.normalization, "floor", None)) is None:
        return None
    return group_means((raised.amounts <= floor)[:, peaks].mean(axis=1, keepdims=True), measured.cohort.subject)
