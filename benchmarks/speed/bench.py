"""Measure whole processes, and keep each measurement as JSON."""

import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import psutil

from benchmarks.speed.inputs import Inputs

HERE = Path(__file__).resolve().parent
MSFEAT = (sys.executable, "-m", "msfeat")
# The best of three, but no further try once a command has used this long. The same rule holds for peers.
TRIES, ENOUGH_SECONDS = 3, 15
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# Copied now, because starting a Dask cluster changes this process's settings for threads and malloc.
ENVIRONMENT = {key: value for key, value in os.environ.items() if key not in THREAD_LIMITS}


class CommandError(Exception):
    """A measured command failed."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float | None = None
    said_compiling: bool = False
    printed: str = ""

    @property
    def busy_cores(self):
        return self.cpu_seconds / self.seconds


def _peak_mb_together(stopwatch):
    """The resident memory of all that a command started, looked at a few times a second."""
    peak = 0
    while stopwatch.returncode is None:
        with suppress(psutil.Error):
            family = psutil.Process(stopwatch.pid).children(recursive=True)
            peak = max(peak, sum(member.memory_info().rss for member in family) / 1e6)
        time.sleep(0.25)
    return peak


def remove(path):
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


@dataclass
class Bench:
    """A measurement is taken once per invocation, however many groups show it."""

    work: Path
    inputs: Inputs
    r_script: Path | None
    quick: bool
    keep_peers: bool
    taken: dict[str, Cost] = field(default_factory=dict)

    @property
    def sizes(self):
        return self.inputs.sizes

    def output(self, name):
        (self.work / "outputs").mkdir(exist_ok=True)
        return self.work / "outputs" / name

    def once(self, command, env=None, cwd=HERE.parents[1]):
        """Thread limits of the calling shell are lifted, so that each side runs as it would for a user."""
        result = self.output("cost.json")
        command = list(map(str, command))
        with (
            subprocess.Popen(
                [sys.executable, "-IS", HERE / "stopwatch.py", result, *command],
                env=ENVIRONMENT | (env or {}),
                cwd=cwd,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            ) as process,
            ThreadPoolExecutor(1) as pool,
        ):
            together = pool.submit(_peak_mb_together, process)
            printed, said = process.communicate()
        if process.returncode:
            raise CommandError(f"{' '.join(command)} failed:\n{said[-3000:]}")
        cost = Cost(**json.loads(result.read_text()), said_compiling="Compiling" in said, printed=printed)
        return replace(cost, peak_mb=max(cost.peak_mb, together.result()))

    def measure(self, name, command, tries=TRIES):
        """The best try, each with `output(name)` removed first. A first try that compiled does not count."""
        if name in self.taken:
            return self.taken[name]

        def fresh():
            remove(self.output(name))
            return self.once(command)

        first = fresh()
        costs = [fresh() if first.said_compiling else first]
        while len(costs) < (1 if self.quick else tries) and sum(c.seconds for c in costs) < ENOUGH_SECONDS:
            costs.append(fresh())
        return self.keep(name, min(costs, key=lambda cost: cost.seconds))

    def keep(self, name, cost):
        self._stored(name).parent.mkdir(exist_ok=True)
        self._stored(name).write_text(json.dumps(asdict(cost), indent=1))
        self.taken[name] = cost
        print(f"  {name}: {cost.seconds:.2f} s", file=sys.stderr, flush=True)
        return cost

    def _stored(self, name):
        return self.work / "measurements" / f"{name}.json"

    def peer(self, name, program, sheet, tries=TRIES):
        if self.keep_peers and self._stored(name).exists():
            return Cost(**json.loads(self._stored(name).read_text()))
        return self.measure(name, [*program, sheet, self.output(name)], tries)

    def writing(self, name, *arguments, tries=TRIES):
        """An msfeat command that takes `-o`."""
        return self.measure(name, [*MSFEAT, *arguments, "-o", self.output(name)], tries)

    def study(self, command, count, kind="mzML"):
        """`msfeat run` or `msfeat preprocess`, with default settings."""
        return self.writing(f"{command}-{kind}-{count}", command, self.inputs.sheet(count, kind))

    def run_folder(self, count):
        self.study("run", count)
        return self.output(f"run-mzML-{count}")
