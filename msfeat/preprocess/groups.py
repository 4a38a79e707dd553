"""Groups of spectra that share peaks, such as the species of an archive. Each is aligned on landmarks of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from msfeat.arrays import Floats
from msfeat.jit import kernel
from msfeat.preprocess.align import (
    MZ,
    NO_WARP,
    WIDTH,
    PeakList,
    Warp,
    best_supported,
    coarse_shift,
    error_at,
    fit_warp,
    nearest_from,
    pool,
)
from msfeat.preprocess.rules import RULES, Rules

# Fewer spectra say too little about where their peaks belong.
MIN_GROUP = 3


@dataclass(frozen=True, eq=False)
class Match:
    """The group that a spectrum resembles, or -1, and the warp onto its landmarks.

    `far_ppm` is the shift at which a spectrum without a group would have one, if there is such a shift.
    """

    group: int = -1
    warp: Warp = NO_WARP
    far_ppm: float = 0.0


def resemblance(peaks: PeakList, landmarks: PeakList, warp: Warp, rules: Rules = RULES) -> float:
    """The log likelihood ratio that some strong peaks are strong landmarks, and not near them by chance."""
    own, common = peaks.strongest(2 * rules.strongest), landmarks.strongest(3 * rules.strongest)
    if not (own.mz.size and common.mz.size):
        return -np.inf
    ratio = np.empty(own.mz.size)
    _fill_ratios(own.columns, common.columns[MZ], warp, rules.match_scatter, rules.chance_widths, ratio)
    return float(np.log1p(np.multiply.outer(rules.shared_shares, ratio - 1)).sum(axis=1).max())


@kernel
def _fill_ratios(peaks: Floats, landmarks: Floats, warp: Warp, scatter: float, reach: float, ratio: Floats) -> None:
    """How much likelier each peak's place is if it is its nearest landmark, than among those within `reach` widths."""
    partner = 0
    for i in range(ratio.size):
        mz, width = peaks[MZ, i] / (1 + error_at(peaks[MZ, i], warp)), peaks[MZ, i] * peaks[WIDTH, i]
        partner, nearby = nearest_from(partner, landmarks, mz), 0
        for j in range(landmarks.size):
            nearby += abs(landmarks[j] - mz) < reach * width
        distance, chance = (mz - landmarks[partner]) / (width * scatter), max(nearby, 1) / (2 * reach)
        ratio[i] = np.exp(-0.5 * distance**2) / (np.sqrt(2 * np.pi) * scatter * chance)


def _convinces(evidence: float, peaks: PeakList, warp: Warp, rules: Rules) -> bool:
    least = rules.min_resemblance or 0.0
    if not least <= evidence < 2 * least or rules.likely_shift_ppm is None:
        return evidence >= least
    few_peaks = np.sum(peaks.snr >= rules.clear_snr) < rules.many_peaks
    return bool(few_peaks or abs(warp.shift_ppm(peaks.mz)) <= rules.likely_shift_ppm)


def _best(peaks: PeakList, groups: Sequence[PeakList], max_shift_ppm: float, rules: Rules) -> tuple[float, int, Warp]:
    """The closest resemblance, its group and its warp. Among many groups, a plain shift picks the few to fit."""
    tried = list(range(len(groups)))
    if len(tried) > rules.fitted_groups:
        strong = peaks.strongest(rules.strongest)
        votes = [coarse_shift(strong, one.strongest(rules.strongest), max_shift_ppm * 1e-6)[1] for one in groups]
        tried = sorted(tried, key=lambda i: -votes[i])[: rules.fitted_groups]
    warps = {i: fit_warp(peaks, groups[i], max_shift_ppm, rules) for i in tried}
    found = [(resemblance(peaks, groups[i], warp, rules), i, warp) for i, warp in warps.items()]
    return max(found, key=lambda one: one[0], default=(-np.inf, -1, NO_WARP))


def find_group(peaks: PeakList, groups: Sequence[PeakList], max_shift_ppm: float, rules: Rules = RULES) -> Match:
    """Align a spectrum to the group that it resembles most. If it resembles none, its masses stay."""
    if rules.min_resemblance is None:
        return Match(0, fit_warp(peaks, groups[0], max_shift_ppm, rules))
    evidence, group, warp = _best(peaks, groups, max_shift_ppm, rules)
    if _convinces(evidence, peaks, warp, rules):
        return Match(group, warp)
    if max_shift_ppm:
        evidence, group, warp = _best(peaks, groups, rules.far_shift_ppm, rules)
        # So many shifts are tried that chance does better, too.
        if evidence >= 2 * rules.min_resemblance and abs(shift := warp.shift_ppm(peaks.mz)) > max_shift_ppm:
            return Match(far_ppm=shift)
    return Match()


def _gather(
    lists: Sequence[PeakList], seed: PeakList, max_shift_ppm: float, min_share: float
) -> tuple[PeakList, list[int]]:
    """The landmarks of the spectra that resemble `seed`, on their median mass scale, and which spectra those are."""
    landmarks = seed
    for _ in range(2):
        warps = {i: fit_warp(lists[i], landmarks, max_shift_ppm) for i in range(len(lists))}
        members = [
            i for i, warp in warps.items() if _convinces(resemblance(lists[i], landmarks, warp), lists[i], warp, RULES)
        ]
        if len(members) < min(MIN_GROUP, len(lists)):
            return seed, []
        landmarks = pool([lists[i] for i in members], [warps[i] for i in members], min_share)
    return landmarks, members


def learn_groups(
    lists: Sequence[PeakList], max_shift_ppm: float, known: Sequence[PeakList] = (), min_share: float = 0.12
) -> list[tuple[PeakList, list[PeakList]]]:
    """The landmarks and members of each group besides those `known`, the most typical group first."""
    groups: list[tuple[PeakList, list[PeakList]]] = []
    rest = [peaks for peaks in lists if peaks.mz.size]
    least = max(min(MIN_GROUP, len(rest)), 1)
    while len(rest) >= least:
        seed = best_supported(rest, min_share)
        landmarks, members = _gather(rest, rest[seed], max_shift_ppm, min_share)
        kin = (
            find_group(landmarks, [*known, *(earlier for earlier, _ in groups)], max_shift_ppm) if members else Match()
        )
        # A group that is another but for its calibration would turn every peak into a difference. Groups that
        # share some peaks must agree on their masses.
        if members and not kin.far_ppm:
            groups.append((replace(landmarks, mz=kin.warp.corrected(landmarks.mz)), [rest[i] for i in members]))
        rest = [peaks for i, peaks in enumerate(rest) if i != seed and i not in members]
    return groups
