"""Kinds of spectra, such as the species of an archive: sets of subjects that each lack main molecules of the other.

A disease adds molecules or changes amounts, but does not swap many of the highest for others. No label is involved.
"""

import numpy as np

from msfeat.arrays import Floats, Ints, center_within, group_means, row_blocks
from msfeat.dictionary.factors import unit_columns
from msfeat.preprocess.blocks import Plan

# A profile's main molecules are its highest so many, if they are so many noise SD high.
MAIN_MOLECULES, MAIN_NOISE_SD = 30, 8.0
# Another profile lacks one if it has under this share of it.
LACKING_SHARE = 0.1
# Two are unlike if each lacks so many. Single spectra also lose peaks by chance, so only means are held to this.
UNLIKE_MOLECULES = 5
# Tables of 0 and 1 do not say which peaks are high, and lineages of one species lack up to 11 of each other's.
UNLIKE_IF_ONLY_PRESENT = 12
# In a table, it is enough that they are half as high as this share of its lowest values.
LOWEST_SHARE = 0.05
MIN_SUBJECTS, MAX_KINDS = 2, 300
# The kinds are learned from about this many subjects.
LEARNED_FROM = 5000


class _Profiles:
    """Rows x molecules on a common scale, with each row's main molecules."""

    def __init__(self, amounts: Floats, noise: Floats) -> None:
        count = min(MAIN_MOLECULES, amounts.shape[1])
        self.main = np.argpartition(amounts, -count, axis=1)[:, -count:]
        heights = np.take_along_axis(amounts, self.main, axis=1)
        scale = np.sqrt(heights.clip(0)).mean(axis=1, keepdims=True).clip(1e-15) ** 2
        self.values = amounts / scale
        self.least = np.where(heights > MAIN_NOISE_SD * noise[self.main], LACKING_SHARE * heights / scale, -np.inf)

    def lacks(self, other: "_Profiles", row: int) -> tuple[Ints, Ints]:
        """How many main molecules of the other's `row` each of these lacks, and how many of theirs it lacks."""
        theirs = np.sum(self.values[:, other.main[row]] < other.least[row], axis=1)
        return theirs, np.sum(other.values[row, self.main] < self.least, axis=1)


def _gathered(profiles: _Profiles, lacking: int) -> Ints:
    """Each row joins the first that it is not unlike."""
    group = np.full(len(profiles.values), -1)
    for number in range(MAX_KINDS):
        if (free := group < 0).any():
            group[free & (np.minimum(*profiles.lacks(profiles, int(free.argmax()))) < lacking)] = number
    return group


def _nearest(amounts: Floats, means: Floats, noise: Floats) -> Ints:
    own, centers = _Profiles(amounts, noise), _Profiles(means, noise)
    return np.argmin([np.add(*own.lacks(centers, row)) for row in range(len(means))], axis=0)


def _by_size(group: Ints) -> Ints:
    """Groups numbered from the largest; -1 for those that are too small."""
    sizes = np.bincount(group[group >= 0])
    rank = np.argsort(np.argsort(-sizes, kind="stable"))
    return np.where((group >= 0) & (sizes[group] >= MIN_SUBJECTS), rank[group], -1)


def as_heights(amounts: Floats, noise: Floats, plan: Plan) -> tuple[Floats, Floats, int]:
    """From subjects x peaks of a plan's amounts and their noise, the arguments of `find_kinds`."""
    if plan.settings.table_scale == "log":
        # The base is unknown. Taken as e, a molecule is lacking at a fifth in base 2, which chance seldom gives.
        amounts, noise = np.exp((amounts - amounts.max(axis=1, keepdims=True)).clip(-50)), np.zeros(noise.size)
    elif plan.centroided and (seen := amounts[:: 1 + len(amounts) // LEARNED_FROM]).any():
        # A listed peak's noise is judged from its own lowest values, which says nothing if most species lack it.
        noise = np.minimum(noise, np.quantile(np.abs(seen[seen != 0]), LOWEST_SHARE) / 2 / MAIN_NOISE_SD)
    return amounts, noise, UNLIKE_IF_ONLY_PRESENT if plan.settings.normalization == "none" else UNLIKE_MOLECULES


def above_floor(log2: Floats) -> Floats:
    """Subjects x molecules of heights, from logarithms in which an absent molecule stands at its lowest value."""
    return np.exp2(log2 - log2.max(axis=1, keepdims=True)) * (log2 > log2.min(axis=0) + 1e-3)


def counterparts(then: Floats, now: Floats) -> Ints:
    """From two studies' kinds x molecules of mean heights: each earlier kind among the later ones, or -1."""
    noise = np.zeros(then.shape[1])
    old, new = _Profiles(then, noise), _Profiles(now, noise)
    likeness = unit_columns(np.sqrt(then).T).T @ unit_columns(np.sqrt(now).T)
    alike = np.array([np.minimum(*new.lacks(old, row)) < UNLIKE_MOLECULES for row in range(len(then))])
    alike &= likeness == likeness.max(axis=0)
    return np.where(alike.any(axis=1), np.where(alike, likeness, -np.inf).argmax(axis=1), -1)


def find_kinds(amounts: Floats, noise: Floats, lacking: int = UNLIKE_MOLECULES) -> Ints:
    """Each subject's kind, the commonest first, from subjects x molecules. An oddity joins the kind most like it."""
    some = amounts[:: -(-len(amounts) // LEARNED_FROM)]
    group = _by_size(_gathered(_Profiles(some, noise), lacking))
    while group.max() > 0:
        means = group_means(some, group)
        nearest = _by_size(_nearest(some, means, noise))
        merged = _gathered(_Profiles(group_means(some, nearest), noise), lacking)
        if merged.max() == group.max():
            parts = row_blocks(len(amounts), amounts.size)
            return _by_size(np.concatenate([_nearest(amounts[rows], means, noise) for rows in parts]))
        group = _by_size(np.append(merged, -1)[nearest])
    return np.zeros(len(amounts), int)


def within_kinds(levels: Floats, amounts: Floats, kind: Ints) -> Floats:
    """Subjects x peaks of levels, as they vary within the kinds that have each peak.

    All peaks of one species come and go together, and are not one molecule for that.
    """
    means = group_means(amounts, kind)
    has = (means >= LACKING_SHARE * means.max(axis=0)) | (len(means) == 1)
    return center_within(levels, kind) * has[kind]
