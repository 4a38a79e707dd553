"""The noise, apexes and peak widths of one spectrum."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from msfeat.arrays import Floats, Ints

FWHM_PER_SD = 2.3548
MEDIAN_ABS_PER_SD = 0.6745
# Noise alone reaches a prominence of about 7 SD in a spectrum of ordinary length.
MIN_PROMINENCE_SD = 9.0
WIDTH_PEAKS = 80
# For these, two matrix products filter several times as fast as NumPy's convolution.
BLOCKED_HALF_WINDOWS = range(3, 65)


def local_quantile(values: Floats, block: int, quantile: float = 0.5) -> Floats:
    """A quantile of `values` in blocks of about `block` points, interpolated back to every point."""
    count = max(values.size // block, 1)
    size = values.size // count
    rank = int(quantile * (size - 1))
    levels = np.partition(values[: count * size].reshape(count, size), rank, axis=1)[:, rank]
    return np.interp(np.arange(values.size), (np.arange(count) + 0.5) * size, levels)


def local_noise(intensity: Floats, block: int, lag: int = 1) -> Floats:
    """The noise SD at each point, from second differences, which slopes do not affect.

    Choose `lag` above the length over which the detector correlates the noise, and well below the peak width.
    """
    padded = np.pad(intensity, lag, mode="reflect")
    curvature = np.abs(padded[2 * lag :] - 2 * intensity + padded[: -2 * lag])
    return above_zero(local_quantile(curvature, block) / (MEDIAN_ABS_PER_SD * np.sqrt(6)), curvature)


def above_zero(noise: Floats, deviations: Floats) -> Floats:
    """Give a noise level to stretches that have none, as where an instrument stores zeros."""
    return np.maximum(noise, 0.02 * float(deviations.mean()) + 1e-30)


@cache
def _band(taps: int) -> Ints:
    """Which tap joins each point of two consecutive blocks to each output of the first; `taps` where none does."""
    lag = np.arange(2 * (taps - 1))[:, None] - np.arange(taps - 1)
    return np.where((lag >= 0) & (lag < taps), lag, taps).reshape(2, taps - 1, taps - 1)


def convolve(intensity: Floats, kernel: Floats) -> Floats:
    """Filter with a symmetric kernel of odd length, mirroring the spectrum at its ends."""
    half = kernel.size // 2
    if half >= intensity.size or half not in BLOCKED_HALF_WINDOWS:
        return np.convolve(np.pad(intensity, half, mode="reflect"), kernel.astype(intensity.dtype), mode="valid")
    spare = np.zeros(-intensity.size % (2 * half), intensity.dtype)
    padded = np.concatenate([intensity[half:0:-1], intensity, intensity[-2 : -half - 2 : -1], spare])
    blocks, taps = padded.reshape(-1, 2 * half), np.zeros(kernel.size + 1, intensity.dtype)
    taps[:-1] = kernel
    own, following = taps.take(_band(kernel.size))
    return (blocks[:-1] @ own + blocks[1:] @ following).ravel()[: intensity.size]


@cache
def _ricker(sd: float) -> Floats:
    t = np.arange(-int(4 * sd), int(4 * sd) + 1) / sd
    kernel = (1 - t**2) * np.exp(-(t**2) / 2)
    return (kernel - kernel.mean()) / sd


def peak_response(intensity: Floats, fwhm_channels: float) -> Floats:
    """The response to a peak-shaped filter that ignores offsets and slopes (a Ricker wavelet)."""
    return convolve(intensity, _ricker(fwhm_channels / FWHM_PER_SD))


def response_noise(response: Floats, fwhm_channels: float) -> Floats:
    """The SD that a filter response has between peaks, judged from its quietest third."""
    lower_third_per_sd = 0.43
    size = np.abs(response)
    return above_zero(local_quantile(size, int(50 * fwhm_channels), 1 / 3) / lower_third_per_sd, size)


def local_maxima(values: Floats) -> Ints:
    """The points above their left neighbour and not below their right one."""
    return np.flatnonzero((values[1:-1] > values[:-2]) & (values[1:-1] >= values[2:])) + 1


@dataclass(frozen=True, eq=False)
class Apexes:
    """Peak tops, in increasing order: positions in fractional channels, and signal-to-noise ratios."""

    channel: Floats
    snr: Floats


def find_apexes(response: Floats, noise: Floats, min_snr: float) -> Apexes:
    """The maxima of a filter response that reach `min_snr`, placed between channels by a parabola."""
    tops = local_maxima(response)
    tops = tops[response[tops] > min_snr * noise[tops]]
    left, top, right = (response[tops + step].astype(np.float64) for step in (-1, 0, 1))
    return Apexes(tops + 0.5 * (left - right) / (left - 2 * top + right), top / noise[tops])


def _candidate_tops(smooth: Floats, least: Floats) -> Ints:
    """The highest point of each short block, for the blocks that stand highest above their surroundings."""
    block = max(smooth.size // 500, 3)
    starts = np.arange(0, smooth.size - block + 1, block)
    tops = starts + smooth[: starts[-1] + block].reshape(-1, block).argmax(axis=1)
    tops = tops[np.isin(tops, local_maxima(smooth), kind="table")]
    excess = (smooth - local_quantile(smooth, 15 * block, 0.2))[tops] / least[tops]
    return tops[np.argsort(-excess, kind="stable")[:WIDTH_PEAKS]]


def _prominent_peaks(intensity: Floats, noise: Floats, window: int) -> Floats:
    """Rows: left and right half-height points, and prominence over the least that counts."""
    smooth = convolve(intensity, np.full(window, 1 / window))
    # Detector noise is correlated, so smoothing is credited with less than its square-root gain.
    least = MIN_PROMINENCE_SD * noise / window**0.3
    tops, sides = _candidate_tops(smooth, least), np.array([-1, 1])[:, None]
    # Sides x peaks x distance from the top. A flank ends where the signal first rises above the top.
    flanks = smooth.take(tops[:, None] + sides[:, None] * np.arange(max(smooth.size // 50, 50)), mode="clip")
    ended = np.logical_or.accumulate(flanks > smooth[tops, None], axis=2)
    prominence = smooth[tops] - flanks.min(axis=2, where=~ended, initial=np.inf).max(axis=0)
    clear = prominence > least[tops]
    tops, flanks, half = tops[clear], flanks[:, clear], (smooth[tops] - prominence / 2)[clear]
    beyond = np.argmax(flanks <= half[:, None], axis=2)
    above, below = (np.take_along_axis(flanks, at[..., None], axis=2)[..., 0] for at in (beyond - 1, beyond))
    return np.vstack([tops + sides * (beyond - (half - below) / (above - below)), prominence[clear] / least[tops]])


def peak_widths(mz: Floats, intensity: Floats) -> tuple[Floats, Floats, Floats]:
    """The m/z, the width at half prominence in Da and a weight for each clear peak of a raw profile."""
    intensity = intensity.astype(np.float32)
    noise = local_noise(intensity, max(mz.size // 40, 64), lag=2)
    left, right, strength = _prominent_peaks(intensity, noise, 3)
    if left.size:
        window = int(np.median((right - left)[np.argsort(-strength)[:10]]) / 6) * 2 + 1
        left, right, strength = _prominent_peaks(intensity, noise, window)
    points = np.arange(mz.size)
    low, high = np.interp(left, points, mz), np.interp(right, points, mz)
    return (low + high) / 2, high - low, np.log1p(strength) ** 2
