"""Isotope envelopes, found by their spacing and shape in the cohort's mean heights."""

from dataclasses import dataclass, field

import numpy as np

from msfeat.arrays import Bools, Floats, Ints
from msfeat.dictionary.agreement import Agreement
from msfeat.dictionary.peaks import Peaks
from msfeat.preprocess.align import nearest

ISOTOPE_DA = 1.0029
# Averagine, C4.94 H7.76 N1.36 O1.48 S0.04 in 111 Da: the atoms per Da that are one and two neutrons heavier.
PLUS_ONE_PER_DA, PLUS_TWO_PER_DA = 5.41e-4, 4.4e-5
# Isotopes are resolved where a peak is narrower than this share of their spacing.
RESOLVED_SPACINGS = 0.8
# In peak widths: fitted peaks this close make one apex, and an isotope may lie this far from its place.
APEX_WIDTHS, ISOTOPE_TOLERANCE = 0.5, 0.4
# Out to this many widths, a peak under this share of the apex is its foot.
FOOT_WIDTHS, FOOT = 1.5, 0.1
# The second isotope as a multiple of averagine's: what still is an envelope, and what is taken at its word.
# Glycans and salts have less carbon, and lipids more.
PLAUSIBLE_CARBON, FITTED_CARBON = (0.45, 1.6), (0.7, 1.3)
# An apex holds a further molecule if it exceeds this multiple of the isotopes expected there, plus a share
# of the two isotopes before it, which sulphur and potassium can add.
EXCESS, HEAVY_ELEMENTS = 1.4, 0.08
# A falling isotope may exceed that, if it follows the one before it this closely across subjects.
ISOTOPE_CORRELATION = 0.95
# A molecule that has shown further on may start at an apex with this share to spare.
HIDDEN = 0.1
# An envelope ends below this share of its top. Less than this share of another molecule's peak is left in it.
LEAST_ISOTOPE, LEAST_SPILL = 0.001, 0.03
# The relative SD of that share, as averagine gives it.
SPILL_DOUBT = 0.25
MOST_ISOTOPES = 14
# Whether spectra have envelopes is judged from so many of the tallest apexes, down to this share of the top.
TALL_APEXES, TALL_SHARE = 30, 0.01


def isotope_pattern(mass_da: float, carbon: float = 1.0) -> list[float]:
    """Heights relative to the monoisotopic peak. The numbers of heavy atoms are Poisson."""
    one, two = carbon * PLUS_ONE_PER_DA * mass_da, PLUS_TWO_PER_DA * mass_da
    heights = [1.0, one]
    while len(heights) < MOST_ISOTOPES and heights[-1] > LEAST_ISOTOPE * max(heights):
        heights.append((one * heights[-1] + 2 * two * heights[-2]) / len(heights))
    return heights


def is_resolved(peaks: Peaks, charge: int = 1) -> Bools:
    return peaks.width_da < RESOLVED_SPACINGS / charge


@dataclass(frozen=True, eq=False)
class Envelopes:
    """Per peak: the monoisotopic peak of its envelope (or itself), its isotope's number, and its charge.

    `spills` lists a source peak, a peak of another envelope, and the share of the first that lies in the second.
    """

    first: Ints
    isotope: Ints
    charge: Ints
    spills: list[tuple[int, int, float]] = field(default_factory=list)

    @classmethod
    def none(cls, count: int) -> "Envelopes":
        return cls(np.arange(count), np.zeros(count, int), np.ones(count, int))


def apex_of(peaks: Peaks, height: Floats) -> Ints:
    """The tallest peak of each peak's apex. Widths that vary between spectra split a tall isotope into pieces."""
    apex = np.arange(height.size)
    if peaks.readouts:
        width = peaks.width_da * is_resolved(peaks)
        starts, stops = (
            peaks.mz.searchsorted(peaks.mz - FOOT_WIDTHS * width),
            peaks.mz.searchsorted(peaks.mz + FOOT_WIDTHS * width),
        )
        mz, heights, free = peaks.mz.tolist(), height.tolist(), [True] * height.size
        for peak in np.argsort(-height, kind="stable").tolist():
            for piece in range(starts[peak], stops[peak]) if free[peak] else ():
                if free[piece] and (
                    abs(mz[piece] - mz[peak]) < APEX_WIDTHS * width[peak] or heights[piece] < FOOT * heights[peak]
                ):
                    apex[piece], free[piece] = peak, False
    return apex


