"""Mass alignment: a smooth correction that brings a spectrum's peaks onto the cohort's landmarks."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from msfeat.arrays import Floats, Ints
from msfeat.preprocess.rules import RULES, Rules


@dataclass(frozen=True, eq=False)
class PeakList:
    """Peak positions in increasing order, with the grid's peak width relative to m/z, and signal-to-noise ratios.

    In profiles, `log_width` is each peak's own width over the grid's. Landmarks also know how much that varies.
    """

    mz: Floats
    relative_width: Floats
    snr: Floats
    log_width: Floats = field(default_factory=lambda: np.empty(0))
    width_variance: Floats = field(default_factory=lambda: np.empty(0))

    def strongest(self, count: int) -> "PeakList":
        """At most `count` peaks, for matching."""
        if count >= self.mz.size:
            return self
        keep = np.sort(self._by_strength[:count])
        return PeakList(self.mz[keep], self.relative_width[keep], self.snr[keep])

    @cached_property
    def _by_strength(self) -> Ints:
        return np.argsort(-self.snr, kind="stable")


NO_PEAKS = PeakList(*np.empty((3, 0)))


@dataclass(frozen=True, eq=False)
class Warp:
    """A spectrum's relative mass error: a parabola in 1/√(m/z) over `span`, and level beyond it.

    Errors of the flight length, the start time and the mass offset are its three terms. `matched` is the
    share of the strongest peaks that found a partner.
    """

    coefficients: Floats
    span: tuple[float, float]
    matched: float = 1.0

    def error(self, mz: Floats) -> Floats:
        position = _position(mz, self.span)
        constant, slope, bend = self.coefficients
        return constant + position * (slope + position * bend)

    def observed(self, mz: Floats) -> Floats:
        """Where the spectrum shows what truly lies at `mz`."""
        return mz * (1 + self.error(mz))

    def corrected(self, mz: Floats) -> Floats:
        return mz / (1 + self.error(mz))

    def shift_ppm(self, mz: Floats) -> float:
        """The warp as one number: its median over these masses."""
        errors = np.sort(self.error(mz))
        return 0.5e6 * float(errors[mz.size // 2] + errors[(mz.size - 1) // 2]) if mz.size else 0.0


NO_WARP = Warp(np.zeros(3), (1.0, 2.0))


def _position(mz: Floats, span: tuple[float, float]) -> Floats:
    first, last = span[0] ** -0.5, span[1] ** -0.5
    return np.minimum(np.maximum((1 / np.sqrt(mz) - first) * (2 / (last - first)) - 1, -1), 1)


def nearest(sorted_values: Floats, queries: Floats) -> Ints:
    """The index of the value closest to each query."""
    return np.searchsorted((sorted_values[1:] + sorted_values[:-1]) / 2, queries)


def coarse_shift(peaks: PeakList, landmarks: PeakList, max_shift: float) -> tuple[float, float]:
    """The one relative shift on which most strong peaks agree, and its votes. Each pairing proposes one."""
    shift = peaks.mz[:, None] / landmarks.mz - 1
    peak, landmark = np.nonzero(np.abs(shift) <= max_shift)
    if not peak.size:
        return 0.0, 0.0
    proposed = shift[peak, landmark]
    weight = np.log1p(peaks.snr[peak]) * np.log1p(landmarks.snr[landmark])
    distance = (proposed[:, None] - proposed) / (0.4 * peaks.relative_width[peak])
    votes = np.exp(-0.5 * distance**2) @ weight
    return float(proposed[np.argmax(votes)]), float(votes.max())


def fit_warp(peaks: PeakList, landmarks: PeakList, max_shift_ppm: float, rules: Rules = RULES) -> Warp:
    """Match peaks to landmarks within a shrinking distance, refitting a robust parabola each round."""
    if landmarks.mz.size < rules.min_landmarks or not peaks.mz.size or not max_shift_ppm:
        return NO_WARP
    span = float(landmarks.mz[0]), float(landmarks.mz[-1])
    design = np.vander(_position(peaks.mz, span), 3, increasing=True)
    fit = np.array([coarse_shift(peaks.strongest(rules.strongest), landmarks, max_shift_ppm * 1e-6)[0], 0, 0])
    # Without evidence, a spectrum is not shifted by many peak widths, nor bent by more than part of one.
    stiffness = np.diag(1 / (peaks.relative_width.mean() * np.array([10, 0.3, 0.1])) ** 2)
    precision = 1 / (peaks.relative_width**2 * (rules.apex_jitter**2 + (0.6 / peaks.snr) ** 2))
    borders = (landmarks.mz[1:] + landmarks.mz[:-1]) / 2
    for reach in rules.match_widths:
        expected = design @ fit
        match = borders.searchsorted(peaks.mz / (1 + expected))
        error = peaks.mz / landmarks.mz[match] - 1
        closeness = np.maximum(1 - ((error - expected) / (reach * peaks.relative_width)) ** 2, 0) ** 2
        weighted = design.T * (precision * closeness)
        fit = np.linalg.solve(weighted @ design + stiffness, weighted @ error)
    if not rules.unalignable_match:
        return Warp(fit, span)
    return Warp(fit, span, _matched_share(peaks, landmarks, np.where(closeness > 0, match, -1), rules.strongest))


def _matched_share(peaks: PeakList, landmarks: PeakList, match: Ints, count: int) -> float:
    """Of the strongest peaks, or of the strongest landmarks: a sound spectrum may have extra peaks, or few."""
    own, common = (np.argsort(-one.snr, kind="stable")[:count] for one in (peaks, landmarks))
    found = np.zeros(landmarks.mz.size + 1, dtype=bool)
    found[match] = True
    return float(max(np.mean(match[own] >= 0), np.mean(found[common[: count // 2]])))


def _consensus(lists: Sequence[PeakList], warps: Sequence[Warp], min_share: float) -> PeakList:
    """Pool aligned peaks and keep the dense clusters, taking the densest first."""
    mz = np.concatenate([warp.corrected(peaks.mz) for peaks, warp in zip(lists, warps, strict=True)])
    order = np.argsort(mz, kind="stable")
    mz = mz[order]
    width = np.concatenate([peaks.relative_width for peaks in lists])[order]
    snr = np.concatenate([peaks.snr for peaks in lists])[order]
    start, stop = (np.searchsorted(mz, mz * (1 + side * 0.3 * width)) for side in (-1, 1))
    free = np.ones(mz.size, dtype=bool)
    found = []
    dense = np.flatnonzero(stop - start >= min_share * len(lists))
    for i in dense[np.argsort((start - stop)[dense], kind="stable")]:
        if free[i]:
            members = slice(start[i], stop[i])
            found.append((mz[members].mean(), width[i], snr[members].sum() / len(lists)))
            free[slice(*np.searchsorted(mz, mz[i] * (1 + np.array([-0.75, 0.75]) * width[i])))] = False
    return PeakList(*np.array(sorted(found)).reshape(-1, 3).T.copy())


def pool(lists: Sequence[PeakList], warps: Sequence[Warp], min_share: float) -> PeakList:
    """The peaks that at least `min_share` of the spectra have, on their median mass scale."""
    landmarks = _consensus(lists, warps, min_share)
    usual_error = np.median([warp.error(landmarks.mz) for warp in warps], axis=0)
    return replace(landmarks, mz=landmarks.mz * (1 + usual_error))


def best_supported(lists: Sequence[PeakList], min_share: float) -> int:
    """The spectrum whose strong peaks most others have, so that an oddity never sets the scale."""
    strong = [peaks.strongest(RULES.strongest) for peaks in lists]
    common = _consensus(strong, [NO_WARP] * len(lists), min_share)
    return int(np.argmax([_support(peaks, common) for peaks in strong]))


def learn_landmarks(lists: Sequence[PeakList], max_shift_ppm: float, min_share: float = 0.12) -> PeakList:
    """The landmarks of spectra that are taken to be alike."""
    landmarks = lists[best_supported(lists, min_share)]
    for _ in range(2):
        landmarks = pool(lists, [fit_warp(peaks, landmarks, max_shift_ppm) for peaks in lists], min_share)
    return landmarks


def _support(peaks: PeakList, common: PeakList) -> float:
    if not common.mz.size:
        return float(peaks.mz.size)
    match = nearest(common.mz, peaks.mz)
    close = np.abs(peaks.mz / common.mz[match] - 1) < 0.3 * peaks.relative_width
    return float(np.log1p(common.snr[match]) @ close)
