import gzip
import itertools
from datetime import datetime

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_array_equal

from msfeat import InputError
from msfeat.io.sheets.lists import read_mass_list
from msfeat.io.sheets.sheet import is_sheet, read_study

CELLS = [
    ["a/1.txt", "007", "case", "Zürich"],
    ["a/2.txt", "7", "control", "Köln"],
    ["b.txt", "NA", "case", "Köln"],
]


def roles(study):
    return [
        [row.path.relative_to(study.source.parent).as_posix(), row.subject, row.label, row.batch] for row in study.rows
    ]


@pytest.fixture
def study(save):
    return lambda text, **options: read_study(save("s.csv", text.replace(" / ", "\n")), **options)


@pytest.fixture
def workbook(tmp_path):
    def workbook(rows, change=lambda sheet: None):
        book = openpyxl.Workbook()
        book.active.append(["Read me first"])
        sheet = book.create_sheet("Samples")
        for row in rows:
            sheet.append(row)
        change(sheet)
        book.save(tmp_path / "s.xlsx")
        return tmp_path / "s.xlsx"

    return workbook


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", ",;\t")
def test_sheets_as_people_save_them(save, separator, encoding):
    rows = [["Serum study, 2021"], [], [" File Name", "Patient_ID", "DIAGNOSIS ", "site", ""], [""] * 4]
    rows += [[f" {cell} ".replace("/", "\\") for cell in row] for row in CELLS]
    for end, pack in (("\r\n", bytes), ("\r", gzip.compress)):
        path = save("s.csv", pack(end.join(separator.join(row) for row in rows).encode(encoding)))
        assert roles(read_study(path)) == CELLS
        assert [row.number for row in read_study(path).rows] == [5, 6, 7]
        assert is_sheet(path)


@pytest.mark.parametrize(
    ("name", "encoding"), [("β2M", "utf-8"), ("Aβ42", "utf-8"), ("β2M", "utf-16"), ("Müller’s", "cp1252")]
)
def test_one_special_letter_survives(save, name, encoding):
    assert read_study(save("s.csv", f"file,label\na,{name}", encoding)).rows[0].label == name


@pytest.mark.parametrize(("name", "code_page"), [("敏感", "cp936"), ("耐性表", "cp932"), ("Контроль", "cp1251")])
def test_a_sheet_in_the_computers_own_code_page(save, monkeypatch, name, code_page):
    monkeypatch.setattr("locale.getencoding", lambda: code_page)
    for encoding in (code_page, "utf-8"):
        assert read_study(save("s.csv", f"file,label\na,{name}", encoding)).rows[0].label == name


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("mz\n1296.68\n904.47", ("1296.68", "904.47")),
        ("m/z;Name\n1296,68;Ang I\n904,47;", ("Ang I", "904,47")),
        ("protein,mass,MZ,name\nAGT,1295.68,1296.68,Ang I\nKNG1,903.46,904.47,BK", ("Ang I", "BK")),
    ],
)
def test_a_list_of_ions(save, text, names):
    found = read_mass_list(save("ions.csv", text), "mz")
    assert (found.names, found.values.tolist(), found.ions) == (names, [1296.68, 904.47], True)


def test_a_workbook_is_read_as_it_is_shown(workbook):
    def change(sheet):
        sheet["B3"].number_format = "000"
        sheet.merge_cells("B3:B4")

    day = datetime(2021, 3, 4)
    rows = [
        ["Title"],
        ["file", "subject", "label", "batch"],
        ["a", 7, 0.5, day],
        ["b", None, 0.5, day],
        ["c", 7.0, 2, 1],
    ]
    assert roles(read_study(workbook(rows, change))) == [
        ["a", "007", "0.5", "2021-03-04"],
        ["b", "007", "0.5", "2021-03-04"],
        ["c", "7", "2", "1"],
    ]


def test_spelling_and_default_subjects_ignore_row_order(study):
    lines = ["x/a.mzML,Non Case", "y/a.mzML,non case", "b.csv.gz,NONCASE", "c/0_A1/1/1SLin/fid,Case"]
    for order in itertools.permutations(lines):
        rows = study("\n".join(["file,label", *order])).rows
        assert {row.subject: row.label for row in rows} == {
            "x/a": "non case",
            "y/a": "non case",
            "b": "non case",
            "c/0_A1/1": "Case",
        }


def test_a_default_subject_never_joins_a_named_one(study):
    assert len({row.subject for row in study("file,subject,label / a.txt,,x / b.txt,a,x").rows}) == 2


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["0,5", "-1", "NA", "1,25"], ["0.5", "-1", "", "1.25"]),
        (["1", "1.0", "1", "0"], ["1", "1", "1", "0"]),
        (["a,b", "1,5", "", "#N/A"], ["a,b", "1,5", "", ""]),
        (["1.200,5", "950"], ["1200.5", "950"]),
        (["NA", "EU"], ["NA", "EU"]),
        (["1,5", "?", "2", "-"], ["1.5", "", "2", ""]),
        (["+", "-", "++"], ["+", "-", "++"]),
    ],
)
def test_labels(study, cells, labels):
    rows = study("file;label\n" + "".join(f"f{number};{cell}\n" for number, cell in enumerate(cells))).rows
    assert [row.label for row in rows] == labels


def test_covariates_get_decimal_points(study):
    rows = study("file;label;age;drugs / a;x;41,5;1,2,3 / b;y;38;4").rows
    assert [row.other for row in rows] == [{"age": "41.5", "drugs": "1,2,3"}, {"age": "38", "drugs": "4"}]


