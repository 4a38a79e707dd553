"""A run's panel as it is reported, and the amounts from which its formula can be worked."""

from dataclasses import dataclass
from itertools import count

import numpy as np

from msfeat.arrays import Floats
from msfeat.outcomes.base import Outcome
from msfeat.outcomes.measures import Estimate, flat_measures
from msfeat.tables import Columns, as_columns, records, take


def amount_headers(mz: Floats, decimals: int) -> list[str]:
    """Each molecule's m/z as a header, with more decimals if that is what tells them apart."""
    spelled = ([f"{value:.{places}f}" for value in mz] for places in count(decimals))
    return next(names for names in spelled if len(set(names)) == np.unique(mz).size)


def target_column(name: str, target: str, outcome: Outcome) -> str:
    """The header of a coefficient or intercept in panel.csv."""
    return f"{name}_{target}" if len(outcome.target_names) > 1 else name


@dataclass(frozen=True, eq=False)
class SubjectAmounts:
    """Subjects x molecules: the geometric mean over a subject's spectra of the normalized amount."""

    headers: tuple[str, ...]
    values: Floats

    def table(self, subjects: Columns) -> Columns:
        return as_columns({name: subjects[name] for name in ("subject", "label")}) | dict(
            zip(self.headers, self.values.T, strict=True)
        )


@dataclass(frozen=True, eq=False)
class PanelResult:
    """`table` is panel.csv. `measures` are held out, and include the choice of all markers but those named."""

    table: Columns
    measures: dict[str, Estimate]
    cut_off: float

    @property
    def markers(self) -> Columns:
        return take(self.table, self.table["role"] == "marker")

    @property
    def references(self) -> list[str]:
        return self.table["column"][self.table["role"] == "reference"].tolist()

    @property
    def named(self) -> int:
        return int(self.table["chosen_outside_folds"].sum())

    def _sum(self, target: str, outcome: Outcome) -> list[str]:
        coefficient, intercept = (target_column(name, target, outcome) for name in ("coefficient", "intercept"))
        over = " / R" * bool(self.references)
        terms = [
            f"    {'-' if row[coefficient] < 0 else '+'} {abs(row[coefficient]):.5g} * log2([{row['column']}]{over})"
            for row in records(self.markers)
        ]
        return [f"L{f'({target})' * (len(outcome.target_names) > 1)} = {self.table[intercept][0]:.5g}", *terms]

    def formula(self, outcome: Outcome) -> list[str]:
        """Lines in which [m/z] stands for that column of subject_amounts.csv."""
        product = " * ".join(f"[{column}]" for column in self.references)
        lines = [f"R = ({product}) ^ (1/{len(self.references)})"] * bool(product)
        lines += [line for target in outcome.target_names for line in self._sum(target, outcome)]
        several = ", divided by the sum of that over the classes" * (len(outcome.target_names) > 1)
        lines.append(f"score = 1 / (1 + exp(-L)){several}" if outcome.classes else "score = L")
        if outcome.labels and not outcome.classes:
            numbered = ", ".join(f"{number} is {label}" for number, label in enumerate(outcome.labels, 1))
            lines.append(f"stage = the nearest of: {numbered}")
        return lines + [f"positive if score >= {self.cut_off:.5g}"] * bool(np.isfinite(self.cut_off))

    def summary(self, outcome: Outcome) -> dict[str, object]:
        about = {"mz": self.markers["mz"], "chosen_outside_folds": self.named, "cut_off": self.cut_off}
        return about | {"formula": self.formula(outcome)} | flat_measures(self.measures)
