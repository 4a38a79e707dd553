import hashlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from msfeat import InputError
from msfeat.io.sheets.sheet import is_sheet, read_study

VALUES = np.array([[0.1 + 0.2, 1e-300], [np.nan, 1 / 3], [-7.0, 1e22]])


@pytest.fixture
def table():
    return pd.DataFrame(VALUES, columns=[1000, 2000 + 1 / 3]).assign(label=["x", "y", "x"])


def test_a_frame_is_read_like_its_csv(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(
        {
            "File name": [Path("d/a.txt"), "d\\b.txt", "c,1.txt"],
            "patient": ["007", "NA", 'β "2"'],
            "label": [True, False, None],
            "batch": pd.to_datetime(["2021-03-04", "2021-03-05", None]),
            "age": [61.25, np.nan, 1 / 3],
            "remark": ["two\nlines", pd.NA, " x "],
        }
    )
    before = frame.copy()
    frame.to_csv("s.csv", index=False)
    found, saved = read_study(frame), read_study("s.csv")
    assert (found.rows, found.notes) == (saved.rows, saved.notes)
    assert found.rows[1].path == Path("d/b.txt")
    assert saved.sha256 == hashlib.sha256(Path("s.csv").read_bytes()).hexdigest()
    assert is_sheet(frame)
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("dtype", [float, "float32", "Float64", "Int64", object, "category"])
def test_whole_numbers_lose_their_point(table, dtype):
    table["label"] = pd.Series([1.0, 0.0, None], dtype=dtype)
    assert [row.label for row in read_study(table).rows] == ["1", "0", ""]


def test_a_table_keeps_every_digit(table):
    found = read_study(table)
    assert found.table.mz.tolist() == [1000, 2000 + 1 / 3]
    assert_array_equal(found.table.values, VALUES)
    assert found.sha256 == read_study(table.copy()).sha256
    table.iloc[0, 0] = 0.3
    assert found.sha256 != read_study(table).sha256


@pytest.mark.parametrize(
    ("index", "subjects"),
    [
        (pd.RangeIndex(3), ["row 2", "row 3", "row 4"]),
        (pd.RangeIndex(3, name="patient"), ["0", "1", "2"]),
        (pd.Index(["A", "B", "A"]), ["A", "B", "A"]),
        (pd.Index([2**60 + 1, 5, 6]), [str(2**60 + 1), "5", "6"]),
        (pd.MultiIndex.from_arrays([[1, 1, 2], ["A", "B", "A"]], names=["shot", "subject"]), ["A", "B", "A"]),
    ],
)
def test_an_index_is_a_column_unless_it_only_counts(table, index, subjects):
    found = read_study(table.set_axis(index))
    assert [row.subject for row in found.rows] == subjects
    assert_array_equal(found.table.values, VALUES)


def test_a_frame_meets_the_same_checks(table):
    with pytest.raises(InputError, match="DataFrame, rows 2, 3: subject A has the label"):
        read_study(table.assign(subject=["A", "A", "B"]))
    with pytest.raises(InputError, match="DataFrame, row 4: 'inf'"):
        read_study(table.replace(-7.0, np.inf))
    with pytest.raises(InputError, match="DataFrame: has no header row"):
        read_study(pd.DataFrame())
    with pytest.raises(TypeError, match="not a ndarray"):
        read_study(VALUES)
    assert not is_sheet(pd.DataFrame({"mz": [1000.0, 1001.0], "intensity": [5, 6]}))
