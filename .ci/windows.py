"""Use the installed msfeat as on a lab's Windows PC. Usage: python .ci/windows.py FOLDER FOLDER_ON_ANOTHER_DRIVE"""

import csv
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
import time
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from msfeat.io.output.folder import output_folder
from msfeat.io.output.tables import write_csv
from msfeat.parallel.workers import open_workers

PROGRAM = Path(sys.executable).with_name("msfeat.exe")
TUTORIAL = Path(__file__).absolute().parents[1] / "docs" / "tutorial.md"
SMALL_STUDY = (
    "--subjects 24 --new-subjects 16 --replicates 1 --channels 4000 --proteins 40 --markers 3 --effect-sd 3 "
    "--clear-markers"
)
DEMO = Path("msfeat-demo")
# A name that the Western code page lacks, which is that of redirected output.
BEYOND_CODE_PAGE = "Aβ 血清"


def msfeat(line: str, status: int = 0) -> str:
    """Run a command, and return all that it printed."""
    start = time.monotonic()
    done = subprocess.run([PROGRAM, *shlex.split(line)], capture_output=True, encoding="locale")
    said = done.stdout + done.stderr
    assert done.returncode == status and "Traceback" not in said, f"msfeat {line}: status {done.returncode}\n{said}"
    print(f"{time.monotonic() - start:5.0f} s  msfeat {line}".encode("ascii", "backslashreplace").decode())
    return said


def rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def demo_and_rerun() -> None:
    assert "Found 5 of 5 planted markers" in msfeat("demo")
    assert {row["alignment_group"] for row in rows(DEMO / "qc.csv")} == {"1"}
    first = (DEMO / "candidates.csv").read_bytes()
    msfeat("demo --jobs 1")
    assert (DEMO / "candidates.csv").read_bytes() == first


def work_is_shared() -> None:
    with open_workers(2) as workers:
        assert workers.interpreters.each([os.getpid])[0].result() != os.getpid()


def open_result_is_named_before_the_work() -> None:
    with (DEMO / "results.xlsx").open("rb"):
        said = msfeat("demo", status=2)
    assert "results.xlsx (open in another program)" in said and "Simulating" not in said, said


def second_writer_is_refused() -> None:
    with output_folder(DEMO, "report", update=True):
        assert "another msfeat run is writing" in msfeat("demo", status=2)


def virus_scanner_is_waited_for() -> None:
    with output_folder("scanned") as staging:
        write_csv(staging / "a.csv", {"a": [1]})
        threading.Timer(1, (staging / "a.csv").open("rb").close).start()
    assert rows(Path("scanned/a.csv")) == [{"a": "1"}]


def tutorial() -> None:
    msfeat(f"simulate -o simulated {SMALL_STUDY}")
    for sheet, study in (("samples.csv", "discovery"), ("new_samples.csv", "validation")):
        for row in rows(Path("simulated", sheet)):
            Path(study, row["label"]).mkdir(parents=True, exist_ok=True)
            shutil.copy(Path("simulated", row["file"]), Path(study, row["label"]))
    commands = re.findall(r"(?m)^msfeat ([^#\n]+)", TUTORIAL.read_text(encoding="utf-8").replace("\\\n", ""))
    for line in commands:
        if "assay.csv" in line:
            names = ["subject", *(row["column"] for row in rows(Path("results/panel.csv")))]
            cells = [names, *([row[name] for name in names] for row in rows(Path("validated/subject_amounts.csv")))]
            Path("assay.csv").write_text("".join(",".join(row) + "\n" for row in cells))
        msfeat(line)
    assert json.loads(Path("results/summary.json").read_bytes())["verdict"] == "signal"


def wildcards_and_any_name() -> None:
    msfeat(rf"predict results 'validation\case\*.mzML' -o '{BEYOND_CODE_PAGE}\scores.csv'")
    scores = rows(Path(BEYOND_CODE_PAGE, "scores.csv"))
    assert [row["status"] for row in scores] == ["ok"] * len(os.listdir("validation/case"))  # noqa: PTH208
    # Neither of these is a wildcard, though both would match a file.
    Path("S001 plate1.csv").touch()
    assert "plate[1].csv: no such file" in msfeat("check 'S001 plate[1].csv'", status=2)
    msfeat("init discovery -o by_pattern.csv --subject S[0-9]*")
    assert len({row["subject"] for row in rows(Path("by_pattern.csv"))}) == 24


def other_drive(there: Path) -> None:
    """Also the work that pyOpenMS does, which loads its data files by a narrow path."""
    msfeat(f"init discovery -o '{there / 'samples.csv'}'")
    assert all(Path(row["file"]).is_absolute() for row in rows(there / "samples.csv"))
    (fasta := there / "proteins.fasta").write_text(">angiotensin II\nDRVYIHPF\n", encoding="utf-8")
    msfeat(f"run '{there / 'samples.csv'}' -o '{there / 'results'}' --positive case --fasta '{fasta}'")
    ours, theirs = ([row["mz"] for row in rows(folder / "results/candidates.csv")] for folder in (Path(), there))
    assert ours[0] == theirs[0]
    msfeat(f"preprocess discovery/samples.csv -o '{there / 'processed'}' --format mzml")


def nothing_is_left_behind(*folders: Path) -> None:
    patterns = (".msfeat/lock", ".msfeat/new", ".msfeat/old", ".msfeat/current", ".[0-9]*-*")
    left = [path for folder in folders for pattern in patterns for path in folder.rglob(pattern)]
    assert not left, left


def main(first: str, second: str) -> None:
    with (
        TemporaryDirectory(prefix="Jürgen ", dir=first) as here,
        TemporaryDirectory(prefix=BEYOND_CODE_PAGE, dir=second) as there,
        chdir(here),
    ):
        assert Path(here).drive != Path(there).drive, "Name folders on two drives."
        virus_scanner_is_waited_for()
        work_is_shared()
        demo_and_rerun()
        open_result_is_named_before_the_work()
        second_writer_is_refused()
        tutorial()
        wildcards_and_any_name()
        other_drive(Path(there))
        nothing_is_left_behind(Path(here), Path(there))
    print("All passed.")


if __name__ == "__main__":
    main(*sys.argv[1:])
