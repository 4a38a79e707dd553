import numpy as np
import pytest
from scipy.signal import savgol_filter
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from msfeat import InputError, Spectrum
from msfeat.preprocess import BaselineRemover, Normalizer, Preprocessor, Smoother, VarianceStabilizer
from msfeat.preprocess.apexes import at_every_point
from msfeat.preprocess.curves import Curve, with_dropped_zeros
from msfeat.preprocess.filters import coarse_baseline, estimate_baseline, smooth, stabilize, unstabilize
from msfeat.preprocess.grid import estimate_widths, width_at
from msfeat.simulate import SimulationSettings, simulate_cohort


def bumpy(size=500, seed=0):
    rng = np.random.default_rng(seed)
    t = np.arange(size)
    peaks = sum(rng.uniform(5, 50) * np.exp(-(((t - c) / 4) ** 2)) for c in rng.uniform(0, size, 12))
    return 30 * np.exp(-t / 200) + peaks + rng.normal(size=size)


@pytest.mark.parametrize("half_window", [1, 30, 400])
def test_snip_matches_the_obvious_loop(half_window):
    slow = list(bumpy())
    for reach in range(half_window, 0, -1):
        before = slow.copy()
        for i in range(reach, len(slow) - reach):
            slow[i] = min(before[i], (before[i - reach] + before[i + reach]) / 2)
    assert estimate_baseline(bumpy(), "snip", half_window) == pytest.approx(slow, abs=1e-4)


def test_tophat_is_a_minimum_then_a_maximum():
    y = bumpy()
    eroded = [y[max(i - 20, 0) : i + 21].min() for i in range(y.size)]
    opened = [max(eroded[max(i - 20, 0) : i + 21]) for i in range(y.size)]
    assert estimate_baseline(y, "tophat", 20) == pytest.approx(opened)


@pytest.mark.parametrize(("size", "half_window"), [(500, 2), (500, 7), (504, 7), (8, 7), (2500, 64)])
def test_savitzky_golay_matches_scipy(size, half_window):
    expected = savgol_filter(bumpy(size), 2 * half_window + 1, 3, mode="mirror")
    assert smooth(bumpy(size), "savitzky_golay", half_window) == pytest.approx(expected)


@pytest.mark.parametrize("transform", ["none", "sqrt", "log"])
def test_transforms_keep_negative_intensities(transform):
    values = np.array([-9.0, 0.0, 0.25, 1e4])
    assert unstabilize(stabilize(values, transform), transform) == pytest.approx(values)


def test_resampling_gives_each_channel_its_mean():
    mz = np.sort(np.random.default_rng(0).uniform(1000, 1100, 2000))
    edges = np.linspace(1010, 1090, 41)
    assert Curve(mz, 3 * mz).means(edges) == pytest.approx(3 * (edges[1:] + edges[:-1]) / 2)


def test_a_profile_is_level_beyond_its_ends():
    means = Curve(np.array([10.0, 12.0]), np.array([2, 6])).means(np.array([7, 9, 11, 13, 20.0]))
    assert means.tolist() == [2, (2 + 3) / 2, (5 + 6) / 2, 6]


@pytest.mark.parametrize("places", [[0.0, 4.0, 9.0], [1.5, 2.5, 2.75, 7.5], [3.5]])
def test_levels_are_joined_by_lines(places):
    places = np.array(places)
    assert at_every_point(places, np.cos(places), 10) == pytest.approx(np.interp(range(10), places, np.cos(places)))


@pytest.mark.parametrize("size", [40, 41, 43])
def test_a_coarse_baseline_is_that_of_the_steps_means(size):
    centers, means = ([one[at : at + 4].mean() for at in range(0, size, 4)] for one in (np.arange(size), bumpy(size)))
    expected = np.interp(range(size), centers, estimate_baseline(np.array(means), "snip", 2))
    assert coarse_baseline(bumpy(size), "snip", 8, 4) == pytest.approx(expected)


def test_dropped_zeros_are_not_bridged():
    mz = np.append(np.arange(1000, 1010, 0.1), np.arange(1050, 1060, 0.1))
    binned = with_dropped_zeros(mz, np.full(mz.size, 5.0), ((1000.0, 8.0),)).means(np.arange(1000.0, 1060))
    assert binned[:9] == pytest.approx(5)
    assert binned[10:50] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("resolution", [150, 600, 4000])
def test_peak_width_is_found_at_any_resolution(resolution):
    rng = np.random.default_rng(1)
    mz = np.linspace(2000**0.5, 9000**0.5, 60_000) ** 2
    centers = np.geomspace(2100, 8700, 40)
    clean = sum(1000 * 0.5 ** ((2 * (mz - c) * resolution / c) ** 2) for c in centers) + 1e6 / mz
    widths = estimate_widths([Spectrum(mz, rng.poisson(clean).astype(float)) for _ in range(3)], 2000, 9000)
    assert width_at(centers, widths) == pytest.approx(centers / resolution, rel=0.25)


@parametrize_with_checks([VarianceStabilizer(), Smoother(half_window=2), BaselineRemover(half_window=2), Normalizer()])
def test_transformers_follow_scikit_learn(estimator, check):
    check(estimator)


def test_transformers_chain():
    steps = make_pipeline(VarianceStabilizer(), Smoother(half_window=3), BaselineRemover(half_window=25), Normalizer())
    quiet, loud = steps.fit_transform(np.array([bumpy() + 5, 9 * (bumpy() + 5)]))
    assert loud == pytest.approx(quiet, abs=1e-3)
    assert np.abs(quiet).mean() == pytest.approx(1)


def test_preprocessor_aligns_and_refuses_a_short_spectrum():
    cohort = simulate_cohort(SimulationSettings(subjects=6, channels=10_000))
    spectra = [one for subject in cohort.subjects for one in cohort.spectra(subject)]
    fitted, first = Preprocessor().fit(spectra), spectra[0]
    stretched = Spectrum(first.mz * (1 + 9e-4) - 0.8, first.intensity)
    before, after = fitted.transform([first, stretched])
    assert np.corrcoef(before, after)[0, 1] > 0.999
    with pytest.raises(InputError, match="truncated"):
        fitted.transform([Spectrum(first.mz[:5000], first.intensity[:5000])])
