"""`msfeat init`: a sheet from a folder of spectra, with its subjects checked against a sample of them."""

from pathlib import Path

from msfeat.errors import InputError
from msfeat.io.drafts.draft import draft_sheet
from msfeat.io.output.folder import output_file
from msfeat.parallel.workers import open_workers
from msfeat.recipe import Recipe
from msfeat.study.replicates import MIN_SUBJECTS, compare_subjects
from msfeat.study.replicates_twins import Subjects
from msfeat.study.rows import Row, Study
from msfeat.study.settings import StudySettings
from msfeat.workflow.stages.measure import cache_folder, measure


def _compare(rows: list[Row]) -> Subjects | None:
    if len(rows) < MIN_SUBJECTS:
        return None
    settings = StudySettings(independent_rows=True, skip_unreadable=True)
    try:
        with cache_folder(None, None) as cache, open_workers(1, None, None) as workers:
            used, levels, dates = measure(Study(Path(), tuple(rows)), Recipe(study=settings), cache, workers).samples()
    except InputError:
        return None  # The draft is of use all the same, and `check` gives the cause.
    return compare_subjects(used, levels, dates, settings) if len(used) >= MIN_SUBJECTS else None


def init(
    folder: str | Path,
    output: str | Path | None = None,
    *,
    subject: str | None = None,
    clinical: str | Path | None = None,
) -> tuple[Path, list[str]]:
    """Draft a sheet for `folder`, by default its samples.csv. Returns the sheet's path, and what was done."""
    path = Path(folder, "samples.csv") if output is None else Path(output)
    with output_file(path, "init", [clinical]) as draft:
        _, notes = draft_sheet(folder, draft, subject=subject, clinical=clinical, compare=_compare)
    return path, notes
