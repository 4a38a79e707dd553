"""Ridge regression in closed form. One factorization serves every target."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import get_lapack_funcs

from msfeat.arrays import Floats
from msfeat.models.moments import column_scale

# A column that varies less than this share of the most variable one is constant but for rounding.
_ROUNDING = 1e-5


def unit_scale(x: Floats, weights: Floats | float = 1.0) -> Floats:
    """What gives each centered column its weight as its deviation; 0 for a constant one."""
    sd = np.sqrt(np.einsum("ij,ij->j", x, x) / len(x))
    return column_scale(sd * (sd > _ROUNDING * sd.max(initial=0)), weights).astype(x.dtype)


def ridge_coefficients(x: Floats, y: Floats | None, weights: Floats | float, penalties: Sequence[float]) -> Floats:
    """Penalties x columns x targets, per raw unit, from centered `x` (rows x columns) and `y` (rows x targets).

    Columns are standardized and multiplied by `weights`. A penalty is in units of a row's mean squared length: at
    p, the prior holds that the columns explain 1 / (1 + p) of a target's variance, however many there are.
    Without `y`, each row is a target of its own, which gives the linear map from any target to its coefficients.
    """
    scale = unit_scale(x, weights)
    z, wide = x * scale, x.shape[0] < x.shape[1]
    if wide:
        gram, right = z @ z.T, np.eye(len(z), dtype=z.dtype) if y is None else y.astype(z.dtype)
    else:
        gram, right = z.T @ z, z.T if y is None else z.T @ y.astype(z.dtype)
    diagonal, solved = gram.diagonal().copy(), []
    # Most systems here are so small that SciPy's checks would take longer than the solution.
    solve = get_lapack_funcs("posv", [gram])
    for penalty in penalties:
        np.fill_diagonal(gram, diagonal + penalty * (diagonal.sum() / len(z) or 1))
        _, solution, failed = solve(gram.T, right, lower=True)
        if failed:
            raise np.linalg.LinAlgError("The ridge system is not positive definite.")
        solved.append(solution)
    return (z.T @ np.array(solved) if wide else np.array(solved)) * scale[:, None]
