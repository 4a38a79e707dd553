"""The marker tests within each kind of spectrum. Over a whole archive, one species' marker is diluted by the others."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from msfeat.arrays import Bools, Floats, group_means
from msfeat.biomarkers.candidates import Evidence, Part
from msfeat.biomarkers.discovery import Discoveries, benjamini_hochberg, q_values
from msfeat.io.source import listing
from msfeat.notes import Note
from msfeat.parallel.workers import Workers
from msfeat.recipe import Recipe
from msfeat.validation.audit import worth_left
from msfeat.workflow.stages.equalize import equalized
from msfeat.workflow.stages.layout import Layout
from msfeat.workflow.stages.markers import apex_change, log2_amounts, molecule_tests
from msfeat.workflow.stages.measure import Measured

# A kind has a molecule that is this many noise SD high in so many of its subjects, or in this share if that is more.
PRESENT_SD, PRESENT_SUBJECTS, PRESENT_SHARE = 4.0, 3, 0.02
# Beside that, it has at least this share of the amount in the kind that has most.
PRESENT_RATIO = 0.1
# What 2 against 2 are worth.
LEAST_WORTH = 1.0
_PER_MOLECULE = ("statistic", "p_value", "shadow_of", "plain_p_value")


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


def _part(evidence: Evidence, measured: Measured, layout: Layout, recipe: Recipe, workers: Workers) -> Evidence:
    """The evidence of one kind, which is treated as if it were the whole study."""
    measured = equalized(measured, layout)
    levels, tests = molecule_tests(measured, layout, recipe, workers)
    log2, apexes = log2_amounts(measured, layout, tests), apex_change(measured, layout.design, tests.log_scale)
    return replace(evidence, design=layout.design, log2=log2, levels=levels, apex_change=apexes, tests=tests)


def _weights(has: Bools, layout: Layout) -> Floats:
    """(1 + tested kinds) x molecules: each molecule's chance of an error, shared among the whole and its kinds.

    A molecule of one kind is tested there alone. Of one that several have, half goes to the test of the whole study.
    One whose kinds leave nothing to compare is not tested.
    """
    own, design = has[list(layout.parts)], layout.design
    whole = np.where(~own.any(axis=0), 1.0, np.where(has.sum(axis=0) == 1, 0.0, 0.5))
    cleared = design.matched.cleared(design.targets.T)
    left = np.array([worth_left(design, cleared[layout.kinds.kind == one]) for one in range(len(has))])
    whole *= ((has | ~has.any(axis=0)).T @ left).max(axis=1) >= LEAST_WORTH
    return np.vstack([whole, own * (1 - whole) / own.sum(axis=0).clip(1)])


def family_q_values(p: Floats, weights: Floats) -> Floats:
    """Families x molecules. A family's q-values are its own, but none is below that of the family among all.

    So a kind must first stand out in the whole archive, and then lists what it would alone.
    """
    tested = weights > 0
    q = np.array([q_values(*family) for family in zip(p / np.where(tested, weights, 1), tested, strict=True)])
    among_all = np.where(q.min(axis=1) < 1, q.min(axis=1) * p.shape[1] / tested.sum(axis=1).clip(1), np.inf)
    return np.maximum(q, benjamini_hochberg(among_all / len(p))[:, None])


def with_kinds(evidence: Evidence, measured: Measured, layout: Layout, recipe: Recipe, workers: Workers) -> Evidence:
    """Each molecule gets the best of its tests, and pays for the choice. `measured` is not yet equalized."""
    if not layout.parts:
        return evidence
    parts = {
        one: _part(evidence, measured.select(layout.kinds.kind == one), own, recipe, workers)
        for one, own in layout.parts.items()
    }
    every: list[Discoveries] = [evidence.tests, *(part.tests for part in parts.values())]
    p, weights = np.array([one.p_value for one in every]), _weights(_presence(measured, layout), layout)
    q = family_q_values(p, weights)
    best, each = np.lexsort((p / weights.clip(1e-300), q), axis=0)[0], np.arange(q.shape[1])
    chosen = {name: np.array([getattr(one, name) for one in every])[best, each] for name in _PER_MOLECULE}
    tests = replace(evidence.tests, q_value=q[best, each], **chosen)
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
