"""Sparse Proteomics Analysis after standardization: one-bit compressed sensing, thinning, a linear SVM.

The steps are recalled from Conrad et al. (2017), and have not been checked against that paper's text.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from msfeat.arrays import Floats, Ints
from msfeat.jit import kernel
from msfeat.models.moments import column_moments, column_products, column_scale
from msfeat.models.paths import Paths, collect_models
from msfeat.models.settings import ModelSettings
from msfeat.models.solver.batch import Batch, Matrix, centered_targets, make_matrix
from msfeat.models.solver.losses import SQUARED_HINGE
from msfeat.models.solver.newton import minimize
from msfeat.models.solver.working_set import WorkingSet, make_working_set, restore

# Thinning leaves one channel of each peak, so on channels λ must go far beyond the number of features.
_COLUMNS_PER_LAST_SPARSITY = 20
# The support seldom exceeds this multiple of λ, so the threshold is sought among that many entries first.
_USUAL_SUPPORT = 16


def spa_paths(batch: Batch, settings: ModelSettings, levels: int) -> Paths:
    """Select columns at the first `levels` values of λ, then fit the SVMs on a matrix of just those."""
    selections = dict(_selections(batch, settings, levels))
    used = np.unique(np.concatenate([[0], *selections.values()]))
    matrix = make_matrix(batch._replace(x=np.asfortranarray(batch.x[:, used]), weights=batch.weights[:, used]))
    w = make_working_set(1 + max(map(len, selections.values())), len(batch.x), SQUARED_HINGE)
    models = {}
    for (fit, level), selected in selections.items():
        columns = np.searchsorted(used, selected)
        columns = columns[matrix.scale[fit, columns] > 0]
        # ½‖β‖² + C·Σ max(0, 1 − margin)², divided by 2Cm.
        ridge = 0.5 / (settings.svm_cost * matrix.counts[fit])
        if not _fit_svm(matrix, w, fit, columns, np.zeros(columns.size + 1), ridge):
            raise ArithmeticError("SPA's support vector machine did not converge. Lower svm_cost.")
        models[fit, level] = columns, w.beta[1 : columns.size + 1].copy(), w.beta[0]
    paths = collect_models(matrix, models, levels)
    return replace(paths, n_columns=batch.x.shape[1], columns=used[paths.columns])


def _selections(batch: Batch, settings: ModelSettings, levels: int) -> Iterator[tuple[tuple[int, int], Ints]]:
    """The kept columns of each fit and level, up to the level that reaches `max_features`."""
    last = max(settings.max_features, batch.x.shape[1] / _COLUMNS_PER_LAST_SPARSITY)
    ladder = np.geomspace(1, last, settings.levels)[:levels] if settings.tuned else np.array([settings.sparsity])
    scale = batch.weights
    if batch.standardize:
        scale = column_scale(column_moments(batch.x, batch.train, center=batch.fit_intercept)[1], scale)
    for fit, correlations in enumerate(column_products(batch.x, centered_targets(batch)[0]) * scale):
        for level, (support, direction) in enumerate(one_bit_directions(correlations, ladder)):
            large = np.abs(direction) >= settings.spa_threshold
            columns = support[large]
            if settings.merge_adjacent:
                columns = largest_of_runs(columns, np.abs(direction[large]))
            yield (fit, level), columns
            if columns.size >= settings.max_features:
                break


def one_bit_directions(correlations: Floats, sparsities: Floats) -> Iterator[tuple[Ints, Floats]]:
    """For each λ, the support and values of the w that maximizes ⟨correlations, w⟩ with ‖w‖₁ ≤ √λ, ‖w‖₂ ≤ 1.

    That is the soft-thresholded vector, normalized. Between two sorted entries, ‖w‖₁²/‖w‖₂² = λ is a
    quadratic equation in the threshold, solved here for its depth below the largest entry.
    """
    sizes = np.abs(correlations)
    top = sizes.max()
    if top == 0:
        yield from ((np.empty(0, np.int64), np.empty(0)) for _ in sparsities)
        return
    # Duplicate columns may differ by rounding, which must not decide between them.
    gaps = np.where(sizes > top * (1 - 1e-10), 0.0, 1 - sizes / top)
    knots = np.append(np.sort(gaps), 1.0)
    mean, variance, ratio = _at_knots(knots[: int(_USUAL_SUPPORT * sparsities.max())])
    if ratio[-1] < sparsities.max():
        mean, variance, ratio = _at_knots(knots)
    for sparsity, place in zip(sparsities, np.searchsorted(ratio, sparsities * (1 - 1e-12)), strict=True):
        if place == ratio.size:
            depth = 1.0
        elif variance[place] == 0:
            depth = knots[place + 1]
        else:
            depth = mean[place] + np.sqrt(sparsity * variance[place] / max(place + 1 - sparsity, 1e-300))
            depth = min(depth, knots[place + 1])
        support = np.flatnonzero(gaps < depth)
        values = depth - gaps[support]
        length = max(np.sqrt(values @ values), values.sum() / np.sqrt(sparsity))
        yield support, np.copysign(values / length, correlations[support])


def _at_knots(knots: Floats) -> tuple[Floats, Floats, Floats]:
    """For the first 1, 2, ... knots: their mean and variance, and ‖w‖₁²/‖w‖₂² at the next knot's depth."""
    count = np.arange(1, knots.size)
    mean = np.cumsum(knots[:-1]) / count
    variance = np.maximum(np.cumsum(knots[:-1] ** 2) / count - mean**2, 0)
    height = (knots[1:] - mean) ** 2
    return mean, variance, np.maximum.accumulate(count * height / (height + variance + 1e-300))


def largest_of_runs(support: Ints, sizes: Floats) -> Ints:
    """Of each run of adjacent columns in `support`, the one with the largest of their `sizes`."""
    begins = np.ones(support.size, dtype=bool)
    begins[1:] = support[1:] - support[:-1] > 1
    return support[np.lexsort((-sizes, np.cumsum(begins)))[begins]]


@kernel
def _fit_svm(matrix: Matrix, w: WorkingSet, fit: int, columns: Ints, zeros: Floats, ridge: float) -> bool:
    """Coefficients that start at zero have no sign to keep, so every column stays active."""
    restore(w, matrix, fit, columns, zeros)
    return minimize(w, 0.0, ridge)
