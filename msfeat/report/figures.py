"""Which figures a study has, and their files."""

import io
import re
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from matplotlib import rc_context, style
from matplotlib.figure import Figure

from msfeat.errors import require
from msfeat.report import data_figures, performance_figures, quality_figures, survival_figures
from msfeat.report.card_figure import card
from msfeat.report.quality_view import QualityView, bare_quality
from msfeat.report.style import REPORT_STYLE
from msfeat.report.view import View
from msfeat.saved.analysis import Analysis
from msfeat.tables import TableRow, records

# For the crowded scatters that are stored as pictures.
RASTER_DPI = 200
# Those that a kind of outcome may ask for.
OWN_FIGURES = vars(performance_figures) | vars(survival_figures)


def _quality_view(view: View) -> QualityView:
    quality = view.analysis.quality or bare_quality(view.overview)
    return QualityView(quality, view.looks, view.overview.gel, view.analysis.provenance.run_order_known, view.profile)


def _of_quality(drawer: Callable[[QualityView], Figure], view: View) -> Figure:
    return drawer(_quality_view(view))


def _drawers(view: View) -> dict[str, Callable[[View], Figure]]:
    applies = {
        data_figures.spectra: True,
        data_figures.volcano: view.has_volcano,
        **{OWN_FIGURES[name]: True for name in view.words.figures},
        performance_figures.permutation: view.testable,
        performance_figures.panel_size: bool(view.table("panel_curve")),
        performance_figures.learning_curve: bool(view.table("learning_curve")),
        data_figures.preprocessing: bool(view.overview.example),
    }
    drawers: dict[str, Callable[[View], Figure]] = {draw.__name__: draw for draw in applies if applies[draw]}
    own = _quality_view(view)
    drawers |= {one.__name__: partial(_of_quality, one) for one in quality_figures.drawers(own, every=False)}
    return drawers | {name: partial(card, candidate=row) for name, row in view.cards.items()}


def _molecule(view: View, name: str) -> TableRow | None:
    """The molecule that `candidate_RANK` or `mz_VALUE` names."""
    if rank := re.fullmatch(r"candidate_([0-9]+)", name):
        return next((row for row in view.molecule_candidates if row["rank"] == int(rank[1])), None)
    if not (typed := re.fullmatch(r"mz_([0-9]+\.?([0-9]*))", name)):
        return None
    ion = min(records(view.markers.peaks), key=lambda ion: abs(ion["mz"] - float(typed[1])))
    near = abs(ion["mz"] - float(typed[1])) <= ion["mz_high"] - ion["mz_low"] + 10 ** -len(typed[2])
    require(near, f"No peak lies at m/z {typed[1]}. The nearest is at {ion['mz']:.{view.decimals}f}.")
    require(ion["molecule"] in view.amounts, f"The run kept no card of m/z {typed[1]}, which its report does not name.")
    return next(row for row in view.molecules if row["molecule"] == ion["molecule"])


def draw(view: View, name: str) -> Figure:
    drawers = _drawers(view)
    if molecule := _molecule(view, name):
        drawers[name] = partial(card, candidate=molecule)
    cards = f"candidate_RANK up to {len(view.molecule_candidates)}, and mz_VALUE"
    require(name in drawers, f"This run has no figure {name!r}. There are: {', '.join(drawers)}, {cards}.")
    with rc_context(REPORT_STYLE):
        return drawers[name](view)


def figure_svg(figure: Figure) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format="svg", dpi=RASTER_DPI, metadata={"Date": None})
    return stream.getvalue()


def as_svg(drawers: dict[str, Callable[[Any], Figure]], view: object) -> dict[str, bytes]:
    # The user's own style would reach only the figures that this process draws.
    with style.context(["default", REPORT_STYLE]), warnings.catch_warnings():
        # The viewer's fonts draw the text, so a label may be in a script that matplotlib's font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        return {name: figure_svg(drawer(view)) for name, drawer in drawers.items()}


def render_share(analysis: Analysis, share: int, shares: int) -> dict[str, bytes]:
    """Of the figures as SVG, by name, one of `shares` equal parts."""
    view = View(analysis)
    return as_svg(dict(list(_drawers(view).items())[share::shares]), view)
