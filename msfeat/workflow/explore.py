"""`msfeat explore`: how well the spectra were measured, before any model and with no need of labels."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from msfeat.arrays import Ints
from msfeat.io.output.folder import output_folder
from msfeat.io.output.tables import write_csv
from msfeat.io.sheets.sheet import Sheet
from msfeat.notes import Note, as_notes
from msfeat.parallel.workers import Progress, open_workers
from msfeat.preprocess.cohort import Cohort
from msfeat.recipe import Recipe
from msfeat.report.explore import write_explore_report
from msfeat.saved.explored import Explored
from msfeat.saved.quality import Quality
from msfeat.study.reading import read_for
from msfeat.study.rows import Study
from msfeat.study.settle import set_aside_notes
from msfeat.tables import Columns, as_columns
from msfeat.workflow.options import Options, input_files, recipe_with
from msfeat.workflow.prepare import qc_with_controls
from msfeat.workflow.stages.calibrate import calibrate
from msfeat.workflow.stages.controls import measure_controls, measured_rows
from msfeat.workflow.stages.measure import Measured, cache_folder, measure
from msfeat.workflow.stages.overview import gel_view
from msfeat.workflow.stages.quality import assess_quality, identities_of
from msfeat.workflow.stages.targets import measure_targets
from msfeat.workflow.summary import write_summary

TABLES = ("peaks", "qc", "calibrants", "targets")
_FILES = ("report.html", "figures", "summary.json", "settings.toml", *(f"{name}.csv" for name in TABLES))
# More labels than this, or labels that hardly repeat, are no classes to colour by.
MAX_GROUPS, SUBJECTS_PER_GROUP = 12, 2


def _groups(cohort: Cohort) -> tuple[Ints, list[str]]:
    names, group = np.unique(cohort.labels, return_inverse=True)
    if 1 < names.size <= min(MAX_GROUPS, group.size / SUBJECTS_PER_GROUP):
        return group, [name or "(no label)" for name in names.tolist()]
    return np.zeros_like(group), ["Spectra"]


def _with_quality(qc: Columns, study: Study, quality: Quality) -> Columns:
    """qc.csv, with what was learned of each spectrum."""
    role, spectra = {row.number: row.role for row in study.rows}, quality.spectra
    added = {"run_order": spectra["order"] if quality.order_known else np.full(spectra["row"].size, np.nan)}
    added |= {name: spectra[name] for name in ("distance", "outlier", "pc1", "pc2")}
    place = {row: at for at, row in enumerate(spectra["row"].tolist())}
    # A row that was not measured takes a blank from the end.
    own = [place.get(row, -1) for row in qc["row"].tolist()]
    blanked = {name: np.append(x, False if x.dtype == bool else np.nan)[own] for name, x in added.items()}
    failure = np.append(spectra["reason"], "")[own]
    qc = qc | {"reason": np.where(failure == "", qc["reason"], failure)}
    return qc | as_columns({"role": [role[row] for row in qc["row"].tolist()]}) | blanked


def _explored(study: Study, measured: Measured, recipe: Recipe) -> Explored:
    calibrated = calibrate(measured, [row for row in study.rows if not row.exclude], recipe.markers.calibrants)
    measured = calibrated.measured
    cohort, dictionary = measured.cohort, measured.dictionary
    controls, (group, names) = measure_controls(study, measured, recipe.study.skip_unreadable), _groups(cohort)
    quality = assess_quality(measured, controls, group, names, heat_map=True)
    notes: list[Note] = [*cohort.notes, *calibrated.notes, *as_notes("sheet", set_aside_notes(study.rows))]
    measures = {"noise": dictionary.peaks.noise, "cv": quality.precision.cv}
    return Explored(
        sheet=study.source.name,
        subjects=len({row.subject for row in cohort.used()[0] if row.role == "sample"}),
        profile=not cohort.plan.centroided,
        quality=quality,
        gel=gel_view(cohort, group, dictionary.corrected(cohort.plan.mz)),
        peaks=dictionary.table() | identities_of(measured).peak_columns | measures,
        qc=_with_quality(qc_with_controls(study, cohort, controls), study, quality),
        calibrants=calibrated.table,
        targets=measure_targets(measured, recipe.markers.targets).table if recipe.markers.targets else {},
        notes=tuple(notes),
    )


def explore(
    sheet: Sheet,
    output: str | Path | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: str | Path | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Explored:
    """Check a sheet's spectra for drift, batches, precision and outliers. If `output` is given, write a report there.

    Labels are optional, and the options are those of `run`. Raises InputError for anything that the user can fix.
    """
    recipe = recipe_with(options)
    study = read_for(sheet, recipe.study)
    inputs = input_files(study, recipe, options)
    with (
        nullcontext() if output is None else output_folder(output, "explore", _FILES, inputs) as staging,
        cache_folder(output, cache) as blocks,
        open_workers(jobs, scheduler, progress) as workers,
    ):
        measured = measure(measured_rows(study), recipe, blocks, workers, ask=False)
        workers.announce("Checking the quality")
        found = _explored(study, measured, recipe)
        if staging is not None:
            workers.announce("Drawing the report")
            write_explore_report(found, staging)
            for name in TABLES:
                if table := getattr(found, name):
                    write_csv(staging / f"{name}.csv", table)
            write_summary(staging, found.summary, replace(recipe, preprocess=measured.cohort.plan.settings))
        if cache is None:
            measured.cohort.store.prune()
    return found
