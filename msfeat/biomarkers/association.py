"""Which molecules differ between the classes: a test of each one, apart from the classifier.

Variation that molecules share hides small differences. Its factors are estimated from within-class
residuals, and the part of the class difference that they explain is removed by robust regression across
molecules. That would also remove a real effect that moves many molecules together, so the plain statistic
stands beside the adjusted one. Permutations repeat all of this, which is what makes the p-values valid.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from msfeat.arrays import Bools, Floats, row_blocks
from msfeat.biomarkers.moderation import variance_prior
from msfeat.dictionary.factors import (
    MAX_FACTORS,
    OUTLIER_SHARE,
    column_lengths,
    count_factors,
    outlier_limits,
    unit_columns,
    weighted_axes,
)
from msfeat.parallel.workers import Workers
from msfeat.preprocess.apexes import MEDIAN_ABS_PER_SD
from msfeat.study.design import Design

LABELLINGS_PER_TASK = 100
# Each class is tested against the rest. More classes than this share the work of that many, down to a least number.
MAX_TARGETS_IN_FULL, MIN_PERMUTATIONS = 8, 40
# Plasma has many real factors. Robust regression keeps markers out of them, so tests afford more than a classifier.
MOLECULES_PER_FACTOR = 5
# Within-class factors are sought among this many more of the leading components than there are factors.
SPARE_COMPONENTS = 8
# Tukey's biweight ignores molecules whose class difference is this many SD from what the factors explain.
BIWEIGHT_SD = 4.0
# Adjustment may sharpen a difference by this factor at most: it must never make one from nothing.
MAX_SHARPENING = 3.0
# A class in which a molecule is always absent has no spread at all, which says little of its true one.
MIN_SPREAD_RATIO = 0.5
# The common shift is sought among this many candidates, with a kernel of this many standard errors.
SHIFT_CANDIDATES, SHIFT_KERNEL_SE = 21, 1.3


@dataclass(frozen=True, eq=False)
class Comparison:
    """Molecule levels cleared of the nuisances (`unit`), ready to meet any labelling.

    `dilution` is how each column of `unit` responds when a whole spectrum is scaled, and `anchors` are the
    molecules that spectra were normalized to. `prior` is the usual variance in each column's units.
    """

    design: Design
    unit: Floats
    factors: int
    power: Floats
    scores: Floats
    dilution: Floats
    anchors: Bools
    prior: Floats
    prior_freedom: float

    @property
    def freedom(self) -> int:
        return self.design.matched.freedom

    def contrasts(self, targets: Floats) -> Floats:
        """Labellings x subjects to unit vectors, cleared of the nuisances."""
        return unit_columns(self.design.matched.cleared(targets.T)).T

    def common_shift(self, difference: Floats) -> tuple[Floats, Floats]:
        """Labellings x 1: the difference that the unchanged molecules share because others changed; and their count.

        It is the mode over the anchors. Their median would follow a large minority that moves one way.
        """
        if not self.anchors.any():
            return np.zeros((len(difference), 1)), np.zeros(len(difference))
        precision = (self.dilution[self.anchors] * np.sqrt(max(self.freedom, 1)) / SHIFT_KERNEL_SE).astype(np.float32)
        shifts = (difference[:, self.anchors] / self.dilution[self.anchors]).astype(np.float32)

        def closeness(common: Floats) -> Floats:
            return np.exp(-0.5 * np.minimum(((shifts - common) * precision) ** 2, 50))

        tried = np.sort(shifts)[:, np.linspace(0, precision.size - 1, SHIFT_CANDIDATES + 2).round().astype(int)[1:-1]]
        best = np.argmax([closeness(column[:, None]).sum(axis=1) for column in tried.T], axis=0)
        common = np.take_along_axis(tried, best[:, None], axis=1)
        for _ in range(4):
            weight = closeness(common) * precision**2
            common = np.sum(weight * shifts, axis=1, keepdims=True) / weight.sum(axis=1, keepdims=True)
        return common, closeness(common).sum(axis=1)

    def log_scale(self) -> Floats:
        """The common shift under the true labels, as the logarithm of a factor in each subject's amounts."""
        contrasts = self.contrasts(self.design.targets)
        return np.linalg.lstsq(contrasts, self.common_shift(contrasts @ self.unit)[0][:, 0], rcond=1e-6)[0]

    @cached_property
    def _own(self) -> Floats:
        """`unit` without the leading components."""
        leading = self.scores[:, : self.factors]
        return unit_columns(self.unit - leading @ (leading.T @ self.unit))

    def _moderated(self, left: Floats, freedom: int, prior: Floats) -> Floats:
        """The variance, from the sum of squares that is `left`."""
        return (left + self.prior_freedom * prior) / max(freedom + self.prior_freedom, 1)

    def _undiluted(self, contrasts: Floats) -> tuple[Floats, Floats]:
        """Labellings x molecules: the difference in `unit`, and what remains of it beyond the common shift."""
        difference = contrasts @ self.unit
        return difference, difference - self.common_shift(difference)[0] * self.dilution

    def _plain_z(self, contrasts: Floats, difference: Floats, undiluted: Floats) -> Floats:
        """Welch's statistic for the outcome, given the nuisances."""
        variance = self._moderated((1 - difference**2).clip(1e-9), self.freedom - 1, self.prior)
        return undiluted / np.sqrt(variance * _spread_ratio(contrasts, self.unit))

    def _adjusted_z(self, contrasts: Floats, difference: Floats, undiluted: Floats) -> tuple[Floats, Floats]:
        """The same with the shared factors removed; and labellings x factors, their own class difference."""
        axes, along = self._within_class_axes(contrasts)
        loadings = axes @ self._products - along * difference[:, None]
        left = (1 - difference**2 - (loadings**2).sum(axis=1)).clip(1e-4)
        variance = self._moderated(left, self.freedom - 1 - self.factors, self.prior * self._own_share)
        variance *= _spread_ratio(contrasts, self._own)
        loadings, z = loadings / np.sqrt(variance)[:, None], undiluted / np.sqrt(variance)
        imbalance = _robust_regression(loadings, z)
        residual = z - (imbalance[:, None] @ loadings)[:, 0]
        # The loadings are estimates, so a large class difference in the factors leaves a larger error.
        return residual / np.sqrt(1 + (imbalance**2).sum(axis=1, keepdims=True)), imbalance

    @cached_property
    def _own_share(self) -> float:
        """The share of the variance that the factors leave."""
        left = 1 - np.sum((self.scores[:, : self.factors].T @ self.unit) ** 2) / self.unit.any(axis=0).sum()
        return float(left * self.freedom / (self.freedom - self.factors))

    @cached_property
    def _components(self) -> Floats:
        return self.scores * np.sqrt(self.power)

    @cached_property
    def _products(self) -> Floats:
        return self._components.T @ self.unit

    def _within_class_axes(self, contrasts: Floats) -> tuple[Floats, Floats]:
        """Labellings x factors x components, and how much of the contrast each of these mixtures holds.

        Removing one contrast changes the covariance by rank one.
        """
        along = contrasts @ self._components
        power, axes = np.linalg.eigh(np.diag(self.power) - along[:, :, None] * along[:, None, :])
        axes = (axes / np.sqrt(power.clip(1e-9))[:, None])[:, :, -self.factors :].transpose(0, 2, 1)
        return axes, axes @ along[:, :, None]

    def both_z(self, contrasts: Floats) -> Floats:
        """Labellings x molecules of the plain and of the adjusted statistic, stacked."""
        parts = contrasts, *self._undiluted(contrasts)
        plain = self._plain_z(*parts)
        return np.array([plain, self._adjusted_z(*parts)[0] if self.factors else plain], dtype=np.float32)

    def factor_scores(self, contrasts: Floats) -> Floats:
        """Labellings x factors x subjects: the covariates that the adjusted statistic allows for."""
        if not self.factors:
            return np.zeros((len(contrasts), 0, len(self.unit)))
        axes, along = self._within_class_axes(contrasts)
        imbalance = self._adjusted_z(contrasts, *self._undiluted(contrasts))[1]
        return axes @ self._components.T + (imbalance[:, :, None] - along) * contrasts[:, None]


