"""`msfeat check`: the study's design and every problem, before any analysis."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Unpack

import numpy as np

from msfeat.errors import InputError
from msfeat.io.sheets.sheet import Sheet
from msfeat.io.source import listing
from msfeat.notes import Note, texts
from msfeat.parallel.workers import Progress, Workers, open_workers
from msfeat.preprocess.cohort import Cohort
from msfeat.study.design import Design
from msfeat.study.reading import read_for
from msfeat.workflow.options import Options, recipe_with
from msfeat.workflow.stages.calibrate import calibrate
from msfeat.workflow.stages.controls import measured_rows
from msfeat.workflow.stages.layout import lay_out_run
from msfeat.workflow.stages.measure import Measured, cache_folder, measure
from msfeat.workflow.stages.panel import panel_learner
from msfeat.workflow.stages.selection import Selection, select_rows, without_rare_classes


@dataclass
class Check:
    """Lines of text. `problems` would stop a run; `warnings` would not."""

    design: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def add(self, notes: list[Note]) -> None:
        self.notes += texts(notes)
        self.warnings += texts(notes, warning=True)

    @contextmanager
    def collecting(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.problems.append(str(error))


def _check_spectra(cohort: Cohort, skip_unreadable: bool, found: Check) -> None:
    low, high = cohort.plan.mz_range
    kind = "peak lists" if cohort.plan.centroided else "profile spectra"
    peaks = f", {cohort.plan.mz.size} peaks" * cohort.plan.centroided
    found.design.append(
        f"{cohort.kept.sum()} usable {kind} of {len(cohort.subjects)} subjects, m/z {low:.0f} to {high:.0f}{peaks}"
    )
    for row, reason in sorted(zip(cohort.rows, cohort.reasons, strict=True), key=lambda pair: pair[0].number):
        if reason and reason.kind == "unreadable" and not skip_unreadable:
            found.problems.append(f"Row {row.number}: {reason.detail}")
        elif reason:
            found.warnings.append(f"Row {row.number} ({row.file or row.subject}) will be excluded; {reason}.")
    remarks = defaultdict(list)
    for row, record in sorted(zip(cohort.rows, cohort.records, strict=True), key=lambda pair: pair[0].number):
        for note in record.notes:
            remarks[note].append(f"{row.number} ({row.file or row.subject})")
    found.add(list(cohort.notes))
    found.notes += [f"Row{'s' * (len(rows) > 1)} {listing(rows, 5)}: {note}" for note, rows in remarks.items()]


def _sizes(design: Design, members: np.ndarray) -> str:
    group, names = design.outcome.groups(design.y)
    form = '{} labelled "{}"' if design.outcome.labels else "{} with values from {}"
    return ", ".join(form.format(np.sum(group[members] == i), name) for i, name in enumerate(names))


def _check_design(selection: Selection, measured: Measured, found: Check, workers: Workers) -> None:
    measured, layout = lay_out_run(selection, measured, workers)
    design = layout.design
    found.design.append(f"Subjects: {_sizes(design, np.arange(len(design)))}")
    for batch, name in enumerate(design.batch_names if design.batch.any() else ()):
        found.design.append(f"Batch {name}: {_sizes(design, design.batch == batch)}")
    if design.pair is not None:
        found.design.append(f"Matched sets: {design.pair.max() + 1}")
    if design.nuisances:
        found.design.append(f"Adjusted for: {', '.join(design.adjustment.names)}")
    found.add(selection.notes + layout.notes)
    if layout.verdict:
        found.warnings.append(f"The verdict will be {layout.verdict.kind}. {layout.verdict.reason}")
    if (named := panel_learner(measured, layout, selection.recipe).named).size:
        found.design.append(f"Named for the panel: m/z {listing([f'{mz:g}' for mz in measured.dictionary.mz[named]])}")


def check(
    sheet: Sheet, *, jobs: int | None = None, progress: Progress | None = None, **options: Unpack[Options]
) -> Check:
    """Go as far as `run` would before it fits a model, and write nothing. An unreadable sheet raises."""
    recipe, found = recipe_with(options), Check()
    study = read_for(sheet, recipe.study)
    selection = None
    with found.collecting():
        selection = select_rows(study, recipe)
    with found.collecting(), cache_folder(None, None) as blocks, open_workers(jobs, None, progress) as workers:
        lenient = replace(recipe, study=replace(recipe.study, skip_unreadable=True))
        measured = measure(selection.study if selection else measured_rows(study), lenient, blocks, workers)
        _check_spectra(measured.cohort, recipe.study.skip_unreadable, found)
        calibrated = calibrate(measured, [row for row in study.rows if not row.exclude], recipe.markers.calibrants)
        found.add(list(calibrated.notes))
        if selection:
            _check_design(*without_rare_classes(selection, calibrated.measured), found, workers)
    return found
