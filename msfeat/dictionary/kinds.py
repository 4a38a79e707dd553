"""Kinds of spectra, such as the species of an archive: sets of subjects that each lack main molecules of the other.

A disease adds molecules or changes amounts, but does not swap many of the highest for others. No label is involved.
"""

import numpy as np

from msfeat.arrays import Bools, Floats, Ints, center_within, codes, group_means, row_blocks

# A profile's main molecules are its highest so many, if they are so many noise SD high.
MAIN_MOLECULES, MAIN_NOISE_SD = 30, 8.0
# Another profile lacks one if it has under this share of it.
LACKING_SHARE = 0.1
# Two are unlike if each lacks so many. Single spectra also lose peaks by chance, so only means are held to this.
UNLIKE_MOLECULES = 5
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

    def unlike(self, row: int) -> Bools:
        return np.minimum(*self.lacks(self, row)) >= UNLIKE_MOLECULES


def _gathered(profiles: _Profiles) -> Ints:
    """Each row joins the first that it is not unlike."""
    group = np.full(len(profiles.values), -1)
    for number in range(MAX_KINDS):
        if (free := group < 0).any():
            group[free & ~profiles.unlike(int(free.argmax()))] = number
    return group


def _nearest(amounts: Floats, means: Floats, noise: Floats) -> Ints:
    own, centers = _Profiles(amounts, noise), _Profiles(means, noise)
    return np.argmin([np.add(*own.lacks(centers, row)) for row in range(len(means))], axis=0)


def _by_size(group: Ints) -> Ints:
    """Groups numbered from the largest; -1 for those that are too small."""
    sizes = np.bincount(group[group >= 0])
    rank = np.argsort(np.argsort(-sizes, kind="stable"))
    return np.where((group >= 0) & (sizes[group] >= MIN_SUBJECTS), rank[group], -1)


def find_kinds(amounts: Floats, noise: Floats) -> Ints:
    """Each subject's kind, the commonest first, from subjects x molecules. An oddity joins the kind most like it."""
    some = amounts[:: -(-len(amounts) // LEARNED_FROM)]
    group = _by_size(_gathered(_Profiles(some, noise)))
    while group.max() > 0:
        means = group_means(some, group)
        merged = _gathered(_Profiles(means, noise))
        nearest = _by_size(merged[_nearest(some, means, noise)])
        if nearest.max() == group.max():
            means = group_means(some, nearest)
            parts = row_blocks(len(amounts), amounts.size)
            return codes(np.concatenate([_nearest(amounts[rows], means, noise) for rows in parts]))
        group = nearest
    return np.zeros(len(amounts), int)


def within_kinds(levels: Floats, amounts: Floats, kind: Ints) -> Floats:
    """Subjects x peaks of levels, as they vary within the kinds that have each peak.

    All peaks of one species come and go together, and are not one molecule for that.
    """
    means = group_means(amounts, kind)
    has = (means >= LACKING_SHARE * means.max(axis=0)) | (len(means) == 1)
    return center_within(levels, kind) * has[kind]