def apex_mz(peaks: Peaks, height: Floats) -> Floats:
    """For each peak, the center of all the pieces of its apex."""
    apex, weight = apex_of(peaks, height), height.clip(1e-30)
    return np.bincount(apex, weight * peaks.mz)[apex] / np.bincount(apex, weight)[apex]


class _Fit:
    """Explains the apexes from left to right. One that earlier envelopes cannot account for starts its own."""

    def __init__(self, peaks: Peaks, height: Floats, agreement: Agreement) -> None:
        self.tallest, self.apex = np.unique(apex_of(peaks, height), return_inverse=True)
        self.mz, self.height = apex_mz(peaks, height)[self.tallest], np.bincount(self.apex, height)
        self.noise = peaks.noise[self.tallest]
        self.following = {charge: self._following(peaks, charge) for charge in (1, 2)}
        self.preceding = np.full(self.mz.size + 1, -1)
        self.preceding[self.following[1]] = np.arange(self.mz.size)
        before = self.preceding[:-1]
        self.trails = (before >= 0) & (self.height < self.height[before])
        self.trails &= agreement.follows(self.tallest[before], self.tallest, ISOTOPE_CORRELATION)
        # For each apex: what envelopes add to it, as (height, first apex, isotope), and how much more they might.
        self.added: list[list[tuple[float, int, int]]] = [[] for _ in self.tallest]
        self.expected, self.slack = np.zeros(self.mz.size), self.noise.copy()
        self.charge = np.ones(self.mz.size, int)

    def _following(self, peaks: Peaks, charge: int) -> Ints:
        """The apex one isotope further on, or -1."""
        place = self.mz + ISOTOPE_DA / charge
        found = nearest(self.mz, place)
        # The spacing itself differs a little between elements.
        close = np.abs(self.mz[found] - place) < ISOTOPE_TOLERANCE * peaks.width_da[self.tallest] + 0.004
        return np.where(close & is_resolved(peaks, charge)[self.tallest], found, -1)

    def _left(self, apex: int) -> float:
        return self.height[apex] - self.expected[apex] if apex >= 0 else 0.0

    def _carbon(self, apex: int, charge: int) -> float:
        """The next isotope's height over what averagine would give."""
        usual = max(self._left(apex), 1e-30) * PLUS_ONE_PER_DA * charge * self.mz[apex]
        return self._left(self.following[charge][apex]) / usual

    def _is_plausible(self, apex: int, charge: int) -> bool:
        return PLAUSIBLE_CARBON[0] < self._carbon(apex, charge) < PLAUSIBLE_CARBON[1]

    def has_envelopes(self, resolved: Bools) -> bool:
        """Whether most tall apexes have an isotope beside them. Peak lists are often stripped of theirs."""
        tall = [a for a in np.argsort(-self.height, kind="stable") if resolved[self.tallest[a]]][:TALL_APEXES]
        tall = [a for a in tall if self.height[a] > TALL_SHARE * self.height[tall[0]]]
        paired = [a for a in range(self.mz.size) if self.following[1][a] >= 0 and self._is_plausible(a, 1)]
        beside = set(paired) | set(self.following[1][paired].tolist())
        return 2 * sum(apex in beside for apex in tall) > len(tall)

    def _is_doubly_charged(self, apex: int) -> bool:
        second = self.following[2][apex]
        if second < 0 or self._left(apex) < 3 * self.noise[apex] or not self._is_plausible(apex, 2):
            return False
        third = isotope_pattern(2 * self.mz[apex])[2] * self._left(apex)
        return PLAUSIBLE_CARBON[0] < self._left(self.following[2][second]) / third < 2 * EXCESS

    def _start(self, first: int) -> None:
        charge = self.charge[first] = 1 + self._is_doubly_charged(first)
        carbon, amount, apex = self._carbon(first, charge), self._left(first), first
        if self.following[charge][first] < 0:
            return
        carbon = 1.0 if carbon > PLAUSIBLE_CARBON[1] else min(max(carbon, FITTED_CARBON[0]), FITTED_CARBON[1])
        pattern = isotope_pattern(charge * self.mz[first], carbon)
        for isotope in range(1, len(pattern)):
            if (apex := self.following[charge][apex]) < 0:
                break
            self.added[apex].append((amount * pattern[isotope], first, isotope))
            self.expected[apex] += amount * pattern[isotope]
            self.slack[apex] += amount * max(pattern[max(isotope - 2, 0) : isotope]) * HEAVY_ELEMENTS

    def _true_start(self, apex: int, first: Ints) -> int:
        """A heavy molecule's first isotopes are low, and can pass for another's until its taller ones stand out."""

        def oddness(at: int) -> float:
            return abs(np.log(max(self._carbon(at, 1), 1e-9)))

        while (before := self.preceding[apex]) >= 0 and first[before] != before:
            hidden = self._left(before) > HIDDEN * self.expected[before] + self.noise[before]
            if not hidden or oddness(before) > oddness(apex) or not self._is_plausible(before, 1):
                break
            apex = before
        return apex

    def explain(self) -> tuple[Ints, Ints]:
        """Each apex's first apex, and its isotope."""
        first, isotope = np.full(self.mz.size, -1), np.zeros(self.mz.size, int)
        for apex in range(self.mz.size):
            excess = self._left(apex) > (EXCESS - 1) * self.expected[apex] + self.slack[apex]
            if not self.added[apex] or (excess and not self.trails[apex]):
                start = self._true_start(apex, first)
                first[start] = start
                self._start(start)
        for apex in np.flatnonzero(first < 0).tolist():
            _, first[apex], isotope[apex] = max(self.added[apex], default=(0, apex, 0))
        return first, isotope

    def spills(self, first: Ints, height: Floats) -> list[tuple[int, int, float]]:
        pieces: list[list[int]] = [[] for _ in self.tallest]
        for peak, apex in enumerate(self.apex.tolist()):
            pieces[apex].append(peak)
        return sorted(
            (source, target, part / self._left(other) * height[target] / self.height[apex])
            for apex, added in enumerate(self.added)
            for part, other, _ in added
            if other != first[apex] and part > LEAST_SPILL * self.height[apex]
            for source in pieces[other]
            for target in pieces[apex]
        )


