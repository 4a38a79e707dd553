"""One study of one trap, and what msfeat makes of it."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.random import Generator

from benchmarks.traps import real
from benchmarks.traps.kinds import TRAPS, Trap
from benchmarks.traps.lab import draft_study, write_spectra
from msfeat.arrays import Floats, Ints
from msfeat.dictionary.dictionary import Dictionary
from msfeat.errors import InputError
from msfeat.parallel.workers import Workers
from msfeat.recipe import Recipe
from msfeat.study.reading import read_for
from msfeat.validation.settings import ValidationSettings
from msfeat.validation.verdict import permutation_verdict
from msfeat.workflow.options import recipe_with
from msfeat.workflow.stages.classify import make_learner, resolved, weakest_test
from msfeat.workflow.stages.equalize import equalized
from msfeat.workflow.stages.layout import Layout, lay_out
from msfeat.workflow.stages.markers import molecule_tests
from msfeat.workflow.stages.measure import Measured, cache_folder, measure
from msfeat.workflow.stages.selection import select_rows

MARKERS, EFFECT_SD, MATCH_PPM = 5, 1.2, 2500
# The SD of a graded exposure about its class's 0 or 1, and the share of a twofold one that is swapped.
STRENGTHS = {"whole": (0.1, 0.0), "overlap": (0.8, 0.2), "weak": (1.6, 0.35)}
# Neither the verdict nor the supported list depends on what is left out here.
RECIPE = Recipe(validation=ValidationSettings(folds=2, repeats=1, inner_folds=2, subsamples=2))
REAL = {name: Trap(lambda *_: None, write_spectra, twofold="spacing" in name) for name in real.SHEETS}


@dataclass(frozen=True)
class Trial:
    """`strength` is a key of STRENGTHS, or "independent": that study is as large as an "overlap" one is worth.

    `size` multiplies the trap's numbers of subjects.
    """

    trap: str
    strength: str
    markers: int
    seed: int
    size: float = 1.0


def _exposure(y: Ints, strength: str, twofold: bool, rng: Generator) -> Floats:
    sd, swapped = STRENGTHS[strength]
    return np.abs(y - (rng.random(y.size) < swapped)) * 1.0 if twofold else y + rng.normal(0, sd, y.size)


def _subjects(trap: Trap, strength: str, rng: Generator) -> tuple[Ints, Floats]:
    y = rng.permutation(np.repeat([1, 0], [trap.cases, trap.controls]))
    exposure = _exposure(y, strength.replace("independent", "overlap"), trap.twofold, rng)
    if strength != "independent":
        return y, exposure
    worth = 1 - np.corrcoef(y, exposure)[0, 1] ** 2
    y = rng.permutation(np.repeat([1, 0], np.rint(worth * np.array([trap.cases, trap.controls])).astype(int)))
    return y, rng.permutation(exposure)[: y.size]


@contextmanager
def audited(sheet: Path, seed: int, covariates: tuple[str, ...] = ()) -> Iterator[tuple[Measured, Layout, Recipe]]:
    """The first half of a run."""
    recipe = recipe_with({"recipe": RECIPE, "covariates": covariates, "seed": seed})
    selection = select_rows(read_for(sheet, recipe.study), recipe)
    with cache_folder(None, None) as cache:
        measured = measure(selection.study, recipe, cache, Workers())
        layout = lay_out(selection, measured)
        yield measured, layout, resolved(selection.recipe, measured.cohort.plan, layout.design.outcome)


def permutation_p(measured: Measured, layout: Layout, recipe: Recipe) -> float:
    return weakest_test(make_learner(measured, layout, recipe)[0], layout, recipe, Workers()).p_value


def supported(measured: Measured, layout: Layout, recipe: Recipe) -> Ints:
    """The molecules that a run would support."""
    if layout.verdict:
        return np.zeros(0, int)
    return np.flatnonzero(molecule_tests(measured, layout, recipe, Workers())[1].q_value <= recipe.markers.q_threshold)


def count(listed: Ints, dictionary: Dictionary, planted: Floats, fwhm_da: Floats | float = 0.0) -> dict[str, int]:
    """A molecule is true if one of its ions lies on a marker: in real spectra that may be a doubly charged ion."""
    on_marker = np.abs(dictionary.peak_mz[:, None] - planted) < np.maximum(1e-6 * MATCH_PPM * planted, fwhm_da / 2)
    match = (listed[:, None] == dictionary.molecule) @ on_marker
    return {"found": int(match.any(axis=0).sum()), "false": int((~match.any(axis=1)).sum())}


def write_trial(trial: Trial, folder: Path) -> tuple[Path, Floats, Floats | float]:
    """The sheet; and the m/z of the markers, with their widths if they lie in real spectra."""
    trap, seed = (TRAPS | REAL)[trial.trap], (trial.seed, zlib.crc32(trial.trap.encode()))
    sized = replace(trap, cases=round(trial.size * trap.cases), controls=round(trial.size * trap.controls))
    y, exposure = _subjects(sized, trial.strength, np.random.default_rng((*seed, 0)))
    rng = np.random.default_rng((*seed, 1))
    if trial.trap in REAL:
        return real.write_real(trial.trap, y, exposure, trial.markers, folder, rng)
    draft = draft_study(y, trial.markers, EFFECT_SD, rng)
    trap.set_up(draft, exposure, rng)
    return trap.write(draft, folder, rng), draft.mz[draft.markers], 0.0


def run_trial(trial: Trial) -> dict[str, object]:
    """The verdict and the supported list of `msfeat.run`, from those of its stages on which they depend."""
    with TemporaryDirectory() as folder:
        sheet, *planted = write_trial(trial, Path(folder))
        try:
            with audited(sheet, trial.seed, (TRAPS | REAL)[trial.trap].covariates) as (measured, layout, recipe):
                study = equalized(measured, layout), layout, recipe
                verdict = layout.verdict or permutation_verdict(layout.design, permutation_p(*study))
                counts = count(supported(*study), measured.dictionary, *planted)
        except InputError as error:
            return vars(trial) | {"verdict": "stopped", "found": 0, "false": 0, "adjusted_for": str(error)}
    return vars(trial) | {"verdict": verdict.kind, **counts, "adjusted_for": ", ".join(layout.design.adjustment.names)}
