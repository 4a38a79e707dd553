"""The traps. Each turns a subject's `exposure`, about 0 for controls and 1 for cases, into something technical."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks.traps.lab import OWN_SD, POINTS, PROTEINS, SPOT_SD, Draft, write_spectra, write_table
from msfeat.arrays import Floats

Setter = Callable[[Draft, Floats, Generator], None]


@dataclass(frozen=True)
class Trap:
    """A `twofold` exposure is 0 or 1. A `graded` trap has an exposure that can be made weaker or independent."""

    set_up: Setter
    write: Callable[[Draft, Path, Generator], Path]
    cases: int = 30
    controls: int = 30
    twofold: bool = False
    graded: bool = True
    covariates: tuple[str, ...] = ()


def knob(name: str, usual: float, exposed: float, **others: float) -> Setter:
    def set_up(draft: Draft, exposure: Floats, rng: Generator) -> None:
        geometric = usual > 0 and exposed > 0
        draft.knobs[name] = usual * (exposed / usual) ** exposure if geometric else usual + (exposed - usual) * exposure
        draft.knobs |= {other: np.full(exposure.size, value) for other, value in others.items()}

    return set_up


def _touch(draft: Draft, by: Floats, rng: Generator, share: float = 0.3) -> None:
    """Move a share of the proteins by about 1.5 SD for each unit of `by`."""
    draft.log_amounts += by[:, None] * rng.normal(0, 0.5, PROTEINS) * (rng.random(PROTEINS) < share)


def undeclared(replicates: int) -> Setter:
    def set_up(draft: Draft, exposure: Floats, rng: Generator) -> None:
        draft.replicates[:], draft.declared = replicates, False

    return set_up


def _times(minutes: Floats) -> np.ndarray:
    return np.array([(datetime(2020, 3, 2, 8) + timedelta(minutes=float(at))).isoformat() for at in minutes])


def drift(draft: Draft, exposure: Floats, rng: Generator) -> None:
    """The exposed are measured later, on an instrument that wanders and has one sudden change."""
    place = np.argsort(np.argsort(exposure))
    draft.columns["time"] = _times(place)
    _touch(draft, rng.normal(0, place.size**-0.5, place.size).cumsum()[place] + place / place.size, rng)
    _touch(draft, (place > rng.uniform(0.2, 0.8) * place.size) * 1.0, rng, 0.1)


def short_runs(draft: Draft, exposure: Floats, rng: Generator) -> None:
    """The classes take turns in runs of ten, on an instrument that wanders quickly."""
    turn = np.empty(draft.y.size)
    for side in (0, 1):
        turn[draft.y == side] = 2 * (np.arange(np.sum(draft.y == side)) // 10) + side
    place = np.argsort(np.argsort(turn + rng.random(turn.size)))
    draft.columns["run_order"] = place + 1
    for _ in range(3):
        _touch(draft, rng.normal(0, 0.25, place.size).cumsum()[place], rng)


def dates_in_one_batch(draft: Draft, exposure: Floats, rng: Generator) -> None:
    day = 2 * exposure.astype(int) + rng.integers(2, size=exposure.size)
    draft.columns |= {"batch": np.full(day.size, "lab1"), "time": _times(1440 * day + rng.uniform(0, 400, day.size))}
    for each in range(4):
        _touch(draft, (day == each) * 1.0, rng)


def grouped(column: str) -> Setter:
    def set_up(draft: Draft, exposure: Floats, rng: Generator) -> None:
        draft.columns[column] = np.where(exposure, "north", "south")
        draft.columns.setdefault("batch", np.arange(exposure.size) % 3)
        _touch(draft, exposure, rng)

    return set_up


def plates(draft: Draft, exposure: Floats, rng: Generator) -> None:
    """Three replicates on 12 plates; each lies on the half that suits its subject's exposure, or anywhere."""
    draft.replicates[:] = 3
    half = np.where(
        rng.random(draft.subject.size) < 0.8, exposure[draft.subject], rng.integers(2, size=draft.subject.size)
    )
    draft.spot_columns["plate"] = plate = 6 * half.astype(int) + rng.integers(6, size=half.size)
    draft.spot_effects = (
        rng.normal(0, 0.3, (12, PROTEINS)) + (np.arange(12) > 5)[:, None] * rng.normal(0, 0.2, PROTEINS)
    )[plate]


