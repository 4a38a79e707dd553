"""The command line. Commands import what they need when they run, so that `--help` stays quick."""

import atexit
import gc
import glob
import io
import os
import sys
from itertools import pairwise

from msfeat.errors import InputError
from msfeat.lazy import start_quickly

BAD_INPUT = 2
# With these options, the command decides for itself which processes it needs.
OWN_WORKERS = ("--jobs", "--scheduler", "--help", "-h")


def _skip_last_collection() -> None:
    # pyOpenMS would list every object that was not collected as a leak.
    if "pyopenms" not in sys.modules:
        gc.freeze()


def expanded(arguments: list[str]) -> list[str]:
    """Do for `~`, `*` and `?` what Windows shells leave to the program.

    Click's own way would read plate1.csv for `plate[1].csv`, and take a regular expression for a wildcard.
    """
    result = []
    for before, argument in pairwise(["", *arguments]):
        path = os.path.expanduser(argument)  # noqa: PTH111
        is_pattern = before != "--subject" and ("*" in path or "?" in path)
        result += (is_pattern and sorted(glob.glob(path.replace("[", "[[]"), recursive=True))) or [path]  # noqa: PTH207
    return result


def main() -> None:
    # msfeat runs its own threads; BLAS would only spend start-up time on a pool that is never used.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    start_quickly()
    if sys.argv[1:2] in (["run"], ["preprocess"]) and not any(word.startswith(OWN_WORKERS) for word in sys.argv):
        from msfeat.parallel.interpreters import start_early

        for _ in range(1 + (sys.argv[1] == "run")):
            start_early("msfeat.dictionary.cohort")
    from msfeat.cli.commands import app

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    atexit.register(_skip_last_collection)
    try:
        app(expanded(sys.argv[1:]) if sys.platform == "win32" else None, prog_name="msfeat")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except OSError as error:
        from msfeat.io.source import cause_of

        print(f"Error: {error.filename or 'a file'}: {cause_of(error)}", file=sys.stderr)
        sys.exit(BAD_INPUT)