def _spread_ratio(contrasts: Floats, unit: Floats) -> Floats:
    """Labellings x molecules: the sandwich variance of a difference over the pooled one.

    It is above 1 where the subjects who weigh most, such as those of a small class, also vary most.
    """
    r, square = contrasts @ unit, contrasts**2
    # A residual is too small by its subject's leverage.
    weight = square / (1 - square - 1 / len(unit)).clip(0.1)
    squares = sum(weight[:, rows] @ unit[rows] ** 2 for rows in row_blocks(len(unit), unit.size))
    moments = squares, (weight * contrasts) @ unit, (weight * square).sum(axis=1, keepdims=True)
    sandwich = moments[0] - 2 * r * moments[1] + r**2 * moments[2]
    return (sandwich * (len(unit) - 2) / (1 - r**2).clip(1e-9)).clip(MIN_SPREAD_RATIO)


def _combined(plain: Floats, adjusted: Floats) -> Floats:
    """The stronger of the two kinds of evidence, with the plain one's sign."""
    return np.sign(plain) * (adjusted * np.sign(plain)).clip(np.abs(plain), MAX_SHARPENING * np.abs(plain))


def _robust_regression(loadings: Floats, z: Floats) -> Floats:
    """For each labelling, the factors' own class difference, judged from the bulk of the molecules."""
    weight = np.ones_like(z)
    for _ in range(4):
        weighted = loadings * weight[:, None]
        gram = weighted @ loadings.transpose(0, 2, 1) + 1e-9 * np.eye(loadings.shape[1])
        fit = np.linalg.solve(gram, weighted @ z[:, :, None])[:, :, 0]
        residual = z - (fit[:, None] @ loadings)[:, 0]
        spread = np.maximum(np.median(np.abs(residual), axis=1, keepdims=True) / MEDIAN_ABS_PER_SD, 1)
        weight = np.maximum(1 - (residual / (BIWEIGHT_SD * spread)) ** 2, 0) ** 2
    return fit


