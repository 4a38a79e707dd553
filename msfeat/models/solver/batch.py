"""One matrix, seen by many fits: each has its own rows, means and scales, and none has a copy."""

from typing import NamedTuple

import numpy as np

from msfeat.arrays import Bools, Floats, Ints
from msfeat.jit import kernel
from msfeat.models.moments import column_moments, column_scale

# A float32 product of a column and a residual is trusted to this share of their root mean squares. Rounding
# errors are some 30 times smaller.
_PRODUCT_ERROR = 4e-6
# A column's offset adds to that error. One margin covers columns whose root mean square is up to this many
# standard deviations; the others have their `reach` widened.
_USUAL_OFFSET = 128.0
ROUNDING_MARGIN = _PRODUCT_ERROR * _USUAL_OFFSET


class Batch(NamedTuple):
    """B fits on the contiguous `x` (n, d). `y` and `train` are (B, n), `weights` (B, d). `y` is 0 outside
    `train`. Columns are centered only with an intercept."""

    x: Floats
    y: Floats
    train: Bools
    weights: Floats
    standardize: bool
    fit_intercept: bool


def centered_targets(batch: Batch) -> tuple[Floats, Floats]:
    """The targets less their means, and those means; they are 0 without an intercept."""
    means = batch.y.sum(axis=1) / batch.train.sum(axis=1) * batch.fit_intercept
    return batch.y - means[:, None] * batch.train, means


class Matrix(NamedTuple):
    """Column j of fit b is (x[rows[b, :counts[b]], j] − mean[b, j]) · scale[b, j].

    Targets and residuals are packed in the same order, the training rows first.
    The matrix lies flat in `single` or `double`, the other being empty, so that each kernel is compiled
    once for both precisions and both memory orders. `reach` bounds the change in a column's mean product
    with a residual that moves by a root mean square of 1. It and `rough_scale` are float32, for screening.
    """

    single: Floats
    double: Floats
    row_stride: int
    column_stride: int
    rows: Ints
    counts: Ints
    y: Floats
    mean: Floats
    sd: Floats
    scale: Floats
    rough_scale: Floats
    reach: Floats
    fit_intercept: bool


def make_matrix(batch: Batch) -> Matrix:
    x, y, train, weights, standardize, fit_intercept = batch
    mean, sd = column_moments(x, train, center=fit_intercept)
    scale = column_scale(sd, weights) if standardize else weights * (sd > 0)
    rough_scale, reach = np.empty(sd.shape, np.float32), np.empty(sd.shape, np.float32)
    _fill_screening_scales(mean, sd, scale, rough_scale, reach)
    flat = x.ravel(order="K")
    single = flat if x.dtype == np.float32 else np.empty(0, np.float32)
    double = flat if x.dtype == np.float64 else np.empty(0, np.float64)
    single.flags.writeable = double.flags.writeable = False
    down, across = (x.shape[1], 1) if x.flags.c_contiguous else (1, x.shape[0])
    rows, counts = np.argsort(~train, axis=1, kind="stable"), train.sum(axis=1)
    y = np.take_along_axis(y, rows, axis=1)
    return Matrix(single, double, down, across, rows, counts, y, mean, sd, scale, rough_scale, reach, fit_intercept)


@kernel
def _fill_screening_scales(mean: Floats, sd: Floats, scale: Floats, rough: Floats, reach: Floats) -> None:
    for fit in range(sd.shape[0]):
        for j in range(sd.shape[1]):
            widened = (sd[fit, j] + abs(mean[fit, j])) / _USUAL_OFFSET
            rough[fit, j] = scale[fit, j]
            reach[fit, j] = scale[fit, j] * (widened if widened > sd[fit, j] else sd[fit, j])


def rough_products(x: Floats, matrix: Matrix, fits: Ints, residuals: Floats, out: Floats) -> None:
    """Mean products of all raw columns with the packed residuals of `fits`, by one matrix product.

    Row i of the float32 `out` belongs to fits[i], in units of the root mean square of its residual.
    """
    spread = np.zeros((len(fits), len(x)))
    _unpack_normalized(matrix.rows, matrix.counts, fits, residuals, spread)
    np.matmul(spread.astype(x.dtype, copy=False), x, out=out[: len(fits)])


@kernel
def _unpack_normalized(rows: Ints, counts: Ints, fits: Ints, residuals: Floats, out: Floats) -> None:
    for place in range(fits.size):
        fit = fits[place]
        squares = 0.0
        for i in range(counts[fit]):
            squares += residuals[fit, i] * residuals[fit, i]
        factor = 1.0 / np.sqrt(squares * counts[fit]) if squares > 0 else 0.0
        for i in range(counts[fit]):
            value = residuals[fit, i] * factor
            # Subnormal float32 numbers would slow the product many times over.
            out[place, rows[fit, i]] = value if abs(value) > 1e-20 else 0.0


@kernel
def read_column(matrix: Matrix, fit: int, column: int, out: Floats) -> None:
    """Write one standardized column of one fit into `out`, in float64."""
    rows, start = matrix.rows[fit], column * matrix.column_stride
    mean, scale = matrix.mean[fit, column], matrix.scale[fit, column]
    if matrix.single.size:
        for i in range(matrix.counts[fit]):
            out[i] = (matrix.single[np.uint64(start + rows[i] * matrix.row_stride)] - mean) * scale
    else:
        for i in range(matrix.counts[fit]):
            out[i] = (matrix.double[np.uint64(start + rows[i] * matrix.row_stride)] - mean) * scale
