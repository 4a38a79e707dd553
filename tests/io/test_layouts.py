"""Sheets and tables as other programs lay them out, and paths that miss narrowly."""

import unicodedata

import pytest
from numpy.testing import assert_array_equal

from msfeat import InputError
from msfeat.io.output.tables import write_xlsx
from msfeat.io.sheets.sheet import is_sheet, read_study

MZ = ["2000.5", "2100.25", "2200.75", "2300.5", "2400.5"]
VALUES = [[1, 2, 3, 4, 5], [6, 7, 8, 9, 10], [11, 12, 13, 14, 15]]
LABELS = ["patient", "control", "patient"]
WHOLE = [mz[:4] for mz in MZ]


def text(rows, separator=","):
    return "\n".join(separator.join(map(str, row)) for row in rows)


def across(mz=MZ, ids="ABC", names=("sample", "label")):
    return [[*names, *mz], *([*own, *values] for *own, values in zip(ids, LABELS, VALUES, strict=True))]


def down(*arguments, **options):
    return [list(column) for column in zip(*across(*arguments, **options), strict=True)]


def quoted(rows):
    return [[f'"{cell}"' if isinstance(cell, str) else cell for cell in row] for row in rows]


def long(header):
    rows = zip("ABC", LABELS, VALUES, strict=True)
    return [header, *([id_, label, mz, value] for id_, label, own in rows for mz, value in zip(MZ, own, strict=True))]


