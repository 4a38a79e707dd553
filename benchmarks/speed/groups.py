"""The timed groups. Each yields rows, and the first line of its docstring is its title."""

import csv
import json
import random
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context

from benchmarks.speed.bench import HERE, MSFEAT, Cost, remove
from benchmarks.speed.calls import TRANSFORMERS
from benchmarks.speed.inputs import FORMATS, SEED, files_of, part_of
from benchmarks.speed.table import Line, faster, tenfold, within

STUDY_COMMANDS = ("preprocess", "run")
LOOPBACK = "127.0.0.1"
# As on Windows and macOS, and in a notebook.
CROWDED = """
import os, threading, msfeat.cli
del os.fork
threading.Thread(target=threading.Event().wait, daemon=True).start()
msfeat.cli.main()
"""
BLAS_THREADS = """
from threadpoolctl import threadpool_info
from msfeat.parallel.workers import open_workers
with open_workers(2) as workers:
    print(max(workers.map(lambda _: max(pool["num_threads"] for pool in threadpool_info()), range(4))))
"""


def workflow(bench):
    """Against the R workflow: MALDIquant and glmnet"""
    counts = bench.sizes.small, bench.sizes.large
    for count, targets in zip(counts, ((16, 6), (30, 15)), strict=True):
        peer = bench.peer(f"r-{count}", ["Rscript", bench.r_script], bench.inputs.sheet(count), tries=1)
        for command, target in zip(STUDY_COMMANDS, targets, strict=True):
            yield faster(f"`msfeat {command}`, {count:,} mzML", bench.study(command, count), "R", peer, target)
    for command in STUDY_COMMANDS:
        name, sheet = f"crowded-{command}", bench.inputs.sheet(count)
        cost = bench.measure(name, [sys.executable, "-c", CROWDED, command, sheet, "-o", bench.output(name)])
        work = f"`msfeat {command}` without `os.fork` and beside a thread, {count:,} mzML"
        yield faster(work, cost, "as usual", bench.study(command, count), 0.8)


def formats(bench):
    """Against a script of pyOpenMS, pybaselines and scikit-learn"""
    count = bench.sizes.small
    for kind in FORMATS:
        sheet, work = bench.inputs.sheet(count, kind), f"{count} {kind}"
        peer = bench.peer(f"python-{kind}-{count}", [sys.executable, HERE / "python_peer.py"], sheet)
        yield faster(f"`msfeat preprocess`, {work}", bench.study("preprocess", count, kind), "script", peer, 4)
        if kind == "mzML":
            alone = bench.writing("preprocess-one-job", "preprocess", sheet, "--jobs", 1)
            yield faster(f"`msfeat preprocess --jobs 1`, {work}", alone, "script", peer)


def solvers(bench):
    """Solvers, in processor seconds on one core"""
    from benchmarks.solvers import rows

    # In a process of its own, because adelie pins the one that imports it to a single core.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        measured = pool.submit(rows, bench.quick).result()
    for row in measured:
        ours, other = (Cost(row[key], row[key]) for key in ("msfeat_seconds", "peer_seconds"))
        if other.seconds is None:
            yield Line(row["work"], ours, row["peer"], note=row["note"])
        else:
            yield faster(row["work"], ours, row["peer"], other, row["target"], row["note"])


def _linked_folder(bench, count):
    """A folder with just the first `count` files."""
    folder = bench.output(f"files-{count}")
    remove(folder)
    folder.mkdir()
    for file in files_of(bench.inputs.sheet(count)):
        (folder / file.name).hardlink_to(file)
    return folder


def validation_of(bench, count):
    """A run folder, and a sheet of `count` spectra that it has not seen."""
    sheet = bench.inputs.sheet(bench.sizes.large)
    return bench.run_folder(bench.sizes.tiny), part_of(sheet, bench.sizes.tiny, count)


def _sized_commands(bench, count):
    sheet, run, draft = bench.inputs.sheet(count), bench.run_folder(count), f"init-{count}.csv"
    costs = {
        "init": bench.writing(draft, "init", _linked_folder(bench, count), tries=1),
        "check": bench.measure(f"check-{count}", [*MSFEAT, "check", sheet], tries=1),
        "predict": bench.writing(f"predict-{count}.csv", "predict", run, sheet, tries=1),
        "explore": bench.writing(f"explore-{count}", "explore", sheet, tries=1),
        "validate": bench.writing(f"validate-{count}", "validate", *validation_of(bench, count), tries=1),
        "report": bench.measure(f"report-{count}", [*MSFEAT, "report", run], tries=1),
    }
    return [Line(f"`msfeat {command}`, {count:,} mzML", cost) for command, cost in costs.items()]


def commands(bench):
    """Every other command"""
    sizes, sheet = bench.sizes, bench.inputs.sheet
    yield within("`msfeat --help`", bench.measure("help", [*MSFEAT, "--help"]), 0.3)
    run, file = bench.run_folder(sizes.small), files_of(sheet(sizes.large))[-1]
    yield within("`msfeat predict`, one file", bench.writing("predict-1.csv", "predict", run, file), 2)
    for kind in FORMATS:
        command = [*MSFEAT, "inspect", files_of(sheet(sizes.small, kind))[0]]
        yield Line(f"`msfeat inspect`, {kind}", bench.measure(f"inspect-{kind}", command))
    for command in STUDY_COMMANDS:
        yield Line(f"`msfeat {command}`, {sizes.tiny} mzML", bench.study(command, sizes.tiny))
    for count in (sizes.small, sizes.large):
        yield from _sized_commands(bench, count)
    for count in (sizes.tiny, sizes.small):
        options = "--subjects", count // 2, "--channels", sizes.channels, "--seed", SEED
        cost = bench.writing(f"simulate-{count}", "simulate", *options, tries=1)
        yield Line(f"`msfeat simulate`, {count} mzML", cost)
    for command in () if bench.quick else ("demo", "reproduce"):  # These have one size only.
        yield Line(f"`msfeat {command}`", bench.writing(command, command, tries=1))


