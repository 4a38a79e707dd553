"""Resistance in an archive of several species, as peak tables: `python -m benchmarks.quality.kinds`.

The sheet does not name the species. A marker is twice as high in the resistant isolates of the last species.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import msfeat
from benchmarks.quality.steadiness import QUICK

PEAKS, STUDIES, FIRST_SEED = 60, 20, 2000


@dataclass(frozen=True)
class Archive:
    """Each species' isolates, and the share of them that is resistant. All have the `shared` part of their peaks.

    Where a species lacks a peak, the table has noise of the size `background`.
    """

    sizes: tuple[int, ...]
    resistant: tuple[float, ...]
    shared: float = 0.0
    fold: float = 1.0
    background: float = 5.0

    def table(self, seed: int) -> tuple[pd.DataFrame, np.ndarray, float]:
        """The table, each row's species, and the marker's m/z."""
        rng, common = np.random.default_rng(seed), round(self.shared * PEAKS)
        species = np.repeat(np.arange(len(self.sizes)), self.sizes)
        resistant = np.concatenate([np.arange(n) < n * p for n, p in zip(self.sizes, self.resistant, strict=True)])
        owner = np.append(np.full(common, -1), np.repeat(np.arange(len(self.sizes)), PEAKS - common))
        log = rng.normal(6, 0.9, owner.size) + rng.normal(0, 0.3, (species.size, owner.size))
        log[:, -1] += np.log(self.fold) * resistant
        amounts = np.exp(log + rng.normal(0, 0.2, (species.size, 1))) * ((owner < 0) | (owner == species[:, None]))
        mz = rng.permutation(np.geomspace(2000, 12_000, owner.size).round(1))
        amounts += np.abs(rng.normal(0, self.background, amounts.shape))
        table = pd.DataFrame(amounts, columns=mz).sort_index(axis=1)
        table.insert(0, "label", np.where(resistant, "R", "S"))
        return table, species, mz[-1]


NULLS = {
    "unrelated, 60 + 60": Archive((60, 60), (0.2, 0.7)),
    "related, 60 + 60": Archive((60, 60), (0.2, 0.7), shared=0.6),
    "zeros where absent": Archive((60, 60), (0.2, 0.7), background=0),
    "3% and 100% resistant": Archive((100, 20), (0.03, 1)),
    "100 + 9": Archive((100, 9), (0.2, 0.8)),
    "six of 25": Archive((25,) * 6, (0.2, 0.3, 0.4, 0.5, 0.6, 0.8), shared=0.2),
}
TRAPS = ("run order", "bias towards heavy ions", "share of missing peaks")
MARKED = {
    "60 + 60": Archive((60, 60), (0.5, 0.5), fold=2),
    "140 + 20": Archive((140, 20), (0.5, 0.5), fold=2),
    "related, 120 + 30": Archive((120, 30), (0.3, 0.5), shared=0.6, fold=2),
}


def trapped(name: str, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """A table without markers in whose last species alone a nuisance follows the label, and each row's species."""
    table, species, _ = Archive((100, 100, 40), (0.5,) * 3, background=0).table(seed)
    rng, peaks = np.random.default_rng([seed, 1]), table.columns[1:]
    leaning = (species == species.max()) * np.where(table.label == "R", 0.5, -0.5)
    exposure = rng.normal(0, 0.5, species.size) + leaning
    if name == "run order":
        table[peaks] *= np.exp(np.outer(exposure, rng.normal(0, 0.7, peaks.size) * (rng.random(peaks.size) < 0.3)))
        table = table.copy().assign(run_order=exposure.argsort().argsort())
    elif name == "bias towards heavy ions":
        table[peaks] *= (peaks.to_numpy(float) / 5000) ** (0.4 * exposure[:, None])
    else:
        weakened = table[peaks] * np.exp(-0.7 * exposure[:, None])
        table[peaks] = weakened.where(weakened > 150)
    return table, species


def supported(table: pd.DataFrame) -> tuple[str, set[float]]:
    found = msfeat.run(table, recipe=QUICK, jobs=1)
    return found.verdict, set(found.candidates.query("supported").mz.round(1))


def main() -> None:
    seeds = range(FIRST_SEED, FIRST_SEED + STUDIES)
    for name, archive in NULLS.items():
        verdicts, lists = zip(*(supported(archive.table(seed)[0]) for seed in seeds), strict=True)
        print(f"{name}: of {STUDIES}, signal {verdicts.count('signal')}, any supported {sum(map(bool, lists))}")
    for name in TRAPS:
        counts = np.zeros((2, 2), int)
        for table, species in (trapped(name, seed) for seed in seeds):
            found = (supported(rows) for rows in (table, table[species == species.max()]))
            counts += [(verdict == "signal", bool(listed)) for verdict, listed in found]
        print(f"{name}: of {STUDIES}, signal and any supported {counts[0]}, and alone {counts[1]}")
    for name, archive in MARKED.items():
        counts = np.zeros((2, 2), int)
        for table, species, marker in map(archive.table, seeds):
            lists = (supported(rows)[1] for rows in (table, table[species == species.max()]))
            counts += [(marker in found, len(found - {marker})) for found in lists]
        print(f"{name}: of {STUDIES}, found and false {counts[0]}, and alone {counts[1]}")


if __name__ == "__main__":
    main()
