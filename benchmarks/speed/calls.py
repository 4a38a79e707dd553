"""Time one Python entry point: python -m benchmarks.speed.calls NAME FEW SHEET RUN_FOLDER OUTPUT

Prints the wall-clock and processor seconds of the call alone. Imports and the loading of compiled code
are paid before, by the same call on the small sheet FEW.
"""

import json
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

import msfeat
from benchmarks.speed.inputs import files_of
from msfeat import preprocess

FILTERS = ("VarianceStabilizer", "Smoother", "BaselineRemover", "Normalizer")
TRANSFORMERS = (*FILTERS, "Preprocessor")


def _read(files):
    return [msfeat.read(file)[0] for file in files]


def call(name, sheet, run_folder, output):
    """The call, with its input at hand."""
    if name in TRANSFORMERS:
        spectra = _read(files_of(sheet))
        data = np.array([spectrum.intensity for spectrum in spectra]) if name in FILTERS else spectra
        return partial(getattr(preprocess, name)().fit_transform, data)
    if name == "read":
        return partial(_read, files_of(sheet))
    arguments = {"prepare": (sheet, output), "predict": (run_folder, sheet), "load": (run_folder,)}
    arguments["validate"] = run_folder, sheet
    return partial(getattr(msfeat, name), *arguments.get(name, (sheet,)))


def main(name, few, sheet, run_folder, output):
    call(name, few, run_folder, output / "few")()
    work = call(name, sheet, run_folder, output / "all")
    start, cpu_start = time.perf_counter(), time.process_time()
    work()
    print(json.dumps({"seconds": time.perf_counter() - start, "cpu_seconds": time.process_time() - cpu_start}))


if __name__ == "__main__":
    main(sys.argv[1], *map(Path, sys.argv[2:]))
