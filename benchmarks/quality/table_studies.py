"""Peak tables with known markers. They cost little, so error rates can be measured on hundreds."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.quality.studies import Study
from msfeat.simulate import Protein, Truth

FACTORS = 3


@dataclass(frozen=True)
class Table:
    """`shared` is the part of the variance that three factors hold. In a `pathway`, the markers also rise together.

    So many `bystanders` correlate with a pathway's markers as these do with each other, but do not change.
    """

    per_class: int
    markers: int
    effect_sd: float = 0.0
    shared: float = 0.0
    pathway: bool = False
    columns: int = 200
    bystanders: int = 0
    correlation: float = 0.5

    def write(self, folder: Path, seed: int) -> Study:
        rng = np.random.default_rng((seed, self.per_class, self.markers))
        case, place = np.arange(2 * self.per_class) % 2, rng.permutation(self.columns)
        marked, members = place < self.markers, place < self.markers + self.bystanders
        loadings = rng.normal(0, (self.shared / FACTORS) ** 0.5, (FACTORS, self.columns))
        values = rng.normal(size=(case.size, FACTORS)) @ loadings
        values += rng.normal(0, (1 - self.shared) ** 0.5, values.shape)
        if self.pathway:
            common = self.correlation**0.5 * rng.normal(size=(case.size, 1))
            values[:, members] = (1 - self.correlation) ** 0.5 * values[:, members] + common
        effect = self.effect_sd * marked * (1 if self.pathway else rng.choice([-1, 1], self.columns))
        values = (values + case[:, None] * effect) * 0.3 * rng.lognormal(0, 0.2, self.columns) + rng.normal(
            6, 1, self.columns
        )
        mz = np.geomspace(2000, 12_000, self.columns).round(1)
        table = pd.DataFrame(np.exp(values + rng.normal(0, 0.2, (case.size, 1))).round(2), columns=mz)
        table.insert(0, "label", np.where(case, "case", "control"))
        table.to_csv(sheet := folder / "table.csv", index_label="subject")
        proteins = (
            Protein((float(at),), (1.0,), 1.0, float(size), "case") for at, size in zip(mz, effect, strict=True)
        )
        return Study(sheet, sheet, truth=Truth(tuple(proteins)))

    def describe(self) -> str:
        parts = [
            f"a table of {self.per_class} against {self.per_class} with {self.columns} columns",
            f"{self.markers} markers of {self.effect_sd} SD" if self.markers else "no marker",
            "which correlate and rise together" * self.pathway,
            f"at {self.correlation} also with {self.bystanders} unchanged columns" * bool(self.bystanders),
            f"{self.shared:.0%} of the variance shared" * bool(self.shared),
        ]
        return ", ".join(filter(None, parts))
