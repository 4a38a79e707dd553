"""A panel of a few molecules, measured against a few reference molecules, from one set of training subjects."""

from dataclasses import dataclass

import numpy as np

from msfeat.arrays import Bools, Floats, Ints
from msfeat.models.ridge import ridge_coefficients, unit_scale
from msfeat.study.design import Design
from msfeat.validation.contenders import centered
from msfeat.validation.features import enough_of
from msfeat.validation.nested import Tuned
from msfeat.validation.scorer import Panel, ratios
from msfeat.validation.settings import PanelSettings

SIZES = (1, 2, 3, 4, 5, 6, 8, 12)
# References come from this many times their number of the least variable molecules.
REFERENCE_CHOICE = 4
# A spectrum that lacks a reference has no score, so the references together are missing from this share at most.
MOST_MISSING = 0.015
# The prior on the coefficients is worth this many subjects. It keeps them finite, and hardly shrinks them.
PRIOR_SUBJECTS = 1.0
# That of a molecule which the sparse model did not select, as a share of the strongest.
LEAST_STRENGTH = 1e-3


@dataclass(frozen=True, eq=False)
class PanelLearner:
    """Subjects x molecules of log2 amounts, as `measured` and `corrected` for batches that replicates show.

    The `allowed` molecules may be chosen as markers, the `named` ones must be, and the `steady` may be references.
    `missing` is the share of the spectra that lack each molecule.
    """

    measured: Floats
    corrected: Floats
    allowed: Ints
    named: Ints
    steady: Ints
    design: Design
    settings: PanelSettings
    missing: Floats | float = 0.0

    @property
    def size(self) -> int | None:
        """None if held-out subjects are to decide it."""
        return self.settings.size or self.named.size or None

    @property
    def sizes(self) -> list[int]:
        return sorted(size for size in {*SIZES, self.size or 1} if size >= self.named.size)


def _forward(x: Floats, y: Floats, forced: int, count: int, credit: Floats) -> list[int]:
    """Forward selection for all targets at once, after the first `forced` columns.

    The first pick is the best alone. Later gains are weighed by each column's `credit`, since among many small gains
    the largest is often chance, or that of a molecule which only shares a factor with a marker.
    """
    z = x * unit_scale(x) / np.sqrt(len(x))
    products, left, errors = z.T @ y, np.sum(z**2, axis=0), np.sum(y**2, axis=0) + 1e-12
    chosen: list[int] = []
    basis = np.zeros((len(x), 0))
    for step in range(min(count, x.shape[1])):
        explained = (products**2 / errors / left.clip(1e-6)[:, None]).clip(max=1 - 1e-9)
        gain = -np.log1p(-explained).sum(axis=1) * (left > 1e-6) * (credit if step else 1)
        gain[chosen] = -1
        chosen.append(best := step if step < forced else int(gain.argmax()))
        new = (z[:, best] - basis @ (z[:, best] @ basis)) / np.sqrt(max(left[best], 1e-6))
        basis, of_x, of_y = np.column_stack([basis, new]), new @ z, new @ y
        products, left, errors = products - np.outer(of_x, of_y), left - of_x**2, (errors - of_y**2).clip(1e-12)
    return chosen


def _references(steady: Floats, missing: Floats, most: int) -> list[int]:
    """The columns of normalized log amounts whose mean varies least, and so best stands in for the normalization."""
    calm = np.argsort(steady.var(axis=0), kind="stable")[: REFERENCE_CHOICE * most]
    values = steady[:, calm] - steady[:, calm].mean(axis=0)
    chosen: list[int] = []
    total, least = np.zeros((len(steady), 1)), np.inf
    for count in range(1, min(most, calm.size) + 1):
        spread = np.sum((total + values) ** 2, axis=0) / count**2
        spread[chosen] = np.inf
        spread[missing[calm] + missing[calm[chosen]].sum() > MOST_MISSING] = np.inf
        if spread.min() >= least:
            break
        chosen.append(int(spread.argmin()))
        total, least = total + values[:, chosen[-1:]], spread.min()
    return calm[chosen].tolist()


def fit_panels(learner: PanelLearner, train: Bools, sparse: Tuned) -> list[Panel]:
    """A panel for each of the learner's sizes, by least squares. Its scores lie around 0, uncalibrated.

    Markers come from the training set's `sparse` model, unless that has too few for a given size.
    """
    adjustment, named = learner.design.adjustment.select(train), learner.named
    y = centered(learner.design.targets.T[train], adjustment)
    measured, rows = learner.measured, np.flatnonzero(train)
    pool = np.intersect1d(sparse.molecules, learner.allowed)
    if np.union1d(pool, named).size < (learner.size or 1):
        pool = learner.allowed
    pool = np.append(named, np.setdiff1d(pool, named))
    strength = np.bincount(sparse.molecules + 1, sparse.strength, measured.shape[1] + 1)[1:][pool]
    credit = (strength / (strength.max() or 1) + LEAST_STRENGTH) ** 2
    pooled = centered(learner.corrected[np.ix_(rows, pool)], adjustment)
    markers = pool[_forward(pooled, y, named.size, learner.sizes[-1], credit)]
    steady = np.setdiff1d(learner.steady, markers[: learner.size])
    missing = np.broadcast_to(learner.missing, measured.shape[1])[steady]
    references = steady[_references(measured[np.ix_(enough_of(rows), steady)], missing, learner.settings.references)]
    x = centered(ratios(learner.corrected, markers, references)[train], adjustment)
    center = ratios(measured, markers, references)[train].mean(axis=0)
    panels = []
    for size in np.minimum(learner.sizes, markers.size):
        own = ridge_coefficients(x[:, :size], y, 1.0, [PRIOR_SUBJECTS / size])[0].T
        panels.append(Panel(markers[:size], own, -own @ center[:size], center[:size], references=references))
    return panels
