"""The look of every static figure."""

from typing import Any

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
GREY = "#767676"
# Of more classes, those with the lowest AUC get a panel.
MAX_PANELS = 18

# For `matplotlib.rc_context`. Mathematical text is off so that a label such as `$x_$` stays text.
STYLE: dict[Any, Any] = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "legend.frameon": False,
    "text.parse_math": False,
}

# The figures of a run. Text stays text in their SVG files, which is quick to write and can be edited for a
# journal; the salt makes the files' internal IDs the same every time.
REPORT_STYLE: dict[Any, Any] = STYLE | {
    "axes.formatter.limits": (-4, 6),
    "axes.formatter.useoffset": False,
    "axes.linewidth": 0.6,
    "font.family": "sans-serif",
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "font.size": 8,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "svg.fonttype": "none",
    "svg.hashsalt": "msfeat",
    "svg.image_inline": True,
    "text.usetex": False,
    # A title at a fixed height spares measuring every tick label a second time.
    "axes.titley": 1.0,
}
INK, PALE = "#1b1f24", "#b9bec5"

_MARKERS = ("o", "s", "^", "D", "v")
_DASHES = ("-", "--", ":", "-.")
# The palette's yellow is too faint for a thin line on white.
_LINE_COLOURS = COLOURS[:7]


def look(index: int) -> dict[str, Any]:
    """How a class or batch is drawn. Markers differ too, for print without colour."""
    rounds, place = divmod(index, len(_LINE_COLOURS))
    return {
        "color": _LINE_COLOURS[place],
        "marker": _MARKERS[index % len(_MARKERS)],
        "linestyle": _DASHES[rounds % len(_DASHES)],
    }
