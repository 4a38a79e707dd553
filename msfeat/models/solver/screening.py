"""From rough gradients of all columns to the few that need a look in float64."""

from typing import NamedTuple

import numpy as np

from msfeat.arrays import Floats, Ints
from msfeat.jit import kernel
from msfeat.models.solver.batch import ROUNDING_MARGIN, Matrix, read_column
from msfeat.models.solver.dense import dot

# Columns are tested in blocks, which vectorizes; most blocks hold nothing of interest.
_BLOCK = 64
# Neighbouring channels are nearly equal, and of each peak only the top is worth loading. A column's rank
# falls by this multiple of the amount by which a neighbour exceeds it.
_FLANK_DISCOUNT = 8.0


class Screen(NamedTuple):
    """One fit's scratch memory. `estimate` is each column's absolute gradient, in units of the root mean
    square of the residual; −inf hides a column. `found` and `rank` hold the result of a search."""

    estimate: Floats
    found: Ints
    rank: Floats
    values: Floats


def make_screen(rows: int, columns: int) -> Screen:
    return Screen(np.empty(columns, np.float32), np.empty(columns, np.int64), np.empty(columns), np.empty(rows))


@kernel
def estimate_gradients(screen: Screen, products: Floats, rough_scale: Floats) -> None:
    estimate = screen.estimate
    for j in range(estimate.size):
        estimate[j] = abs(products[j]) * rough_scale[j]


@kernel
def find_above(screen: Screen, reach: Floats, margin: float, cutoff: float, most: int) -> int:
    """List columns with estimate + margin·reach above `cutoff`, giving up at some count above `most`."""
    count, widen, bar = 0, np.float32(margin), np.float32(cutoff)
    for start in range(0, reach.size, _BLOCK):
        estimates, reaches = screen.estimate[start : start + _BLOCK], reach[start : start + _BLOCK]
        hit = False
        for j in range(estimates.size):
            hit |= estimates[j] + widen * reaches[j] > bar
        if hit:
            for j in range(estimates.size):
                screen.found[count] = start + j
                count += estimates[j] + widen * reaches[j] > bar
            if count > most:
                break
    return count


@kernel
def find_promising(screen: Screen, reach: Floats, cutoff: float, most: int) -> int:
    """List up to `most` columns with an estimate above `cutoff`; of too many, the highest local maxima."""
    estimate, found, rank = screen.estimate, screen.found, screen.rank
    count = find_above(screen, reach, 0.0, cutoff, reach.size)
    if count <= most:
        return count
    kept = 0
    for i in range(count):
        j = found[i]
        top = max(estimate[max(j - 1, 0)], estimate[j], estimate[min(j + 1, reach.size - 1)])
        value = estimate[j] - _FLANK_DISCOUNT * (top - estimate[j])
        if value <= cutoff or (kept == most and value <= rank[most - 1]):
            continue
        kept = min(kept + 1, most)
        place = kept - 1
        while place > 0 and rank[place - 1] < value:
            found[place], rank[place] = found[place - 1], rank[place - 1]
            place -= 1
        found[place], rank[place] = j, value
    return kept


@kernel
def exact_gradient(screen: Screen, matrix: Matrix, fit: int, column: int, residual: Floats) -> float:
    """The absolute mean product of a column and the residual, in float64."""
    read_column(matrix, fit, column, screen.values)
    return abs(dot(screen.values, residual, matrix.counts[fit])) / matrix.counts[fit]


@kernel
def strongest_column(screen: Screen, matrix: Matrix, fit: int, residual: Floats) -> tuple[int, float]:
    """The first column with the largest exact gradient, and that gradient."""
    estimate, reach = screen.estimate, matrix.reach[fit]
    assured = 0.0
    for j in range(reach.size):
        if estimate[j] > assured:
            assured = max(assured, estimate[j] - ROUNDING_MARGIN * reach[j])
    best, largest = 0, 0.0
    for i in range(find_above(screen, reach, ROUNDING_MARGIN, assured, reach.size)):
        gradient = exact_gradient(screen, matrix, fit, screen.found[i], residual)
        if gradient > largest * (1 + 1e-10):
            best, largest = screen.found[i], gradient
    return best, largest