def _factor_count(unit: Floats, power: Floats, freedom: int) -> int:
    """A subject who varies most makes a component alone, so a factor must also show with all scaled alike."""
    evened = unit_columns(unit / column_lengths(unit.T).clip(1e-12)[:, None])
    powers = power, weighted_axes(evened, freedom, 1)[0]
    return min(count_factors(one, freedom + 1, unit.shape[1], MOLECULES_PER_FACTOR) for one in powers)


def _cleared_columns(levels: Floats, design: Design) -> tuple[Floats, Floats]:
    """Unit columns without the nuisances and with outliers drawn in, and their lengths before scaling."""
    # A molecule that only a small class has must not be taken for a few outliers.
    smallest = np.unique(design.outcome.groups(design.y)[0], return_counts=True)[1].min()
    share, unit, length = (
        min(OUTLIER_SHARE, smallest / len(design) / 2),
        np.empty(levels.shape),
        np.empty(levels.shape[1]),
    )
    for columns in row_blocks(length.size, levels.size):
        own = design.matched.cleared(levels[:, columns])
        own = design.matched.cleared(own.clip(*outlier_limits(own, share)))
        unit[:, columns], length[columns] = unit_columns(own), column_lengths(own)
    return unit, length.clip(1e-12)


def compare(
    levels: Floats, design: Design, remove_factors: bool = True, scaling: tuple[Floats, Bools] | None = None
) -> Comparison:
    """Prepare subjects x molecules for testing. No label is used yet.

    `scaling` is the change in each level per unit of a spectrum's log scale, and the normalization's anchors.
    """
    (unit, length), freedom = _cleared_columns(levels, design), design.matched.freedom
    slope, anchors = scaling or (np.zeros(unit.shape[1]), np.zeros(unit.shape[1], dtype=bool))
    dilution = slope * unit.any(axis=0) / length
    prior_freedom, prior = variance_prior(length[unit.any(axis=0)] ** 2 / max(freedom, 1), freedom)
    power, scores, factors = length[:0], unit[:, :0], 0
    if remove_factors:
        power, scores = weighted_axes(unit, freedom, MAX_FACTORS + SPARE_COMPONENTS)
        factors = _factor_count(unit, power, freedom)
    kept, anchors = factors + SPARE_COMPONENTS, anchors & (dilution > 0)
    return Comparison(
        design, unit, factors, power[:kept], scores[:, :kept], dilution, anchors, prior / length**2, prior_freedom
    )


def permutations_used(permutations: int, targets: int) -> int:
    """How many of the `permutations` that were asked for a study with so many targets gets."""
    return max(min(permutations, permutations * MAX_TARGETS_IN_FULL // targets), MIN_PERMUTATIONS)


def _permuted_z(comparison: Comparison, task: tuple[int, tuple[int, ...]]) -> Floats:
    """Kinds x targets x permutations x molecules."""
    (count, seed), design = task, comparison.design
    rng = np.random.default_rng(seed)
    labellings = design.targets[:, [design.shuffle(rng) for _ in range(count)]]
    z = comparison.both_z(comparison.contrasts(labellings.reshape(-1, len(design))))
    return z.reshape(2, len(labellings), count, -1)


def statistics(comparison: Comparison, permutations: int, seed: tuple[int, ...], workers: Workers) -> Floats:
    """Targets x labellings x molecules of signed statistics. The first labelling is the true one."""
    targets = comparison.design.targets
    total, step = permutations_used(permutations, len(targets)), -(-LABELLINGS_PER_TASK // len(targets))
    tasks = [(min(step, total - done), (*seed, done)) for done in range(0, total, step)]
    permuted = workers.map(partial(_permuted_z, comparison), tasks, "Testing molecules")
    plain, adjusted = np.concatenate([comparison.both_z(comparison.contrasts(targets))[:, :, None], *permuted], axis=2)
    # Molecules that weigh heavily in the factors have an overstated statistic. One scale lets all share a null.
    adjusted = adjusted / np.sqrt(np.mean(adjusted[:, 1:] ** 2, axis=(0, 1))).clip(0.7)
    return _combined(plain, adjusted)
