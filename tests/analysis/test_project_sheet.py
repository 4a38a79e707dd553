"""One sheet for a whole project: its label columns, conditions, merged classes, roles and gaps."""

import numpy as np
import pandas as pd
import pytest

import msfeat
from msfeat import InputError
from msfeat.recipe import load_recipe
from msfeat.study.covariates import covariate_columns
from msfeat.study.labels import class_members
from msfeat.study.reading import read_for, read_like
from msfeat.workflow.options import recipe_with
from msfeat.workflow.stages.selection import select_rows


@pytest.fixture
def project(peak_table):
    """48 subjects of three types. The fourth peak marks HER2+ and ER+ alike."""
    at = np.arange(48)
    values = np.random.default_rng(0).normal(size=(48, 20))
    values[:, 3] += 4 * (at % 3 > 0)
    columns = {
        "label": np.array(["x", "y"])[at // 24],
        "type": np.array(["control", "HER2+", "ER+"])[at % 3],
        "city": np.array(["Bonn", "Graz", "Linz, Donau", "Bern"])[at % 4],
        "age": 40.0 + at * 7 % 31,
    }
    return pd.read_csv(peak_table(values, **columns)[0])


def sheet(**columns):
    return pd.DataFrame({"file": [f"f{at}" for at in range(len(next(iter(columns.values()))))]} | columns)


def select(frame, **options):
    recipe = recipe_with(options)
    return select_rows(read_for(frame, recipe.study), recipe)


def test_a_run_of_merged_classes_is_repeated_by_its_settings(project, quick, tmp_path):
    options = {"label": "Type", "where": "city!=Bern", "classes": {"cancer": ["her2+", "ER+"], "control": "control"}}
    found = msfeat.run(project, tmp_path / "run", recipe=quick, jobs=1, **options)
    by_hand = project[project.city != "Bern"].assign(
        label=np.where(project.type == "control", "control", "cancer")[project.city != "Bern"]
    )
    assert (found.summary["subjects"], found.summary["positive"], found.summary["supported"]) == (36, "cancer", 1)
    for same in (msfeat.run(by_hand, recipe=quick), msfeat.run(project, recipe=tmp_path / "run/settings.toml")):
        pd.testing.assert_frame_equal(same.candidates, found.candidates)
    assert msfeat.load(tmp_path / "run").analysis.recipe.study == load_recipe(tmp_path / "run/settings.toml").study


def test_the_commands_take_the_options(project, tmp_path, capsys, monkeypatch):
    from msfeat.cli import main

    project.to_csv(tmp_path / "p.csv", index=False)
    options = "--label type --where city=Bonn,Graz --where city=Bern --where label=x --classes HER2++ER+,control"
    monkeypatch.setattr("sys.argv", ["msfeat", "check", str(tmp_path / "p.csv"), *options.split()])
    with pytest.raises(SystemExit) as done:
        main()
    assert not done.value.code
    assert 'Subjects: 6 labelled "control", 12 labelled "HER2++ER+"' in capsys.readouterr().out


@pytest.mark.parametrize(
    ("where", "count"),
    [
        ("city=bonn", 12),
        ("City = Bonn, Graz", 24),
        ("city=Linz, Donau", 12),
        (["city=Bonn", "type!=control"], 8),
        ({"city": ["Linz, Donau", "Bern"], "label": "x"}, 12),
        ({"age": 40.0}, 2),
    ],
)
def test_where(project, where, count):
    study = read_for(project, recipe_with({"where": where}).study)
    assert len(study.rows) == count
    assert np.allclose(study.table.values, project.to_numpy()[[row.number - 2 for row in study.rows], 5:].astype(float))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "town=Bonn"}, 'no column "town" for --where.*city'),
        ({"where": "city=Bonn,Wien"}, "no row has 'Wien'.*Bern"),
        ({"where": "city"}, "COLUMN=VALUE"),
        ({"where": ["label=x", "label!=x"]}, "no row has label=x and"),
        ({"label": "stage"}, 'no column "stage" for --label'),
        ({"label": "type", "classes": ["a=ER++control", "control"]}, "in the classes a and control"),
        ({"label": "type", "classes": ["PR+control", "ER+"]}, "no label 'PR'"),
    ],
)
def test_a_wrong_option_is_named(project, options, message):
    with pytest.raises(InputError, match=message):
        select(project, **options)


def test_rows_that_are_not_chosen_contradict_nothing():
    frame = sheet(subject=list("aabbb"), label=list("xyyxz"), visit=[1, 2, 1, 2, 1], exclude=[*[""] * 4, "yes"])
    assert [row.label for row in select(frame, where="visit=1").study.rows] == ["x", "y"]


def test_labels_with_signs_merge():
    labels = ["-", "+", "++", "+++", ">=5", "a+b", "a", "b"]
    assert class_members(labels, ["a+b", ">=5"], {}) == {">=5": (">=5",), "a+b": ("a+b",)}
    assert class_members(labels, ["high=++", "high=+++", "b+a"], {}) == {"b+a": ("b", "a"), "high": ("++", "+++")}
    assert class_members(["a", "b", "c"], [], {"c": ("b",)}) == {"a": ("a",), "c": ("c", "b")}
    with pytest.raises(InputError, match="several ways"):
        class_members(labels, ["a+b+-"], {})


