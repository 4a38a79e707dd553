"""Normalization of peak amounts to the cohort's usual ones. Unlike a total, it ignores the few peaks that change."""

from dataclasses import dataclass, replace

import numpy as np

from msfeat.arrays import Bools, Floats
from msfeat.preprocess.apexes import MEDIAN_ABS_PER_SD

MIN_ANCHORS = 3
# An anchor stands out from the noise in this share of the subjects.
ANCHOR_SHARE = 0.75
# Each term of the trend needs this many anchors, or a few markers could bend it.
ANCHORS_PER_TERM = 10
# The fit of so many spectra stays in the processor's cache.
BLOCK_ROWS = 100


@dataclass(frozen=True, eq=False)
class Normalization:
    """Fits each spectrum's log ratios to `reference`, which is NaN for a peak that is no anchor.

    `terms` is peaks x terms: a constant, and perhaps a trend over m/z. The fit starts from the median
    and takes `rounds` steps of Tukey's biweight. No peak's amount stays below its `floor`. A peak that cannot
    be measured is `held` at one amount in every spectrum; for the others that is NaN.
    """

    reference: Floats
    terms: Floats
    logged: bool
    rounds: int = 4
    biweight_sd: float = 4.0
    least_ratio: float = 0.05
    floor: Floats | None = None
    held: Floats | None = None

    def apply(self, amounts: Floats) -> tuple[Floats, Floats]:
        """Spectra x peaks normalized, and the typical factor that each spectrum was multiplied by."""
        amounts, scale = self._scaled(amounts, amounts)
        if self.held is not None:
            amounts = np.where(np.isnan(self.held), amounts, self.held.astype(amounts.dtype))
        if self.floor is None:
            return amounts, scale
        # A spectrum that lacks its lowest peaks seems higher than it is, until they stand at the floor.
        for _ in range(self.rounds):
            amounts, more = self._scaled(amounts, np.maximum(amounts, self.floor))
            scale = scale * more
        return np.maximum(amounts, self.floor), scale

    def seen(self, amounts: Floats) -> Floats:
        """Zero for what stands at the floor. That was not measured, so a further normalization must not lift it."""
        return amounts if self.floor is None else amounts * (amounts > self.floor)

    def _scaled(self, amounts: Floats, judged: Floats) -> tuple[Floats, Floats]:
        anchors = np.isfinite(self.reference)
        if not anchors.any():
            return amounts, np.ones(len(amounts))
        trend = self.fit(judged) @ self.terms.T
        if self.logged:
            return amounts - trend, np.ones(len(amounts))
        return amounts * np.exp(-trend), np.exp(-trend[:, anchors].mean(axis=1))

    def _ratios(self, amounts: Floats, anchors: Bools) -> Floats:
        # Indexing would lay the values out by column, and sorting a row would then be slow.
        values, reference = amounts.compress(anchors, axis=1), self.reference[anchors]
        if self.logged:
            return values - reference
        # A listed peak that is absent says nothing of the spectrum's scale.
        present = (values != 0) | ~values.any(axis=1, keepdims=True)
        return np.where(present, np.log((values / reference).clip(self.least_ratio)), np.nan)

    def fit(self, amounts: Floats) -> Floats:
        """Spectra x terms."""
        starts = np.arange(BLOCK_ROWS, len(amounts), BLOCK_ROWS)
        return np.concatenate([self._fit_block(block) for block in np.split(amounts, starts)])

    def _fit_block(self, amounts: Floats) -> Floats:
        anchors = np.isfinite(self.reference)
        ratios, terms = self._ratios(amounts, anchors), self.terms[anchors]
        fit = _row_medians(ratios) * np.eye(1, terms.shape[1])
        # Where a spectrum lacks the anchors of a whole region, the trend stays level.
        stiffness = np.diag(np.append(1e-9, np.ones(terms.shape[1] - 1)))
        products, known = (terms[:, :, None] * terms[:, None]).reshape(len(terms), -1), np.nan_to_num(ratios)
        for _ in range(self.rounds):
            distance = np.abs(ratios - fit @ terms.T)
            distance /= self.biweight_sd * _row_medians(distance) / MEDIAN_ABS_PER_SD + 1e-9
            weight = np.fmax(1 - distance**2, 0) ** 2
            gram = (weight @ products).reshape(-1, *stiffness.shape) + stiffness
            fit = np.linalg.solve(gram, ((weight * known) @ terms)[:, :, None])[:, :, 0]
        return fit


@dataclass(frozen=True, eq=False)
class MedianRatio:
    """The normalization of models in format 1."""

    reference: Floats
    least_ratio: float

    def apply(self, amounts: Floats) -> tuple[Floats, Floats]:
        anchors = np.isfinite(self.reference)
        ratios = amounts[:, anchors] / self.reference[anchors] if anchors.any() else np.ones((len(amounts), 1))
        scale = 1 / np.median(ratios, axis=1).clip(self.least_ratio)
        return amounts * scale[:, None], scale


def _row_medians(values: Floats) -> Floats:
    """Rows x 1, ignoring NaN."""
    ordered, count = np.sort(values, axis=1), np.isfinite(values).sum(axis=1, keepdims=True)
    return np.take_along_axis(ordered, np.hstack([(count - 1) // 2, count // 2]), axis=1).mean(axis=1, keepdims=True)


def anchors_of(amounts: Floats, limit: Floats | float) -> Bools:
    """The columns that most rows have, above the `limit` of detection."""
    anchors = np.mean(amounts > limit, axis=0) >= ANCHOR_SHARE
    return anchors & (anchors.sum() >= MIN_ANCHORS)


def learn_normalization(amounts: Floats, anchors: Bools, logged: bool) -> Normalization:
    """One factor for each spectrum, from subjects x peaks."""
    return Normalization(np.where(anchors, np.median(amounts, axis=0), np.nan), np.ones((anchors.size, 1)), logged)


def with_trend(normalization: Normalization | MedianRatio, mz: Floats) -> Normalization | None:
    """Also a line or parabola in flight time, for a spot or detector that favours light or heavy ions.

    None if there are too few anchors. It is no default, because on real cohorts it costs up to 0.04 of AUC.
    """
    anchors = np.isfinite(normalization.reference)
    count = min(int(anchors.sum()) // ANCHORS_PER_TERM, 3)
    if count < 2 or not isinstance(normalization, Normalization):
        return None
    root = np.sqrt(mz.clip(*np.quantile(mz[anchors], [0.02, 0.98])))
    return replace(normalization, terms=np.vander((root - root[anchors].mean()) / root[anchors].std(), count, True))
