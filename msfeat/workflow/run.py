"""`msfeat.run`: the main job."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from msfeat.io.output.folder import output_folder
from msfeat.io.sheets.sheet import Sheet
from msfeat.parallel.workers import Progress, open_workers
from msfeat.report import prepare_drawing
from msfeat.study.reading import read_for
from msfeat.workflow.options import Options, input_files, recipe_with
from msfeat.workflow.result import RUN_FILES, Result
from msfeat.workflow.stages.measure import cache_folder, measure
from msfeat.workflow.stages.selection import select_rows, without_rare_classes


def _load_analysis() -> Any:
    """With SciPy, this takes as long as reading a hundred spectra."""
    from msfeat.workflow.stages.analyse import analyse

    return analyse


def run(
    sheet: Sheet,
    output: str | Path | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: str | Path | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Result:
    """Analyse a sample sheet or table, or a DataFrame of one. If `output` is given, write the run folder there.

    The `options` are those of the command. `jobs` cores, or the Dask cluster at `scheduler`, do the work, and
    neither changes the result. Processed spectra are kept for later runs in `cache`, by default inside `output`.
    Raises InputError for anything that the user can fix.
    """
    recipe = recipe_with(options)
    study = read_for(sheet, recipe.study)
    selection = select_rows(study, recipe)
    inputs = input_files(study, recipe, options)
    with (
        nullcontext() if output is None else output_folder(output, "run", RUN_FILES, inputs) as staging,
        cache_folder(output, cache) as blocks,
        open_workers(jobs, scheduler, progress) as workers,
    ):
        loaded = workers.meanwhile(_load_analysis)
        if staging is not None:
            workers.chores.extend([partial(prepare_drawing, workers, 1), partial(prepare_drawing, workers)])
        selection, measured = without_rare_classes(selection, measure(selection.study, recipe, blocks, workers))
        analysis, model = loaded()(selection, measured, workers)
        result = Result(analysis, model, None if output is None else Path(output))
        if staging is not None:
            result.write_into(staging, workers)
        if cache is None:
            measured.cohort.store.prune()
    return result
