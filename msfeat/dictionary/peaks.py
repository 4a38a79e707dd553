"""The cohort's peaks, and the linear read-out that gives each an amount per spectrum."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from msfeat.arrays import Floats, Ints
from msfeat.dictionary.deconvolve import SHAPE_SD, Stretch
from msfeat.dictionary.shapes import CENTER, half_widths, placed, plain_shape
from msfeat.parallel.workers import Workers
from msfeat.preprocess.apexes import above_zero, convolve, find_apexes, local_quantile, peak_response, response_noise

# In peak widths. Short stretches keep the algebra small; the margins hold the neighbours' tails.
STRETCH_WIDTHS, MARGIN_WIDTHS = 36, 5
# Among so few places for a border, one subject more or less seldom changes the best.
BORDER_STEP_WIDTHS = 3
# No shape describes a real peak exactly. This share of the local height counts as noise.
MISFIT = 0.02
MEAN_APEX_SNR = 3.0
# Subjects differ by at most this many times the noise within so many single spectra; the rest is peaks.
MAX_SPREAD_RATIO, NOISE_SPECTRA = 1.5, 16


def outlines(signal: Floats, width: int) -> Floats:
    """Spectra x channels, each of length 1: where it has peaks, with low ones counting too."""
    shown = np.array([peak_response(row, width) for row in np.sqrt(signal.astype(np.float32).clip(0))])
    return shown / np.linalg.norm(shown, axis=1, keepdims=True).clip(1e-30)


@dataclass(frozen=True, eq=False)
class Families:
    """Which peaks are measured in which spectra: those of the family whose template is most like its `outlines`.

    `order` sorts the read-outs' rows, which come family by family, by m/z.
    """

    templates: Floats
    width: int
    of_template: Ints
    of_peak: Ints
    order: Ints

    def own_amounts(self, read: Floats, signal: Floats) -> Floats:
        family = self.of_template[np.argmax(outlines(signal, self.width) @ self.templates.T, axis=1)]
        return np.where(self.of_peak == family[:, None], read[:, self.order], 0.0)


@dataclass(frozen=True, eq=False)
class Peaks:
    """Peaks by increasing m/z, each with its extent at half height.

    A spectrum's amounts are its channels from each of `starts`, times the matching matrix of `readouts`;
    a peak table has none, because its columns are the amounts. `noise` is the SD of a subject's amount.
    """

    mz: Floats
    mz_low: Floats
    mz_high: Floats
    noise: Floats
    starts: tuple[int, ...] = ()
    readouts: tuple[Floats, ...] = ()
    families: Families | None = None

    @property
    def width_da(self) -> Floats:
        return self.mz_high - self.mz_low

    def share_at(self, peak: Ints | int, mz: Floats) -> Floats:
        """The share of each peak's height that it has at `mz`, were its sides Gaussian."""
        center = self.mz[peak]
        half = np.where(mz < center, center - self.mz_low[peak], self.mz_high[peak] - center)
        return 0.5 ** np.minimum(((mz - center) / half.clip(1e-12)) ** 2, 50)

    def amounts(self, signal: Floats) -> Floats:
        """Spectra x peaks, as peak heights."""
        signal = signal.astype(np.float64)
        if not self.readouts:
            return signal[:, : self.mz.size]
        parts = zip(self.starts, self.readouts, strict=True)
        read = np.hstack([signal[:, start : start + part.shape[1]] @ part.T for start, part in parts])
        return self.families.own_amounts(read, signal) if self.families and read.size else read


def _channel_noise(spectra: Floats, width: int) -> Floats:
    """The white-noise SD that would explain how subjects differ, at the scale of a peak, between peaks."""
    response = np.array([peak_response(row, width) for row in spectra])
    gain = np.linalg.norm(peak_response(np.eye(1, 8 * width + 1, 4 * width)[0], width))
    single = np.mean([response_noise(row, width) for row in response[:NOISE_SPECTRA]], axis=0)
    if len(spectra) < 4:
        return single / gain
    spread = response.std(axis=0, ddof=1)
    # Among many organisms, some have a peak everywhere.
    return np.minimum(above_zero(local_quantile(spread, 25 * width, 0.2), spread), MAX_SPREAD_RATIO * single) / gain


