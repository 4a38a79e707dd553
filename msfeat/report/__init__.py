"""The report of a run. It draws results and computes nothing."""

from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from msfeat.errors import require

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from msfeat.results import Analysis


def summary_html(analysis: "Analysis") -> str:
    return f"<p><b>{escape(analysis.summary['verdict'])}</b>: {escape(analysis.summary['reason'])}</p>"


def draw_figure(analysis: "Analysis", name: str) -> "Figure":
    from matplotlib.figure import Figure

    require(name == "spectra", f"No figure {name!r}. There are: spectra.")
    figure = Figure()
    figure.subplots().plot(analysis.arrays["mz"], analysis.arrays["group_means"].T)
    return figure


def write_report(analysis: "Analysis", folder: Path) -> None:
    from msfeat.io import write_xlsx

    (folder / "figures").mkdir()
    draw_figure(analysis, "spectra").savefig(folder / "figures" / "spectra.svg")
    (folder / "report.html").write_text(summary_html(analysis), encoding="utf-8")
    write_xlsx(folder / "results.xlsx", {"candidates": analysis.tables["candidates"]})
