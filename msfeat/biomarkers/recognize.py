"""Recognize known molecules. A mass alone never names one: it takes a ladder, a partner or a series."""

from dataclasses import dataclass

import numpy as np

from msfeat.arrays import Bools, Floats, Ints
from msfeat.biomarkers.known import CONTAMINATION, FAMILIES, POLYMERS, Family, Known
from msfeat.dictionary.dictionary import Dictionary
from msfeat.dictionary.factors import unit_columns
from msfeat.dictionary.ions import MAIN, SHOULDER, neutral_mass
from msfeat.dictionary.masses import CALIBRATED_REACH, Masses, ions_of, scale_of
from msfeat.preprocess.align import nearest

# How seldom an arbitrary mass in the same cohort would have as much evidence, in all and from one partner.
MAX_CHANCE, MAX_PARTNER_CHANCE = 1e-4, 0.1
# Chance is understated for partners, since neighbours correlate and peaks crowd together. A long ladder needs less.
LONG_LADDER, LONG_LADDER_CHANCE = 3, 1 / 30
# A partner must correlate this well, and this many standard errors beyond chance.
MIN_PARTNER_CORRELATION, MIN_PARTNER_Z = 0.5, 3.0
# In peak widths: how far a mass may lie from where that of a relative puts it.
MASS_TOLERANCE = 0.3
# A miss under this share of the tolerance is luck, and earns no more.
LUCKY = 1 / 3
# A polymer shows this many lengths in a row, and neighbours are within this factor in height.
MIN_SERIES, SERIES_RATIO = 5, 3.0
# More subjects than this make no correlation clearer.
MOST_ROWS = 5000


@dataclass(frozen=True, eq=False)
class Recognized:
    """Per molecule: its name, and the kind of sample handling that changes it. Both are mostly empty.

    A `doubled` molecule was recognized by a lone ion that has two charges.
    """

    names: list[str]
    causes: list[str]
    doubled: Bools


