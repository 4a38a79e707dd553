"""The forward and backward steps of greedy least squares, on an orthonormal basis of the chosen columns."""

from typing import NamedTuple

import numpy as np

from msfeat.arrays import Floats, Ints
from msfeat.jit import kernel
from msfeat.models.solver.batch import Matrix, read_column
from msfeat.models.solver.dense import dot
from msfeat.models.solver.screening import Screen, estimate_gradients, strongest_column

# A product with the residual below this share of the target's length is rounding.
_ROUNDING = 1e-11
# A column leaves if that costs less than this share of what the last one gained (Zhang 2008).
_BACKWARD_SHARE = 0.5


class Pursuit(NamedTuple):
    """Per fit: the least-squares `residual` and `beta` of its `size` chosen `columns`.

    basis[p] = Σ mixing[p, q] · column q is orthonormal. gain[p] is the fall in the residual sum of squares
    when place p was last filled. `strength` is the latest pick's product with the residual at unit length,
    or 0 if the fit has stopped.
    """

    residual: Floats
    strength: Floats
    size: Ints
    columns: Ints
    beta: Floats
    gain: Floats
    basis: Floats
    mixing: Floats


@kernel
def step_pursuits(
    matrix: Matrix, state: Pursuit, screen: Screen, fits: Ints, products: Floats, epsilon: float, backward: bool
) -> None:
    """Give each of `fits` its best column, unless that column's strength is at most `epsilon`."""
    for place in range(fits.size):
        fit = fits[place]
        rows, y = matrix.counts[fit], matrix.y[fit]
        estimate_gradients(screen, products[place], matrix.rough_scale[fit])
        column, gradient = strongest_column(screen, matrix, fit, state.residual[fit])
        norm = matrix.sd[fit, column] * matrix.scale[fit, column]
        strength = gradient * np.sqrt(rows) / norm if gradient > 0 else 0.0
        if strength <= epsilon + _ROUNDING * np.sqrt(dot(y, y, rows)):
            state.strength[fit] = 0.0
            continue
        state.strength[fit] = strength
        gain = _append(matrix, state, fit, column)
        state.gain[fit, state.size[fit] - 1] = gain
        while backward and _remove_redundant(matrix, state, fit):
            pass


@kernel
def _append(matrix: Matrix, state: Pursuit, fit: int, column: int) -> float:
    """Add a column, refit least squares, and return the gain."""
    rows, size, residual = matrix.counts[fit], state.size[fit], state.residual[fit]
    new, mixing = state.basis[fit, size], state.mixing[fit, size]
    read_column(matrix, fit, column, new)
    for q in range(size + 1):
        mixing[q] = 1.0 if q == size else 0.0
    # Gram-Schmidt, twice: once is not orthogonal enough for nearly equal channels.
    for turn in range(2 * size):
        p = turn % size
        old, old_mixing = state.basis[fit, p], state.mixing[fit, p]
        overlap = dot(old, new, rows)
        for i in range(rows):
            new[i] -= overlap * old[i]
        for q in range(p + 1):
            mixing[q] -= overlap * old_mixing[q]
    shrink = 1.0 / np.sqrt(dot(new, new, rows))
    coordinate = shrink * dot(new, residual, rows)
    for i in range(rows):
        new[i] *= shrink
        residual[i] -= coordinate * new[i]
    state.columns[fit, size], state.beta[fit, size] = column, 0.0
    for q in range(size + 1):
        mixing[q] *= shrink
        state.beta[fit, q] += coordinate * mixing[q]
    state.size[fit] += 1
    return coordinate * coordinate


@kernel
def _remove_redundant(matrix: Matrix, state: Pursuit, fit: int) -> bool:
    """Remove the column whose loss raises the residual sum of squares least, if that is little enough."""
    size = state.size[fit]
    cheapest, least = -1, _BACKWARD_SHARE * state.gain[fit, size - 1]
    for q in range(size):
        inverse_gram = 0.0
        for p in range(q, size):
            inverse_gram += state.mixing[fit, p, q] * state.mixing[fit, p, q]
        cost = state.beta[fit, q] * state.beta[fit, q] / inverse_gram
        if cost < least:
            cheapest, least = q, cost
    if cheapest < 0 or size == 1:
        return False
    state.size[fit] = 0
    for i in range(matrix.counts[fit]):
        state.residual[fit, i] = matrix.y[fit, i]
    for q in range(size):
        if q != cheapest:
            _append(matrix, state, fit, state.columns[fit, q])
    return True
