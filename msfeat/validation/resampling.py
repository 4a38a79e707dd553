"""The permutation test of the whole classifier, and the stability of its selection."""

from dataclasses import replace
from functools import partial

import numpy as np

from msfeat.arrays import Bools, Floats, group_means
from msfeat.dictionary.factors import unit_columns
from msfeat.models.fitting import fit_paths
from msfeat.models.folds import deal_folds, training_sets
from msfeat.models.moments import column_products, column_scale
from msfeat.models.paths import Paths
from msfeat.models.ridge import ridge_coefficients
from msfeat.parallel.workers import Workers
from msfeat.study.design import Design
from msfeat.validation.contenders import centered
from msfeat.validation.features import Matrices
from msfeat.validation.findings import PermutationTest
from msfeat.validation.learner import MANY_TARGETS, Kind, Learner, Seed
from msfeat.validation.nested import Level

FOLDS = 5
# A task holds several arrays of its targets x subjects for each level, so their number of cells bounds the memory.
LABELLINGS_PER_TASK, TARGETS_PER_TASK, CELLS_PER_TASK = 50, 600, 500_000
SUBSAMPLES_PER_TASK = 50
# The test looks at the sparser half of the path, at a few points: neighbouring levels say the same.
TEST_LEVELS = 10
TEST_DEPTH = 0.5
TEST_PENALTY = 1.0
# Besag and Clifford's rule: stop once this many permutations have done as well, since p is then clearly large.
ENOUGH_EXCEEDANCES = 25
# Sharing training subjects can at most double the variance of a cross-validated statistic.
MAX_INFLATION = 2.0
# With this many subjects for each column, least squares is solved from the columns' inner products.
TALL = 2


class _PathFold:
    def __init__(self, learner: Learner, x: Matrices) -> None:
        self.learner, self.x, model = learner, x, replace(learner.model, levels=TEST_LEVELS)
        self.paths = partial(fit_paths, settings=model, weights=x.weights, depth=TEST_DEPTH, check_settings=False)
        self.rows = np.vstack([x.scored[~x.train], x.scored.mean(axis=0, dtype=np.float64).astype(x.scored.dtype)])

    def _fit(self, aims: Floats) -> Paths:
        return self.paths(self.x.learned, aims, np.tile(self.x.train, (len(aims), 1)))

    def scores(self, targets: Floats) -> Floats:
        """Targets x levels x held-out subjects, about the mean of all subjects."""
        own = self._fit(self.learner.aims(targets, self.x)).scores(self.rows)
        return own[..., :-1] - own[..., -1:]


class _TallFold(_PathFold):
    """Least squares sees only inner products, so as many `stand_ins` as there are columns can replace the subjects."""

    def __init__(self, learner: Learner, x: Matrices) -> None:
        super().__init__(learner, x)
        z = x.learned[x.train] - x.learned[x.train].mean(axis=0, dtype=np.float64)
        sd = np.sqrt(np.einsum("ij,ij->j", z, z) / len(z))
        scale = column_scale(sd, 1.0)
        power, axes = np.linalg.eigh(z.T @ z * np.outer(scale, scale) / len(z))
        kept = max(int(np.count_nonzero(power > 1e-12)), 1)
        root, axes = np.sqrt(power[-kept:].clip(1e-12)), axes[:, -kept:] * kept**0.5
        self.stand_ins, self.to_stand_ins = (axes * root).T * sd, axes / root * scale[:, None] / len(z)

    def _fit(self, aims: Floats) -> Paths:
        x = self.x
        aims = column_products(x.learned, (aims - aims[:, x.train].mean(axis=1, keepdims=True)) * x.train)
        y = aims @ self.to_stand_ins
        return self.paths(self.stand_ins, y, np.ones(y.shape, bool), fit_intercept=False)


class _RidgeFold:
    """Ridge is linear in the targets, so one solution serves every labelling."""

    def __init__(self, x: Matrices) -> None:
        self.x, z = x, centered(x.learned[x.train], x.own)
        self.solution = ridge_coefficients(z, None, x.weights, [TEST_PENALTY])[0].T
        self.rows = (x.scored[~x.train] - x.scored.mean(axis=0)).T

    def scores(self, targets: Floats) -> Floats:
        own = targets[:, self.x.train].astype(self.rows.dtype)
        return np.linalg.multi_dot([own, self.solution, self.rows])[:, None]


def tests_by_ridge(kinds: tuple[Kind, ...], targets: int) -> bool:
    return kinds == ("ridge",) or ("ridge" in kinds and targets > MANY_TARGETS)


