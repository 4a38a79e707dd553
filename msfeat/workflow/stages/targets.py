"""A list of ions that the user names: whether each shows, and its amounts."""

from dataclasses import dataclass

import numpy as np

from msfeat.arrays import Bools, Floats, group_means
from msfeat.dictionary.envelopes import apex_mz, apex_of
from msfeat.dictionary.masses import ions_of
from msfeat.dictionary.targets import TARGET_TOLERANCE, Probe, locate, probe
from msfeat.io.sheets.lists import read_mass_list
from msfeat.preprocess.cohort import Cohort
from msfeat.tables import Columns, as_columns
from msfeat.workflow.stages.measure import Measured

# An ion is detected if a tenth of the subjects have this many noise SD of it, or their mean has one.
DETECTED_SD, DETECTED_SUBJECTS = 4.0, 0.1
# Few subjects understate the noise, and their mean is uncertain: by one SD at this many.
FEW_SUBJECTS = 12
# This share of the tallest signal nearby may be that signal's misfit, and counts as noise.
MISFIT = 0.02


@dataclass(frozen=True, eq=False)
class Targets:
    """`amounts` is spectra x ions, and NaN for an ion that cannot be measured. `table` is targets.csv."""

    table: Columns
    amounts: Floats
    noise: Floats

    def amount_table(self, cohort: Cohort) -> Columns:
        """A row per subject, and a column per ion under its listed m/z."""
        amounts = group_means(self.amounts, cohort.subject).T
        columns = {f"{mz:.10g}": own for mz, own in zip(self.table["target_mz"], amounts, strict=True)}
        return as_columns({"subject": cohort.subjects, "label": cohort.labels} | columns)


def _is_detected(heights: Floats, noise: Floats | float) -> Bools:
    """From subjects x ions. A dictionary's faintest peaks may be noise, so a peak alone is no detection."""
    doubt = FEW_SUBJECTS / len(heights)
    some = np.quantile(heights, 1 - DETECTED_SUBJECTS, axis=0) > (DETECTED_SD + doubt) * noise
    return some | (heights.mean(axis=0) > (1 + doubt) * noise)


def _probed(measured: Measured, one: Probe) -> tuple[Floats, float, float]:
    """Each spectrum's amount, its noise, and the measured m/z if the ion is detected."""
    peaks, cohort = measured.dictionary.peaks, measured.cohort
    signal = np.concatenate([block[:, one.window] for _, block in cohort.store.blocks("signal")])
    signal = signal * measured.scale[:, None]
    misfit = MISFIT * float(np.ptp(signal[cohort.kept].mean(axis=0)))
    amounts, noise = signal @ one.readout[0], float(np.hypot(one.noise, misfit))
    heights, moments = group_means(signal @ one.readout.T, cohort.subject).T
    if not _is_detected(heights, noise):
        # Beside a peak, whatever differs between subjects is more likely that peak's.
        return amounts * (np.nan if one.crowded else 1), noise, np.nan
    reach = TARGET_TOLERANCE * np.interp(one.mz, peaks.mz, peaks.width_da)
    return amounts, noise, one.mz + float(np.clip(moments @ heights / (heights @ heights), -reach, reach))


def measure_targets(measured: Measured, path: str) -> Targets:
    """Measure the ions listed at `path`. No label is involved."""
    listed, dictionary = read_mass_list(path, "mz"), measured.dictionary
    places = locate(listed.values, dictionary)
    # What lies at an unsure place is a heavier isotope, most likely of a molecule that the scale's error put there.
    peak = np.where(places.unsure, -1, places.peak)
    peaks, apex = dictionary.peaks, apex_of(dictionary.peaks, dictionary.height)
    pieces = (apex[:, None] == apex[peak]) * np.where(peak < 0, np.nan, 1)
    amounts = ions_of(dictionary).unmixed(measured.amounts) @ pieces
    noise, mz = peaks.noise[peak], np.where(peak < 0, np.nan, apex_mz(peaks, dictionary.height)[peak])
    if not measured.cohort.plan.centroided and not dictionary.logged:
        mz[~_is_detected(group_means(amounts, measured.cohort.subject), noise)] = np.nan
    for ion in np.flatnonzero((places.peak < 0) & (not measured.cohort.plan.centroided)):
        if one := probe(places.mz[ion], measured.cohort.plan.signal_mz, dictionary):
            amounts[:, ion], noise[ion], mz[ion] = _probed(measured, one)
    mz = dictionary.corrected(mz)
    amounts[:, lost := places.unsure & np.isnan(mz)] = np.nan
    amounts[:, (peak >= 0) & dictionary.held[dictionary.molecule[peak]]] = np.nan
    table = {"name": listed.names, "target_mz": listed.values, "mz": mz, "error_ppm": 1e6 * (mz / listed.values - 1)}
    table |= {"detected": np.isfinite(mz), "molecule": np.where(peak < 0, 0, dictionary.molecule[peak] + 1)}
    table |= {"form": np.where(peak < 0, "", np.array(dictionary.forms)[peak]), "needs_calibration": lost}
    return Targets(as_columns(table), amounts, noise)
