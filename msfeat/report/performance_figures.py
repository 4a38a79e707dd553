"""How well the classifier does on held-out subjects."""

from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D

from msfeat.report.canvas import NARROW_IN, Canvas, Key, as_dots, as_line, dots, segments
from msfeat.report.style import COLOURS, GREY, MAX_PANELS, PALE, look
from msfeat.report.view import View
from msfeat.report.words import known, number, probability, short
from msfeat.tables import Columns

Curve = tuple[Columns, dict[str, Any], dict[str, Any]]

HEIGHT_IN = 2.6
# The step from panel to panel, in panel sizes.
PANEL_STEP = (1.2, 1.35)
CHANCE: dict[str, Any] = {"color": GREY, "linestyle": "--", "linewidth": 0.7}


def _panel(view: View, xlabel: str, ylabel: str, key: Key = ()) -> tuple[Figure, Axes]:
    canvas = Canvas(NARROW_IN, HEIGHT_IN, key, view.verdict.caution)
    return canvas.figure, canvas.panel(xlabel, ylabel)


def _panels(view: View, xlabel: str, ylabel: str) -> tuple[Axes, dict[int, dict[str, Any]]]:
    """A unit square for each class, so that no curve hides another. They share one axes, which is quick to draw."""
    aucs = view.table("classes").get("auc", np.zeros(len(view.classes)))
    shown = np.sort(np.argsort(aucs, kind="stable")[:MAX_PANELS]).tolist()
    columns = 2 if len(shown) <= 4 else 3
    rows = -(-len(shown) // columns)
    canvas = Canvas(NARROW_IN, 0.55 + 2.7 * rows / columns, caution=view.verdict.caution)
    axes, places = canvas.panel(xlabel, ylabel), {}
    for at, index in enumerate(shown):
        left, bottom = PANEL_STEP[0] * (at % columns), PANEL_STEP[1] * (rows - 1 - at // columns)
        place: dict[str, Any] = {"transform": Affine2D().translate(left, bottom) + axes.transData}
        places[index] = place
        axes.plot([0, 1, 1, 0, 0], [0, 0, 1, 1, 0], color=PALE, linewidth=0.5, **place)
        axes.text(0, 1.07, short(view.classes[index], 48 // columns), size=7, **place)
    for axis, count, step in ((axes.xaxis, columns, PANEL_STEP[0]), (axes.yaxis, rows, PANEL_STEP[1])):
        axis.set_ticks([step * i + end for i in range(count) for end in (0, 1)], ["0", "1"] * count)
    axes.set(xlim=(-0.05, PANEL_STEP[0] * (columns - 1) + 1.05), ylim=(-0.05, PANEL_STEP[1] * (rows - 1) + 1.15))
    axes.spines[["left", "bottom"]].set_visible(False)
    return axes, places


def _by_class(view: View, name: str, xlabel: str, ylabel: str, title: str = "") -> tuple[Axes, list[Curve]]:
    """Each curve's rows of a table, its look, and its place. The one curve of two classes may have a `title`."""
    places: dict[int, dict[str, Any]] = {1: {}}
    if view.binary:
        axes = _panel(view, xlabel, ylabel, [(title, as_line(view.looks[1]))] * bool(title))[1]
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    else:
        axes, places = _panels(view, xlabel, ylabel)
    looks = [style | {"linestyle": "-"} for style in view.looks]
    return axes, [(view.where(name, "class", view.classes[i]), looks[i], place) for i, place in places.items()]


def roc(view: View) -> Figure:
    axes, curves = _by_class(view, "roc", "1 − specificity", "Sensitivity", view.headline)
    aucs = {row["class"]: row["auc"] for row in view.by_class}
    for rows, style, place in curves:
        x = rows["false_positive_rate"]
        axes.plot([0, 1], [0, 1], **CHANCE | place)
        axes.plot(x, rows["sensitivity"], **as_line(style) | place)
        axes.fill_between(x, rows["low"], rows["high"], color=style["color"], alpha=0.15, linewidth=0, **place)
        if aucs:
            axes.text(0.96, 0.06, f"AUC {number(aucs[rows['class'][0]])}", ha="right", size=7, **place)
    if view.binary:
        measures = view.performance.measures
        axes.plot(1 - measures["specificity"].value, measures["sensitivity"].value, "ko")
    return cast(Figure, axes.figure)


def precision_recall(view: View) -> Figure:
    axes, curves = _by_class(view, "roc", "Sensitivity (recall)", "Positive predictive value (precision)")
    for rows, style, place in curves:
        axes.plot(rows["sensitivity"], rows["precision"], **as_line(style) | place)
        # Calling everybody positive has the precision of chance.
        axes.plot([0, 1], [rows["precision"][-1]] * 2, **CHANCE | place)
    return cast(Figure, axes.figure)


def calibration(view: View) -> Figure:
    axes, curves = _by_class(view, "calibration", "Predicted probability", "Observed share")
    for rows, style, place in curves:
        x, bars = rows["predicted"], {"color": style["color"], "linewidth": 0.7, "alpha": 0.6}
        axes.plot([0, 1], [0, 1], **CHANCE | place)
        axes.plot(*segments(x, x, rows["low"], rows["high"]), **bars | place)
        axes.plot(x, rows["observed"], **style | place)
    return cast(Figure, axes.figure)


def predicted_observed(view: View) -> Figure:
    name, key = short(view.words.outcome), [(view.headline, as_dots(look(0)))]
    figure, axes = _panel(view, f"Observed value of {name}", "Predicted value (held out)", key)
    observed = view.tables["subjects"]["y"]
    axes.plot(*[[observed.min(), observed.max()]] * 2, **CHANCE)
    dots(axes, observed, view.tables["predictions"]["score"], look(0), observed.size)
    return figure


def permutation(view: View) -> Figure:
    observed: dict[str, Any] = {"color": COLOURS[1], "linewidth": 1.6}
    key: Key = [
        ("Shuffled", {"color": PALE, "linewidth": 5, "solid_capstyle": "butt"}),
        (f"True labels (p = {probability(view.performance.test.p_value)})".replace("= <", "< "), observed),
    ]
    figure, axes = _panel(view, "Held-out correlation of score and outcome", "Shuffles", key)
    null = view.performance.test.null
    counts, edges = np.histogram(null[np.isfinite(null)], bins=16)
    axes.fill(np.repeat(edges, 2), np.r_[0, np.repeat(counts, 2), 0], color=PALE, linewidth=0)
    axes.set_ylim(0, 1.1 * max(counts.max(), 1))
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
    if known(view.performance.test.statistic):
        axes.plot([view.performance.test.statistic] * 2, axes.get_ylim(), **observed)
    return figure


def _trend(view: View, x: Any, performance: Any, xlabel: str) -> tuple[Figure, Axes]:
    figure, axes = _panel(view, xlabel, f"Held-out {view.measure}")
    chance = view.analysis.outcome.chance
    axes.axhline(chance, **CHANCE)
    axes.plot(x, performance, **look(0))
    axes.set_ylim(np.nanmin(np.append(performance, chance)) - 0.05, 1.02)
    return figure, axes


def panel_size(view: View) -> Figure:
    curve = view.tables["panel_curve"]
    places = np.log(curve["size"])
    figure, axes = _trend(view, places, curve["performance"], "Most molecules allowed in the panel")
    axes.set_xticks(places, curve["size"].astype(str))
    return figure


def learning_curve(view: View) -> Figure:
    curve = view.tables["learning_curve"]
    figure, axes = _trend(view, curve["subjects"], curve["performance"], "Subjects used for training")
    axes.set_xlim(0, 1.08 * curve["subjects"].max())
    return figure
