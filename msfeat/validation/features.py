"""The matrix that the classifier sees, and the part of it that is learned anew in every fold."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from msfeat.arrays import Bools, Floats, Ints, row_blocks
from msfeat.dictionary.factors import SharedFactors, fit_factors, outlier_limits
from msfeat.study.nuisances import Adjustment

# Covariates enter the joint model nearly unpenalized.
COVARIATE_WEIGHT = 5.0
# Limits, shared factors and references are known well enough from so many subjects.
ENOUGH_SUBJECTS = 4000


def enough_of(subjects: Ints, most: int = ENOUGH_SUBJECTS) -> Ints:
    """All of them, or of very many a fixed random choice, in their order."""
    return subjects if subjects.size <= most else np.sort(np.random.default_rng(0).choice(subjects, most, False))


@dataclass(frozen=True, eq=False)
class Expansion:
    """Draws outliers in, and puts beside each column what it has apart from the shared factors."""

    low: Floats
    high: Floats
    factors: SharedFactors

    def apply(self, x: Floats) -> Floats:
        x = x.clip(self.low, self.high)
        return np.hstack([x, self.factors.removed(x)])


@dataclass(frozen=True, eq=False)
class Features:
    """Subjects x columns, with each column's weight after standardization and its molecule (-1 for none).

    `corrected` is `x` without the batch effects that replicates show. Models learn from it, but are tested on
    `x`, since the batch of a new subject is unknown.
    """

    x: Floats
    weights: Floats
    molecule: Ints
    expand: bool = False
    covariates: Floats | None = None
    corrected: Floats | None = None

    @classmethod
    def plain(cls, x: Floats) -> "Features":
        return cls(x, np.ones(x.shape[1]), np.arange(x.shape[1]))

    @property
    def column_molecule(self) -> Ints:
        """The molecule of each column of `matrices`."""
        extra = 0 if self.covariates is None else self.covariates.shape[1]
        return np.append(np.tile(self.molecule, 1 + self.expand), np.full(extra, -1))

    def _columns(self, x: Floats, expansion: Expansion | None) -> Floats:
        """In single precision, and made in blocks, since a large study has no room for several copies."""
        width = x.shape[1] * (2 if expansion else 1)
        columns = np.empty((len(x), self.column_molecule.size), np.float32, order="F")
        for rows in row_blocks(len(x), columns.size):
            columns[rows, :width] = expansion.apply(x[rows]) if expansion else x[rows]
        if self.covariates is not None:
            columns[:, width:] = self.covariates
        return columns

    def matrices(self, train: Bools, adjustment: Adjustment) -> "Matrices":
        """Every subject's row, as learned from the `train` subjects alone."""
        weights, expansion = self.weights, None
        if self.expand:
            x = self.x[enough_of(np.flatnonzero(train))]
            low, high = outlier_limits(x)
            expansion = Expansion(low, high, fit_factors(x.clip(low, high, out=x)))
            # Without factors the second copy would only repeat the first.
            weights = np.append(weights, weights * bool(expansion.factors.loadings.size))
        if self.covariates is not None:
            weights = np.append(weights, np.full(self.covariates.shape[1], COVARIATE_WEIGHT))
        scored = self._columns(self.x, expansion)
        learned = scored if self.corrected is None else self._columns(self.corrected, expansion)
        return Matrices(learned, scored, weights, expansion, train, adjustment).cleared()


@dataclass(frozen=True, eq=False)
class Matrices:
    """A model is `learned` from the `train` subjects, cleared of the nuisances, and `scored` on values as measured."""

    learned: Floats
    scored: Floats
    weights: Floats
    expansion: Expansion | None
    train: Bools
    adjustment: Adjustment

    @cached_property
    def own(self) -> Adjustment:
        """That of the training subjects alone: to clear them with the others would carry those into the model."""
        return self.adjustment.select(self.train)

    def cleared(self) -> "Matrices":
        if not self.adjustment.nuisances:
            return self
        learned = self.learned.copy("F")
        learned[self.train] = self.own.cleared(learned[self.train]) + self.scored[self.train].mean(axis=0)
        return replace(self, learned=learned)
