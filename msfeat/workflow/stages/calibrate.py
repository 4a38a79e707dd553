"""Correct the reported m/z with known ions, in the samples or in calibrant spots."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from msfeat.arrays import Floats
from msfeat.dictionary.calibrants import MIN_MATCHES, Match, match_calibrants
from msfeat.dictionary.dictionary import Dictionary, learn_dictionary
from msfeat.dictionary.scale import unchecked_scale
from msfeat.errors import InputError, require
from msfeat.io.sheets.lists import MassList, read_mass_list
from msfeat.io.spectra.reader import read_sample
from msfeat.notes import Note, warn
from msfeat.parallel.workers import Workers
from msfeat.preprocess.cohort import Cohort, learn_plan
from msfeat.preprocess.settings import PreprocessSettings
from msfeat.study.rows import Row
from msfeat.tables import Columns, as_columns
from msfeat.workflow.stages.measure import Measured


@dataclass(frozen=True, eq=False)
class Calibrated:
    """`measured` has the correction in its dictionary. `table` has a row per calibrant, and is empty without any."""

    measured: Measured
    table: Columns = field(default_factory=dict)
    notes: tuple[Note, ...] = ()


def _spot_dictionary(spots: Sequence[Row], cohort: Cohort) -> tuple[Dictionary, float]:
    """The peaks of calibrant spots, which share none with the samples, and their mean shift in alignment."""
    spectra = [read_sample(row) for row in spots]
    for row, spectrum in zip(spots, spectra, strict=True):
        usable = spectrum.centroided == spectra[0].centroided and bool(np.ptp(spectrum.intensity))
        require(
            usable, f"{row.file}: this calibrant spot is flat, or not of the others' kind. Remove row {row.number}."
        )
    plan = learn_plan(spectra, PreprocessSettings(max_shift_ppm=cohort.plan.settings.max_shift_ppm), [])
    processed = [plan.process(spectrum) for spectrum in spectra]
    dictionary = learn_dictionary(np.array([one.signal for one in processed]), plan, Workers(), spectra[0].polarity)
    return dictionary, float(np.mean([one.shift_ppm for one in processed]))


def _match_in_spots(listed: MassList, spots: Sequence[Row], measured: Measured) -> Match:
    """A spot's error is that of the average sample, give or take as much as samples differ from each other."""
    (dictionary, own_ppm), prior = _spot_dictionary(spots, measured.cohort), unchecked_scale(measured.dictionary.peaks)
    ends = (*prior.span, *dictionary.peaks.mz[[0, -1]])
    match = match_calibrants(listed.values, dictionary, replace(prior, span=(float(min(ends)), float(max(ends)))))
    shifts = 1e-6 * np.array([record.shift_ppm for record in measured.cohort.used()[1]])
    level, offset = np.eye(prior.coefficients.size)[0], 1e-6 * own_ppm - shifts.mean()
    scale = replace(
        match.scale,
        coefficients=match.scale.coefficients + offset * level,
        covariance=match.scale.covariance + np.diag(level) * shifts.var() * (1 / len(spots) + 1 / shifts.size),
    )
    return replace(match, scale=scale, measured=match.measured * (1 + offset))


def _refusal(path: str, listed: MassList, match: Match, where: str) -> InputError:
    lines = []
    for name, mz, found, near in zip(listed.names, listed.values, match.measured, match.nearby, strict=True):
        state, at = ("matched at", found) if np.isfinite(found) else ("not matched; the tallest peak near it is", near)
        told = f"{state} {at:.3f} ({1e6 * (at / mz - 1):+.0f} ppm)" if np.isfinite(at) else "no peak near it"
        lines.append(f"  {name}, m/z {mz:.10g}: {told}")
    few = match.count < MIN_MATCHES
    cause = f"that is too few, since {MIN_MATCHES} are needed" if few else "that is a poor fit, which chance could give"
    if match.better_by_da:
        side = "higher" if match.better_by_da > 0 else "lower"
        cause = f"they all fit far better 1 Da {side}, as neutral masses or second isotopes would"
    return InputError(
        f"{path}: {match.count} of {listed.values.size} calibrants match peaks of the {where} with one smooth error; "
        f"{cause}.\n" + "\n".join(lines) + "\nList ions that the spectra show clearly, by their m/z: monoisotopic "
        "where isotopes are resolved, and average elsewhere."
    )


def _notes(table: Columns, where: str, mz: Floats) -> tuple[Note, ...]:
    used = table["used"]
    before, known = table["error_ppm"][used], table["expected_mz"][used]
    text = (
        f"Masses were calibrated on {used.sum()} ions in the {where}, which were {before.min():+.0f} to "
        f"{before.max():+.0f} ppm off. The largest residual is {np.abs(table['residual_ppm'][used]).max():.1f} ppm."
    )
    if mz[0] < known.min() or mz[-1] > known.max():
        text += f" Outside m/z {known.min():.0f} to {known.max():.0f} the correction is extrapolated."
    if where != "samples":
        text += " The stated errors assume that these spots' mass scale is like that of the samples' spots."
    missed = f"Calibrants that match no peak were not used: {', '.join(table['name'][~used])}."
    warning = warn("preprocessing", "calibrants missed", missed, mz=table["expected_mz"][~used].tolist())
    return (Note("preprocessing", text), *[warning] * (not used.all()))


def calibrate(measured: Measured, rows: Sequence[Row], path: str | None) -> Calibrated:
    """Calibrate on the ions listed at `path`, if any: in those of `rows` that are calibrant spots, else in the samples.

    No amount changes. Raises InputError, with the state of every ion, unless the matches are convincing.
    """
    if not path:
        return Calibrated(measured)
    listed, dictionary = read_mass_list(path, "mz"), measured.dictionary
    spots = [row for row in rows if row.role == "calibrant" and row.path and not row.exclude]
    where = "calibrant spots" if spots else "samples"
    if spots:
        match = _match_in_spots(listed, spots, measured)
    else:
        match = match_calibrants(listed.values, dictionary, unchecked_scale(dictionary.peaks))
    if not match.convincing:
        raise _refusal(path, listed, match, where)
    corrected = match.scale.corrected(match.measured)
    table = {"name": listed.names, "expected_mz": listed.values, "measured_mz": match.measured, "mz": corrected}
    table |= {"error_ppm": 1e6 * (match.measured / listed.values - 1)}
    table |= {"residual_ppm": 1e6 * (corrected / listed.values - 1), "used": np.isfinite(corrected)}
    columns = as_columns(table)
    measured = replace(measured, dictionary=replace(dictionary, calibration=match.scale))
    return Calibrated(measured, columns, _notes(columns, where, dictionary.mz))
