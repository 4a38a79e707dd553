"""A detector that gives way under the tallest peaks, in a study whose outcomes differ in strength."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from msfeat.arrays import Bools, Floats, group_means
from msfeat.biomarkers.shadows import LEAK_SHARE, LEAK_WIDTHS
from msfeat.dictionary.dictionary import Dictionary
from msfeat.dictionary.factors import column_lengths
from msfeat.dictionary.normalize import ANCHORS_PER_TERM, Normalization
from msfeat.io.source import listing
from msfeat.notes import Note
from msfeat.study.design import Design
from msfeat.workflow.stages.layout import Layout
from msfeat.workflow.stages.measure import Measured
from msfeat.workflow.stages.suspects import INTENSITY

# So many standard errors show that the peaks flatten, or that one of them changes by itself.
CLEAR_SE = 2.0
# A peak's flanks reach so many widths, and any change of its shape moves up to this share of its height there.
FLANK_WIDTHS, FLANK_SHARE = 2.5, 0.05
# What it loses leaks further, and swamps a neighbour this many times as high as the leak, up to half its own height.
SWAMPED, MOST_SWAMPED = 2.0, 0.5


def _gain(measured: Measured, layout: Layout, design: Design) -> Floats:
    """The logarithm of each subject's strength, as far as the outcome predicts it."""
    strength = np.log(layout.values[INTENSITY] / group_means(measured.scale, measured.cohort.subject))
    contrasts = design.matched.cleared(design.targets.T)
    return contrasts @ np.linalg.lstsq(contrasts, strength, rcond=1e-8)[0]


class _Losses(NamedTuple):
    """Per peak: the share of the gain that does not show in it. `scatter` has the subjects' parts in its error."""

    share: Floats
    scatter: Floats

    @property
    def error(self) -> Floats:
        return column_lengths(self.scatter)


def _losses(amounts: Floats, gain: Floats, design: Design) -> _Losses:
    least = Normalization.least_ratio * np.abs(amounts).mean(axis=0) + 1e-30
    logs = design.matched.cleared(np.log(np.maximum(amounts, least)))
    share = -gain @ logs / (gain @ gain)
    return _Losses(share, (logs + np.outer(gain, share)) / np.sqrt(gain @ gain * max(design.matched.freedom, 1)))


def _curve(losses: _Losses, load: Floats, anchors: Bools) -> Floats:
    """The share that the detector loses at each peak's load: at most all, and no less under a greater load.

    A peak that does not fit this has changed by itself, and is left out. All are 0 unless the loss is clear.
    """
    from scipy.optimize import isotonic_regression

    share, error, order = losses.share, losses.error, np.argsort(load, kind="stable")
    order = order[(anchors & (share > -CLEAR_SE * error) & (share < 1 + CLEAR_SE * error))[order]]
    while order.size:
        fitted = isotonic_regression(share[order]).x.clip(0)
        if (fits := share[order] - fitted <= CLEAR_SE * error[order]).all():
            clear = fitted @ share[order] > CLEAR_SE * np.linalg.norm(losses.scatter[:, order] @ fitted)
            return clear * np.interp(load, load[order], fitted)
        order = order[fits]
    return np.zeros(load.size)


def _on_flanks(dictionary: Dictionary, falls: Floats) -> Bools:
    """A peak changes its shape as it flattens, so a low one beside it cannot be measured."""
    peaks, height = dictionary.peaks, dictionary.height
    distance = np.abs(peaks.mz[:, None] - peaks.mz) / peaks.width_da
    leak = -np.expm1(-falls) * np.interp(distance, LEAK_WIDTHS, LEAK_SHARE)
    reach = (SWAMPED * leak + FLANK_SHARE * (distance < FLANK_WIDTHS)).clip(max=MOST_SWAMPED)
    return height < np.max(reach * height, axis=1)


def without_flattening(measured: Measured, layout: Layout) -> Measured:
    """Normalization gets a term in the shape of the peaks' losses, which each spectrum fits for itself."""
    dictionary, design, amounts = measured.dictionary, layout.designs[-1], measured.subject_amounts
    peaks, given, gain = dictionary.peaks, dictionary.normalization, _gain(measured, layout, design)
    if dictionary.logged or not isinstance(given, Normalization) or not gain.any():
        return measured
    anchors = np.isfinite(given.reference)
    # The detector sees a peak together with its neighbours.
    loads = amounts @ peaks.share_at(np.arange(anchors.size), peaks.mz[:, None]).T if peaks.readouts else amounts
    own, seen = _losses(amounts, gain, design), _losses(loads, gain, design)
    share = _curve(seen, loads[gain <= 0].mean(axis=0), anchors & (anchors.sum() >= 2 * ANCHORS_PER_TERM))
    # A flattened peak may be read as several, which then share its amount in another way.
    split = (share > CLEAR_SE * seen.error) & (np.abs(own.share - seen.share) > CLEAR_SE * own.error)
    held = split | (bool(peaks.readouts) and _on_flanks(dictionary, 2 * gain.std() * share))
    held = held[dictionary.main][dictionary.molecule]
    # In the fit, a peak that changes by itself would pull the others along.
    anchors &= ~held & ((share == 0) | (np.abs(own.share - share) <= CLEAR_SE * own.error))
    spread = share[anchors].std() if anchors.any() else 0
    if not (spread or held.any()):
        return measured
    changed = replace(
        given,
        reference=np.where(anchors, given.reference, np.nan),
        terms=np.column_stack([given.terms, share / spread]) if spread else given.terms,
        held=np.where(held, dictionary.height, np.nan),
    )
    return replace(measured, amounts=given.seen(measured.amounts)).normalized(changed)


def held_notes(dictionary: Dictionary) -> list[Note]:
    if not (mz := dictionary.mz[dictionary.held]).size:
        return []
    text = (
        "The outcomes differ in total intensity, which can change the shape of tall peaks. So these molecules "
        "on their flanks are not tested, and every subject is given their mean amount: m/z "
        f"{listing([f'{one:.1f}' for one in mz])}."
    )
    return [Note("markers", text)]
