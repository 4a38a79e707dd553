import csv
import json
import os
import shutil

import pandas as pd
import pytest

from msfeat import InputError
from msfeat.io.drafts.discover import study_from_files
from msfeat.io.drafts.draft import draft_sheet
from msfeat.io.output.folder import output_folder
from msfeat.io.sheets.sheet import read_study
from msfeat.io.spectra.reader import read_sample

POINTS = "1000 1\n1001 2\n1002 3\n"


def drafted(folder, output=None):
    path, notes = draft_sheet(folder, output)
    return read_study(path, need_labels=False).rows, "\n".join(notes)


def test_labels_come_from_folders_and_plates_are_expanded(save, odd, tmp_path):
    save("data/case/a.txt", POINTS)
    save("data/control/a.txt", POINTS)
    save("data/control/._a.txt", "x")
    save("data/control/bad.mzML", "<mzML>")
    save("data/README.txt", "Serum, 2021")
    shutil.copy(odd / "plate.mzML", tmp_path / "data/case")
    with output_folder(tmp_path / "data") as staging:
        (staging / "mean.csv").write_text(POINTS)
    rows, notes = drafted(tmp_path / "data")
    assert [(row.subject, row.label, row.spectrum) for row in rows] == [
        ("case/a", "case", ""),
        *((f"plate {spot}", "case", spot) for spot in ("B2", "A1", "A10")),
        ("control/a", "control", ""),
        ("bad", "control", ""),
    ]
    assert "README.txt" in notes
    assert "bad.mzML" in notes
    assert read_sample(rows[3]).spot == "A10"


@pytest.mark.parametrize(
    ("folders", "expected"),
    [
        (["x/P1/0_A1/1", "x/P1/0_A2/1", "y/P1/0_A1/1"], [("x/P1", "x"), ("x/P1", "x"), ("y/P1", "y")]),
        (["x/0_A1/1", "x/0_A1/2", "y/0_A2/1"], [("0_A1", "x"), ("0_A1", "x"), ("0_A2", "y")]),
        (
            ["P1/0_A1/1", "P1/0_A2/1", "P2/0_A3/1", "P3/0_A4/1"],
            [("P1", ""), ("P1", ""), ("P2", ""), ("P3", "")],
        ),
    ],
)
def test_replicates_come_from_brukers_layout(bruker, save, tmp_path, folders, expected):
    for folder in folders:
        bruker(f"spectra/{folder}/1SLin")
        save(f"spectra/{folder}/1SLin/export.txt", POINTS)
    assert [(row.subject, row.label) for row in drafted(tmp_path)[0]] == expected


@pytest.mark.parametrize("output", [None, "elsewhere/sheet.csv"])
def test_awkward_names_read_back(save, tmp_path, output):
    names = [
        "=1+1",
        "'=x",
        " a ",
        "a",
        "A",
        "#1",
        'b,"c";d',
        "Müller",
        "样品",
        "007",
        "7",
        "NA",
        "-5",
        "e\\f",
        "file",
    ]
    paths = {save(f"data/{name}", POINTS).resolve() for name in names}
    rows, _ = drafted(tmp_path / "data", output and tmp_path / output)
    assert {row.path.resolve() for row in rows} == paths
    assert len({row.subject for row in rows}) == len(paths)


def test_a_draft_overwrites_nothing_and_needs_spectra(save, tmp_path):
    with pytest.raises(InputError, match="no spectra"):
        draft_sheet(tmp_path)
    save("a.txt", POINTS)
    mine = save("samples.csv", "mine")
    with pytest.raises(InputError, match="exists"):
        draft_sheet(tmp_path)
    assert mine.read_text() == "mine"


def test_study_from_files(odd, tmp_path):
    paths = [odd / "dup_ids.mzML", odd / "ok.mzML", odd / "ok.mzML", odd / "bruker_ok", tmp_path / "gone.txt"]
    rows = study_from_files(paths).rows
    assert [row.subject for row in rows[:3]] == ["dup_ids index=0", "dup_ids index=1", "ok"]
    assert [read_sample(row).mz.size for row in rows[:-1]] == [400] * 4
    with pytest.raises(InputError, match=r"gone\.txt"):
        read_sample(rows[-1])


