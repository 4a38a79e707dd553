"""An active-set Newton method for mean loss + l1·‖β‖₁ + ridge·‖β‖₂²/2 on a working set.

With the signs of the active coefficients fixed, the objective is smooth. Newton steps stop where a
coefficient reaches zero, and inactive columns enter when their gradient exceeds l1. Unlike coordinate
descent, this does not slow down on nearly equal columns.
"""

import numpy as np

from msfeat.jit import kernel, part
from msfeat.models.solver.dense import combine_rows, dot, mean_products, solve_lower, solve_upper
from msfeat.models.solver.losses import LOGISTIC, SQUARE, fill_residuals
from msfeat.models.solver.working_set import (
    ACTIVE,
    LOADED,
    LOSS,
    ROWS,
    STALE,
    WorkingSet,
    deactivate,
    extend_factor,
    factorize,
)

# The factor is reused until a step shrinks the gradient by less than this.
_SLOW_PROGRESS = 0.1
# Violations this close are a tie, which the lower column wins: rounding must not choose among duplicates.
_TIE = 1e-10


@kernel
def tolerance(w: WorkingSet) -> float:
    """The gradient that counts as zero, for a column whose root mean square is 1."""
    rows = w.state[ROWS]
    return 1e-9 * np.sqrt(dot(w.residual, w.residual, rows) / rows) + 1e-13 * np.sqrt(dot(w.y, w.y, rows) / rows)


@kernel
def minimize(w: WorkingSet, l1: float, ridge: float) -> bool:
    """Solve on the loaded columns, starting from the present coefficients. False if that failed."""
    unblocked, admitting, previous = True, True, np.inf
    for iteration in range(1000 + 50 * w.state[LOADED]):
        worst, limit = _active_gradient(w, l1, ridge), tolerance(w)
        settled = worst <= limit
        if w.state[STALE] or (worst > _SLOW_PROGRESS * previous and not settled):
            factorize(w, ridge)
        solve_lower(w.factor, w.state[ACTIVE], w.step)
        previous = worst
        if unblocked and (settled or (admitting and iteration > 0)):
            admitting = _admit_violators(w, l1, ridge, limit)
            if admitting:
                previous = np.inf
            elif settled:
                return True
        unblocked = _take_step(w, ridge)
        if not unblocked:
            previous = np.inf
    return False


@part
def _active_gradient(w: WorkingSet, l1: float, ridge: float) -> float:
    """Put the negative gradient into `step`, and return its largest entry per unit of column."""
    size = w.state[ACTIVE]
    mean_products(w.z, w.order[:size], w.residual, w.state[ROWS], w.step)
    worst = abs(w.step[0])
    for p in range(1, size):
        w.step[p] -= l1 * w.sign[p] + ridge * w.beta[p]
        worst = max(worst, abs(w.step[p]) / w.norm[w.order[p]])
    return worst


@part
def _admit_violators(w: WorkingSet, l1: float, ridge: float, limit: float) -> bool:
    """Activate violating columns, worst first, if they would still violate after the pending step.

    `step` holds L⁻¹ times the negative gradient, and grows with the factor.
    """
    before, loaded = w.state[ACTIVE], w.state[LOADED]
    mean_products(w.z, w.order[before:loaded], w.residual, w.state[ROWS], w.gradient[before:])
    while True:
        size = w.state[ACTIVE]
        place = _worst_violator(w, l1, limit)
        if place < 0:
            return size > before
        gradient, slot = w.gradient[place], w.order[place]
        w.order[place], w.gradient[place] = w.order[size], w.gradient[size]
        w.order[size], w.gradient[size] = slot, 0.0
        independent = extend_factor(w, size, ridge)
        sign = np.sign(gradient)
        excess = sign * (gradient - dot(w.factor[size], w.step, size)) - l1
        if excess > limit * w.norm[slot]:
            w.beta[size], w.sign[size], w.step[size] = 0.0, sign, sign * excess / w.factor[size, size]
            w.state[ACTIVE] += 1
            if not independent:
                return True


@part
def _worst_violator(w: WorkingSet, l1: float, limit: float) -> int:
    best, largest = -1, 0.0
    for p in range(w.state[ACTIVE], w.state[LOADED]):
        size = abs(w.gradient[p])
        if size <= l1 or size <= l1 + limit * w.norm[w.order[p]] or size < largest * (1 - _TIE):
            continue
        if size > largest * (1 + _TIE) or w.column[w.order[p]] < w.column[w.order[best]]:
            best, largest = p, size
    return best


@part
def _take_step(w: WorkingSet, ridge: float) -> bool:
    """Move along the Newton direction. False if a coefficient reached zero and left the active set."""
    size = w.state[ACTIVE]
    descent = dot(w.step, w.step, size)
    solve_upper(w.factor, size, w.step)
    longest, blocker = 1.0, size
    for p in range(1, size):
        if w.sign[p] * w.step[p] < 0 and abs(w.beta[p]) <= longest * abs(w.step[p]):
            longest, blocker = abs(w.beta[p] / w.step[p]), p
    length = _search_line(w, longest, descent, ridge) if longest > 0 else 0.0
    for p in range(size):
        w.beta[p] += length * w.step[p]
    if length < longest:
        w.state[STALE] = 1
    elif blocker < size:
        deactivate(w, blocker)
        return False
    return True


@part
def _search_line(w: WorkingSet, longest: float, descent: float, ridge: float) -> float:
    """Choose a step length by bisection on the slope, and move the scores and residuals there.

    Slopes stay accurate near the optimum, where differences of the objective drown in rounding.
    """
    rows, size, loss = w.state[ROWS], w.state[ACTIVE], w.state[LOSS]
    combine_rows(w.z, w.order[:size], w.step, rows, w.change)
    ridge_curvature = ridge * (dot(w.step, w.step, size) - w.step[0] * w.step[0])
    # Where the objective is nearly a parabola, a step a little beyond its minimum still lowers it.
    parabolic = loss == SQUARE or (loss == LOGISTIC and dot(w.change, w.change, rows) * longest**2 < 4.0)
    overshoot = (0.3 if parabolic else 1e-4) * descent
    low, high, length = 0.0, longest, longest
    for attempt in range(100):
        length = 0.5 * (low + high) if attempt else longest
        for i in range(rows):
            w.trial_scores[i] = w.scores[i] + length * w.change[i]
        fill_residuals(loss, w.trial_scores, w.y, rows, w.trial_residual)
        rise = 0.0
        for i in range(rows):
            rise += (w.residual[i] - w.trial_residual[i]) * w.change[i]
        slope = rise / rows + length * ridge_curvature - descent
        if slope > overshoot:
            high = length
        elif attempt and slope < -0.2 * descent:
            low = length
        else:
            break
    for i in range(rows):
        w.scores[i], w.residual[i] = w.trial_scores[i], w.trial_residual[i]
    return length
