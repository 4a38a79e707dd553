"""The benchmark's scenarios. Adding one takes a line here."""

from dataclasses import dataclass, replace
from typing import Any
from zlib import crc32

from benchmarks.quality.studies import Planted, Real, SecondFamily, Simulated
from benchmarks.quality.table_studies import Table
from msfeat.simulate import SimulationSettings

# The peer's smoothing half-window, SNIP iterations and peak half-window, in channels. It does not choose them itself.
SERUM, COARSE_SERUM, SELDI = (20, 150, 20), (5, 35, 5), (10, 100, 20)


@dataclass(frozen=True)
class Scenario:
    """`cohorts` is the default number of seeds. The peer runs on the first `peer_cohorts`; None is all."""

    name: str
    source: Simulated | SecondFamily | Planted | Real | Table
    cohorts: int
    peer_cohorts: int | None = None
    peer_windows: tuple[int, int, int] = SERUM


def _full_size(name: str, cohorts: int, **changes: Any) -> Scenario:
    settings = SimulationSettings(new_subjects=100, seed=crc32(name.encode()))
    return Scenario(name, Simulated(replace(settings, **changes)), cohorts)


def _reduced(name: str, cohorts: int, peer_cohorts: int = 4, **changes: Any) -> Scenario:
    """Error rates need many cohorts, so these are smaller."""
    settings = SimulationSettings(subjects=60, channels=10000, markers=0, seed=crc32(name.encode()))
    return Scenario(name, Simulated(replace(settings, **changes)), cohorts, peer_cohorts, COARSE_SERUM)


_BREAST = "breast/cancer_vs_control.csv"
_IS_AND_CONTROL = Real("sepsis/samples.csv", classes=("IS", "control"))

SCENARIOS = {
    scenario.name: scenario
    for scenario in (
        Scenario("first_family", Simulated(SimulationSettings(channels=12_000)), 24, peer_windows=COARSE_SERUM),
        Scenario("second_family", SecondFamily(), 24, peer_windows=COARSE_SERUM),
        _reduced("tall_markers", 12, replicates=1, markers=8, effect_sd=3.0, peer_cohorts=0),
        Scenario("eight_a_side", Table(8, 10, 1.8, columns=100), 50, peer_cohorts=0),
        Scenario("eight_a_side_wide", Table(8, 10, 1.8), 50, peer_cohorts=0),
        Scenario("pathway", Table(30, 30, 1.2, shared=0.4, pathway=True), 20, peer_cohorts=0),
        Scenario("bystanders", Table(50, 9, 0.6, pathway=True, columns=120, bystanders=3, correlation=0.85), 20, 0),
        Scenario("null_table", Table(15, 0, shared=0.4, columns=100), 200, peer_cohorts=0),
        _full_size("main", 16, seed=0),
        Scenario("planted_breast", Planted(_BREAST), 12, peer_windows=SELDI),
        Scenario("planted_breast_weak", Planted(_BREAST, effect_sd=0.45), 12, peer_windows=SELDI),
        Scenario("planted_breast_faint", Planted(_BREAST, effect_sd=0.35), 24, 12, SELDI),
        Scenario("planted_breast_slight", Planted(_BREAST, effect_sd=0.4), 24, 12, SELDI),
        Scenario("planted_breast_ions", Planted(_BREAST, effect_sd=0.35, whole=False), 8, peer_windows=SELDI),
        Scenario("null_breast", Planted(_BREAST, markers=0), 24, peer_cohorts=0),
        Scenario("planted_qc", Planted("pooled_qc/samples.csv"), 12, peer_windows=SELDI),
        _full_size("small", 4, subjects=50),
        _full_size("large_weak", 4, subjects=200, effect_sd=0.7),
        _full_size("strong", 4, effect_sd=1.5),
        _full_size("blocks", 4, correlation="blocks"),
        _full_size("other_shape", 6, peak_shape="exponential"),
        _reduced("two_sites", 8, subjects=100, markers=6, sites=2, site_tracks_class=0.5, peer_cohorts=0),
        _reduced("calibration", 50, markers=6, new_subjects=200, peer_cohorts=0),
        _reduced("null", 60),
        _reduced("null_shift", 40, class_shift_ppm=600),
        _reduced("null_site_partly", 40, sites=2, site_tracks_class=0.6),
        _reduced("null_site_wholly", 10, sites=2, site_tracks_class=1.0),
        Scenario("breast", Real(_BREAST, trim_for_peer=True), 4, peer_windows=SELDI),
        Scenario("sepsis_lps", Real("sepsis/lps_vs_control.csv"), 4),
        Scenario("pancreas", Real("pancreas/table.csv.gz"), 4),
        Scenario("covid", Real("covid_peaks/table.csv.gz", without_batch=True), 4),
        Scenario("sepsis_is", _IS_AND_CONTROL, 1, peer_cohorts=0),
        Scenario("sepsis_is_dates", replace(_IS_AND_CONTROL, without_batch=True), 1, peer_cohorts=0),
        Scenario("fiedler", Real("fiedler/samples.csv", ion_pair=(8935, 4467)), 1, peer_cohorts=0),
    )
}