LAYOUTS = {
    "samples in columns": text(down()),
    "under a title, with decimal commas": "Peaks;;;\n\n" + text(down(), ";").replace(".", ","),
    "with a column of remarks": text([*row, "C3f" * (at % 2) if at else "Protein"] for at, row in enumerate(down())),
    "nameless rows": text(down(names=("", ""))),
    "m/z in the corner": text(down(names=("m/z", "Class"))),
    "classes above the names": text([down(names=("mz", "Group"))[at] for at in (1, 0, 2, 3, 4, 5, 6)]),
    "after row numbers": text([at or "", *row] for at, row in enumerate(down(names=("mz", "label")))),
    "m/z last": text([*row[1:], row[0]] for row in down(names=("m/z", "label"))),
    "m/z last, with row numbers": text([at or "", *row[1:], row[0]] for at, row in enumerate(down(names=("mz", "")))),
    "m/z among the samples": text([row[1], row[0], *row[2:]] for row in down(names=("m/z", "label"))),
    "m/z after three remarks": text(
        [*(["ID", "Formula", "Note"] if not at else [at, "C2", "x"] if at > 1 else [""] * 3), *row]
        for at, row in enumerate(down(names=("m/z", "label")))
    ),
    "write.table": text(quoted([across([f"X{mz}" for mz in MZ])[0][1:], *across()[1:]]), " "),
    "write.table with row numbers": text([across()[0], *([at, *row] for at, row in enumerate(across()[1:]))], " "),
    "write.table of columns": text(quoted([down()[0][1:], *down()[1:]]), " "),
    "Ciphergen's biomarkers": text(
        across([f"M{mz.replace('.', '_')}" for mz in MZ], names=("Spectrum Tag", "Sample Group"))
    ),
    "annotated": text(across(["2000.5 (C3f)", "FPA_2100.25", "X2200.75..ITIH4.", "2300.5/1.2", "Hb m/z 2400.5"])),
    "long": text(long(["sample", "class", "mz", "intensity"])),
    "long, from write.table": text(
        ([at, *row][not at :] for at, row in enumerate(quoted(long(["sample", "class", "mz", "value"])))), " "
    ),
    "long, with a relative intensity first": text(
        [*row[:3], 0.5 if at else "Intensity %", row[3]]
        for at, row in enumerate(long(["id", "class", "mz", "Intensity"]))
    ),
    "long, with a total": text([*long(["id", "label", "m/z", "height"]), ["Total", "", 33007.5, 120]]),
    "Ciphergen's clusters": text(long(["SampleTag", "Sample Group", "Substance.Mass", "Intensity"])),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts_of_one_table(save, name):
    study = read_study(save("t.csv", LAYOUTS[name]))
    assert [(row.subject, row.label) for row in study.rows] == list(zip("ABC", LABELS, strict=True))
    assert study.table.mz.tolist() == list(map(float, MZ))
    assert_array_equal(study.table.values, VALUES)
    assert is_sheet(study.source)


@pytest.mark.parametrize("layout", [across, down])
@pytest.mark.parametrize("ids", [["1", "2", "3"], ["3001", "3002", "3003"], ["P11", "P12", "P13"]])
@pytest.mark.parametrize("mz", [MZ, WHOLE, [f"P{mz}" for mz in WHOLE]])
def test_ids_that_look_like_masses(save, layout, ids, mz):
    study = read_study(save("t.csv", text(layout(mz, ids))))
    assert [row.subject for row in study.rows] == ids
    assert_array_equal(study.table.values, VALUES)


@pytest.mark.parametrize("turned", [True, False])
def test_without_labels_the_decimals_tell_the_masses(save, turned):
    ids = list(map(str, range(101, 107)))
    rows = [["", *MZ], *([name, *VALUES[at % 3]] for at, name in enumerate(ids))]
    study = read_study(save("t.csv", text(zip(*rows, strict=True) if turned else rows)), need_labels=False)
    assert [row.subject for row in study.rows] == ids


def test_write_table_without_labels(save):
    study = read_study(save("t.txt", text(quoted([MZ, ["A", *VALUES[0]], ["B", *VALUES[1]]]), " ")), need_labels=False)
    assert ([row.subject for row in study.rows], study.table.values.tolist()) == (["A", "B"], VALUES[:2])


def test_samples_in_the_columns_of_a_workbook(tmp_path):
    write_xlsx(tmp_path / "t.xlsx", {"a": {name: cells for name, *cells in across()}})
    assert_array_equal(read_study(tmp_path / "t.xlsx").table.values, VALUES)


def test_other_columns_are_no_masses(save):
    others = ["P53", "30 day mortality", "Age (2019)", "CA 125", "12.03.2019"]
    assert list(read_study(save("t.csv", text([["label", *others, *MZ], ["x", *range(10)]]))).rows[0].other) == others


@pytest.mark.parametrize("others", [MZ, ["age", "dose", "crp"]])
@pytest.mark.parametrize("last", [True, False])
def test_the_mass_of_an_animal_is_no_axis(save, others, last):
    rows = [["mass", *others], *([250.5 + at, *range(at, at + len(others))] for at in range(6))]
    names = [["file", "label"], *([f"m{at}", "ab"[at % 2]] for at in range(6))]
    path = save("t.csv", text([*own, *row[last:], *row[:last]] for own, row in zip(names, rows, strict=True)))
    assert [row.other["mass"] for row in read_study(path).rows] == [str(250.5 + at) for at in range(6)]


def test_nor_is_it_without_labels(save):
    rows = [["id", "mass", *MZ], *([f"P{at}", 70.5 + at, *VALUES[at % 3]] for at in range(6))]
    assert read_study(save("t.csv", text(rows)), need_labels=False).table.values[:3].tolist() == VALUES


def test_a_sheet_from_write_table(save):
    rows = read_study(save("s.txt", '"file" "label"\n"1" "a b.txt" "x, y"\n"2" "c.txt" "z"\n')).rows
    assert [(row.file, row.label) for row in rows] == [("a b.txt", "x, y"), ("c.txt", "z")]


def test_the_finest_technical_column_is_the_batch(save):
    (row,) = read_study(save("s.csv", "file,label,site,plate,date,operator\na,x,Bonn,3,2021-03-04,K")).rows
    assert (row.batch, row.other) == ("3", {"site": "Bonn", "date": "2021-03-04", "operator": "K"})


def test_a_sample_type_is_a_role_only_if_it_reads_like_one(save):
    for cells, roles in ((("Unknown", "QC"), ["sample", "qc"]), (("serum", "QC"), ["sample"] * 2)):
        study = read_study(save("s.csv", "file,label,Sample Type\na,x,{}\nb,y,{}".format(*cells)))
        assert [row.role for row in study.rows] == roles


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("code,age,bmi,crp\n" + text([1000 + at, 50, 23, 4] for at in range(8)), "--clinical t.csv"),
        ("id,age,bmi,crp\n" + text([1000 + at, 50, 23, 4] for at in range(8)), "--clinical t.csv"),
        ("name,label\na.mzML,x", 'column "name" seems to hold the files'),
        ("a.mzML,x\nb.mzML,y", "Put a header row"),
        (text([["label", *(f"V{at}" for at in range(12))], ["x", *range(12)]]), "head each peak's column"),
        (text([["m/z", "time", "Intens.", "SN"], *([mz, 5, 6, 7] for mz in MZ)]), "a spectrum or peak list"),
        (text([2000 + at, 5] for at in range(9)), "a spectrum or peak list"),
        (text([list("ABCDE"), [11, 12, 13, 14, 15], [25, 24, 23, 27, 21]]), "no header row"),
        (text(down())[:-6], "row 7: 2 cells.*cut short"),
        (text(down()).replace(",8,", ",oops,"), "(?s)row 3: 'oops' under 2200.75.*samples in columns"),
        (text(long(["sample", "class", "mz", "intensity"])).replace("A,patient,21", "A,control,21"), "A.*control"),
        ("file,class,diagnosis\na,x,y", "Choose one with --label"),
    ],
)
def test_a_refusal_points_to_the_fix(save, content, message):
    with pytest.raises(InputError, match=message):
        read_study(save("t.csv", content))


