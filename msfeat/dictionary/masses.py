"""Neutral masses, from all the charge states of a species, and how far they can be trusted."""

from dataclasses import dataclass

import numpy as np

from msfeat.arrays import Bools, Floats, Ints
from msfeat.dictionary.dictionary import Dictionary
from msfeat.dictionary.envelopes import RESOLVED_SPACINGS, apex_mz
from msfeat.dictionary.ions import Ions, neutral_mass
from msfeat.dictionary.scale import MassScale, unchecked_scale

# A peak as high as one subject's noise has its center this uncertain in a cohort's mean, in widths.
FAINT_SCATTER = 0.3
# On a calibrated scale, known masses are sought within this multiple of a mass's 95% error.
CALIBRATED_REACH = 1.5


@dataclass(frozen=True, eq=False)
class Masses:
    """Per peak, of the species whose charge ladder it is on. A mass is monoisotopic where isotopes are resolved.

    `error` is the relative error that 95% of masses stay within, and `rungs` the number of charge states.
    """

    mass_da: Floats
    error: Floats
    rungs: Ints
    monoisotopic: Bools


def ions_of(dictionary: Dictionary) -> Ions:
    assert dictionary.ions is not None, "Only a stored model of the first release lacks them."
    return dictionary.ions


def scale_of(dictionary: Dictionary) -> MassScale:
    return dictionary.calibration or unchecked_scale(dictionary.peaks)


def center_sd(dictionary: Dictionary, scatter: float) -> Floats:
    """The relative SD of each peak's m/z apart from the scale's error, if that of clear peaks is `scatter` widths."""
    peaks = dictionary.peaks
    faint = FAINT_SCATTER * peaks.noise / np.maximum(dictionary.height, peaks.noise) if peaks.readouts else 0.0
    return np.hypot(scatter, faint) * peaks.width_da / peaks.mz


def weigh(dictionary: Dictionary) -> Masses:
    """The weighted mean over a ladder. Its ions' disagreement adds to the error."""
    peaks, ions, scale = dictionary.peaks, ions_of(dictionary), scale_of(dictionary)
    mass = neutral_mass(scale.corrected(apex_mz(peaks, dictionary.height)), ions.charge, ions.polarity)
    variance = center_sd(dictionary, scale.scatter) ** 2

    def mean(values: Floats) -> Floats:
        return (
            np.bincount(ions.ladder, values / variance)[ions.ladder]
            / np.bincount(ions.ladder, 1 / variance)[ions.ladder]
        )

    center = mean(mass)
    error = 2 * np.sqrt(mean(scale.sd(peaks.mz) ** 2 + variance + (mass / center - 1) ** 2))
    monoisotopic = peaks.width_da * ions.charge < RESOLVED_SPACINGS
    return Masses(center, error, np.bincount(ions.ladder)[ions.ladder], monoisotopic)


def ladder_of(dictionary: Dictionary, molecule: int) -> Ints:
    """The peaks of a molecule's charge states, from the lowest charge."""
    return np.flatnonzero(ions_of(dictionary).ladder == dictionary.main[molecule])[::-1]
