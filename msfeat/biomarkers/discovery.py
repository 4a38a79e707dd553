"""Error control: a q-value for every molecule."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from msfeat.arrays import Bools, Floats, Ints, row_blocks
from msfeat.biomarkers.association import Comparison, compare, statistics
from msfeat.biomarkers.shadows import Leaks, find_leaks
from msfeat.dictionary.dictionary import Dictionary
from msfeat.parallel.workers import Workers
from msfeat.study.design import Design

# With no marker at all, Benjamini and Hochberg's rule lists a molecule as often as its threshold says. Margins leave
# room for what permutations cannot see: for a list of one molecule, and for a long list.
MARGINS = (2.0, 1.6)
# Molecules with a q-value up to this may cast shadows and be in them. It must not be below the usual threshold.
SHADOW_Q = 0.25
# Hits are left out of the null distribution up to this share of the molecules.
MOST_HITS = 0.5
# A molecule is flagged if less than this share of its statistic is its own, unless that alone is clear evidence.
SHADOW_SHARE, CLEAR_Q = 0.8, 0.02
# Adjustment makes the evidence if the plain statistic is less than this share of the final one.
PLAIN_SHARE = 0.8
# Among thousands of subjects, what normalization and the baseline pass on from real markers is significant too.
LEAST_CHANGE = 0.05


@dataclass(frozen=True, eq=False)
class Discoveries:
    """Per molecule. `shadow_of` is the molecule that accounts for its difference, or -1.

    `log_scale` is how much too high each subject's amounts are because normalization followed changed molecules.
    `changed_share` is the share of its anchors that differ. `plain_p_value` is that of the molecule alone, with no
    factors and no shadows. `sharpened` says that a molecule owes its q-value to the removal of `factor_scores`, which
    are targets x factors x subjects. A molecule is `tested` if it varies.
    """

    statistic: Floats
    p_value: Floats
    q_value: Floats
    shadow_of: Ints
    factors: int
    changed_share: float
    log_scale: Floats
    plain_p_value: Floats
    sharpened: Bools
    factor_scores: Floats
    tested: Bools


def benjamini_hochberg(p: Floats, margin: Floats | float = 1.0) -> Floats:
    """The q-value of each p-value. `margin` multiplies it, and may differ by rank."""
    order = np.argsort(p, kind="stable")
    q = np.empty(p.size)
    q[order] = np.minimum.accumulate((p[order] * margin * p.size / np.arange(1, p.size + 1))[::-1])[::-1]
    return q.clip(max=1)


def _p_values(statistic: Floats, null: Floats) -> Floats:
    # Rounding must not break a tie with a permutation that equals the true labelling.
    return 1 - np.searchsorted(null, statistic - 1e-5 * np.abs(statistic)) / max(null.size, 1)


def _null(largest: Floats, is_hit: Bools) -> Floats:
    """The sorted statistics of labellings x molecules. The hits are left out, unless they are most.

    A shuffle that resembles the true labels shows a marker's difference again, which in a small study is often.
    """
    return np.append(np.sort(largest[:, ~is_hit | (is_hit.sum() > MOST_HITS * is_hit.size)], axis=None), np.inf)


def q_values(p: Floats, tested: Bools) -> Floats:
    """Among the `tested` molecules; 1 for the others."""
    (alone, among_many), q = MARGINS, np.ones(p.size)
    q[tested] = benjamini_hochberg(p[tested], among_many + (alone - among_many) / np.arange(1, tested.sum() + 1))
    return q


def _plain_p_values(plain: Floats, contrasts: Floats, comparison: Comparison) -> Floats:
    """From the t distribution. A small class limits the freedom, and the choice among classes is paid for."""
    subjects = 1 / (contrasts**4).sum(axis=1, keepdims=True).clip(1e-12)
    freedom = np.minimum(comparison.freedom, subjects).clip(2) - 1 + comparison.prior_freedom
    return (2 * stdtr(freedom, -np.abs(plain)).min(axis=0) * len(plain)).clip(max=1)


def _may_matter(plain: Floats, comparison: Comparison) -> Bools:
    """Targets x molecules: whether the 95% interval of the relative change reaches `LEAST_CHANGE`."""
    design = comparison.design
    lengths = np.linalg.norm(design.matched.cleared(design.targets.T), axis=0) / design.outcome.effect_unit(design.y)
    precision = np.sqrt(max(comparison.freedom, 1)) * comparison.dilution * lengths[:, None]
    return np.abs(plain) + 2 > LEAST_CHANGE * precision


def _leaks(design: Design, contrasts: Floats, amounts: Floats, dictionary: Dictionary) -> Leaks:
    scatter = np.empty(amounts.shape)
    for columns in row_blocks(amounts.shape[1], amounts.size):
        own = design.matched.cleared(amounts[:, columns])
        scatter[:, columns] = own - contrasts.T @ np.linalg.lstsq(contrasts.T, own, rcond=1e-8)[0]
    return find_leaks(dictionary, scatter, design.matched.freedom - len(contrasts))


def discover(
    levels: Floats,
    amounts: Floats,
    dictionary: Dictionary,
    design: Design,
    permutations: int,
    seed: tuple[int, ...],
    workers: Workers,
    remove_factors: bool = True,
) -> Discoveries:
    """Test every molecule, from subjects x molecules of levels and subjects x peaks of amounts.

    The null distribution pools all molecules over permutations within blocks. With three or more classes a
    molecule's statistic is that of the class which stands out most.
    """
    comparison = compare(levels, design, remove_factors, dictionary.scaling(amounts))
    contrasts = comparison.contrasts(design.targets)
    labellings = statistics(comparison, permutations, seed, workers)
    z = labellings[:, 0].astype(np.float64)
    largest = np.abs(labellings).max(axis=0)
    # A constant molecule, such as another species' in a table, would fill the null with zeros.
    tested = np.count_nonzero(comparison.unit, axis=0) > 0
    is_hit = q_values(_p_values(largest[0], np.sort(largest[:, tested], axis=None)), tested) <= SHADOW_Q
    null = _null(largest[:, tested], is_hit[tested])
    leaks = _leaks(design, contrasts, amounts, dictionary)
    own = [leaks.own_evidence(row, is_hit, change) for row, change in zip(z, np.abs(contrasts @ amounts), strict=True)]
    evidence, sources = (np.array(part) for part in zip(*own, strict=True))
    plain = comparison.both_z(contrasts)[0].astype(np.float64)
    statistic = np.max(evidence * (dictionary.logged | _may_matter(plain, comparison)), axis=0)
    p, plain_p = _p_values(statistic, null), _plain_p_values(plain, contrasts, comparison)
    if design.confounded:
        p = plain_p = np.ones(p.size)
    q = q_values(p, tested)
    source = sources[np.abs(z).argmax(axis=0), np.arange(p.size)]
    shadowed = (evidence.max(axis=0) < SHADOW_SHARE * np.abs(z).max(axis=0)) & (q > CLEAR_Q)
    return Discoveries(
        statistic=statistic,
        p_value=p,
        q_value=q,
        shadow_of=np.where(shadowed, source, -1),
        factors=comparison.factors,
        changed_share=float(is_hit[comparison.anchors].sum() / max(comparison.anchors.sum(), 1)),
        log_scale=comparison.log_scale(),
        plain_p_value=plain_p,
        sharpened=(PLAIN_SHARE * statistic > np.abs(plain).max(axis=0)) & (q <= SHADOW_Q),
        factor_scores=comparison.factor_scores(contrasts),
        tested=tested,
    )
