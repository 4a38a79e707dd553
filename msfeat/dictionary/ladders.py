"""Charge ladders: a molecule's ions with one, two and more protons, on a mass scale that may be bent."""

from dataclasses import dataclass

import numpy as np

from msfeat.arrays import Bools, Floats, Ints
from msfeat.dictionary.agreement import Agreement
from msfeat.dictionary.ions import ion_mz, neutral_mass
from msfeat.dictionary.peaks import Peaks

MAX_CHARGE = 8
# In peak widths: how far an ion may lie from where its mass puts it, and how far it usually does.
MASS_TOLERANCE, MASS_SCATTER = 0.4, 0.12
# The correlation, corrected for noise, that shows one molecule.
MIN_ION_CORRELATION = 0.7
# Haemolysis moves so many peaks that it is a shared factor itself. A correlation that the factors explain counts
# if a peak that follows so closely would lie so near the right mass by chance this rarely.
MAX_CHANCE = 0.03
# How much the scale's relative error may change between two charges, and how much it usually bends, per octave.
MAX_DRIFT, USUAL_BEND = 3e-3, 3e-4
# A bent scale must place this many more pairs of ions than the scale as it is.
LEAST_GAIN = 1.5
# In MALDI, an ion with more than three charges has an m/z of at least this much for each.
MZ_PER_CHARGE = 800.0
# How much higher than the ion before it an ion may be: this, or with an odd charge to confirm it, the mass in kDa.
MAX_HEIGHT_RATIO = 4.0


@dataclass(frozen=True, eq=False)
class _Pairs:
    """Peaks that could be one molecule at two charges. `gap` and `width` are relative to the m/z."""

    heavy: Ints
    light: Ints
    gap: Floats
    width: Floats


