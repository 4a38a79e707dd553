"""Undeclared replicates through `init`, `check` and `run`."""

import numpy as np
import pandas as pd
import pytest

import msfeat
from msfeat import InputError, Recipe
from msfeat.io.sheets.sheet import read_study
from msfeat.parallel.workers import open_workers
from msfeat.study.settings import StudySettings
from msfeat.workflow.init import init
from msfeat.workflow.stages.measure import measure

MZ = np.geomspace(2000, 9000, 120).round(1) + np.tile([0, 7, 3], 40)


def amounts(people, replicates, noise):
    rng = np.random.default_rng(0)
    own = np.repeat(rng.normal(size=(people, MZ.size)), replicates, axis=0)
    return np.exp(rng.uniform(5, 8, MZ.size) + 0.3 * (own + noise * rng.normal(size=own.shape)))


def table(people, replicates, noise):
    frame = pd.DataFrame(amounts(people, replicates, noise), columns=MZ)
    frame.insert(0, "label", np.array(["case", "control"])[frame.index // replicates % 2])
    return frame


def measured(sheet, tmp_path, ask=True, **settings):
    with open_workers(1, None, None) as workers:
        study = read_study(sheet, need_labels=False)
        return measure(study, Recipe(study=StudySettings(**settings)), tmp_path / "cache", workers, ask=ask)


def warnings(found):
    return " ".join(note.text for note in found.cohort.notes if note.topic == "replicates" and note.warning)


def test_the_result_is_that_of_the_right_sheet(tmp_path):
    frame = table(16, 6, 0.4)
    found, right = (measured(own, tmp_path) for own in (frame, frame.assign(subject=frame.index // 6)))
    assert "joined into 16" in warnings(found)
    assert not warnings(right)
    assert np.sort(found.subject_amounts, axis=0) == pytest.approx(np.sort(right.subject_amounts, axis=0))
    assert len(measured(frame, tmp_path, independent_rows=True).cohort.subjects) == 96


def test_unclear_replicates_stop_a_run(tmp_path):
    frame = table(30, 2, 1.4)
    with pytest.raises(InputError, match=r"`subject`.*study\.independent_rows = true"):
        msfeat.run(frame, jobs=1)
    assert any("whose" in problem for problem in msfeat.check(frame, jobs=1).problems)
    assert "whose" in warnings(measured(frame, tmp_path, ask=False))


def test_without_labels_twins_are_only_pointed_out(tmp_path):
    found = measured(table(16, 3, 0.4).drop(columns="label"), tmp_path)
    assert len(found.cohort.subjects) == 48
    assert "whose" in warnings(found)


@pytest.mark.parametrize(
    ("pattern", "replicates", "subjects", "said"),
    [("P{}_{}", 2, 24, "spectra agree"), ("P{}_{}", 1, 48, "stay apart"), ("s{}_2021_take{}", 2, 24, "spectra agree")],
)
def test_init_asks_the_spectra(tmp_path, pattern, replicates, subjects, said):
    for i, heights in enumerate(amounts(48 // replicates, replicates, 0.4)):
        path = tmp_path / ("case", "control")[i // 24] / f"{pattern.format(i // 2, i % 2)}.txt"
        path.parent.mkdir(exist_ok=True)
        np.savetxt(path, np.c_[MZ, heights][np.arange(MZ.size) % 7 % 3 > 0], "%.2f")
    sheet, notes = init(tmp_path)
    assert len({row.subject for row in read_study(sheet).rows}) == subjects
    assert said in " ".join(notes)


@pytest.mark.parametrize(
    ("folder", "clinical", "spectra", "subjects"),
    [
        ("cases/replicates_in_names/f", None, 48, 16),
        ("cases/biotyper_info_ids/f", None, 4, 2),
        ("cases/id_sheet_without_files/raw", "cases/id_sheet_without_files/ids.csv", 4, 4),
        ("cases/flex_masslist_xlsx", None, 4, 4),
    ],
)
def test_init_on_the_collected_cases(public_data, tmp_path, folder, clinical, spectra, subjects):
    sheet, notes = init(public_data / folder, tmp_path / "s.csv", clinical=clinical and public_data / clinical)
    rows = read_study(sheet, need_labels=False).rows
    assert (len(rows), len({row.subject for row in rows})) == (spectra, subjects)
    assert not any("Left out" in note for note in notes)
    if clinical:
        assert [row.other["Ceftriaxone"] for row in rows] == list("SRSR")
    if spectra == 48:
        summary = msfeat.run(sheet, jobs=1).summary
        assert summary["verdict"] == "no_signal"


@pytest.mark.parametrize("file", ["pancreas/table", "copepods/samples", "prostate_peaks/table", "mrsa/test"])
def test_independent_public_cohorts_stay_as_they_are(public_data, tmp_path, file):
    assert "near twins" not in warnings(measured(public_data / f"cohorts/{file}.csv.gz", tmp_path))


def test_the_twins_in_covid_peaks_are_spots_numbered_one_after_another(public_data, tmp_path):
    """The spectra alone join them, so the numbers in their names are a check."""
    sheet = public_data / "cohorts/covid_peaks/table.csv.gz"
    cohort = measured(sheet, tmp_path).cohort
    rows = (
        pd.read_csv(sheet, usecols=["subject", "batch"])
        .iloc[[row.number - 2 for row in cohort.rows]]
        .assign(person=cohort.subject)
    )
    rows = rows.query("person >= 0 and batch == 'Argentina'")
    numbers = rows.subject.str.extract(r"(\d+)\.mzML")[0].astype(int).groupby(rows.person).agg(["size", np.ptp])
    joined = numbers.query("size > 1")
    assert (joined["size"] == 3).sum() >= 30
    assert (joined["size"] == joined.ptp + 1).mean() > 0.9
