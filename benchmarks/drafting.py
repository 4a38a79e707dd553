"""Time `msfeat init` on many Bruker spectra: python -m benchmarks.drafting [COUNT]

The folders are CLASS/PATIENT/SPOT/1/1SLin, with four spots for each patient. `init` opens every `acqu` but measures
only a sample, so the files are links to those of a small simulated study.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.traps.lab import draft_study, write_spectra

PEOPLE, SPOTS = 100, 4
# Parameters of no concern to msfeat: over twice as many as a Biotyper's acqu holds.
PARAMETERS = 650
POINTS = 20_000


def write_folders(folder: Path, count: int) -> Path:
    rng = np.random.default_rng(0)
    draft = draft_study(np.arange(PEOPLE) % 2, 0, 0, rng)
    draft.replicates[:] = SPOTS
    draft.knobs["points"] = np.full(PEOPLE, POINTS)
    files = pd.read_csv(write_spectra(draft, folder, rng), dtype=str).sort_values("subject").file.tolist()
    for file in files:
        with (folder / file / "acqu").open("a") as acqu:
            acqu.writelines(f"##$Other{number}= 0.123456789 \n" for number in range(PARAMETERS))
    for at in range(count):
        label = "case" if 2 * at < count else "control"
        spot = folder / f"raw/{label}/P{at // SPOTS:05}/0_A{at % SPOTS + 1}/1/1SLin"
        spot.mkdir(parents=True)
        for name in ("acqu", "fid"):
            (spot / name).hardlink_to(folder / files[at % len(files)] / name)
    return folder / "raw"


def main(count: int = 10_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        raw = write_folders(Path(folder), count)
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "msfeat", "init", raw], check=True)
        seconds, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{seconds:.1f} s, {used.ru_utime + used.ru_stime:.1f} processor seconds")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
