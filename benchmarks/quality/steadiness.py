"""How far one subject less moves the peaks and the supported list: `python -m benchmarks.quality.steadiness SHEET`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import msfeat
from msfeat.arrays import Bools, Floats
from msfeat.recipe import Recipe
from msfeat.validation.settings import ValidationSettings

QUICK = Recipe(validation=ValidationSettings(repeats=1, permutations=39, subsamples=10))
# In peak widths: how far a peak may move and be the same.
SAME_PEAK, SAME_MARKER = 0.1, 0.5
# A molecule that stays under twice the usual threshold has only crossed the line.
NEAR_Q = 0.2
# Which of `_lists` is looked for in which.
COMPARISONS = {
    "peaks kept": (0, 0, SAME_PEAK),
    "supported kept": (1, 1, SAME_MARKER),
    "supported nearly kept": (1, 2, SAME_MARKER),
}


def _lists(sheet: pd.DataFrame, cache: str) -> tuple[Floats, Floats, Floats]:
    """The peaks, the supported molecules and those that nearly are, each as rows of m/z and width."""
    found = msfeat.run(sheet, recipe=QUICK, jobs=1, cache=cache)
    peaks, molecules = found.peaks, found.table("molecules")
    width = (peaks.mz_high - peaks.mz_low).to_numpy()
    lists = peaks.mz, molecules.mz[molecules.supported], molecules.mz[molecules.q_value <= NEAR_Q]
    return tuple(np.column_stack([mz, np.interp(mz, peaks.mz, width)]) for mz in lists)


def _partnered(one: Floats, other: Floats, widths: float) -> Bools:
    return (np.abs(one[:, :1] - other[:, 0]) < widths * one[:, 1:]).any(axis=1)


def _shares(whole: tuple[Floats, ...], fewer: tuple[Floats, ...]) -> list[float]:
    """For each comparison, the share of both runs' entries that has a partner in the other run."""
    return [
        np.append(_partnered(whole[own], fewer[other], widths), _partnered(fewer[own], whole[other], widths)).mean()
        for own, other, widths in COMPARISONS.values()
    ]


def main(path: Path, drops: int = 8) -> None:
    sheet = pd.read_csv(path, dtype=str)
    sheet["file"] = [str(path.parent.resolve() / name) for name in sheet.file]
    with TemporaryDirectory() as cache:
        whole = _lists(sheet, cache)
        print(f"{len(whole[0])} peaks; supported: {np.sort(whole[1][:, 0]).round().tolist()}")
        dropped = np.random.default_rng(0).choice(sheet.subject.unique(), drops, replace=False)
        shares = [_shares(whole, _lists(sheet[sheet.subject != subject], cache)) for subject in dropped]
    for name, values in zip(COMPARISONS, np.array(shares).T, strict=True):
        print(f"{name}: mean {values.mean():.2f}, each {values.round(2).tolist()}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
