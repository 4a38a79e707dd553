"""How far tall peaks fall behind in the outcome with stronger spectra, as they do when a detector gives way."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from msfeat.arrays import Bools, Floats, Ints, group_means
from msfeat.biomarkers.discovery import LEAST_CHANGE
from msfeat.dictionary.factors import column_lengths
from msfeat.dictionary.normalize import Normalization
from msfeat.study.design import Design
from msfeat.workflow.stages.measure import Measured

MIN_PEAKS, MOST_ABSENT = 10, 0.02
# Of the absolute difference between two standard normal values.
UPPER_QUARTILE_OF_STEPS = 1.63
# So many standard errors show that the peaks flatten, or that one of them changes by itself.
CLEAR_SE = 2.0
# It is severe if the tallest tenth of the peaks, and at least so many, lose this share of a gain, by so many SE.
TALLEST, SEVERE_SHARE, SEVERE_SE = 4, 0.5, 3.0


def strength_of(measured: Measured) -> Floats:
    """The logarithm of each subject's usual peak before normalization."""
    currents = np.array([record.ion_current for record in measured.cohort.records])
    return group_means(np.log((currents / measured.scale).clip(1e-30)), measured.cohort.subject)


@dataclass(frozen=True, eq=False)
class Losses:
    """Per peak, the `share` of a gain in strength that it does not show. `scatter` is its error, by subject."""

    share: Floats
    scatter: Floats

    @classmethod
    def of(cls, logs: Floats, gain: Floats) -> "Losses":
        size = gain @ gain + 1e-12
        share = -gain @ logs / size
        return cls(share, (logs + np.outer(gain, share)) / np.sqrt(size * len(gain)))

    @cached_property
    def reach(self) -> Floats:
        """How far chance may take each share."""
        return CLEAR_SE * column_lengths(self.scatter)


class Saturation:
    """The losses of a study's peaks. `gain` is each subject's strength as far as the outcome predicts it."""

    def __init__(self, measured: Measured, design: Design) -> None:
        self.design, dictionary, amounts = design, measured.dictionary, measured.subject_amounts
        strength, contrasts = design.matched.cleared(strength_of(measured)), design.matched.cleared(design.targets.T)
        self.gain = contrasts @ np.linalg.lstsq(contrasts, strength, rcond=1e-8)[0]
        if (peaks := dictionary.peaks).readouts:
            # The detector sees a peak together with its neighbours.
            amounts = amounts @ peaks.share_at(np.arange(peaks.mz.size), peaks.mz[:, None]).T.astype(amounts.dtype)
        self.load, logs = amounts[self.gain <= 0].mean(axis=0), self._logs(amounts)
        self.seen = Losses.of(logs, self.gain)
        within = Losses.of(logs + np.outer(self.gain, self.seen.share), strength - self.gain)
        # A detector takes no more than the gain, and takes as much from the stronger subjects within an outcome.
        most = np.minimum(within.share + within.reach, 1)
        self._explained: Bools = self.seen.share < most + self.seen.reach
        order = np.argsort(self.load, kind="stable")
        # A peak that weak spectra lack seems to gain more than they do.
        usable = np.isfinite(dictionary.normalization.reference) & (np.mean(amounts == 0, axis=0) <= MOST_ABSENT)
        self._anchors = order[usable[order]]

    @cached_property
    def _roughness(self) -> Floats:
        """The SD of each anchor's share among peaks of like load. Where many molecules differ, it exceeds the error."""
        roughness = np.zeros(self.load.size)
        for peaks in np.array_split(self._anchors, np.clip(self._anchors.size // MIN_PEAKS, 1, 4)):
            roughness[peaks] = np.quantile(np.abs(np.diff(self.seen.share[peaks])), 0.75) / UPPER_QUARTILE_OF_STEPS
        return roughness

    def _error(self, peaks: Ints, weights: Floats) -> float:
        """That of a weighted sum of shares."""
        errors = self.seen.scatter[:, peaks] @ weights, self._roughness[peaks] * weights
        return float(max(map(np.linalg.norm, errors)))

    def _logs(self, amounts: Floats) -> Floats:
        least = Normalization.least_ratio * np.abs(amounts).mean(axis=0) + 1e-30
        return self.design.matched.cleared(np.log(np.maximum(amounts, least)))

    def losses(self, amounts: Floats) -> Losses:
        return Losses.of(self._logs(amounts), self.gain)

    @property
    def step(self) -> float:
        """How much stronger one outcome is than another, as a logarithm."""
        return 2 * float(self.gain.std())

    def severe_fall(self) -> float:
        """How far the tallest peaks fall behind in one `step`, as a logarithm; 0 unless the loss is severe.

        By medians, so that a few markers decide nothing, and against the quarter of the others that loses least.
        """
        order, share = self._anchors[self._explained[self._anchors]], self.seen.share
        if order.size < MIN_PEAKS:
            return 0.0
        rest, top = np.split(order, [-max(TALLEST, order.size // 10)])
        low = min(np.array_split(rest, min(4, rest.size // TALLEST)), key=lambda peaks: np.median(share[peaks]))
        weights = np.append(np.full(top.size, 1 / top.size), np.full(low.size, -1 / low.size))
        least = max(SEVERE_SHARE, SEVERE_SE * self._error(np.append(top, low), weights))
        lost = float(min(np.median(share[top]), 1) - max(np.median(share[low]), -1))
        return lost * self.step if lost > least else 0.0

    def curve(self) -> tuple[Floats, float]:
        """The share that the detector loses at each peak's load, and at the lowest. All are 0 unless the loss is clear.

        It loses no less under a greater load. A peak that does not fit this has changed by itself, and is left out.
        Normalization follows the middle peaks, so the lowest seem to gain where those lose too.
        """
        from scipy.optimize import isotonic_regression

        share, reach, order = self.seen.share, self.seen.reach.clip(1e-9), self._anchors
        lowest = np.median(share[order[: order.size // 5]]).clip(-1, 0) if order.size >= MIN_PEAKS else 0
        order = order[(self._explained & (share > lowest - reach))[order]]
        while order.size >= MIN_PEAKS:
            fitted = isotonic_regression(share[order], weights=reach[order] ** -2).x.clip(lowest, 1)
            if (fits := share[order] - fitted <= reach[order]).all():
                shape = fitted - fitted.mean()
                matters = np.ptp(fitted) * self.step > LEAST_CHANGE / 2
                if matters and shape @ share[order] > CLEAR_SE * self._error(order, shape):
                    return np.interp(self.load, self.load[order], fitted), float(fitted[0])
                break
            order = order[fits]
        return np.zeros(share.size), 0.0
