"""Peak shapes: a Pearson VII curve whose two sides have their own width and tail.

A peak is a row of five parameters, in channels: its center, the logarithms of its left and right SD, and
the weight of its left and right tail (0 is Gaussian, 1 Lorentzian).
"""

import numpy as np

from msfeat.arrays import Floats
from msfeat.jit import kernel
from msfeat.preprocess.apexes import FWHM_PER_SD

CENTER, LEFT_LOG_SD, LEFT_TAIL, PARAMETERS = 0, 1, 3, 5
LOG_SD, TAIL = slice(LEFT_LOG_SD, LEFT_TAIL), slice(LEFT_TAIL, PARAMETERS)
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


def draw(peaks: Floats, weight: Floats, reach: int) -> Floats:
    """Peaks x channels: curves of unit height out to `reach` channels on each side, times each channel's weight."""
    curves = np.zeros((len(peaks), weight.size))
    _fill_curves(peaks, weight, reach, curves, np.empty((0, 0, 0)))
    return curves


def slopes(peaks: Floats, weight: Floats, reach: int) -> Floats:
    """Peaks x parameters x channels: the derivative of each of those curves by each of its parameters."""
    found = np.zeros((len(peaks), PARAMETERS, weight.size))
    _fill_curves(peaks, weight, reach, np.empty((len(peaks), weight.size)), found)
    return found


@kernel
def _fill_curves(peaks: Floats, weight: Floats, reach: int, curves: Floats, slopes: Floats) -> None:
    for peak in range(peaks.shape[0]):
        center = peaks[peak, CENTER]
        for side in range(2):
            per_sd, tail = np.exp(-peaks[peak, LEFT_LOG_SD + side]), peaks[peak, LEFT_TAIL + side]
            start = int(np.floor(center)) + 1 + (side - 1) * reach
            for channel in range(max(start, 0), min(start + reach, weight.size)):
                z = (channel - center) * per_sd
                base = 1 + 0.5 * tail * z * z
                log_base = np.log(base)
                curves[peak, channel] = height = weight[channel] * np.exp(-log_base / tail)
                if slopes.size:
                    by_z = height * z / base
                    slopes[peak, CENTER, channel] = by_z * per_sd
                    slopes[peak, LEFT_LOG_SD + side, channel] = by_z * z
                    slopes[peak, LEFT_TAIL + side, channel] = (height * log_base / tail - 0.5 * by_z * z) / tail
