import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from msfeat import InputError
from msfeat.io.output.tables import write_csv, write_xlsx
from msfeat.io.sheets.sheet import read_study

COLUMNS = {
    "=name": ["=1+1", "-1", "007", "@a,b"],
    "flag": np.array([True, False, True, False]),
    "value": np.array([0.1, np.nan, -2, np.inf], np.float32),
    "count": [1, None, np.int64(-3), 4],
}


def test_csv(tmp_path):
    write_csv(tmp_path / "a.csv", COLUMNS)
    expected = "'=name,flag,value,count\n'=1+1,true,0.1,1\n-1,false,,\n007,true,-2,-3\n\"'@a,b\",false,inf,4\n"
    assert (tmp_path / "a.csv").read_text() == expected


def test_a_data_frame_with_missing_values(tmp_path):
    import pandas as pd

    frame = pd.DataFrame({"a": pd.array([1, None], "Int64"), "b": ["x", None], "c": pd.array([None, True])})
    write_csv(tmp_path / "a.csv", frame)
    assert (tmp_path / "a.csv").read_text() == "a,b,c\n1,x,\n,,true\n"


def test_xlsx_keeps_text_as_text(tmp_path):
    write_xlsx(tmp_path / "a.xlsx", {"first": COLUMNS, "empty": {"a": []}})
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert book.sheetnames == ["first", "empty"]
    assert [(cell.value, cell.data_type) for cell in book["first"]["A"]] == [
        (text, "s") for text in ["=name", *COLUMNS["=name"]]
    ]
    assert list(book["first"].values)[1:3] == [("=1+1", True, 0.1, 1), ("-1", False, None, None)]


def test_a_failed_write_leaves_everything_as_it_was(save, tmp_path):
    path = save("d/a.csv", "earlier")
    with pytest.raises(ValueError, match="shorter"):
        write_csv(path, {"a": [1, 2], "b": [1]})
    with pytest.raises(InputError, match="directory"):
        write_csv(path.parent, {"a": [1]})
    assert [file.read_text() for file in tmp_path.rglob("*") if file.is_file()] == ["earlier"]


@settings(derandomize=True, deadline=None, database=None, max_examples=30)
@given(
    st.lists(st.text("aZ07.,;\t'\"=+-@# ").map(lambda text: text.strip("' \t")), min_size=1, max_size=5),
    st.integers(0, 99),
)
def test_what_is_written_reads_back(tmp_path_factory, remarks, seed):
    folder = tmp_path_factory.mktemp("table")
    values = np.random.default_rng(seed).normal(size=(len(remarks), 2)).round(seed % 12)
    columns = {"label": ["x"] * len(remarks), "remark": remarks, 1000.5: values[:, 0], 2000: values[:, 1]}
    write_csv(folder / "a.csv", columns)
    write_xlsx(folder / "a.xlsx", {"table": columns})
    for name in ("a.csv", "a.xlsx"):
        study = read_study(folder / name)
        assert [row.other["remark"] for row in study.rows] == remarks
        assert study.table.values.tolist() == values.tolist()
