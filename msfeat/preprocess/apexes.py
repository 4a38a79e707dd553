"""The noise, apexes and peak widths of one spectrum."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from msfeat.arrays import Floats, Ints
from msfeat.jit import kernel

FWHM_PER_SD = 2.3548
MEDIAN_ABS_PER_SD = 0.6745
# Noise alone reaches a prominence of about 7 SD in a spectrum of ordinary length.
MIN_PROMINENCE_SD = 9.0
WIDTH_PEAKS = 80
# So many points stay in the processor's fastest cache from one tap of a filter to the next.
CACHED_POINTS = 1024


def at_every_point(places: Floats, levels: Floats, size: int) -> Floats:
    """`numpy.interp` at 0, 1, ... `size` - 1, from `places` that lie among those."""
    values = np.empty(size)
    _fill_lines(places, np.ascontiguousarray(levels, float), values)
    return values


@kernel
def _fill_lines(places: Floats, levels: Floats, values: Floats) -> None:
    start = 0
    for after in range(places.size + 1):
        left, right = max(after - 1, 0), min(after, places.size - 1)
        stretch = values[start : int(places[after]) + 1 if after < places.size else values.size]
        slope = (levels[right] - levels[left]) / (places[right] - places[left]) if right > left else 0.0
        first = levels[left] + slope * (start - places[left])
        for i in range(stretch.size):
            stretch[i] = first + slope * i
        start += stretch.size


def local_quantile(values: Floats, block: int, quantile: float = 0.5) -> Floats:
    """A quantile of `values` in blocks of about `block` points, interpolated back to every point."""
    count = max(values.size // block, 1)
    size = values.size // count
    rank = int(quantile * (size - 1))
    levels = np.partition(values[: count * size].reshape(count, size), rank, axis=1)[:, rank]
    return at_every_point((np.arange(count) + 0.5) * size, levels, values.size)


def local_noise(intensity: Floats, block: int, lag: int = 1) -> Floats:
    """The noise SD at each point, from second differences, which slopes do not affect.

    Choose `lag` above the length over which the detector correlates the noise, and well below the peak width.
    """
    padded = np.pad(intensity, lag, mode="reflect")
    curvature = np.abs(padded[2 * lag :] - 2 * intensity + padded[: -2 * lag])
    return above_zero(local_quantile(curvature, block) / (MEDIAN_ABS_PER_SD * np.sqrt(6)), curvature)


@kernel
def mean_size(values: Floats) -> float:
    """The mean absolute value."""
    total = 0.0
    for i in range(values.size):
        total += abs(values[i])
    return total / values.size


def above_zero(noise: Floats, deviations: Floats) -> Floats:
    """Give a noise level to stretches that have none, as where an instrument stores zeros."""
    return np.maximum(noise, 0.02 * mean_size(deviations) + 1e-30)


def convolve(intensity: Floats, taps: Floats) -> Floats:
    """Filter with a symmetric kernel of odd length, mirroring the spectrum at its ends."""
    half = taps.size // 2
    if half < intensity.size:
        padded = np.concatenate([intensity[half:0:-1], intensity, intensity[-2 : -half - 2 : -1]])
    else:
        padded = np.pad(intensity, half, mode="reflect")
    filtered = np.zeros(intensity.size, intensity.dtype)
    _add_shifted(padded, taps.astype(intensity.dtype), filtered)
    return filtered


@kernel
def _add_shifted(padded: Floats, taps: Floats, filtered: Floats) -> None:
    half = taps.size // 2
    for start in range(0, filtered.size, CACHED_POINTS):
        own = filtered[start : start + CACHED_POINTS]
        for tap in range(half + 1):
            left, right = padded[start + tap :], padded[start + 2 * half - tap :]
            weight = taps[tap] if tap < half else taps[tap] * np.float32(0.5)
            for i in range(own.size):
                own[i] += weight * (left[i] + right[i])


@cache
def _ricker(sd: float) -> Floats:
    t = np.arange(-int(4 * sd), int(4 * sd) + 1) / sd
    taps = (1 - t**2) * np.exp(-(t**2) / 2)
    return (taps - taps.mean()) / sd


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
    found = np.empty((2, tops.size))
    return Apexes(*found[:, : _place_apexes(response, noise, tops, min_snr, found)])


@kernel
def _place_apexes(response: Floats, noise: Floats, tops: Ints, min_snr: float, found: Floats) -> int:
    count = 0
    for at in tops:
        left, top, right = np.float64(response[at - 1]), np.float64(response[at]), np.float64(response[at + 1])
        if top > min_snr * noise[at]:
            found[0, count], found[1, count] = at + 0.5 * (left - right) / (left - 2 * top + right), top / noise[at]
            count += 1
    return count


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
