"""The marker tests without the classifier: as they are, with each correction removed, and as a plain t-test."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from scipy.stats import ttest_ind

from msfeat.arrays import Bools, Floats
from msfeat.biomarkers import association, discovery, shadows
from msfeat.dictionary.dictionary import Dictionary
from msfeat.parallel.workers import Workers
from msfeat.recipe import Recipe
from msfeat.study.reading import read_for
from msfeat.workflow.stages.equalize import without_mass_bias
from msfeat.workflow.stages.layout import Layout, lay_out
from msfeat.workflow.stages.markers import molecule_tests
from msfeat.workflow.stages.measure import Measured, measure
from msfeat.workflow.stages.selection import select_rows

SUPPORTED, PLAIN = "supported", "plain t-test"


def _no_shift(_: association.Comparison, difference: Floats) -> tuple[Floats, Floats]:
    return np.zeros((len(difference), 1)), np.zeros(len(difference))


# What to replace, and by what. The first kind changes the statistics of the shuffles, which take the time.
_BEFORE_SHUFFLES = {
    "without moderation": (association, "variance_prior", lambda *_: (0.0, 0.0)),
    "without the common shift": (association.Comparison, "common_shift", _no_shift),
    "without shared factors": (association, "count_factors", lambda *_: 0),
}
REMOVED = _BEFORE_SHUFFLES | {
    "without the plain statistic": (association, "_combined", lambda _, adjusted: adjusted),
    "without the cap": (association, "MAX_SHARPENING", 1e9),
    "with the hits in the null": (discovery, "MOST_HITS", -1),
    "without shadows": (shadows, "LEAK_SHARE", [0.0] * len(shadows.LEAK_SHARE)),
    "without the bound on leaks": (shadows, "LEAK_SE", 1e9),
    "without the margin": (discovery, "MARGINS", (1.0, 1.0)),
}


def _q_values(measured: Measured, layout: Layout, recipe: Recipe) -> Iterator[tuple[str, Floats]]:
    permuted, known = association._permuted_z, {}

    def once(comparison: association.Comparison, task: tuple[int, tuple[int, ...]]) -> Floats:
        if task not in known:
            known[task] = permuted(comparison, task)
        return known[task]

    with patch.object(association, "_permuted_z", once):
        levels, tests = molecule_tests(measured, layout, recipe, Workers())
    yield SUPPORTED, tests.q_value
    case = layout.design.y == 1
    yield PLAIN, discovery.benjamini_hochberg(np.nan_to_num(ttest_ind(levels[case], levels[~case]).pvalue, nan=1))
    for name, replacement in REMOVED.items():
        shuffles = permuted if name in _BEFORE_SHUFFLES else once
        with patch.object(*replacement), patch.object(association, "_permuted_z", shuffles):
            yield name, molecule_tests(measured, layout, recipe, Workers())[1].q_value


def marker_lists(sheet: Path, seed: int) -> tuple[Dictionary, dict[str, Bools]]:
    """The molecules of a study of two classes, and which of them each list holds. The first is that of `msfeat run`."""
    recipe = Recipe(seed=seed)
    selection = select_rows(read_for(sheet, recipe.study), recipe)
    with TemporaryDirectory() as cache:
        measured = measure(selection.study, recipe, Path(cache), Workers())
        layout = lay_out(selection, measured)
        measured = without_mass_bias(measured, layout)
    limit = recipe.markers.q_threshold if layout.verdict is None else -1
    return measured.dictionary, {name: q <= limit for name, q in _q_values(measured, layout, recipe)}
