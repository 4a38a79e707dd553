"""`msfeat preprocess`: aligned spectra, a peak table and quality control, with no model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from msfeat.arrays import Floats
from msfeat.biomarkers.identity import identify
from msfeat.errors import require
from msfeat.io.output.files import write_npy
from msfeat.io.output.folder import output_folder
from msfeat.io.output.mzml import write_mzml
from msfeat.io.output.tables import write_csv
from msfeat.io.sheets.columns import role_of
from msfeat.io.sheets.sheet import Sheet
from msfeat.notes import texts
from msfeat.parallel.workers import Progress, open_workers
from msfeat.preprocess.cohort import QC_MEASURES, Cohort
from msfeat.study.reading import read_for
from msfeat.study.rows import Row, Study
from msfeat.study.settle import set_aside, set_aside_notes
from msfeat.study.spectrum import Spectrum
from msfeat.tables import Columns, as_columns, plain
from msfeat.workflow.options import Options, input_files, recipe_with
from msfeat.workflow.stages.calibrate import calibrate
from msfeat.workflow.stages.controls import Controls, measure_controls, measured_rows
from msfeat.workflow.stages.measure import Measured, cache_folder, measure, qc_table
from msfeat.workflow.stages.targets import measure_targets
from msfeat.workflow.summary import write_summary

FORMATS = ("npy", "csv", "mzml")
_FILES = (
    "peak_table.csv",
    "peaks.csv",
    "qc.csv",
    "summary.json",
    "settings.toml",
    "calibrants.csv",
    "targets.csv",
    "target_amounts.csv",
)
_SPECTRA_FILES = {
    "npy": ("spectra.npy", "mz.npy", "spectra.csv"),
    "csv": ("matrix.csv",),
    "mzml": ("processed", "spectra.csv"),
}


@dataclass(frozen=True, eq=False)
class Prepared:
    """What `prepare` found. Each table is a dictionary of columns, which `pandas.DataFrame` accepts."""

    summary: dict[str, Any]
    peak_table: Columns
    peaks: Columns
    qc: Columns


def _identities(rows: list[Row]) -> Columns:
    """The columns that make a table a sheet again. Those that nobody filled are left out."""
    columns = {name: [getattr(row, name) for row in rows] for name in ("subject", "label", "batch", "pair")}
    if any(row.role != "sample" for row in rows):
        columns["role"] = [row.role for row in rows]
    # With --label, the sheet may have a further column named `label`.
    columns |= {
        name + " (2)" * (role_of(name) == ("label", 0)): [row.other[name] for row in rows] for name in rows[0].other
    }
    return as_columns({name: cells for name, cells in columns.items() if name == "label" or any(cells)})


def _by_mz(mz: Floats, values: Floats) -> Columns:
    return {f"{at:.5f}": column for at, column in zip(mz, values.T, strict=True)}


def _kept_spectra(cohort: Cohort, controls: Controls) -> Iterator[Floats]:
    for rows, block in cohort.store.blocks("channels"):
        yield block[cohort.kept[rows]]
    yield controls.channels


def _write_spectra(measured: Measured, controls: Controls, folder: Path, spectra_format: str) -> None:
    cohort = measured.cohort
    rows = cohort.used()[0] + controls.rows
    mz, sheet = measured.dictionary.corrected(cohort.plan.mz), _identities(rows)
    if spectra_format == "csv":
        write_csv(folder / "matrix.csv", sheet | _by_mz(mz, np.concatenate(list(_kept_spectra(cohort, controls)))))
    elif spectra_format == "npy":
        write_npy(folder / "mz.npy", [mz], mz.size)
        write_npy(folder / "spectra.npy", _kept_spectra(cohort, controls), len(rows))
        write_csv(
            folder / "spectra.csv",
            {"row": [row.number for row in rows], "file": [row.file for row in rows]} | sheet,
        )
    else:
        names = [f"processed/row{row.number:05d}.mzML" for row in rows]
        for name, values in zip(
            names, (one for block in _kept_spectra(cohort, controls) for one in block), strict=True
        ):
            write_mzml(folder / name, Spectrum(mz, values, cohort.plan.centroided))
        write_csv(folder / "spectra.csv", {"file": names} | sheet)


def qc_with_controls(study: Study, cohort: Cohort, controls: Controls) -> Columns:
    """A row for every spectrum of the sheet. A control is no subject, but has its measurements."""
    own = {row.number for row in cohort.rows}
    table = qc_table(cohort, [(row, why) for row in study.rows if row.number not in own and (why := set_aside(row))])
    records = dict(zip((row.number for row in controls.rows), controls.records, strict=True))
    measures = {
        name: [getattr(records.get(row), name, own) for row, own in zip(table["row"], table[name], strict=True)]
        for name in QC_MEASURES
    }
    return table | as_columns(measures)


def _prepared(study: Study, measured: Measured, controls: Controls) -> Prepared:
    cohort, dictionary = measured.cohort, measured.dictionary
    first = {row.subject: row for row in reversed(cohort.used()[0])}
    subjects = _identities([first[subject] for subject in cohort.subjects] + controls.rows)
    summary = {
        "subjects": len(cohort.subjects),
        "spectra": cohort.kept.sum() + len(controls.rows),
        "channels": cohort.plan.mz.size,
        "peaks": dictionary.peaks.mz.size,
        "molecules": dictionary.main.size,
        "warnings": texts(cohort.notes, warning=True),
        "notes": texts(cohort.notes) + set_aside_notes(study.rows),
    }
    amounts = _by_mz(dictionary.peak_mz, np.concatenate([measured.subject_amounts, controls.amounts], dtype=np.float32))
    peaks = dictionary.table() | identify(dictionary, measured.subject_amounts).peak_columns
    return Prepared(
        plain(summary),
        subjects | amounts,
        peaks | {"noise": dictionary.peaks.noise},
        qc_with_controls(study, cohort, controls),
    )


def prepare(
    sheet: Sheet,
    output: str | Path,
    *,
    spectra_format: str = "npy",
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: str | Path | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Prepared:
    """Preprocess a sheet's spectra into `output`. Labels are optional, and the options are those of `run`."""
    spectra_format = spectra_format.lower()
    require(spectra_format in FORMATS, f"The format {spectra_format!r} is none of {', '.join(FORMATS)}.")
    settings = recipe_with(options)
    study = read_for(sheet, settings.study)
    inputs = input_files(study, settings, options)
    with (
        output_folder(output, "preprocess", _FILES + _SPECTRA_FILES[spectra_format], inputs) as staging,
        cache_folder(output, cache) as blocks,
        open_workers(jobs, scheduler, progress) as workers,
    ):
        measured = measure(measured_rows(study), settings, blocks, workers, ask=False)
        calibrated = calibrate(measured, [row for row in study.rows if not row.exclude], settings.markers.calibrants)
        noted = replace(measured.cohort, notes=(*measured.cohort.notes, *calibrated.notes))
        measured, tables = replace(calibrated.measured, cohort=noted), {"calibrants": calibrated.table}
        if settings.markers.targets:
            targets = measure_targets(measured, settings.markers.targets)
            tables |= {"targets": targets.table, "target_amounts": targets.amount_table(measured.cohort)}
        controls = measure_controls(study, measured, settings.study.skip_unreadable)
        prepared, cohort = _prepared(study, measured, controls), measured.cohort
        workers.announce("Writing the spectra")
        _write_spectra(measured, controls, staging, spectra_format)
        for name, table in (tables | {name: getattr(prepared, name) for name in ("peak_table", "peaks", "qc")}).items():
            if table:
                write_csv(staging / f"{name}.csv", table)
        write_summary(staging, prepared.summary, replace(settings, preprocess=cohort.plan.settings))
        if cache is None:
            cohort.store.prune()
    return prepared
