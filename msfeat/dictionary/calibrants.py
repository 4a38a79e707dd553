"""Find known ions among a dictionary's peaks, and with them the error of the mass scale.

The nearest peak is often the wrong one, so the ions are matched together: a set of matches is good if one
smooth error explains them all, and peaks that tall would seldom lie there by chance.
"""

from dataclasses import dataclass, replace

import numpy as np

from msfeat.arrays import Floats, Ints
from msfeat.dictionary.dictionary import Dictionary
from msfeat.dictionary.envelopes import apex_mz, is_resolved
from msfeat.dictionary.ions import ISOTOPE, SHOULDER
from msfeat.dictionary.masses import center_sd, ions_of
from msfeat.dictionary.scale import CENTER_SCATTER, MassScale
from msfeat.study.spectrum import PROTON_DA

# The share of listed ions that are expected to show, and how many SD from its place one is sought.
PRESENT, SEARCH_SD = 0.8, 4.5
# Peaks are counted within this share of an m/z to learn how crowded it is.
NEIGHBOURHOOD = 0.15
KEPT_GUESSES = 40
# The ions choose between the usual scale, one whose peaks scatter more around any smooth curve, and one that is much
# bent. Each has its prior odds, a scatter in peak widths, and factors on the SD of the error's terms.
USUAL_SCALES = ((0.5, CENTER_SCATTER, np.ones(1)), (0.5, 2.5 * CENTER_SCATTER, np.ones(1)))
# Only linear spectra are that bent. Among isotopes, such a curve could reach wrong peaks.
BENT_SCALE = (0.1, CENTER_SCATTER, np.array([1.0, 2, 4, 6, 5]))
# However broad the peaks, a fit that leaves them scattered more than this, relative to m/z, is poor.
MAX_SCATTER = 2.5e-4
# How much likelier than chance the matches must be, and how many there must be.
MIN_ODDS, MIN_MATCHES = 50.0, 3
# Lists often hold neutral masses or second isotopes by mistake. A bent scale can nearly make up for that.
SLIPS_DA = (PROTON_DA, -PROTON_DA)


@dataclass(frozen=True, eq=False)
class Match:
    """`measured` is where each listed ion was found, or NaN, and `nearby` the tallest peak within reach of it.

    `better_by_da` is what to add to every listed ion for a far better fit, or 0.
    """

    scale: MassScale
    measured: Floats
    nearby: Floats
    log_odds: float
    better_by_da: float = 0.0

    @property
    def count(self) -> int:
        return int(np.isfinite(self.measured).sum())

    @property
    def convincing(self) -> bool:
        """A curve can be bent through any three peaks, so they do not outvote an ion whose peak disagrees."""
        against = np.count_nonzero(np.isfinite(self.nearby)) - self.count
        enough = self.count >= MIN_MATCHES + (against > 0) and self.count > against
        return bool(enough and not self.better_by_da and self.log_odds > np.log(MIN_ODDS))


@dataclass(frozen=True, eq=False)
class _Guess:
    log_odds: float
    scale: MassScale
    measured: tuple[float, ...] = ()

    def missing(self) -> "_Guess":
        return _Guess(self.log_odds + np.log(1 - PRESENT), self.scale, (*self.measured, np.nan))

    def taking(self, true_mz: float, mz: float, sd: float, crowding: float) -> "_Guess | None":
        """One step of Bayesian regression, with the odds of a peak lying so near its predicted place."""
        scale, terms = self.scale, self.scale.terms(np.array([mz]))[0]
        pull = scale.covariance @ terms
        variance, miss = terms @ pull + sd**2, mz / true_mz - 1 - terms @ scale.coefficients
        if miss**2 > SEARCH_SD**2 * variance or mz in self.measured:
            return None
        odds = np.log(PRESENT / crowding) - 0.5 * (miss**2 / variance + np.log(2 * np.pi * variance))
        coefficients, covariance = scale.coefficients + pull * miss / variance, np.outer(pull, -pull) / variance
        learned = replace(scale, coefficients=coefficients, covariance=scale.covariance + covariance)
        return _Guess(self.log_odds + odds, learned, (*self.measured, mz))


def first_peaks(dictionary: Dictionary) -> Ints:
    """The peaks that a listed ion could be: no heavier isotope, and no shoulder."""
    return np.flatnonzero(~np.isin(ions_of(dictionary).kind, (ISOTOPE, SHOULDER)))


def _crowding(mz: Floats, height: Floats, peak: int) -> float:
    """Peaks at least as tall, per relative m/z. A known ion is the n-th tallest with a probability like 1/n."""
    near = np.abs(mz / mz[peak] - 1) < NEIGHBOURHOOD
    return np.count_nonzero(height[near] >= height[peak]) * (1 + np.log(near.sum())) / (2 * NEIGHBOURHOOD)


def match_ions(listed: Floats, dictionary: Dictionary, prior: MassScale) -> Match:
    """The likeliest matches for the true m/z `listed`. Rival sets of matches widen the scale's uncertainty."""
    first = first_peaks(dictionary)
    mz, height = apex_mz(dictionary.peaks, dictionary.height)[first], dictionary.height[first]
    guesses, nearby = [], np.full(listed.size, np.nan)
    for odds, scatter, bend in USUAL_SCALES if is_resolved(dictionary.peaks).any() else (*USUAL_SCALES, BENT_SCALE):
        sd = center_sd(dictionary, scatter)[first].clip(max=MAX_SCATTER)
        scale = replace(prior, covariance=prior.covariance * bend**2, scatter=scatter, calibrated=True)
        kept = [_Guess(np.log(odds), scale)]
        for ion, (true_mz, reach) in enumerate(zip(listed, SEARCH_SD * prior.sd(listed), strict=True)):
            near = np.flatnonzero(np.abs(mz / true_mz - 1) < reach)
            near = near[np.argsort(-height[near], kind="stable")[:8]]
            nearby[ion] = mz[near[0]] if near.size else np.nan
            options = [(mz[peak], sd[peak], _crowding(mz, height, peak)) for peak in near.tolist()]
            grown = [guess.taking(true_mz, *option) for guess in kept for option in options]
            kept = [*filter(None, grown), *(guess.missing() for guess in kept)]
            kept = sorted(kept, key=lambda guess: -guess.log_odds)[:KEPT_GUESSES]
        guesses += kept
    best = max(guesses, key=lambda guess: guess.log_odds)
    weight = np.exp([guess.log_odds - best.log_odds for guess in guesses])
    apart = np.array([guess.scale.coefficients - best.scale.coefficients for guess in guesses])
    covariance = best.scale.covariance + apart.T * weight / weight.sum() @ apart
    # An ion with no peak anywhere near says nothing against the others.
    log_odds = best.log_odds - np.isnan(nearby).sum() * np.log(1 - PRESENT)
    return Match(replace(best.scale, covariance=covariance), np.array(best.measured), nearby, log_odds)


def match_calibrants(listed: Floats, dictionary: Dictionary, prior: MassScale) -> Match:
    """As `match_ions`, but not convincing if the whole list seems to be 1 Da off."""
    match = match_ions(listed, dictionary, prior)
    for slip in SLIPS_DA if is_resolved(dictionary.peaks).any() else ():
        other = match_ions(listed + slip, dictionary, prior)
        if other.convincing and other.count >= match.count and other.log_odds > match.log_odds + np.log(MIN_ODDS):
            return replace(match, better_by_da=slip)
    return match
