"""Find the peaks that explain one stretch of all subjects' spectra at once.

Every subject has the same peaks in different amounts. A shoulder that is invisible in the mean spectrum
shows as variation that its neighbour cannot explain, so peaks are added where the residuals of many
subjects still look like a peak, and their centers and shapes are refined by Gauss-Newton steps.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from msfeat.arrays import Floats
from msfeat.dictionary.shapes import CENTER, LOG_SD, PARAMETERS, TAIL, TAIL_LIMITS, draw, placed, slopes
from msfeat.preprocess.apexes import local_maxima

# In peak widths: how far a peak's tails are drawn, the spacing of the background, and the closest two peaks.
REACH = 7.0
BACKGROUND_SPACING = 3.0
MIN_SEPARATION = 0.25
# Priors, as SD: of a peak's center, log widths and tails around the cohort's shape; of the background, in noise SD.
SHAPE_SD = np.array([np.inf, 0.27, 0.27, 0.18, 0.18])
# A looser background swallows low and broad peaks.
BACKGROUND_SD = 3.0
ROUNDS = 3
# A peak must be 1.5 noise SD high in a typical subject, or triple the noise's variance between subjects. In a
# small cohort it must also be this many standard errors beyond chance.
MIN_MEAN_SD, MIN_EXCESS_VARIANCE, MIN_STANDARD_ERRORS = 1.5, 2.0, 4.0
# A peak is dropped below this share of the evidence that admits one, so that none comes and goes.
KEEP_EVIDENCE = 0.7


@dataclass(frozen=True, eq=False)
class Fit:
    """Weighted least squares of a stretch on given peaks and a smooth background."""

    peaks: Floats
    atoms: Floats
    inverse: Floats
    amounts: Floats

    @property
    def readout(self) -> Floats:
        """Peaks x channels: the linear map from a weighted spectrum to its amounts."""
        return self.inverse[: len(self.peaks)] @ self.atoms

    @property
    def peak_amounts(self) -> Floats:
        return self.amounts[:, : len(self.peaks)]


@dataclass(frozen=True, eq=False)
class Stretch:
    """Subjects x channels, already multiplied by `weight`, so that noise and misfit have unit variance."""

    spectra: Floats
    weight: Floats
    shape: Floats
    width: int
    shape_sd: Floats

    @cached_property
    def background(self) -> Floats:
        """Overlapping bumps that take up what baseline removal left behind."""
        step = BACKGROUND_SPACING * self.width
        distance = (np.arange(self.weight.size) - np.arange(0, self.weight.size + step, step)[:, None]) / step
        return np.exp(-1.4 * distance**2) * self.weight

    @property
    def _reach(self) -> int:
        return int(REACH * self.width)

    def fit(self, peaks: Floats) -> Fit:
        atoms = np.concatenate([draw(peaks, self.weight, self._reach), self.background])
        gram = atoms @ atoms.T
        ridge = 1e-6 * gram.diagonal() + 1e-30
        ridge[len(peaks) :] += gram.diagonal()[len(peaks) :] / (BACKGROUND_SD**2 * BACKGROUND_SPACING * self.width)
        inverse = np.linalg.inv(gram + np.diag(ridge))
        return Fit(peaks, atoms, inverse, self.spectra @ atoms.T @ inverse)

    def refine(self, fit: Fit) -> Fit:
        """One damped Gauss-Newton step on centers and shapes, with the amounts projected out."""
        count = len(fit.peaks)
        if not count:
            return fit
        amounts = fit.peak_amounts / np.sqrt(len(self.spectra))
        by_parameter = slopes(fit.peaks, self.weight, self._reach)
        pull = (amounts.T @ self.spectra - (amounts.T @ fit.amounts) @ fit.atoms) / np.sqrt(len(self.spectra))
        gradient = np.einsum("kpc,kc->kp", by_parameter, pull)
        flat = by_parameter.reshape(count * PARAMETERS, -1)
        overlap = flat @ fit.atoms.T
        curvature = flat @ flat.T - overlap @ fit.inverse @ overlap.T
        curvature *= (amounts.T @ amounts).repeat(PARAMETERS, axis=0).repeat(PARAMETERS, axis=1)
        stiffness = 1 / self.shape_sd**2
        damping = np.tile(stiffness + 1.0 / self.width**2, count) + 1e-3 * curvature.diagonal()
        gradient -= stiffness * (fit.peaks - self.shape)
        step = np.linalg.solve(curvature + np.diag(damping), gradient.ravel()).reshape(count, -1)
        limit = np.array([0.2 * self.width, 0.2, 0.2, 0.15, 0.15])
        peaks = fit.peaks + step / np.maximum(np.abs(step / limit).max(axis=1, keepdims=True), 1)
        peaks[:, CENTER] = peaks[:, CENTER].clip(0, self.weight.size - 1)
        peaks[:, TAIL] = peaks[:, TAIL].clip(*TAIL_LIMITS)
        peaks[:, LOG_SD] = peaks[:, LOG_SD].clip(self.shape[LOG_SD] - 0.7, self.shape[LOG_SD] + 1.2)
        return self.fit(peaks[np.argsort(peaks[:, CENTER])])

    @cached_property
    def _trials(self) -> tuple[Floats, Floats, Floats]:
        """A peak of the usual shape every quarter width: centers, atoms, and the spectra's products with them."""
        centers = np.arange(0.0, self.weight.size, self.width / 4)
        atoms = draw(placed(self.shape, centers), self.weight, self._reach)
        return centers, atoms, self.spectra @ atoms.T

    def _evidence(self, scores: Floats) -> Floats:
        """How far unit-variance scores (subjects x peaks) are from noise; a peak must reach 1."""
        count = len(scores)
        mean = scores.mean(axis=0)
        in_mean = np.maximum(mean, 0) ** 2 / max(MIN_MEAN_SD**2, MIN_STANDARD_ERRORS**2 / count)
        in_spread = (scores.var(axis=0) - 1) / max(MIN_EXCESS_VARIANCE, 2 * MIN_STANDARD_ERRORS / count**0.5)
        return np.maximum(in_mean, in_spread)

    def grow(self, fit: Fit) -> Floats:
        """The peaks, with a new one wherever it would explain the most in its neighbourhood."""
        centers, atoms, products = self._trials
        overlap = fit.atoms @ atoms.T
        own = np.einsum("tc,tc->t", atoms, atoms)
        novel = np.maximum(own - np.einsum("kt,kt->t", fit.inverse @ overlap, overlap), 1e-4 * own)
        evidence = self._evidence((products - fit.amounts @ overlap) / np.sqrt(novel))
        distance = np.abs(centers[:, None] - fit.peaks[:, CENTER]).min(axis=1, initial=np.inf)
        evidence[distance < (MIN_SEPARATION + 0.1) * self.width] = 0
        tops = local_maxima(evidence)
        tops = tops[evidence[tops] > 1]
        rival = np.abs(centers[tops, None] - centers[tops]) < 2 * self.width
        tops = tops[(rival * evidence[tops]).max(axis=1, initial=0) <= evidence[tops]]
        peaks = np.concatenate([fit.peaks, placed(self.shape, centers[tops])])
        return peaks[np.argsort(peaks[:, CENTER])]

    def prune(self, fit: Fit) -> Fit:
        """Drop peaks that explain too little, are negative, or have run into another; the weakest first."""
        while count := len(fit.peaks):
            scores = fit.peak_amounts / np.sqrt(fit.inverse.diagonal()[:count])
            evidence = np.where(scores.mean(axis=0) > 0, self._evidence(scores), scores.mean(axis=0))
            distance = np.abs(fit.peaks[:, CENTER, None] - fit.peaks[:, CENTER]) / self.width
            weaker = evidence[:, None] > evidence
            poor = (evidence < KEEP_EVIDENCE) | (weaker & (distance < MIN_SEPARATION)).any(axis=0)
            if not poor.any():
                break
            # Dropping one peak may redeem its neighbours, so they wait for the next pass.
            waits = (weaker & poor & (distance < 1.5)).any(axis=1)
            fit = self.fit(fit.peaks[~poor | waits])
        return fit

    def deconvolve(self, centers: Floats) -> Fit:
        """Start from the given apexes, and alternate between refining, pruning and adding peaks."""
        fit = self.fit(placed(self.shape, centers))
        for _ in range(ROUNDS):
            fit = self.prune(self.refine(fit))
            peaks = self.grow(fit)
            if len(peaks) == len(fit.peaks):
                break
            fit = self.fit(peaks)
        return self.prune(self.refine(self.prune(self.refine(self.refine(fit)))))
