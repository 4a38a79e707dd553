"""`msfeat.validate`: the second half of a study."""

import json
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from msfeat.errors import require
from msfeat.io.output.files import write_file
from msfeat.io.output.folder import output_folder
from msfeat.io.output.tables import write_csv
from msfeat.io.sheets.names import spelled
from msfeat.io.sheets.sheet import Sheet, require_labels
from msfeat.io.source import listing
from msfeat.notes import Exclusion, Note
from msfeat.parallel.workers import Progress, open_workers
from msfeat.recipe import Recipe
from msfeat.saved.analysis import Analysis
from msfeat.saved.validation import Validated
from msfeat.study.reading import read_like
from msfeat.study.rows import Row, Study
from msfeat.study.settings import StudySettings
from msfeat.workflow.options import Names, recipe_with
from msfeat.workflow.result import Result, load
from msfeat.workflow.stages.assay import as_assay
from msfeat.workflow.stages.confirm import confirm
from msfeat.workflow.stages.external import measure_external, without_returners
from msfeat.workflow.stages.measure import cache_folder
from msfeat.workflow.stages.newcomers import is_known, training_ids
from msfeat.workflow.stages.selection import Selection, select_rows

if TYPE_CHECKING:
    from pandas import DataFrame

CSV_TABLES = ("markers", "predictions", "qc", "subject_amounts")
FILES = ("report.html", "figures", "summary.json", *(f"{name}.csv" for name in CSV_TABLES))


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """A finished validation. `folder` is where it was written, if anywhere."""

    found: Validated
    folder: Path | None = None

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        return self.found.summary()

    @property
    def verdict(self) -> str:
        return self.found.verdict.kind

    @property
    def auc(self) -> float | None:
        return self.summary["auc"]

    @property
    def markers(self) -> "DataFrame":
        return self.table("markers")

    @property
    def predictions(self) -> "DataFrame":
        return self.table("predictions")

    def table(self, name: str) -> "DataFrame":
        """Any table of the validation."""
        from pandas import DataFrame

        tables = self.found.tables()
        require(name in tables, f"The validation has no table {name!r}. There are: {', '.join(tables)}.")
        return DataFrame(tables[name])

    def __repr__(self) -> str:
        return f"<msfeat.Validation: {self.verdict}, {self.summary['replicated']} of {self.summary['markers']} markers>"


def _write(validation: Validation, folder: Path) -> None:
    from msfeat.report.validation import write_validation_report

    write_validation_report(validation.found, folder)
    for name in CSV_TABLES:
        write_csv(folder / f"{name}.csv", validation.found.tables()[name])
    write_file(folder / "summary.json", json.dumps(validation.summary, indent=2, ensure_ascii=False) + "\n")


def _known_labels(study: Study, discovery: Analysis) -> tuple[Study, list[tuple[Row, Exclusion]]]:
    """The rows whose label the model knows, spelled as it does; and the others."""
    require_labels(study)
    outcome = discovery.outcome
    spelling = {row.label: [*spelled(row.label, outcome.labels), row.label][0] for row in study.rows}
    study = replace(study, rows=tuple(replace(row, label=spelling[row.label]) for row in study.rows))
    y = outcome.parse([row.label for row in study.rows])
    known = is_known(y)
    require(
        len(np.unique(y[known], axis=0)) > 1,
        f"{study.source}: a validation needs subjects of different outcomes that the model knows"
        + f" ({listing(outcome.labels)})" * bool(outcome.labels)
        + f". The sheet has: {listing(sorted(set(spelling) - {''}))}. `msfeat predict` needs no labels.",
    )
    others = study.only((~known).tolist()).rows
    return study.only(known.tolist()), [
        (row, Exclusion("class not compared" if row.label else "no label")) for row in others
    ]


def _select(study: Study, discovery: Analysis, own: StudySettings) -> Selection:
    """The outcome is the run's, and so are the covariates that the sheet has. Exemptions are the new cohort's `own`."""
    study, left_out = _known_labels(study, discovery)
    run, columns = discovery.recipe.study, list(study.rows[0].other)
    lacking = [name for name in run.covariates if not spelled(name, columns) and not own.covariates]
    covariates = own.covariates or tuple(name for name in run.covariates if name not in lacking)
    s = replace(own, outcome=run.outcome, covariates=covariates, positive=None, classes=(), merged=None)
    found = select_rows(study, replace(discovery.recipe, study=s, markers=Recipe().markers))
    text = f"The discovery was adjusted for {listing(lacking)}, which this sheet lacks."
    notes = [Note("audit", text, warning=True)] * bool(lacking)
    left_out += found.left_out
    if left_out:
        why = listing(sorted({reason.kind for _, reason in left_out}))
        notes.append(Note("design", f"{len(left_out)} rows were left out ({why}); see qc.csv."))
    return replace(found, left_out=left_out, notes=notes)


def validate(
    run_folder: str | Path | Result,
    sheet: Sheet,
    output: str | Path | None = None,
    *,
    panel: bool = False,
    other_people: bool = False,
    label: str | None = None,
    where: Names | None = None,
    recipe: str | Path | Recipe | None = None,
    skip_unreadable: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Validation:
    """Test a run's locked model and its markers in the new subjects of a sheet. If `output` is given, write there.

    Subjects with the ID of a training subject are left out, unless they are `other_people`. Of a `recipe`, only the
    `[study]` table is read. Raises InputError for anything that the user can fix.
    """
    run = run_folder if isinstance(run_folder, Result) else load(run_folder)
    discovery = run.analysis
    own = recipe_with({"recipe": recipe, "label": label, "where": where, "skip_unreadable": skip_unreadable}).study
    study = read_like(
        sheet, replace(discovery.recipe.study, label=own.label or discovery.recipe.study.label), own.where
    )
    model, study = (panel and as_assay(run.model, study)) or (run.model, study)
    selection = _select(study, discovery, own)
    trained = training_ids(discovery, other_people)
    if other_people:
        text = "Subjects with the ID of a training subject were declared to be other people, and count as new."
        selection.notes.append(Note("design", text))
    inputs = [study.source, recipe, *(row.path for row in study.rows)]
    with (
        nullcontext() if output is None else output_folder(output, "validate", FILES, inputs) as staging,
        cache_folder(None, None) as blocks,
        open_workers(jobs, None, progress) as workers,
    ):
        new = measure_external(selection.study, model, selection.recipe, trained, panel, blocks, workers)
        new = without_returners(discovery, new, selection)
        found = confirm(discovery, model, selection, new, panel, workers)
        validation = Validation(found, None if output is None else Path(output))
        if staging is not None:
            workers.announce("Writing the report")
            _write(validation, staging)
    return validation
