"""Plans: what is learned once from a cohort, and then applied to each spectrum on its own."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from msfeat.arrays import Floats
from msfeat.errors import require
from msfeat.preprocess import grid
from msfeat.preprocess.align import NO_PEAKS, PeakList, Warp, fit_warp
from msfeat.preprocess.apexes import find_apexes, peak_response, response_noise
from msfeat.preprocess.curves import Curve, with_dropped_zeros
from msfeat.preprocess.filters import coarse_baseline, estimate_baseline, ion_current, smooth, stabilize, unstabilize
from msfeat.preprocess.groups import Match, find_group, learn_groups
from msfeat.preprocess.rules import RULES, Rules
from msfeat.preprocess.settings import PreprocessSettings
from msfeat.preprocess.widths import apex_log_widths, as_if_dense, at_usual_width, width_ratio, with_usual_widths
from msfeat.study.spectrum import Spectrum

# In peak widths. This baseline passes under clusters of peaks.
BASELINE_WIDTHS = 6.0
# The range is drawn in by at least this share at each end, because calibrations differ a little between files.
RANGE_MARGIN = 0.001
# A smaller group waits for more spectra than the pilot has, whose median calibration is nearer the truth.
MAIN_GROUP_SHARE = 0.75
MIN_RANGE_WIDTHS = 4
WIDTH_SPECTRA = 6


@dataclass(frozen=True, eq=False)
class Processed:
    """One spectrum after preprocessing, with what quality control needs to know about it.

    `channels` is on the recipe's grid and scale. `signal` is linear in the ion count and on the peak-width
    grid, which is what peak amounts are measured from.
    """

    channels: Floats
    signal: Floats
    ion_current: float
    peaks: int
    snr: float = np.nan
    shift_ppm: float = 0.0
    matched: float = 1.0
    clipped_widths: float = 0.0
    width: float = np.nan
    spacing_ppm: float = np.nan
    clear_peaks: int = 0
    group: int = -1
    far_ppm: float = 0.0


def alignment(match: Match, groups: Sequence[PeakList]) -> dict[str, Any]:
    """The fields of `Processed` that say how a spectrum was aligned."""
    shift = match.warp.shift_ppm(groups[match.group].mz)
    return {"shift_ppm": shift, "matched": match.warp.matched, "group": match.group, "far_ppm": match.far_ppm}


@dataclass(frozen=True, eq=False)
class ProfilePlan:
    """The frozen preprocessing of profile spectra. `mz` holds the channels of the recipe's grid.

    `landmarks` are those of the first group of spectra, and `other_groups` those of any that are unlike it.
    """

    settings: PreprocessSettings
    mz_range: tuple[float, float]
    edges: Floats
    mz: Floats
    landmarks: PeakList
    usual_match: float = 0.0
    usual_snr: float = 0.0
    rules: Rules = RULES
    other_groups: tuple[PeakList, ...] = ()
    usual_peaks: float = 0.0
    centroided = False

    @property
    def groups(self) -> tuple[PeakList, ...]:
        return self.landmarks, *self.other_groups

    @property
    def seeks_groups(self) -> bool:
        """Whether single spectra show peaks clearly enough to be compared with landmarks."""
        return self.usual_snr >= self.rules.clear_snr and self.settings.table_scale != "log"

    def with_groups(self, lists: Sequence[PeakList], min_members: float = 0) -> "ProfilePlan":
        """The plan with landmarks for the groups among these spectra's apexes, which resemble none of its own."""
        groups, shift = [one for one in self.groups if one.mz.size], self.settings.max_shift_ppm
        for landmarks, members in learn_groups(lists, shift, tuple(groups)):
            if len(members) >= min_members:
                warps = [fit_warp(peaks, landmarks, shift) for peaks in members]
                groups.append(with_usual_widths(landmarks, members, warps))
        return replace(self, landmarks=groups[0], other_groups=tuple(groups[1:])) if groups else self

    @cached_property
    def signal_mz(self) -> Floats:
        return (self.edges[1:] + self.edges[:-1]) / 2

    def curve(self, spectrum: Spectrum) -> Curve:
        """The raw profile, ready to be resampled."""
        return with_dropped_zeros(spectrum.mz, spectrum.intensity, self.settings.peak_widths)

    def apex_lists(self, spectra: Iterable[Spectrum]) -> list[PeakList]:
        return [self.apexes(self.curve(spectrum)) for spectrum in spectra]

    def apexes(self, curve: Curve) -> PeakList:
        """The spectrum's peaks on its own mass scale."""
        width = self.settings.channels_per_width
        values = curve.means(self.edges)
        response = peak_response(values, width)
        found = find_apexes(response, response_noise(response, width), self.rules.apex_snr)
        keep = np.sort(np.argsort(-found.snr, kind="stable")[: self.rules.max_apexes])
        at, channel = found.channel[keep], found.channel[keep].astype(int)
        step = self.edges[channel + 1] - self.edges[channel]
        mz = self.signal_mz[channel] + step * (at - channel)
        log_width = apex_log_widths(values, at, curve.steps(mz) / step, width, self.rules)
        return PeakList(mz, step * width / mz, found.snr[keep], log_width)

    @property
    def width_channels(self) -> float:
        """The mean peak width on the recipe's grid."""
        return self.settings.channels_per_width * self.mz.size / self.signal_mz.size

    @property
    def mild_half_window(self) -> int:
        """The widest smoothing that keeps a peak's shape."""
        return max(round(self.rules.smoothing_widths * self.width_channels), 2)

    def _smoothed(self, curve: Curve, warp: Warp, half_window: int) -> Floats:
        s = self.settings
        if s.grid == "native":
            values = np.interp(warp.observed(self.mz), curve.mz, curve.intensity).astype(np.float32)
        else:
            values = curve.means(warp.observed(self.edges))
        return smooth(stabilize(values, s.transform), s.smoothing, half_window)

    def trace(self, curve: Curve, warp: Warp) -> tuple[Floats, Floats]:
        """The aligned, stabilized and smoothed spectrum on the recipe's grid, and its baseline."""
        s = self.settings
        values = self._smoothed(curve, warp, s.smoothing_half_window or 1)
        return values, estimate_baseline(values, s.baseline, s.baseline_half_window or 1)

    def warp(self, apexes: PeakList) -> Warp:
        return self._match(apexes)[0].warp

    def _match(self, apexes: PeakList) -> tuple[Match, float]:
        """How a spectrum is aligned, and its peak width over its group's."""
        match = find_group(apexes, self.groups, self.settings.max_shift_ppm, self.rules)
        width = width_ratio(apexes, self.groups[match.group], match.warp, self.rules) if match.group >= 0 else np.nan
        return match if self.settings.align else Match(match.group), width

    def process(self, spectrum: Spectrum) -> Processed:
        return self.process_all([spectrum])[0]

    def process_all(self, spectra: Sequence[Spectrum]) -> list[Processed]:
        """Each step is taken for all before the next, which finds its code in the processor's cache."""
        curves = list(map(self.curve, spectra))
        lists = [self.apexes(curve) for curve in curves]
        matches = [self._match(apexes) for apexes in lists]
        traces = [self.trace(curve, match.warp) for curve, (match, _) in zip(curves, matches, strict=True)]
        return list(map(self._finished, spectra, curves, lists, matches, traces))

    def _finished(
        self, spectrum: Spectrum, curve: Curve, apexes: PeakList, fit: tuple[Match, float], trace: tuple[Floats, Floats]
    ) -> Processed:
        s, (match, width), (values, baseline) = self.settings, fit, trace
        channels: Floats = values - baseline
        current = ion_current(unstabilize(values, s.transform) - unstabilize(baseline, s.transform))
        if (s.smoothing_half_window or 1) > self.mild_half_window:
            # Heavier smoothing rings beside every peak, and the dictionary would take the rings for peaks.
            values = self._smoothed(curve, match.warp, self.mild_half_window)
        step = round(0.5 * self.width_channels) or 1
        wide = coarse_baseline(
            values, s.baseline, self.rules.signal_baseline_factor * (s.baseline_half_window or 1), step
        )
        signal: Floats = unstabilize(values, s.transform) - unstabilize(wide, s.transform)
        if s.grid == "native":
            signal = Curve(self.mz, signal).means(self.edges)
        if self.rules.equal_widths and apexes.mz.size:
            signal = self._equalized(signal, curve, apexes, width)
        if s.normalization != "none" and s.table_scale == "log":
            channels, signal = channels - channels.mean(), signal - signal.mean()
        elif s.normalization != "none" and current > 0:
            channels, signal = channels / ion_current(channels), signal / current
        return Processed(
            channels,
            signal,
            current,
            peaks=apexes.mz.size,
            clear_peaks=int(np.sum(apexes.snr >= self.rules.clear_snr)),
            snr=float(apexes.snr.max(initial=0)),
            clipped_widths=self._clipped_widths(spectrum),
            width=width,
            spacing_ppm=grid.spacing_ppm(spectrum.mz, sum(self.mz_range) / 2),
            **alignment(match, self.groups),
        )

    def _equalized(self, signal: Floats, curve: Curve, apexes: PeakList, width: float) -> Floats:
        """The signal at the cohort's peak width, whatever the distance between its raw points."""
        fwhm = self.settings.channels_per_width
        # At the apexes, because an export may have dropped the zeros between them.
        steps = np.minimum(curve.steps(apexes.mz) / (apexes.mz * apexes.relative_width), self.rules.max_step_widths)
        each_width = np.interp(self.signal_mz[::fwhm], apexes.mz, fwhm * steps).astype(np.float32)
        signal = as_if_dense(signal, each_width.repeat(fwhm)[: signal.size])
        return at_usual_width(signal, width, fwhm, self.rules)

    def _clipped_widths(self, spectrum: Spectrum) -> float:
        """How many peak widths of the range sit exactly at the spectrum's highest value."""
        mz, intensity = grid.crop(spectrum, *self.mz_range)
        at_top = np.count_nonzero(intensity == intensity.max(initial=-np.inf))
        widths = self.edges.size / self.settings.channels_per_width
        return float(widths * at_top / mz.size) if at_top > 3 else 0.0


