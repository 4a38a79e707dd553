"""How wide one spectrum's peaks are, compared with the same peaks in the cohort, and how to even that out.

Widths differ more between ions than between spectra, so each peak is compared with its own landmark. A molecule
that is absent, new or much higher then leaves the result alone.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from msfeat.arrays import Floats, Ints
from msfeat.jit import kernel
from msfeat.preprocess.align import MZ, WIDTH, PeakList, Warp, error_at, nearest_from
from msfeat.preprocess.apexes import FWHM_PER_SD, convolve
from msfeat.preprocess.rules import RULES, Rules

# A landmark has a usual width if this many spectra show it. Its scatter leans to the cohort's by as many.
MIN_SPECTRA = 3


@cache
def _wavelets(*variances: float) -> Floats:
    """A Ricker wavelet over the same channels for each variance."""
    reach, variance = int(4 * max(variances) ** 0.5) + 1, np.array(variances)[:, None]
    offsets = np.arange(-reach, reach + 1)
    wavelets = (1 - offsets**2 / variance) * np.exp(-0.5 * offsets**2 / variance) / variance**1.5
    return wavelets - wavelets.mean(axis=1, keepdims=True)


def apex_log_widths(values: Floats, channel: Floats, step_channels: Floats, fwhm: int, rules: Rules) -> Floats:
    """The logarithm of each apex's width over `fwhm` channels, or NaN.

    A Gaussian of variance v answers a Ricker wavelet of variance s in proportion to (v + s)^(-3/2), so two wavelets
    give v whatever the height and the slope beneath. Joining raw points `step_channels` apart added a sixth of
    that step's square to it.
    """
    usual = (fwhm / FWHM_PER_SD) ** 2
    narrow, wide = (usual * scale**2 for scale in rules.width_scales)
    variance = np.empty(channel.size)
    _fill_variances(values, channel, _wavelets(narrow, wide), narrow, wide, variance)
    with np.errstate(invalid="ignore", divide="ignore"):
        return 0.5 * np.log((variance - step_channels**2 / 6) / usual)


@kernel
def _fill_variances(values: Floats, channel: Floats, wavelets: Floats, narrow: float, wide: float, out: Floats) -> None:
    for apex in range(channel.size):
        first, sharp, broad = int(channel[apex] + 0.5) - wavelets.shape[1] // 2, 0.0, 0.0
        for tap in range(wavelets.shape[1]):
            value = values[np.uint64(min(max(first + tap, 0), values.size - 1))]
            sharp, broad = sharp + wavelets[0, tap] * value, broad + wavelets[1, tap] * value
        ratio = np.exp(2 / 3 * np.log(sharp / broad))
        out[apex] = (wide - ratio * narrow) / (ratio - 1)


def _measured(peaks: PeakList, landmarks: PeakList, warp: Warp, rules: Rules) -> tuple[Ints, Floats, Floats]:
    """For the peaks that lie on a landmark: which one, their log widths, and the variance that noise gives those."""
    match = np.empty(peaks.mz.size, np.int64)
    _fill_matches(peaks.columns, landmarks.columns[MZ], warp, rules.match_widths[-1], match)
    close = (match >= 0) & np.isfinite(peaks.log_width)
    return match[close], peaks.log_width[close], (rules.width_noise / peaks.snr[close]) ** 2


@kernel
def _fill_matches(peaks: Floats, landmarks: Floats, warp: Warp, reach: float, match: Ints) -> None:
    partner = 0
    for i in range(match.size):
        mz = peaks[MZ, i] / (1 + error_at(peaks[MZ, i], warp))
        partner = nearest_from(partner, landmarks, mz)
        match[i] = partner if abs(mz / landmarks[partner] - 1) < reach * peaks[WIDTH, i] else -1


@kernel
def _robust_mean(values: Floats, variance: Floats, order: Ints) -> float:
    """A weighted median, refined by a few steps with Cauchy weights. `order` sorts the values."""
    rest = mean = 0.0
    for i in order:
        rest += 0.5 / variance[i]
    for i in order:
        mean, rest = values[i], rest - 1 / variance[i]
        if rest <= 0:
            break
    for _ in range(3):
        total = weights = 0.0
        for i in range(values.size):
            weight = 1 / (4 * variance[i] + (values[i] - mean) ** 2)
            total, weights = total + weight * values[i], weights + weight
        mean = total / weights
    return mean


def width_ratio(peaks: PeakList, landmarks: PeakList, warp: Warp, rules: Rules = RULES) -> float:
    """A spectrum's peak width over the landmarks', or NaN if it shares too few peaks with them."""
    if not landmarks.log_width.size:
        return np.nan
    match, own, noise = _measured(peaks, landmarks, warp, rules)
    excess = own - landmarks.log_width[match]
    known = np.isfinite(excess)
    if known.sum() < rules.min_landmarks:
        return np.nan
    excess, variance = excess[known], (noise + landmarks.width_variance[match])[known]
    return float(np.exp(_robust_mean(excess, variance, excess.argsort())))


def with_usual_widths(landmarks: PeakList, lists: Sequence[PeakList], warps: Sequence[Warp]) -> PeakList:
    """The landmarks with their widths in a spectrum of median width, and how much those vary for other reasons."""
    if not landmarks.mz.size:
        return landmarks
    table = np.full((len(lists), landmarks.mz.size), np.nan)
    for row, peaks, warp in zip(table, lists, warps, strict=True):
        match, own, _ = _measured(peaks, landmarks, warp, RULES)
        row[match] = own
    count = np.isfinite(table).sum(axis=0)
    seen = count >= MIN_SPECTRA
    if not seen.any():
        return landmarks
    table, count, level = table[:, seen], count[seen], np.zeros(len(lists))
    usual, variance = np.full((2, seen.size), np.nan)
    for _ in range(3):
        rest = table - level[:, None]
        usual[seen] = _column_medians(rest)
        scatter = (1.5 * _column_medians(np.abs(rest - usual[seen]))) ** 2
        variance[seen] = (count * scatter + MIN_SPECTRA * np.median(scatter)) / (count + MIN_SPECTRA) + 1e-4
        landmarks = replace(landmarks, log_width=usual, width_variance=variance)
        ratios = [width_ratio(peaks, landmarks, warp) for peaks, warp in zip(lists, warps, strict=True)]
        level = np.nan_to_num(np.log(ratios))
        level -= np.median(level)
    return landmarks


def _column_medians(table: Floats) -> Floats:
    """As `numpy.nanmedian`, in a tenth of the time."""
    ordered, count, columns = np.sort(table, axis=0), np.isfinite(table).sum(axis=0), np.arange(table.shape[1])
    return (ordered[(count - 1) // 2, columns] + ordered[count // 2, columns]) / 2


def at_usual_width(signal: Floats, width: float, fwhm: int, rules: Rules) -> Floats:
    """Blur or sharpen a signal whose peaks are `width` times as wide as usual, keeping their areas.

    Wider peaks are the usual ones under a Gaussian blur, which is undone at all frequencies that peaks have.
    """
    if np.isnan(width):
        return signal
    loss, waves = _blur(fwhm, rules.peak_frequency)
    excess = np.log(min(max(width, 1 / rules.max_width_ratio), rules.max_width_ratio))
    return convolve(signal, np.exp(excess * loss) @ waves)


@cache
def _blur(fwhm: int, peak_frequency: float) -> tuple[Floats, Floats]:
    """For each frequency of a filter four peak widths long: what a blur takes from its logarithm, and its taps."""
    taps = 4 * fwhm + 1
    frequency = 2 * np.pi * np.fft.rfftfreq(taps) * fwhm / FWHM_PER_SD
    waves = np.fft.fftshift(np.fft.irfft(np.eye(frequency.size), taps), axes=1)
    return frequency**2 / (1 + (frequency / peak_frequency) ** 4), waves


def as_if_dense(signal: Floats, step_channels: Floats) -> Floats:
    """Undo the blur that comes from joining raw points `step_channels` apart by straight lines."""
    sharp = signal.copy()
    sharp[1:-1] -= step_channels[1:-1] ** 2 / 12 * (signal[2:] + signal[:-2] - 2 * signal[1:-1])
    return sharp
