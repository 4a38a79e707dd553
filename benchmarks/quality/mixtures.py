"""Archives of unrelated organisms: `python -m benchmarks.quality.mixtures`.

Each organism is a simulated proteome of its own. The first has markers; in the others, labels mean nothing.
"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import msfeat
from benchmarks.quality.steadiness import QUICK
from msfeat.io.output.mzml import write_mzml
from msfeat.simulate import SimulationSettings, score_candidates, simulate_cohort
from msfeat.simulate.truth import Truth

MIXTURES = ((97, 3), (96, 10), (60, 60), (60, 50, 40, 24, 20, 6), (60, 140), (24, 136), (40,) * 4, (40, 30, *(20,) * 5))
REPEATS, FIRST_SEED = 4, 300
ORGANISM = SimulationSettings(replicates=1, channels=10_000, proteins=80, markers=0, effect_sd=1.5)


def organism(folder: Path, number: int, size: int, seed: int) -> tuple[pd.DataFrame, Truth]:
    study = simulate_cohort(replace(ORGANISM, subjects=size, markers=0 if number else 4, seed=100 * seed + number))
    rows = []
    for subject in study.subjects:
        path = folder / f"{number}_{subject.id}.mzML"
        write_mzml(path, study.spectra(subject)[0], compress=False)
        rows.append({"file": str(path), "subject": path.stem, "label": subject.label, "organism": number})
    return pd.DataFrame(rows), study.truth


def _empty_spots(folder: Path, like: Path) -> pd.DataFrame:
    """Noise alone, and noise with two peaks."""
    (spectrum,), rng = msfeat.read(like), np.random.default_rng(0)
    two = sum(500 * 0.5 ** ((spectrum.mz - mz) / 2) ** 2 for mz in (2100, 3300))
    for name, peaks in (("flat", 0 * spectrum.mz), ("empty", two)):
        write_mzml(folder / f"{name}.mzML", replace(spectrum, intensity=rng.poisson(100 + peaks).astype(float)))
    rows = [{"file": str(folder / f"{name}.mzML"), "subject": name} for name in ("flat", "empty")]
    return pd.DataFrame(rows).assign(label="case", organism=-1)


def _archive(folder: Path, sizes: tuple[int, ...], seed: int) -> dict[str, float]:
    sheets, truths = zip(*(organism(folder, *one, seed) for one in enumerate(sizes)), strict=True)
    sheet = pd.concat([*sheets, _empty_spots(folder, sheets[0].file[0])], ignore_index=True)
    runs = [msfeat.run(one.drop(columns="organism"), recipe=QUICK, jobs=1) for one in (sheet, sheets[0])]
    mixed, alone = (score_candidates(one.candidates.query("supported").mz, truths[0]) for one in runs)
    qc = runs[0].qc.assign(organism=sheet.organism)
    good = qc.query("organism >= 0")
    return {
        "good spectra lost": good.excluded.sum(),
        "empty spots kept": (~qc.excluded[qc.organism < 0]).sum(),
        "markers": len(truths[0].markers),
        "found": len(mixed.found),
        "false": len(mixed.false_mz),
        "found alone": len(alone.found),
        "false alone": len(alone.false_mz),
        "largest mean shift, ppm": good.groupby("organism").shift_ppm.mean().abs().max(),
    }


def main() -> None:
    rows = {}
    for seed, sizes in enumerate(MIXTURES * REPEATS, FIRST_SEED):
        with TemporaryDirectory() as name:
            rows[str(sizes), seed] = _archive(Path(name), sizes, seed)
    table = pd.DataFrame(rows).T
    totals = dict.fromkeys(table.columns[:-1], "sum") | {table.columns[-1]: "max"}
    print(table.groupby(level=0).agg(totals).round().to_string(), table.agg(totals).round().to_string(), sep="\n")


if __name__ == "__main__":
    main()
