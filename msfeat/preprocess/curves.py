"""Resampling: the mean of a raw profile between the edges of any grid."""

from dataclasses import dataclass

import numpy as np

from msfeat.arrays import Floats
from msfeat.errors import require
from msfeat.jit import kernel
from msfeat.preprocess.grid import Widths, width_at


@dataclass(frozen=True, eq=False)
class Curve:
    """The line through a profile's points, level beyond its ends."""

    mz: Floats
    intensity: Floats

    def __post_init__(self) -> None:
        require(0 < self.mz.size == self.intensity.size, "A spectrum needs an intensity for each m/z.")

    def steps(self, mz: Floats) -> Floats:
        """The distance between the two points around each m/z."""
        after = self.mz.searchsorted(mz)
        return self.mz.take(after, mode="clip") - self.mz.take(after - 1, mode="clip")

    def means(self, edges: Floats) -> Floats:
        """The mean intensity between consecutive `edges`: every raw point counts, so no signal is thrown away."""
        means = np.empty(edges.size - 1, np.float32)
        _fill_means(*(np.ascontiguousarray(one, float) for one in (self.mz, self.intensity, edges)), means)
        return means


@kernel
def _fill_means(mz: Floats, intensity: Floats, edges: Floats, means: Floats) -> None:
    point, size = np.uint64(0), np.uint64(mz.size)
    at = height = 0.0
    for end in range(edges.size):
        edge, area = edges[end], 0.0
        while point < size and mz[point] <= edge:
            area += (mz[point] - at) * (intensity[point] + height)
            at, height = mz[point], intensity[point]
            point += np.uint64(1)
        if 0 < point < size:
            before = point - np.uint64(1)
            rise = (intensity[point] - intensity[before]) / (mz[point] - mz[before])
            at_edge = intensity[before] + rise * (edge - mz[before])
        else:
            at_edge = intensity[-1 if point else 0]
        if end:
            means[end - 1] = (area + (edge - at) * (at_edge + height)) / (2 * (edge - edges[end - 1]))
        at, height = edge, at_edge


def with_dropped_zeros(mz: Floats, intensity: Floats, widths: Widths | None) -> Curve:
    """Zeros are put back wherever there is no point for over a peak width: they were dropped there."""
    steps = mz[1:] - mz[:-1]
    # Only steps beyond the narrowest width can be gaps, and most profiles have none.
    if widths is None or not (wide := np.flatnonzero(steps > min(width for _, width in widths))).size:
        return Curve(mz, intensity)
    gaps = wide[steps[wide] > width_at(mz[wide].clip(widths[0][0], widths[-1][0]), widths)]
    borders = np.column_stack([np.nextafter(mz[gaps], np.inf), np.nextafter(mz[gaps + 1], -np.inf)])
    places = np.repeat(gaps + 1, 2)
    return Curve(np.insert(mz, places, borders.ravel()), np.insert(intensity, places, 0))
