"""`msfeat inspect --plot`: raw spectra, overlaid."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from msfeat.errors import InputError, require
from msfeat.io.output.files import writing
from msfeat.io.output.folder import output_file
from msfeat.io.spectra.reader import read
from msfeat.report.canvas import as_line, segments, thinned
from msfeat.report.style import STYLE, look
from msfeat.report.words import short
from msfeat.study.spectrum import Spectrum

FORMATS = (".png", ".svg", ".pdf")
# As many as colours and dashes tell apart. Every file shows one spectrum, and files that hold several share the rest.
MAX_SPECTRA = 14
COLUMNS = 4000


def _mz_range(text: str | None) -> tuple[float, float]:
    if text is None:
        return -np.inf, np.inf
    ends = re.fullmatch(r"\s*(\d+\.?\d*)\s*[-–:,]\s*(\d+\.?\d*)\s*", text)
    if not ends or float(ends[1]) >= float(ends[2]):
        raise InputError(f"--mz {text}: give the lower and the upper m/z, such as 4000-4300.")
    return float(ends[1]), float(ends[2])


def _named(files: Sequence[Path]) -> tuple[list[tuple[str, Spectrum]], int]:
    """The spectra to draw, each under as much of its path as tells it from the others; and how many there are."""
    parts = [file.absolute().parts for file in files]
    shared = max(depth for depth in range(min(map(len, parts))) if len({own[:depth] for own in parts}) == 1)
    named, total = [], 0
    for file, own in zip(files, parts, strict=True):
        spectra, name = read(file), short("/".join(own[shared:]), 60)
        total += len(spectra)
        for number, one in enumerate(spectra[: MAX_SPECTRA // len(files)], 1):
            named.append((f"{name}: {short(one.spot or one.id or str(number))}" if spectra[1:] else name, one))
    return named, total


def overlay(files: Sequence[Path], mz_range: str | None = None, normalize: bool = False) -> Figure:
    """With `normalize`, each spectrum is divided by its mean intensity over all of its m/z."""
    require(
        len(files) <= MAX_SPECTRA, f"{len(files)} files cannot be told apart in one plot. Name up to {MAX_SPECTRA}."
    )
    (low, high), (named, total) = _mz_range(mz_range), _named(files)
    first, last = min(one.mz[0] for _, one in named), max(one.mz[-1] for _, one in named)
    require(low < last and high > first, f"--mz {mz_range}: the spectra cover m/z {first:.1f} to {last:.1f}.")
    figure = Figure(figsize=(9, 4 + 0.1 * len(named)), layout="constrained")
    axes = figure.subplots()
    for index, (_, one) in enumerate(named):
        inside = (one.mz >= low) & (one.mz <= high)
        mz, values = one.mz[inside], one.intensity[inside] / ((normalize and np.abs(one.intensity).mean()) or 1)
        line = segments(mz, mz, 0, values) if one.centroided else thinned(mz, values, COLUMNS)
        axes.plot(*line, linewidth=0.7, alpha=0.85, **as_line(look(index)))
    axes.set(xlabel="m/z", ylabel="Intensity" + " over the spectrum's mean" * normalize)
    axes.set_xlim((low, high) if mz_range else None)
    axes.ticklabel_format(axis="x", useOffset=False)
    title = f"The first {len(named)} of {total} spectra" if total > len(named) else None
    key = figure.legend(axes.lines, [name for name, _ in named], loc="outside upper left", ncols=2, title=title)
    for sample in key.get_lines():
        sample.set_linewidth(2)
    return figure


def plot_files(files: Sequence[Path], picture: Path, mz_range: str | None = None, normalize: bool = False) -> None:
    require(picture.suffix.lower() in FORMATS, f"{picture}: the name must end in one of {', '.join(FORMATS)}.")
    with rc_context(STYLE):
        figure = overlay(files, mz_range, normalize)
        with output_file(picture, "inspect", files) as draft, writing(draft) as stream:
            figure.savefig(stream, format=picture.suffix[1:], dpi=150)
