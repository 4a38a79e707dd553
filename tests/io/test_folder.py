import errno
import json
import os
import subprocess
import sys
import zlib
from pathlib import Path
from types import SimpleNamespace

import pytest

from msfeat import InputError
from msfeat.io.output import folder as folder_module
from msfeat.io.output.folder import output_file, output_folder

OLD = {"summary.json": "old", "peaks.csv": "old", "figures/a.svg": "old", "stale/b.svg": "old"}
NEW = {"summary.json": "new", "peaks.csv": "new", "figures/a.svg": "new", "model/c.npz": "new"}
FOREIGN = {"samples.csv": "mine", "figures/mine.png": "mine", ".cache/spectra": "kept"}

# For each step in turn, a forked run is killed just before its step-th operation on the file system.
KILLER = """
import json, os, signal, sys
from pathlib import Path
from msfeat.io.output.folder import output_folder

root, (old, new, foreign) = Path(sys.argv[1]), json.loads(sys.argv[2])

def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)

def count_down(event, _):
    global left
    if event in ("os.rename", "os.remove", "os.rmdir"):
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


def run(folder, files, *names, command="run", **options):
    with output_folder(folder, command, names, **options) as staging:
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


def test_an_update_renews_some_files_and_remembers_the_rest(folder):
    run(folder, {"peaks.csv": "update"}, update=True)
    assert visible(folder) == OLD | FOREIGN | {"peaks.csv": "update"}
    run(folder, NEW)
    assert visible(folder) == NEW | FOREIGN


@pytest.mark.parametrize(("name", "top"), [("peaks.csv",) * 2, ("figures/a.svg", "figures"), ("model",) * 2])
def test_a_collision_is_refused_at_entry_or_at_the_end(folder, name, top):
    fill(folder, {name: "odd"})
    with pytest.raises(InputError, match=name), output_folder(folder, "run", [top]):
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
        "import resource, sys; from msfeat.io.output.folder import output_folder\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))\n"
        "with output_folder(sys.argv[1]) as staging: (staging / 'peaks.csv').write_text('x' * 5000)"
    )
    result = subprocess.run([sys.executable, "-c", script, folder], capture_output=True, text=True)
    assert "InputError" in result.stderr
    assert visible(folder) == OLD | FOREIGN


@pytest.mark.parametrize("step", range(7))
def test_a_failure_during_the_swap_is_undone(folder, monkeypatch, step):
    replace, steps = Path.replace, iter(range(100))

    def fail_once(source, target):
        if next(steps) == step:
            raise OSError(errno.ENOSPC, "No space left on device")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", fail_once)
    with pytest.raises(InputError, match="No space"):
        run(folder, NEW)
    assert visible(folder) == OLD | FOREIGN


@pytest.mark.skipif(os.name == "nt", reason="needs fork")
def test_a_kill_at_any_step_leaves_one_whole_result(tmp_path):
    subprocess.run([sys.executable, "-c", KILLER, tmp_path, json.dumps([OLD, NEW, FOREIGN])], check=True)
    outcomes = []
    for folder in sorted(tmp_path.iterdir()):
        assert not {"old", "new"} <= set(visible(folder).values())
        assert not any(path.is_symlink() for path in folder.rglob("*"))
        if (folder / "summary.json").exists():
            assert visible(folder) in (OLD | FOREIGN, NEW | FOREIGN)
        run(folder, {}, update=True)
        outcomes.append([OLD | FOREIGN, NEW | FOREIGN].index(visible(folder)))
        run(folder, {"summary.json": "last"})
        assert visible(folder) == FOREIGN | {"summary.json": "last"}
    assert outcomes == sorted(outcomes)
    assert min(outcomes.count(0), outcomes.count(1)) > 5


def test_two_commands_share_a_folder_but_no_file(folder):
    run(folder, {"truth.csv": "first"}, command="simulate")
    run(folder, NEW)
    run(folder, {"amounts.csv": "second"}, command="simulate")
    with pytest.raises(InputError, match=r"peaks\.csv \(a result of `msfeat run`"):
        run(folder, {"peaks.csv": "other"}, command="preprocess")
    assert visible(folder) == NEW | FOREIGN | {"amounts.csv": "second"}


@pytest.mark.skipif(os.name == "nt", reason="needs links")
@pytest.mark.parametrize("name", ["peaks.csv", "stale/b.svg", ".cache/spectra"])
@pytest.mark.parametrize("link", [os.link, os.symlink, None])
def test_an_input_is_refused_under_any_name(folder, name, link):
    alias = folder / "alias" if link else folder / "figures" / ".." / name
    if link:
        link(folder / name, alias)
    with pytest.raises(InputError, match=rf"{name} \(an input"), output_folder(folder, "run", ["peaks.csv"], [alias]):
        pytest.fail("the work was started")


def test_a_run_repeats_from_its_own_settings_and_keeps_them_if_they_change(tmp_path):
    run(tmp_path, {"settings.toml": "first"})
    for text in ("first", "second", "third"):
        run(tmp_path, {"settings.toml": text}, "settings.toml", inputs=[tmp_path / "settings.toml"])
    assert visible(tmp_path) == {"settings.1.toml": "first", "settings.2.toml": "second", "settings.toml": "third"}


def first_release_record(files):
    sums = {name: f"{len(text)}:{zlib.crc32(text.encode()):08x}" for name, text in files.items()}
    return {".msfeat/files.json": json.dumps(sums)}


@pytest.mark.parametrize(
    ("mark", "writer"),
    [("truth.csv", "simulate"), ("claims.csv", "reproduce"), ("peak_table.csv", "preprocess"), ("audit.csv", "run")],
)
def test_a_folder_of_the_first_release_belongs_to_the_command_that_wrote_it(tmp_path, mark, writer):
    files = {mark: "old", "stale": "old"}
    fill(tmp_path, files | first_release_record(files))
    run(tmp_path, {"more": "new"}, command="other")
    with pytest.raises(InputError, match=f"a result of `msfeat {writer}`"):
        run(tmp_path, {mark: "new"}, command="other")
    run(tmp_path, {mark: "new"}, command=writer)
    assert visible(tmp_path) == {mark: "new", "more": "new"}


def test_a_demo_of_the_first_release_is_told_from_a_run_by_its_study(tmp_path):
    fill(tmp_path, OLD | first_release_record(OLD))
    with pytest.raises(InputError, match="a result of `msfeat run`"):
        run(tmp_path, NEW, command="demo")
    fill(tmp_path, {"study/truth.csv": "old"})
    run(tmp_path, NEW, command="demo")
    run(tmp_path, {"peaks.csv": "redrawn"}, update=True)
    run(tmp_path, NEW, command="demo")
    assert visible(tmp_path) == NEW | {"study/truth.csv": "old"}


@pytest.mark.skipif(os.name == "nt", reason="needs links")
@pytest.mark.parametrize("side", ["old", "new"])
def test_the_links_that_a_killed_first_release_left_become_files(tmp_path, side):
    work, sides = tmp_path / ".msfeat", {"old": OLD, "new": NEW}
    names = [*OLD | NEW, ".msfeat/files.json"]
    for name, files in sides.items():
        fill(work / name, files | first_release_record(files))
    fill(work, {"plan.json": json.dumps(names)})
    (work / "current").symlink_to(side)
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).symlink_to("../" * name.count("/") + f".msfeat/current/{name}")
    run(tmp_path, {"peaks.csv": "update"}, update=True)
    assert visible(tmp_path) == sides[side] | {"peaks.csv": "update"}
    assert not any(path.is_symlink() for path in tmp_path.rglob("*"))


@pytest.mark.parametrize(("call", "mark"), [("rename", ""), ("open", "~$peaks.csv"), ("open", ".~lock.peaks.csv#")])
def test_a_file_that_a_spreadsheet_holds_is_named_at_the_start(folder, monkeypatch, call, mark):
    fill(folder, {mark: ""} if mark else {})
    run(folder, OLD, "peaks.csv")
    allowed = getattr(Path, call)

    def refuse(path, *arguments, **options):
        if path == folder / "peaks.csv" and arguments != ("rb",):
            raise PermissionError(errno.EACCES, "The file is being used by another process")
        return allowed(path, *arguments, **options)

    monkeypatch.setattr(Path, call, refuse)
    with pytest.raises(InputError, match=r"peaks\.csv \(open in"), output_folder(folder, "run", ["peaks.csv"]):
        pytest.fail("the work was started")


def test_the_lock_is_removed_where_an_open_file_cannot_be(tmp_path, monkeypatch):
    streams, unlink = [], Path.unlink

    def unlink_if_closed(path, **options):
        if path.name == "lock" and not streams[0].closed:
            raise PermissionError
        unlink(path, **options)

    monkeypatch.setattr(folder_module, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(folder_module, "_try_lock", lambda stream, _: not streams.append(stream))
    monkeypatch.setattr(Path, "unlink", unlink_if_closed)
    run(tmp_path, OLD)
    assert [path.name for path in (tmp_path / ".msfeat").iterdir()] == ["files.json"]


def test_single_files_are_written_beside_each_other_and_a_running_command(folder):
    with output_folder(folder) as staging:
        with output_file(folder / "a.csv", "predict") as first, output_file(folder / "b.csv", "predict") as second:
            first.write_text("a")
            second.write_text("b")
        fill(staging, NEW)
    with output_file(folder / "a.csv", "predict") as draft:
        draft.write_text("again")
    assert visible(folder) == NEW | FOREIGN | {"a.csv": "again", "b.csv": "b"}
