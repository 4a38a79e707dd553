"""The constants by which a plan processes and judges a spectrum."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Rules:
    """Every plan stores its rules, so that tuning one here moves no stored model's scores."""

    apex_snr: float = 4.0
    max_apexes: int = 250
    min_landmarks: int = 3
    # The strongest peaks decide the first, coarse shift and which group a spectrum resembles.
    strongest: int = 30
    # Of a peak width: how far a matched peak may lie from its landmark in successive rounds.
    match_widths: tuple[float, ...] = (1.0, 0.7, 0.5, 0.35, 0.3)
    # Of a peak width: how much the apex of even a strong peak moves with its neighbours' heights.
    apex_jitter: float = 0.04
    # In peak widths: the two wavelets that measure a peak's width. Noise moves its logarithm by this over the SNR.
    width_scales: tuple[float, ...] = (0.7, 1.4)
    width_noise: float = 2.0
    # Amounts are measured at the cohort's peak width. Sharpening by more than this ratio would mostly raise noise,
    # and so would sharpening above this frequency, in radians per SD of a peak.
    equal_widths: bool = True
    max_width_ratio: float = 1.4
    peak_frequency: float = 3.0
    # Raw points further apart than this many peak widths have lost what no filter restores.
    max_step_widths: float = 0.6
    # In peak widths. This smoothing keeps a peak's height.
    smoothing_widths: float = 0.4
    # A tight baseline cuts into tails and clusters by an amount that depends on the neighbours. Amounts are
    # measured under a wider one, and the dictionary fits what is left of the background along with the peaks.
    signal_baseline_factor: int = 3
    # For peak lists. The alignment thinks in peak widths, and matches within 0.3 of one.
    least_tolerance_ppm: float = 5.0
    widths_per_tolerance: float = 1 / 0.3
    # The highest of a thousand noise peaks rarely reaches this.
    clear_snr: float = 5.5
    # A single clipped peak leaves the rest of a spectrum usable; a clipped stretch of this many widths does not.
    saturated_widths: float = 5.0
    # A spot is empty if it has under this share of the usual number of clear peaks, and also under this many.
    empty_share: float = 0.15
    empty_peaks: int = 8
    # A spectrum belongs to a group from this log likelihood ratio, which unrelated spectra take to about 6.
    # None aligns every spectrum to the first group.
    min_resemblance: float | None = 9.0
    # Among many organisms, some pair reaches that ratio by chance at some shift. So a spectrum with many clear peaks,
    # which can show far more, needs twice the ratio for a larger shift than this.
    likely_shift_ppm: float | None = None
    many_peaks: int = 30
    # In peak widths: the SD of an aligned peak around its landmark, and how far off landmarks count for chance.
    match_scatter: float = 0.1
    chance_widths: float = 10.0
    # The shares of a spectrum's strong peaks that it may have in common with its group.
    shared_shares: tuple[float, ...] = (0.15, 0.35, 0.7)
    fitted_groups: int = 2
    # A spectrum that fits a group only beyond `max_shift_ppm`, but within this, is wrongly calibrated.
    far_shift_ppm: float = 30_000.0
    # Excludes a spectrum below this part of the usual share of matched peaks. Only older models set it.
    unalignable_match: float = 0.0
    # How spectra are recognized again. Two checksums take a tenth of the time of SHA-1.
    fingerprint: Literal["crc", "sha1"] = "crc"


# A field's default is the rule of models that were stored without it.
RULES = Rules(likely_shift_ppm=200.0)
