"""`msfeat demo`: simulate a study, analyse it, and compare with what was planted."""

from pathlib import Path

from msfeat.io.output.folder import output_folder
from msfeat.parallel.workers import Progress, open_workers
from msfeat.report import prepare_drawing
from msfeat.simulate.score import Score, score_candidates
from msfeat.simulate.settings import SimulationSettings
from msfeat.simulate.write import simulate
from msfeat.workflow.result import RUN_FILES, Result
from msfeat.workflow.run import run

STUDY_FOLDER = "study"


def demo(output: Path, seed: int, jobs: int | None, progress: Progress | None = None) -> tuple[Result, Score]:
    """The study goes to a sub-folder of the run folder, with further subjects to try `predict` on."""
    # Markers that can be seen by eye, and two sites, so that every part of the report has something to show.
    settings = SimulationSettings(
        subjects=80, channels=20_000, markers=5, effect_sd=1.5, clear_markers=True, sites=2, new_subjects=20, seed=seed
    )
    with output_folder(output, "demo", RUN_FILES) as staging, open_workers(jobs, progress=progress) as workers:
        workers.announce("Simulating a study")
        truth = simulate(output / STUDY_FOLDER, settings, command="demo", jobs=jobs)
        prepare_drawing(workers)
        result = run(output / STUDY_FOLDER / "samples.csv", covariates=["age"], seed=seed, jobs=jobs, progress=progress)
        result.write_into(staging, workers)
    candidates = result.analysis.markers.candidates
    return result, score_candidates(candidates["mz"][candidates["supported"]], truth)
