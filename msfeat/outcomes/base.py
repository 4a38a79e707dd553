"""What every kind of outcome can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from msfeat.arrays import Bools, Floats, Ints
from msfeat.models.settings import Loss
from msfeat.outcomes.measures import Estimate, Uncertainty
from msfeat.tables import Columns

Values = NDArray[Any]
"""The outcome of each subject, in the form that its kind gives it."""

Clear = Callable[[Floats], Floats] | None
"""Takes the nuisances out of subjects x columns, if there are any. Performance then leaves out what they predict."""


def cleared_rows(rows: Floats, clear: Clear) -> Floats:
    return clear(rows.T).T if clear else rows


class Outcome(ABC):
    """A kind of outcome. It holds no subject's value, so a model can store it; those are the argument `y`.

    Models are fitted to `targets`, and `scores` are targets x subjects. `measure` names the figure that
    `performance` gives, and `chance` is its value for a useless model.
    """

    kind: ClassVar[str]
    measure: ClassVar[str]
    measure_name: ClassVar[str]
    chance: ClassVar[float]
    # The losses that suit the targets, the usual one first.
    losses: ClassVar[tuple[Loss, ...]]
    classes: tuple[str, ...] = ()

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels that it knows, in their order. None where a label is a number."""
        return self.classes

    @abstractmethod
    def parse(self, labels: Sequence[str]) -> Values:
        """The value of each label; NaN for one that is empty or unknown."""

    @abstractmethod
    def targets(self, y: Values) -> Floats:
        """Targets x subjects: what models are fitted to, and molecules are tested against."""

    @property
    def target_names(self) -> tuple[str, ...]:
        return ("",)

    @abstractmethod
    def groups(self, y: Values) -> tuple[Ints, list[str]]:
        """A few named groups of like subjects, for figures and counts."""

    @abstractmethod
    def fold_order(self, y: Values, batch: Floats, folds: int) -> tuple[Floats, ...]:
        """What to sort by, the last key first, before subjects are dealt to folds in turn."""

    def most_folds(self, y: Values) -> int:
        """The most folds of which each has enough to test on."""
        return len(y)

    @abstractmethod
    def shortfall(self, y: Values) -> str:
        """Words such as "5 subjects, where 16 are needed", or "" if there are enough."""

    def worth(self, y: Values) -> Floats:
        """The information in each target, on the scale of n₁n₀/n for two classes."""
        return np.array([len(y) / 4])

    def calibrate(self, held_out: Floats, y: Values, clear: Clear) -> tuple[Floats, Floats, Floats]:
        """For targets x levels x subjects of linear scores: slopes, offsets, and each level's loss after them."""
        shape = held_out.shape[:2]
        errors = (held_out - self.targets(y)[:, None]).reshape(-1, len(y)).T
        loss = np.mean((clear(errors) if clear else errors) ** 2, axis=0).reshape(shape).mean(axis=0)
        return np.ones(shape), np.zeros(shape), loss

    def scores(self, calibrated: Floats) -> Floats:
        """From calibrated linear scores to what users are given."""
        return calibrated

    def pooled(self, scores: Floats, y: Values, train: Bools) -> Floats:
        """The scores of a model of the `train` subjects, made comparable with those of other folds."""
        return scores

    def threshold(self, y: Values) -> float:
        return np.nan

    def score_columns(self, scores: Floats, threshold: float) -> Columns:
        return {"score": scores[0], "predicted": scores[0]}

    @abstractmethod
    def performance(self, scores: Floats, y: Values, clear: Clear = None, within: Ints | None = None) -> float:
        """The headline figure. With `within`, only subjects of the same group are compared."""

    @abstractmethod
    def measures(
        self, scores: Floats, y: Values, threshold: float, doubt: Uncertainty, clear: Clear = None
    ) -> dict[str, Estimate]:
        """Every measure of performance, `measure` first."""

    def curves(
        self, scores: Floats, y: Values, threshold: float, doubt: Uncertainty, clear: Clear = None
    ) -> dict[str, Columns]:
        """The tables behind this kind's own figures."""
        return {}

    @abstractmethod
    def effect_unit(self, y: Values) -> float:
        """The difference in a target that an effect size refers to."""

    def effect_columns(self, log2: Floats, y: Values, clear: Clear) -> Columns:
        """This kind's own effect sizes, from subjects x molecules."""
        return {}

    @abstractmethod
    def higher_in(self, change: Floats, target: Ints) -> list[str]:
        """Who has more of a molecule, from its effect on that target."""
