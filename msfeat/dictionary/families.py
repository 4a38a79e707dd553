"""A dictionary for each family of organisms in an archive.

Unrelated organisms fill the mass axis with more peaks than one fit can tell apart, although no spectrum has them all.
So each family's peaks are learned from its own spectra, and measured in those alone.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from operator import attrgetter

import numpy as np

from msfeat.arrays import Bools, Floats, Ints, codes
from msfeat.dictionary.cohort import cohort_dictionary
from msfeat.dictionary.dictionary import Dictionary
from msfeat.dictionary.ions import Ions
from msfeat.dictionary.normalize import Normalization
from msfeat.dictionary.peaks import Families, Peaks, outlines
from msfeat.parallel.workers import Workers
from msfeat.preprocess.cohort import Cohort

# The outlines of unrelated organisms correlate by about 0, and others by about the share of peaks that they have in
# common. A family's common molecules are also tested over all its kinds.
RELATED = 0.3
# Smaller families have no tests of their own, and share one dictionary.
MIN_SUBJECTS = 10
# Spectra x peaks. The analysis holds several tables of this size.
MAX_CELLS = 5e7


def _linked(related: Bools) -> Ints:
    """A number for each set of rows that are related, also through others."""
    first = np.arange(len(related))
    while not np.array_equal(first, lowest := np.where(related, first, first[:, None]).min(axis=1)):
        first = lowest
    return codes(first)


def _families(templates: Floats, subjects: Ints, most: int) -> Ints:
    """Each group's family, the largest first. All beyond the `most` largest make one."""
    family = _linked(templates @ templates.T > RELATED)
    sizes = np.bincount(family, subjects)
    rank = np.argsort(np.argsort(-sizes, kind="stable"))
    return np.minimum(rank, min(most, int(np.sum(sizes >= MIN_SUBJECTS))))[family]


def _joined(parts: Sequence[Dictionary], templates: Floats, width: int, template_family: Ints) -> Dictionary:
    def each(path: str) -> list[np.ndarray]:
        return [attrgetter(path)(one) for one in parts]

    sizes = [one.height.size for one in parts]
    order, offsets = np.argsort(np.concatenate(each("peaks.mz")), kind="stable"), np.cumsum([0, *sizes[:-1]])

    def sorted_by_mz(path: str) -> np.ndarray:
        return np.concatenate(each(path))[order]

    def renumbered(peaks: list[Ints]) -> Ints:
        return np.argsort(order)[np.concatenate([own + offset for own, offset in zip(peaks, offsets, strict=True)])]

    families = Families(templates, width, template_family, np.repeat(np.arange(len(parts)), sizes)[order], order)
    mz, low, high, noise = (sorted_by_mz(f"peaks.{name}") for name in ("mz", "mz_low", "mz_high", "noise"))
    starts, readouts = (tuple(chain(*each(f"peaks.{name}"))) for name in ("starts", "readouts"))
    main, molecule = np.unique(renumbered([one.main[one.molecule] for one in parts])[order], return_inverse=True)
    return replace(
        parts[0],
        peaks=Peaks(mz, low, high, noise, starts, readouts, families),
        height=sorted_by_mz("height"),
        # An absent peak says nothing of a spectrum's scale, so each is normalized to its own family.
        normalization=Normalization(sorted_by_mz("normalization.reference"), np.ones((order.size, 1)), False),
        molecule=molecule,
        main=main,
        forms=tuple(sorted_by_mz("forms").tolist()),
        ions=Ions(
            renumbered(each("ions.parent"))[order],
            sorted_by_mz("ions.kind"),
            sorted_by_mz("ions.charge"),
            attrgetter("ions.polarity")(parts[0]),
            renumbered(each("ions.spill_from")),
            renumbered(each("ions.spill_to")),
            np.concatenate(each("ions.spill_share")),
        ),
    )


def family_dictionary(cohort: Cohort, joint: Dictionary, workers: Workers) -> Dictionary | None:
    """What replaces the `joint` dictionary of a cohort of profiles, if its alignment groups make several families."""
    group = np.where(cohort.kept, [record.group for record in cohort.records], -1)
    if group.max() < 1 or joint.logged or not joint.peaks.readouts:
        return None
    group[group >= 0] = codes(group[group >= 0])
    width = cohort.plan.settings.channels_per_width
    templates = outlines(cohort.store.average("signal", group), width)
    # A subject goes with one of its spectra.
    own = np.full(len(cohort.subjects), -1)
    np.maximum.at(own, cohort.subject[cohort.kept], group[cohort.kept])
    sizes = np.bincount(own[own >= 0], minlength=len(templates))
    most = int(MAX_CELLS / (len(cohort.rows) * joint.height.size)) - 1
    family = _families(templates[sizes > 0], sizes[sizes > 0], max(most, 0))
    if not family.any():
        return None
    members = (np.isin(own, np.flatnonzero(sizes)[family == one]) for one in range(family.max() + 1))
    parts = [cohort_dictionary(cohort.select(one), workers) for one in members]
    return replace(_joined(parts, templates[sizes > 0], width, family), calibration=joint.calibration)