class _Species:
    """The main ions and their shoulders, which may be molecules of their own, by increasing mass.

    A lone ion whose 1+ ion would lie beyond the spectra stands a second time, `doubled`, with two charges.
    """

    def __init__(self, dictionary: Dictionary, masses: Masses, amounts: Floats) -> None:
        peaks, ions = dictionary.peaks, ions_of(dictionary)
        once = np.isin(ions.kind, (MAIN, SHOULDER))
        twice = once & (masses.rungs * ions.charge == 1) & ~masses.monoisotopic & (2 * peaks.mz > peaks.mz[-1])
        doubled, peak = np.nonzero([once, twice])
        order = np.argsort(mass := masses.mass_da[peak] * (1 + doubled), kind="stable")
        self.peak = peak = peak[order]
        self.doubled, self.log_mass = doubled[order] > 0, np.log(mass[order].clip(1e-3))
        self.monoisotopic = masses.monoisotopic[peak]
        # How far the main ion alone puts the mass from where the whole ladder does.
        self.main_ion = neutral_mass(dictionary.peak_mz, ions.charge, ions.polarity)[peak] / masses.mass_da[peak] - 1
        self.error, self.rungs = masses.error[peak], masses.rungs[peak]
        self.tolerance = MASS_TOLERANCE * (peaks.width_da / peaks.mz)[peak]
        self.allowed = np.minimum(self.error + self.tolerance, CALIBRATED_REACH * self.error)
        amounts = amounts[:: 1 + len(amounts) // MOST_ROWS]
        self.drift = scale_of(dictionary).sd(peaks.mz[peak])
        self.height = np.bincount(ions_of(dictionary).ladder, dictionary.height, peaks.mz.size)[peak]
        self.unit = unit_columns(np.arcsinh(amounts[:, peak] / (dictionary.knee_sd * peaks.noise[peak])))
        self.extent = max(float(np.log(peaks.mz[-1] / peaks.mz[0])), 0.1)
        rows = len(amounts)
        self.least = max(MIN_PARTNER_CORRELATION, np.tanh(MIN_PARTNER_Z / np.sqrt(rows - 3))) if rows > 4 else np.inf

    def miss(self, known: Known) -> Floats:
        """Each species' relative distance from a known mass."""
        return self.log_mass - np.log(np.where(self.monoisotopic, known.monoisotopic_da, known.average_da))

    def chance(self, rivals: Ints, miss: Floats, tolerance: Floats) -> Floats:
        """How often one of so many `rivals` would lie as close to an arbitrary mass. Infinite beyond the tolerance."""
        share = 2 * np.maximum(np.abs(miss), LUCKY * tolerance) / self.extent
        return np.where(np.abs(miss) <= tolerance, rivals * share, np.inf)

    def reach(self, anchor: int) -> Floats:
        """How far each species may lie from where its distance to `anchor` puts it."""
        return self.tolerance + 2 * self.drift * np.abs(self.log_mass - self.log_mass[anchor]).clip(max=1)

    def partner(self, anchor: int, member: Known, other: Known) -> tuple[float, int]:
        """The chance of the best species for `other`, given that `anchor` is `member`, and that species."""
        r = self.unit[:, anchor] @ self.unit
        r[(self.peak == self.peak[anchor]) | (self.doubled != self.doubled[anchor])] = -1
        rivals = np.argsort(np.argsort(-r, kind="stable")) + 1
        # Ions of like charge lie close together, where the scale's error is the same.
        miss = self.miss(other) + self.main_ion - (self.miss(member) + self.main_ion)[anchor]
        chance = self.chance(rivals, miss, self.reach(anchor))
        chance[r < self.least] = np.inf
        return float(chance.min()), int(chance.argmin())


@dataclass(frozen=True, eq=False)
class _Claim:
    """That some species are members of a family. `anchor` is the one that lies `miss` from its listed mass."""

    chance: float
    anchor: int
    miss: float
    members: dict[int, Known]
    cause: str

    def agrees(self, other: "_Claim", species: _Species) -> bool:
        """Whether one smooth error of the mass scale can explain both."""
        return abs(self.miss - other.miss) <= species.reach(other.anchor)[self.anchor] + species.tolerance[other.anchor]


def _claim(species: _Species, family: Family, member: Known, anchor: int) -> _Claim:
    miss, rungs = species.miss(member)[anchor], species.rungs[anchor]
    alike = species.doubled == species.doubled[anchor]
    rivals = np.count_nonzero(alike & (species.rungs >= rungs) & (species.height >= species.height[anchor]))
    chance = float(species.chance(np.array(rivals), miss, species.allowed[anchor]))
    members = {anchor: member}
    for other in (known for known in family.members if known is not member):
        own, partner = species.partner(anchor, member, other)
        # Any of the other members could have been the one that matched.
        own *= max(len(family.members) - len(members), 1)
        if own < MAX_PARTNER_CHANCE and partner not in members:
            chance, members[partner] = chance * own, other
    chance *= len(family.members) * (LONG_LADDER_CHANCE if rungs >= LONG_LADDER else 1)
    return _Claim(chance if rungs > 1 or len(members) > 1 else np.inf, anchor, miss, members, family.cause)


def _family_members(species: _Species) -> dict[int, tuple[str, str]]:
    """Each recognized species' name and cause. The surest claims come first, and the others must agree with them."""
    claims = [
        _claim(species, family, member, anchor)
        for family in FAMILIES
        for member in family.members
        for anchor in np.flatnonzero(np.abs(species.miss(member)) <= species.allowed).tolist()
    ]
    accepted: list[_Claim] = []
    found: dict[int, tuple[Known, str]] = {}
    for claim in sorted((claim for claim in claims if claim.chance < MAX_CHANCE), key=lambda claim: claim.chance):
        if all(claim.agrees(surer, species) for surer in accepted):
            accepted.append(claim)
            taken = [known for known, _ in found.values()]
            found = {one: (known, claim.cause) for one, known in claim.members.items() if known not in taken} | found
    return {one: (known.name, cause) for one, (known, cause) in found.items()}


def _series(species: _Species, unit: Known) -> list[int]:
    """Runs of like peaks, one repeating unit apart, that are too long for the density of peaks that tall."""
    log_mass, height, mass = species.log_mass, species.height, np.exp(species.log_mass)
    place = np.log(mass + np.where(species.monoisotopic, unit.monoisotopic_da, unit.average_da))
    single = np.flatnonzero(~species.doubled)
    following = single[nearest(log_mass[single], place)]
    lower, higher = np.minimum(height, height[following]), np.maximum(height, height[following])
    steps = (np.abs(log_mass[following] - place) < species.tolerance) & (higher < SERIES_RATIO * lower)
    steps &= (following > np.arange(mass.size)) & ~species.doubled
    members: list[int] = []
    for start in np.setdiff1d(np.flatnonzero(steps), following[steps]).tolist():
        run = [start]
        while steps[run[-1]]:
            run.append(int(following[run[-1]]))
        if len(run) >= MIN_SERIES:
            tall = (height >= np.median(height[run]) / SERIES_RATIO) & ~species.doubled
            others = np.count_nonzero(tall[run[0] : run[-1]]) - np.count_nonzero(tall[run[:-1]]) + 1
            per_step = 2 * species.tolerance[run].mean() * others / (log_mass[run[-1]] - log_mass[start])
            if tall.sum() * min(per_step, 1) ** (len(run) - 1) < MAX_CHANCE:
                members += run
    return members


def recognize(dictionary: Dictionary, masses: Masses, amounts: Floats) -> Recognized:
    """Name molecules from subjects x peaks of amounts. No label is involved."""
    species, count = _Species(dictionary, masses, amounts), dictionary.main.size
    found = Recognized([""] * count, [""] * count, np.zeros(count, bool))
    named = {one: (unit.name, CONTAMINATION) for unit in POLYMERS for one in _series(species, unit)}
    for one, (name, cause) in (named | _family_members(species)).items():
        if dictionary.main[molecule := dictionary.molecule[species.peak[one]]] == species.peak[one]:
            found.names[molecule], found.causes[molecule] = name, cause
            found.doubled[molecule] = species.doubled[one]
    return found
