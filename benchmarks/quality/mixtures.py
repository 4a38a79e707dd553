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
from msfeat.io import write_mzml
from msfeat.simulate import SimulationSettings, score_candidates, simulate_cohort
from msfeat.simulate.truth import Truth

MIXTURES = ((97, 3), (96, 10), (60, 60), (60, 50, 40, 24, 20, 6), (60, 140), (24, 136))
ORGANISM = SimulationSettings(replicates=1, channels=10_000, proteins=80, markers=0, effect_sd=1.5)


def _organism(folder: Path, number: int, size: int, seed: int) -> tuple[pd.DataFrame, Truth]:
    study = simulate_cohort(replace(ORGANISM, subjects=size, markers=0 if number else 4, seed=100 * seed + number))
    rows = []
    for subject in study.subjects:
        path = folder / f"{number}_{subject.id}.mzML"
        write_mzml(path, study.spectra(subject)[0], compress=False)
        rows.append({"file": str(path), "subject": path.stem, "label": subject.label, "organism": number})
    return pd.DataFrame(rows), study.truth


def _empty_spots(folder: Path, like: Path) -> pd.DataFrame:
    """Noise alone, and noise with two peaks."""
    (spectrum,), rng = msfeat.io.read(like), np.random.default_rng(0)
    two = sum(500 * 0.5 ** ((spectrum.mz - mz) / 2) ** 2 for mz in (2100, 3300))
    for name, peaks in (("flat", 0 * spectrum.mz), ("empty", two)):
        write_mzml(folder / f"{name}.mzML", replace(spectrum, intensity=rng.poisson(100 + peaks).astype(float)))
    rows = [{"file": str(folder / f"{name}.mzML"), "subject": name} for name in ("flat", "empty")]
    return pd.DataFrame(rows).assign(label="case", organism=-1)


def _finds(found: msfeat.Result, truth: Truth) -> str:
    score = score_candidates(found.candidates.query("supported").mz, truth)
    return f"{len(score.found)} markers and {len(score.false_mz)} false"


def main() -> None:
    for seed, sizes in enumerate(MIXTURES):
        with TemporaryDirectory() as name:
            sheets, truths = zip(*(_organism(Path(name), *one, seed) for one in enumerate(sizes)), strict=True)
            sheet = pd.concat([*sheets, _empty_spots(Path(name), sheets[0].file[0])], ignore_index=True)
            mixed, alone = (
                msfeat.run(one.drop(columns="organism"), recipe=QUICK, jobs=1) for one in (sheet, sheets[0])
            )
        qc = mixed.qc.assign(organism=sheet.organism)
        good = qc.query("organism >= 0")
        print(
            f"{sizes}: kept {1 - good.excluded.mean():.0%}, empty spots kept {(~qc.excluded[qc.organism < 0]).sum()}, "
            f"groups {qc.alignment_group.max()}, "
            f"largest mean shift {good.groupby('organism').shift_ppm.mean().abs().max():.0f} ppm; "
            f"supported: {_finds(mixed, truths[0])}, alone {_finds(alone, truths[0])}"
        )


if __name__ == "__main__":
    main()