def _option_values(bench):
    """The tallest peaks of a run stand in for calibrants and targets, and random proteins for a database."""
    with (bench.run_folder(bench.sizes.small) / "peaks.csv").open() as file:
        peaks = sorted((row for row in csv.DictReader(file) if not row["form"]), key=lambda row: -float(row["height"]))
    ions, fasta, rng = bench.output("ions.csv"), bench.output("proteins.fasta"), random.Random(SEED)
    ions.write_text("\n".join(["mz", *(row["mz"] for row in peaks[:8])]))
    sequences = ("".join(rng.choices("ACDEFGHIKLMNPQRSTVWY", k=rng.randrange(30, 400))) for _ in range(2000))
    fasta.write_text("".join(f">P{number}\n{sequence}\n" for number, sequence in enumerate(sequences)))
    values = {"--panel-size": 3, "--panel-mz": ",".join(row["mz"] for row in peaks[:3])}
    return values | {"--calibrants": ions, "--targets": ions, "--fasta": fasta}


def options(bench):
    """The options of `run`"""
    given = [*_option_values(bench).items(), ("--compare",)]
    for count in (bench.sizes.small, bench.sizes.large):
        for option in given:
            cost = bench.writing(f"run{option[0]}-{count}", "run", bench.inputs.sheet(count), *option, tries=1)
            yield faster(f"`msfeat run {option[0]}`, {count:,} mzML", cost, "without it", bench.study("run", count))


def _call(bench, name, count, kind="mzML"):
    key, sheets = f"call-{name}-{kind}-{count}", [bench.inputs.sheet(n, kind) for n in (bench.sizes.tiny, count)]
    run = bench.run_folder(count) if name in ("predict", "load") else "-"
    if name == "validate":
        run, sheets = validation_of(bench, count)[0], [validation_of(bench, n)[1] for n in (bench.sizes.tiny, count)]
    remove(bench.output(key))
    process = bench.once([sys.executable, "-m", "benchmarks.speed.calls", name, *sheets, run, bench.output(key)])
    remove(bench.output(key))
    work = f"`{name}().fit_transform`" if name in TRANSFORMERS else f"`msfeat.{name}`"
    return Line(f"{work}, {count:,} {kind}", bench.keep(key, replace(process, **json.loads(process.printed))))


def python(bench):
    """Python entry points: the time of the call alone, and the memory of its process"""
    for kind in ("Bruker", "text"):
        yield _call(bench, "read", bench.sizes.small, kind)
    for name in ("read", "check", "prepare", "explore", "run", "validate", "predict", "load", *TRANSFORMERS):
        for count in (bench.sizes.small, bench.sizes.large):
            yield _call(bench, name, count)
    threads = int(bench.once([sys.executable, "-c", BLAS_THREADS]).printed)
    yield Line("BLAS threads of each local worker", result=str(threads), target="1", met=threads == 1)


def scaling(bench):
    """Ten times the input"""
    small, large, channels = bench.sizes.small, bench.sizes.large, bench.sizes.channels
    for command in STUDY_COMMANDS:
        more, fewer = bench.study(command, large), bench.study(command, large // 10)
        yield tenfold(f"`msfeat {command}`, {large:,} mzML", more, f"{large // 10} mzML", fewer)
    for command in STUDY_COMMANDS:
        wide = bench.writing(f"{command}-wide", command, bench.inputs.sheet(small, "Bruker", 10 * channels))
        work = f"`msfeat {command}`, {small} Bruker of {10 * channels:,} channels"
        yield tenfold(work, wide, f"{channels:,} channels", bench.study(command, small, "Bruker"))


def cluster(bench):
    """Two Dask workers on this machine; cores and memory are the client's alone"""
    from distributed import LocalCluster

    quiet = {"dashboard_address": f"{LOOPBACK}:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=2, threads_per_worker=1, host=LOOPBACK, **quiet) as workers:

        def remote(command, count):
            options = bench.inputs.sheet(count), "--scheduler", workers.scheduler_address
            return bench.writing(f"cluster-{command}-{count}", command, *options)

        remote("run", 2 * bench.sizes.tiny)  # A standing cluster has its code loaded.
        for count in (bench.sizes.small, bench.sizes.large):
            for command in STUDY_COMMANDS:
                work = f"`msfeat {command} --scheduler`, {count:,} mzML"
                yield faster(work, remote(command, count), "local jobs", bench.study(command, count))


def archive(bench):
    """A hospital's archive"""
    sizes = bench.sizes

    def run(count):
        name = f"run-archive-{count}"
        try:
            cost = bench.writing(name, "run", bench.inputs.archive_sheet(count), tries=1)
            used = json.loads((bench.output(name) / "summary.json").read_text())["spectra"]
        finally:
            remove(bench.output(name))
        work = f"`msfeat run`, {count:,} Bruker of {sizes.archive_channels:,} channels"
        return Line(work, cost, target="in 4 GB", met=cost.peak_mb <= 4000, note=f"{used:,} spectra used")

    tenth, whole = run(sizes.archive // 10), run(sizes.archive)
    yield from (tenth, whole, tenfold(whole.work, whole.ours, "a tenth", tenth.ours))
