"""How a model is made from a set of training subjects, and the kinds of model that inner folds choose among."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from msfeat.arrays import Bools, Floats, center_within
from msfeat.models.fitting import fit_paths
from msfeat.models.paths import Paths
from msfeat.models.settings import ModelSettings
from msfeat.study.design import Design
from msfeat.validation.features import Features, Matrices

Seed = tuple[int, ...]
Kind = Literal["sparse", "plain", "mixed", "ridge"]
"""The recipe's model; a lasso without shared factors; the mean of that and ridge; ridge. The sparsest comes first."""

# A path is fitted for each target, whereas ridge serves all at once. Beyond this many, fewer paths are fitted.
MANY_TARGETS = 12
# A study with more than so many subjects for each feature of the recipe's path can estimate many small effects, and
# afford the outcome's own loss. In a smaller one, a coarse least-squares path does as well in a third of the time.
SUBJECTS_PER_FEATURE, LARGE_SMALLEST_PENALTY, COARSE_LEVELS = 20, 0.02, 10
TEST_SUBJECTS_PER_FEATURE, LEAST_TEST_FEATURES = 5, 20
# From this correlation between partners on, clearing the pairs removes more noise than it loses subjects.
ALIKE_PARTNERS = 0.4


@dataclass(frozen=True, eq=False)
class Learner:
    """Everything that defines how a model is made. `only` settles the kind in advance."""

    features: Features
    design: Design
    model: ModelSettings
    inner_folds: int
    only: Kind | None = None

    @property
    def kinds(self) -> tuple[Kind, ...]:
        if self.only:
            return (self.only,)
        if self.model.density == "sparse" or not self.model.has_rivals:
            return ("sparse",)
        if self.model.density == "ridge":
            return ("ridge",)
        return ("sparse", "ridge") if len(self.design.targets) > MANY_TARGETS else ("sparse", "plain", "mixed", "ridge")

    @property
    def learns_between_pairs(self) -> bool:
        """Whether pairs differ in their outcomes, as survival times do, and partners are not much alike otherwise.

        A test within pairs then gains from models that also learn from those differences. No shuffle within the
        pairs changes the answer, so the test stays exact.
        """
        design, x = self.design, self.features.x
        if design.pair is None:
            return False

        def between(values: Floats) -> Floats:
            return 1 - center_within(values, design.units).var(axis=0) / values.var(axis=0).clip(1e-30)

        by_chance = design.units.max() / (len(design) - 1)
        alike = (np.median(between(x)) - by_chance) / max(1 - by_chance, 1e-9)
        return bool(between(design.targets.T).mean() > by_chance / 2 and alike < ALIKE_PARTNERS)

    def plain(self) -> "Learner":
        """The lasso on values that are neither drawn in nor freed of shared factors."""
        model, most = replace(self.model, levels=COARSE_LEVELS), len(self.design) // SUBJECTS_PER_FEATURE
        if most > self.model.max_features:
            loss = self.design.outcome.losses[0]
            model = ModelSettings(loss=loss, max_features=most, smallest_penalty=LARGE_SMALLEST_PENALTY)
        return replace(self, features=replace(self.features, expand=False), model=model, only=None)

    def for_test(self) -> "Learner":
        """With a shorter path in a small study, where more features add to the test's time but not to its power."""
        most = min(self.model.max_features, max(len(self.design) // TEST_SUBJECTS_PER_FEATURE, LEAST_TEST_FEATURES))
        return replace(self, model=replace(self.model, max_features=most)) if self.model.has_rivals else self

    def aims(self, targets: Floats, x: Matrices) -> Floats:
        """What least squares is fitted to: rows of targets without the nuisances. Other losses need the labels."""
        squares = self.model.method == "greedy" or (self.model.method, self.model.loss) == ("sparse", "square")
        if not (squares and x.adjustment.nuisances):
            return targets
        aims, own = targets.copy(), targets[:, x.train]
        aims[:, x.train] = x.own.cleared(own.T).T + own.mean(axis=1, keepdims=True)
        return aims

    def fit(self, x: Matrices, train: Bools, depth: float = 1.0) -> Paths:
        """One path per training set and target, in that order."""
        targets = self.aims(self.design.targets, x)
        y, sets = np.tile(targets, (len(train), 1)), np.repeat(train, len(targets), axis=0)
        return fit_paths(x.learned, y, sets, self.model, weights=x.weights, depth=depth, check_settings=False)
