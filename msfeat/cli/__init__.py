"""The command line. Commands import what they need when they run, so that `--help` stays quick."""

import atexit
import gc
import io
import os
import sys

from msfeat.errors import InputError

BAD_INPUT = 2


def _skip_last_collection() -> None:
    # pyOpenMS would list every object that was not collected as a leak.
    if "pyopenms" not in sys.modules:
        gc.freeze()


def main() -> None:
    # msfeat runs its own threads; BLAS would only spend start-up time on a pool that is never used.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from msfeat.cli.commands import app

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # The collector's passes over the libraries' objects cost a tenth of a short command.
    gc.set_threshold(50_000)
    atexit.register(_skip_last_collection)
    try:
        app(prog_name="msfeat")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except OSError as error:
        print(f"Error: {error.filename or 'a file'}: {error.strerror or error}.", file=sys.stderr)
        sys.exit(BAD_INPUT)
