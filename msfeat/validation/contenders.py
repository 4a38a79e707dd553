"""One training set's models of each kind, each tuned and calibrated on the same inner folds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from msfeat.arrays import Bools, Floats
from msfeat.models.folds import held_out_scores
from msfeat.models.paths import Paths, Solution, join_paths
from msfeat.models.ridge import ridge_coefficients
from msfeat.study.design import Design
from msfeat.study.nuisances import Adjustment
from msfeat.validation.features import Matrices
from msfeat.validation.learner import Learner
from msfeat.validation.scorer import Scorer, joined, mean_of

RIDGE_PENALTIES = (5.0, 0.7, 0.1, 0.01)
# Scores that do no better than chance are flattened to this share, but never turned upside down.
LEAST_STRETCH = 0.05
# The losses of two models differ by chance by about this share of a useless one's, over the root of the subjects.
AS_GOOD = 0.4
# Values that were cleared together tell of each other's labels. That inflates the inner folds' scores once the
# nuisances use up this share of the subjects, as many small batches do.
LEAKING_SHARE = 0.05


@dataclass(frozen=True, eq=False)
class Folded:
    """A training set and its inner training sets, in that order (sets x subjects), and the first one's design."""

    sets: Bools
    design: Design

    @property
    def train(self) -> Bools:
        return self.sets[0]

    def held_out(self, scores: Floats) -> Floats:
        """From inner sets x targets x levels x subjects to targets x levels x training subjects."""
        return held_out_scores(scores, ~self.sets[1:])[:, :, self.train]

    @cached_property
    def _useless_loss(self) -> float:
        design = self.design
        constant = np.repeat(design.targets.mean(axis=1)[:, None, None], len(design), axis=2)
        return design.outcome.calibrate(constant, design.y, design.clear)[2][0]

    def first_as_good(self, losses: Floats) -> int:
        """Of models in order of density, the first whose loss is within a standard error of the best."""
        if losses.size == 1:
            return 0
        return int(np.argmax(losses <= losses.min() + AS_GOOD * self._useless_loss / np.sqrt(len(self.design))))


def folded(learner: Learner, train: Bools, rng: np.random.Generator) -> Folded:
    design = learner.design.select(train)
    inner = design.training_sets(learner.inner_folds, rng)
    sets = np.tile(train, (1 + len(inner), 1))
    if len(inner) > 1:
        sets[1:, train] = inner
    return Folded(sets, design)


@dataclass(frozen=True, eq=False)
class Contender:
    """A calibrated model of the columns of `x`, with its inner folds' `held_out` linear scores, and its kind's loss.

    One that lies on a path has its `level` there, and a solution per target.
    """

    x: Matrices
    scorer: Scorer
    held_out: Floats
    loss: float
    level: int = 0
    solutions: tuple[Solution, ...] = ()


def _paths(learner: Learner, x: Matrices, sets: Bools) -> Paths:
    if not x.adjustment.nuisances or x.own.freedom + 1 >= (1 - LEAKING_SHARE) * x.train.sum():
        return learner.fit(x, sets)
    return join_paths([learner.fit(replace(x, train=train).cleared(), train[None]) for train in sets])


def path_contenders(learner: Learner, x: Matrices, folds: list[Folded], sparing: bool = False) -> Iterator[Contender]:
    """For each training set, the best level of the learner's path or, if `sparing`, the first as good."""
    paths = _paths(learner, x, np.concatenate([own.sets for own in folds]))
    targets, start = len(learner.design.targets), 0
    scores = paths.scores(x.scored).reshape(-1, targets, paths.n_levels, len(x.scored))
    for own in folds:
        fits, design = range(start * targets, (start + 1) * targets), own.design
        held_out = own.held_out(scores[start + 1 : start + len(own.sets)])
        slopes, offsets, loss = design.outcome.calibrate(held_out, design.y, design.clear)
        # The empty model is never chosen: it would score every subject alike, whatever the data show.
        loss = np.where(paths.sizes[fits].any(axis=0) | ~paths.sizes[fits].any(), loss, np.inf)
        level = own.first_as_good(loss) if sparing else int(loss.argmin())
        solutions, slope, offset = (
            tuple(paths.solution(fit, level) for fit in fits),
            slopes[:, level],
            offsets[:, level],
        )
        calibrated = slope[:, None] * held_out[:, level] + offset[:, None]
        yield Contender(x, joined(solutions).rescaled(slope, offset), calibrated, loss.min(), level, solutions)
        start += len(own.sets)


def centered(values: Floats, adjustment: Adjustment) -> Floats:
    """Subjects x columns without their means and nuisances."""
    if not adjustment.nuisances:
        return values - values.mean(axis=0, dtype=np.float64).astype(values.dtype)
    return adjustment.cleared(values)


def stretch(held_out: Floats, design: Design) -> tuple[Floats, Floats]:
    """For targets x levels x subjects of scores around 0: each level's best factor, and its covariance per SD."""
    scores = centered(held_out.reshape(-1, len(design)).T, design.adjustment).T.reshape(held_out.shape)
    product, square = np.einsum("tln,tn->l", scores, design.targets), np.einsum("tln,tln->l", scores, scores) + 1e-30
    return (product / square).clip(LEAST_STRETCH), product / np.sqrt(square)


def _calibrated(x: Matrices, scorer: Scorer, held_out: Floats, design: Design) -> Contender:
    slope, offset, loss = design.outcome.calibrate(held_out[:, None], design.y, design.clear)
    return Contender(x, scorer.rescaled(slope[:, 0], offset[:, 0]), slope * held_out + offset, loss[0])


def _mean(x: Floats, rows: Bools) -> Floats:
    return (rows / rows.sum()).astype(x.dtype) @ x


def ridge_contender(learner: Learner, x: Matrices, own: Folded) -> Contender:
    """Each inner set is cleared by itself, since a dense model would read the held-out labels from what is left."""
    targets = learner.design.targets
    both = np.empty((len(x.learned), x.weights.size + len(targets)), x.learned.dtype)
    np.concatenate([x.learned, targets.T - targets.mean(axis=1)], axis=1, out=both)

    def fit(train: Bools, penalties: tuple[float, ...]) -> Floats:
        cleared = centered(both[train], x.adjustment.select(train))
        return ridge_coefficients(cleared[:, : x.weights.size], cleared[:, x.weights.size :], x.weights, penalties)

    held_out = np.zeros((len(targets), len(RIDGE_PENALTIES), len(own.design)))
    for train in own.sets[1:]:
        rows = x.scored[own.train & ~train] - _mean(x.scored, train)
        held_out[:, :, ~train[own.train]] = (rows @ fit(train, RIDGE_PENALTIES)).transpose(2, 0, 1)
    factors, merit = stretch(held_out, own.design)
    level, means = int(merit.argmax()), own.design.targets.mean(axis=1)
    coefficients = factors[level] * fit(own.train, RIDGE_PENALTIES[level : level + 1])[0].T.astype(np.float64)
    scorer = Scorer(np.arange(x.weights.size), coefficients, means - coefficients @ _mean(x.scored, own.train))
    return _calibrated(x, scorer, factors[level] * held_out[:, level] + means[:, None], own.design)


def mixed_contender(lasso: Contender, ridge: Contender, own: Folded) -> Contender:
    """A few large coefficients among many small ones, as in an elastic net, at no further cost."""
    scorer, held_out = mean_of(lasso.scorer, ridge.scorer), (lasso.held_out + ridge.held_out) / 2
    return _calibrated(ridge.x, scorer, held_out, own.design)
