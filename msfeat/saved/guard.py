"""What a model knows of the subjects that it was trained for."""

from dataclasses import dataclass, field, replace

import numpy as np

from msfeat.arrays import Bools, Floats
from msfeat.dictionary.dictionary import Dictionary

# What it means when each of the guard's measures is beyond its limit.
FAULTS = (
    "its amounts are far from those of the training subjects",
    "its pattern of peaks is not that of the training subjects",
    "its peaks are too even, as those of noise or of logarithms are",
    "it lacks many of the usual molecules",
    "it lacks molecules on which the score rests",
    "it is like none of the model's classes",
)
OTHER_POWER = "its tall and low peaks are in the wrong proportion, as in a table of roots or of other logarithms"
# The limit of `Guard.power` is this many times that of nearly all training spectra. It always allows a contrast that
# is a third higher or a quarter lower, as on another plate.
POWER_SHARE, POWER_MARGIN, LEAST_POWER_LIMIT = 0.97, 1.5, 0.3
# Where peaks differ more between subjects than from each other, one row could not even show roots.
UNTELLING_POWER_LIMIT = 0.69
# Tables whose cells differ by such a factor have another unit. A whole table this far from the usual power has
# another scale in any unit.
OTHER_UNIT, OTHER_UNIT_OF_LOGS, OTHER_TABLE_POWER = 2.5, 1.25, 0.4


def profiles(dictionary: Dictionary, amounts: Floats) -> tuple[Floats, Bools]:
    """Rows x molecules as the guard sees them, and which of them are absent.

    Square roots let the tall peaks count most, and they tell one kind of sample from another. An empty cell among
    logarithms repeats its row's lowest value.
    """
    pooled = dictionary.pool(amounts)
    if dictionary.logged:
        lowest = amounts == amounts.min(axis=1, keepdims=True)
        return pooled, lowest[:, dictionary.main] & (lowest.sum(axis=1, keepdims=True) > 1)
    return np.sqrt(pooled.clip(0)), (amounts <= dictionary.peaks.noise)[:, dictionary.main]


def _unlikeness(rows: Floats, centers: Floats) -> Floats:
    """From 0 for a row that is a multiple of a center to 1 for one at right angles to all."""
    rows, centers = (one / np.linalg.norm(one, axis=1, keepdims=True).clip(1e-30) for one in (rows, centers))
    return np.sqrt((1 - (rows @ centers.T).max(axis=1)).clip(0))