@dataclass(frozen=True, eq=False)
class LadderSearch:
    """`charge` is what each peak's isotopes show: 0 if they show nothing, and -1 for a peak that is no ion's first."""

    peaks: Peaks
    height: Floats
    agreement: Agreement
    charge: Ints
    polarity: int

    def _pairs(self, mz: Floats, low: int, high: int, drift: float = 0.0) -> _Pairs:
        """Every pair that follows each other and fits the two charges, give or take a relative `drift`."""
        width, mass = self.peaks.width_da / mz, neutral_mass(mz, low, self.polarity)
        place = ion_mz(mass, high, self.polarity)
        reach = place * (MASS_TOLERANCE * np.maximum(width, np.interp(place, mz, width)) * 2 + drift)
        starts, stops = mz.searchsorted(place - reach), mz.searchsorted(place + reach)
        counts = (stops - starts) * np.isin(self.charge, (0, low)) * (high <= 3 or place > MZ_PER_CHARGE * high)
        heavy = np.repeat(np.arange(mz.size), counts)
        light = starts[heavy] + np.arange(heavy.size) - np.repeat(counts.cumsum() - counts, counts)
        gap, width = np.log(place[heavy] / mz[light]), np.maximum(width[heavy], width[light])
        ratio = self.height[light] / self.height[heavy].clip(1e-30)
        fits = np.isin(self.charge[light], (0, high)) & (ratio < np.maximum(MAX_HEIGHT_RATIO, mass[heavy] / 1000))
        # A dimer and its monomer lie as a 1+ and a 2+ ion do.
        fits |= (high == 2) & (self.charge[light] >= 0) & (ratio > MAX_HEIGHT_RATIO)
        fits &= np.abs(gap) <= MASS_TOLERANCE * width + drift
        fits[fits] = self.agreement.follows(heavy[fits], light[fits], MIN_ION_CORRELATION)
        return _Pairs(heavy[fits], light[fits], gap[fits], width[fits])

    def straightened(self) -> Floats:
        """The peaks' m/z without the smooth error that the ladders share. Its level, which they cannot show, stays."""
        mz = self.peaks.mz
        found = [self._pairs(mz, charge, charge + 1, MAX_DRIFT) for charge in (1, 2)]
        heavy, light, gap, width = (
            np.concatenate(part) for part in zip(*(vars(p).values() for p in found), strict=True)
        )
        octave = np.log2(mz / np.median(mz[light])) if light.size else np.zeros(mz.size)
        curve = np.column_stack([octave, octave**2])
        # Beyond the ladders, the error is continued as a straight line.
        held = octave.clip(octave[light].min(initial=0), octave[heavy].max(initial=0))
        curve[:, 1] -= (octave - held) ** 2
        return mz * np.exp(-curve @ _shared_error(curve[heavy] - curve[light], gap, MASS_SCATTER * width))

    def _steps(self, mz: Floats, low: int, high: int) -> dict[int, tuple[float, int]]:
        """For each peak of charge `low` that has one: how well its best ion of charge `high` fits, and that ion."""
        pairs = self._pairs(mz, low, high)
        miss = np.abs(pairs.gap) / pairs.width
        near = np.diff(mz.searchsorted(mz[pairs.light] * np.array([[0.9], [1.1]])), axis=0)[0]
        chance = self.agreement.rivals(pairs.heavy, pairs.light) * near / mz.size
        chance *= np.maximum(miss, MASS_SCATTER) * pairs.width / 0.1
        sure = self.agreement.is_private(pairs.heavy, pairs.light) | (chance < MAX_CHANCE)
        score = self.agreement.correlation(pairs.heavy, pairs.light) - miss**2
        ranked = sorted(zip(score[sure].tolist(), pairs.light[sure].tolist(), pairs.heavy[sure].tolist(), strict=True))
        return {heavy: (fit, light) for fit, light, heavy in ranked}

    def _starts_at_dimer(self, ladder: dict[int, int]) -> bool:
        """A 2+ ion that towers over its 1+ has a 3+ beside it, and so has one with a 4+. Otherwise it is the 1+ ion."""
        if 1 not in ladder or 2 not in ladder:
            return False
        ratio = self.height[ladder[2]] / max(self.height[ladder[1]], 1e-30)
        even = all(charge % 2 == 0 for charge in ladder if charge > 1)
        return self.charge[ladder[2]] == 1 or (even and ratio > (1 if 4 in ladder else MAX_HEIGHT_RATIO))

    def ladders(self) -> tuple[list[dict[int, int]], list[tuple[int, int]]]:
        """Each ladder's peak by charge, from the lowest; and each monomer with its dimer.

        The longest ladders have the first pick of the peaks.
        """
        mz = self.straightened()
        charges = [(low, high) for low in range(1, MAX_CHARGE) for high in (low + 1, low + 2) if high <= MAX_CHARGE]
        steps = {pair: self._steps(mz, *pair) for pair in charges}
        starts = {(peak, low) for (low, high), found in steps.items() for peak in found if high == low + 1 or low == 1}
        free, ladders, dimers = np.ones(mz.size, bool), [], []
        climbs = {start: _climb(steps, *start, free) for start in sorted(starts)}
        for peak, low in sorted(climbs, key=lambda start: (-len(climbs[start][0]), -climbs[start][1])):
            ladder = _climb(steps, peak, low, free)[0]
            # Two ions alone are taken for 2+ and 3+ only if the 1+ ion would be out of range.
            enough = 2 if low == 1 or (low == 2 and 2 * mz[peak] > mz[-1]) else 3
            if free[peak] and self._starts_at_dimer(ladder):
                free[peak] = False
                dimers.append((ladder[2], peak))
            elif free[peak] and len(ladder) >= enough and (low == 1 or low + 1 in ladder):
                free[list(ladder.values())] = False
                ladders.append(ladder)
        return ladders, dimers


def _climb(
    steps: dict[tuple[int, int], dict[int, tuple[float, int]]], peak: int, low: int, free: Bools
) -> tuple[dict[int, int], float]:
    """The ladder from a peak of charge `low`, and how well it fits. A single charge may be missing from it."""
    ladder, total = {low: peak}, 0.0
    for high in range(low + 1, MAX_CHARGE + 1):
        found = [steps[below, high].get(ladder[below]) for below in (high - 1, high - 2) if below in ladder]
        if best := max((step for step in found if step and free[step[1]]), default=None):
            total, ladder[high] = total + best[0], best[1]
    return ladder, total


def _shared_error(design: Floats, gap: Floats, scatter: Floats) -> Floats:
    """The slope and bend on which most pairs agree. Each of some pairs proposes a slope, which is then refined."""

    def support(fit: Floats) -> Floats:
        return np.exp(-0.5 * ((gap - design @ fit) / scatter) ** 2)

    best, most = np.zeros(2), support(np.zeros(2)).sum() + LEAST_GAIN
    for slope in (gap / design[:, 0])[:: 1 + gap.size // 30]:
        fit = np.array([slope, 0.0])
        for _ in range(4):
            weighted = design.T * support(fit) / scatter**2
            fit = np.linalg.solve(weighted @ design + np.diag([MAX_DRIFT**-2, USUAL_BEND**-2]), weighted @ gap)
        if support(fit).sum() > most:
            best, most = fit, support(fit).sum()
    return best
