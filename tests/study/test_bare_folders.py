"""From an instrument's folder to the result of the prepared sheet, by `init` and `run` alone."""

import pandas as pd
import pytest

import msfeat
from msfeat.recipe import Recipe
from msfeat.validation.settings import ValidationSettings
from msfeat.workflow.init import init

BRIEF = Recipe(validation=ValidationSettings(repeats=1, permutations=19, subsamples=10))


def assert_one_result(drafted, prepared, **options):
    found, right = (msfeat.run(sheet, recipe=BRIEF, jobs=1, **options) for sheet in (drafted, prepared))
    for key in ("verdict", "subjects", "supported", "auc", "accuracy"):
        assert found.summary.get(key) == right.summary.get(key)
    pd.testing.assert_frame_equal(found.candidates, right.candidates)


@pytest.mark.parametrize("cohort", ["species", "prostate_duplicates"])
def test_the_folders_and_names_say_it_all(public_data, tmp_path, cohort):
    folder = public_data / "cohorts" / cohort
    assert_one_result(init(folder, tmp_path / "s.csv")[0], folder / "samples.csv")


def test_a_workbook_says_whose_the_numbered_folders_are(public_data, tmp_path):
    folder = public_data / "cohorts/sepsis"
    prepared = pd.read_csv(folder / "samples.csv")
    places = prepared.file.str.extract(r"(Folder\.\d/\d+)")[0]
    book = pd.DataFrame({"Folder": places, "Mouse": prepared.subject, "Group": prepared.label})
    book.sample(frac=1, random_state=0).to_excel(tmp_path / "mice.xlsx", index=False, startrow=2)
    drafted, _ = init(folder / "spectra", tmp_path / "s.csv", clinical=tmp_path / "mice.xlsx")
    assert_one_result(drafted, folder / "samples.csv", classes=["LPS", "control"])
