"""The few columns on which one fit is solved exactly, and the Cholesky factor of the active ones."""

from typing import NamedTuple

import numpy as np

from msfeat.arrays import Floats, Ints
from msfeat.jit import kernel, part
from msfeat.models.solver.batch import Matrix, read_column
from msfeat.models.solver.dense import combine_rows, delete_row, dot, mean_products, solve_lower
from msfeat.models.solver.losses import curvature_at, fill_residuals

# Entries of WorkingSet.state: training rows, filled slots, active slots, whether the factor must be
# computed anew, and the loss.
ROWS, LOADED, ACTIVE, STALE, LOSS = range(5)

# A column that depends on the active ones gets this share of its diagonal as pivot. The Newton step then
# runs along the dependency until a coefficient reaches zero, which swaps the two columns.
PIVOT_FLOOR = 1e-13


class WorkingSet(NamedTuple):
    """Scratch memory that the fits of a batch use in turn.

    Each loaded column has a slot: a row of `z`, with its index in `column` and its root mean square in
    `norm`. Slot 0 is the intercept. `order` lists the active slots first, and `beta`, `sign`, `gradient`,
    `step` and `factor` follow that order. `inside` and `outside` keep, by slot, the solutions that bracket
    a radius. The vectors from `y` on have one entry per training row.
    """

    state: Ints
    z: Floats
    column: Ints
    order: Ints
    factor: Floats
    norm: Floats
    beta: Floats
    sign: Floats
    gradient: Floats
    step: Floats
    inside: Floats
    outside: Floats
    y: Floats
    scores: Floats
    residual: Floats
    curvature: Floats
    change: Floats
    trial_scores: Floats
    trial_residual: Floats


def make_working_set(slots: int, rows: int, loss: int) -> WorkingSet:
    state = np.zeros(5, np.int64)
    state[LOSS] = loss
    column, order = np.empty((2, slots), np.int64)
    z, factor = np.empty((slots, rows)), np.empty((slots, slots))
    return WorkingSet(state, z, column, order, factor, *np.empty((7, slots)), *np.empty((7, rows)))


@kernel
def load(w: WorkingSet, matrix: Matrix, fit: int, column: int) -> None:
    """Put a column into the next slot, inactive."""
    slot = w.state[LOADED]
    read_column(matrix, fit, column, w.z[slot])
    w.column[slot], w.order[slot] = column, slot
    w.norm[slot] = matrix.sd[fit, column] * matrix.scale[fit, column]
    w.state[LOADED] += 1


@kernel
def restore(w: WorkingSet, matrix: Matrix, fit: int, columns: Ints, beta: Floats) -> None:
    """Start on a fit whose active `columns` have the coefficients beta[1:] and the intercept beta[0]."""
    rows, size = matrix.counts[fit], columns.size + 1
    w.state[ROWS], w.state[LOADED], w.state[ACTIVE] = rows, 1, size
    w.order[0], w.norm[0], w.beta[0], w.sign[0] = 0, 1.0, beta[0], 0.0
    for i in range(rows):
        w.y[i] = matrix.y[fit, i]
        w.z[0, i] = 1.0 if matrix.fit_intercept else 0.0
    for p in range(1, size):
        load(w, matrix, fit, columns[p - 1])
        w.beta[p] = beta[p]
    refresh(w)


@kernel
def refresh(w: WorkingSet) -> None:
    """Bring signs, scores and residuals in line with coefficients that were set from outside."""
    rows, size = w.state[ROWS], w.state[ACTIVE]
    for p in range(1, size):
        w.sign[p] = np.sign(w.beta[p])
    combine_rows(w.z, w.order[:size], w.beta, rows, w.scores)
    fill_residuals(w.state[LOSS], w.scores, w.y, rows, w.residual)
    w.state[STALE] = 1


@kernel
def extend_factor(w: WorkingSet, place: int, ridge: float) -> bool:
    """Compute row `place` of the Hessian's factor. False if that column depends on those before it."""
    rows, column, row = w.state[ROWS], w.z[w.order[place]], w.factor[place]
    for i in range(rows):
        w.change[i] = column[i] * w.curvature[i]
    mean_products(w.z, w.order[: place + 1], w.change, rows, row)
    diagonal = row[place] + (ridge if place else 0.0)
    solve_lower(w.factor, place, row)
    pivot, floor = diagonal - dot(row, row, place), PIVOT_FLOOR * diagonal + 1e-200
    row[place] = np.sqrt(max(pivot, floor))
    return pivot > floor


@part
def factorize(w: WorkingSet, ridge: float) -> None:
    """Factor the Hessian of the active columns at the present scores."""
    for i in range(w.state[ROWS]):
        w.curvature[i] = curvature_at(w.state[LOSS], w.residual[i])
    for place in range(w.state[ACTIVE]):
        extend_factor(w, place, ridge)
    w.state[STALE] = 0


@part
def deactivate(w: WorkingSet, place: int) -> None:
    size, slot = w.state[ACTIVE], w.order[place]
    delete_row(w.factor, size, place)
    for p in range(place, size - 1):
        w.order[p], w.beta[p], w.sign[p] = w.order[p + 1], w.beta[p + 1], w.sign[p + 1]
    w.order[size - 1] = slot
    w.state[ACTIVE] -= 1
