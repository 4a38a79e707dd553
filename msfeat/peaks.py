"""The noise, apexes and peak widths of one spectrum."""

from dataclasses import dataclass

import numpy as np

from msfeat.jit import compiled
from msfeat.spectra import Floats, Ints

FWHM_PER_SD = 2.3548
MEDIAN_ABS_PER_SD = 0.6745
# Noise alone reaches a prominence of about 7 SD in a spectrum of ordinary length.
MIN_PROMINENCE_SD = 9.0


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


def convolve(intensity: Floats, kernel: Floats) -> Floats:
    """Filter with a symmetric kernel of odd length, mirroring the spectrum at its ends."""
    padded = np.pad(intensity, kernel.size // 2, mode="reflect")
    return np.convolve(padded, kernel.astype(intensity.dtype), mode="valid")


def peak_response(intensity: Floats, fwhm_channels: float) -> Floats:
    """The response to a peak-shaped filter that ignores offsets and slopes (a Ricker wavelet)."""
    sd = fwhm_channels / FWHM_PER_SD
    t = np.arange(-int(4 * sd), int(4 * sd) + 1) / sd
    kernel = (1 - t**2) * np.exp(-(t**2) / 2)
    return convolve(intensity, (kernel - kernel.mean()) / sd)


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


@compiled()
def _valley(intensity: Floats, top: int, step: int, reach: int) -> float:
    """The lowest value on one side of `top` before the signal rises above it."""
    lowest = intensity[top]
    at = top + step
    while 0 <= at < intensity.size and abs(at - top) <= reach and intensity[at] <= intensity[top]:
        lowest = intensity[at] if intensity[at] < lowest else lowest
        at += step
    return lowest


@compiled()
def _crossing(intensity: Floats, top: int, step: int, level: float) -> float:
    """Where the signal first falls to `level` on one side of `top`. It must get there."""
    at = top
    while intensity[at + step] > level:
        at += step
    return at + step * (intensity[at] - level) / (intensity[at] - intensity[at + step])


@compiled()
def _half_heights(intensity: Floats, tops: Ints, least: Floats, reach: int, out: Floats) -> None:
    for i in range(tops.size):
        top = tops[i]
        base = max(_valley(intensity, top, -1, reach), _valley(intensity, top, 1, reach))
        prominence = intensity[top] - base
        if prominence > least[i]:
            out[0, i] = _crossing(intensity, top, -1, base + prominence / 2)
            out[1, i] = _crossing(intensity, top, 1, base + prominence / 2)
            out[2, i] = prominence / least[i]


def _prominent_peaks(intensity: Floats, noise: Floats, window: int) -> Floats:
    """Rows: left and right half-height points, and prominence over the least that counts."""
    smooth = convolve(intensity, np.full(window, 1 / window))
    tops = local_maxima(smooth)
    found = np.zeros((3, tops.size))
    # Detector noise is correlated, so smoothing is credited with less than its square-root gain.
    least = MIN_PROMINENCE_SD * noise[tops] / window**0.3
    _half_heights(smooth, tops, least, max(intensity.size // 50, 50), found)
    return found[:, found[2] > 0]


def peak_widths(mz: Floats, intensity: Floats) -> tuple[Floats, Floats, Floats]:
    """The m/z, the width at half prominence in Da and a weight for each clear peak of a raw profile."""
    intensity = intensity.astype(np.float64)
    noise = local_noise(intensity, max(mz.size // 40, 64), lag=2)
    left, right, strength = _prominent_peaks(intensity, noise, 3)
    if left.size:
        window = int(np.median((right - left)[np.argsort(-strength)[:10]]) / 6) * 2 + 1
        left, right, strength = _prominent_peaks(intensity, noise, window)
    points = np.arange(mz.size)
    low, high = np.interp(left, points, mz), np.interp(right, points, mz)
    return (low + high) / 2, high - low, np.log1p(strength) ** 2
