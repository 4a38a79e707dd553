"""Resampling: the mean of a raw profile between the edges of any grid."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from msfeat.arrays import Floats, Ints
from msfeat.preprocess.grid import Widths, width_at
from msfeat.study.spectrum import Spectrum


@lru_cache(maxsize=2)
def _indices(size: int) -> Floats:
    return np.arange(size, dtype=np.float64)


@dataclass(frozen=True, eq=False)
class Cuts:
    """Where a grid's edges fall on an axis: the point before each, and what it and the next add to twice the area."""

    edges: Floats
    point: Ints
    before: Floats
    after: Floats
    per_width: Floats


class Axis:
    """A profile's m/z, which the spectra of a plate mostly share, with all that follows from it alone.

    With `widths`, zeros are put back wherever there is no point for over a peak width: they were dropped there.
    """

    def __init__(self, mz: Floats, widths: Widths | None = None) -> None:
        self.given, self.mz, self.steps, self.zeros_at = mz, mz, np.diff(mz), np.empty(0, np.intp)
        self._first_cuts: Cuts | None = None
        if widths is None:
            return
        # Only steps beyond the narrowest width can be gaps, and most profiles have none.
        wide = np.flatnonzero(self.steps > min(width for _, width in widths))
        gaps = wide[self.steps[wide] > width_at(mz[wide].clip(*np.array(widths)[[0, -1], 0]), widths)]
        if gaps.size:
            borders = np.column_stack([np.nextafter(mz[gaps], np.inf), np.nextafter(mz[gaps + 1], -np.inf)])
            self.zeros_at = np.repeat(gaps + 1, 2)
            self.mz = np.insert(mz, self.zeros_at, borders.ravel())
            self.steps = np.diff(self.mz)

    def holds(self, mz: Floats) -> bool:
        return mz is self.given or (mz[-1] == self.given[-1] and np.array_equal(mz, self.given))

    def cuts(self, edges: Floats) -> Cuts:
        """The first grid is remembered: it is the cohort's own, which every spectrum meets before its warp."""
        if self._first_cuts and self._first_cuts.edges is edges:
            return self._first_cuts
        position = np.interp(edges, self.mz, _indices(self.mz.size))
        point = position.astype(np.intp)
        beyond = edges - self.mz.take(point)
        after = (position - point) * beyond
        cuts = Cuts(edges, point, 2 * beyond - after, after, 0.5 / (edges[1:] - edges[:-1]))
        self._first_cuts = self._first_cuts or cuts
        return cuts

    def curve(self, intensity: Floats) -> "Curve":
        if self.zeros_at.size:
            intensity = np.insert(intensity, self.zeros_at, 0)
        area = np.empty(intensity.size)
        area[0] = 0
        np.add(intensity[1:], intensity[:-1], out=area[1:])
        area[1:] *= self.steps
        return Curve(self, intensity, area.cumsum(out=area))


@dataclass(frozen=True, eq=False)
class Curve:
    """The line through a profile's points, level beyond its ends. `area` is twice its integral up to each point."""

    axis: Axis
    intensity: Floats
    area: Floats

    def steps(self, mz: Floats) -> Floats:
        """The distance between the two points around each m/z."""
        after = self.axis.mz.searchsorted(mz)
        return self.axis.mz.take(after, mode="clip") - self.axis.mz.take(after - 1, mode="clip")

    def means(self, edges: Floats) -> Floats:
        """The mean intensity between consecutive `edges`: every raw point counts, so no signal is thrown away."""
        cuts = self.axis.cuts(edges)
        area = cuts.before * self.intensity.take(cuts.point)
        area += cuts.after * self.intensity.take(cuts.point + 1, mode="clip")
        area += self.area.take(cuts.point)
        return ((area[1:] - area[:-1]) * cuts.per_width).astype(np.float32)


def curves_through(spectra: Iterable[Spectrum], widths: Widths | None) -> Iterator[Curve]:
    """Each spectrum's curve. Those with the same m/z share an axis."""
    axes: list[Axis] = []
    for spectrum in spectra:
        if not (axis := next((axis for axis in axes if axis.holds(spectrum.mz)), None)):
            axes = [axis := Axis(spectrum.mz, widths), *axes[:3]]
        yield axis.curve(spectrum.intensity)
