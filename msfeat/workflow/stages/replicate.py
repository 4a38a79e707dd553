"""A discovery's markers in a new cohort, each under the test that found it."""

from collections.abc import Iterator

import numpy as np

from msfeat.arrays import Bools, Floats, Ints, codes, group_means
from msfeat.biomarkers.discovery import discover
from msfeat.biomarkers.effects import estimate_effects
from msfeat.biomarkers.replication import effect_table, replication_table
from msfeat.dictionary.dictionary import Dictionary
from msfeat.dictionary.kinds import above_floor, counterparts
from msfeat.parallel.workers import Workers
from msfeat.preprocess.align import nearest
from msfeat.saved.analysis import Analysis
from msfeat.tables import Columns, take
from msfeat.workflow.stages.classify import TESTS
from msfeat.workflow.stages.equalize import equalized
from msfeat.workflow.stages.layout import Layout
from msfeat.workflow.stages.measure import Measured


def is_assay(discovery: Analysis, dictionary: Dictionary) -> bool:
    return dictionary.main.size < discovery.markers.molecules["mz"].size


def positions(discovery: Analysis, dictionary: Dictionary) -> Ints:
    """Where each molecule that was measured stands among the discovery's."""
    return nearest(discovery.markers.molecules["mz"], dictionary.mz)


def _listed(discovery: Analysis, dictionary: Dictionary, panel: bool) -> Columns:
    """The discovery's supported molecules, and those of its panel; if they were measured."""
    known = discovery.markers.molecules
    measures = np.isin(np.arange(known["mz"].size), positions(discovery, dictionary))
    # A discovery that supported nothing still shows what its model leaned on.
    wanted = known["supported"] | (known["in_panel"] & (panel or not known["supported"].any()))
    listed = take({"tested_in": np.full(wanted.size, "")} | known, wanted & measures)
    if is_assay(discovery, dictionary):
        # So few molecules show no kinds.
        listed["tested_in"] = np.full(listed["mz"].size, "")
    return take(listed, np.lexsort((-listed["statistic"], listed["q_value"])))


def _tested(discovery: Analysis, listed: Columns, measured: Measured, layout: Layout, workers: Workers) -> Columns:
    """The effect and the p-value of each listed molecule."""
    measured, s = equalized(measured, layout), discovery.recipe.markers
    dictionary, design = measured.dictionary, layout.design
    spectra, means = measured.amounts[measured.cohort.kept], layout.removed.corrected_means
    levels, seed = means(dictionary.levels(spectra)), (discovery.recipe.seed, TESTS)
    factors = s.shared_factors and not is_assay(discovery, dictionary)
    tests = discover(levels, measured.subject_amounts, dictionary, design, s.permutations, seed, workers, factors)
    log2 = means(dictionary.log2(spectra)) - tests.log_scale[:, None] / (1 if dictionary.logged else np.log(2))
    effects = estimate_effects(log2, design, design.outcome.effect_unit(design.y))
    place = nearest(dictionary.mz, listed["mz"])
    own = take(design.outcome.effect_columns(log2, design.y, design.clear), place)
    found = effect_table(listed, place, effects, design.outcome) | {"p_value": tests.p_value[place]} | own
    return {name: np.where(dictionary.held[place], np.nan, values) for name, values in found.items()}


def _kinds(discovery: Analysis, measured: Measured, layout: Layout) -> Iterator[tuple[str, Bools, Layout]]:
    """The discovery's kinds that can be tested here, by name, with their members and their layout."""
    assert discovery.amounts is not None
    names, kind = discovery.overview.kinds, layout.kinds.kind
    new: Floats = group_means(measured.dictionary.log2(measured.amounts), measured.cohort.subject)
    heights = above_floor(np.vstack([np.log2(discovery.amounts.values), new]))
    then, now = group_means(heights[: names.size], codes(names)), group_means(heights[names.size :], kind)
    for name, one in zip(np.unique(names).tolist(), counterparts(then, now).tolist(), strict=True):
        if one >= 0 and (own := layout.parts.get(one) if kind.any() else layout):
            yield name, kind == one, own


def replicate_markers(
    discovery: Analysis, measured: Measured, layout: Layout, panel: bool, workers: Workers
) -> Columns:
    """A marker of one kind of spectrum is tested in that kind. If too few of it are here, its numbers are NaN."""
    listed = _listed(discovery, measured.dictionary, panel)
    within = listed["tested_in"]
    found = _tested(discovery, listed, measured, layout, workers)
    found = {name: np.where(within == "", values, np.nan) for name, values in found.items()}
    for name, members, own in _kinds(discovery, measured, layout) if any(within) else ():
        if name in within:
            there = _tested(discovery, listed, measured.select(members), own, workers)
            found = {key: np.where(within == name, there[key], values) for key, values in found.items()}
    return replication_table(listed, found, layout.verdict is None)