def _folds(learner: Learner, seed: Seed) -> list[_PathFold | _RidgeFold]:
    """One split serves all labellings, so it must not know the true one. Rows are scored without the nuisances."""
    design, ridge = learner.design, tests_by_ridge(learner.kinds, len(learner.design.targets))
    features = (learner.plain() if ridge else learner).features
    whole = features.matrices(np.ones(len(design), dtype=bool), design.matched)
    fold = deal_folds(design.units, [group_means(design.blocks, design.units)], FOLDS, np.random.default_rng(seed))
    taught = features.matrices(whole.train, design.adjustment) if learner.learns_between_pairs else whole
    each = (replace(taught, scored=whole.learned, train=train).cleared() for train in training_sets(fold))
    model = learner.model
    squares = (model.method, model.loss, model.sparsity) == ("sparse", "square", None)
    path_fold = _TallFold if squares and len(design) >= TALL * whole.weights.size else _PathFold
    return [_RidgeFold(x) if ridge else path_fold(learner, x) for x in each]


def _held_out_correlations(design: Design, folds: list[_PathFold | _RidgeFold], seeds: list[Seed]) -> Floats:
    """Labellings x levels: how well held-out scores follow the outcome, given the nuisances. Labelling 0 is true."""
    orders = [design.shuffle(np.random.default_rng(seed)) if seed[-1] else np.arange(len(design)) for seed in seeds]
    targets = np.concatenate([design.targets[:, order] for order in orders])
    tested = np.concatenate([np.flatnonzero(~fold.x.train) for fold in folds])
    held_out = np.concatenate([fold.scores(targets) for fold in folds], axis=-1)[..., np.argsort(tested)]
    outcome = centered(targets.T, design.matched).T[:, None]
    own, contrast = (unit_columns(one.T).T for one in (held_out, outcome))
    r = np.sum(own * contrast, axis=-1)
    # Scaled by the sandwich variance, so that a class which merely varies more does not pass for a different one.
    errors = (contrast * (own - r[..., None] * contrast)) ** 2
    spread = len(design) * errors.sum(axis=-1)
    each = r / np.sqrt(r**2 + spread).clip(1e-9)
    return each.reshape(len(seeds), len(design.targets), -1).mean(axis=1)


def permutation_test(learner: Learner, permutations: int, seed: Seed, workers: Workers) -> PermutationTest:
    """Repeat standardization, selection and fitting with the labels permuted within blocks.

    The statistic is the best held-out correlation along the path, so it needs no tuning and is computed in
    the very same way for the true labels and the permuted ones.
    """
    design = learner.design
    folds = _folds(learner, seed)
    seeds = [(*seed, labelling) for labelling in range(permutations + 1)]
    step = int(
        np.clip(min(TARGETS_PER_TASK, CELLS_PER_TASK // len(design)) // len(design.targets), 1, LABELLINGS_PER_TASK)
    )
    tasks = [seeds[start : start + step] for start in range(0, len(seeds), step)]
    parts = []
    for part in workers.map(partial(_held_out_correlations, design, folds), tasks, "Permuting labels"):
        parts.append(part)
        best = np.concatenate(parts).max(axis=1)
        exceedances = np.flatnonzero(best[1:] >= best[0] - 1e-6)
        if exceedances.size >= ENOUGH_EXCEEDANCES:
            p = ENOUGH_EXCEEDANCES / (exceedances[ENOUGH_EXCEEDANCES - 1] + 1)
            break
    else:
        p = (exceedances.size + 1) / (permutations + 1)
    freedom = (design.matched.freedom + 1) * max(len(design.targets) - 1, 1)
    inflation = np.clip(freedom * np.concatenate(parts)[1:, -1].var(), 1, MAX_INFLATION)
    return PermutationTest(float(best[0]), best[1:], float(p), float(inflation))


def _selected(learner: Learner, x: Matrices, level: int, train: Bools) -> Bools:
    paths = learner.fit(x, train, depth=(level + 1) / learner.model.levels)
    return np.logical_or.reduce(paths.selected(level).reshape(len(train), -1, x.weights.size), axis=1)


def stability(learner: Learner, level: Level, molecules: int, subsamples: int, seed: Seed, workers: Workers) -> Floats:
    """The share of random halves of the subjects in which each molecule is selected."""
    learner, rng = learner.plain() if level.plain else learner, np.random.default_rng(seed)
    halves = np.concatenate([learner.design.training_sets(2, rng) for _ in range(-(-subsamples // 2))])
    x = learner.features.matrices(np.ones(len(learner.design), dtype=bool), learner.design.adjustment)
    tasks = [halves[start : start + SUBSAMPLES_PER_TASK] for start in range(0, len(halves), SUBSAMPLES_PER_TASK)]
    selected = np.concatenate(list(workers.map(partial(_selected, learner, x, level.index), tasks, "Subsampling")))
    half, column = np.nonzero(selected)
    chosen = np.zeros((len(halves), molecules + 1), dtype=bool)
    chosen[half, learner.features.column_molecule[column]] = True
    return chosen[:, :-1].mean(axis=0)