def test_a_file_is_left_out_for_its_content_not_for_words_in_its_name(save, mzml, tmp_path):
    points = [1000.0, 1000.5], [1, 2]
    save("fragments.mzML", mzml(("", *points, '<cvParam accession="MS:1000511" value="2"/>')))
    save("needs MS1.mzML", mzml(("", *points))[:-20])
    assert [row.path.name for row in study_from_files([tmp_path]).rows] == ["needs MS1.mzML"]


def layout(save, tmp_path, files, **options):
    for file in files:
        save(f"data/{file}.txt", POINTS)
    path, notes = draft_sheet(tmp_path / "data", **options)
    rows = {row.file.removesuffix(".txt"): row for row in read_study(path, need_labels=False).rows}
    return [rows[file] for file in files], "\n".join(notes)


@pytest.mark.parametrize(
    "pattern",
    ["{c}/P{p}_{r}", "{c}/P{p}({r})", "{c}/P{p}_0_A{r}_1", "{c}/P{p}/{r}", "raw/{c}/P{p}/day{r}/a", "{c}/P{p}-rep{r}"],
)
def test_subjects_come_from_names_and_folders(save, tmp_path, pattern):
    truth = [(label, person, r) for label, people in (("ill", "12"), ("well", "34")) for person in people for r in "12"]
    rows, _ = layout(save, tmp_path, [pattern.format(c=c, p=p, r=r) for c, p, r in truth])
    assert [(row.label, row.subject) for row in rows] == [(c, f"P{p}") for c, p, _ in truth]


@pytest.mark.parametrize("pattern", ["{c}/{c}_{i}", "{c}/serum/S{i}", "{c}/exp1_{i}", "{c}/plate{h}/S{i}", "{c}/{i}"])
def test_no_subject_is_invented(save, tmp_path, pattern):
    rows, _ = layout(save, tmp_path, [pattern.format(c=c, i=i, h=i % 2) for c in ("ill", "well") for i in range(8)])
    assert len({row.subject for row in rows}) == 16
    assert [row.label for row in rows] == ["ill"] * 8 + ["well"] * 8


@pytest.mark.parametrize(
    ("top", "batch"), [("Folder.{}", False), ("New folder ({})", False), ("plate{}", True), ("2021-03-0{}", True)]
)
def test_no_class_is_invented(save, tmp_path, top, batch):
    rows, _ = layout(save, tmp_path, [f"{top.format(i % 2 + 1)}/S{i}" for i in range(8)])
    assert [(row.label, row.batch) for row in rows] == [("", top.format(i % 2 + 1) * batch) for i in range(8)]
    assert len({row.subject for row in rows}) == 8


def test_a_pattern_overrides_the_names(save, tmp_path):
    files = ["1_ann_1", "2_bob_1", "3_ann_2", "blank"]
    for wrong, message in (("(", "not a regular"), ("zed", "matches none")):
        with pytest.raises(InputError, match=message):
            layout(save, tmp_path, files, subject=wrong)
    rows, notes = layout(save, tmp_path, files, subject="_([a-z]+)_")
    assert [row.subject for row in rows] == ["ann", "bob", "ann", "blank"]
    assert "of their own: blank.txt" in notes


def test_biotypers_records_give_the_subjects(bruker, save, tmp_path):
    for spot, isolate in enumerate(["ISO1", "ISO1", "ISO2"], 1):
        folder = f"run/22222222-aaaa-4bbb-8ccc-00000000000{spot}"
        bruker(f"{folder}/0_A{spot}/1/1SLin", AQ_DATE="<2021-03-04T05:06:07+01:00>")
        save(f"{folder}/info", json.dumps({"AnalyteId": isolate}))
    path, notes = draft_sheet(tmp_path)
    cells = [(row["subject"], row["label"], row["date"], row["spot"]) for row in csv.DictReader(path.open())]
    assert cells == [(f"ISO{n}", "", "2021-03-04", f"A{spot}") for spot, n in enumerate("112", 1)]
    assert not any("Left out" in note for note in notes)


