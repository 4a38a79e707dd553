"""The figures of quality, for `explore` and for a run alike."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from msfeat.arrays import Floats, Ints, codes
from msfeat.report.canvas import NARROW_IN, WIDE_IN, Canvas, Key, as_dots, dots, segments
from msfeat.report.quality_view import QualityView
from msfeat.report.style import COLOURS, GREY, INK, PALE, look
from msfeat.report.words import percent, significant
from msfeat.saved.quality import Course

# Beyond this, colours and markers no longer tell batches apart; the smaller ones are drawn as one.
SHOWN_BATCHES = 12
MEASURES = {
    "ion_current": "Total intensity",
    "peaks": "Peaks found",
    "width": "Peak width (1 is usual)",
    "shift_ppm": "Mass correction (ppm)",
    "distance": "Distance from the others (1 is usual)",
}
QC_SPOT = as_dots({"color": INK, "marker": "P"})
EXCLUDED = as_dots({"color": INK, "marker": "x", "markeredgewidth": 1, "markersize": 5})
OUTLIER = as_dots({"color": INK, "marker": "o", "markerfacecolor": "none", "markeredgewidth": 0.7, "markersize": 7})
# The gel's ticks keep this share of its width apart.
TICK_GAP = 0.065
MAX_CV, MAP_SD = 1.5, 2.5


def _by_group(view: QualityView) -> tuple[Key, Ints]:
    """A key, and each spectrum's place in it; -1 if it is excluded."""
    spectra, names = view.quality.spectra, view.quality.groups
    key = [*zip(names, map(as_dots, view.looks), strict=True), ("QC spots", QC_SPOT)]
    place = np.where(spectra["excluded"], -1, spectra["group"] % len(key))
    present = np.unique(place[place >= 0])
    return [key[at] for at in present], np.where(place < 0, -1, np.searchsorted(present, place))


def _by_batch(view: QualityView) -> tuple[Key, Ints]:
    spectra = view.quality.spectra
    names, batch, sizes = np.unique(spectra["batch"][~spectra["excluded"]], return_inverse=True, return_counts=True)
    shown = np.sort(np.argsort(-sizes, kind="stable")[:SHOWN_BATCHES])
    place, placed = np.full(names.size, shown.size), np.full(spectra["row"].size, -1)
    place[shown] = np.arange(shown.size)
    placed[~spectra["excluded"]] = place[batch]
    # Starting further along the palette keeps the first batches from looking like the two classes.
    key = [(names[i] or "(none)", as_dots(look(at + 2))) for at, i in enumerate(shown)]
    return key + [("Others", as_dots({"color": PALE, "marker": "o"}))] * (shown.size < names.size), placed


