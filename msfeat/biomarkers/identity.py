"""What each molecule is: its mass, charges and name, and its matches among the user's references."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from msfeat.arrays import Floats, Ints
from msfeat.biomarkers.annotate import References, annotate
from msfeat.biomarkers.recognize import Recognized, recognize
from msfeat.dictionary.dictionary import Dictionary
from msfeat.dictionary.ions import ion_mz, neutral_mass
from msfeat.dictionary.masses import CALIBRATED_REACH, Masses, ions_of, ladder_of, weigh
from msfeat.tables import Columns, as_columns, take


@dataclass(frozen=True, eq=False)
class Identities:
    dictionary: Dictionary
    masses: Masses
    known: Recognized

    @cached_property
    def columns(self) -> Columns:
        """A row per molecule."""
        ions, main = ions_of(self.dictionary), self.dictionary.main
        ladders = (ions.polarity * ions.charge[ladder_of(self.dictionary, m)] for m in range(main.size))
        return as_columns(
            {
                "mass": self.masses.mass_da[main],
                "mass_error_ppm": np.ceil(1e6 * self.masses.error[main]),
                "charges": [";".join(map(str, charges)) for charges in ladders],
                "known_as": self.known.names,
            }
        )

    @property
    def peak_columns(self) -> Columns:
        """A row per peak: its charge, and what its molecule is."""
        ions, molecule = ions_of(self.dictionary), self.dictionary.molecule
        about = {name: self.columns[name][molecule] for name in ("mass", "mass_error_ppm", "known_as")}
        return {"charge": ions.polarity * ions.charge} | about

    @property
    def monoisotopic(self) -> bool:
        """Whether most molecules go by their monoisotopic peak."""
        return bool(self.masses.monoisotopic[self.dictionary.main].mean() > 0.5)

    def _readings(self, molecules: Ints) -> tuple[Ints, Ints, Ints]:
        """Which of the molecules, a peak of it, and a charge. A lone ion may be singly or doubly charged."""
        charge, rows = ions_of(self.dictionary).charge, []
        for index, molecule in enumerate(molecules):
            ladder = ladder_of(self.dictionary, molecule)
            lone = ladder.size == 1 and charge[ladder[0]] == 1
            rows += [(index, peak, z) for peak in ladder for z in ((1, 2) if lone else (charge[peak],))]
        index, peak, charges = np.array(rows, dtype=int).reshape(-1, 3).T
        return index, peak, charges

    def matches(self, molecules: Ints, references: References, tolerance_ppm: float) -> Columns:
        """As `annotate`, from every charge state of the molecules. Each match stands once, at its nearest ion."""
        index, peak, charge = self._readings(molecules)
        polarity, mz = ions_of(self.dictionary).polarity, self.dictionary.peak_mz[peak]
        found = annotate(ion_mz(neutral_mass(mz, charge, polarity), 1, 1), references, tolerance_ppm, (1,))
        reading = found["index"]
        expected = ion_mz(neutral_mass(found["expected_mz"], 1, 1), charge[reading], polarity)
        found |= {"index": index[reading], "charge": polarity * charge[reading], "expected_mz": expected}
        found |= {"error_ppm": 1e6 * (mz[reading] / expected - 1), "ion_mz": mz[reading]}
        if self.dictionary.calibration:
            reach = np.minimum(CALIBRATED_REACH * 1e6 * self.masses.error[peak[reading]], tolerance_ppm)
            found["chance_matches"] *= reach / tolerance_ppm
            found = take(found, np.abs(found["error_ppm"]) <= reach)
        found = take(found, np.lexsort((np.abs(found["error_ppm"]), found["index"])))
        keys = list(zip(found["index"], found["identity"], found["modification"], strict=True))
        first = {key: row for row, key in reversed(list(enumerate(keys)))}
        return take(found, sorted(first.values()))


def identify(dictionary: Dictionary, amounts: Floats) -> Identities:
    """From subjects x peaks of amounts. No label is involved."""
    known, ions = recognize(dictionary, weigh(dictionary), amounts), ions_of(dictionary)
    dictionary = replace(dictionary, ions=replace(ions, charge=ions.charge * (1 + known.doubled[dictionary.molecule])))
    return Identities(dictionary, weigh(dictionary), known)
