"""Meeting a radius on the working set, by root-finding on the penalty."""

import numpy as np

from msfeat.jit import kernel, part
from msfeat.models.solver.dense import dot, solve_lower
from msfeat.models.solver.losses import SQUARE
from msfeat.models.solver.newton import minimize
from msfeat.models.solver.working_set import ACTIVE, LOADED, LOSS, ROWS, STALE, WorkingSet, refresh

# The penalty falls by at most this factor at once: further down, the working set would be the wrong one.
_LARGEST_FALL = 0.4
# A radius does not bind once penalty × slack, which bounds the excess loss, is this share of the mean y².
_NEGLIGIBLE_GAP = 1e-11


@part
def solve(w: WorkingSet, penalty: float, largest: float, l1_share: float, radius: float) -> tuple[float, bool]:
    """Solve at `penalty`; with a positive `radius`, move the penalty towards the one that meets it.

    Returns the final penalty (−1 on failure), and whether a lower one is still needed. The root is found by
    Newton's method inside a bracket.
    """
    lowest, low, high = _LARGEST_FALL * penalty, 0.0, 1.001 * largest
    previous, room = np.inf, 0.0
    for _ in range(500):
        if w.state[LOSS] == SQUARE and l1_share < 1:
            w.state[STALE] = 1
        if not minimize(w, l1_share * penalty, (1 - l1_share) * penalty):
            break
        slack = radius - constraint_value(w, l1_share)
        if radius == 0 or abs(slack) <= 1e-9 * radius:
            return penalty, False
        if slack > 0 and penalty == lowest:
            return penalty, penalty * slack > _NEGLIGIBLE_GAP * dot(w.y, w.y, w.state[ROWS]) / w.state[ROWS]
        low, high, room = (low, penalty, slack) if slack > 0 else (penalty, high, room)
        _remember(w, w.inside if slack > 0 else w.outside)
        if high - low <= 1e-10 * high and room > 0:
            _blend(w, radius, l1_share)
            return high, False
        penalty = max(penalty - slack / (_radius_slope(w, l1_share) + 1e-300), lowest)
        if not low < penalty < high or abs(slack) > 0.7 * previous:
            penalty = 0.5 * (low + high) if low > 0 else lowest
        previous = abs(slack)
    return -1.0, False


@kernel
def constraint_value(w: WorkingSet, l1_share: float) -> float:
    """The radius of the smallest constraint set that holds the present coefficients."""
    total = 0.0
    for p in range(1, w.state[ACTIVE]):
        total += _size(w.beta[p], l1_share)
    return total


@kernel
def _size(beta: float, l1_share: float) -> float:
    return l1_share * abs(beta) + 0.5 * (1.0 - l1_share) * beta * beta


@kernel
def _radius_slope(w: WorkingSet, l1_share: float) -> float:
    """How fast that radius grows as the penalty falls, while the active set stays the same."""
    size = w.state[ACTIVE]
    w.step[0] = 0.0
    for p in range(1, size):
        w.step[p] = l1_share * w.sign[p] + (1.0 - l1_share) * w.beta[p]
    solve_lower(w.factor, size, w.step)
    return dot(w.step, w.step, size)


@kernel
def _remember(w: WorkingSet, by_slot: np.ndarray) -> None:
    for p in range(w.state[LOADED]):
        by_slot[w.order[p]] = w.beta[p] if p < w.state[ACTIVE] else 0.0


@kernel
def _blend(w: WorkingSet, radius: float, l1_share: float) -> None:
    """Mix the solutions at the bracket's two ends so that the radius is met.

    Where the loss is flat along some direction, as the hinge often is, the radius jumps at one penalty.
    Both ends are optimal there, and so is every point between them.
    """
    inner = outer = 0.0
    for slot in range(1, w.state[LOADED]):
        inner += _size(w.inside[slot], l1_share)
        outer += _size(w.outside[slot], l1_share)
    share, active, inactive = (radius - inner) / (outer - inner), 0, w.state[LOADED]
    for slot in range(w.state[LOADED]):
        beta = w.inside[slot] + share * (w.outside[slot] - w.inside[slot])
        if slot == 0 or beta != 0:
            w.order[active], w.beta[active] = slot, beta
            active += 1
        else:
            inactive -= 1
            w.order[inactive] = slot
    w.state[ACTIVE] = active
    refresh(w)