def find_envelopes(peaks: Peaks, height: Floats, agreement: Agreement) -> Envelopes | None:
    """The envelopes among peaks of these mean heights, or None if the spectra show none."""
    resolved, height = is_resolved(peaks), height.clip(1e-30)
    if not resolved.any() or not (fit := _Fit(peaks, height, agreement)).has_envelopes(resolved):
        return None
    first, isotope = fit.explain()
    own = first[fit.apex]
    return Envelopes(fit.tallest[own], isotope[fit.apex], fit.charge[own], fit.spills(first, height))


def fitted_spills(envelopes: Envelopes, amounts: Floats) -> tuple[Ints, Ints, Floats]:
    """Sources, targets and shares. Where subjects differ enough to show a share, it moves from averagine's to that."""
    source, target, share = np.array(envelopes.spills).reshape(-1, 3).T
    source, target = source.astype(int), target.astype(int)
    columns = (amounts - amounts.mean(axis=0)).T.copy()
    for i, (a, b) in enumerate(zip(source, target, strict=True)):
        left = columns[b] - share[i] * columns[a]
        stiffness = left @ left / len(amounts) / (SPILL_DOUBT * share[i]) ** 2
        change = left @ columns[a] / (columns[a] @ columns[a] + stiffness + 1e-300)
        # Molecules that truly move together must not be subtracted from each other.
        share[i] += min(max(change, -2 * SPILL_DOUBT * share[i]), SPILL_DOUBT * share[i])
        columns[b] -= share[i] * columns[a]
    return source, target, share
