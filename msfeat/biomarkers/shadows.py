"""A real difference casts shadows on the peaks beside it.

A shadow differs between the classes as reliably as its source does, so no permutation can expose it. Each
molecule is therefore credited only with the evidence that its stronger neighbours cannot account for.
"""

from dataclasses import dataclass

import numpy as np

from msfeat.arrays import Bools, Floats, Ints, row_blocks
from msfeat.dictionary.dictionary import Dictionary
from msfeat.dictionary.factors import column_lengths

# The share of a peak's change that can show in another peak's amount, by their distance in peak widths.
# Close by, the two overlap; further out, the tails and the background carry it.
LEAK_WIDTHS = (0.6, 0.9, 2.0, 3.0, 8.0, 12.0)
LEAK_SHARE = (1.0, 0.35, 0.35, 0.12, 0.12, 0.0)
# A leak carries its source's scatter along, so it cannot be far more significant than the source is.
MIN_SOURCE_STRENGTH = 0.4
# For the same reason it shows within the classes. Beyond the overlap, it is at most this many standard errors above
# what is seen there. Within the overlap a peak's shape may differ between the classes alone.
LEAK_SE, OVERLAP_WIDTHS = 2.0, 2.0


@dataclass(frozen=True, eq=False)
class Leaks:
    """Per pair: the `share` of the change of a `peak`, which is an ion of `source`, that can reach `molecule`."""

    molecule: Ints
    main: Ints
    peak: Ints
    source: Ints
    share: Floats

    def own_evidence(self, z: Floats, hits: Bools, change: Floats) -> tuple[Floats, Ints]:
        """The size of each signed statistic `z` once shadows are discounted, and the molecule that cast the shadow.

        `hits` are the molecules that would be discoveries otherwise. `change` is each peak's absolute class
        difference in linear units: of two neighbours, the one that changes more is the source.
        """
        evidence, cast_by, own = np.abs(z), np.full(z.size, -1), change[self.main].clip(1e-30)
        strong = (change[self.peak] > own) & (evidence[self.source] > MIN_SOURCE_STRENGTH * evidence[self.molecule])
        leaked = self.share * change[self.peak] / own * (strong & hits[self.molecule] & hits[self.source])
        order = np.argsort(-leaked, kind="stable")[: np.count_nonzero(leaked)]
        shaded, first = np.unique(self.molecule[order], return_index=True)
        evidence[shaded] *= (1 - leaked[order[first]]).clip(0)
        cast_by[shaded] = self.source[order[first]]
        return evidence, cast_by


def find_leaks(dictionary: Dictionary, scatter: Floats, freedom: int) -> Leaks:
    """`scatter` is subjects x peaks of amounts without the outcome and the nuisances. A table's columns do not leak."""
    peaks = dictionary.peaks
    main = dictionary.main[: None if peaks.readouts else 0]
    distance = np.abs(peaks.mz - peaks.mz[main, None]) / np.maximum(peaks.width_da, peaks.width_da[main, None])
    molecule, peak = np.nonzero((distance < LEAK_WIDTHS[-1]) & (dictionary.molecule != np.arange(main.size)[:, None]))
    own, distance, size = main[molecule], distance[molecule, peak], column_lengths(scatter).clip(1e-30)
    blocks = (scatter[rows] for rows in row_blocks(len(scatter), len(scatter) * own.size))
    correlation = sum(np.einsum("ij,ij->j", one[:, own], one[:, peak]) for one in blocks) / (size[own] * size[peak])
    seen = (np.abs(correlation) + LEAK_SE / np.sqrt(max(freedom, 1))) * size[own] / size[peak]
    share = np.interp(distance, LEAK_WIDTHS, LEAK_SHARE).clip(max=np.where(distance < OVERLAP_WIDTHS, 1, seen))
    return Leaks(molecule, own, peak, dictionary.molecule[peak], share)
