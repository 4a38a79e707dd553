"""Known facts about the public cohorts, with default settings."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import msfeat
from benchmarks.traps.trial import RECIPE
from msfeat.preprocess import Preprocessor
from msfeat.recipe import load_recipe


@pytest.fixture
def cohorts(public_data):
    return public_data / "cohorts"


def lists(found, mz, top):
    return (np.abs(found.candidates.query("supported").mz[:top] / mz - 1) < 0.002).any()


def test_sepsis(cohorts):
    found = msfeat.run(cohorts / "sepsis/lps_vs_control.csv")
    assert (found.verdict, found.summary["positive"]) == ("signal", "LPS")
    assert found.auc >= 0.95
    assert lists(found, 7809, 3)


@pytest.mark.parametrize("batch", [{}, {"batch": "lab1"}])
def test_sepsis_is_against_control_is_confounded(batch, cohorts, quick, tmp_path):
    sheet = pd.read_csv(cohorts / "sepsis/samples.csv").assign(**batch)
    sheet.assign(file=[cohorts / "sepsis" / file for file in sheet.file]).to_csv(tmp_path / "s.csv", index=False)
    found = msfeat.run(tmp_path / "s.csv", classes=["IS", "control"], recipe=quick)
    assert (found.verdict, found.summary["supported"]) == ("confounded", 0)
    assert not any("near twins" in text for text in found.summary["warnings"])


def test_breast(cohorts):
    found = msfeat.run(cohorts / "breast/cancer_vs_control.csv")
    assert (found.verdict, found.auc >= 0.76) == ("signal", True)
    assert lists(found, 2661, 10)
    assert any("trimmed" in note for note in found.summary["notes"])


def test_fiedler(cohorts):
    found = msfeat.run(cohorts / "fiedler/samples.csv")
    assert found.verdict == "too_small"
    assert len({found.peaks.molecule[(found.peaks.mz - mz).abs().idxmin()] for mz in (8935, 4467)}) == 1


def class_offset_ppm(mz, spectra, cancer):
    """The median over large peaks of the classes' difference in the centroid of the peak's upper half."""
    offsets = []
    for center in (1206.8, 1466.1, 1616.9, 2660.2, 3262.7, 4210.0, 5904.6, 7766.2, 9290.0):
        near = np.abs(mz / center - 1) < 0.003
        upper = (spectra[:, near] - 0.6 * spectra[:, near].max(axis=1, keepdims=True)).clip(0)
        centroid = upper @ mz[near] / upper.sum(axis=1)
        offsets.append(1e6 * (centroid[cancer].mean() / centroid[~cancer].mean() - 1))
    return np.median(offsets)


@pytest.fixture
def fiedler(cohorts):
    sheet = pd.read_csv(cohorts / "fiedler/samples.csv")
    return [msfeat.read(cohorts / "fiedler" / file)[0] for file in sheet.file], (sheet.label == "cancer").to_numpy()


def test_alignment_removes_the_fiedler_class_offset(fiedler):
    spectra, cancer = fiedler
    aligned = Preprocessor().fit(spectra)
    assert class_offset_ppm(spectra[0].mz, np.array([one.intensity for one in spectra]), cancer) > 350
    assert abs(class_offset_ppm(aligned.mz_, aligned.transform(spectra), cancer)) < 50


MALDIQUANT = """
library(MALDIquant)
s <- with(read.table(commandArgs(TRUE)[1]), createMassSpectrum(V1, V2))
s <- smoothIntensity(transformIntensity(s, "sqrt"), "SavitzkyGolay", halfWindowSize = 20)
cat(intensity(removeBaseline(s, "SNIP", iterations = 150)))
"""


def test_maldiquant_recipe_matches_maldiquant(fiedler, tmp_path):
    if not shutil.which("Rscript") or subprocess.run(["Rscript", "-e", "library(MALDIquant)"], check=False).returncode:
        pytest.skip("R with MALDIquant is not installed")
    settings = replace(load_recipe("maldiquant").preprocess, align=False, normalization="none")
    fitted = Preprocessor(settings).fit(fiedler[0])
    (tmp_path / "peer.R").write_text(MALDIQUANT)
    for spectrum in fiedler[0][::7]:
        np.savetxt(tmp_path / "s.txt", np.column_stack([spectrum.mz, spectrum.intensity]))
        output = subprocess.check_output(["Rscript", tmp_path / "peer.R", tmp_path / "s.txt"])
        expected = np.interp(fitted.mz_, spectrum.mz, np.array(output.split(), float))
        assert np.abs(fitted.transform([spectrum])[0] - expected)[1000:-1000].max() < 1e-4 * expected.max()


@pytest.mark.parametrize(
    ("sheet", "measure", "least"),
    [
        ("milk/table.csv.gz", "r2", 0.9),
        ("pancreas/table.csv.gz", "auc", 0.74),
        ("covid_peaks/table.csv.gz", "auc", 0.87),
        ("prostate_peaks/table.csv.gz", "accuracy", 0.8),
    ],
)
def test_other_cohorts(sheet, measure, least, cohorts):
    found = msfeat.run(cohorts / sheet)
    assert (found.verdict, found.summary[measure] >= least) == ("signal", True)


def test_glycans_are_signal_within_their_plates(cohorts):
    found = msfeat.run(cohorts / "glycans/train.csv", recipe=RECIPE)
    assert (found.verdict, found.summary["adjusted_for"]) == ("signal", ["batch"])


def test_species_was_measured_class_by_class_and_its_recipe_exempts_that(cohorts):
    assert any("will be confounded" in text for text in msfeat.check(cohorts / "species/samples.csv").warnings)
    found = msfeat.run(cohorts / "species/samples.csv", recipe="species")
    assert (found.verdict, found.summary["accuracy"] >= 0.96) == ("signal", True)
    assert "exempts the run order" in found.summary["warnings"][0]


def test_copepods_whose_kinds_only_roughly_follow_their_species_are_not_taken_for_replicates(cohorts):
    table = pd.read_csv(cohorts / "copepods/samples.csv.gz")
    found = msfeat.run(table[table.index % 4 > 0], recipe=RECIPE, jobs=1)
    assert (found.verdict, found.summary["subjects"]) == ("signal", 111)
