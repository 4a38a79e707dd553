"""The cohort's m/z range, its peak width, and a grid on which every peak is equally wide."""

from collections.abc import Sequence

import numpy as np

from msfeat.arrays import Floats
from msfeat.preprocess.apexes import local_noise, peak_widths
from msfeat.study.spectrum import Spectrum

Widths = tuple[tuple[float, float], ...]

NO_COMMON_RANGE = "The spectra have no m/z range in common. Analyse each acquisition method on its own."
# The ends of spectra from one acquisition method differ by less than this share of the range.
CALIBRATION_LOSS = 0.01
# The ends of the range are rounded to steps of this share, so that one file more or less seldom moves them.
RANGE_STEP = 0.002
# Matrix clusters reach about m/z 1000 in every ungated protein spectrum, and their noise at most 3000.
MATRIX_MZ = (1000.0, 3000.0)
# Typical of linear time-of-flight instruments; used only where the data show no clear peak.
FALLBACK_RESOLUTION = 400.0
# Narrower features cannot be told from noise spikes.
MIN_POINTS_PER_WIDTH = 2.5


def range_loss(spectrum_range: tuple[float, float], cohort_range: tuple[float, float]) -> float:
    """The share of the cohort's range that a spectrum misses, in flight time."""
    (low, high), (first, last) = np.sqrt(cohort_range), np.sqrt(np.maximum(spectrum_range, 0))
    return float((max(first - low, 0) + max(high - last, 0)) / (high - low))


def common_range(spectra: Sequence[Spectrum]) -> tuple[float, float]:
    """The m/z range that most spectra cover."""
    ends = np.array([(max(s.mz[0], 1.0), max(s.mz[-1], 2.0)) for s in spectra])
    usual = float(np.quantile(ends[:, 0], 0.5, method="higher")), float(np.quantile(ends[:, 1], 0.5, method="lower"))
    if usual[0] >= usual[1]:
        return usual
    whole = ends[[range_loss(tuple(pair), usual) <= CALIBRATION_LOSS for pair in ends]]
    return float(whole[:, 0].max()), float(whole[:, 1].min())


def round_inward(low: float, high: float) -> tuple[float, float]:
    """The widest range of round ends within this one."""
    first, last = np.exp(RANGE_STEP * np.array([np.ceil(np.log(low) / RANGE_STEP), np.log(high) // RANGE_STEP]))
    return float(np.ceil(100 * first) / 100), float(np.floor(100 * last) / 100)


def matrix_noise_end(spectra: Sequence[Spectrum], low: float, high: float) -> float:
    """Where the matrix noise ends in protein spectra that were recorded without a low-mass gate."""
    if low > 300 or high < 2 * MATRIX_MZ[1]:
        return low
    mz = np.arange(MATRIX_MZ[0], MATRIX_MZ[1] + 1, 100)
    noise = np.array([np.interp(mz, s.mz, local_noise(s.intensity, 200, lag=4)) for s in spectra])
    relative = np.quantile(noise / noise[:, -5:].mean(axis=1, keepdims=True), 0.75, axis=0)
    return float(mz[relative > 3].max(initial=MATRIX_MZ[0]))


def crop(spectrum: Spectrum, low: float, high: float) -> tuple[Floats, Floats]:
    """The m/z and intensity of the points from `low` to `high`."""
    inside = slice(np.searchsorted(spectrum.mz, low), np.searchsorted(spectrum.mz, high, side="right"))
    return spectrum.mz[inside], spectrum.intensity[inside]


def _fit_log_width(log_mz: Floats, log_width: Floats, weight: Floats, knots: Floats) -> Floats:
    """A robust parabola, continued at constant resolution beyond the last peaks and level before the first."""
    center = np.average(log_mz, weights=weight)
    design = np.vander(log_mz - center, 3, increasing=True)
    # With few peaks, lean to a width that grows a little more slowly than the mass.
    prior, stiffness = np.array([0, 0.7, 0]), np.diag([0, 0.01, 0.02]) * weight.sum()
    fit = prior + np.array([np.median(log_width - design @ prior), 0, 0])
    for _ in range(10):
        robust = weight / (1 + ((log_width - design @ fit) / 0.3) ** 2)
        weighted = design.T * robust
        fit = np.linalg.solve(weighted @ design + stiffness, weighted @ log_width + stiffness @ prior)
    seen = np.clip(knots, *np.quantile(log_mz, [0.02, 0.98]))
    return np.vander(seen - center, 3, increasing=True) @ fit + np.maximum(knots - seen, 0)


def estimate_widths(spectra: Sequence[Spectrum], low: float, high: float) -> Widths | None:
    """The peak width at half height as (m/z, Da) knots, or None if the spectra show no clear peak."""
    parts = [part for part in (crop(s, low, high) for s in spectra) if part[0].size > 8]
    found = [np.array(peak_widths(*part)) for part in parts]
    mz, width, weight = np.concatenate([np.empty((3, 0)), *found], axis=1)
    if mz.size < max(len(parts) // 2, 1):
        return None
    knots = np.geomspace(low, high, 8)
    fitted = np.exp(_fit_log_width(np.log(mz), np.log(width), weight, np.log(knots)))
    spacing = np.median([_point_spacing(axis, knots) for axis, _ in parts], axis=0)
    return as_widths(knots, np.maximum(fitted, MIN_POINTS_PER_WIDTH * spacing))


def _point_spacing(axis: Floats, mz: Floats) -> Floats:
    """The usual distance between points near each m/z; gaps left by dropped zeros do not count."""
    steps = np.diff(axis)
    starts = np.clip(np.searchsorted(axis, mz) - 50, 0, max(steps.size - 100, 0))
    return np.array([np.median(steps[start : start + 100]) for start in starts])


def spacing_ppm(axis: Floats, mz: float) -> float:
    """The usual distance between points near `mz`, relative to it."""
    start = max(min(int(np.searchsorted(axis, mz)) - 50, axis.size - 101), 0)
    steps = np.sort(np.diff(axis[start : start + 101]))
    # Exports round their m/z, so the mean is far more exact than the median.
    return float(1e6 * steps[steps < 2.5 * steps[steps.size // 2]].mean() / mz) if steps.size else np.nan


def as_widths(mz: Floats, width_da: Floats) -> Widths:
    """Knots rounded for the recipe file, so that a repeated run starts from the very same numbers."""
    return tuple((float(f"{m:.7g}"), float(f"{w:.4g}")) for m, w in zip(mz, width_da, strict=True))


def width_at(mz: Floats, widths: Widths) -> Floats:
    """The peak width in Da at each m/z. Beyond the knots the resolution is constant."""
    knots, width = np.log(np.array(widths)).T
    return mz * np.exp(np.interp(np.log(mz), knots, width - knots))


def channel_edges(low: float, high: float, widths: Widths, channels_per_width: int) -> Floats:
    """The borders of a grid with `channels_per_width` channels across every peak."""
    mz = np.geomspace(low, high, 20_000)
    position = np.append(0, np.cumsum(np.diff(mz) * channels_per_width / width_at(mz[1:], widths)))
    return np.interp(np.arange(int(position[-1]) + 1), position, mz)