def _by_order(view: QualityView) -> tuple[Key, Ints]:
    spectra, shades = view.quality.spectra, ("#c6b8e6", "#8662c4", "#2d0a5e")
    rank, names = codes(spectra["order"]), ("First", "Second", "Last")
    key = [(f"{names[at]} third", as_dots(look(at) | {"color": shades[at]})) for at in range(3)]
    return key, np.where(spectra["excluded"] | np.isnan(spectra["order"]), -1, 3 * rank // (rank.max() + 1))


def _scatter(axes: Axes, x: Floats, y: Floats, key: Key, place: Ints, total: int, **style: Any) -> None:
    for at, (_, own) in enumerate(key):
        if (shown := (place == at) & np.isfinite(y)).any():
            dots(axes, x[shown], y[shown], style | own, total)


def _varying(view: QualityView) -> list[str]:
    kept = {name: values[~view.quality.spectra["excluded"]] for name, values in view.quality.spectra.items()}
    return [name for name in MEASURES if name in kept and np.unique(kept[name][np.isfinite(kept[name])]).size > 1]


def _band(axes: Axes, values: Floats, floor: int, title: str) -> Floats:
    """Label the strip from `floor` up as a panel of its own, and return the values' places on it."""
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    span, edge = high - low, axes.get_yaxis_transform()
    ticks = np.array(MaxNLocator(3, steps=[1, 2, 5, 10]).tick_values(low, high))
    ticks = ticks[(ticks >= low - 0.08 * span) & (ticks <= low + 1.08 * span)]
    places, marks = (floor + 0.07 + 0.64 * (own - low) / span for own in (values, ticks))
    for tick, mark in zip(ticks, marks, strict=True):
        axes.text(-0.012, mark, significant(round(tick, 12), 3), ha="right", va="center", transform=edge)
    strokes = segments(
        [0, 0, *[-0.007] * marks.size], [0, 1, *0 * marks], [floor, floor, *marks], [floor + 0.78, floor, *marks]
    )
    axes.plot(*strokes, color=INK, linewidth=0.6, transform=edge, clip_on=False, scalex=False)
    axes.text(0, floor + 0.81, title, transform=edge, weight="bold")
    return places


def quality(view: QualityView) -> Figure:
    """The measures share one pair of axes, which is quicker to draw than one for each."""
    spectra, names, (key, place) = view.quality.spectra, _varying(view), _by_group(view)
    if spectra["excluded"].any():
        key, place = [*key, ("Excluded", EXCLUDED)], np.where(spectra["excluded"], len(key), place)
    order, odd = np.tile(spectra["order"], len(names)), np.tile(spectra["outlier"], len(names))
    canvas = Canvas(WIDE_IN, 0.85 * len(names) + 0.55, [*key, *[("Outlier", OUTLIER)] * bool(odd.any())])
    axes = canvas.panel(view.order_name, "")
    y = np.concatenate([_band(axes, spectra[name], at, MEASURES[name]) for at, name in enumerate(reversed(names))])
    _scatter(axes, order, y, key, np.tile(place, len(names)), place.size, markersize=2.5)
    dots(axes, order[odd], y[odd], OUTLIER, 0)
    margin = 0.02 * (np.nanmax(order) - np.nanmin(order)) + 0.5
    axes.set(xlim=(np.nanmin(order) - margin, np.nanmax(order) + margin), ylim=(0, len(names)), yticks=[])
    axes.set_frame_on(False)
    return canvas.figure


def _course(axes: Axes, view: QualityView, course: Course, key: Key, place: Ints) -> None:
    order, log2 = view.quality.spectra["order"], np.log2(course.values)
    first, last = order[np.isfinite(log2)].min(), order[np.isfinite(log2)].max()
    _scatter(axes, order, log2, key, place, place.size, markersize=2.8)
    after, level = (course.step.after, np.log2(course.step.fold)) if course.step else (last, 0)
    axes.plot([first, after, after, last], [0, 0, level, level], color=INK)
    title = f"m/z {course.mz:.1f}" + ", the tallest peak" * (course.rank == 1)
    axes.text(0, 1.04, title, transform=axes.transAxes, weight="bold")
    axes.set_ylim(min(np.nanmin(log2), -1) - 0.2, max(np.nanmax(log2), 1) + 0.2)
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.yaxis.set_major_formatter(lambda power, _: f"{2**power:g}" if power >= 0 else f"1/{2**-power:g}")


def drift(view: QualityView) -> Figure:
    courses, (key, place) = view.quality.drift.courses, _by_group(view)
    present = np.unique(place[np.isfinite(courses[0].values)])
    canvas = Canvas(WIDE_IN, 1.9, [key[at] for at in present] * (present.size > 1))
    amount = "Amount (earlier = 1)" if courses[0].step else "Amount (median = 1)"
    for at, course in enumerate(courses):
        across = at / len(courses), (at + 1) / len(courses)
        axes = canvas.panel(view.order_name, "" if at else amount, across, (0, 0.95), left_in=0.5 if at else 0.62)
        _course(axes, view, course, key, place)
    return canvas.figure


def cv(view: QualityView) -> Figure:
    found, canvas = view.quality.precision, Canvas(WIDE_IN, 2.0)
    known = np.isfinite(found.cv) & (found.height > 0)
    x, y = np.log10(found.height[known] / found.height[known].max()).clip(-6), found.cv[known]
    axes, top = canvas.panel("Height of the peak, against the tallest", "CV"), min(max(y.max(), 0.01), MAX_CV)
    dots(axes, x[y <= top], y[y <= top], {"color": COLOURS[0], "marker": "o"}, y.size)
    dots(axes, x[y > top], np.full(np.sum(y > top), top), {"color": GREY, "marker": "^"}, y.size)
    axes.axhline(found.median_cv, color=INK, linewidth=0.8)
    ticks = np.arange(min(np.floor(x.min()), -1), 1)
    axes.set_xticks(ticks, [f"{100 * 10**tick:g}%" for tick in ticks])
    axes.set(xlim=(ticks[0] - 0.05, 0.05), ylim=(0, 1.05 * top))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=int(top < 0.1)))
    return canvas.figure


def _components(view: QualityView, key: Key, place: Ints) -> Figure:
    canvas, spectra = Canvas(NARROW_IN, 2.7, key), view.quality.spectra
    first, second = (percent(share) for share in view.quality.pc_variance)
    axes = canvas.panel(f"Component 1 ({first} of variance)", f"Component 2 ({second})")
    _scatter(axes, spectra["pc1"], spectra["pc2"], key, place, place.size)
    return canvas.figure


def pca_class(view: QualityView) -> Figure:
    return _components(view, *_by_group(view))


def pca_batch(view: QualityView) -> Figure:
    return _components(view, *_by_batch(view))


def pca_order(view: QualityView) -> Figure:
    return _components(view, *_by_order(view))


