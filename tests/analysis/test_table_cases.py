"""Tables as labs have them. Each holds 25 peaks of 20 subjects, and one marker at m/z 3498.8."""

from pathlib import Path

import numpy as np
import pytest

import msfeat
from msfeat import InputError
from msfeat.io.sheets.sheet import read_study
from msfeat.preprocess.scale import judge_scale

CASES = Path(__file__).parent / "cases"


@pytest.mark.parametrize(
    ("name", "positive"),
    [
        ("samples_in_columns/t.csv", "case"),
        ("annotated_mz_header/t.csv", "case"),
        ("normalized_table_as_log/tic.csv", "case"),
        ("normalized_table_as_log/percent.csv", "case"),
        ("positive_R_S/rs.csv", "R"),
        ("positive_R_S/mrsa.csv", "MRSA"),
    ],
)
def test_the_marker_is_found_with_its_size(name, positive, quick):
    found = msfeat.run(CASES / name, recipe=quick, jobs=1)
    assert (found.summary["subjects"], found.summary["positive"], found.summary["supported"]) == (20, positive, 1)
    assert found.candidates.mz[0] == pytest.approx(3498.76)
    assert found.candidates.log2_fold_change[0] == pytest.approx(1.35, abs=0.1)
    assert not found.audit.set_index("check").warning["total intensity"]


def test_a_table_without_labels_is_told_so():
    (problem,) = msfeat.check(CASES / "table_without_labels/t.csv", jobs=1).problems
    assert "there is no label column" in problem


def test_the_labels_of_a_chinese_windows_are_read_there(monkeypatch):
    monkeypatch.setattr("locale.getencoding", lambda: "cp936")
    assert {row.label for row in read_study(CASES / "gbk_text/t.csv").rows} == {"敏感", "耐药"}


def test_the_numbers_beside_text_in_another_encoding_are_read():
    found, plain = (read_study(CASES / name) for name in ("gbk_text/t.csv", "positive_R_S/rs.csv"))
    assert np.array_equal(found.table.values, plain.table.values)
    assert [row.label == found.rows[0].label for row in found.rows] == [row.label == "S" for row in plain.rows]


def test_ids_without_an_extension_find_their_files():
    found = msfeat.check(CASES / "id_sheet_without_files/noext.csv", jobs=1)
    assert not found.problems
    assert found.design[0].startswith("4 usable peak lists")
    assert found.design[1] == 'Subjects: 2 labelled "S", 2 labelled "R"'
    with pytest.raises(InputError, match=r"init FOLDER --clinical ids\.csv"):
        msfeat.check(CASES / "id_sheet_without_files/ids.csv")


@pytest.mark.parametrize("name", ["long.csv", "ciphergen_peaks.csv"])
def test_a_long_table_is_a_peak_list_for_each_sample(name, tmp_path):
    found = msfeat.check(CASES / "long_table" / name, jobs=1)
    assert found.design == ["4 usable peak lists of 4 subjects, m/z 2159 to 5705, 25 peaks"]
    assert "there is no label column" in found.problems[0]
    header, *lines = (CASES / "long_table" / name).read_text().splitlines()
    groups = [f"{line},{'case' if line[1] in '13' else 'control'}" for line in lines]
    (tmp_path / name).write_text("\n".join([header + ",Sample Group", *groups]))
    found = msfeat.check(tmp_path / name, jobs=1)
    assert (found.problems, found.design[1]) == ([], 'Subjects: 2 labelled "control", 2 labelled "case"')


def standardized(x):
    return (x - x.mean(axis=0)) / x.std(axis=0)


def quantile_normalized(x):
    return np.sort(x, axis=1).mean(axis=0)[x.argsort(axis=1).argsort(axis=1)]


LINEAR = {
    "total 1": lambda x: x / x.sum(axis=1, keepdims=True),
    "percent": lambda x: 100 * x / x.sum(axis=1, keepdims=True),
    "percent of the top": lambda x: 30 * x / x.max(),
    "column mean 1": lambda x: x / x.mean(axis=0),
    "column mean 5": lambda x: 5 * x / x.mean(axis=0),
    "part of a table with column mean 5": lambda x: (5 * x / x.mean(axis=0))[:-3],
    "square roots": lambda x: np.sqrt(x) / 5,
    "present or absent": lambda x: 1.0 * (x > np.median(x)),
    "less a baseline": lambda x: (x - np.quantile(x, 0.005)) / x.max() * 20,
}
LOGARITHMIC = {
    "log2": np.log2,
    "log10": np.log10,
    "ln": np.log,
    "with zeros for absent peaks": lambda x: np.where(x > np.quantile(x, 0.1), np.log2(x), 0),
    "log2 of shares": lambda x: np.log2(x / x.sum(axis=1, keepdims=True)),
    "quantile normalized": lambda x: quantile_normalized(np.log2(x)),
    "z-scores": standardized,
    "z-scores around 10": lambda x: 10 + standardized(x),
    "centered": lambda x: x - x.mean(axis=0),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("kind", "forms"), [("linear", LINEAR), ("log", LOGARITHMIC)])
def test_the_scale_of_a_table(kind, forms, seed):
    rng = np.random.default_rng(seed)
    amounts = np.exp(rng.normal(7, 0.8, 50) + 0.3 * rng.normal(size=(40, 50)))
    assert {name: judge_scale(form(amounts)).kind for name, form in forms.items()} == dict.fromkeys(forms, kind)


@pytest.mark.parametrize("base", [2, np.e, 10])
@pytest.mark.parametrize("peaks", [25, 100, 400])
def test_log1p_of_percentages_is_never_taken_for_intensities(base, peaks):
    rng = np.random.default_rng(0)
    shares = LINEAR["total 1"](np.exp(rng.normal(7, 1.3, peaks) + 0.3 * rng.normal(size=(20, peaks))))
    assert judge_scale((np.log1p(100 * shares) / np.log(base)).round(3)).kind != "linear"
    assert judge_scale(np.log1p(shares) / np.log(base)).kind == "linear"
    assert judge_scale(100 * shares[:, 3:]).kind == "linear"


def test_the_scale_of_the_public_tables(public_data):
    paths = [*public_data.glob("cohorts/*/*.csv.gz"), public_data / "cohorts/breast/ciphergen_20_peaks.csv"]
    kinds = {path: judge_scale(read_study(path, need_labels=False).table.values).kind for path in paths}
    assert len(kinds) >= 9
    assert kinds == {path: "log" if path.parent.name == "pancreas" else "linear" for path in paths}


def test_an_unclear_scale_stops_and_asks(tmp_path):
    values = np.random.default_rng(0).normal(10, 1, (12, 8))
    lines = [f"{'ab'[at % 2]},{','.join(map(str, row))}" for at, row in enumerate(values)]
    (tmp_path / "t.csv").write_text("\n".join(["label," + ",".join(map(str, range(2000, 2800, 100))), *lines]))
    with pytest.raises(InputError, match=r"intensities or logarithms\?.*--table-scale"):
        msfeat.run(tmp_path / "t.csv", jobs=1)
    for scale in ("linear", "log"):
        msfeat.prepare(tmp_path / "t.csv", tmp_path / scale, table_scale=scale, jobs=1)
        assert f'table_scale = "{scale}"' in (tmp_path / scale / "settings.toml").read_text()