@pytest.mark.parametrize(
    ("labels", "classes", "positive", "used"),
    [
        (["R", "S", "-"], None, "R", 2),
        (["R", "S", "I", "-"], ["R+I", "S"], "R+I", 3),
        (["MSSA", "MRSA"], None, "MRSA", 2),
        (["+", "-", "-"], None, "+", 3),
        (["ER-", "ER+"], None, "ER+", 2),
        (["susceptible", "non-susceptible"], None, "non-susceptible", 2),
        (["cancer", "benign", "control"], ["cancer+benign", "control"], "cancer+benign", 3),
    ],
)
def test_the_positive_class(labels, classes, positive, used):
    found = select(sheet(label=labels), classes=classes)
    assert (found.recipe.study.positive, len(found.study.rows)) == (positive, used)


def test_a_dash_is_no_class():
    with pytest.raises(InputError, match=r"only one class \(R\)"):
        select(sheet(label=["R", "-"]))


def test_roles_and_exclusions_are_no_subjects():
    found = select(
        sheet(
            label=["1", "0", "1", "pool", "1", "", "0", ""],
            Role=["", "Sample", "", "QC", "blank", "calibrant", "", ""],
            exclude=["", "no", "Yes", "", "", "", "", ""],
            batch=[1, 1, 1, None, None, None, 2, None],
        )
    )
    assert [(row.number, row.exclude) for row in found.study.rows] == [(2, None), (3, False), (8, None)]
    reasons = ["excluded in the sheet", "role: qc", "role: blank", "role: calibrant", "no label"]
    assert [str(reason) for _, reason in found.left_out] == reasons
    assert "Row 9 has no label and was left out." in [note.text for note in found.notes]
    for column in ("role", "exclude"):
        with pytest.raises(InputError, match="row 3: 'maybe'"):
            select(sheet(label=["a", "b"], **{column: ["", "maybe"]}))


@pytest.mark.parametrize("table", [True, False])
def test_preprocess_measures_controls_without_learning_from_them(table, project, rows, tmp_path):
    frame = project[:12] if table else pd.DataFrame(rows[:12])
    frame = frame.assign(role=["qc", "blank", *[""] * 10], exclude=[*[""] * 11, "yes"])
    found = msfeat.prepare(frame, tmp_path / "all", jobs=1)
    alone = pd.DataFrame(msfeat.prepare(frame[2:11], tmp_path / "samples", jobs=1).peak_table)
    peaks, qc = pd.DataFrame(found.peak_table), pd.DataFrame(found.qc)
    pd.testing.assert_frame_equal(peaks[:-2].drop(columns="role"), alone)
    assert list(peaks.role[-2:]) == ["qc", "blank"]
    assert (peaks[-2:].select_dtypes("number").sum(axis=1) > 0).all()
    assert list(qc.reason[[0, 1, 11]]) == ["role: qc", "role: blank", "excluded in the sheet"]
    assert (qc.ion_current[:2] > 0).all()
    assert len(np.load(tmp_path / "all/spectra.npy")) == 11
    assert [row.role for row, _ in select(tmp_path / "all/peak_table.csv", label="subject").left_out] == ["qc", "blank"]


def test_new_subjects_are_labelled_like_the_run(project):
    s = select(project, label="type", where="label=x", classes=["cancer=HER2++ER+", "control"]).recipe.study
    new = project[24:30].assign(role=["qc", *[""] * 5])
    assert [row.label for row in read_like(new, s).rows] == ["cancer", "cancer", "control", "cancer", "cancer"]
    assert {row.label for row in read_like(new.drop(columns="type"), s).rows} == {""}
    assert [row.label for row in read_like(new[new.type == "ER+"], s).rows] == ["cancer"] * 2


def test_subjects_that_lack_a_covariate_are_left_out(project, quick):
    project.loc[[4, 30], "age"], project.loc[7, "city"] = np.nan, "unknown"
    found = msfeat.run(project, recipe=quick, covariates=["age", "city"], jobs=1)
    assert found.summary["subjects"] == 45
    assert list(found.qc.reason[[4, 7]]) == ["missing covariate: age", "missing covariate: city"]
    assert any("age is missing for S004, S030; city is missing for S007" in note for note in found.summary["notes"])
    project.loc[:12, "age"] = np.nan
    with pytest.raises(InputError, match=r'14 of 48 subjects, and 13 of the 24 labelled "x": too many'):
        select(project, covariates="age")


def test_a_covariate_may_stand_in_any_row_of_its_subject():
    study = select(sheet(subject=list("aabc"), label=list("xxyy"), age=[None, 5, 6, 7], sex=list("ffmf"))).study
    columns = covariate_columns(study, [study.rows[at] for at in (0, 2, 3)], ["age", "sex"])
    assert {name: own.tolist() for name, own in columns.items()} == {
        "age": [[5], [6], [7]],
        "sex": [[1, 0], [0, 1], [1, 0]],
    }


def test_check_names_ranges(project):
    assert "with values from 40 to " in msfeat.check(project, label="age", jobs=1).design[1]
