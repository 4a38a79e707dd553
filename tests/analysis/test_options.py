"""The options of `run` and `check`, as Python programs give them."""

import numpy as np
import pandas as pd
import pytest

import msfeat
from msfeat import InputError
from msfeat.io.sheets.sheet import read_study
from msfeat.preprocess import Preprocessor
from msfeat.study.covariates import covariate_columns


@pytest.fixture
def frame(peak_table):
    values, y = np.random.default_rng(0).normal(size=(36, 20)), np.arange(36) % 3
    values[:, 4] += 3 * y
    return pd.read_csv(peak_table(values, label=y, age=40 + np.arange(36) * 7 % 31)[0])


@pytest.mark.parametrize(("positive", "higher_in"), [(0, -1), (np.int64(1), 1), (1.0, 1)])
def test_labels_may_be_numbers_and_one_name_needs_no_list(positive, higher_in, frame, quick):
    found = msfeat.run(frame, recipe=quick, positive=positive, classes=[0, 1], covariates="age")
    assert (found.summary["positive"], found.summary["subjects"]) == (str(int(positive)), 24)
    assert np.sign(found.candidates.log2_fold_change[0]) == higher_in
    assert found.summary["covariates"]


def test_a_frame_gives_the_result_of_its_file(frame, quick, tmp_path):
    # Older releases of pandas change last digits as they read.
    frame.to_csv(tmp_path / "table.csv", index=False)
    found, filed = (msfeat.run(sheet, recipe=quick) for sheet in (frame, tmp_path / "table.csv"))
    pd.testing.assert_frame_equal(found.candidates, filed.candidates)
    pd.testing.assert_frame_equal(found.predict(frame), found.predict(tmp_path / "table.csv"))
    assert msfeat.prepare(frame, tmp_path / "out").summary["subjects"] == 36


def test_a_misspelt_option_is_refused(frame):
    with pytest.raises(TypeError, match="covariate"):
        msfeat.run(frame, covariate="age")


@pytest.mark.parametrize(
    ("rows", "options"),
    [(3, {}), (36, {"classes": [0, 7]}), (36, {"positive": 1}), (36, {"covariates": "sex"}), (36, {"fasta": "no.fa"})],
)
def test_check_refuses_what_run_refuses(rows, options, frame):
    with pytest.raises(InputError) as refusal:
        msfeat.run(frame[:rows], **options)
    assert msfeat.check(frame[:rows], **options).problems == [str(refusal.value)]
    assert not msfeat.check(frame, classes=[0, 1], positive=0, covariates="age").problems


def covariate(cells):
    study = read_study(pd.DataFrame({"file": list("abcd"), "label": list("xyxy"), "dose": cells}))
    return covariate_columns(study, study.rows, ["dose"])["dose"]


def test_covariates_are_read_like_all_numbers():
    assert list(covariate(["9,5", "1,200", "8", "7"]).ravel()) == [9.5, 1.2, 8, 7]
    with pytest.raises(InputError, match=r"dose, row 3: '1,200'"):
        covariate(["950", "1,200", "800", "700"])
    with pytest.raises(InputError, match="dose: is missing for b, d"):
        covariate(["950", "NA", "800", "NA"])


def test_a_series_of_spectra_is_preprocessed(rows):
    spectra = [msfeat.read(row["file"])[0] for row in rows[:6]]
    series = pd.Series(spectra, index=range(10, 16))
    assert np.array_equal(Preprocessor().fit_transform(series), Preprocessor().fit_transform(spectra))


@pytest.mark.parametrize("ending", ["signal.npy", "json"])
def test_a_cache_block_damaged_in_the_middle_is_made_again(ending, study, tmp_path):
    first = msfeat.prepare(study[0] / "samples.csv", tmp_path, jobs=1)
    block = min((tmp_path / ".cache").glob(f"*.{ending}"))
    sound = block.read_bytes()
    half = len(sound) // 2
    block.write_bytes(sound[:half] + sound[half:].replace(b"1", b"7"))
    again = msfeat.prepare(study[0] / "samples.csv", tmp_path, jobs=1)
    assert block.read_bytes() == sound
    assert pd.DataFrame(again.peak_table).equals(pd.DataFrame(first.peak_table))


def test_the_exported_table_gives_the_answer_of_its_spectra(study, result, quick, tmp_path):
    msfeat.prepare(study[0] / "samples.csv", tmp_path, jobs=1)
    again = msfeat.run(tmp_path / "peak_table.csv", recipe=quick)
    before, after = (sorted(one.candidates.query("supported and q_value < 0.02").mz) for one in (result, again))
    assert after == pytest.approx(before, abs=0.01)
    assert again.summary["molecules"] == pytest.approx(result.summary["molecules"], abs=2)
    assert "peak width" in set(again.audit.check)


def test_preprocess_measures_targets(public_data, tmp_path):
    case = public_data / "cases/targeted_masses"
    msfeat.prepare(case / "samples.csv", tmp_path, targets=case / "masses.csv", jobs=1)
    assert list(pd.read_csv(tmp_path / "targets.csv").detected) == [True, True, False]
