import numpy as np
import pytest

from msfeat.biomarkers.coefficients import peak_of_channel
from msfeat.biomarkers.discovery import discover
from msfeat.dictionary.dictionary import learn_dictionary
from msfeat.dictionary.shapes import draw, slopes
from msfeat.outcomes.classes import Classes
from msfeat.parallel.workers import Workers
from msfeat.preprocess.plan import learn_profile_plan
from msfeat.preprocess.settings import PreprocessSettings
from msfeat.study.design import Design
from msfeat.study.spectrum import Spectrum

# A lone peak; a shoulder a tenth as high at 0.8 widths; a molecule with its 2+ ion and sodium adduct; and two
# unrelated proteins that fit the 2+ mass rule by chance.
LONE, BIG, SHOULDER, PARENT, CHANCE, CHANCE_HALF = 2500.37, 3000.0, 3004.8, 5200.0, 4400.0, 2200.5
PROTEINS = {
    LONE: [(LONE, 3000)],
    BIG: [(BIG, 20000)],
    SHOULDER: [(SHOULDER, 2000)],
    PARENT: [(PARENT, 8000), (2600.5, 2500), (PARENT + 22, 1500)],
    CHANCE: [(CHANCE, 5000)],
    CHANCE_HALF: [(CHANCE_HALF, 2000)],
} | {mz: [(mz, 4000)] for mz in np.linspace(3300, 4200, 11)}
Y = np.arange(60) % 2


@pytest.fixture(scope="module")
def cohort():
    """Peaks with an exponential tail, a shape that the dictionary does not have. BIG differs between classes."""
    rng = np.random.default_rng(4)
    mz = np.linspace(2000, 5600, 12_000)
    logs = 0.35 * rng.normal(size=(Y.size, len(PROTEINS)))
    logs[:, 1] += 0.8 * Y
    tail = np.exp(-np.arange(40) / 3)
    shapes = [sum(h * 0.5 ** (((mz - c) * 1000 / c) ** 2) for c, h in ions) for ions in PROTEINS.values()]
    shapes = np.array([np.convolve(shape, tail / tail.sum())[2 : mz.size + 2] for shape in shapes])
    spectra = [Spectrum(mz, rng.poisson(row + 2e6 / mz).astype(float)) for row in np.exp(logs) @ shapes]
    plan = learn_profile_plan(spectra[:20], PreprocessSettings(), [])
    signal = np.array([plan.process(one).signal for one in spectra])
    dictionary = learn_dictionary(signal, plan, Workers())
    return dictionary, dictionary.measure(signal)[0], dict(zip(PROTEINS, logs.T, strict=True)), plan, signal


def molecule_at(dictionary, mz):
    peak = np.argmin(np.abs(dictionary.peaks.mz - mz))
    assert abs(dictionary.peaks.mz[peak] - mz) < mz / 2000
    return dictionary.molecule[peak]


def test_center_is_finer_than_the_grid_and_extent_is_the_width(cohort):
    peaks, plan = cohort[0].peaks, cohort[3]
    lone = np.argmin(np.abs(peaks.mz - LONE))
    assert abs(peaks.mz[lone] - LONE) < 0.5 * np.interp(LONE, plan.mz[1:], np.diff(plan.mz))
    assert peaks.mz_high[lone] - peaks.mz_low[lone] == pytest.approx(LONE / 500, rel=0.2)


def test_a_shoulder_gets_its_own_amount(cohort):
    dictionary, amounts, truth, plan, signal = cohort
    own = dictionary.levels(amounts)[:, molecule_at(dictionary, SHOULDER)]
    at_apex = signal[:, np.searchsorted(plan.mz, SHOULDER)]
    assert np.corrcoef(own, truth[SHOULDER])[0, 1] > 0.85
    assert np.corrcoef(at_apex, truth[SHOULDER])[0, 1] < 0.65


def test_ions_are_grouped_by_mass_and_correlation_together(cohort):
    dictionary = cohort[0]
    family = {molecule_at(dictionary, mz) for mz, _ in PROTEINS[PARENT]}
    assert len(family) == 1
    assert dictionary.mz[family.pop()] == pytest.approx(PARENT, abs=1)
    assert molecule_at(dictionary, CHANCE) != molecule_at(dictionary, CHANCE_HALF)


def test_a_tall_marker_does_not_make_its_shoulder_one(cohort):
    dictionary, amounts = cohort[:2]
    found = discover(
        dictionary.levels(amounts), amounts, dictionary, Design(Classes(("a", "b")), Y, 0 * Y), 200, (0,), Workers()
    )
    assert dictionary.mz[found.q_value <= 0.1] == pytest.approx([BIG], abs=1)


def test_channels_map_to_their_peak_or_to_none(cohort):
    dictionary = cohort[0]
    peak = peak_of_channel(np.array([LONE + 2, BIG - 1, SHOULDER + 3, 4800.0]), dictionary)
    assert dictionary.peaks.mz[peak[:3]] == pytest.approx([LONE, BIG, SHOULDER], abs=1)
    assert peak[3] == -1


def test_slopes_of_a_peak_match_finite_differences():
    peaks = np.array([[3.3, 1.0, 1.3, 0.2, 0.7], [27.6, 1.2, 0.9, 0.05, 1.0]])
    weight = np.linspace(1, 2, 30)
    nudged = [draw(peaks + 1e-7 * step, weight, 20) for step in np.eye(5)]
    expected = (np.stack(nudged, axis=1) - draw(peaks, weight, 20)[:, None]) / 1e-7
    assert slopes(peaks, weight, 20) == pytest.approx(expected, abs=1e-5)
