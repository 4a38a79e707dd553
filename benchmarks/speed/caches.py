"""The groups that concern caches: that of compiled code, and that of processed spectra."""

import shutil
import subprocess
import time
from pathlib import Path

import msfeat
from benchmarks.speed.bench import MSFEAT, remove
from benchmarks.speed.inputs import files_of
from benchmarks.speed.table import Line, faster
from msfeat.workflow.stages.measure import CACHE

COMPILE_SECONDS = 30
OTHER_MODEL = '[model]\nloss = "square"\n'


def _fresh(bench, name):
    remove(bench.output(name))
    return bench.output(name)


def _read_only_install(bench):
    """A file named __pycache__ in each folder bars every cache there, even for root, who ignores modes."""
    root = _fresh(bench, "install")
    shutil.copytree(Path(msfeat.__file__).parent, root / "msfeat", ignore=shutil.ignore_patterns("__pycache__"))
    for module in list(root.rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    command = [*MSFEAT, "run", bench.inputs.sheet(bench.sizes.tiny), "-o", root / "out"]
    env = {"HOME": str(root / "home"), "XDG_CACHE_HOME": str(root / "home"), "NUMBA_CACHE_DIR": ""}
    cost, cached = bench.keep("read-only", bench.once(command, env, cwd=root)), any(root.rglob("*.kernel"))
    work = f"First `msfeat run` from a read-only install, {bench.sizes.tiny} mzML"
    return Line(work, cost, target="works, and keeps its compiled code", met=cached)


def first(bench):
    """The first run"""
    count = bench.sizes.small
    later = bench.study("run", count)
    command = [*MSFEAT, "run", bench.inputs.sheet(count), "-o", _fresh(bench, "first")]
    cost = bench.keep("first", bench.once(command, {"NUMBA_CACHE_DIR": str(_fresh(bench, "compiled"))}))
    extra, target = cost.seconds - later.seconds, f"under {COMPILE_SECONDS} s more"
    work = f"First `msfeat run`, {count} mzML"
    yield Line(work, cost, "a later run", later, f"{extra:.1f} s more", target, extra < COMPILE_SECONDS)
    yield Line("Its message", target="says that it is compiling", met=cost.said_compiling)
    yield _read_only_install(bench)


def _blocks(output):
    """When each finished block of processed spectra was written."""
    return {path.name: path.stat().st_mtime_ns for path in (output / CACHE).glob("*.json")}


def _other_model(bench, count):
    output, recipe = _fresh(bench, "rerun"), bench.output("other-model.toml")
    shutil.copytree(bench.run_folder(count), output)
    recipe.write_text(OTHER_MODEL)
    before = _blocks(output)
    cost = bench.once([*MSFEAT, "run", bench.inputs.sheet(count), "-o", output, "--recipe", recipe])
    work = f"`msfeat run` again with another loss, {count:,} mzML"
    line = faster(work, bench.keep(f"rerun-{count}", cost), "the first run", bench.study("run", count))
    return Line(**vars(line) | {"target": "reuses every block", "met": bool(before) and _blocks(output) == before})


def _interrupted(bench, count):
    whole, output = bench.study("preprocess", count), _fresh(bench, "resumed")
    command = [*MSFEAT, "preprocess", bench.inputs.sheet(count), "-o", output]
    reference = bench.output(f"preprocess-mzML-{count}")
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and len(_blocks(output)) < len(_blocks(reference)) / 2:
            time.sleep(0.01)
        process.kill()
    before, cost = _blocks(output), bench.keep("resumed", bench.once(command))
    met = bool(before) and before.items() <= _blocks(output).items() and _same_peaks(output, reference)
    work, result = f"`msfeat preprocess` after a kill, {count:,} mzML", f"{len(before)} blocks were there"
    return Line(work, cost, "a whole run", whole, result, "keeps them; same peak table", met)


def _same_peaks(one, other):
    return (one / "peak_table.csv").read_bytes() == (other / "peak_table.csv").read_bytes()


def _changed_file(bench):
    source, folder = bench.inputs.sheet(bench.sizes.small, "Bruker"), _fresh(bench, "changed")
    shutil.copytree(source.parent, folder)
    command = [*MSFEAT, "preprocess", folder / source.name, "-o"]
    bench.once([*command, folder / "cached"])
    shutil.copytree(folder / "cached", folder / "before")
    fid = files_of(folder / source.name)[1]
    fid.write_bytes(fid.read_bytes()[4:] + fid.read_bytes()[-4:])
    shutil.copystat(files_of(source)[1], fid)
    cost = bench.keep("changed", bench.once([*command, folder / "cached"]))
    bench.once([*command, folder / "fresh"])
    met = _same_peaks(folder / "cached", folder / "fresh") and not _same_peaks(folder / "cached", folder / "before")
    work = "`msfeat preprocess` after one file changed, keeping its size and date"
    return Line(work, cost, target="a fresh run's peak table", met=met)


def cache(bench):
    """Reruns"""
    yield _other_model(bench, bench.sizes.large)
    yield _interrupted(bench, bench.sizes.large)
    yield _changed_file(bench)