def test_other_columns_pairs_and_blank_replicates(study):
    rows = study("file,subject,label,batch,site,pair,spot,age / a,P,x,1,U,m,A1,40 / b,P,,1,V,,A2,40").rows
    assert [(row.label, row.batch, row.pair, row.spectrum) for row in rows] == [
        ("x", "1", "m", ""),
        ("", "1", "m", ""),
    ]
    assert rows[1].other == {"site": "V", "spot": "A2", "age": "40"}
    assert [row.spectrum for row in study("file,spot,label / p,A1,x / p,A2,y").rows] == ["A1", "A2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "file,subject,label / a,P,x / b,Q,x / c,P,y / d,Q,y",
            r'(?s)P.*"x" in row 2 but "y" in row 4.*rows 3, 5',
        ),
        ("file,subject,label,pair / a,P,x,1 / b,P,x,2", "rows 2, 3: subject P has the pair"),
        ("file,label / d/a,x / b,y / .\\d\\a,x", "rows 2, 4: d/a is listed twice"),
        ("file,spectrum,label / a,1,x / a,2,x / a,1,x", "rows 2, 4"),
        ("file,class,diagnosis / a,x,y", '"class" and "diagnosis"'),
        ("file,label,Label / a,x,y", '"label" and "Label"'),
        ("file,label,batch / a,x,1 / b,x, / c,y,", "rows 3, 4: no batch"),
        ("file,subject,label / a,p1,x / b,P1,x", "letter case"),
        ("file,label / a,x / ,y", "row 3: a label but no file"),
        ("file,label / a,0,5", "row 2: 3 cells"),
        ('file,label / a,"x / b,y / c,y', "line 2: a quotation mark"),
        ("file,sex / a,f", "no row has a label.*sex"),
        ("name,label / a,x", "no header row"),
        ("file,label", "no rows"),
        ("file,label".encode("utf-16-le").decode(), "not text"),
        ("file;label / a;950 / b;1,200", "s.csv, row 3: '1,200'.*thousands"),
        ("label,1000,1000.0 / x,1,2", "more than one column"),
        ("label,1000,2000,3000 / x,1,2,3 / y,1,2", "row 3.*cut short"),
        ("label,1000,2000 / x,1,oops", "row 2: 'oops' under 2000"),
        ("label,1000,2000 / x,1,inf", "row 2: 'inf'"),
        ("label;1000.5;2000.5 / x;1,234;987", "thousands"),
        ("label;1000;2000 / x;1,5;1.234", "row 2: '1.234'"),
        ("label," + ",".join(map(str, range(20))) + " / x" + ",1" * 20, "numbered"),
    ],
)
def test_problems_are_named(study, text, message):
    with pytest.raises(InputError, match=message) as caught:
        study(text)
    assert "s.csv" in str(caught.value)


@pytest.mark.parametrize(
    "text",
    [
        "id,label,2022.46,1234.5 / A,x,-1.5,1200.25 / B,y,,3",
        ",class,M2022.46,X1234.5 / A,x,-1.5,1200.25 / B,y,NA,3",
        "Peaks;;; / Sample;Label;mz_2022,46;m/z 1234,5; / A;x;-1,5;1.200,25; / B;y;;3;",
        '"label" "2022.46" "1234.5" / "A" "x" -1,5 1200,25 / "B" "y" NaN 3'.replace(" / ", "\n").replace(" ", "\t"),
        'name,"2,022.46",1234.5 Da,label / A,-1.5,"1,200.25",x / B,,3,y / Total,-1.5,9, / In May,,,',
    ],
)
def test_tables(study, text):
    found = study(text)
    assert [(row.subject, row.label, row.path) for row in found.rows] == [("A", "x", None), ("B", "y", None)]
    assert found.table.mz.tolist() == [1234.5, 2022.46]
    assert_array_equal(found.table.values, [[1200.25, -1.5], [3, np.nan]])
    assert is_sheet(found.source)


def test_a_table_in_a_workbook_and_one_without_labels(workbook, study):
    table = read_study(workbook([["label", 1000.5, 2000], ["x", 1.234, None], ["y", 1e-9, 5]])).table
    assert_array_equal(table.values, [[1.234, np.nan], [1e-9, 5]])
    bare = study(",1000,2000,3000,4000,5000 / A,10,20,30,40,50", need_labels=False)
    assert (bare.rows[0].subject, bare.table.values.tolist()) == ("A", [[10, 20, 30, 40, 50]])


def test_no_spectrum_is_taken_for_a_sheet(odd):
    assert [path.name for path in odd.rglob("*") if is_sheet(path)] == ["expected.csv"]


def test_public_cohorts_agree_with_pandas(public_data):
    import pandas as pd

    paths = [*public_data.glob("cohorts/*/samples.csv"), *public_data.glob("cohorts/*/table.csv.gz")]
    assert {path.name for path in paths} == {"samples.csv", "table.csv.gz"}
    for path in paths:
        found, cells = read_study(path), pd.read_csv(path, dtype=object, keep_default_na=False)
        assert [[row.subject, row.label] for row in found.rows] == cells[["subject", "label"]].to_numpy().tolist()
        if found.table:
            assert_array_equal(found.table.values, cells.to_numpy()[:, -found.table.mz.size :].astype(float))
        else:
            assert all(row.path.is_file() for row in found.rows)
