"""Traps on real spectra, each of which counts as a subject."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from benchmarks.quality.planted import Background, find_plantable, load_background, raise_peak
from benchmarks.traps.lab import write_bruker
from msfeat.arrays import Floats, Ints

SHEETS = {
    "pooled_qc, measured later": "pooled_qc/samples.csv",
    "breast, blurred": "breast/cancer_vs_control.csv",
    "breast, other point spacing": "breast/cancer_vs_control.csv",
}
# In points, for an exposure of 1. It widens the usual peak by about a tenth.
BLUR_SD = 2.5


def _measure(name: str, background: Background, raw: Floats, exposure: float) -> tuple[Floats, Floats]:
    if name == "breast, blurred":
        raw = gaussian_filter1d(raw, BLUR_SD * np.sqrt(np.clip(exposure + 1, 0.01, None)))
    coarse = name == "breast, other point spacing" and exposure > 0.5
    root = np.linspace(*np.sqrt(background.mz[[0, -1]]), raw.size // (1 + coarse))
    return root, np.interp(root**2, background.mz, raw)


def write_real(
    name: str, y: Ints, exposure: Floats, markers: int, folder: Path, rng: Generator
) -> tuple[Path, Floats, Floats]:
    """The sheet; and the m/z of the planted markers, with their widths at half height."""
    background = load_background(Path(os.environ["MSFEAT_TEST_DATA"]) / "cohorts" / SHEETS[name])
    chosen = np.sort(rng.choice(len(background.raw), y.size, replace=False))
    ordered = "run_order" in background.sheet
    chosen = chosen[np.argsort(np.argsort(exposure))] if ordered else rng.permutation(chosen)
    plantable = find_plantable(background) if markers else []
    peaks = [plantable[k] for k in rng.choice(len(plantable), markers, replace=False)] if markers else []
    added = sum((raise_peak(background, peak, 1.0)[chosen] for peak in peaks), np.zeros(1))
    scale = 1e6 / background.raw.max()
    for row, (raw, own) in enumerate(zip(background.raw[chosen] + y[:, None] * added, exposure, strict=True)):
        write_bruker(folder / str(row), *_measure(name, background, raw * scale, own))
    sheet = pd.DataFrame({"file": range(y.size), "subject": range(y.size), "label": np.where(y, "case", "control")})
    sheet.assign(**{"run_order": chosen} if ordered else {}).to_csv(folder / "samples.csv", index=False)
    apexes, fwhm = [peak.apex for peak in peaks], [peak.fwhm for peak in peaks]
    return folder / "samples.csv", background.mz[apexes], fwhm * np.gradient(background.mz)[apexes]
