"""Set a model's guard on held-out training subjects."""

from dataclasses import replace

import numpy as np

from msfeat.arrays import Floats, Ints, codes, group_means
from msfeat.dictionary.dictionary import Dictionary
from msfeat.saved.guard import FAULTS, Guard, profiles
from msfeat.study.design import Design

FOLDS = 10
# The mean of fewer subjects would show their spectra.
MIN_GROUP = 3
# Limits start from this share of the held-out spectra, so that a few odd ones do not open the door.
USUAL_SHARE = 0.97
# New plates lie about a third further out than held-out subjects do. They move all classes alike, so the
# directions of the classes need less room.
MARGIN, CLASS_MARGIN = 1.5, 1.15
# Beyond what is usual, this share of the molecules, or of the model, may be absent.
ABSENT_SHARE = 0.15
# Where held-out subjects reach these, a measure tells nothing: z-scores have no pattern, and sparse tables no
# molecules that are always there.
NO_PATTERN, MOSTLY_ABSENT = 0.97, 0.85
# In fewer molecules, chance makes every kind of pattern.
MIN_PATTERN_MOLECULES = 20


def _fitted(x: Floats, absent: Floats, group: Ints, importance: Floats) -> Guard:
    sizes = np.bincount(group)
    group = codes(np.where(sizes[group] >= MIN_GROUP, group, sizes.argmax()))
    centers, common = group_means(x, group), (1 - absent.mean(axis=0)) ** 4
    variance = ((x - centers[group]) ** 2).sum(axis=0) / max(len(x) - len(centers), 1)
    return Guard(centers, variance, common / max(common.sum(), 1e-300), importance, len(x))


def _bounded(usual: float, untelling: float, room: float = 0.0) -> float:
    """The limit of a measure that is 1 for noise, which must stay outside however varied the subjects are."""
    return min(MARGIN * usual + room, (2 + usual) / 3) if usual < untelling else np.inf


def learn_guard(
    dictionary: Dictionary, amounts: Floats, subject: Ints, design: Design, kind: Ints, importance: Floats, seed: int
) -> Guard:
    """From the training spectra's peak amounts, the subject of each, and each subject's kind of spectrum."""
    x, absent = profiles(dictionary, amounts)
    group = design.outcome.groups(design.y)[0]
    own = group_means(x, subject), group_means(absent, subject), codes(group * (kind.max() + 1) + kind)
    held_out = np.empty((len(x), len(FAULTS)))
    for train in design.training_sets(FOLDS, np.random.default_rng(seed)):
        left, guard = ~train[subject], _fitted(own[0][train], own[1][train], own[2][train], importance)
        held_out[left] = guard.measures(x[left], absent[left])
    distance, pattern, evenness, lacking, unscored, mixture = np.quantile(held_out, USUAL_SHARE, axis=0)
    guard, many = _fitted(*own, importance), x.shape[1] >= MIN_PATTERN_MOLECULES
    limits = (
        MARGIN * distance,
        _bounded(pattern, NO_PATTERN) if many else np.inf,
        MARGIN * evenness if many and not dictionary.logged else np.inf,
        _bounded(lacking, MOSTLY_ABSENT, ABSENT_SHARE),
        _bounded(unscored, MOSTLY_ABSENT, ABSENT_SHARE),
        CLASS_MARGIN * mixture if len(design.targets) > 1 and len(guard.centers) > 2 and many else np.inf,
    )
    return replace(guard, limits=np.maximum(limits, 1e-6))
