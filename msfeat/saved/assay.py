"""What a panel needs to score a table that holds nothing but its own molecules."""

from dataclasses import dataclass, replace

import numpy as np

from msfeat.arrays import Floats, Ints
from msfeat.dictionary.dictionary import Dictionary
from msfeat.dictionary.normalize import Normalization
from msfeat.dictionary.peaks import Peaks
from msfeat.saved.guard import Guard


@dataclass(frozen=True, eq=False)
class Assay:
    """For the panel's molecules, by increasing m/z. `usual` is each reference's median amount, and NaN for a marker.

    The `guard` sees these molecules alone.
    """

    usual: Floats
    guard: Guard


def narrowed(whole: Dictionary, peaks: Ints, usual: Floats) -> Dictionary:
    """A dictionary of these `peaks` alone, among them each molecule's main one, which normalizes by the references."""
    molecules, molecule = np.unique(whole.molecule[peaks], return_inverse=True)
    main, reference = np.searchsorted(peaks, whole.main[molecules]), np.full(peaks.size, np.nan)
    reference[main] = usual
    floor = getattr(whole.normalization, "floor", None)
    normalization = Normalization(
        reference,
        np.ones((peaks.size, 1)),
        whole.logged,
        # An assay may have any unit.
        least_ratio=1e-30,
        floor=None if floor is None else floor[peaks],
    )
    own = Peaks(*(getattr(whole.peaks, name)[peaks] for name in ("mz", "mz_low", "mz_high", "noise")))
    found = replace(
        whole,
        peaks=own,
        height=whole.height[peaks],
        normalization=normalization,
        molecule=molecule,
        main=main,
        forms=tuple(whole.forms[peak] for peak in peaks),
        ions=None,
    )
    # The least amount of the formula stays, however many ions are measured.
    return replace(found, peaks=replace(own, noise=own.noise * (whole.noise[molecules] / found.noise)[molecule]))
