"""The losses L(v, y) of a linear predictor v. All but the square loss need y = ±1."""

import numpy as np

from msfeat.arrays import Floats
from msfeat.errors import require
from msfeat.jit import kernel

SQUARE, LOGISTIC, HINGE, SQUARED_HINGE = range(4)
LOSS_CODES = {"square": SQUARE, "logistic": LOGISTIC, "hinge": HINGE}

# Stands in for the second derivative on a hinge's straight parts, so that a Newton step always exists.
_FLAT_CURVATURE = 1e-8


def require_labels(y: Floats, user: str) -> None:
    """Refuse targets other than ±1, in the name of the method or loss that needs them."""
    require(bool(np.all(np.abs(y) == 1)), f"{user} needs labels of ±1. For other targets use the square loss.")


def loss_values(loss: str, scores: Floats, y: Floats) -> Floats:
    """L(scores, y). The hinge is smoothed: a parabola joins its two lines between the margins 0 and 1."""
    if loss == "square":
        return 0.5 * (scores - y) ** 2
    if loss == "logistic":
        return np.logaddexp(0.0, -y * scores)
    shortfall = np.maximum(1.0 - y * scores, 0.0)
    return np.where(shortfall < 1.0, 0.5 * shortfall**2, shortfall - 0.5)


@kernel
def fill_residuals(loss: int, scores: Floats, y: Floats, length: int, out: Floats) -> None:
    """−∂L/∂v."""
    if loss == SQUARE:
        for i in range(length):
            out[i] = y[i] - scores[i]
    elif loss == LOGISTIC:
        for i in range(length):
            out[i] = y[i] / (1.0 + np.exp(y[i] * scores[i]))
    else:
        steepest = 1.0 if loss == HINGE else np.inf
        for i in range(length):
            out[i] = y[i] * min(max(1.0 - y[i] * scores[i], 0.0), steepest)


@kernel
def curvature_at(loss: int, residual: float) -> float:
    """∂²L/∂v², which for each of these losses is a function of the residual."""
    size = abs(residual)
    if loss == LOGISTIC:
        return size * (1.0 - size) + 1e-20
    if loss == SQUARE or (size > 0.0 and (size < 1.0 or loss == SQUARED_HINGE)):
        return 1.0
    return _FLAT_CURVATURE
