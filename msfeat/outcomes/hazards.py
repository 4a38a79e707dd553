"""Cox's partial likelihood with Breslow's ties, concordance, and the Kaplan-Meier curve.

`y` holds times, negative where censored.
"""

import numpy as np

from msfeat.arrays import Floats, Ints
from msfeat.tables import TableRow

# Of a log hazard ratio per SD. It only keeps the estimate finite where the events are in perfect order.
EFFECT_PRIOR_SD = 10.0
# A score that does worse than chance is flattened but never turned upside down.
SLOPE_PRIOR_SD, MIN_SLOPE = 5.0, 0.05
PAIRS_PER_STEP = 4_000_000


class RiskSets:
    """Who is still followed at each event."""

    def __init__(self, y: Floats) -> None:
        self.y, self.order = y, np.argsort(-np.abs(y), kind="stable")
        self.events = np.flatnonzero(y > 0)
        self.at_risk = np.searchsorted(-np.abs(y)[self.order], -y[self.events], side="right")

    def _totals(self, rows: Floats) -> Floats:
        """Rows x events: sums over the subjects at risk."""
        return rows[:, self.order].cumsum(axis=1)[:, self.at_risk - 1]

    def residuals(self) -> Floats:
        """Each subject's events less those expected of anyone followed as long (Nelson-Aalen)."""
        by_time = np.argsort(self.y[self.events], kind="stable")
        hazard = np.append(0, np.cumsum(1 / self.at_risk[by_time]))
        return (self.y > 0) - hazard[np.searchsorted(self.y[self.events][by_time], np.abs(self.y), side="right")]

    def loss(self, log_hazards: Floats) -> Floats:
        """The negative log partial likelihood of each row."""
        level = log_hazards - log_hazards.max(axis=1, keepdims=True)
        return np.sum(np.log(self._totals(np.exp(level)).clip(1e-300)) - level[:, self.events], axis=1)

    def fit(self, rows: Floats, prior_sd: float = EFFECT_PRIOR_SD) -> tuple[Floats, Floats]:
        """The log hazard ratio per unit of each row alone, and its standard error, by Newton's method."""
        sd = rows.std(axis=1).clip(1e-9)
        x, slope = (rows - rows.mean(axis=1, keepdims=True)) / sd[:, None], np.zeros(len(rows))
        for _ in range(10):
            hazard = np.exp((slope[:, None] * x).clip(-50, 50))
            total, first, second = (self._totals(hazard * x**power) for power in range(3))
            pull = np.sum(x[:, self.events] - first / total, axis=1) - slope / prior_sd**2
            information = np.sum((second / total - (first / total) ** 2).clip(0), axis=1) + prior_sd**-2
            slope += (pull / information).clip(-1, 1)
        return slope / sd, information**-0.5 / sd


def concordance(score: Floats, y: Floats, group: Ints | None = None) -> tuple[Floats, Floats]:
    """For each subject: its pairs in which the higher score has the earlier event, and all whose order is known."""
    right, pairs, events = np.zeros(y.size), np.zeros(y.size), np.flatnonzero(y > 0)
    for first in np.array_split(events, events.size * y.size // PAIRS_PER_STEP + 1):
        known = (np.abs(y) > y[first, None]) | (-y == y[first, None])
        if group is not None:
            known &= group == group[first, None]
        for total, counted in ((pairs, known), (right, known * (1 + np.sign(score[first, None] - score)) / 2)):
            total += counted.sum(axis=0)
            total[first] += counted.sum(axis=1)
    return right, pairs


def kaplan_meier(y: Floats) -> list[TableRow]:
    """From time 0, the share without an event after each time, and how many were followed up to it."""
    times, place = np.unique(np.append(0, np.abs(y)), return_inverse=True)
    leaving, events = (np.bincount(place[1:], weights, times.size) for weights in (None, y > 0))
    at_risk = leaving[::-1].cumsum()[::-1]
    columns = {
        "time": times,
        "survival": np.cumprod(1 - events / at_risk),
        "at_risk": at_risk,
        "censored": leaving - events,
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