NFC, NFD = (unicodedata.normalize(form, "s/contrôle.txt") for form in ("NFC", "NFD"))


@pytest.mark.parametrize(
    ("typed", "real"),
    [
        ("S/A.TXT", "s/a.txt"),
        (NFC, NFD),
        (NFD, NFC),
        ("s/a", "s/a.txt"),
        ("s/a.1", "s/a.1.mzML.gz"),
        ("s/a.mzXML", "s/a.mzML"),
        ("C:\\study\\s\\a.txt", "s/a.txt"),
        ("\\\\server\\lab\\s\\a.txt", "s/a.txt"),
        ("/Users/someone/study/s/a.txt", "s/a.txt"),
        ("a", "s/a.txt"),
        ("file:///C:/my%20study/s/M%C3%BCller%201.txt", "s/Müller 1.txt"),
        ("file:///C:\\study\\s\\a b.txt", "s/a b.txt"),
        ("file://server/lab/s/a.txt", "s/a.txt"),
    ],
)
def test_a_near_miss_is_found(save, typed, real):
    path = save(real, "1 2")
    save("s/a.2.txt", "3 4")
    assert read_study(save("samples.csv", f"file,label\n{typed},x")).rows[0].path.samefile(path)


@pytest.mark.parametrize("host", ["", "localhost"])
def test_a_link_leads_away_from_the_sheet(save, host):
    path = save("raw data/a.txt", "1 2")
    save("sheets/a.txt", "3 4")
    link = path.as_uri().replace("//", f"//{host}", 1)
    assert read_study(save("sheets/s.csv", f"file,label\n{link},x")).rows[0].path == path


def test_no_other_file_stands_in_for_a_missing_one(save):
    for name in ("case/2.txt", "control/1.txt", "1.txt", "case/1.pre.txt"):
        save(name, "1 2")
    rows = read_study(save("s.csv", "file,label\nD:/x/case/1.txt,x\ncase/1,x\ncase/2.txt,x")).rows
    assert [row.path.exists() for row in rows] == [False, False, True]
    save("case/2.mzML", "")
    with pytest.raises(InputError, match=r"row 2: case/2 could be 2\.mzML or 2\.txt"):
        read_study(save("s.csv", "file,label\ncase/2,x"))
