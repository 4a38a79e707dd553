"""`python -m benchmarks.quality.stages [STUDIES]`: four stages as a scale, and as unordered classes."""

import sys

import numpy as np
import pandas as pd

import msfeat
from benchmarks.traps.lab import OWN_SD, draft_study
from benchmarks.traps.trial import RECIPE
from msfeat.arrays import Floats

STAGES, SUBJECTS, MARKERS, FIRST_SEED = ("I", "II", "III", "IV"), 80, 5, 1000
# A marker's level in each stage, and the SD between its lowest and highest.
COURSES = {
    "even steps": ((0, 1 / 3, 2 / 3, 1), 1.4),
    "one jump after I": ((0, 1, 1, 1), 1.2),
    "only in II": ((0, 1, 0, 0), 1.2),
    "no marker": ((0, 0, 0, 0), 0.0),
}


def cohort(
    seed: int, subjects: int, effect_sd: float, course: tuple[float, ...] = COURSES["even steps"][0]
) -> tuple[pd.DataFrame, Floats]:
    """A peak table, and the markers' m/z."""
    rng, stage = np.random.default_rng(seed), np.arange(subjects) % len(STAGES)
    draft = draft_study(0 * stage, MARKERS, 0, rng)
    effects = effect_sd * OWN_SD * rng.choice([-1, 1], MARKERS)
    draft.log_amounts[:, draft.markers] += np.outer(np.array(course)[stage], effects)
    amounts = pd.DataFrame(draft.spot_amounts(rng).round(2), columns=draft.mz.round(2))
    return draft.sheet().assign(label=np.array(STAGES)[stage]).join(amounts), draft.mz[draft.markers].round(2)


def trial(course: str, kind: str, seed: int) -> dict[str, object]:
    levels, effect_sd = COURSES[course]
    table, markers = cohort(seed, SUBJECTS, effect_sd, levels)
    found = msfeat.run(table, recipe=RECIPE.overridden({"study": {"outcome": kind}}), jobs=1)
    true = found.candidates.query("supported").mz.isin(markers) & (effect_sd > 0)
    steps = found.predictions.predicted.map(STAGES.index) - found.predictions.label.map(STAGES.index)
    counts = {"signal": found.verdict == "signal", "found": true.sum(), "false": (~true).sum()}
    return {"course": course, "as": kind, **counts, "right": (steps == 0).mean(), "within one": (abs(steps) < 2).mean()}


if __name__ == "__main__":
    seeds = range(FIRST_SEED, FIRST_SEED + int([*sys.argv[1:], 20][0]))
    rows = [trial(course, kind, seed) for course in COURSES for kind in ("stages", "classes") for seed in seeds]
    print(pd.DataFrame(rows).groupby(["course", "as"], sort=False).mean().round(2).to_string())
