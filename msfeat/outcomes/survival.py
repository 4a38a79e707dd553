"""The time to an event, which for some subjects is known only to exceed their follow-up."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from msfeat.arrays import Floats, Ints, codes
from msfeat.io.sheets.numerals import to_number
from msfeat.outcomes import hazards
from msfeat.outcomes.base import Clear, Outcome, Values, cleared_rows
from msfeat.outcomes.measures import Z_95, Estimate, Uncertainty, concordance_interval, share_in_order
from msfeat.tables import Columns, from_rows

MIN_EVENTS, MIN_SUBJECTS = 10, 16
RISK_GROUPS = ("Low risk", "Middle risk", "High risk")
# Keeps the sign of a time of zero.
_INSTANT = 1e-12


@dataclass(frozen=True)
class Survival(Outcome):
    """`y` is the time, negative if it is censored; a label such as `12.5+` is censored.

    The target is the martingale residual, whose correlation with a molecule is the log-rank score. A model's score
    is the logarithm of a subject's hazard relative to the study's average.
    """

    kind, measure, measure_name, chance = "survival", "c_index", "C-index", 0.5
    losses = ("square",)

    def parse(self, labels: Sequence[str]) -> Values:
        time = np.array([to_number(label.removesuffix("+"), ".") for label in labels], dtype=float)
        return np.where([label.endswith("+") for label in labels], -1, 1) * np.maximum(time, _INSTANT)

    def targets(self, y: Values) -> Floats:
        return hazards.RiskSets(y).residuals()[None]

    def groups(self, y: Values) -> tuple[Ints, list[str]]:
        middle = np.median(y[y > 0]) if (y > 0).any() else 0.0
        present, group = np.unique(np.where(y < 0, 0, np.where(y > middle, 1, 2)), return_inverse=True)
        return group, [("no event", f"event after {middle:.3g}", f"event by {middle:.3g}")[i] for i in present]

    def fold_order(self, y: Values, batch: Floats, folds: int) -> tuple[Floats, ...]:
        return np.floor(codes(y) / folds), np.sign(y)

    def most_folds(self, y: Values) -> int:
        return max(int(np.sum(y > 0)), 2)

    def shortfall(self, y: Values) -> str:
        few = np.sum(y > 0) < MIN_EVENTS or len(y) < MIN_SUBJECTS
        return f"{np.sum(y > 0)} events in {len(y)} subjects, where {MIN_EVENTS} in {MIN_SUBJECTS} are needed" * bool(
            few
        )

    def worth(self, y: Values) -> Floats:
        return np.array([np.sum(y > 0) / 4])

    def calibrate(self, held_out: Floats, y: Values, clear: Clear) -> tuple[Floats, Floats, Floats]:
        """By Cox's model of each level's scores, whose partial likelihood is the loss."""
        risks, scores = hazards.RiskSets(y), cleared_rows(held_out[0], clear)
        slope = risks.fit(scores, hazards.SLOPE_PRIOR_SD)[0].clip(hazards.MIN_SLOPE)
        return slope[None], -slope[None] * held_out.mean(axis=-1), risks.loss(slope[:, None] * scores) / len(y)

    def performance(self, scores: Floats, y: Values, clear: Clear = None, within: Ints | None = None) -> float:
        """Harrell's concordance, of what the nuisances do not explain of the scores."""
        return share_in_order(*hazards.concordance(cleared_rows(scores, clear)[0], y, within))

    def measures(
        self, scores: Floats, y: Values, threshold: float, doubt: Uncertainty, clear: Clear = None
    ) -> dict[str, Estimate]:
        own = cleared_rows(scores, clear)
        (slope,), (error,) = hazards.RiskSets(y).fit(own / max(own.std(), 1e-12))
        reach = Z_95 * error * doubt.inflation**0.5
        return {
            "c_index": concordance_interval(*hazards.concordance(own[0], y), int(np.sum(y > 0)), doubt),
            "hazard_ratio": Estimate(*np.exp(slope + np.array([0, -reach, reach]))),
        }

    def curves(
        self, scores: Floats, y: Values, threshold: float, doubt: Uncertainty, clear: Clear = None
    ) -> dict[str, Columns]:
        own = cleared_rows(scores, clear)[0]
        third = np.searchsorted(np.quantile(own, [1 / 3, 2 / 3]), own)
        rows = [
            {"group": RISK_GROUPS[i]} | row for i in np.unique(third) for row in hazards.kaplan_meier(y[third == i])
        ]
        return {"kaplan_meier": from_rows(rows)}

    def effect_unit(self, y: Values) -> float:
        return float(self.targets(y).std())

    def effect_columns(self, log2: Floats, y: Values, clear: Clear) -> Columns:
        """The hazard ratio for twice the amount."""
        slope, error = hazards.RiskSets(y).fit(cleared_rows(log2.T, clear))
        ends = {"": 0, "_low": -Z_95, "_high": Z_95}
        return {f"hazard_ratio{end}": np.exp((slope + z * error).clip(-50, 50)) for end, z in ends.items()}

    def higher_in(self, change: Floats, target: Ints) -> list[str]:
        return ["high risk" if value > 0 else "low risk" for value in change]
