"""Sheets and tables as a lab keeps them: with QC pools among the labels, commas in names, and shifted logarithms."""

import numpy as np
import pandas as pd
import pytest

from msfeat import InputError
from msfeat.io.sheets.sheet import read_study
from msfeat.preprocess.scale import judge_scale
from msfeat.study.replicates_names import groupings
from msfeat.study.settings import StudySettings
from msfeat.study.settle import settle_study


def table(label, **columns):
    return pd.DataFrame({"label": label, **columns, "2022.5": 100.0, "3000.5": 200.0})


def settled(frame, **settings):
    return settle_study(read_study(frame), StudySettings(**settings), [])[:2]


@pytest.mark.parametrize("labels", [["a", "b"], ["1.5", "2.5"]])
def test_qc_pools_and_blanks_among_the_labels_are_no_classes(labels):
    study = read_study(table([*labels, "QC", "Blank"]))
    assert [row.role for row in study.rows] == ["sample", "sample", "qc", "blank"]


@pytest.mark.parametrize(
    "frame", [table(["a", "QC", "a"]), table(["a", "b", "standard"]), table(["a", "b", "QC"], role="sample")]
)
def test_such_a_label_can_still_be_a_class(frame):
    assert all(row.counts for row in read_study(frame).rows)


def test_a_role_column_about_something_else_is_a_covariate():
    study = read_study(table(["a", "b"], Role=["nurse", "doctor"]))
    assert [row.other for row in study.rows] == [{"Role": "nurse"}, {"Role": "doctor"}]


@pytest.mark.parametrize("roles", [["blanc", "", ""], ["blanc", "sample", "sample"]])
def test_a_mistyped_role_stops(roles):
    with pytest.raises(InputError, match="'blanc' is not a role"):
        read_study(table(["a", "b", "a"], role=roles))


@pytest.mark.parametrize("cells", [[1, 0, None], [True, False, None], ["Yes", "N", ""], ["drop", "keep", "NA"]])
def test_exclude_drops_keeps_or_leaves_it_to_quality_control(tmp_path, cells):
    table(["a", "b", "a"], exclude=cells).to_csv(tmp_path / "t.csv", index=False)
    assert [row.exclude for row in read_study(tmp_path / "t.csv").rows] == [True, False, None]


def test_a_full_stop_makes_no_new_class():
    assert [row.label for row in read_study(table(["ill", "ill.", "ill", ".", ""])).rows] == [*["ill"] * 3, ".", ""]


def test_follow_up_is_not_said_to_be_unread():
    notes = read_study(table(["a", "b"], time=[3, 9], event=[1, 0])).notes
    assert "These columns are read as facts about the samples, not as peaks: time, event." in notes


@pytest.mark.parametrize("mark", ["?", "n.d.", "Not tested", "#VALUE!"])
def test_marks_for_no_result_are_no_class(mark):
    assert [row.label for row in read_study(table(["R", "S", mark])).rows] == ["R", "S", ""]
    assert [row.label for row in read_study(table(["R", mark])).rows] == ["R", mark]


@pytest.mark.parametrize("asked", [("cancer", "early", "control"), ("cancer, early,control",)])
def test_a_label_may_hold_a_comma(asked):
    _, s = settled(table(["cancer, early", "cancer", "control"]), classes=asked)
    assert s.classes == ("cancer, early", "control")


@pytest.mark.parametrize("asked", [("age", "years", "sex"), ("Age, years,sex",)])
def test_a_covariate_may_hold_a_comma(asked):
    _, s = settled(table(["a", "b"], sex=["f", "m"], **{"Age, years": [40, 50]}), covariates=asked)
    assert s.covariates == ("Age, years", "sex")


def test_a_label_names_its_merged_class_as_positive():
    _, s = settled(table(["R", "I", "S"]), classes=("R", "I+S"), positive="s")
    assert s.positive == "I+S"


@pytest.mark.parametrize("header", ["sample,variable,value", "Probe,mz,intensity", "Patient,Mass,Area"])
def test_a_long_table_under_other_headers_is_told_the_right_ones(tmp_path, header):
    rows = [f"S{sample},{2000.5 + 90 * peak},{7 * sample + peak}" for sample in range(4) for peak in range(6)]
    (tmp_path / "t.csv").write_text("\n".join([header, *rows]))
    with pytest.raises(InputError, match="`sample`, `mz` and `intensity`"):
        read_study(tmp_path / "t.csv")


def test_logarithms_shifted_to_a_round_mean_are_not_intensities():
    rng = np.random.default_rng(0)
    logs = rng.uniform(4, 8, 40) + rng.normal(0, 0.4, (24, 40))
    assert judge_scale(logs - logs.mean(axis=1, keepdims=True) + 10).kind == "log"
    assert judge_scale(logs - logs.mean(axis=0) + 10).kind is None
    values = np.exp(logs)
    assert judge_scale(5 * values / values.mean(axis=0)).kind == "linear"
    assert judge_scale(10 * values / values.mean(axis=1, keepdims=True)).kind == "linear"


@pytest.mark.parametrize("leads", [("2023-05-01_P", "2023-05-02_P"), ("rep1_P", "Rep2_P"), ("P", "p")])
def test_names_suggest_the_subject_behind_a_date_or_in_another_case(leads):
    names = [f"{lead}{person}_{spot}" for person in range(8) for spot, lead in enumerate(leads)]
    assert [f"P{person}" for person in range(8) for _ in leads] in groupings(names, np.arange(16) // 8)


@pytest.mark.parametrize("form", ["{} y", "{}%", "19{}-03-04", "<{}"])
def test_quantities_with_units_are_no_categories(form):
    cells = [form.format(age) for age in range(50, 62)]
    with pytest.raises(InputError, match=r"covariate age.*not plain numbers"):
        settled(table(["a", "b"] * 6, age=cells), covariates=("age",))
    with pytest.raises(InputError, match="not plain numbers"):
        settled(table(cells))


def test_serotypes_are_classes():
    _, s = settled(table([f"{number}{letter}" for number in (6, 9, 19, 23) for letter in "ABF"]))
    assert s.outcome == "classes"


def test_the_batch_needs_no_naming_as_a_covariate():
    with pytest.raises(InputError, match="Leave 'site' out"):
        settled(table(["a", "b"], site=["x", "y"]), covariates=("site",))


@pytest.mark.parametrize("cell", ["7", '"C:\\lab\\007.txt"'])
def test_paths_as_spreadsheets_and_windows_give_them(tmp_path, cell):
    for name in ("007.txt", "070.txt"):
        (tmp_path / name).touch()
    pd.DataFrame({"file": [cell], "label": "a"}).to_csv(tmp_path / "s.csv", index=False)
    assert read_study(tmp_path / "s.csv").rows[0].path == tmp_path / "007.txt"
