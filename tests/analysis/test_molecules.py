"""Grouping, weighing and naming, on tables of peaks whose truth is planted."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

from msfeat.biomarkers.annotate import References
from msfeat.biomarkers.identity import identify
from msfeat.dictionary.calibrants import match_calibrants, match_ions
from msfeat.dictionary.dictionary import learn_dictionary
from msfeat.dictionary.masses import weigh
from msfeat.dictionary.scale import unchecked_scale
from msfeat.dictionary.targets import locate
from msfeat.parallel.workers import Workers
from msfeat.preprocess.peak_lists import peak_table_plan
from msfeat.preprocess.settings import PreprocessSettings

H = 1.007276
ALPHA, BETA = 15126.4, 15867.2


def learn(molecules, rows=60, error=lambda mz: 0, tolerance_ppm=None, polarity=0, together=()):
    """Molecules are lists of (m/z, height); those in `together` share their variation. Equal m/z add up."""
    rng = np.random.default_rng(0)
    logs = rng.normal(0, 0.5, (rows, len(molecules)))
    logs[:, together] = 0.3 * logs[:, together] + rng.normal(0, 0.8, (rows, 1))
    mz = np.unique([round(at, 2) for ions in molecules for at, _ in ions])
    amounts = np.zeros((rows, mz.size))
    for amount, ions in zip(np.exp(logs.T), molecules, strict=True):
        for at, height in ions:
            amounts[:, mz.searchsorted(round(at, 2))] += height * amount * rng.lognormal(0, 0.03, rows)
    plan = peak_table_plan(mz * (1 + error(mz)), PreprocessSettings(tolerance_ppm=tolerance_ppm))
    return learn_dictionary(amounts, plan, Workers(), polarity), amounts, logs


def ladder(mass, charges, polarity=1):
    return [(mass / z + polarity * H, 100.0) for z in charges]


def envelope(mz, height=100.0, charge=1):
    """From carbon alone, of which a peptide has an atom in 22.5 Da."""
    shares = binom.pmf(range(6), round(charge * mz / 22.5), 0.0115)
    return [(mz + 1.003 * k / charge, height * s / shares[0]) for k, s in enumerate(shares) if s > 0.01]


def others(low, high, count=80, seed=1):
    rng = np.random.default_rng(seed)
    return [[(mz, rng.uniform(5, 50))] for mz in np.exp(rng.uniform(np.log(low), np.log(high), count))]


def bent(mz):
    return 800e-6 - 1450e-6 * np.log2(mz / 5000)


@pytest.fixture(scope="module")
def plasma():
    proteins = [ladder(ALPHA, (1, 2, 3)), ladder(BETA, (1, 2, 3)), ladder(66438, (4, 5, 6, 7)), ladder(11111, (1, 2))]
    dictionary, amounts, _ = learn(proteins + others(3000, 19000), error=bent, together=[0, 1])
    return identify(dictionary, amounts)


def test_ladders_are_whole_on_a_bent_scale(plasma):
    columns = plasma.columns
    several = np.char.find(columns["charges"], ";") > 0
    assert columns["charges"][several].tolist() == ["1;2", "1;2;3", "1;2;3", "4;5;6;7"]
    missed_ppm = 1e6 * np.abs(columns["mass"][several] / [11111, ALPHA, BETA, 66438] - 1)
    assert (missed_ppm < columns["mass_error_ppm"][several]).all()


def test_ladders_and_partners_are_named_but_a_lone_mass_is_not(plasma):
    named = [(name, cause) for name, cause in zip(plasma.known.names, plasma.known.causes, strict=True) if name]
    chains = [(f"haemoglobin {chain} chain", "haemolysis") for chain in ("alpha", "beta")]
    assert named == [*chains, ("albumin", "")]
    unrelated = learn([ladder(ALPHA, (1,)), ladder(BETA, (1,)), *others(3000, 19000)])
    assert not any(identify(*unrelated[:2]).known.names)


def test_two_lone_ions_of_two_charges_name_the_chains_where_the_first_are_out_of_range():
    chains = [ladder(ALPHA, (2,)), ladder(BETA, (2,))]
    columns = identify(*learn(chains + others(2000, 10000), together=[0, 1])[:2]).columns
    named = columns["known_as"] != ""
    assert columns["charges"][named].tolist() == ["2", "2"]
    assert columns["mass"][named] == pytest.approx([ALPHA, BETA], abs=0.1)


@pytest.mark.parametrize(("mass", "charges"), [(ALPHA, (1, 2, 3)), (8832.0, (1, 2)), (3250.0, (1,))])
def test_a_dimer_does_not_double_the_mass(mass, charges):
    dictionary, amounts, _ = learn([[*ladder(mass, charges), (2 * mass + H, 5.0)], *others(2000, 35000)])
    columns, (dimer,) = identify(dictionary, amounts).columns, np.flatnonzero(np.array(dictionary.forms) == "dimer")
    assert columns["mass"][dictionary.molecule[dimer]] == pytest.approx(mass, abs=0.1)
    assert columns["charges"][dictionary.molecule[dimer]] == ";".join(map(str, charges))


def test_a_calibrated_ladder_beyond_its_stated_error_gets_no_name():
    def names(mass):
        dictionary, amounts, _ = learn([ladder(mass, (1, 2, 3)), *others(2000, 12000)])
        scale = unchecked_scale(dictionary.peaks)
        exact = replace(scale, covariance=0 * scale.covariance, scatter=0.02, calibrated=True)
        return set(identify(replace(dictionary, calibration=exact), amounts).known.names) - {""}

    assert (names(9287.6), names(9291.0)) == ({"CTAP-III"}, set())


def test_references_are_matched_at_every_charge(plasma):
    references = References(("alpha", "albumin"), np.array([ALPHA, 66438.0]), ("A", "A"))
    found = plasma.matches(np.arange(plasma.dictionary.main.size), references, 300)
    plain = found["modification"] == "none"
    # The scale is right near m/z 7300 only, and the main ions are over 1,400 ppm off.
    assert dict(zip(found["identity"][plain], found["charge"][plain], strict=True)) == {"alpha": 2}
    assert "albumin" in plasma.matches(np.arange(plasma.dictionary.main.size), references, 700)["identity"]


def test_a_polymer_series_is_named():
    series = [[(1009.57 + 44.0262 * n, 80.0)] for n in range(8)]
    identities = identify(*learn(series + others(900, 3000), tolerance_ppm=100)[:2])
    named = identities.columns["known_as"] == "polyethylene glycol series"
    assert identities.dictionary.mz[named] == pytest.approx([ions[0][0] for ions in series], abs=0.01)


def test_negative_ions_lost_their_protons():
    identities = identify(*learn([ladder(3000.0, (1, 2), -1), *others(900, 4000)], 60, lambda mz: 0, 100, -1)[:2])
    own = identities.columns["charges"] == "-1;-2"
    assert identities.columns["mass"][own] == pytest.approx([3000.0], abs=0.02)


def test_envelopes_need_no_correlation_and_go_by_their_first_isotope():
    firsts = [760.58, 762.586, 1296.68, 2093.09, 3147.47]
    dictionary = learn([*map(envelope, firsts), envelope(1500.3, charge=2)], rows=2)[0]
    assert dictionary.mz == pytest.approx(sorted([*firsts, 1500.3]), abs=0.01)
    assert weigh(dictionary).mass_da[dictionary.main[3]] == pytest.approx(2 * (1500.3 - H), abs=0.02)


def test_a_molecule_on_anothers_isotopes_does_not_follow_it():
    dictionary, amounts, logs = learn([envelope(1800.9, 300), envelope(1802.906), envelope(1000.5), envelope(1200.6)])
    assert dictionary.mz[2:] == pytest.approx([1800.9, 1802.906], abs=0.01)
    pooled, as_measured = dictionary.pool(amounts)[:, 3], amounts[:, dictionary.main[3]]
    assert np.corrcoef(as_measured, np.exp(logs[:, 0]))[0, 1] > 0.6
    assert (
        np.corrcoef(pooled, np.exp(logs[:, 1]))[0, 1] > 0.9 > 0.7 > np.corrcoef(as_measured, np.exp(logs[:, 1]))[0, 1]
    )


def test_columns_of_small_molecules_are_neither_shoulders_nor_towering_isotopes():
    columns = [[(697.480, 100), (699.499, 30)], [(138.024, 10), (139.027, 35)]]
    assert learn(columns + others(150, 900, 20))[0].main.size == 24


def test_columns_that_differ_by_whole_da_are_no_shoulders():
    assert learn([[(2465.1983, 100), (2469.2310, 70)], *others(1000, 3500, 20)])[0].main.size == 22


def test_a_sodium_adduct_may_be_the_taller_where_masses_are_resolved():
    dictionary = learn([[*envelope(1055.54), *envelope(1077.522, 160)], envelope(1300.6), envelope(1500.7)])[0]
    assert dictionary.mz == pytest.approx([1055.54, 1300.6, 1500.7])


def test_sulphur_makes_no_second_molecule():
    sulphur = np.zeros(9)
    sulphur[::2] = binom.pmf(range(5), 8, 0.045)
    heights = np.convolve(binom.pmf(range(9), 105, 0.012), sulphur)[:8]
    rich = [(2456.11 + 1.003 * k, 100 * height) for k, height in enumerate(heights)]
    assert learn([rich, envelope(1300.6), *map(envelope, (1500.7, 1700.8, 1900.9))], tolerance_ppm=80)[0].main.size == 5


def test_each_ion_says_what_it_is_relative_to():
    table = learn([[(5000, 100), (5021.98, 50), (5059.94, 20)], *others(2000, 4000, 20)])[0].table()
    assert table["form"][-3:].tolist() == ["", "+Na", "+K of +Na"]
    assert table["relative_to"][-2:] == pytest.approx([5000, 5021.98])


@pytest.fixture(scope="module")
def reflectron():
    """At m/z 2500, the error brings the second isotope to where the first belongs."""
    true = np.round(np.geomspace(900, 3100, 25), 2)
    return true, learn([envelope(mz) for mz in true], 3, lambda mz: -400e-6 + 3e-8 * (mz - 2500), 100)[0]


def test_calibrants_match_envelopes_and_not_the_nearest_isotope(reflectron):
    true, dictionary = reflectron
    match = match_ions(np.append(true[::6], 1234.5), dictionary, unchecked_scale(dictionary.peaks))
    calibrated = replace(dictionary, calibration=match.scale)
    assert match.convincing
    assert np.isfinite(match.measured).tolist() == [True] * 5 + [False]
    assert calibrated.mz == pytest.approx(true, rel=5e-6)
    assert weigh(calibrated).error.max() < 30e-6 < 400e-6 < weigh(dictionary).error.min()
    assert match.scale.observed(calibrated.mz) == pytest.approx(dictionary.mz, rel=1e-7)


def test_calibrants_that_no_smooth_error_explains_do_not_convince(reflectron):
    true, dictionary = reflectron
    scattered = true[::6] * (1 + 1e-6 * np.array([500, -500, 400, -600, 300]))
    assert not match_ions(scattered, dictionary, unchecked_scale(dictionary.peaks)).convincing


@pytest.mark.parametrize("slip_da", [0, -H, 1.003])
def test_a_list_of_neutral_masses_or_second_isotopes_is_refused(reflectron, slip_da):
    true, dictionary = reflectron
    match = match_calibrants(true[::6] + slip_da, dictionary, unchecked_scale(dictionary.peaks))
    assert (match.convincing, match.better_by_da) == (slip_da == 0, pytest.approx(-slip_da, abs=0.01))


def test_a_strongly_bent_linear_scale_is_calibrated():
    true = np.geomspace(3000, 23000, 41).round(2)
    dictionary = learn([[(mz, 50)] for mz in true], 3, lambda mz: 2e-3 - 8e-4 * np.log2(mz / 6000) ** 2)[0]
    match = match_calibrants(true[::10], dictionary, unchecked_scale(dictionary.peaks))
    assert match.convincing
    assert match.scale.corrected(dictionary.mz) == pytest.approx(true, rel=150e-6)


def test_targets_are_found_despite_an_uncorrected_error(reflectron):
    true, dictionary = reflectron
    assert locate(np.append(true[::4], 1234.5), dictionary).peak.tolist() == [*dictionary.main[::4], -1]
