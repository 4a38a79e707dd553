"""Variance stabilization, smoothing and baselines of one spectrum. Windows are in channels."""

from functools import cache

import numpy as np

from msfeat.arrays import Floats
from msfeat.jit import kernel
from msfeat.preprocess.apexes import at_every_point, convolve, mean_size
from msfeat.preprocess.settings import Baseline, Smoothing, Transform


def stabilize(intensity: Floats, transform: Transform) -> Floats:
    """Compress large intensities. The sign is kept, because negative intensities are data."""
    if transform == "none":
        return intensity
    compress = np.sqrt if transform == "sqrt" else np.log1p
    return np.copysign(compress(np.abs(intensity)), intensity)


def unstabilize(values: Floats, transform: Transform) -> Floats:
    """The inverse of `stabilize`."""
    if transform == "none":
        return values
    if transform == "sqrt":
        return values * np.abs(values)
    return np.copysign(np.expm1(np.abs(values)), values)


@cache
def _smoothing_taps(method: Smoothing, half_window: int) -> Floats:
    t = np.linspace(-1, 1, 2 * half_window + 1)
    if method == "gaussian":
        taps = np.exp(-0.5 * (3 * t) ** 2)
        return taps / taps.sum()
    return np.linalg.pinv(np.vander(t, 4, increasing=True))[0]


def smooth(intensity: Floats, method: Smoothing, half_window: int) -> Floats:
    """Smooth with a cubic Savitzky-Golay filter, or with a Gaussian whose SD is a third of the half-window."""
    return intensity if method == "none" else convolve(intensity, _smoothing_taps(method, half_window))


@kernel
def _snip(baseline: Floats, spare: Floats, half_window: int) -> None:
    """Both arrays start as the intensities. Each round reads one and writes the other, and the last `baseline`."""
    for reach in range(min(half_window, (baseline.size - 1) // 2), 0, -1):
        left, lowered = (spare, baseline[reach:]) if reach % 2 else (baseline, spare[reach:])
        middle, right = left[reach:], left[2 * reach :]
        for i in range(right.size):
            mean = (left[i] + right[i]) * np.float32(0.5)
            lowered[i] = mean if mean < middle[i] else middle[i]


def estimate_baseline(intensity: Floats, method: Baseline, half_window: int) -> Floats:
    """The background under the peaks, by SNIP with a shrinking window or by a morphological opening.

    Features broader than about `half_window` count as background: choose several peak widths.
    """
    if method == "none":
        return np.zeros_like(intensity)
    if method == "tophat":
        from scipy.ndimage import grey_opening

        return grey_opening(intensity, size=2 * half_window + 1, mode="nearest")
    baseline = intensity.astype(np.float32)
    _snip(baseline, baseline.copy(), half_window)
    return baseline


def coarse_baseline(intensity: Floats, method: Baseline, half_window: int, step: int) -> Floats:
    """The baseline of means of `step` channels. For a wide window this is as good, and `step`² times less work."""
    centers, means = np.empty((2, -(-intensity.size // step)))
    _fill_step_means(intensity, step, centers, means)
    coarse = estimate_baseline(means, method, max(half_window // step, 1))
    return at_every_point(centers, coarse, intensity.size).astype(np.float32)


@kernel
def _fill_step_means(intensity: Floats, step: int, centers: Floats, means: Floats) -> None:
    for i in range(means.size):
        own, total = intensity[i * step : (i + 1) * step], 0.0
        for value in own:
            total += value
        centers[i], means[i] = i * step + (own.size - 1) / 2, total / own.size


def ion_current(intensity: Floats) -> float:
    """The total ion current per channel: the ℓ1 norm, so that negative intensities cannot cancel it."""
    return mean_size(intensity)
