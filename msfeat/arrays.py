"""Array types, and means over groups of rows: a subject's spectra, or the subjects of a batch or pair."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

BLOCK_CELLS = 2**20


def codes(values: object) -> Ints:
    """Each value's position among the sorted distinct values."""
    return np.unique(np.asarray(values), return_inverse=True)[1]


def first_codes(values: Iterable[Hashable]) -> Ints:
    """The distinct values numbered in the order in which they first appear, so that their names do not matter."""
    number: dict[Hashable, int] = {}
    return np.array([number.setdefault(value, len(number)) for value in values], dtype=np.int64)


def row_blocks(rows: int, cells: int) -> list[slice]:
    """The rows of a matrix of so many cells, in parts whose temporary copies are small."""
    step = max(rows * BLOCK_CELLS // max(cells, 1), 1)
    return [slice(start, start + step) for start in range(0, rows, step)]


def group_means(values: NDArray[Any], group: Ints) -> Floats:
    """The mean row of each group, by its number. Rows of group -1 are left out."""
    order = np.flatnonzero(group >= 0)
    order = order[np.argsort(group[order], kind="stable")]
    present, starts, counts = np.unique(group[order], return_index=True, return_counts=True)
    means = np.zeros((group.max() + 1, *values.shape[1:]))
    ends = starts + counts
    for part in row_blocks(present.size, values.size):
        first, rows = starts[part][0], order[starts[part][0] : ends[part][-1]]
        sums = np.add.reduceat(values[rows], starts[part] - first, dtype=np.float64)
        means[present[part]] = (sums.T / counts[part]).T
    return means


def center_within(values: Floats, group: Ints) -> Floats:
    """Subtract each group's mean from its rows."""
    return values - group_means(values, group).astype(values.dtype)[group]
