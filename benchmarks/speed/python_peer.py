"""Preprocessing as it is scripted with today's Python libraries: python python_peer.py SHEET OUTPUT

Like `msfeat preprocess`, it writes the aligned spectra and a table of subjects x peaks. It does no
quality control and separates no overlapping peaks.
"""

import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from pybaselines import Baseline
from scipy.signal import find_peaks, savgol_filter
from sklearn.preprocessing import normalize

HALF_WINDOW = 20
SNIP_HALF_WINDOW = 100
LANDMARKS = 40
TOLERANCE = 0.002


def read_mzml(path):
    import pyopenms

    run = pyopenms.MSExperiment()
    pyopenms.MzMLFile().load(str(path), run)
    return run[0].get_peaks()


def read_bruker(path):
    fields = dict(re.findall(r"##\$(\w+)= *(\S+)", path.with_name("acqu").read_text("latin-1")))
    delay, dwell, ml1, ml2, ml3 = (float(fields[key]) for key in ("DELAY", "DW", "ML1", "ML2", "ML3"))
    counts = np.fromfile(path, "<i4" if fields["BYTORDA"] == "0" else ">i4")
    flight, linear = delay + dwell * np.arange(counts.size) - ml2, np.sqrt(1e12 / ml1)
    return (2 * flight / (linear + np.sqrt(linear**2 + 4 * ml3 * flight))) ** 2, counts


def read_text(path):
    return pd.read_csv(path, sep="\t", header=None).to_numpy().T


def read(path):
    return {".mzML": read_mzml, ".txt": read_text, "": read_bruker}[path.suffix](path)


def clean(grid, mz, intensity, fitter):
    smooth = savgol_filter(np.sqrt(np.interp(grid, mz, intensity).clip(0)), 2 * HALF_WINDOW + 1, 3)
    return smooth - fitter.snip(smooth, max_half_window=SNIP_HALF_WINDOW, decreasing=True)[0]


def apexes(spectrum):
    noise = 1.4826 * np.median(np.abs(spectrum - np.median(spectrum)))
    return find_peaks(spectrum, height=2 * noise, distance=HALF_WINDOW)[0]


def align(spectra, grid):
    """Warp each spectrum by a line through its apexes near the mean spectrum's highest peaks."""
    mean = spectra.mean(axis=0)
    peaks = apexes(mean)
    landmarks = grid[peaks[np.argsort(mean[peaks])[-LANDMARKS:]]]
    windows = np.searchsorted(grid, np.outer(landmarks, [1 - TOLERANCE, 1 + TOLERANCE]))
    for spectrum in spectra:
        found = grid[[low + spectrum[low:high].argmax() for low, high in windows]]
        spectrum[:] = np.interp(np.polyval(np.polyfit(landmarks, found, 1), grid), grid, spectrum)


def main(sheet_path, output):
    sheet = pd.read_csv(sheet_path)
    paths = [sheet_path.parent / file for file in sheet["file"]]
    grid = np.array(read(paths[0])[0])
    fitter = Baseline(grid)
    spectra = np.array([clean(grid, *read(path), fitter) for path in paths])
    align(spectra, grid)
    spectra = normalize(spectra, norm="l1", copy=False)
    subjects = sheet.groupby("subject").indices
    means = np.array([spectra[rows].mean(axis=0) for rows in subjects.values()])
    peaks = apexes(means.mean(axis=0))
    output.mkdir(parents=True)
    np.save(output / "mz.npy", grid)
    np.save(output / "spectra.npy", spectra.astype(np.float32))
    pd.DataFrame(means[:, peaks], list(subjects), grid[peaks].round(2)).to_csv(output / "peak_table.csv")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
