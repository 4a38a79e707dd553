"""Calibrants, targets and handling artefacts, from the files to the results."""

from dataclasses import replace

import numpy as np
import pytest

import msfeat
from msfeat.biomarkers.identity import identify
from msfeat.biomarkers.settings import MarkerSettings
from msfeat.errors import InputError
from msfeat.io.sheets.sheet import read_study
from msfeat.parallel.workers import Workers
from msfeat.recipe import Recipe
from msfeat.study.rows import Row
from msfeat.validation.settings import ValidationSettings
from msfeat.workflow.stages.calibrate import calibrate
from msfeat.workflow.stages.measure import measure
from msfeat.workflow.stages.targets import measure_targets

QUICK = Recipe(validation=ValidationSettings(folds=3, inner_folds=3, repeats=1, permutations=39, subsamples=10))
TRUE = np.geomspace(2100, 5800, 16).round(2)
MARKER, ABSENT, ERROR = TRUE[7], 4444.4, 1.002


def write_spectrum(path, centers, heights, rng):
    mz = np.geomspace(2000, 6000, 3000)
    peaks = heights @ 0.5 ** np.minimum(((mz / centers[:, None] - 1) * 1000) ** 2, 99)
    np.savetxt(path, np.column_stack([mz * ERROR, rng.poisson(peaks + 50)]), "%.3f")
    return path


def write_list(path, mz):
    path.write_text("name,mz\n" + "".join(f"<i>ion {i},{value}\n" for i, value in enumerate(mz)))
    return str(path)


@pytest.fixture(scope="module")
def sheet(tmp_path_factory, write_rows):
    """Twenty spectra whose scale is 2,000 ppm off, with one marker that triples."""
    folder, rng, rows = tmp_path_factory.mktemp("ions"), np.random.default_rng(0), []
    for i in range(20):
        heights = 2000 * rng.lognormal(0, 0.2, TRUE.size) * np.where(TRUE == MARKER, 1 + 2 * (i % 2), 1)
        rows.append(
            {"file": write_spectrum(folder / f"{i}.txt", TRUE, heights, rng), "label": ("control", "case")[i % 2]}
        )
    return write_rows(folder / "samples.csv", rows)


@pytest.fixture(scope="module")
def measured(sheet):
    return measure(read_study(sheet), Recipe(), sheet.parent / "cache", Workers())


