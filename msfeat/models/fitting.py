"""Many fits on one matrix: folds, subsamples and permutations. A single fit is a batch of one."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from msfeat.arrays import Bools, Floats
from msfeat.checks import checked
from msfeat.errors import InputError
from msfeat.models.greedy import greedy_paths
from msfeat.models.moments import checked_weights
from msfeat.models.paths import Paths, join_paths
from msfeat.models.settings import ModelSettings
from msfeat.models.solver.batch import Batch
from msfeat.models.solver.losses import require_labels
from msfeat.models.spa import spa_paths
from msfeat.models.sparse import sparse_paths

_SOLVERS = {"sparse": sparse_paths, "greedy": greedy_paths, "spa": spa_paths}

# Fits are solved in chunks whose per-fit arrays take about this much memory.
_CHUNK_BYTES = 2**28
_CHUNK_FITS = 256
# From this many fits on, reading columns faster repays a column-major copy of the matrix.
_FITS_WORTH_A_COPY = 16


def fit_paths(
    x: Floats,
    y: Floats,
    train: Bools,
    settings: ModelSettings,
    *,
    weights: ArrayLike | None = None,
    depth: float = 1.0,
    standardize: bool = True,
    fit_intercept: bool = True,
    check_settings: bool = True,
) -> Paths:
    """Fit B paths on the unstandardized `x` (n, d), each to its row of `y` on its row of `train` (B, n).

    Targets are ±1, or any numbers for the square loss and greedy. Each fit standardizes on its own training
    rows and multiplies the columns by `weights`, (d,) or (B, d). With constraint "weighted_l1" the set is
    Σ weights·|β| ≤ radius instead, so a larger weight holds a column back. Either way, 0 removes a column.

    There are `settings.levels` levels, or one if the settings fix the model. `depth` computes only that
    leading share of them. Without `standardize` the columns keep their scale; without `fit_intercept` they
    are not centered. A column-major `x` is never copied. Settings from a recipe need no `check_settings`.
    """
    settings = checked(settings) if check_settings else settings
    x, y, train = _checked(x, y, train, settings)
    if not 0 < depth <= 1:
        raise InputError(f"depth is {depth!r}. It must be above 0 and at most 1.")
    factors = checked_weights(weights, (len(y), x.shape[1]))
    levels = max(1, math.ceil(depth * settings.levels - 1e-9)) if settings.tuned else 1
    if len(y) >= _FITS_WORTH_A_COPY or not (x.flags.c_contiguous or x.flags.f_contiguous):
        x = _column_major(x)
    bytes_per_fit = 40 * x.shape[1] + 8 * len(x) * (64 if settings.method == "greedy" else 8)
    chunks = math.ceil(len(y) / max(1, min(_CHUNK_FITS, _CHUNK_BYTES // bytes_per_fit)))
    size = math.ceil(len(y) / chunks)
    offsets = _offsets(y, train) * fit_intercept
    y, parts = np.where(train, y - offsets, 0.0), []
    for start in range(0, len(y), size):
        part = slice(start, start + size)
        batch = Batch(x, y[part], train[part], factors[part], standardize, bool(fit_intercept))
        parts.append(_SOLVERS[settings.method](batch, settings, levels))
    paths = join_paths(parts)
    return replace(paths, intercepts=paths.intercepts + offsets)


def _checked(x: Floats, y: Floats, train: Bools, settings: ModelSettings) -> tuple[Floats, Floats, Bools]:
    x = np.asarray(x)
    x = x if x.dtype == np.float32 else x.astype(np.float64, copy=False)
    y, train = np.ascontiguousarray(y, dtype=np.float64), np.ascontiguousarray(train, dtype=bool)
    if x.ndim != 2 or y.shape != train.shape or y.shape[1:] != x.shape[:1] or not (x.size and y.size):
        raise InputError(
            f"x, y and train have the shapes {x.shape}, {y.shape} and {train.shape}. "
            "They must be (rows, columns), (fits, rows) and (fits, rows), and not empty."
        )
    if not train.any(axis=1).all():
        raise InputError("A fit has no training rows.")
    targets = y[train]
    if not np.isfinite(targets).all():
        raise InputError("The target has missing or infinite values. Leave those rows out.")
    if settings.method == "spa":
        require_labels(targets, "SPA")
    elif settings.method == "sparse" and settings.loss != "square":
        require_labels(targets, f"The {settings.loss} loss")
    return x, y, train


def _offsets(y: Floats, train: Bools) -> Floats:
    """(B, 1) means of continuous targets, 0 for labels. Tolerances then follow the spread of a target."""
    labels = np.all(np.abs(y) == 1, axis=1, where=train, keepdims=True)
    return np.where(labels, 0.0, np.mean(y, axis=1, where=train, keepdims=True))


def _column_major(x: Floats) -> Floats:
    """`np.asfortranarray`, in strips that fit the cache. That is up to twice as fast if d is a power of two."""
    if x.flags.f_contiguous:
        return x
    copy = np.empty(x.shape, x.dtype, order="F")
    for start in range(0, len(x), 64):
        copy[start : start + 64] = x[start : start + 64]
    return copy
