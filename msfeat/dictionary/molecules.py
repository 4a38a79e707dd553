"""Group the peaks that are ions of one molecule: isotopes first, then charges, then adducts and shoulders."""

import numpy as np

from msfeat.arrays import Bools, Floats, Ints
from msfeat.dictionary.agreement import MIN_GROUPING_ROWS, Agreement
from msfeat.dictionary.columns import differ_by_whole_da
from msfeat.dictionary.envelopes import (
    ISOTOPE_DA,
    PLUS_ONE_PER_DA,
    Envelopes,
    find_envelopes,
    fitted_spills,
    is_resolved,
)
from msfeat.dictionary.ions import ADDUCT, CHARGE, ISOTOPE, MAIN, SHOULDER, Ions
from msfeat.dictionary.ladders import MASS_TOLERANCE, MIN_ION_CORRELATION, LadderSearch
from msfeat.dictionary.peaks import Peaks
from msfeat.preprocess.align import nearest

__all__ = ["MIN_GROUPING_ROWS", "group_ions"]

# The name of each form, and what it adds to the molecule's mass in Da.
ADDUCTS = (
    ("+O", 15.995),
    ("+2O", 31.990),
    ("+Na", 21.982),
    ("+K", 37.956),
    ("-H2O", -18.011),
    ("-NH3", -17.027),
    ("+CHCA", 189.04),
    ("+sinapinic acid", 206.06),
    ("+sinapinic acid", 224.07),
)
CHLORIDE = ("+Cl", 35.977)
SAME_PEAK = "shoulder"
# Lipids and glycans often show higher with a metal than with a proton. Only resolved masses tell that from a loss.
METALS, METAL_RATIO = ("+Na", "+K"), 10.0
# In peak widths: how far a shoulder may lie from its peak. It has no mass rule to back it, so it must follow closely.
SHOULDER_REACH, MIN_SHOULDER_CORRELATION = 1.5, 0.8
# Overlapping peaks that correlate this well are one, even if their molecule is a shared factor by itself.
SAME_CORRELATION = 0.9


def _at(peaks: Peaks, expected: Floats) -> tuple[Ints, Ints]:
    """The peaks that have another at their `expected` m/z, and those others."""
    width = peaks.width_da
    child = nearest(peaks.mz, expected) + np.array([[-1], [0], [1]])
    inside = (child >= 0) & (child < width.size)
    child = child * inside
    close = np.abs(peaks.mz[child] - expected) <= MASS_TOLERANCE * np.maximum(width[child], width * expected / peaks.mz)
    close &= inside & (np.abs(expected - peaks.mz) > width) & (child != np.arange(width.size))
    return np.nonzero(close)[1], child[close]


def _shoulders(peaks: Peaks) -> tuple[Ints, Ints]:
    """Pairs of peaks that overlap, both ways round."""
    mz, width, pairs = peaks.mz, peaks.width_da, []
    for step in (1, 2, 3):
        first = np.flatnonzero(mz[step:] - mz[:-step] < SHOULDER_REACH * (width[step:] + width[:-step]) / 2)
        pairs += [(first, first + step), (first + step, first)]
    parent, child = np.hstack(pairs)
    # Listed peaks have no known width. Two that differ by whole Da were resolved, and are two ions.
    apart = differ_by_whole_da(mz[parent], mz[child]) & (not peaks.readouts)
    return parent[~apart], child[~apart]


class _Family:
    """A forest of peaks, grown link by link. `step` says what a peak is of its parent."""

    def __init__(self, charge: Ints) -> None:
        count = charge.size
        self.parent, self.root, self.kind = np.arange(count), np.arange(count), np.full(count, MAIN)
        self.charge, self.step = charge.copy(), [""] * count

    def link(self, parent: int, child: int, kind: int, step: str) -> None:
        """Only a main ion can join another, and never one of its own."""
        if self.root[child] == child and self.root[parent] != child:
            self.parent[child], self.kind[child], self.step[child] = parent, kind, step
            self.root[self.root == child] = self.root[parent]

    def form(self, peak: int) -> str:
        """The whole way from the main ion, such as "+K of +Na"."""
        parent = self.parent[peak]
        return self.step[peak] + ("" if self.kind[parent] == MAIN else f" of {self.form(parent)}")

    def charges(self) -> Ints:
        """A form has its parent's charge, unless the charge is what sets it apart."""
        own = np.where(np.isin(self.kind, (MAIN, CHARGE)), np.arange(self.kind.size), self.parent)
        while (own != own[own]).any():
            own = own[own]
        return self.charge[own]


