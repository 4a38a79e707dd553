"""Nested cross-validation. Whatever sees a label sees only the training subjects of its fold."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from msfeat.arrays import Bools, Floats, Ints
from msfeat.models.paths import Solution
from msfeat.parallel.workers import Workers
from msfeat.study.design import Design
from msfeat.validation.contenders import Contender, Folded, folded, mixed_contender, path_contenders, ridge_contender
from msfeat.validation.features import Expansion
from msfeat.validation.learner import Kind, Learner, Seed
from msfeat.validation.scorer import Scorer

__all__ = ["CrossValidation", "Learner", "Level", "Seed", "Tuned", "cross_validate", "pooled", "split", "tune"]

# Training sets that share one matrix are fitted together, in batches that do not depend on the workers.
SETS_PER_TASK = 10


@dataclass(frozen=True)
class Level:
    """A place on the recipe's path, or on that of the `plain` lasso."""

    index: int
    plain: bool = False


@dataclass(frozen=True, eq=False)
class Tuned:
    """The model that a training set's inner folds chose, and its `scores`: targets x held-out subjects.

    `level`, `solutions` (one per target) and `molecules` are those of the best sparse model, whichever `kind` won.
    `strength` is the size of each of those molecules' standardized coefficients.
    """

    kind: Kind
    scores: Floats
    scorer: Scorer
    expansion: Expansion | None
    level: Level
    solutions: tuple[Solution, ...]
    molecules: Ints
    strength: Floats


def _selected(learner: Learner, solutions: tuple[Solution, ...]) -> tuple[Ints, Floats]:
    columns = np.concatenate([np.zeros(0, int), *(one.columns for one in solutions)])
    sizes = np.concatenate([np.zeros(0), *(np.abs(one.standardized) for one in solutions)])
    molecules, place = np.unique(learner.features.column_molecule[columns], return_inverse=True)
    return molecules, np.bincount(place, sizes).astype(float)


def _chosen(learner: Learner, found: dict[Kind, Contender], own: Folded) -> Tuned:
    kind = learner.kinds[own.first_as_good(np.array([found[kind].loss for kind in learner.kinds]))]
    x, scorer = found[kind].x, found[kind].scorer
    scorer = replace(scorer, center=x.scored.mean(axis=0, dtype=np.float64, where=own.train[:, None])[scorer.columns])
    scores = own.design.outcome.scores(scorer.linear(x.scored[~own.train]))
    plain = kind == "plain" or ("sparse" not in found and "plain" in found)
    sparse = found.get("plain" if plain else "sparse", found[kind])
    selected = _selected(learner.plain() if plain else learner, sparse.solutions)
    return Tuned(kind, scores, scorer, x.expansion, Level(sparse.level, plain), sparse.solutions, *selected)


def _tune_task(learner: Learner, task: tuple[Bools, Seed]) -> list[Tuned]:
    trains, seed = task
    rng, kinds, adjustment = np.random.default_rng(seed), set(learner.kinds), learner.design.adjustment
    folds = [folded(learner, train, rng) for train in trains]
    found: dict[Kind, list[Contender]] = {}
    if "sparse" in kinds:
        found["sparse"] = list(path_contenders(learner, learner.features.matrices(trains[0], adjustment), folds))
    if kinds != {"sparse"}:
        plain = learner.plain()
        x = plain.features.matrices(trains[0], adjustment)
        if kinds & {"plain", "mixed"}:
            found["plain"] = list(path_contenders(plain, x, folds, sparing=True))
        if kinds & {"ridge", "mixed"}:
            found["ridge"] = [ridge_contender(plain, x, own) for own in folds]
        if "mixed" in kinds:
            found["mixed"] = list(map(mixed_contender, found["plain"], found["ridge"], folds))
    return [_chosen(learner, {kind: each[i] for kind, each in found.items()}, own) for i, own in enumerate(folds)]


def tune(learner: Learner, trains: Bools, seed: Seed, workers: Workers, stage: str = "") -> list[Tuned]:
    """Tune and fit a model on each of the training sets (sets x subjects)."""
    step = 1 if learner.features.expand or learner.design.nuisances else SETS_PER_TASK
    tasks = [(trains[start : start + step], (*seed, start)) for start in range(0, len(trains), step)]
    return [tuned for part in workers.map(partial(_tune_task, learner), tasks, stage) for tuned in part]


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """Tuned models, one for each of `trains`, which is repeats x folds x subjects."""

    design: Design
    trains: Bools
    tuned: list[Tuned]

    def scores(self) -> Floats:
        """Repeats x targets x subjects of held-out scores."""
        return pooled(self.design, self.trains, [tuned.scores for tuned in self.tuned])


def pooled(design: Design, trains: Bools, scores: list[Floats]) -> Floats:
    """Repeats x targets x subjects, from each fold's scores of its held-out subjects."""
    repeats, folds, subjects = trains.shape
    together = np.empty((repeats, len(design.targets), subjects))
    for i, (train, own) in enumerate(zip(trains.reshape(-1, subjects), scores, strict=True)):
        together[i // folds][:, ~train] = design.outcome.pooled(own, design.y, train)
    return together


def split(design: Design, folds: int, repeats: int, seed: Seed) -> Bools:
    """Repeats x folds x subjects of training sets. A small class limits the folds, so that each has some of it."""
    folds = min(folds, design.outcome.most_folds(design.y))
    rng = np.random.default_rng(seed)
    return np.array([design.training_sets(folds, rng) for _ in range(repeats)])


def cross_validate(learner: Learner, trains: Bools, seed: Seed, workers: Workers, stage: str = "") -> CrossValidation:
    return CrossValidation(
        learner.design, trains, tune(learner, trains.reshape(-1, trains.shape[-1]), seed, workers, stage)
    )
