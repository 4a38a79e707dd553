"""Each subject's kind of spectrum: its organism if the sheet names one, or else what the spectra show."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from msfeat.arrays import Ints, first_codes
from msfeat.preprocess.cohort import Cohort
from msfeat.study.design import Design
from msfeat.study.labels import is_susceptibility

KIND = "kind of spectrum"
# By a header's letters.
ORGANISM_HEADER = re.compile(
    r"(bacterial|microbial|identified)?(species|(micro)?organism|taxon|pathogen|bacteri(um|a))(name|code|id)?"
)
# Several classes are kinds, or parts of kinds, if this share of the subjects is of its class's commonest kind.
NESTED_SHARE = 0.9


@dataclass(frozen=True, eq=False)
class Kinds:
    """`kind` is each subject's index among `names`. They are `named` by the sheet, or else found in the spectra."""

    kind: Ints
    names: tuple[str, ...]
    named: bool = False

    @classmethod
    def numbered(cls, kind: Ints) -> "Kinds":
        return cls(kind, tuple(f"kind {number + 1}" for number in range(kind.max() + 1)))

    def adjusted_for(self, design: Design) -> Literal["always", "if affordable"] | None:
        """Not always where the task may be to tell species, or their strains, apart."""
        classes, group = design.outcome.classes, design.outcome.groups(design.y)[0]
        if len(self.names) < 2:
            return None
        if any(map(is_susceptibility, classes)):
            return "always"
        counts = np.zeros((group.max() + 1, len(self.names)), int)
        np.add.at(counts, (group, self.kind), 1)
        in_own_kind, in_own_class = counts.max(axis=1).sum(), counts.max(axis=0).sum()
        if len(classes) > 2 and in_own_kind >= NESTED_SHARE * len(design) and np.ptp(counts.argmax(axis=1)):
            return None
        return "always" if self.named and max(in_own_kind, in_own_class) < len(design) else "if affordable"


def named_kinds(cohort: Cohort) -> Kinds | None:
    """Those of the sheet, if it names several organisms."""
    for column in cohort.columns(ORGANISM_HEADER):
        cells = {row.subject: " ".join(row.other[column].split()) for row in cohort.rows if row.other[column].strip()}
        names = [cells.get(subject, "") for subject in cohort.subjects]
        kind = first_codes(name.casefold() for name in names)
        if kind.any():
            return Kinds(kind, tuple(names[at] or f"no {column}" for at in np.unique(kind, return_index=True)[1]), True)
    return None