def _borders(mean: Floats, width: int) -> Ints:
    """Cut the axis into stretches, each at the emptiest place nearby."""
    size, step = STRETCH_WIDTHS * width, BORDER_STEP_WIDTHS * width
    level = convolve(mean, np.ones(2 * width + 1))
    starts = np.arange(size - size // 4, mean.size - size // 2, size)
    inner = (start + step * np.argmin(level[start : start + size // 2 : step]) for start in starts)
    return np.array([0, *inner, mean.size])


def _usual_shape(mean: Floats, weight: Floats, centers: Floats, strength: Floats, width: int) -> Floats:
    """The median shape of the mean spectrum's strongest peaks, each fitted with its neighbours."""
    shape, shapes = plain_shape(width), []
    for center in centers[np.argsort(-strength)[:12]]:
        start = max(int(center) - 4 * width, 0)
        window = slice(start, int(center) + 4 * width)
        stretch = Stretch(mean[None, window] * weight[window], weight[window], shape, width, 3 * SHAPE_SD)
        near = centers[(centers >= start) & (centers < window.stop - 1)] - start
        fit = stretch.fit(placed(shape, near))
        for _ in range(4):
            fit = stretch.refine(fit)
        shapes.append(fit.peaks[np.argmin(np.abs(fit.peaks[:, CENTER] + start - center))])
    return np.median(shapes, axis=0) if shapes else shape


def _solve_stretch(
    shape: Floats, width: int, task: tuple[Floats, Floats, Floats, tuple[int, int]]
) -> tuple[Floats, Floats]:
    """The peaks centered in the stretch's core, and their read-out."""
    spectra, weight, centers, (first, last) = task
    fit = Stretch(spectra * weight, weight, shape, width, SHAPE_SD).deconvolve(centers)
    own = (fit.peaks[:, CENTER] >= first) & (fit.peaks[:, CENTER] < last)
    return fit.peaks[own], fit.readout[own] * weight


def learn_peaks(spectra: Floats, mz: Floats, width: int, workers: Workers) -> Peaks:
    """Learn the peaks from subjects x channels on a grid with `width` channels across a peak."""
    mean = spectra.mean(axis=0, dtype=np.float64)
    noise = _channel_noise(spectra, width)
    height = convolve(np.abs(mean), np.hanning(width + 3) / np.hanning(width + 3).sum())
    weight = 1 / np.hypot(noise, MISFIT * height)
    response = peak_response(mean, width)
    apexes = find_apexes(response, noise / np.sqrt(min(len(spectra), 16)), MEAN_APEX_SNR)
    shape = _usual_shape(mean, weight, apexes.channel, apexes.snr, width)
    margin = MARGIN_WIDTHS * width
    starts, tasks = [], []
    for first, last in pairwise(_borders(mean, width).tolist()):
        start, stop = max(first - margin, 0), min(last + margin, mean.size)
        centers = apexes.channel[(apexes.channel >= start) & (apexes.channel < stop - 1)] - start
        starts.append(start)
        tasks.append((spectra[:, start:stop], weight[start:stop], centers, (first - start, last - start)))
    solved = list(workers.map(partial(_solve_stretch, shape, width), tasks, "Learning the peak dictionary"))
    center = np.concatenate([peaks[:, CENTER] + start for start, (peaks, _) in zip(starts, solved, strict=True)])
    left, right = half_widths(np.concatenate([peaks for peaks, _ in solved])).T
    readouts = tuple(readout for _, readout in solved)
    variance = [
        part**2 @ noise[start : start + part.shape[1]] ** 2 for start, part in zip(starts, readouts, strict=True)
    ]
    at, low, high = (np.interp(c, np.arange(mz.size), mz) for c in (center, center - left, center + right))
    return Peaks(at, low, high, np.sqrt(np.concatenate(variance)), tuple(starts), readouts)
