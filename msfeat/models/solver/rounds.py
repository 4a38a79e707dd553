"""What a sparse fit does with one rough gradient: confirm its solution, and go on as far as it can.

A gradient taken at one residual also bounds the gradient at a nearby one (Cauchy-Schwarz). So a fit keeps
going for as long as few columns are in doubt, checks those in float64, and only then asks for a new product.
"""

from typing import NamedTuple

import numpy as np

from msfeat.arrays import Floats, Ints
from msfeat.jit import kernel, part
from msfeat.models.solver.batch import ROUNDING_MARGIN, Matrix
from msfeat.models.solver.dense import dot
from msfeat.models.solver.newton import minimize, tolerance
from msfeat.models.solver.radius import constraint_value, solve
from msfeat.models.solver.screening import (
    Screen,
    estimate_gradients,
    exact_gradient,
    find_above,
    find_promising,
    strongest_column,
)
from msfeat.models.solver.working_set import ACTIVE, LOADED, ROWS, WorkingSet, load, restore

# Stages of a fit: it needs its intercept; its largest penalty; more rounds; nothing.
NEW, EMPTY, RUNNING, DONE, FAILED = range(5)

# Columns loaded on a guess, beyond as many as are active.
GUESSES = 64


class Goal(NamedTuple):
    """Either a path over `fractions` of the largest penalty, or each fit's `radius` if that is positive."""

    fractions: Floats
    radius: Floats
    l1_share: float
    max_features: int


class Position(NamedTuple):
    """Per fit, between rounds: its `size` active `columns`, and `beta` with the intercept first.

    `level` is −1 while the solution is not one that is wanted: the empty model, or one short of the radius.
    """

    stage: Ints
    level: Ints
    size: Ints
    columns: Ints
    beta: Floats
    residual: Floats
    penalty: Floats
    largest_penalty: Floats


class Trail(NamedTuple):
    """Confirmed solutions, as `collect_paths` takes them. used[0] entries are filled."""

    used: Ints
    models: Ints
    columns: Ints
    beta: Floats
    intercepts: Floats


@kernel
def run_round(
    matrix: Matrix,
    goal: Goal,
    state: Position,
    trail: Trail,
    w: WorkingSet,
    screen: Screen,
    fits: Ints,
    products: Floats,
) -> None:
    """Advance `fits`, given the rough products of all columns with their residuals."""
    for place in range(fits.size):
        fit = fits[place]
        restore(w, matrix, fit, state.columns[fit, : state.size[fit]], state.beta[fit])
        if state.stage[fit] == NEW:
            state.stage[fit] = EMPTY if minimize(w, 0.0, 0.0) else FAILED
        else:
            estimate_gradients(screen, products[place], matrix.rough_scale[fit])
            state.stage[fit] = _advance(matrix, goal, state, trail, w, screen, fit)
        state.size[fit], state.beta[fit, 0] = w.state[ACTIVE] - 1, w.beta[0]
        for p in range(1, w.state[ACTIVE]):
            state.columns[fit, p - 1], state.beta[fit, p] = w.column[w.order[p]], w.beta[p]
        for i in range(w.state[ROWS]):
            state.residual[fit, i] = w.residual[i]


