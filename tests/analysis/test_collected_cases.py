"""Small studies that once went wrong. Each has 25 peaks, and one marker at m/z 3498.8."""

import pandas as pd
import pytest

import msfeat
from msfeat import InputError
from msfeat.io.sheets.sheet import read_study


@pytest.fixture
def cases(public_data):
    return public_data / "cases"


def test_paths_that_miss_narrowly(cases):
    rows = read_study(cases / "near_miss_paths/samples.csv").rows
    assert {row.path for row in rows} == set((cases / "near_miss_paths/s").iterdir())


def test_profiles_that_are_flagged_as_centroids(cases, quick):
    found = msfeat.run(cases / "profile_flagged_centroid/samples.csv", recipe=quick, jobs=1)
    assert list(found.candidates.query("supported").mz) == pytest.approx([3498.8], abs=2)


def test_one_short_spectrum_costs_the_others_no_peak(cases, quick):
    found = msfeat.run(cases / "one_short_spectrum_narrows_range/samples.csv", recipe=quick, jobs=1)
    assert [(found.peaks.mz - mz).abs().min() < 2 for mz in (2159, 2248)] == [True, True]


def test_the_names_of_subjects_change_nothing(cases, quick):
    a, b = (msfeat.run(cases / f"subject_names_change_result/{name}.csv", recipe=quick, jobs=1) for name in "ab")
    pd.testing.assert_frame_equal(a.candidates, b.candidates)
    assert a.auc == b.auc


def test_a_table_with_slightly_other_masses_is_scored(cases, quick):
    case = cases / "predict_table_other_masses"
    found = msfeat.run(case / "train.csv", recipe=quick, jobs=1)
    new, same = (found.predict(case / name, jobs=1).score for name in ("new.csv", "train.csv"))
    assert list(new) == pytest.approx(list(same[: len(new)]), abs=0.01)
    with pytest.raises(InputError, match=r"one\.txt"):
        found.predict(case / "one.txt", jobs=1)
