"""Mass alignment: a smooth correction that brings a spectrum's peaks onto the cohort's landmarks."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from msfeat.arrays import Floats, Ints
from msfeat.jit import kernel, part
from msfeat.preprocess.apexes import mean_size
from msfeat.preprocess.rules import RULES, Rules

Triple = tuple[float, float, float]

MZ, WIDTH, SNR = range(3)
# A vote from further off is lost in rounding.
SILENT_SD = 8.5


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
        if count < self.mz.size and count not in self._strongest:
            keep = np.sort(np.argsort(-self.snr, kind="stable")[:count])
            self._strongest[count] = PeakList(self.mz[keep], self.relative_width[keep], self.snr[keep])
        return self._strongest.get(count, self)

    @cached_property
    def _strongest(self) -> dict[int, "PeakList"]:
        return {}

    @cached_property
    def columns(self) -> Floats:
        """The rows m/z, relative width and signal-to-noise ratio, for kernels."""
        return np.array([self.mz, self.relative_width, self.snr], float)


NO_PEAKS = PeakList(*np.empty((3, 0)))


class Warp(NamedTuple):
    """A spectrum's relative mass error: a parabola in 1/√(m/z) over `span`, and level beyond it.

    Errors of the flight length, the start time and the mass offset are its three terms. `matched` is the
    share of the strongest peaks that found a partner.
    """

    coefficients: Floats
    span: tuple[float, float]
    matched: float = 1.0

    def error(self, mz: Floats) -> Floats:
        errors = np.empty(mz.size)
        _fill_errors(np.ascontiguousarray(mz, float), self, errors)
        return errors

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


@part
def _position(mz: float, span: tuple[float, float]) -> float:
    first, last = 1 / np.sqrt(span[0]), 1 / np.sqrt(span[1])
    position = (1 / np.sqrt(mz) - first) * (2 / (last - first)) - 1
    return -1.0 if position < -1 else 1.0 if position > 1 else position


@part
def error_at(mz: float, warp: Warp) -> float:
    """`Warp.error`, for kernels."""
    position, terms = _position(mz, warp.span), warp.coefficients
    return terms[0] + position * (terms[1] + position * terms[2])


@kernel
def _fill_errors(mz: Floats, warp: Warp, errors: Floats) -> None:
    for i in range(mz.size):
        errors[i] = error_at(mz[i], warp)


@part
def nearest_from(start: int, sorted_values: Floats, query: float) -> int:
    """`nearest`, for a kernel that takes its queries in increasing order."""
    while start + 1 < sorted_values.size and sorted_values[start] + sorted_values[start + 1] < 2 * query:
        start += 1
    return start


def nearest(sorted_values: Floats, queries: Floats) -> Ints:
    """The index of the value closest to each query."""
    return np.searchsorted((sorted_values[1:] + sorted_values[:-1]) / 2, queries)


def coarse_shift(peaks: PeakList, landmarks: PeakList, max_shift: float) -> tuple[float, float]:
    """The one relative shift on which most strong peaks agree, and its votes. Each pairing proposes one."""
    return _vote(peaks.columns, landmarks.columns, max_shift, np.empty((peaks.mz.size * landmarks.mz.size, 3)))


@kernel
def _vote(peaks: Floats, landmarks: Floats, max_shift: float, pairs: Floats) -> tuple[float, float]:
    """`pairs` gets each pairing's shift, the SD of its vote, and its weight."""
    count = 0
    for peak in range(peaks.shape[1]):
        for landmark in range(landmarks.shape[1]):
            shift = peaks[MZ, peak] / landmarks[MZ, landmark] - 1
            if abs(shift) <= max_shift:
                pairs[count, 0], pairs[count, 1] = shift, 0.4 * peaks[WIDTH, peak]
                pairs[count, 2] = np.log1p(peaks[SNR, peak]) * np.log1p(landmarks[SNR, landmark])
                count += 1
    best = most = 0.0
    for proposal in range(count):
        votes = 0.0
        for voter in range(count):
            distance = pairs[proposal, 0] - pairs[voter, 0]
            if abs(distance) < SILENT_SD * pairs[voter, 1]:
                votes += pairs[voter, 2] * np.exp(-0.5 * (distance / pairs[voter, 1]) ** 2)
        if votes > most or not proposal:
            best, most = pairs[proposal, 0], votes
    return best, most


def fit_warp(peaks: PeakList, landmarks: PeakList, max_shift_ppm: float, rules: Rules = RULES) -> Warp:
    """Match peaks to landmarks within a shrinking distance, refitting a robust parabola each round."""
    if landmarks.mz.size < rules.min_landmarks or not peaks.mz.size or not max_shift_ppm:
        return NO_WARP
    shift = coarse_shift(peaks.strongest(rules.strongest), landmarks, max_shift_ppm * 1e-6)[0]
    warp = Warp(np.array([shift, 0, 0]), (float(landmarks.mz[0]), float(landmarks.mz[-1])))
    match = np.empty(peaks.mz.size, np.int64)
    _refit(warp, peaks.columns, landmarks.columns[MZ], np.array(rules.match_widths), rules.apex_jitter, match)
    if not rules.unalignable_match:
        return warp
    return warp._replace(matched=_matched_share(peaks, landmarks, match, rules.strongest))


@kernel
def _refit(warp: Warp, peaks: Floats, landmarks: Floats, reaches: Floats, jitter: float, match: Ints) -> None:
    """Weighted least squares for each reach. `match` gets each peak's landmark in the last, or -1."""
    prior = mean_size(peaks[WIDTH]) ** -2
    for reach in reaches:
        # Sums of weight x position^k, and of weight x error x position^k.
        w0 = w1 = w2 = w3 = w4 = e0 = e1 = e2 = 0.0
        partner = 0
        for i in range(peaks.shape[1]):
            mz, width, expected = peaks[MZ, i], peaks[WIDTH, i], error_at(peaks[MZ, i], warp)
            partner = nearest_from(partner, landmarks, mz / (1 + expected))
            error = mz / landmarks[partner] - 1
            distance = (error - expected) / (reach * width)
            match[i] = partner if abs(distance) < 1 else -1
            if match[i] >= 0:
                x = _position(mz, warp.span)
                w = (1 - distance**2) ** 2 / (width**2 * (jitter**2 + (0.6 / peaks[SNR, i]) ** 2))
                w0, w1, w2, w3, w4 = w0 + w, w1 + w * x, w2 + w * x**2, w3 + w * x**3, w4 + w * x**4
                e0, e1, e2 = e0 + w * error, e1 + w * error * x, e2 + w * error * x**2
        # Without evidence, a spectrum is not shifted by many peak widths, nor bent by more than part of one.
        diagonal = w0 + prior / 10**2, w2 + prior / 0.3**2, w4 + prior / 0.1**2
        _solve_three(diagonal, (w1, w2, w3), (e0, e1, e2), warp.coefficients)


@part
def _solve_three(diagonal: Triple, above: Triple, right: Triple, out: Floats) -> None:
    """Gaussian elimination on a positive definite 3 x 3 matrix, whose entries `above` the diagonal go by rows."""
    (a, d, f), (b, c, e), (u, v, w) = diagonal, above, right
    d, e, v = d - b * b / a, e - b * c / a, v - b * u / a
    out[2] = (w - c * u / a - e * v / d) / (f - c * c / a - e * e / d)
    out[1] = (v - e * out[2]) / d
    out[0] = (u - b * out[1] - c * out[2]) / a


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
