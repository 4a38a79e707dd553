"""A simulated study as files."""

from functools import partial
from itertools import chain
from pathlib import Path

from msfeat.io.output.folder import output_folder
from msfeat.io.output.mzml import write_mzml
from msfeat.io.output.tables import write_csv
from msfeat.parallel.workers import open_workers
from msfeat.simulate.cohort import SimulatedStudy, simulate_cohort
from msfeat.simulate.population import Subject
from msfeat.simulate.settings import SimulationSettings
from msfeat.simulate.truth import Truth
from msfeat.tables import from_rows

_NAMES = ("spectra", "samples.csv", "truth.csv", "amounts.csv")


def simulate(
    output: str | Path,
    settings: SimulationSettings | None = None,
    *,
    command: str = "simulate",
    jobs: int | None = None,
) -> Truth:
    """Write spectra/*.mzML, samples.csv, truth.csv, amounts.csv and, with new subjects, new_samples.csv.

    Only the same `command` may replace these files later.
    """
    cohort = simulate_cohort(settings)
    with output_folder(output, command, _NAMES + ("new_samples.csv",) * bool(cohort.new_subjects)) as staging:
        write_cohort(staging, cohort, jobs=jobs)
    return cohort.truth


def write_cohort(folder: Path, cohort: SimulatedStudy, compress: bool = True, jobs: int | None = 1) -> None:
    """Write the files of `simulate` straight into `folder`."""
    write = partial(_write_subject, cohort, folder, compress)
    with open_workers(jobs) as workers:
        for name, subjects in (("samples.csv", cohort.subjects), ("new_samples.csv", cohort.new_subjects)):
            if subjects:
                write_csv(folder / name, from_rows(list(chain.from_iterable(workers.map(write, subjects)))))
    write_csv(folder / "truth.csv", from_rows(cohort.truth.records()))
    write_csv(folder / "amounts.csv", from_rows(_amount_records(cohort)))


def _write_subject(cohort: SimulatedStudy, folder: Path, compress: bool, subject: Subject) -> list[dict[str, object]]:
    """Write a subject's spectra, and return their rows of the sheet."""
    spectra = {f"spectra/{spectrum.id}.mzML": spectrum for spectrum in cohort.spectra(subject)}
    for file, spectrum in spectra.items():
        write_mzml(folder / file, spectrum, compress)
    return [{"file": file, **_sheet_cells(subject, cohort.settings)} for file in spectra]


def _sheet_cells(subject: Subject, settings: SimulationSettings) -> dict[str, object]:
    cells: dict[str, object] = {"subject": subject.id, "label": subject.label}
    if settings.sites > 1:
        cells["batch"] = f"site_{subject.site + 1}"
    if settings.paired:
        cells["pair"] = subject.pair
    return cells | {"age": subject.age}


def _amount_records(cohort: SimulatedStudy) -> list[dict[str, object]]:
    headers = [str(protein.mz) for protein in cohort.truth.proteins]
    return [
        {"subject": subject.id, "label": subject.label}
        | dict(zip(headers, subject.log_amounts.round(5).tolist(), strict=True))
        for subject in cohort.subjects + cohort.new_subjects
    ]
