"""Each subject's kind of spectrum: its organism if the sheet names one, or else what the spectra show."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np

from msfeat.arrays import Floats, Ints, codes, first_codes, group_means
from msfeat.dictionary.factors import unit_columns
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


def _filled_in(name: Ints, found: Ints, heights: Floats) -> Ints:
    """A subject without a name (-1) takes that of the nearest mean among its found kind, if any there has one."""
    name, roots = name.copy(), unit_columns(np.sqrt(heights.clip(0)).T).T if (name < 0).any() else heights
    for kind in np.unique(found[name < 0]):
        lacking, known = (found == kind) & (name < 0), (found == kind) & (name >= 0)
        if known.any():
            means = unit_columns(group_means(roots[known], codes(name[known])).T)
            name[lacking] = np.unique(name[known])[np.argmax(roots[lacking] @ means, axis=1)]
    return name


def kinds_of(cohort: Cohort, heights: Floats, found: Ints) -> Kinds:
    """The sheet's organisms, split by the kinds `found` in subjects x molecules of `heights`.

    A sheet may say "other" of many organisms, or be wrong.
    """
    for column in cohort.columns(ORGANISM_HEADER):
        cells = {row.subject: " ".join(row.other[column].split()) for row in cohort.rows if row.other[column].strip()}
        given = [cells.get(subject, "") for subject in cohort.subjects]
        name = first_codes(["", *(one.casefold() for one in given)])[1:] - 1
        if name.max() > 0:
            spelled = dict(zip(name.tolist()[::-1], given[::-1], strict=True)) | {-1: f"no {column}"}
            pairs = list(zip(_filled_in(name, found, heights).tolist(), found.tolist(), strict=True))
            usual = dict(pair for pair, _ in reversed(Counter(pairs).most_common()))
            names = (spelled[one] + f" (kind {kind + 1})" * (kind != usual[one]) for one, kind in dict.fromkeys(pairs))
            return Kinds(first_codes(pairs), tuple(names), True)
    return Kinds.numbered(found)
