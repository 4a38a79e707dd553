"""Studies of many small classes, as peak tables: python -m benchmarks.speed.classes [time | nulls]"""

import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import msfeat
from msfeat.io.output.tables import write_csv
from msfeat.recipe import Recipe
from msfeat.validation.settings import ValidationSettings

SIZES = ((20, 5), (50, 10), (100, 10), (200, 10))
NULL_SIZES, NULL_STUDIES = ((20, 5), (30, 3), (14, 4)), 150
# Neither setting bears on the verdict or on the marker tests.
CHEAP = Recipe(validation=ValidationSettings(repeats=1, subsamples=2))


def write_table(path, classes, each, peaks=300, effect_sd=1.0, seed=0):
    """Each class differs in a tenth of the peaks. Subjects are in random order. Returns log amounts and classes."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(classes), each))
    own = effect_sd * rng.normal(size=(classes, peaks)) * (rng.random((classes, peaks)) < 0.1)
    x = own[y] + rng.normal(size=(y.size, peaks))
    mz = 2000 + np.cumsum(rng.uniform(30, 80, peaks))
    sheet = {"subject": [f"S{i}" for i in range(y.size)], "label": [f"strain {i}" for i in y]}
    amounts = {f"{at:.1f}": column for at, column in zip(mz, 1000 * np.exp(0.4 * x.T), strict=True)}
    write_csv(path, sheet | {"order": np.arange(y.size)} | amounts)
    return x, y


def ridge_accuracy(x, y):
    from sklearn.linear_model import RidgeClassifierCV
    from sklearn.model_selection import cross_val_score

    return cross_val_score(RidgeClassifierCV(np.logspace(0, 4, 5)), x, y, cv=5).mean()


def timed(folder):
    print("| Classes x subjects | Processor seconds | Verdict | Accuracy | Ridge |\n|---|---|---|---|---|")
    for classes, each in SIZES:
        x, y = write_table(folder / "table.csv", classes, each)
        start = time.process_time()
        found = msfeat.run(folder / "table.csv", folder / f"run-{classes}", jobs=1)
        seconds, accuracy = time.process_time() - start, found.summary["accuracy"]
        print(f"| {classes} x {each} | {seconds:.1f} | {found.verdict} | {accuracy:.3f} | {ridge_accuracy(x, y):.3f} |")


def nulls(folder):
    counts = Counter()
    for seed in range(NULL_STUDIES):
        write_table(folder / "table.csv", *NULL_SIZES[seed % len(NULL_SIZES)], peaks=60, effect_sd=0, seed=seed)
        found = msfeat.run(folder / "table.csv", recipe=CHEAP, jobs=1)
        counts[found.verdict] += 1
        counts["with a supported molecule"] += bool(found.analysis.markers.supported)
    print(f"Of {NULL_STUDIES} null studies:", ", ".join(f"{count} {name}" for name, count in counts.items()))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        {"time": timed, "nulls": nulls}[sys.argv[1] if sys.argv[1:] else "time"](Path(scratch))