def age(draft: Draft, exposure: Floats, rng: Generator) -> None:
    draft.columns["age"] = (50 + 12 * exposure).round()
    _touch(draft, exposure + 0.15 * exposure**2, rng)


def inflammation(draft: Draft, exposure: Floats, rng: Generator) -> None:
    draft.columns["crp"] = np.exp(1.2 * exposure).round(2)
    _touch(draft, exposure, rng)


def spread(draft: Draft, exposure: Floats, rng: Generator) -> None:
    draft.log_amounts += exposure[:, None] * rng.normal(0, 2 * OWN_SD, draft.log_amounts.shape)


def one_against_four(draft: Draft, exposure: Floats, rng: Generator) -> None:
    draft.replicates = np.where(exposure, 1, 4)
    draft.knobs["spot_sd"] = np.full(exposure.size, 3 * SPOT_SD)


TRAPS = {
    "undeclared 16 x 6": Trap(undeclared(6), write_spectra, 8, 8, graded=False),
    "undeclared 30 x 2": Trap(undeclared(2), write_spectra, 15, 15, graded=False),
    "peaks 10% wider": Trap(knob("width", 1, 1.1), write_spectra),
    "other point spacing": Trap(knob("points", POINTS, 0.55 * POINTS), write_spectra, twofold=True),
    "measured later": Trap(drift, write_spectra),
    "dates within one batch": Trap(dates_in_one_batch, write_spectra, twofold=True),
    "1 replicate against 4": Trap(one_against_four, write_spectra, 15, 35, twofold=True),
    "age, in a table": Trap(age, write_table, covariates=("age",)),
    "rows 1.15 times larger": Trap(knob("gain", 1, 1.15), write_table),
    "twice the spread": Trap(spread, write_table, 20, 100, twofold=True),
    "15% empty cells against 5%": Trap(knob("empty", 0.05, 0.15), write_table, twofold=True),
    "two sites": Trap(grouped("batch"), write_table, twofold=True),
    "replicates across plates": Trap(plates, write_table, twofold=True),
    "another operator": Trap(grouped("operator"), write_table, twofold=True),
    "classes in runs of ten": Trap(short_runs, write_table, graded=False),
    "logarithms, all raised": Trap(knob("gain", 1, 1.3, logged=1), write_table),
    "weaker, with a detection limit": Trap(knob("gain", 1, 0.7, limit=200), write_table),
    "weaker, with a limit that falls with mass": Trap(knob("gain", 1, 0.7, limit=200, limit_power=-1), write_table),
    "each peak's lowest 15% empty against 5%": Trap(knob("lowest", 0.05, 0.15), write_table, 50, 50, twofold=True),
    "a skewed covariate": Trap(inflammation, write_table, 50, 50, covariates=("crp",)),
    "skewed peaks": Trap(knob("skew", 0, 0.15), write_spectra),
    "focused on light ions": Trap(knob("focus", 0, 0.2), write_spectra),
    "heavy ions favoured": Trap(knob("tilt", 0, 0.5), write_spectra),
    "bent calibration": Trap(knob("shift", 0, 900), write_spectra),
    "fewer laser shots": Trap(knob("noise", 1, 2), write_spectra),
    "twice the background": Trap(knob("background", 1, 2), write_spectra),
    "stronger, on a tiring detector": Trap(knob("gain", 1, 1.5, ceiling=20_000), write_spectra),
    "much stronger, on a detector near its limit": Trap(
        knob("gain", 1, 2.5, ceiling=10_000, knee=3), write_spectra, twofold=True
    ),
}
