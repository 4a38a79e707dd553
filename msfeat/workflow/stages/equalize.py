"""Normalizations that a study gets only if its outcomes were measured unequally."""

from dataclasses import replace

import numpy as np

from msfeat.arrays import group_means
from msfeat.biomarkers.association import compare
from msfeat.dictionary.normalize import Normalization, with_saturation, with_trend
from msfeat.workflow.stages.absences import at_common_limit, raised_to
from msfeat.workflow.stages.kinds import KIND
from msfeat.workflow.stages.layout import Layout
from msfeat.workflow.stages.measure import Measured
from msfeat.workflow.stages.suspects import INTENSITY, MASS_BIAS, MISSING_PEAKS

# A peak's flanks reach so many widths, and a change of its shape moves up to this share of its height there.
FLANK_WIDTHS, FLANK_SHARE = 2.5, 0.05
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


def _without_saturation(measured: Measured, layout: Layout) -> Measured:
    """Only if the tallest peaks fall behind in the stronger outcome, and by no more than it is stronger."""
    cohort, design = measured.cohort, layout.design
    trend = with_saturation(measured.dictionary.normalization, measured.dictionary.height)
    if trend is None:
        return measured
    tallest = group_means(trend.fit(measured.amounts)[:, -1] * trend.terms[:, -1].max(), cohort.subject)
    strength = np.log(layout.values[INTENSITY] / group_means(measured.scale, cohort.subject))
    contrasts = design.matched.cleared(design.targets.T)
    stronger, behind = strength @ contrasts, -tallest @ contrasts
    return _better(measured, trend, layout) if 0 < behind @ stronger < stronger @ stronger else measured


def _without_flanks(measured: Measured) -> Measured:
    """A peak changes its shape as it flattens, so what lies low on its flanks is under the limit of detection."""
    dictionary, peaks, height = measured.dictionary, measured.dictionary.peaks, measured.dictionary.height
    if dictionary.logged or not peaks.readouts:
        return measured
    near = np.abs(peaks.mz[:, None] - peaks.mz) < FLANK_WIDTHS * peaks.width_da
    limit = FLANK_SHARE * np.max(near * height, axis=1)
    hidden = (height < limit) & np.isin(np.arange(height.size), dictionary.main)
    return raised_to(np.where(hidden, limit, -height.max()), measured) if hidden.any() else measured


def equalized(measured: Measured, layout: Layout) -> Measured:
    return without_mass_bias(with_common_limit(measured, layout), layout)


def with_common_limit(measured: Measured, layout: Layout) -> Measured:
    """The outcomes made alike at both ends of the detector's range: where peaks go unseen, and where they flatten."""
    if MISSING_PEAKS in layout.leaning:
        measured = at_common_limit(measured, layout.design)
    # The tall peaks of one species do not flatten those of another.
    if INTENSITY not in layout.leaning or KIND in layout.design.adjustment.names:
        return measured
    return _without_saturation(_without_flanks(measured), layout)
