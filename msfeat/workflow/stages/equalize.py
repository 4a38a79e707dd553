"""Normalizations that a study gets only if its outcomes were measured unequally."""

from dataclasses import replace

import numpy as np

from msfeat.biomarkers.association import compare
from msfeat.dictionary.normalize import Normalization, with_trend
from msfeat.workflow.stages.absences import at_common_limit
from msfeat.workflow.stages.flattening import without_flattening
from msfeat.workflow.stages.kinds import KIND
from msfeat.workflow.stages.layout import Layout
from msfeat.workflow.stages.measure import Measured
from msfeat.workflow.stages.suspects import INTENSITY, MASS_BIAS, MISSING_PEAKS

# A trend that its anchors hardly fix scatters the molecules beyond them. None may vary this many times as much.
MAX_SCATTER = 2.0


def _unchanged(measured: Measured, layout: Layout) -> float:
    """About how many molecules do not differ with the outcome."""
    dictionary, design = measured.dictionary, layout.design
    levels = layout.removed.corrected_means(dictionary.levels(measured.amounts[measured.cohort.kept]))
    comparison = compare(levels, design, False, dictionary.scaling(measured.subject_amounts))
    return float(comparison.common_shift(comparison.contrasts(design.targets) @ comparison.unit)[1].mean())


def _better(measured: Measured, trend: Normalization, layout: Layout) -> Measured:
    """A few markers can look like a trend too, so it is removed only if fewer molecules differ then."""
    other = replace(measured, amounts=trend.seen(measured.amounts)).normalized(trend)
    before, after = (one.dictionary.levels(one.subject_amounts).std(axis=0) for one in (measured, other))
    if np.any(after > MAX_SCATTER * np.maximum(before, np.median(before))):
        return measured
    return max(measured, other, key=lambda one: _unchanged(one, layout))


def without_mass_bias(measured: Measured, layout: Layout) -> Measured:
    normalization = measured.dictionary.normalization
    trend = with_trend(normalization, measured.dictionary.peaks.mz)
    if trend is None or MASS_BIAS not in layout.leaning or not isinstance(normalization, Normalization):
        return measured
    return _better(measured, replace(trend, terms=np.hstack([trend.terms, normalization.terms[:, 1:]])), layout)


def equalized(measured: Measured, layout: Layout) -> Measured:
    return without_mass_bias(with_common_limit(measured, layout), layout)


def with_common_limit(measured: Measured, layout: Layout) -> Measured:
    """The outcomes made alike at both ends of the detector's range: where peaks go unseen, and where they flatten."""
    if MISSING_PEAKS in layout.leaning:
        measured = at_common_limit(measured, layout.design)
    # The tall peaks of one species do not flatten those of another.
    if INTENSITY not in layout.leaning or KIND in layout.design.adjustment.names:
        return measured
    return without_flattening(measured, layout)
