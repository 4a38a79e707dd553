"""Peak shapes: a Pearson VII curve whose two sides have their own width and tail.

A peak is a row of five parameters, in channels: its center, the logarithms of its left and right SD, and
the weight of its left and right tail (0 is Gaussian, 1 Lorentzian).
"""

import numpy as np

from msfeat.jit import compiled
from msfeat.peaks import FWHM_PER_SD
from msfeat.spectra import Floats

CENTER, LOG_SD, TAIL = 0, slice(1, 3), slice(3, 5)
PARAMETERS = 5
TAIL_LIMITS = (0.01, 1.0)


def plain_shape(fwhm_channels: float) -> Floats:
    """A symmetric peak at channel 0 with light tails."""
    log_sd = np.log(fwhm_channels / FWHM_PER_SD)
    return np.array([0.0, log_sd, log_sd, 0.1, 0.1])


def placed(shape: Floats, centers: Floats) -> Floats:
    """Peaks of one shape at the given channels."""
    peaks = np.tile(shape, (centers.size, 1))
    peaks[:, CENTER] = centers
    return peaks


def half_widths(peaks: Floats) -> Floats:
    """Peaks x 2: the distance from the center to half height on the left and on the right."""
    tail = peaks[:, TAIL]
    return np.exp(peaks[:, LOG_SD]) * np.sqrt(2 * np.expm1(tail * np.log(2)) / tail)


@compiled()
def _draw(peaks: Floats, reach: int, heights: Floats, slopes: Floats) -> None:
    for k in range(peaks.shape[0]):
        center = peaks[k, 0]
        for side in range(2):
            per_sd, tail = np.exp(-peaks[k, 1 + side]), peaks[k, 3 + side]
            first = int(np.floor(center)) + 1 - (0 if side else reach)
            for channel in range(max(first, 0), min(first + reach, heights.shape[1])):
                z = (channel - center) * per_sd
                base = 1 + 0.5 * tail * z * z
                log_base = np.log(base)
                height = np.exp(-log_base / tail)
                heights[k, channel] = height
                slopes[k, 0, channel] = height * z * per_sd / base
                slopes[k, 1 + side, channel] = height * z * z / base
                slopes[k, 3 + side, channel] = height * (log_base / tail - 0.5 * z * z / base) / tail


def draw(peaks: Floats, channels: int, reach: int) -> tuple[Floats, Floats]:
    """Unit-height curves (peaks x channels) out to `reach`, and their derivatives by each parameter."""
    heights = np.zeros((len(peaks), channels))
    slopes = np.zeros((len(peaks), PARAMETERS, channels))
    _draw(np.ascontiguousarray(peaks), reach, heights, slopes)
    return heights, slopes
