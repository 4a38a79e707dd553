"""Whether measurements change over a run or between plates, by more than shuffling their order gives."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from msfeat.arrays import Bools, Floats, Ints, center_within, codes
from msfeat.dictionary.factors import outlier_limits, unit_columns
from msfeat.preprocess.cohort import spread
from msfeat.saved.quality import Basis, Step

# At most this share of steady series get an alarm, however many molecules they have.
ALARM_RATE, SHUFFLES = 0.01, 499
# In a shorter series, shuffling makes even a perfect step too often.
MIN_SERIES = 12
# More spectra than this would only show changes that are too small to matter.
TESTED_SPECTRA = 200
# Either side of a step holds at least three spectra, and this share of them: one or two are outliers.
MIN_SIDE, MIN_SIDE_SHARE = 3, 0.05


def _unit(values: Floats, stratum: Ints) -> Floats:
    centered = center_within(values, codes(stratum))
    return unit_columns(centered.clip(*outlier_limits(centered)))


def _step_fits(unit: Floats) -> Floats:
    """Each column's correlation with a step after each row; zero where a side would be too short."""
    size = len(unit)
    before, least = np.arange(1, size), max(MIN_SIDE, MIN_SIDE_SHARE * size)
    weight = np.sqrt(size / (before * (size - before))) * (np.minimum(before, size - before) >= least)
    return np.abs(np.cumsum(unit[:-1], axis=0)) * weight[:, None]


@dataclass(frozen=True, eq=False)
class Series:
    """Spectra in the order of the run. Those of one `stratum`, a pool or class, would be alike in a steady run.

    Spectra of one `unit` are alike for other reasons, as a subject's replicates are, so only one of them is tested.
    """

    basis: Basis
    members: Ints
    order: Floats
    stratum: Ints
    unit: Ints

    @cached_property
    def tested(self) -> Ints:
        """Units send their first, second, ... spectrum in turn, so that a second pass over the plate is seen too."""
        own = (np.flatnonzero(self.unit == unit) for unit in spread(list(dict.fromkeys(self.unit)), TESTED_SPECTRA))
        return np.sort([places[turn % places.size] for turn, places in enumerate(own)])

    def _shuffles(self) -> Iterator[Ints]:
        stratum, random = self.stratum[self.tested], np.random.default_rng(0)
        back = np.argsort(np.argsort(stratum, kind="stable"))
        for _ in range(SHUFFLES):
            yield np.lexsort((random.random(stratum.size), stratum))[back]

    def centered(self, values: Floats) -> Floats:
        """The members' rows of `values`, less the median of their stratum."""
        values = values[self.members]
        for stratum in np.unique(self.stratum):
            values[self.stratum == stratum] -= np.median(values[self.stratum == stratum], axis=0)
        return values

    def _beyond_chance(self, values: Floats) -> Bools:
        """The columns whose best step beats the best of all columns in shuffled series (Westfall and Young's max-T)."""
        unit = _unit(values[self.tested], self.stratum[self.tested])
        fits, beaten = _step_fits(unit).max(axis=0), np.ones(unit.shape[1])
        allowed = round(ALARM_RATE * (SHUFFLES + 1))
        for shuffle in self._shuffles():
            beaten += _step_fits(unit[shuffle]).max() >= fits - 1e-9
            if beaten.min() > allowed:
                break
        return beaten <= allowed

    def steps(self, log2: Floats, least_fold: Floats) -> dict[int, Step]:
        """By column of spectra x measures, the changes that are beyond chance and at least `least_fold` large."""
        values, found = self.centered(log2), {}
        for column in np.flatnonzero(self._beyond_chance(values)).tolist():
            own = values[:, column]
            unit = _unit(own[:, None], self.stratum)
            fits = _step_fits(unit)[:, 0]
            last = int(fits.argmax())
            fold = float(2 ** (np.median(own[last + 1 :]) - np.median(own[: last + 1])))
            slope = abs(unit[:, 0] @ unit_columns(np.arange(own.size, dtype=float)))
            if max(fold, 1 / fold) >= least_fold[column]:
                found[column] = Step(float(self.order[last]), fold, bool(slope > fits[last]))
        return found

    def share(self, log2: Floats, group: Ints) -> tuple[float, float]:
        """The share of the columns' variance that groups explain beyond chance, and its p-value.

        Both are NaN if the groups cannot be told from the strata, or hold one spectrum each.
        """
        tested = self.members[self.tested]
        unit, group = _unit(log2[tested], self.stratum[self.tested]), codes(group[tested])
        basis = (group == np.arange(group.max() + 1)[:, None]) / np.sqrt(np.bincount(group))[:, None]
        total = max(float(np.sum(unit**2)), 1e-30)

        def explained(shuffle: Ints) -> float:
            return float(np.sum((basis[:, shuffle] @ unit) ** 2)) / total

        seen, null = explained(np.arange(group.size)), np.array([explained(one) for one in self._shuffles()])
        if np.ptp(null) < 1e-9:
            return np.nan, np.nan
        return max((seen - null.mean()) / (1 - null.mean()), 0.0), (1 + np.sum(null >= seen - 1e-9)) / (1 + SHUFFLES)