@part
def _advance(matrix: Matrix, goal: Goal, state: Position, trail: Trail, w: WorkingSet, screen: Screen, fit: int) -> int:
    """Alternate between checking and solving until the gradient is too old. Return the fit's next stage."""
    rows, reach, share, radius = w.state[ROWS], matrix.reach[fit], goal.l1_share, goal.radius[fit]
    unit = np.sqrt(dot(w.residual, w.residual, rows) / rows) + 1e-300
    if state.stage[fit] == EMPTY:
        column, gradient = strongest_column(screen, matrix, fit, w.residual)
        state.penalty[fit] = state.largest_penalty[fit] = gradient / share
        if gradient <= tolerance(w) * reach[column]:
            trail.intercepts[fit, 0] = w.beta[0]
            return DONE
    for slot in range(1, w.state[LOADED]):
        screen.estimate[w.column[slot]] = -np.inf
    # Checking more columns than this, one by one, costs more than a new round.
    affordable = 64 + reach.size // 128
    drift, guessed = 0.0, False
    for _ in range(100):
        penalty, moved = state.penalty[fit], drift > 1e-7
        most = affordable if moved else reach.size
        doubtful = find_above(screen, reach, ROUNDING_MARGIN + drift, share * penalty / unit, most)
        if w.state[LOADED] == w.column.size or (doubtful > affordable and moved):
            return RUNNING
        if doubtful > affordable and not guessed:
            guessed = True
            _load_guesses(matrix, w, screen, fit, 0.9 * share * penalty / unit)
        elif not _load_violators(matrix, w, screen, fit, doubtful, share * penalty):
            if not _next_level(goal, state, trail, w, fit):
                return DONE
            # Gradients seldom move faster than the penalty (the strong rule of Tibshirani et al. 2012).
            _load_guesses(matrix, w, screen, fit, share * max(2 * state.penalty[fit] - penalty, 0.0) / unit)
        state.penalty[fit], short = solve(w, state.penalty[fit], state.largest_penalty[fit], share, radius)
        if state.penalty[fit] < 0:
            return FAILED
        if radius > 0:
            state.level[fit] = -1 if short else 0
        drift = _distance(w.residual, state.residual[fit], rows) / unit
    return RUNNING


@kernel
def _distance(a: Floats, b: Floats, length: int) -> float:
    squares = 0.0
    for i in range(length):
        squares += (a[i] - b[i]) * (a[i] - b[i])
    return np.sqrt(squares / length)


@kernel
def _load_guesses(matrix: Matrix, w: WorkingSet, screen: Screen, fit: int, cutoff: float) -> None:
    most = min(GUESSES + w.state[ACTIVE], w.column.size - w.state[LOADED])
    for i in range(find_promising(screen, matrix.reach[fit], cutoff, most)):
        load(w, matrix, fit, screen.found[i])
        screen.estimate[screen.found[i]] = -np.inf


@kernel
def _load_violators(matrix: Matrix, w: WorkingSet, screen: Screen, fit: int, count: int, l1: float) -> bool:
    """Load those of the `count` columns just found that break the optimality conditions, if any do."""
    before, limit = w.state[LOADED], 2 * tolerance(w)
    for i in range(count):
        column = screen.found[i]
        excess = exact_gradient(screen, matrix, fit, column, w.residual) - l1
        if excess > 0 and excess > limit * matrix.sd[fit, column] * matrix.scale[fit, column]:
            load(w, matrix, fit, column)
            screen.estimate[column] = -np.inf
            if w.state[LOADED] == w.column.size:
                break
    return w.state[LOADED] > before


@kernel
def _next_level(goal: Goal, state: Position, trail: Trail, w: WorkingSet, fit: int) -> bool:
    """Keep a confirmed solution if it is wanted, and lower the penalty. False when the fit is complete."""
    radius, level = goal.radius[fit], state.level[fit]
    if level < 0 and radius > 0:
        state.penalty[fit] *= 0.75
        return True
    if level >= 0:
        shrink = radius / max(constraint_value(w, goal.l1_share), radius) if radius > 0 else 1.0
        trail.intercepts[fit, level] = w.beta[0]
        for p in range(1, w.state[ACTIVE]):
            entry = trail.used[0] + p - 1
            trail.models[entry] = fit * goal.fractions.size + level
            trail.columns[entry], trail.beta[entry] = w.column[w.order[p]], shrink * w.beta[p]
        trail.used[0] += w.state[ACTIVE] - 1
    if level + 1 == goal.fractions.size or w.state[ACTIVE] > goal.max_features:
        return False
    state.level[fit] += 1
    state.penalty[fit] = state.largest_penalty[fit] * goal.fractions[level + 1]
    return True
