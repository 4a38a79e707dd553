"""No command loses a file: whole commands, on a study as small as they accept."""

import codecs
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import msfeat
from msfeat import InputError
from msfeat.cli.commands import app
from msfeat.io.output.files import drafting
from msfeat.io.output.tables import write_csv
from msfeat.io.sheets.sheet import read_study
from msfeat.preprocess.store import Store
from msfeat.simulate import SimulationSettings, simulate

TINY = SimulationSettings(subjects=12, replicates=1, channels=3000, proteins=12, markers=1)
QUICK = "[validation]\nrepeats = 1\npermutations = 19\nsubsamples = 4\n[markers]\npermutations = 100\n"


def command(line):
    app(line.split(), standalone_mode=False)


def content(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def refused(line, message):
    def kept():
        return {path: data for path, data in content().items() if path.parts[:2] != ("q", ".cache")}

    before = kept()
    with pytest.raises(InputError, match=message):
        command(line)
    assert kept() == before


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    simulate(folder, TINY)
    (folder / "quick.toml").write_text(QUICK)
    study = {path: data for path, data in content(folder).items() if ".msfeat" not in path.parts}
    msfeat.run(folder / "samples.csv", folder, recipe=folder / "quick.toml", jobs=1)
    return folder, study


@pytest.fixture
def here(finished, tmp_path, monkeypatch):
    """The working directory holds a simulated study and its run."""
    monkeypatch.chdir(shutil.copytree(finished[0], tmp_path / "here"))


def test_a_run_keeps_the_simulated_study_in_its_folder(finished):
    folder, study = finished
    assert study.items() <= content(folder).items()


@pytest.mark.parametrize("line", ["preprocess samples.csv -o .", "demo -o .", "reproduce -o ."])
def test_no_other_command_replaces_a_run(here, line):
    refused(line, "a result of `msfeat run`")


def test_a_result_that_is_an_input_is_not_replaced(here):
    refused("run samples.csv -o . --masses candidates.csv", r"candidates\.csv \(an input")
    command("preprocess samples.csv -o q --format mzml --jobs 1")
    refused("run q/peak_table.csv -o q", "a result of `msfeat preprocess`")
    refused("preprocess q/peak_table.csv -o q", r"peak_table\.csv \(an input")
    shutil.copy("q/spectra.csv", "q/mine.csv")
    refused("preprocess q/mine.csv -o q", r"mzML \(an input")


def test_a_run_is_repeated_from_its_own_settings(here):
    before = content()
    command("run samples.csv -o . --recipe settings.toml --jobs 1")
    assert content().keys() == before.keys()
    assert Path("settings.toml").read_bytes() == before[Path("settings.toml")]


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("predict . samples.csv --jobs 1 -o", "new/scores.csv"),
        ("inspect spectra/S001_1.mzML --plot", "raw.png"),
        ("init spectra -o", "draft.csv"),
    ],
)
def test_a_single_file_is_replaced_only_while_unedited(here, line, name):
    command(f"{line} {name}")
    command(f"{line} {name}")
    with Path(name).open("ab") as file:
        file.write(b"checked by hand\n")
    refused(f"{line} {name}", "edited since")


def test_predict_replaces_neither_its_input_nor_a_runs_predictions(here):
    command("predict . samples.csv --jobs 1 -o scores.csv")
    refused("predict . scores.csv -o spectra/../scores.csv", "an input")
    refused("predict . samples.csv -o predictions.csv", "not an earlier output")


@contextmanager
def files_of_at_most(size):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("simulate -o . --subjects 2 --channels 3000 --proteins 12", r"\./spectra/S001_1\.mzML"),
        ("preprocess samples.csv -o q --cache .cache --jobs 1", r"q/mz\.npy"),
        ("preprocess samples.csv -o q --jobs 1", r"q/\.cache/\w+\.channels\.npy"),
        ("report .", r"\./results\.xlsx"),
    ],
)
def test_a_write_that_is_cut_short_names_the_file_and_the_cause(here, line, name):
    with files_of_at_most(25_000):
        refused(line, f"^{name}: File too large")


def test_pruning_the_cache_removes_only_its_own_files(tmp_path):
    used, unused = "a" * 64, "b" * 64

    def draft_of(name):
        with drafting(tmp_path / name) as draft:
            return draft.name

    endings = ("channels.npy", "signal.npy", "json", "crc")
    gone = [name for ending in endings for name in (f"{unused}.{ending}", draft_of(f"{used}.{ending}"))]
    kept = [f"{used}.json", f"{unused}.mzML", f"{unused}.json.bak", "x" * 64 + ".json", draft_of("beef.json")]
    for name in gone + kept:
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (0, 0))
    (tmp_path / (being_written := draft_of(f"{unused}.json"))).touch()
    (tmp_path / (folder := "c" * 64 + ".json")).mkdir()
    Store(tmp_path, (used,)).prune()
    assert {path.name for path in tmp_path.iterdir()} == {*kept, being_written, folder}


def test_only_a_table_that_needs_it_starts_with_a_byte_order_mark(tmp_path):
    for label in ("plain", "Aβ42"):
        write_csv(tmp_path / "a.csv", {"label": [label], 1000: np.ones(1), 2000: np.ones(1)})
        assert (tmp_path / "a.csv").read_bytes().startswith(codecs.BOM_UTF8) == (label != "plain")
        assert read_study(tmp_path / "a.csv").rows[0].label == label


@pytest.mark.skipif(os.name == "nt", reason="needs fork")
def test_a_call_inside_a_pool_worker(here):
    # In a process of its own, since this one has threads and cannot safely fork.
    script = (
        "import multiprocessing, msfeat\n"
        "def subjects(): return msfeat.prepare('samples.csv', 'q', jobs=2).summary['subjects']\n"
        "with multiprocessing.get_context('fork').Pool(1) as pool: print(pool.apply(subjects))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.strip() == "12", done.stderr
