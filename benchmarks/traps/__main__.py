"""`python -m benchmarks.traps`: false alarms without markers, and finds with them."""

import argparse
import os
from multiprocessing import Pool

import pandas as pd

from benchmarks.traps.kinds import TRAPS
from benchmarks.traps.totals import report
from benchmarks.traps.trial import MARKERS, REAL, STRENGTHS, Trial, run_trial


def plan(names: list[str], null: int, marked: int, first: int, size: float) -> list[Trial]:
    """Studies without a marker take the strengths in turn."""
    strengths = list(STRENGTHS)
    trials = [Trial(name, strengths[i % 3], 0, first + i, size) for name in names for i in range(null)]
    graded = [name for name in names if (TRAPS | REAL)[name].graded]
    sides = ("overlap", "independent")
    seeds = range(first, first + marked)
    return trials + [Trial(name, side, MARKERS, seed, size) for name in graded for side in sides for seed in seeds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", default=[""], help="parts of the traps' names")
    parser.add_argument("--null", type=int, default=40, help="studies of each trap without a marker")
    parser.add_argument("--marked", type=int, default=10, help="pairs of studies with markers")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--size", type=float, default=1, help="times as many subjects, which shows a bias sooner")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--csv", help="write every study's result here")
    given = parser.parse_args()
    known = [*TRAPS, *(REAL if "MSFEAT_TEST_DATA" in os.environ and given.size <= 1 else ())]
    names = [name for name in known if any(part in name for part in given.only)]
    trials = plan(names, given.null, given.marked, given.first_seed, given.size)
    with Pool(given.workers) as pool:
        rows = pd.DataFrame(pool.map(run_trial, trials, chunksize=4))
    if given.csv:
        rows.to_csv(given.csv, index=False)
    print(report(rows))


if __name__ == "__main__":
    main()
