"""Undo what a detector that gives way under tall peaks does to the outcome with stronger spectra."""

from dataclasses import replace

import numpy as np

from msfeat.arrays import Bools, Floats
from msfeat.biomarkers.shadows import LEAK_SHARE, LEAK_WIDTHS
from msfeat.dictionary.dictionary import Dictionary
from msfeat.dictionary.normalize import Normalization
from msfeat.io.source import listing
from msfeat.notes import Note
from msfeat.workflow.stages.layout import Layout
from msfeat.workflow.stages.measure import Measured
from msfeat.workflow.stages.saturation import Saturation
from msfeat.workflow.stages.suspects import LOAD

# A peak's flanks reach so many widths, and any change of its shape moves up to this share of its height there.
FLANK_WIDTHS, FLANK_SHARE = 2.5, 0.05
# What it loses leaks further, and swamps a neighbour this many times as high as the leak, up to half its own height.
SWAMPED, MOST_SWAMPED = 2.0, 0.5


def _on_flanks(dictionary: Dictionary, falls: Floats) -> Bools:
    """A peak changes its shape as it flattens, so a low one beside it cannot be measured."""
    peaks, height = dictionary.peaks, dictionary.height
    distance = np.abs(peaks.mz[:, None] - peaks.mz) / peaks.width_da
    leak = -np.expm1(-falls) * np.interp(distance, LEAK_WIDTHS, LEAK_SHARE)
    reach = (SWAMPED * leak + FLANK_SHARE * (distance < FLANK_WIDTHS)).clip(max=MOST_SWAMPED)
    return height < np.max(reach * height, axis=1)


def without_flattening(measured: Measured, layout: Layout) -> Measured:
    """Normalization gets a term in the shape of the peaks' losses, which each spectrum fits for itself."""
    dictionary, given = measured.dictionary, measured.dictionary.normalization
    if dictionary.logged or not isinstance(given, Normalization):
        return measured
    design = layout.designs[-1]
    found = Saturation(measured, replace(design, nuisances=design.adjustment.without([LOAD]).nuisances))
    (fitted, lowest), own, seen = found.curve(), found.losses(measured.subject_amounts), found.seen
    share, anchors = fitted - lowest, np.isfinite(given.reference)
    # A flattened peak may be read as several, which then share its amount in another way.
    split = (share > seen.reach) & (np.abs(own.share - seen.share) > own.reach)
    held = split | (bool(dictionary.peaks.readouts) and _on_flanks(dictionary, found.step * share))
    held = held[dictionary.main][dictionary.molecule]
    # In the fit, a peak that changes by itself would pull the others along.
    anchors &= ~held & ((share <= seen.reach / 2) | (np.abs(own.share - fitted) <= own.reach))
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
        f"{listing([f'{one:.1f}' for one in mz], mz.size)}."
    )
    return [Note("markers", text)]
