import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]


def msfeat(*arguments, cwd=None):
    command = [sys.executable, "-m", "msfeat", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, encoding="utf-8", cwd=cwd, check=False)


def modules_loaded_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "msfeat", *map(str, arguments)]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return set(re.findall(r"\| +(\w+)$", log, re.MULTILINE))


def test_commands_load_only_what_they_need(result, study, tmp_path):
    assert "numpy" not in modules_loaded_by("--help")
    heavy = {"sklearn", "pandas", "matplotlib", "pyopenms", "numba", "scipy"}
    loaded = modules_loaded_by("preprocess", study[0] / "samples.csv", "-o", tmp_path / "out")
    loaded |= modules_loaded_by("predict", result.folder, min(study[0].glob("spectra/*")), "-o", tmp_path / "p.csv")
    assert "numpy" in loaded
    assert not heavy & loaded


def test_the_demo_finds_its_markers(tmp_path):
    done = msfeat("demo", cwd=tmp_path)
    found, planted = map(int, re.search(r"Found (\d+) of (\d+) planted", done.stdout).groups())
    assert found >= planted - 1
    assert "Verdict: signal" in done.stdout
    assert (tmp_path / done.stdout.splitlines()[-1].removeprefix("Report: ")).is_file()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "absent.csv", "-o", "out"], "absent.csv"),
        (["run", "SHEET", "-o", "out", "--recipe", "papr"], "paper"),
        (["run", "SHEET", "-o", "notes.txt"], "notes.txt"),
        (["run", "SHEET", "-o", "out", "--jobs", "0"], "--jobs"),
        (["predict", ".", "SHEET", "-o", "p.csv"], "model.json"),
        (["predict", "RUN", "SHEET", "-o", "notes.txt"], "not an earlier output"),
        (["inspect", "notes.txt"], "notes.txt"),
        (["simulate", "-o", "out", "--subjects", "1"], "subjects"),
    ],
)
def test_bad_input_exits_with_2_and_loses_nothing(arguments, message, result, study, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    known = {"SHEET": study[0] / "samples.csv", "RUN": result.folder}
    done = msfeat(*(known.get(word, word) for word in arguments), cwd=tmp_path)
    assert done.returncode == 2
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_report_is_redrawn_from_the_saved_result(result, tmp_path):
    folder = shutil.copytree(result.folder, tmp_path / "copy")
    (folder / "report.html").unlink()
    assert msfeat("report", folder).returncode == 0
    for name in ("report.html", "candidates.csv"):
        assert (folder / name).read_bytes() == (result.folder / name).read_bytes()


def test_inspect_describes_and_plots(study, tmp_path):
    done = msfeat("inspect", min(study[0].glob("spectra/*")), "--plot", tmp_path / "raw.png")
    assert "mzML, 1 MS1 spectrum" in done.stdout
    assert (tmp_path / "raw.png").read_bytes().startswith(b"\x89PNG")


def test_worker_processes_give_the_result_of_one(result, study, tmp_path):
    done = msfeat(
        "run", study[0] / "samples.csv", "-o", tmp_path, "--recipe", result.folder / "settings.toml", "--jobs", 3
    )
    assert done.returncode == 0, done.stderr
    for name in ("candidates", "predictions", "peaks"):
        ours, theirs = (pd.read_csv(folder / f"{name}.csv") for folder in (tmp_path, result.folder))
        pd.testing.assert_frame_equal(ours, theirs, atol=1e-6, rtol=0)


def test_a_label_that_the_terminal_cannot_show_is_escaped(rows, write_rows, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    sheet = write_rows(tmp_path / "s.csv", [row | {"label": row["label"].replace("case", "Aβ42")} for row in rows])
    assert '20 labelled "A\\u03b242"' in msfeat("check", sheet).stdout