def _is_minor(peaks: Peaks, height: Floats, parent: Ints, child: Ints, form: str) -> Bools:
    """Whether each child is low enough to be that form of its parent."""
    if form == SAME_PEAK:
        # The molecule is named after its apex, which may be a sharp peak on a taller hump.
        at_child, at_parent = peaks.share_at(parent, peaks.mz[child]), peaks.share_at(child, peaks.mz[parent])
        return height[child] * (1 - at_parent) < height[parent] * (1 - at_child)
    if form == "isotope":
        return height[child] < height[parent] * 2 * PLUS_ONE_PER_DA * peaks.mz[parent]
    return height[child] < height[parent] * np.where(is_resolved(peaks)[parent] & (form in METALS), METAL_RATIO, 1)


def _link_satellites(
    family: _Family, peaks: Peaks, height: Floats, agreement: Agreement, loose: Bools, polarity: int
) -> None:
    """Each main ion joins the possible parent that it follows most closely. `loose` peaks are in no envelope."""
    links, charge, first = [], family.charge, np.isin(family.kind, (MAIN, CHARGE))
    forms = [(ADDUCT, name, *_at(peaks, peaks.mz + da / charge)) for name, da in ADDUCTS + (CHLORIDE,) * (polarity < 0)]
    forms += [(ISOTOPE, "isotope", *_at(peaks, peaks.mz + ISOTOPE_DA)), (SHOULDER, SAME_PEAK, *_shoulders(peaks))]
    for kind, name, parent, child in forms:
        fits = (family.kind[child] == MAIN) & _is_minor(peaks, height, parent, child, name)
        fits &= (charge[child] == 1) | (charge[child] == charge[parent])
        fits &= {ADDUCT: first[parent], ISOTOPE: loose[parent], SHOULDER: True}[kind]
        # A peak with a ladder of its own has a known charge.
        fits &= ~np.isin(child, family.parent[family.kind == CHARGE]) | (charge[child] == charge[parent])
        parent, child = parent[fits], child[fits]
        needed = MIN_SHOULDER_CORRELATION if kind == SHOULDER else MIN_ION_CORRELATION
        inseparable = (kind == SHOULDER) & (agreement.correlation(parent, child) > SAME_CORRELATION)
        linked = agreement.follows(parent, child, needed) & (agreement.is_private(parent, child) | inseparable)
        scores = agreement.own_correlation(parent, child)
        links += [(-r, a, b, kind, name) for r, a, b in zip(scores[linked], parent[linked], child[linked], strict=True)]
    for _, a, b, kind, name in sorted(links):
        family.link(a, b, kind, name)


def group_ions(
    peaks: Peaks, amounts: Floats, logged: bool, agreement: Agreement, polarity: int
) -> tuple[Ints, list[str], Ions]:
    """From subjects x peaks of amounts: each peak's main ion, its form ("" for a main ion), and how the peaks relate.

    A main ion is the monoisotopic peak of the lowest charge.
    """
    # Envelopes add up, and have their shape, on a linear scale only. The base of logarithms is most often 2.
    height = np.exp2(amounts.mean(axis=0).clip(-200, 200)) if logged else np.abs(amounts.mean(axis=0))
    found = None if logged else find_envelopes(peaks, height, agreement)
    envelopes = found or Envelopes.none(height.size)
    family = _Family(envelopes.charge)
    for peak in np.flatnonzero(envelopes.first != family.parent).tolist():
        number = envelopes.isotope[peak]
        family.link(envelopes.first[peak], peak, *((ISOTOPE, f"isotope {number}") if number else (SHOULDER, SAME_PEAK)))
    shown = np.where(family.kind == MAIN, envelopes.charge * (envelopes.charge > 1), -1)
    if found:
        # Isotopes a whole Da apart rule out a higher charge, where those of one would have been resolved.
        single = np.isin(np.arange(height.size), envelopes.first[envelopes.isotope > 0]) & is_resolved(peaks, 2)
        shown[single] = envelopes.charge[single]
    ladders, dimers = LadderSearch(peaks, height, agreement, shown, polarity).ladders()
    for ladder in ladders:
        family.charge[list(ladder.values())] = list(ladder)
        for charge, peak in ladder.items():
            family.link(ladder[min(ladder)], peak, CHARGE, f"{charge}{'+' if polarity > 0 else '-'}")
    for monomer, dimer in dimers:
        family.link(monomer, dimer, ADDUCT, "dimer")
    _link_satellites(family, peaks, height, agreement, ~is_resolved(peaks) | (found is None), polarity)
    ions = Ions(family.parent, family.kind, family.charges(), polarity, *fitted_spills(envelopes, amounts))
    return family.root, [family.form(peak) for peak in range(height.size)], ions
