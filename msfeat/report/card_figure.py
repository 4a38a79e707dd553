"""The figure of an evidence card: a molecule's ions, its amount in each subject, and its effect by batch."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from msfeat.arrays import Floats
from msfeat.preprocess.filters import unstabilize
from msfeat.report.canvas import VECTOR_POINTS, WIDE_IN, Canvas, as_line, dots, segments
from msfeat.report.cards import SHOWN_IONS, batch_rows, ion_windows
from msfeat.report.style import GREY, INK, PALE, look
from msfeat.report.view import View
from msfeat.report.words import short
from msfeat.tables import Columns, TableRow, records, take

# Between two windows, in peak widths.
GAP = 0.6
# A neighbouring peak may be this many times as high as the ion before it is cut off.
HEADROOM = 1.8
# Shared among the groups, so that many classes do not swell the file.
STEPS_PER_WIDTH = 72
ROW_IN, BARE_LEFT_IN, MAX_IONS_IN = 0.3, 0.14, 3.3
# Multiples of the golden ratio spread points evenly, and the same way every time.
JITTER_STEP = 0.6180339887


def _scaled_means(view: View, mz: Floats, ions: list[TableRow]) -> Floats:
    """Groups x `mz`, from 0 to 1."""
    means = np.array([np.interp(mz, view.overview.mz, mean) for mean in view.overview.group_means])
    means = unstabilize(means, view.recipe.preprocess.transform)
    means -= means.min() if view.logged else min(means.min(), 0)
    own = np.interp([ion["mz"] for ion in ions if mz[0] <= ion["mz"] <= mz[-1]], mz, means.max(axis=0))
    means /= max(min(means.max(), HEADROOM * own.max()), 1e-30)
    return np.where(means <= 1 + 1e-6, means, np.nan)


def _ion_ticks(axes: Axes, ions: list[TableRow], places: Floats, length: float, decimals: int) -> None:
    """A dotted line at every ion, and a label on as many as fit, the highest first."""
    axes.plot(*segments(places, places, 0, 1), color=GREY, linewidth=0.6, linestyle=":", zorder=1)
    ticks: dict[float, str] = {}
    for ion, place in zip(ions, places, strict=True):
        form = ion["form"] if len(ion["form"]) < 20 else ion["form"].partition(" of ")[0]
        if all(abs(place - other) > max(0.13, 0.018 * len(form)) * length for other in ticks):
            ticks[place] = f"{ion['mz']:.{decimals}f}\n{form or 'main'}"
    axes.set_xticks(list(ticks), list(ticks.values()), size=7)


def _ions(axes: Axes, view: View, candidate: TableRow) -> None:
    """Windows side by side on one broken axis: separate axes for each would cost more than all the rest."""
    ions = view.ions(candidate)[:SHOWN_IONS]
    windows, start = ion_windows(ions), 0.0
    length = sum((high - low) / width + GAP for low, high, width in windows) - GAP
    knots_mz, knots, curves = [], [], []
    for low, high, width in windows:
        end = start + (high - low) / width
        steps = int((end - start) * np.clip(STEPS_PER_WIDTH / len(view.groups), 2, 12))
        means = _scaled_means(view, np.linspace(low, high, steps), ions)
        curves += [np.vstack([np.linspace(start, end, steps), means]), np.full((1 + len(means), 1), np.nan)]
        digits = int(width < 1)
        axes.text((start + end) / 2, 1.06, f"{low:.{digits}f}–{high:.{digits}f}", ha="center", size=6.5, color=GREY)
        knots_mz += [low, high]
        knots += [start, end]
        start = end + GAP
    x, *lines = np.hstack(curves)
    for line, style in zip(lines, view.looks, strict=True):
        axes.plot(x, line, **as_line(style))
    for level, colour in ((-0.14, INK), (1.03, PALE)):
        axes.plot(*segments(knots[::2], knots[1::2], level, level), color=colour, lw=0.6, clip_on=False)
    _ion_ticks(axes, ions, np.interp([ion["mz"] for ion in ions], knots_mz, knots), length, view.decimals - 1)
    for row, colour in zip(records(view.table("coefficients")), view.coefficient_colours, strict=True):
        if row["molecule"] == candidate["molecule"] and any(w[0] <= row["mz"] <= w[1] for w in windows):
            marker = "^" if row["coefficient"] > 0 else "v"
            axes.plot(np.interp(row["mz"], knots_mz, knots), -0.07, marker, color=colour, markersize=5)
    axes.set(xlim=(0, length), ylim=(-0.14, 1.14), yticks=[])
    axes.spines[["left", "bottom"]].set_visible(False)


def _name_rows(axes: Axes, names: list[str], colours: list[str]) -> None:
    """Rows from the top down, each under its name, so that a long name needs no margin."""
    for row, (name, colour) in enumerate(zip(names, colours, strict=True)):
        axes.text(0, row - 0.3, name, color=colour, size=7, transform=axes.get_yaxis_transform())
    axes.set(ylim=(len(names) - 0.6, -0.65), yticks=[])
    axes.spines["left"].set_visible(False)


def _amounts_by_class(axes: Axes, view: View, amounts: Floats, subjects: Columns) -> None:
    group = subjects["group"]
    place = group + 0.42 * (np.arange(group.size) * JITTER_STEP % 1 - 0.5)
    if view.counts.paired and group.size <= VECTOR_POINTS:
        order = np.lexsort((group, subjects["pair"]))
        same = np.flatnonzero(np.diff(subjects["pair"][order]) == 0)
        first, second = order[same], order[same + 1]
        links = segments(amounts[first], amounts[second], place[first], place[second])
        axes.plot(*links, color=PALE, linewidth=0.4)
    for index, style in enumerate(view.looks):
        dots(axes, amounts[group == index], place[group == index], style, group.size)
    rows = np.unique(group)
    middle = [np.median(amounts[group == index]) for index in rows]
    axes.plot(*segments(middle, middle, rows - 0.25, rows + 0.25), color=INK)
    _name_rows(axes, [short(name) for name in view.groups], [style["color"] for style in view.looks])


def _effects(axes: Axes, candidate: TableRow, batches: list[TableRow]) -> None:
    overall = [candidate[f"log2_fold_change{end}"] for end in ("", "_low", "_high")]
    value, low, high = np.array([*([b["log2_fold_change"], b["low"], b["high"]] for b in batches), overall]).T
    rows = np.arange(value.size)
    axes.plot([0, 0], [-1, value.size], color=PALE, linewidth=0.7, linestyle="--")
    axes.plot(*segments(low, high, rows, rows), color=INK, linewidth=0.8)
    axes.plot(value[:-1], rows[:-1], "s", color=GREY, markersize=3.5)
    axes.plot(value[-1], rows[-1], "D", color=INK)
    names = [f"{short(batch['batch'], 20)} (n = {batch['subjects']})" for batch in batches]
    _name_rows(axes, [*names, "Overall"], [INK] * value.size)


def card(view: View, candidate: TableRow) -> Figure:
    batches = batch_rows(view, candidate)
    widths = np.array([1.6 * view.profile, 1.0, 0.9 * bool(batches)])
    edges = np.append(0, widths.cumsum() / widths.sum())
    thirds = zip(view.groups, view.looks, strict=True) if view.words.ordered and view.profile else ()
    key = [(f"{short(view.words.outcome, 12)} {name}", as_line(style)) for name, style in thirds]
    height_in = min(max(1.75, 0.55 + ROW_IN * max(len(view.groups), len(batches) + 1)), 9)
    canvas = Canvas(WIDE_IN, height_in, key, view.verdict.caution * (not candidate["supported"]))
    if view.profile:
        up = (max(1 - MAX_IONS_IN / height_in, 0), 1)
        _ions(canvas.panel("", "Mean intensity (scaled)", (0, edges[1]), up, left_in=0.24), view, candidate)
    own = view.subjects_of(candidate)
    amounts, subjects = view.amounts[candidate["molecule"]][own], take(view.tables["subjects"], own)
    name = f"{view.amount_name}, m/z {candidate['mz']:.{view.decimals - 1}f}"
    name += f", in {short(kind, 16)}" if (kind := candidate.get("tested_in")) else ""
    if view.words.ordered:
        axes = canvas.panel(short(view.words.outcome), name, (edges[1], edges[2]))
        dots(axes, subjects["y"], amounts, look(0) | {"color": INK, "alpha": 0.55}, amounts.size)
    else:
        _amounts_by_class(canvas.panel(name, "", (edges[1], edges[2]), left_in=BARE_LEFT_IN), view, amounts, subjects)
    if batches:
        _effects(canvas.panel(view.effect_name, "", (edges[2], 1), left_in=BARE_LEFT_IN), candidate, batches)
    return canvas.figure
