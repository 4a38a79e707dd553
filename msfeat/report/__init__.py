"""The report of a run. It draws results and computes nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from msfeat.parallel.workers import Workers
    from msfeat.saved.analysis import Analysis

__all__ = ["draw_figure", "summary_html", "write_report"]

# With more, writing the tables would take longer than the drawing.
DRAWING_PROCESSES = 3
# The worksheets, in the order in which a reader needs them.
SHEETS = (
    "candidates",
    "annotations",
    "targets",
    "calibrants",
    "measures",
    "classes",
    "panel",
    "comparison",
    "predictions",
    "coefficients",
    "batch_effects",
    "batches",
    "audit",
    "flow",
    "molecules",
    "peaks",
    "qc",
)


def prepare_drawing(workers: "Workers", cores: int = DRAWING_PROCESSES) -> None:
    """Let idle cores load matplotlib."""
    workers.prepare("msfeat.report.figures", cores)


def _figures(analysis: "Analysis", share: int, shares: int) -> dict[str, bytes]:
    from msfeat.report.figures import render_share

    return render_share(analysis, share, shares)


@contextmanager
def writing_report(analysis: "Analysis", folder: Path, workers: "Workers") -> Iterator[None]:
    """Write report.html, figures/ and results.xlsx. Other processes draw the figures while the block runs."""
    from msfeat.io.output.files import write_file
    from msfeat.io.output.tables import write_xlsx
    from msfeat.report.page import page_around
    from msfeat.report.view import View
    from msfeat.tables import as_columns

    # No figure shows the largest arrays.
    drawn = replace(analysis, amounts=None, exhibits=replace(analysis.exhibits, spectra=analysis.exhibits.spectra[:0]))
    shares = workers.aside(partial(_figures, drawn), DRAWING_PROCESSES)
    view = View(analysis)
    yield
    # A workbook gets passed on without its report, so it opens on the verdict.
    lines = [view.verdict.headline, view.analysis.verdict.reason, view.verdict.advice, *view.warnings]
    tables = {name: view.tables[name] for name in SHEETS if view.tables.get(name)}
    write_xlsx(folder / "results.xlsx", {"verdict": as_columns({"verdict": lines})} | tables)
    page = page_around(view)
    figures = dict(sorted(figure for share in shares for figure in share.items()))
    for name, svg in figures.items():
        write_file(folder / "figures" / f"{name}.svg", svg)
    write_file(folder / "report.html", page(figures))


def write_report(analysis: "Analysis", folder: str | Path) -> None:
    """Write the report into an existing, empty folder."""
    from msfeat.parallel.workers import Workers

    with writing_report(analysis, Path(folder), Workers()):
        pass


def draw_figure(analysis: "Analysis", name: str) -> "Figure":
    """One figure, by its file name in figures/ without the extension, or any molecule's card.

    A card is named by rank, as `candidate_53`, or by the m/z of one of its ions, as `mz_7814.4`. Raises InputError
    for another name.
    """
    from msfeat.report.figures import draw
    from msfeat.report.view import View

    return draw(View(analysis), name)


def summary_html(analysis: "Analysis") -> str:
    """The verdict, the performance and the best supported candidates, for a notebook."""
    from msfeat.report.notebook import fragment
    from msfeat.report.view import View

    return fragment(View(analysis))
