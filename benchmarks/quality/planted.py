"""Markers planted in real raw spectra under random labels.

The peak finder is deliberately plain and shares no code with msfeat's own.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d, grey_opening
from scipy.signal import find_peaks, peak_widths
from scipy.sparse.csgraph import connected_components

from msfeat.arrays import Floats
from msfeat.io.output.mzml import write_mzml
from msfeat.simulate import Protein, Truth
from msfeat.study.spectrum import Spectrum

# Below this lies matrix noise, which the peer cannot trim by itself. Both sides get the trimmed spectra.
LOWEST_MZ = 1500.0
# These suit the two SELDI studies, whose peaks are 6 to 40 channels wide.
_SMOOTHING_CHANNELS = 2.0
_BASELINE_CHANNELS = 151
# A peak can be planted if it rises this many noise SDs of one spectrum above its surroundings, on average.
_LEAST_HEIGHT = 3.0
_REACH_FWHM = 1.3
# A height in the noise has no meaningful log, so heights count as at least this share of their median.
_HEIGHT_FLOOR = 0.1
# Two peaks are one molecule if they correlate, and their m/z are as two charges on a scale that is this far off.
_LEAST_CORRELATION, _MASS_ERROR = 0.7, 0.003
_CHARGE_RATIOS = np.array([1 / 3, *(charge / (charge + 1) for charge in range(1, 7))])


@dataclass(frozen=True, eq=False)
class Background:
    """A real study. `raw` and `excess` (smoothed, above the baseline) are spectra x channels."""

    sheet: pd.DataFrame
    mz: Floats
    raw: Floats
    excess: Floats


@dataclass(frozen=True)
class Peak:
    """A peak of the mean spectrum, in channels."""

    apex: int
    fwhm: float


@cache
def load_background(sheet_path: Path) -> Background:
    sheet = pd.read_csv(sheet_path, dtype=str)
    tables = [pd.read_csv(sheet_path.parent / file).to_numpy() for file in sheet["file"]]
    mz = min(tables, key=len)[:, 0]
    mz = mz[mz >= LOWEST_MZ]
    raw = np.array([np.interp(mz, *table.T) for table in tables])
    smooth = gaussian_filter1d(raw, _SMOOTHING_CHANNELS)
    return Background(sheet, mz, raw, smooth - grey_opening(smooth, (1, _BASELINE_CHANNELS)))


def find_plantable(background: Background) -> list[Peak]:
    """The mean spectrum's peaks that a typical single spectrum shows too, and that stand alone.

    Raising a peak in a cluster would raise its neighbours, and finding those would then count as false.
    """
    residual = background.raw - gaussian_filter1d(background.raw, _SMOOTHING_CHANNELS)
    noise = gaussian_filter1d(1.4826 * np.median(np.abs(residual), axis=0), _BASELINE_CHANNELS)
    mean = background.excess.mean(axis=0)
    apexes, found = find_peaks(mean, prominence=noise)
    fwhm = peak_widths(mean, apexes)[0]
    height = np.median(background.excess[:, apexes], axis=0)
    clear = np.minimum(height, found["prominences"]) > _LEAST_HEIGHT * noise[apexes]
    resolved = found["prominences"] > mean[apexes] / 2
    alone = (np.abs(apexes[:, None] - apexes) < _REACH_FWHM * fwhm[:, None]).sum(axis=1) == 1
    return [Peak(int(apexes[k]), float(fwhm[k])) for k in np.flatnonzero(clear & resolved & alone)]


def _log_heights(background: Background, peak: Peak) -> Floats:
    """Relative to each spectrum's total above baseline."""
    height = background.excess[:, peak.apex] / background.excess.sum(axis=1)
    return np.log(np.maximum(height, _HEIGHT_FLOOR * np.median(height)))


def log_height_sd(background: Background, peak: Peak) -> float:
    """The SD between spectra of the peak's log height."""
    return float(_log_heights(background, peak).std(ddof=1))


