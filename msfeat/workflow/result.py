"""The Result that users hold in Python."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msfeat.errors import require
from msfeat.io.output.folder import output_folder
from msfeat.io.output.tables import write_csv
from msfeat.parallel.workers import Workers, open_workers
from msfeat.saved import storage
from msfeat.saved.analysis import Analysis
from msfeat.saved.predictor import Predictor
from msfeat.workflow.predict import Inputs, predict_with, stored_discovery
from msfeat.workflow.summary import write_summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

CSV_TABLES = (
    "candidates",
    "coefficients",
    "peaks",
    "predictions",
    "qc",
    "audit",
    "annotations",
    "calibrants",
    "targets",
    "target_amounts",
    "panel",
    "subject_amounts",
    "comparison",
)
REPORT_FILES = ("report.html", "results.xlsx", "figures")
RUN_FILES = (
    *REPORT_FILES,
    *(f"{name}.csv" for name in CSV_TABLES),
    "summary.json",
    "settings.toml",
    "model",
    "saved",
)


def _table(name: str) -> Any:
    return property(lambda self: self.table(name), doc=f"{name}.csv as a DataFrame.")


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A finished run. `folder` is where it was written or loaded from, if anywhere."""

    analysis: Analysis
    model: Predictor
    folder: Path | None = None

    candidates = _table("candidates")
    coefficients = _table("coefficients")
    peaks = _table("peaks")
    predictions = _table("predictions")
    qc = _table("qc")
    audit = _table("audit")
    panel = _table("panel")
    subject_amounts = _table("subject_amounts")
    comparison = _table("comparison")

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        return self.analysis.summary()

    @property
    def verdict(self) -> str:
        return self.analysis.verdict.kind

    @property
    def auc(self) -> float | None:
        return self.summary["auc"]

    def table(self, name: str) -> "DataFrame":
        """Any table of the run."""
        from pandas import DataFrame

        tables = self.analysis.tables()
        require(name in tables, f"No table {name!r}. There are: {', '.join(tables)}.")
        return DataFrame(tables[name])

    def plot(self, name: str) -> "Figure":
        """One of the report's figures, by its file name in figures/ without the extension."""
        from msfeat.report import draw_figure

        return draw_figure(self.analysis, name)

    def predict(
        self, inputs: Inputs, *, panel: bool = False, other_people: bool = False, jobs: int | None = None
    ) -> "DataFrame":
        """Score a sheet or spectrum files, with the `panel` if asked.

        The frame's `attrs` hold `validation` (if labels were given) and `notes`. The measures leave out subjects
        with a training subject's ID, unless those are `other_people`.
        """
        return predictions_frame(self.model, inputs, panel, self.analysis, other_people, jobs)

    def save(self, output: str | Path) -> None:
        """Write the run folder."""
        with output_folder(output, "run", RUN_FILES) as staging:
            self.write_into(staging, Workers())

    def write_into(self, folder: Path, workers: Workers) -> None:
        """Write the files of a run folder into an empty folder."""
        from msfeat.report import writing_report

        workers.announce("Writing the report")
        with writing_report(self.analysis, folder, workers):
            storage.save(self.model, folder)
            storage.save(self.analysis, folder)
            for name, table in self.analysis.tables().items():
                if table and name in CSV_TABLES:
                    write_csv(folder / f"{name}.csv", table)
            write_summary(folder, self.summary, self.analysis.recipe)

    def __repr__(self) -> str:
        return f"<msfeat.Result: {self.verdict}, {self.analysis.markers.supported} supported candidates>"

    def _repr_html_(self) -> str:
        from msfeat.report import summary_html

        return summary_html(self.analysis)


def predictions_frame(
    model: Predictor, inputs: Inputs, panel: bool, discovery: Analysis | None, other_people: bool, jobs: int | None
) -> "DataFrame":
    from pandas import DataFrame

    with open_workers(jobs) as workers:
        found = predict_with(model, inputs, workers, panel, discovery, other_people)
    frame = DataFrame(found.table)
    frame.attrs = {"validation": found.validation, "notes": found.notes}
    return frame


def load(folder: str | Path) -> Result:
    """Open a run folder."""
    return Result(storage.load(Analysis, Path(folder)), storage.load(Predictor, Path(folder)), Path(folder))


def predict(
    folder: str | Path, inputs: Inputs, *, panel: bool = False, other_people: bool = False, jobs: int | None = None
) -> "DataFrame":
    """Score a sheet or spectrum files with the model of a run folder; see `Result.predict`."""
    model, discovery = storage.load(Predictor, Path(folder)), stored_discovery(Path(folder))
    return predictions_frame(model, inputs, panel, discovery, other_people, jobs)


def redraw(folder: str | Path) -> Path:
    """Draw the report, figures and workbook of a run folder anew from its saved result."""
    from msfeat.report import write_report

    with output_folder(folder, "run", REPORT_FILES, update=True) as staging:
        write_report(storage.load(Analysis, Path(folder)), staging)
    return Path(folder) / REPORT_FILES[0]
