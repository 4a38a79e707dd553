"""People of a discovery who come back in a validation, known by their spectra alone."""

import numpy as np

from msfeat.arrays import Bools, Floats, Ints, codes
from msfeat.dictionary.kinds import above_floor, find_kinds
from msfeat.study.replicates_twins import directions

# Fewer molecules or subjects tell no one apart.
MIN_MOLECULES, MIN_SUBJECTS = 20, 8
# A twin is this many SD more alike than the next subject. In public cohorts up to a tenth of strangers have such a
# match, as relatives, clones and neighbouring spots do, so it takes a larger share to doubt the whole cohort.
TWIN_GAP, TWIN_SHARE = 5.0, 0.25
# Namesakes are the same people if they are this many SD more alike than strangers, and that is no chance.
NAMESAKE_SD, NAMESAKE_Z = 1.0, 4.0
# Strangers hardly ever agree this well in so many molecules.
MIN_COPY_MOLECULES, COPY_LOG2 = 4, 0.003


def likeness(old: Floats, new: Floats, old_group: Ints, new_group: Ints) -> Floats:
    """New x old subjects, from their log amounts: how alike they are apart from cohort, outcome and kind, in SD."""
    both, cohorts = np.vstack([old, new]), codes(np.append(old_group, new_group + old_group.max() + 1))
    kind = find_kinds(above_floor(both), np.zeros(both.shape[1]))
    own = directions(both, [cohorts, kind] if kind.any() else [cohorts])
    z = np.arctanh((own[len(old) :] @ own[: len(old)].T).clip(-0.999, 0.999))
    same_kind = kind[len(old) :, None] == kind[: len(old)]
    low, middle, high = np.quantile(z[same_kind] if same_kind.any() else z, [0.16, 0.5, 0.84])
    return same_kind * (z - middle) / max((high - low) / 2, 1e-9)


def same_namesakes(alike: Floats) -> bool:
    """From the likeness of each pair that shares an ID."""
    return bool(alike.size and alike.mean() > max(NAMESAKE_SD, NAMESAKE_Z / alike.size**0.5))


def has_twin(alike: Floats, molecules: int) -> Bools:
    """Which new subjects have a twin among the old ones."""
    if molecules < MIN_MOLECULES or min(alike.shape) < MIN_SUBJECTS:
        return np.zeros(len(alike), bool)
    return np.diff(np.sort(alike, axis=1)[:, -2:])[:, 0] > TWIN_GAP


def is_copy(old: Floats, new: Floats) -> Bools:
    """Which new subjects have the very ratios of an old one, from too few log2 amounts to know twins by.

    A training row that was cut down to a panel's columns no longer has its fingerprint.
    """
    if not MIN_COPY_MOLECULES <= old.shape[1] < MIN_MOLECULES:
        return np.zeros(len(new), bool)
    old, new = (one - one.mean(axis=1, keepdims=True) for one in (old, new))
    return np.array([np.abs(old - row).max(axis=1).min() < COPY_LOG2 for row in new])


def many_twins(twins: Bools, old: int) -> bool:
    """Whether there are more than strangers could have, so that others among them will have been missed."""
    return bool(twins.sum() > max(TWIN_SHARE * min(twins.size, old), 3))
