"""The marker tests within each kind of spectrum. Over a whole archive, one species' marker is diluted by the others."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from msfeat.arrays import Bools, Floats, group_means
from msfeat.biomarkers.candidates import Evidence, Part
from msfeat.biomarkers.discovery import Discoveries, discover, q_values
from msfeat.dictionary.dictionary import own_normalization
from msfeat.io.source import listing
from msfeat.notes import Note
from msfeat.parallel.workers import Workers
from msfeat.recipe import Recipe
from msfeat.study.design import Design
from msfeat.validation.audit import worth_left
from msfeat.workflow.stages.classify import TESTS
from msfeat.workflow.stages.kinds import KIND
from msfeat.workflow.stages.layout import Layout
from msfeat.workflow.stages.mean_spectra import undiluted
from msfeat.workflow.stages.measure import Measured

# What 5 against 5 are worth. In less, no shuffle gives a p-value that would count.
MIN_WORTH = 2.5
# Each costs as much time as a small study. The others are tested in the whole.
MAX_TESTED_KINDS = 30
# A kind has a molecule that is this many noise SD high in so many of its subjects, or in this share if that is more.
PRESENT_SD, PRESENT_SUBJECTS, PRESENT_SHARE = 4.0, 3, 0.02
# Beside that, it has at least this share of the amount in the kind that has most.
PRESENT_RATIO = 0.1
_PER_MOLECULE = ("statistic", "shadow_of", "plain_p_value")


def _worth(design: Design) -> float:
    """What is left to compare, for the class that has most."""
    return float(worth_left(design, design.matched.cleared(design.targets.T)).max())


def _presence(measured: Measured, layout: Layout) -> Bools:
    """Kinds x molecules."""
    kind, dictionary = layout.kinds.kind, measured.dictionary
    if dictionary.logged:
        return np.ones((kind.max() + 1, dictionary.main.size), bool)
    pooled = dictionary.pool(measured.subject_amounts / group_means(measured.scale, measured.cohort.subject)[:, None])
    highs = []
    for own in (pooled[kind == one] for one in range(kind.max() + 1)):
        rank = min(max(PRESENT_SUBJECTS, int(PRESENT_SHARE * len(own))), len(own))
        highs.append(np.partition(own, -rank, axis=0)[-rank])
    least = PRESENT_SD * dictionary.noise / np.median(measured.scale)
    return highs > np.maximum(least, PRESENT_RATIO * np.max(highs, axis=0))


def _parts(
    evidence: Evidence, measured: Measured, layout: Layout, recipe: Recipe, workers: Workers
) -> Iterator[tuple[int, Evidence]]:
    """Each kind that is large enough, normalized and tested as if it were the whole study."""
    kinds, cohort, s = layout.kinds, measured.cohort, recipe.markers
    subject, whole = cohort.subject[cohort.kept], measured.dictionary
    designs = {one: layout.design.select(kinds.kind == one) for one in range(len(kinds.names))}
    worth = {one: _worth(design) for one, design in designs.items()}
    large = sorted((one for one in worth if worth[one] >= MIN_WORTH), key=lambda one: -worth[one])
    floor = getattr(whole.normalization, "floor", None)
    for one in large[:MAX_TESTED_KINDS]:
        members = kinds.kind == one
        rows, batches = members[subject], layout.removed.select(members)
        own = replace(own_normalization(measured.subject_amounts[members], whole.peaks, cohort.plan), floor=floor)
        dictionary = replace(whole, normalization=own)
        amounts = own.apply(own.seen(measured.amounts[np.flatnonzero(cohort.kept)[rows]]))[0]
        levels, means = batches.corrected_means(dictionary.levels(amounts)), group_means(amounts, batches.subject)
        seed = (recipe.seed, TESTS, one + 1)
        tests = discover(levels, means, dictionary, designs[one], s.permutations, seed, workers, s.shared_factors)
        log2 = batches.corrected_means(
            dictionary.log2(undiluted(amounts, tests.log_scale[batches.subject], dictionary))
        )
        yield one, replace(evidence, design=designs[one], log2=log2, levels=levels, tests=tests)


def _weights(has: Bools, tested: list[int]) -> Floats:
    """(1 + tested kinds) x molecules: each molecule's chance of an error, shared among the whole and its kinds.

    A molecule of one kind is tested there alone. Of one that several have, half goes to the test of the whole study.
    """
    own = has[tested]
    whole = np.where(~own.any(axis=0), 1.0, np.where(has.sum(axis=0) == 1, 0.0, 0.5))
    return np.vstack([whole, own * (1 - whole) / own.sum(axis=0).clip(1)])


def with_kinds(evidence: Evidence, measured: Measured, layout: Layout, recipe: Recipe, workers: Workers) -> Evidence:
    """Where kinds are adjusted for, each molecule gets the best of its tests, and pays for the choice."""
    if KIND not in layout.design.adjustment.names:
        return evidence
    parts = dict(_parts(evidence, measured, layout, recipe, workers))
    every: list[Discoveries] = [evidence.tests, *(part.tests for part in parts.values())]
    with np.errstate(divide="ignore"):
        paid = np.array([one.p_value for one in every]) / _weights(_presence(measured, layout), list(parts))
    best, each = paid.argmin(axis=0), np.arange(paid.shape[1])
    p = paid[best, each].clip(max=1)
    chosen = {name: np.array([getattr(one, name) for one in every])[best, each] for name in _PER_MOLECULE}
    tests = replace(evidence.tests, p_value=p, q_value=q_values(p), **chosen)
    supported = (tests.q_value <= recipe.markers.q_threshold) & (layout.verdict is None)
    named = (
        Part(layout.kinds.names[one], best == place, replace(part, supported=supported))
        for place, (one, part) in enumerate(parts.items(), 1)
    )
    return replace(evidence, tests=tests, supported=supported, parts=tuple(named))


def kind_notes(evidence: Evidence) -> Iterator[Note]:
    for part in evidence.parts:
        if (mz := evidence.dictionary.mz[part.molecules & evidence.supported]).size:
            text = (
                f"Supported within {part.name} ({len(part.evidence.design)} subjects; see `kind` in qc.csv): m/z "
                f"{listing([f'{one:.1f}' for one in mz])}. Their effects are those in that kind. The classifier and "
                "the verdict are the whole study's; for this kind's own, select it with --where. "
                "Subjects of other kinds do not count towards the size of a validation."
            )
            yield Note("markers", text, mz=tuple(mz.tolist()))