@pytest.mark.parametrize(
    "text",
    [
        "No,Code,Diagnosis,Age\n2,p03,ill,61\n3,P01,well,58\n4,P09,ill,70\n5,P02,ill,1\n",
        "Cohort of 2021;;;\n\nAge;Diagnosis;Code\n61;ill;P03\n58;well;P01\n70,5;ill;P09\n1;ill;P02\n1;ill;P02\n",
        'Code Diagnosis Age\n"7" "P03" "ill" 61\n"8" "P01" "well" 58\n"5" "P09" "ill" 70\n"6" "P02" "ill" 1\n',
    ],
)
def test_a_spreadsheet_is_joined_by_the_column_that_fits(save, tmp_path, text):
    files = [f"P0{person}_{r}" for person in range(1, 5) for r in (1, 2)]
    rows, notes = layout(save, tmp_path, files, clinical=save("data/clinic.csv", text))
    assert [(row.subject.upper(), row.label) for row in rows[::2]] == [
        ("P01", "well"),
        ("P02", "ill"),
        ("P03", "ill"),
        ("P04", ""),
    ]
    assert [row.subject for row in rows[::2]] == [row.subject for row in rows[1::2]]
    assert rows[0].other["Age"] == "58"
    assert "without a row there: P04_1, P04_2." in notes
    assert "without a spectrum: P09." in notes


def test_the_number_of_a_replicate_is_no_patient_id(save, tmp_path):
    files = [f"{person:03d}/{r}" for person in range(1, 5) for r in (1, 2)]
    rows, _ = layout(save, tmp_path, files, clinical=save("c.csv", "id,group\n1,a\n2,b\n3,c\n4,d\n"))
    assert "".join(row.label for row in rows) == "aabbccdd"


def test_a_spreadsheet_of_files_says_whose_they_are(save, tmp_path):
    clinical = save("c.csv", "filename,patient,class\na.txt,X,ill\nb.txt,Y,well\nc.txt,X,ill\n")
    rows, _ = layout(save, tmp_path, "abc", clinical=clinical)
    assert [(row.subject, row.label) for row in rows] == [("X", "ill"), ("Y", "well"), ("X", "ill")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("code,group\nX1,a\nX2,b\n", "no column holds"),
        ("code,match,group\nP1,P2,a\nP2,P1,b\nP3,P3,b\n", '"code" and "match"'),
        ("code,group\nP1,a\nP2,b\nP3,b\nP1,b\n", 'rows 2, 5: "P1"'),
    ],
)
def test_an_unclear_join_is_a_question(save, tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        layout(save, tmp_path, ["P1", "P2", "P3"], clinical=save("c.csv", text))
    assert not (tmp_path / "data/samples.csv").exists()


def test_paths_are_absolute_where_none_is_relative(save, tmp_path, monkeypatch):
    def other_drive(*_):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    path = save("data/a.txt", POINTS)
    monkeypatch.setattr(os.path, "relpath", other_drive)
    assert drafted(tmp_path / "data", tmp_path / "s.csv")[0][0].file == path.resolve().as_posix()


@pytest.mark.parametrize("header", ["ID,Tube", "ID,subject", "ID,Patient"])
def test_an_id_that_numbers_the_rows_gives_nobody_a_label(save, tmp_path, header):
    clinical = save("c.csv", f"{header},group\n1,3,c\n2,1,a\n3,2,b\n")
    if header.endswith("Tube"):
        with pytest.raises(InputError, match='"ID" and "Tube"'):
            layout(save, tmp_path, ["001", "002", "003"], clinical=clinical)
    else:
        rows, _ = layout(save, tmp_path, ["001", "002", "003"], clinical=clinical)
        assert [row.label for row in rows] == ["a", "b", "c"]


def test_ids_match_without_zeros_and_hyphens_unless_that_is_ambiguous(save, tmp_path):
    clinical = save("c.csv", "code,group\nP-1,a\nP-2,b\nP-3,c\nP-4,d\n")
    rows, _ = layout(save, tmp_path, ["P001", "P002", "P003", "P04", "P004"], clinical=clinical)
    assert [row.label for row in rows] == ["a", "b", "c", "", ""]


def test_a_worksheet_for_each_class_is_joined_and_a_misplaced_file_is_named(save, tmp_path):
    with pd.ExcelWriter(tmp_path / "c.xlsx") as book:
        for label, codes in {"ill": ["P1", "P2"], "well": ["P3", "P4"]}.items():
            pd.DataFrame({"code": codes, "group": label}).to_excel(book, sheet_name=label, index=False)
    rows, notes = layout(save, tmp_path, ["ill/P1", "well/P2", "well/P3", "well/P4"], clinical=tmp_path / "c.xlsx")
    assert [row.label for row in rows] == ["ill", "ill", "well", "well"]
    assert "check them: well/P2." in notes
