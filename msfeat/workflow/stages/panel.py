"""From the measurements and the recipe to a panel's inputs, and from the panel to its table."""

import numpy as np

from msfeat.arrays import Floats, Ints, group_means, row_blocks
from msfeat.dictionary.dictionary import Dictionary
from msfeat.dictionary.scale import mz_decimals
from msfeat.dictionary.targets import locate
from msfeat.errors import require
from msfeat.recipe import Recipe
from msfeat.saved.panel import PanelResult, SubjectAmounts, amount_headers, target_column
from msfeat.study.design import Design
from msfeat.tables import as_columns
from msfeat.validation.cutoff import predictive_values
from msfeat.validation.panel import MOST_MISSING, PanelLearner
from msfeat.validation.panel_estimate import EstimatedPanel
from msfeat.validation.scorer import Panel
from msfeat.workflow.stages.layout import Layout
from msfeat.workflow.stages.measure import Measured


def _named(listed: Floats, dictionary: Dictionary) -> Ints:
    """The molecule of each m/z, which may be that of any of its ions."""
    peak = locate(listed, dictionary)[1] if listed.size else np.zeros(0, int)
    molecule = dictionary.molecule[peak]
    for i, mz in enumerate(listed):
        closest = dictionary.peak_mz[np.abs(dictionary.peak_mz - mz).argmin()]
        require(peak[i] >= 0, f"panel.mz: the spectra have no peak at m/z {mz:g}. The nearest is at {closest:g}.")
        first = int(np.argmax(molecule == molecule[i]))
        require(first == i, f"panel.mz: m/z {listed[first]:g} and {mz:g} are one molecule. Leave one of them out.")
    return molecule


def _log2(measured: Measured) -> Floats:
    """Of the spectra that are kept, in blocks to spare memory."""
    kept, dictionary = np.flatnonzero(measured.cohort.kept), measured.dictionary
    log2 = np.empty((kept.size, dictionary.main.size))
    for rows in row_blocks(kept.size, measured.amounts.size):
        log2[rows] = dictionary.log2(measured.amounts[kept[rows]])
    return log2


def panel_learner(measured: Measured, layout: Layout, recipe: Recipe) -> PanelLearner:
    dictionary, s, outcome = measured.dictionary, recipe.panel, layout.design.outcome
    require(
        len(outcome.classes) == 2 or not (s.sensitivity or s.specificity or recipe.validation.prevalence),
        "A sensitivity, specificity or prevalence needs two classes. Leave it out, or name two with --classes.",
    )
    named = _named(np.array(s.mz, float), dictionary)
    allowed = ~dictionary.held
    for mz, usable in zip(s.mz, allowed[named], strict=True):
        require(
            usable, f"panel.mz: m/z {mz:g} lies on the flank of a peak that may be flattened, and cannot be measured."
        )
    for low, high, weight in recipe.features.prior_weights:
        allowed &= (weight > 0) | (dictionary.mz < low) | (dictionary.mz > high)
    count = np.union1d(np.flatnonzero(allowed), named).size
    require((s.size or 1) <= count, f"The panel needs {s.size or 1} molecules, but there are {count} to choose from.")
    log2, batches = _log2(measured), layout.removed
    missing = np.mean(log2 <= _floor(dictionary), axis=0)
    steady = (
        allowed & (missing <= MOST_MISSING) & (np.ptp(log2, axis=0) > 0) & (recipe.preprocess.normalization != "none")
    )
    means = group_means(log2, batches.subject)
    corrected = batches.corrected_means(log2) if batches.crossed else means
    return PanelLearner(
        means, corrected, np.flatnonzero(allowed), named, np.flatnonzero(steady), layout.design, s, missing
    )


def _floor(dictionary: Dictionary) -> Floats:
    """The log2 amount that each molecule is given at least."""
    return np.full(dictionary.main.size, -np.inf) if dictionary.logged else np.log2(dictionary.noise)


def _headers(dictionary: Dictionary) -> list[str]:
    return amount_headers(dictionary.mz, mz_decimals(dictionary.peaks.width_da))


def subject_amounts(measured: Measured) -> SubjectAmounts:
    """As measured, so that they hold nothing that was learned from the labels."""
    log2 = group_means(_log2(measured), measured.cohort.subject[measured.cohort.kept])
    return SubjectAmounts(
        tuple(_headers(measured.dictionary)), np.exp2(log2.clip(-120, 120, out=log2), out=log2).astype(np.float32)
    )


def panel_result(
    model: Panel, estimated: EstimatedPanel, dictionary: Dictionary, design: Design, recipe: Recipe
) -> PanelResult:
    """`model` is the panel as it is stored."""
    molecules, count, outcome = np.append(model.columns, model.references), model.references.size, design.outcome
    place = np.arange(molecules.size)
    table = {
        "mz": dictionary.mz[molecules],
        "role": np.where(place < model.columns.size, "marker", "reference"),
        "molecule": molecules + 1,
        "column": np.array(_headers(dictionary))[molecules],
    }
    for target, coefficients, intercept in zip(outcome.target_names, model.coefficients, model.intercepts, strict=True):
        table[target_column("coefficient", target, outcome)] = np.append(
            coefficients, np.full(count, -coefficients.sum() / max(count, 1))
        )
        table[target_column("intercept", target, outcome)] = np.full(place.size, intercept)
    table |= {
        "least_amount": np.exp2(_floor(dictionary)[molecules]),
        "chosen_outside_folds": place < len(recipe.panel.mz),
        "share_of_folds": np.append(estimated.again, np.full(count, np.nan)),
    }
    measures = predictive_values(estimated.measures, recipe.validation.prevalence)
    cut_off = outcome.threshold(design.y) if np.isnan(model.cut_off) else model.cut_off
    return PanelResult(as_columns(table), measures, cut_off)
