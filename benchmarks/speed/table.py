"""Rows with their targets, and the Markdown that shows them."""

import os
import platform
import shutil
import subprocess
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from msfeat.parallel.workers import available_cores

PACKAGES = "msfeat numpy scipy numba scikit-learn pandas pyopenms pybaselines celer adelie distributed"
R_VERSIONS = (
    'cat("R", format(getRversion())); for (p in c("MALDIquant", "MALDIquantForeign", "glmnet")) '
    'if (nzchar(system.file(package = p))) cat(",", p, format(packageVersion(p)))'
)
METHOD = (
    "Times are wall-clock, for the whole process, with compiled code cached and a fresh output folder: the "
    "best of up to three tries, fewer for slow commands. Cores are processor time over wall-clock time. "
    "MB is the peak of all its processes together."
)


@dataclass(frozen=True)
class Line:
    """A row of the table. `ours` and `other` are a Cost each; `met` is None where there is no target."""

    work: str
    ours: object = None
    against: str = ""
    other: object = None
    result: str = ""
    target: str = ""
    met: bool | None = None
    note: str = ""

    def cells(self):
        met = {None: "", True: "yes", False: "**no**"}[self.met]
        cells = {"Work": self.work, **_cost_cells(self.ours, "Seconds", "Cores", "Peak MB")}
        cells |= {"Against": self.against, **_cost_cells(self.other, "Its seconds", "Its cores", "Its MB")}
        return cells | {"Result": self.result, "Target": self.target, "Met": met, "Note": self.note}


def _cost_cells(cost, *headers):
    if cost is None:
        return dict.fromkeys(headers, "")
    seconds = f"{cost.seconds:.3g}" if cost.seconds < 100 else f"{cost.seconds:,.0f}"
    peak = "" if cost.peak_mb is None else f"{cost.peak_mb:,.0f}"
    return dict(zip(headers, (seconds, f"{cost.busy_cores:.1f}", peak), strict=True))


def faster(work, ours, against, other, at_least=None, note=""):
    ratio = other.seconds / ours.seconds
    target, met = ("", None) if at_least is None else (f"{at_least}x", bool(ratio >= at_least))
    return Line(work, ours, against, other, f"{ratio:.2f}x as fast", target, met, note)


def within(work, ours, seconds):
    return Line(work, ours, target=f"under {seconds} s", met=ours.seconds < seconds)


def tenfold(work, ours, against, other):
    ratio = ours.seconds / other.seconds
    return Line(work, ours, against, other, f"{ratio:.1f}x as long", "at most 11x", ratio <= 11)


def machine():
    """The hardware and the versions, as two sentences."""
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    memory_gb = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e9
    installed = {one.name.lower(): one.version for one in distributions()}
    versions = [f"Python {platform.python_version()}"]
    versions += [f"{name} {installed[name]}" for name in PACKAGES.split() if name in installed]
    if shutil.which("Rscript"):
        versions.append(subprocess.check_output(["Rscript", "-e", R_VERSIONS], text=True))
    hardware = f"{next(names, platform.machine())}, {available_cores()} cores, {memory_gb:.0f} GB"
    return f"{hardware}, {platform.system()}. {', '.join(versions)}."


def _table(rows):
    headers = [header for header in rows[0] if any(row[header] for row in rows)]
    lines = [headers, ["---"] * len(headers), *([row[header] for header in headers] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def markdown(groups, sizes):
    """`groups` are as stored: a title, the machine and the rows' cells."""
    machines = list(dict.fromkeys(group["machine"] for group in groups))
    parts = [f"{METHOD} Spectra have {sizes.channels:,} channels unless a row says otherwise."]
    parts += machines if len(machines) == 1 else []
    for group in groups:
        parts += [f"### {group['title']}", *[group["machine"]] * (len(machines) > 1), _table(group["rows"])]
    verdicts = [row["Met"] for group in groups for row in group["rows"] if row["Met"]]
    return "\n\n".join([*parts, f"{verdicts.count('yes')} of {len(verdicts)} targets are met."])