def test_a_calibrated_run_reports_true_masses_and_tests_its_targets(sheet, tmp_path):
    calibrants = write_list(tmp_path / "calibrants.csv", TRUE[::3])
    targets = write_list(tmp_path / "targets.csv", [MARKER, ABSENT, TRUE[1], 9000])
    recipe = replace(QUICK, markers=MarkerSettings(calibrants=calibrants, targets=targets))
    msfeat.run(sheet, tmp_path / "run", recipe=recipe, jobs=1)
    result = msfeat.load(tmp_path / "run")
    best, table, overview = result.candidates.iloc[0], result.table("targets"), result.analysis.overview
    assert (best["mz"], best["mass"]) == pytest.approx((MARKER, MARKER - 1.007), rel=1e-4)
    assert best["mass_error_ppm"] < 500
    assert overview.mz[overview.group_means[1].argmax()] == pytest.approx(MARKER, rel=3e-4)
    assert np.abs(result.model.dictionary.mz - MARKER).min() < 0.3
    assert table["detected"].tolist() == [True, False, True, False]
    assert (table["q_value"] < 0.05).tolist() == [True, False, False, False]
    assert table["log2_fold_change_low"][0] < np.log2(3) < table["log2_fold_change_high"][0]
    assert table["auc"][0] == 1
    page = (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    assert "fitted to 6 of the 6 listed calibrant ions" in page
    assert page.count("&lt;i&gt;ion 0") == 2


def test_a_target_that_is_listed_twice_is_one_test(sheet, tmp_path):
    targets = write_list(tmp_path / "targets.csv", ERROR * np.array([TRUE[1], MARKER, MARKER, MARKER + 0.2]))
    table = msfeat.run(sheet, recipe=QUICK, targets=targets, jobs=1).table("targets")
    assert table["q_value"][1:].tolist() == pytest.approx([2 * table["p_value"][1]] * 3)


def test_calibrant_spots_share_no_peak_with_the_samples(measured, tmp_path):
    standards, rng = np.array([2222.0, 3050.0, 4000.0, 5555.0]), np.random.default_rng(1)
    path = write_spectrum(tmp_path / "spot.txt", standards, np.full(4, 3000), rng)
    spot = Row(22, path.name, path, "spot", role="calibrant")
    found = calibrate(measured, [spot], write_list(tmp_path / "list.csv", standards))
    assert np.abs(found.measured.dictionary.mz[:, None] / TRUE - 1).min(axis=0).max() < 150e-6
    assert found.table["error_ppm"] == pytest.approx(2000, abs=100)


def test_too_few_calibrants_are_an_error_that_lists_them(measured, tmp_path):
    with pytest.raises(InputError, match=r"(?s)list.csv: 2 of 3 .*ion 0, m/z 2100: matched.*4444.4: no"):
        calibrate(measured, [], write_list(tmp_path / "list.csv", [TRUE[0], TRUE[5], ABSENT]))


def test_a_target_that_the_dictionary_lacks_is_measured_from_the_spectra(measured, tmp_path):
    dictionary = measured.dictionary
    near = np.abs(dictionary.peaks.mz - MARKER * ERROR) < 20
    peak, shift = np.argmax(near * dictionary.height), 60.0 * near
    moved = {name: getattr(dictionary.peaks, name) + shift for name in ("mz", "mz_low", "mz_high")}
    lacking = replace(measured, dictionary=replace(dictionary, peaks=replace(dictionary.peaks, **moved)))
    targets = measure_targets(lacking, write_list(tmp_path / "list.csv", [MARKER * ERROR + 0.7]))
    assert targets.table["molecule"].tolist() == [0]
    assert targets.table["mz"] == pytest.approx([MARKER * ERROR], abs=0.2)
    assert targets.amounts[:, 0] == pytest.approx(measured.amounts[:, peak], rel=0.1)


def test_a_target_on_an_unchecked_reflectron_scale_gets_no_test_of_an_empty_place(tmp_path, write_rows):
    rng, mz, firsts = np.random.default_rng(3), np.geomspace(2400, 2520, 3000), np.array([2420.2, 2456.11, 2490.3])
    shapes = 0.5 ** np.minimum(((mz / (firsts[:, None] + 1.003 * np.arange(4))[..., None] - 1) * 24_000) ** 2, 99)
    for i in range(4):
        peaks = 3000 * rng.lognormal(0, 0.2, 3) @ (np.array([1, 1.3, 0.95, 0.5]) @ shapes)
        np.savetxt(tmp_path / f"{i}.txt", np.column_stack([mz * 1.0004, rng.poisson(peaks + 50)]), "%.4f")
    sheet = write_rows(tmp_path / "samples.csv", [{"file": f"{i}.txt", "label": "ab"[i % 2]} for i in range(4)])
    found = measure(read_study(sheet), Recipe(), tmp_path / "cache", Workers())
    # The first is there, 1 Da higher. The second is absent, and the first one's isotope lies in its place.
    lost = measure_targets(found, write_list(tmp_path / "list.csv", [2456.11, 2458.1]))
    assert lost.table["needs_calibration"].all()
    assert np.isnan(lost.amounts).all()
    as_seen = measure_targets(found, write_list(tmp_path / "list.csv", [*(1.0004 * firsts), 2458.1, 2440.0])).table
    assert as_seen["form"].tolist() == ["", "", "", "isotope 1", ""]
    assert not as_seen["needs_calibration"].any()


def test_haemolysis_in_cases_is_named_with_its_subjects_and_the_auc_without_it(tmp_path, write_rows):
    rng, rows = np.random.default_rng(2), []
    for i in range(60):
        amount = rng.lognormal(0, 0.2) * (20 if i % 2 and i < 50 else 1)
        chains = {mass / z + 1.007: amount * rng.lognormal(0, 0.05) for mass in (15126.4, 15867.2) for z in (1, 2, 3)}
        peaks = dict(zip(np.geomspace(3000, 19000, 150), rng.lognormal(0, 0.3, 150), strict=True)) | chains
        cells = {f"{mz:.1f}": 1000 * peaks[mz] for mz in sorted(peaks)}
        rows.append({"subject": f"S{i:02}", "label": ("control", "case")[i % 2]} | cells)
    result = msfeat.run(write_rows(tmp_path / "table.csv", rows), recipe=QUICK, jobs=1)
    (found,) = result.analysis.markers.handling
    assert sorted(found.subjects) == [f"S{i:02}" for i in range(1, 50, 2)]
    assert (found.cause, found.molecules_left_out) == ("haemolysis", 2)
    assert found.performance_without < 0.7 < 0.85 < result.auc
    assert any("haemolysis" in warning and "S49" in warning for warning in result.summary["warnings"])


def test_a_peak_of_noise_in_a_small_study_is_no_detection(public_data, tmp_path):
    folder = public_data / "cases" / "targeted_masses"
    small = measure(read_study(folder / "samples.csv"), Recipe(), tmp_path, Workers())
    assert measure_targets(small, str(folder / "masses.csv")).table["detected"].tolist() == [True, True, False]


def test_the_apexes_of_sepsis_have_peaks_and_name_their_molecules(public_data, tmp_path):
    found = measure(read_study(public_data / "cohorts/sepsis/lps_vs_control.csv"), Recipe(), tmp_path, Workers())
    assert np.abs(found.dictionary.mz[:, None] / [7488, 7647, 14982] - 1).min(axis=0).max() < 500e-6


def test_the_haemoglobin_chains_of_breast_are_one_molecule_each(public_data, tmp_path):
    found = measure(read_study(public_data / "cohorts/breast/cancer_vs_control.csv"), Recipe(), tmp_path, Workers())
    dictionary, names = found.dictionary, identify(found.dictionary, found.subject_amounts).known.names
    for chain, ions in {"alpha": (15103, 7563, 5047), "beta": (15847, 7934, 5294)}.items():
        peaks = np.abs(dictionary.peaks.mz[:, None] - ions).argmin(axis=0)
        assert [names[m] for m in set(dictionary.molecule[peaks])] == [f"haemoglobin {chain} chain"]
