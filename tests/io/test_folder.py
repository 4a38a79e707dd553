import errno
import json
import os
import subprocess
import sys

import pytest

from msfeat import InputError
from msfeat.io import output_folder

OLD = {"summary.json": "old", "peaks.csv": "old", "figures/a.svg": "old", "stale/b.svg": "old"}
NEW = {"summary.json": "new", "peaks.csv": "new", "figures/a.svg": "new", "model/c.npz": "new"}
FOREIGN = {"samples.csv": "mine", "figures/mine.png": "mine", ".cache/spectra": "kept"}

# For each step in turn, a forked run is killed just before its step-th operation on the file system.
KILLER = """
import json, os, signal, sys
from pathlib import Path
from msfeat.io import output_folder

root, links, (old, new, foreign) = Path(sys.argv[1]), sys.argv[2] == "True", json.loads(sys.argv[3])

def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)

def count_down(event, _):
    global left
    if event == "os.link" and not links:
        raise PermissionError
    if event in ("os.rename", "os.remove", "os.link", "os.symlink", "os.rmdir"):
        left -= 1
        if left < 0:
            os.kill(os.getpid(), signal.SIGKILL)

for left in range(1000):
    folder = root / f"{left:03}"
    with output_folder(folder) as staging:
        fill(staging, old)
    fill(folder, foreign)
    if not os.fork():
        sys.addaudithook(count_down)
        with output_folder(folder) as staging:
            fill(staging, new)
        os._exit(0)
    if os.wait()[1] != signal.SIGKILL:
        break
"""


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def run(folder, files, *names, **options):
    with output_folder(folder, names, **options) as staging:
        fill(staging, files)


def visible(folder):
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_text() for name, path in files.items() if not name.startswith(".msfeat")}


@pytest.fixture
def folder(tmp_path):
    run(tmp_path, OLD)
    fill(tmp_path, FOREIGN)
    return tmp_path


def test_a_new_result_replaces_the_old_and_nothing_else(folder, monkeypatch):
    monkeypatch.chdir(folder)
    run(".", NEW, "summary.json", "figures")
    assert visible(folder) == NEW | FOREIGN
    assert not (folder / "stale").exists()


def test_keep_updates_some_files_and_remembers_the_rest(folder):
    run(folder, {"peaks.csv": "update"}, keep=True)
    assert visible(folder) == OLD | FOREIGN | {"peaks.csv": "update"}
    run(folder, NEW)
    assert visible(folder) == NEW | FOREIGN


@pytest.mark.parametrize(("name", "top"), [("peaks.csv",) * 2, ("figures/a.svg", "figures"), ("model",) * 2])
def test_a_collision_is_refused_at_entry_or_at_the_end(folder, name, top):
    fill(folder, {name: "odd"})
    with pytest.raises(InputError, match=name), output_folder(folder, [top]):
        pytest.fail("the work was started")
    with pytest.raises(InputError, match=name):
        run(folder, NEW)
    assert visible(folder) == OLD | FOREIGN | {name: "odd"}


def test_an_edited_stale_file_stays(folder):
    fill(folder, {"stale/b.svg": "odd"})
    run(folder, NEW)
    assert visible(folder) == NEW | FOREIGN | {"stale/b.svg": "odd"}


def test_a_manifest_cannot_reach_outside_the_folder(tmp_path):
    run(tmp_path / "out", OLD)
    fill(tmp_path, {"mine": "old"})
    manifest = tmp_path / "out/.msfeat/files.json"
    checksum = json.loads(manifest.read_text())["peaks.csv"]
    manifest.write_text(json.dumps({"../mine": checksum, str(tmp_path / "mine"): checksum}))
    run(tmp_path / "out", {"other": "new"})
    assert (tmp_path / "mine").read_text() == "old"


def test_a_failed_first_run_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), output_folder(tmp_path / "a/b") as staging:
        fill(staging, NEW)
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []


def test_a_second_run_is_refused_while_the_first_writes(folder):
    with output_folder(folder) as staging:
        fill(staging, NEW)
        with pytest.raises(InputError, match="another msfeat run"):
            run(folder, OLD)
    assert visible(folder) == NEW | FOREIGN


@pytest.mark.skipif(os.name == "nt", reason="needs resource limits")
def test_a_write_that_the_system_cuts_short(folder):
    script = (
        "import resource, sys; from msfeat.io import output_folder\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))\n"
        "with output_folder(sys.argv[1]) as staging: (staging / 'peaks.csv').write_text('x' * 5000)"
    )
    result = subprocess.run([sys.executable, "-c", script, folder], capture_output=True, text=True)
    assert "InputError" in result.stderr
    assert visible(folder) == OLD | FOREIGN


@pytest.mark.skipif(os.name == "nt", reason="needs links")
@pytest.mark.parametrize("step", range(1, 8))
def test_a_disk_that_fills_during_the_swap(folder, monkeypatch, step):
    symlink, calls = os.symlink, []

    def fail_later(*arguments):
        calls.append(1)
        if len(calls) > step:
            raise OSError(errno.ENOSPC, "No space left on device")
        symlink(*arguments)

    monkeypatch.setattr(os, "symlink", fail_later)
    with pytest.raises(InputError, match="No space"):
        run(folder, NEW)
    assert visible(folder) == OLD | FOREIGN


@pytest.mark.skipif(os.name == "nt", reason="needs fork")
@pytest.mark.parametrize("links", [True, False])
def test_a_kill_at_any_step_leaves_one_whole_result(tmp_path, links):
    subprocess.run([sys.executable, "-c", KILLER, tmp_path, str(links), json.dumps([OLD, NEW, FOREIGN])], check=True)
    outcomes = []
    for folder in sorted(tmp_path.iterdir()):
        if links or (folder / "summary.json").exists():
            assert visible(folder) in (OLD | FOREIGN, NEW | FOREIGN)
        run(folder, {}, keep=True)
        outcomes.append([OLD | FOREIGN, NEW | FOREIGN].index(visible(folder)))
        assert [path.name for path in (folder / ".msfeat").iterdir()] == ["files.json"]
        assert not any(path.is_symlink() for path in folder.rglob("*"))
        run(folder, {"summary.json": "last"})
        assert visible(folder) == FOREIGN | {"summary.json": "last"}
    assert outcomes == sorted(outcomes)
    assert min(outcomes.count(0), outcomes.count(1)) > 10
