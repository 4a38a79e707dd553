"""Each subject's kind of spectrum: its organism if the sheet names one, or else what the spectra show."""

import re
from dataclasses import dataclass

import numpy as np

from msfeat.arrays import Ints, first_codes
from msfeat.study.design import Design
from msfeat.workflow.stages.measure import Measured

KIND = "kind of spectrum"
ORGANISM_HEADER = re.compile(r"species|(micro)?organism|taxon", re.IGNORECASE)
# Several classes are kinds, or parts of kinds, if this share of the subjects is of its class's commonest kind.
NESTED_SHARE = 0.9


@dataclass(frozen=True, eq=False)
class Kinds:
    """`kind` is each subject's index among `names`."""

    kind: Ints
    names: tuple[str, ...]

    def are_a_nuisance(self, design: Design) -> bool:
        """Not where the task is to tell species or their strains apart."""
        if len(design.outcome.classes) < 3:
            return len(self.names) > 1
        counts = np.zeros((len(design.outcome.classes), len(self.names)))
        np.add.at(counts, (design.outcome.groups(design.y)[0], self.kind), 1)
        nested = counts.max(axis=1).sum() >= NESTED_SHARE * len(design) and np.ptp(counts.argmax(axis=1))
        return len(self.names) > 1 and not nested


def kinds_of(measured: Measured) -> Kinds:
    cohort = measured.cohort
    for column in filter(ORGANISM_HEADER.fullmatch, cohort.rows[0].other):
        cells = {row.subject: " ".join(row.other[column].split()) for row in cohort.rows if row.other[column].strip()}
        names = [cells.get(subject, "") for subject in cohort.subjects]
        kind = first_codes(name.casefold() for name in names)
        if kind.any():
            return Kinds(kind, tuple(names[at] or f"no {column}" for at in np.unique(kind, return_index=True)[1]))
    kind = measured.kinds
    return Kinds(kind, tuple(f"kind {number + 1}" for number in range(kind.max() + 1)))