def charge_ladders(background: Background, peaks: list[Peak]) -> list[list[Peak]]:
    """The peaks by molecule, each with its tallest ion first. Most molecules have one."""
    mz = background.mz[[peak.apex for peak in peaks]]
    fits = (np.abs((mz[:, None] / mz)[..., None] / _CHARGE_RATIOS - 1) < _MASS_ERROR).any(axis=2)
    follows = np.corrcoef([_log_heights(background, peak) for peak in peaks]) > _LEAST_CORRELATION
    count, molecule = connected_components(fits & follows, directed=False)
    tallest_first = np.argsort([-background.excess[:, peak.apex].mean() for peak in peaks])
    return [[peaks[k] for k in tallest_first if molecule[k] == m] for m in range(count)]


def raise_peak(background: Background, peak: Peak, effect_sd: float, sd_of: Peak | None = None) -> Floats:
    """What to add to each raw spectrum to raise the peak's log height by `effect_sd` of its own SDs, or another's.

    Each spectrum's own peak is scaled, so its position, width and height carry over. The window is flat
    over the upper half of the peak and closes smoothly beyond it.
    """
    offset_fwhm = np.abs(np.arange(background.mz.size) - peak.apex) / peak.fwhm
    window = np.cos(np.pi / 2 * np.clip((offset_fwhm - 0.5) / (_REACH_FWHM - 0.5), 0, 1)) ** 2
    shape = window * background.excess
    # Heights are read after smoothing, which would lower what is added by a second time.
    mean = shape.mean(axis=0)
    kept = gaussian_filter1d(mean, _SMOOTHING_CHANNELS)[peak.apex] / mean[peak.apex]
    return np.expm1(effect_sd * log_height_sd(background, sd_of or peak)) * shape / kept


def write_planted(folder: Path, sheet_path: Path, markers: int, effect_sd: float, whole: bool, seed: int) -> Truth:
    """Write a study in which each spectrum is a subject, and a random half has `markers` peaks raised.

    A `whole` molecule rises by one factor in all its charge states, as real ones do. Its tallest ion sets the SD.
    """
    rng = np.random.default_rng(seed)
    background = load_background(sheet_path)
    peaks = find_plantable(background)
    plantable = charge_ladders(background, peaks) if whole else [[peak] for peak in peaks]
    chosen = [plantable[k] for k in np.sort(rng.choice(len(plantable), markers, replace=False))]
    case = rng.permutation(len(background.raw)) % 2 == 1
    added = sum(raise_peak(background, ion, effect_sd, ions[0]) for ions in chosen for ion in ions)
    intensity = background.raw + case[:, None] * added

    subjects = [f"S{k + 1:03}" for k in range(case.size)]
    sheet = background.sheet.assign(subject=subjects, label=np.where(case, "case", "control"))
    write_study(folder, sheet, background.mz, intensity)
    truth = Truth(tuple(_describe(background, ions, effect_sd) for ions in chosen))
    pd.DataFrame(truth.records()).to_csv(folder / "truth.csv", index=False)
    return truth


def write_study(folder: Path, sheet: pd.DataFrame, mz: Floats, intensity: Floats) -> None:
    """Write samples.csv, and a file for each of its rows."""
    sheet = sheet.assign(file=[f"spectra/{row + 1:03}.mzML" for row in range(len(sheet))])
    (folder / "spectra").mkdir(parents=True)
    for file, values in zip(sheet["file"], intensity, strict=True):
        write_mzml(folder / file, Spectrum(mz, values), compress=False)
    sheet.to_csv(folder / "samples.csv", index=False)


def _describe(background: Background, ions: list[Peak], effect_sd: float) -> Protein:
    step_da = np.gradient(background.mz)
    mz, fwhm_da = zip(*((float(background.mz[p.apex]), float(p.fwhm * step_da[p.apex])) for p in ions), strict=True)
    return Protein(mz, fwhm_da, float(background.excess[:, ions[0].apex].mean()), effect_sd, "case")
