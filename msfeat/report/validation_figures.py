"""The figures that only a validation has."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from msfeat.report.canvas import NARROW_IN, Canvas, Key, as_dots, as_line, dots, segments
from msfeat.report.performance_figures import CHANCE, HEIGHT_IN
from msfeat.report.style import GREY, look
from msfeat.report.validation_view import ValidationView
from msfeat.tables import take


def decision_curve(view: ValidationView) -> Figure:
    everybody: dict[str, Any] = {"color": GREY}
    key: Key = [("Model", as_line(look(1))), ("All", everybody), ("None", CHANCE)]
    canvas, curve = Canvas(NARROW_IN, HEIGHT_IN, key, view.verdict.caution), view.tables["decision"]
    axes = canvas.panel("Risk from which one would act", "Net benefit")
    axes.axhline(0, **CHANCE)
    axes.plot(curve["threshold"], curve["all"], **everybody)
    axes.plot(curve["threshold"], curve["model"], **as_line(look(1)))
    top = max(curve["model"].max(), curve["all"].max(), 0.05)
    axes.set(xlim=(0, 1), ylim=(-0.25 * top, 1.08 * top))
    return canvas.figure


def replication(view: ValidationView) -> Figure:
    looks = {True: look(2), False: look(1)}
    key: Key = [("Replicated", as_dots(looks[True])), ("Not replicated", as_dots(looks[False]))]
    canvas, markers = Canvas(NARROW_IN, HEIGHT_IN, key, view.verdict.caution), view.tables["markers"]
    axes = canvas.panel(f"{view.effect_name} in the discovery", f"{view.effect_name} in the validation")
    axes.axhline(0, color=GREY, linewidth=0.5)
    reach = 1.1 * np.abs(np.nan_to_num(markers["discovery_log2_fold_change"])).max()
    axes.plot([-reach, reach], [-reach, reach], **CHANCE)
    for replicated, style in looks.items():
        rows = take(markers, markers["replicated"] == replicated)
        x = rows["discovery_log2_fold_change"]
        bars = segments(x, x, rows["log2_fold_change_low"], rows["log2_fold_change_high"])
        axes.plot(*bars, color=style["color"], linewidth=0.7, alpha=0.6)
        dots(axes, x, rows["log2_fold_change"], style, markers["mz"].size)
    return canvas.figure


def shift(view: ValidationView) -> Figure:
    other = look(0) | {"color": GREY}
    canvas = Canvas(NARROW_IN, HEIGHT_IN, [("Marker", as_dots(look(1))), ("Other molecule", as_dots(other))])
    axes, molecules = canvas.panel("m/z", "Shift from the discovery (SD)"), view.tables["molecule_shift"]
    axes.axhline(0, **CHANCE)
    marked = np.isin(molecules["molecule"], view.tables["markers"]["molecule"])
    for own, style in ((~marked, other), (marked, look(1))):
        dots(axes, molecules["mz"][own], molecules["shift_sd"][own], style, int(own.sum()))
    reach = 1.08 * max(np.abs(molecules["shift_sd"]).max(), 1)
    axes.set_ylim(-reach, reach)
    return canvas.figure