def _evenness(x: Floats) -> Floats:
    """High where a row's tallest molecules hardly rise above its middle one. Empty ones do not count."""
    ordered, count = np.sort(x, axis=1)[:, ::-1], (x > 0).sum(axis=1, keepdims=True)
    top, middle = np.take_along_axis(ordered, count // np.array([20, 2]), axis=1).clip(1e-30).T
    return 1 / np.log(top / middle).clip(1e-3)


@dataclass(frozen=True, eq=False)
class Guard:
    """Tells how unusual a new spectrum is. It holds only means over several subjects.

    `centers` are the mean `profiles` of groups of like outcome, and `variance` is that within the groups. `common`
    weighs the molecules by how seldom they are absent, and the rows of `importance` by their part in the model
    and in its panel; each sums to 1. `limits` has an entry for each of FAULTS, and `power_limit` is that of
    `power`. `unit` is the mean cell of a typical row of the training table. `label` and `merged` say how the run read
    its labels.
    """

    centers: Floats
    variance: Floats
    common: Floats
    importance: Floats
    subjects: int
    limits: Floats = field(default_factory=lambda: np.full(len(FAULTS), np.inf))
    label: str | None = None
    merged: dict[str, tuple[str, ...]] | None = None
    power_limit: float = np.inf
    usual_power: float = 0.0
    unit: float = np.nan

    @property
    def spread(self) -> Floats:
        """Each molecule's SD, raised so that one which happened not to vary in training decides nothing alone."""
        varied = self.variance[self.variance > 0]
        return np.sqrt(self.variance + (np.median(varied) if varied.size else 1))

    def _nearest(self, x: Floats) -> Floats:
        z, centers = x / self.spread, self.centers / self.spread
        return self.centers[np.argmin((centers**2).sum(axis=1) - 2 * z @ centers.T, axis=1)]

    def residuals(self, x: Floats) -> Floats:
        """Rows x molecules in units of `spread`, from the nearest center."""
        return (x - self._nearest(x)) / self.spread

    def power(self, x: Floats, absent: Bools, logged: bool) -> Floats:
        """Each row's amounts as a power of the usual ones, as a logarithm: -0.69 for roots."""
        both, weights = np.array([x, self._nearest(x)]), self.common * ~absent
        if not logged:
            weights, both = weights * (both > 0).all(axis=0), np.log(both.clip(1e-30))
        weights = weights / weights.sum(axis=1, keepdims=True).clip(1e-30)
        own, usual = both - np.vecdot(both, weights)[..., None]
        slope = (np.vecdot(weights * usual, own) + 1e-12) / (np.vecdot(weights * usual, usual) + 1e-12)
        return np.log(slope.clip(0.01, 100)) - self.usual_power

    def with_scale(self, dictionary: Dictionary, amounts: Floats, unit: float) -> "Guard":
        """From the training spectra. One slope each is too little to overfit, so none is held out."""
        power = self.power(*profiles(dictionary, amounts), dictionary.logged)
        middle = float(np.median(power))
        limit = max(POWER_MARGIN * float(np.quantile(np.abs(power - middle), POWER_SHARE)), LEAST_POWER_LIMIT)
        return replace(self, power_limit=limit, usual_power=middle, unit=unit)

    def doubts_table(self, dictionary: Dictionary, amounts: Floats, unit: float) -> bool:
        """Where a row varies too much to show its scale, all rows show it together. In another unit, they must."""
        if self.power_limit <= LEAST_POWER_LIMIT:
            return False
        middle = abs(np.median(self.power(*profiles(dictionary, amounts), dictionary.logged)))
        error, factor = self.power_limit / 2 / np.sqrt(len(amounts)), np.exp(abs(np.log(unit / self.unit)))
        if factor > (OTHER_UNIT_OF_LOGS if dictionary.logged else OTHER_UNIT):
            return bool(middle + error > LEAST_POWER_LIMIT)
        return bool(middle - 2 * error > OTHER_TABLE_POWER)

    def _mixture(self, x: Floats) -> Floats:
        """In the space that tells the groups apart, a member points to its own, however weak its spectrum is."""
        middle = self.centers.mean(axis=0)
        z, centers = (x - middle) / self.spread, (self.centers - middle) / self.spread
        axes = np.linalg.svd(centers, full_matrices=False)[2][: len(centers) - 1].T
        return _unlikeness(z @ axes, centers @ axes)

    def measures(self, x: Floats, absent: Bools) -> Floats:
        """Rows x FAULTS. No row's measures depend on another row."""
        distance = np.sqrt(np.mean(self.residuals(x) ** 2, axis=1))
        pattern = _unlikeness(*(one - one.mean(axis=1, keepdims=True) for one in (x, self.centers)))
        lacking = absent @ self.common, (absent @ self.importance.T).max(axis=1)
        return np.column_stack([distance, pattern, _evenness(x), *lacking, self._mixture(x)])

    def judge(self, dictionary: Dictionary, amounts: Floats) -> tuple[Floats, list[str]]:
        """How unusual each spectrum is, with 1 at the limit, and what is wrong with it if it lies beyond."""
        x, absent = profiles(dictionary, amounts)
        power = np.abs(self.power(x, absent, dictionary.logged)) / self.power_limit
        power *= self.power_limit < UNTELLING_POWER_LIMIT
        ratios = self.measures(x, absent) / self.limits
        # Noise and blanks have no contrast either, so the scale is blamed last.
        worst = np.where(ratios.max(axis=1) > 1, ratios.argmax(axis=1), len(FAULTS))
        return np.maximum(ratios.max(axis=1), power), [(*FAULTS, OTHER_POWER)[i] for i in worst]