def round_ticks(mz: Floats) -> Floats:
    """Round m/z for columns that are unevenly spaced: the roundest first, and finer ones wherever there is room."""
    ticks: dict[float, float] = {}
    decade = np.floor(np.log10(mz[-1]))
    for step in np.outer(10 ** (decade - np.arange(3)), [1, 0.5]).ravel():
        rounds = step * np.arange(np.ceil(mz[0] / step), np.floor(mz[-1] / step) + 1)
        places = np.interp(rounds, mz, np.linspace(0, 1, mz.size))
        for tick, place in zip(rounds.tolist(), places.tolist(), strict=True):
            # A finer number earns its place only in a wider gap.
            gap = TICK_GAP * (1 if tick <= 20 * step else 1.5)
            if all(abs(place - other) > gap for other in ticks.values()):
                ticks[tick] = place
    return np.array(sorted(ticks))


def _bar(axes: Axes, styles: Sequence[dict[str, Any]], place: Ints, left: float, right: float) -> None:
    """A column of colours beside the rows of a picture."""
    colours = (255 * np.array([to_rgb(style["color"]) for style in styles])).astype(np.uint8)
    _picture(axes, colours[place][:, None], left, right)


def _picture(axes: Axes, image: Any, left: float, right: float) -> None:
    axes.imshow(image, extent=(left, right, len(image) + 0.5, 0.5), aspect="auto", interpolation="none")


def _squares(key: Key) -> Key:
    return [(name, as_dots(style | {"marker": "s"})) for name, style in key]


def gel(view: QualityView) -> Figure:
    canvas = Canvas(WIDE_IN, 2.9, _squares(list(zip(view.quality.groups, view.looks, strict=True))))
    order = "of acquisition" if view.gel_in_order else "of the sheet"
    axes = canvas.panel("m/z" if view.profile else "m/z (one column per peak)", f"Spectra in order {order}")
    values, mz = view.gel.values, view.gel.mz
    low, high = np.quantile(values[::4], [0.05, 0.995])
    # Few shades compress well, and the eye tells no more apart.
    shade = 255 - 17 * np.rint(15 * ((values - low) / max(high - low, 1e-30)).clip(0, 1)).astype(np.uint8)
    rows, columns = shade.shape
    bar, ticks = 0.015 * columns, round_ticks(mz)
    _picture(axes, np.repeat(shade[:, :, None], 3, axis=2), -0.5, columns - 0.5)
    _bar(axes, view.looks, view.gel.group, -0.5 - 1.3 * bar, -0.5 - 0.3 * bar)
    axes.set_xticks(np.interp(ticks, mz, np.arange(columns)), [f"{tick:g}" for tick in ticks])
    axes.set(xlim=(-0.5 - 1.3 * bar, columns - 0.5), yticks=np.unique([1, (rows + 1) // 2, rows]))
    return canvas.figure


def heat_map(view: QualityView) -> Figure:
    found, known = view.quality.heat_map, view.quality.order_known
    assert found is not None
    bars = {"Group": _by_group(view), "Batch": _by_batch(view), "Run" if known else "Sheet": _by_order(view)}
    bars = {name: (key, place) for name, (key, place) in bars.items() if len(key) > 1}
    canvas = Canvas(WIDE_IN, 4.4, _squares([entry for key, _ in bars.values() for entry in key]))
    axes, (rows, columns) = canvas.panel("", "", left_in=0.05, bottom_in=0.55), found.values.shape
    shade = np.rint(8 * (found.values / MAP_SD).clip(-1, 1)) / 16 + 0.5
    _picture(axes, colormaps["RdBu_r"](shade, bytes=True)[..., :3], 0, 1)
    for at, (key, place) in enumerate(bars.values()):
        styles = [*(style for _, style in key), {"color": "white"}]
        _bar(axes, styles, place[found.spectrum], -0.025 * at - 0.028, -0.025 * at - 0.008)
    root, (height, row) = -0.025 * len(bars) - 0.008, found.tree.transpose(1, 0, 2)
    x = root - 0.13 * height / max(height.max(), 1e-30)
    axes.plot(*segments(x[:, :-1], x[:, 1:], row[:, :-1] + 1, row[:, 1:] + 1), color=INK, linewidth=0.5)
    places = [*(-0.025 * np.arange(len(bars)) - 0.018), *((np.arange(columns) + 0.5) / columns)]
    axes.set_xticks(places, [*bars, *(f"{mz:.1f}" for mz in found.mz)], rotation=90)
    axes.set(xlim=(root - 0.135, 1), ylim=(rows + 0.5, 0.5), yticks=[], frame_on=False)
    axes.tick_params(length=0)
    return canvas.figure


def drawers(view: QualityView, *, every: bool) -> list[Callable[[QualityView], Figure]]:
    """The figures that apply. Unless `every` one is wanted, drift is drawn only where it is found."""
    found = view.quality
    batches = len(_by_batch(view)[0]) > 1
    warned = any(one.check == "drift" and one.state == "warning" for one in found.findings)
    applies = {
        drift: bool(found.drift.courses) and (every or warned),
        quality: bool(_varying(view)),
        cv: found.precision.basis != "none",
        pca_class: len(_by_group(view)[0]) > 1,
        pca_batch: batches,
        pca_order: every and not batches,
        gel: True,
        heat_map: found.heat_map is not None,
    }
    return [draw for draw in applies if applies[draw]]
