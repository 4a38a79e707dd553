"""What every method returns: for each fit, linear models from the sparsest to the densest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from msfeat.arrays import Bools, Floats, Ints
from msfeat.errors import InputError
from msfeat.jit import kernel
from msfeat.models.solver.batch import Matrix
from msfeat.models.solver.dense import combine_rows

# Columns, their coefficients on the solver's scale, and the intercept.
Fitted = tuple[Ints, Floats, float]


@dataclass(frozen=True, eq=False)
class Solution:
    """One linear model: a row's score is x[columns] @ raw + intercept.

    `standardized` is the change in score per standard deviation of the column, weights included. `radius`
    is the size of the smallest constraint set that holds the model: ‖β‖₁ for the ℓ1 ball, greedy and SPA.
    """

    columns: Ints
    standardized: Floats
    raw: Floats
    intercept: float
    radius: float


@dataclass(frozen=True, eq=False)
class Paths:
    """B fits with L models each. A path that ended early repeats its last model.

    `starts`, `sizes`, `intercepts` and `radii` are (B, L). A model's nonzero coefficients are the `sizes`
    entries from `starts` on in `columns`, `standardized` and `raw`.
    """

    n_columns: int
    starts: Ints
    sizes: Ints
    intercepts: Floats
    radii: Floats
    columns: Ints
    standardized: Floats
    raw: Floats

    @property
    def n_levels(self) -> int:
        return self.sizes.shape[1]

    def scores(self, x: Floats) -> Floats:
        """The (B, L, n) linear predictors of the unstandardized rows `x` (n, d)."""
        if x.ndim != 2 or x.shape[1] != self.n_columns:
            raise InputError(f"The matrix has shape {x.shape}, but the models have {self.n_columns} columns.")
        used = np.bincount(self.columns, minlength=self.n_columns) > 0
        values = np.ascontiguousarray(x.T[used], dtype=np.float64)
        places = (np.cumsum(used) - 1)[self.columns]
        scores = np.empty((*self.sizes.shape, len(x)))
        _fill_scores(values, places, self.raw, self.starts, self.sizes, self.intercepts, scores)
        return scores

    def solution(self, fit: int, level: int) -> Solution:
        entries = self._entries(fit, level)
        entries = entries[np.argsort(self.columns[entries])]
        intercept, radius = float(self.intercepts[fit, level]), float(self.radii[fit, level])
        return Solution(self.columns[entries], self.standardized[entries], self.raw[entries], intercept, radius)

    def selected(self, level: int | Sequence[int] | Ints) -> Bools:
        """Which columns (B, d) have a nonzero coefficient at one level, or at one level per fit."""
        chosen = np.zeros((len(self.sizes), self.n_columns), dtype=bool)
        for fit, own_level in enumerate(np.broadcast_to(level, len(chosen))):
            chosen[fit, self.columns[self._entries(fit, own_level)]] = True
        return chosen

    def _entries(self, fit: int, level: int) -> Ints:
        return self.starts[fit, level] + np.arange(self.sizes[fit, level])


@kernel
def _fill_scores(
    values: Floats, places: Ints, raw: Floats, starts: Ints, sizes: Ints, intercepts: Floats, out: Floats
) -> None:
    for fit in range(sizes.shape[0]):
        for level in range(sizes.shape[1]):
            start, scores = starts[fit, level], out[fit, level]
            combine_rows(values, places[start : start + sizes[fit, level]], raw[start:], scores.size, scores)
            for i in range(scores.size):
                scores[i] += intercepts[fit, level]


def collect_paths(
    matrix: Matrix, models: Ints, columns: Ints, beta: Floats, intercepts: Floats, l1_share: float = 1.0
) -> Paths:
    """Turn a solver's coefficients of the scaled columns into models on the raw scale.

    `intercepts` is (B, L), and NaN where a level repeats the one before. Coefficient i belongs to the model
    with the flat index models[i]; those of one model are adjacent.
    """
    shape = intercepts.shape
    nonzero = beta != 0
    models, columns, beta = models[nonzero], columns[nonzero], beta[nonzero]
    cells = models // shape[1] * matrix.sd.shape[1] + columns
    raw = beta * matrix.scale.take(cells)
    starts = np.zeros(intercepts.size, np.int64)
    first = np.flatnonzero(np.diff(models, prepend=-1))
    starts[models[first]] = first
    sizes = np.bincount(models, minlength=intercepts.size)
    offsets = np.bincount(models, raw * matrix.mean.take(cells), intercepts.size)
    radii = np.bincount(models, l1_share * np.abs(beta) + 0.5 * (1 - l1_share) * beta**2, intercepts.size)
    own = np.where(np.isnan(intercepts), 0, np.arange(intercepts.size).reshape(shape))
    source = np.maximum.accumulate(own, axis=1)
    return Paths(
        n_columns=matrix.sd.shape[1],
        starts=starts[source],
        sizes=sizes[source],
        intercepts=intercepts.take(source) - offsets[source],
        radii=radii[source].astype(np.float64),
        columns=columns,
        standardized=raw * matrix.sd.take(cells),
        raw=raw,
    )


def collect_models(matrix: Matrix, models: dict[tuple[int, int], Fitted], levels: int) -> Paths:
    """`collect_paths` for models that are listed by fit and level."""
    flat = np.array([fit * levels + level for fit, level in models])
    columns, beta, given = zip(*models.values(), strict=True)
    intercepts = np.full((len(matrix.counts), levels), np.nan)
    intercepts.flat[flat] = given
    owners = np.repeat(flat, [part.size for part in columns])
    return collect_paths(matrix, owners, np.concatenate(columns), np.concatenate(beta), intercepts)


def join_paths(parts: list[Paths]) -> Paths:
    """The fits of all `parts`, in order."""
    if len(parts) == 1:
        return parts[0]
    shifts = np.cumsum([0] + [part.columns.size for part in parts[:-1]])
    starts = np.concatenate([part.starts + shift for part, shift in zip(parts, shifts, strict=True)])
    names = ("sizes", "intercepts", "radii", "columns", "standardized", "raw")
    joined = (np.concatenate([getattr(part, name) for part in parts]) for name in names)
    return Paths(parts[0].n_columns, starts, *joined)