def _usable_range(spectra: Sequence[Spectrum], s: PreprocessSettings, notes: list[str]) -> tuple[float, float]:
    low, high = grid.common_range(spectra)
    require(low < high, grid.NO_COMMON_RANGE)
    start = grid.matrix_noise_end(spectra, low, high)
    if start > low and s.mz_min is None:
        notes.append(f"Matrix noise fills the low masses, so everything below m/z {start:.0f} was trimmed.")
    inner = grid.round_inward(low * (1 + RANGE_MARGIN), high * (1 - RANGE_MARGIN))
    first, last = s.mz_min or (start if start > low else inner[0]), s.mz_max or inner[1]
    require(
        max(first, low) < min(last, high),
        f"The recipe's m/z range lies outside that of the spectra, {low:.0f} to {high:.0f}.",
    )
    return max(first, low), min(last, high)


def learn_profile_plan(spectra: Sequence[Spectrum], s: PreprocessSettings, notes: list[str]) -> ProfilePlan:
    """Resolve every open setting from a few dozen spectra. What the user should know goes to `notes`."""
    low, high = _usable_range(spectra, s, notes)
    widths = s.peak_widths or grid.estimate_widths(spectra[:WIDTH_SPECTRA], low, high)
    if widths is None:
        widths = grid.as_widths(np.array([low]), np.array([low / grid.FALLBACK_RESOLUTION]))
        notes.append("No clear peak showed the peak width; set preprocess.peak_widths in a recipe.")
    edges = grid.channel_edges(low, high, widths, s.channels_per_width)
    require(
        edges.size > MIN_RANGE_WIDTHS * s.channels_per_width,
        f"The range from m/z {low:.0f} to {high:.0f} is too short: it holds under {MIN_RANGE_WIDTHS} peak widths.",
    )
    mz: Floats = (edges[1:] + edges[:-1]) / 2
    if s.grid == "native":
        mz = sorted((grid.crop(one, low, high)[0] for one in spectra), key=len)[len(spectra) // 2].copy()
    plan = ProfilePlan(s, (low, high), edges, mz, NO_PEAKS)
    s = replace(
        s,
        mz_min=low,
        mz_max=high,
        peak_widths=widths,
        smoothing_half_window=s.smoothing_half_window or plan.mild_half_window,
        baseline_half_window=s.baseline_half_window or round(BASELINE_WIDTHS * plan.width_channels),
    )
    plan = replace(plan, settings=s)
    lists = plan.apex_lists(spectra)
    snr, peaks = np.median([(one.snr.max(initial=0), np.sum(one.snr >= RULES.clear_snr)) for one in lists], axis=0)
    plan = replace(plan, usual_snr=float(snr), usual_peaks=float(peaks))
    if s.align and not plan.seeks_groups:
        notes.append("Single spectra show no peak clear enough to align them by, so they were not aligned.")
    return plan.with_groups(lists, MAIN_GROUP_SHARE * len(lists)) if plan.seeks_groups else plan
