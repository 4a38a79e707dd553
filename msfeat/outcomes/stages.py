"""Classes that are steps of one scale, such as the stages of a tumour."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from msfeat.arrays import Floats, Ints
from msfeat.outcomes import curves
from msfeat.outcomes.base import Clear, Outcome, Values, cleared_rows
from msfeat.outcomes.classes import MIN_CLASS_SUBJECTS, Classes
from msfeat.outcomes.measures import Estimate, Uncertainty, concordance_interval, proportion, share_in_order
from msfeat.outcomes.platt import MIN_SLOPE
from msfeat.tables import Columns

# Expected stages crowd towards the middle, so the first and last would seldom be named. Scores are therefore spread
# as widely as the stages are, but by this factor at most, so that a useless model names no extreme.
MAX_SPREADING = 2.0


def _concordance(score: Floats, y: Values, group: Ints | None = None) -> tuple[Floats, Floats]:
    """For each subject: its pairs with another stage in which the later one scores higher, and all such pairs."""
    right, pairs = np.zeros((2, len(y)))
    for own in [np.ones(len(y), bool)] if group is None else (group == one for one in np.unique(group)):
        for stage in np.unique(y[own]):
            theirs, others = np.sort(score[own & (y == stage)]), own & (y != stage)
            below = (theirs.searchsorted(score[others]) + theirs.searchsorted(score[others], "right")) / 2
            right[others] += np.where(y[others] > stage, below, theirs.size - below)
            pairs[others] += theirs.size
    return right, pairs


@dataclass(frozen=True)
class Stages(Outcome):
    """`y` numbers the `stages` from 1. That number is the one target, so molecules are tested for a trend.

    A score lies on the same scale, and names the nearest stage.
    """

    stages: tuple[str, ...]

    kind, measure, measure_name, chance = "stages", "auc", "AUC", 0.5
    losses = ("square",)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.stages

    def parse(self, labels: Sequence[str]) -> Values:
        return Classes(self.stages).parse(labels) + 1

    def targets(self, y: Values) -> Floats:
        return y[None].astype(np.float64)

    def groups(self, y: Values) -> tuple[Ints, list[str]]:
        return y.astype(int) - 1, list(self.stages)

    def fold_order(self, y: Values, batch: Floats, folds: int) -> tuple[Floats, ...]:
        return batch, y

    def shortfall(self, y: Values) -> str:
        """However the stages are cut in two, the best cut must leave as many on each side as two classes need."""
        below = np.bincount(y.astype(int)).cumsum()
        smaller = int(np.minimum(below, len(y) - below).max())
        return f"{smaller} subjects in its lower or upper stages, where {MIN_CLASS_SUBJECTS} are needed" * (
            smaller < MIN_CLASS_SUBJECTS
        )

    def calibrate(self, held_out: Floats, y: Values, clear: Clear) -> tuple[Floats, Floats, Floats]:
        rows = cleared_rows(np.vstack([y, held_out[0]]), clear)
        rows = rows - rows.mean(axis=1, keepdims=True)
        stage, scores, spread = rows[0], rows[1:], np.mean(rows**2, axis=1) + 1e-9
        slope = (scores @ stage / len(y) / (spread[1:] + 1e-3 * spread[0])).clip(MIN_SLOPE)
        loss = np.mean((stage - slope[:, None] * scores) ** 2, axis=1)
        slope /= (slope * np.sqrt(spread[1:] / spread[0])).clip(1 / MAX_SPREADING, 1)
        return slope[None], y.mean() - slope * held_out.mean(axis=-1), loss

    def _nearest(self, scores: Floats) -> Ints:
        return np.rint(np.nan_to_num(scores[0])).clip(1, len(self.stages)).astype(int)

    def score_columns(self, scores: Floats, threshold: float) -> Columns:
        named = np.array(self.stages)[self._nearest(scores) - 1]
        return {"score": scores[0], "predicted": np.where(np.isnan(scores[0]), "", named)}

    def performance(self, scores: Floats, y: Values, clear: Clear = None, within: Ints | None = None) -> float:
        """How often, of two subjects in different stages, the later one scores higher. For two, that is the AUC."""
        return share_in_order(*_concordance(cleared_rows(scores, clear)[0], y, within))

    def measures(
        self, scores: Floats, y: Values, threshold: float, doubt: Uncertainty, clear: Clear = None
    ) -> dict[str, Estimate]:
        steps, alike = np.abs(self._nearest(scores) - y), np.ones(len(y))
        return {
            "auc": concordance_interval(*_concordance(cleared_rows(scores, clear)[0], y), len(y), doubt),
            "accuracy": proportion(steps == 0, alike, doubt.inflation),
            "within_one_stage": proportion(steps <= 1, alike, doubt.inflation),
        }

    def curves(
        self, scores: Floats, y: Values, threshold: float, doubt: Uncertainty, clear: Clear = None
    ) -> dict[str, Columns]:
        return {"confusion": curves.confusion(y.astype(int) - 1, self._nearest(scores) - 1, self.stages)}

    def effect_unit(self, y: Values) -> float:
        return 1.0

    def higher_in(self, change: Floats, target: Ints) -> list[str]:
        return ["later stages" if value > 0 else "earlier stages" for value in change]
