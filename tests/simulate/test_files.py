import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import msfeat
from msfeat.io.sheets.sheet import read_study
from msfeat.simulate import SimulationSettings, read_truth, simulate, simulate_cohort

SETTINGS = SimulationSettings(subjects=4, new_subjects=2, channels=3000, proteins=12, sites=2, paired=True)


def test_files_hold_the_cohort(tmp_path):
    truth, cohort = simulate(tmp_path, SETTINGS), simulate_cohort(SETTINGS)
    assert read_truth(tmp_path / "truth.csv") == truth == cohort.truth
    for name, subjects in (("samples.csv", cohort.subjects), ("new_samples.csv", cohort.new_subjects)):
        expected = [(subject, spectrum) for subject in subjects for spectrum in cohort.spectra(subject)]
        for row, (subject, spectrum) in zip(read_study(tmp_path / name).rows, expected, strict=True):
            assert (row.subject, row.label, row.pair) == (subject.id, subject.label, subject.pair)
            assert (row.batch, row.other["age"]) == (f"site_{subject.site + 1}", str(subject.age))
            assert np.array_equal(msfeat.read(row.path)[0].intensity, spectrum.intensity)
    amounts = pd.read_csv(tmp_path / "amounts.csv", index_col="subject").drop(columns="label")
    assert list(amounts.columns.astype(float)) == [protein.mz for protein in truth.proteins]
    assert list(amounts.loc["N002"]) == pytest.approx(cohort.new_subjects[1].log_amounts, abs=1e-5)


def test_a_second_simulation_leaves_nothing_of_the_first(tmp_path):
    simulate(tmp_path, SETTINGS)
    simulate(tmp_path, SimulationSettings(subjects=2, replicates=1, channels=3000, proteins=12))
    assert sorted(path.name for path in (tmp_path / "spectra").iterdir()) == ["S001_1.mzML", "S002_1.mzML"]
    assert not (tmp_path / "new_samples.csv").exists()
    assert list(pd.read_csv(tmp_path / "samples.csv")) == ["file", "subject", "label", "age"]


def test_a_users_own_sheet_is_not_overwritten(tmp_path):
    (tmp_path / "samples.csv").write_text("mine")
    with pytest.raises(msfeat.InputError, match=r"samples\.csv"):
        simulate(tmp_path, SETTINGS)
    assert (tmp_path / "samples.csv").read_text() == "mine"


def test_another_file_is_not_read_as_truth(tmp_path):
    (tmp_path / "samples.csv").write_text("file,label\na,case\n")
    with pytest.raises(msfeat.InputError, match=r"samples\.csv: this is not a truth"):
        read_truth(tmp_path / "samples.csv")


def test_settings_load_no_numerical_library():
    code = "import sys; from msfeat.simulate import SimulationSettings; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_exponential_peaks_have_the_stated_width_and_a_tail_to_the_right():
    from msfeat.simulate.proteome import draw_ions

    offset = np.linspace(-4, 4, 801)
    curve = draw_ions(10, np.random.default_rng(0), "exponential").profile(3, offset)
    assert offset[curve.argmax()] == pytest.approx(0, abs=0.02)
    assert np.ptp(offset[curve > 0.5]) == pytest.approx(1, abs=0.05)
    assert curve[offset > 1].sum() > 10 * curve[offset < -1].sum()
