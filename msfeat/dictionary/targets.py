"""Measure listed ions, whether or not the dictionary has a peak for them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from msfeat.arrays import Bools, Floats, Ints
from msfeat.dictionary.calibrants import match_ions
from msfeat.dictionary.dictionary import Dictionary
from msfeat.dictionary.envelopes import apex_mz
from msfeat.dictionary.ions import ISOTOPE
from msfeat.dictionary.masses import ions_of, scale_of
from msfeat.preprocess.cohort import spread

# In peak widths: how far a peak may lie from a listed ion, and how far around one the spectrum is fitted.
TARGET_TOLERANCE, FIT_REACH = 0.5, 3.0
# A peak may lie further off, up to this, where the mass scale itself is in doubt.
UNCALIBRATED_TOLERANCE = 0.8
# Where the SD of the scale is more widths than this, an empty place says nothing of an ion.
LOST_WIDTHS = 2.0
# The list itself shows an uncorrected error of the scale if that brings this many more of its ions onto peaks.
LEAST_GAIN, MOST_PROBES = 2, 30


def _peaks_at(mz: Floats, dictionary: Dictionary) -> Ints:
    """The peak that is highest at each measured m/z, of those within the tolerance; -1 if there is none."""
    peaks, centers = dictionary.peaks, apex_mz(dictionary.peaks, dictionary.height)
    widths = np.abs(mz[:, None] - centers) / peaks.width_da
    # The width of a listed peak is itself a tolerance.
    there = (dictionary.height + 1e-30) * 0.5 ** (4 * widths.clip(max=2) ** 2)
    doubt = scale_of(dictionary).sd(peaks.mz) * peaks.mz / peaks.width_da
    there *= widths <= (doubt.clip(TARGET_TOLERANCE, UNCALIBRATED_TOLERANCE) if peaks.readouts else 1.0)
    return np.where(there.any(axis=1), there.argmax(axis=1), -1)


class Places(NamedTuple):
    """Per listed ion: where the spectra would show it, and the dictionary's peak there, or -1.

    An `unsure` ion could lie several peak widths from that place, because nothing shows the error of the mass scale.
    """

    mz: Floats
    peak: Ints
    unsure: Bools


def locate(listed: Floats, dictionary: Dictionary) -> Places:
    scale, peaks = scale_of(dictionary), dictionary.peaks
    peak = _peaks_at(places := scale.observed(listed), dictionary)
    on_first = (peak >= 0) & (ions_of(dictionary).kind[peak] != ISOTOPE)
    if not scale.calibrated and np.count_nonzero(~on_first) >= LEAST_GAIN:
        match = match_ions(np.array(spread(np.unique(listed).tolist(), MOST_PROBES)), dictionary, scale)
        shifted = _peaks_at(moved := match.scale.observed(listed), dictionary)
        if match.convincing and np.count_nonzero(shifted >= 0) >= on_first.sum() + LEAST_GAIN:
            return Places(moved, shifted, np.zeros(listed.size, bool))
    checked = scale.calibrated or not peaks.readouts or on_first.sum() >= max(LEAST_GAIN, listed.size / 2)
    doubt = scale.sd(places) * np.interp(places, peaks.mz, peaks.mz / peaks.width_da)
    return Places(places, peak, (doubt > LOST_WIDTHS) & ~on_first & (not checked))


@dataclass(frozen=True, eq=False)
class Probe:
    """A linear read-out of a spectrum's `window`: the height of a peak at `mz`, and that height times its offset."""

    mz: float
    window: slice
    readout: Floats
    noise: float
    crowded: bool


def probe(mz: float, grid: Floats, dictionary: Dictionary) -> Probe | None:
    """Fit a peak of the local width, beside a straight background and the neighbours. None outside the `grid`."""
    peaks = dictionary.peaks
    around = np.argsort(np.abs(peaks.mz - mz), kind="stable")[:7]
    width = mz * float(np.median((peaks.width_da / peaks.mz)[around]))
    window = slice(*grid.searchsorted([mz - FIT_REACH * width, mz + FIT_REACH * width]))
    if not peaks.readouts or not grid[0] < mz - width < mz + width < grid[-1] or window.stop - window.start < 8:
        return None
    x = grid[window] - mz
    own = 0.5 ** ((2 * x / width) ** 2)
    atoms = [own, np.ones(x.size), x / width]
    for peak in around[np.abs(peaks.mz[around] - mz) < 2 * FIT_REACH * width]:
        offset = grid[window] - peaks.mz[peak]
        z = offset / (np.where(offset < 0, peaks.mz_low[peak], peaks.mz_high[peak]) - peaks.mz[peak])
        # Each neighbour may be any mix of a Gaussian and a Lorentzian.
        atoms += [0.5 ** np.minimum(z**2, 50), 1 / (1 + z**2)]
    slope = own * x * 8 * np.log(2) / width**2
    readout = np.array([np.linalg.pinv(np.transpose(fitted), 1e-4)[0] for fitted in (atoms, [slope, *atoms])])
    # Neighbours make the read-out noisier than that of a lone peak.
    gain = np.linalg.norm(readout[0]) / np.linalg.norm(np.linalg.pinv(np.transpose(atoms[:3]))[0])
    crowded = bool(abs(peaks.mz[around[0]] - mz) < FIT_REACH * width)
    return Probe(mz, window, readout, float(gain * np.median(peaks.noise[around])), crowded)
