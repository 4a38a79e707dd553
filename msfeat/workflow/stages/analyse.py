"""The whole analysis of a study, in memory."""

import platform
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np

from msfeat import __version__
from msfeat.biomarkers.candidates import Evidence
from msfeat.dictionary.cohort import DOUBLE_CELLS
from msfeat.notes import Note, warn
from msfeat.parallel.workers import Workers
from msfeat.preprocess.cohort import Cohort
from msfeat.preprocess.store import content_key
from msfeat.saved.analysis import Analysis, Counts, Provenance
from msfeat.saved.predictor import Predictor
from msfeat.study.rows import Study
from msfeat.validation.findings import Finding, Verdict
from msfeat.validation.verdict import permutation_verdict
from msfeat.workflow.stages.background import check_background
from msfeat.workflow.stages.calibrate import calibrate
from msfeat.workflow.stages.classify import AUDIT, assess, fit_classifier, resolved
from msfeat.workflow.stages.compare import Comparison
from msfeat.workflow.stages.equalize import equalized
from msfeat.workflow.stages.exhibits import exhibits
from msfeat.workflow.stages.flattening import held_notes
from msfeat.workflow.stages.freeze import freeze
from msfeat.workflow.stages.handling import handling_warning
from msfeat.workflow.stages.layout import lay_out_run
from msfeat.workflow.stages.markers import gather_evidence, list_markers
from msfeat.workflow.stages.measure import Measured
from msfeat.workflow.stages.molecules import describe_molecules
from msfeat.workflow.stages.overview import overview
from msfeat.workflow.stages.panel import panel_result, subject_amounts
from msfeat.workflow.stages.quality_of_run import quality_of_run
from msfeat.workflow.stages.sample_size import advise_sample_size
from msfeat.workflow.stages.selection import Selection
from msfeat.workflow.stages.suspects import run_order
from msfeat.workflow.stages.target_tests import compare_targets
from msfeat.workflow.stages.targets import measure_targets
from msfeat.workflow.stages.within_kinds import kind_notes, with_kinds

MOST = 0.5


def _warnings(background: Finding, verdict: Verdict, evidence: Evidence) -> list[Note]:
    notes = [warn("audit", "background", background.text)] * (background.state == "warning")
    if verdict.kind == "signal" and (share := evidence.tests.changed_share) > MOST:
        text = (
            f"Most of the spectrum changes ({share:.0%} of the common molecules). Amounts are relative to the largest "
            "set of molecules that move alike, so one that seems to fall may only have risen less."
        )
        notes.append(warn("markers", "most change", text))
    within_kinds = np.any([part.molecules for part in evidence.parts], axis=0)
    if (evidence.supported & ~within_kinds).any() and verdict.kind == "no_signal":
        text = "Some molecules are supported although the classifier finds no signal; treat them with care."
        notes.append(warn("markers", "markers without signal", text))
    return [*notes, *kind_notes(evidence)]


def _provenance(study: Study, cohort: Cohort) -> Provenance:
    libraries = {name: version(name) for name in ("numpy", "scipy", "numba")}
    return Provenance(
        input="peaks" if cohort.plan.centroided else "profile",
        run_order_known=bool(np.isfinite(run_order(cohort)[cohort.kept]).all()),
        sheet=study.source.name,
        sheet_sha256=study.sha256,
        spectra_sha256=content_key(cohort.digests),
        versions={"msfeat": __version__, "python": platform.python_version()} | libraries,
    )


def _beside(call: Callable[[], Any], measured: Measured, workers: Workers) -> Callable[[], Any]:
    """Start a stage that the next ones do not need. A large study has no memory for two at once."""
    return workers.meanwhile(call) if measured.amounts.size <= DOUBLE_CELLS else call


def analyse(selection: Selection, measured: Measured, workers: Workers) -> tuple[Analysis, Predictor]:
    calibrated = calibrate(measured, [row for row, _ in selection.left_out], selection.recipe.markers.calibrants)
    unequalized, layout = lay_out_run(selection, calibrated.measured, workers)
    cohort, design, measured = measured.cohort, layout.design, equalized(unequalized, layout)
    recipe = resolved(selection.recipe, cohort.plan, design.outcome)
    workers.idle()
    classifier = fit_classifier(measured, layout, recipe, workers)
    performance = assess(classifier, cohort, layout, recipe, workers)
    headline = performance.measures[design.outcome.measure].value
    verdict = layout.verdict or permutation_verdict(design, classifier.test.p_value, headline)
    described = _beside(
        lambda: (*quality_of_run(selection, measured, design), overview(measured, layout, selection.left_out)),
        measured,
        workers,
    )
    evidence = gather_evidence(measured, layout, classifier, recipe, workers)
    evidence = with_kinds(evidence, unequalized, layout, recipe, workers)
    frozen = _beside(partial(freeze, classifier, measured, recipe, verdict.kind), measured, workers)
    background = check_background(measured, classifier, evidence, (recipe.seed, AUDIT), workers)
    batches, paired = int(layout.batches.batch.max()) + 1, design.pair is not None
    markers = list_markers(evidence, measured, classifier, recipe)
    markers, recipe = describe_molecules(markers, evidence, measured, classifier, recipe, selection.references, workers)
    if path := recipe.markers.targets:
        # A listed ion is measured in every organism.
        listed = calibrated.measured if measured.dictionary.peaks.families else measured
        targets = measure_targets(listed, path)
        table = compare_targets(targets, listed, layout, evidence.tests.log_scale, recipe, workers)
        markers = replace(markers, targets=table, target_amounts=targets.amount_table(cohort))
    handling = [handling_warning(one, design.outcome, performance) for one in markers.handling]
    advice, sample_size = advise_sample_size(markers, performance, design)
    comparison = Comparison(selection.study, measured, layout, classifier, recipe, workers)
    quality, quality_notes, overall = described()
    analysis = Analysis(
        recipe=recipe,
        provenance=_provenance(selection.study, cohort),
        outcome=design.outcome,
        counts=Counts(len(design), int(cohort.kept.sum()), batches, paired, design.adjustment.names),
        verdict=verdict,
        performance=performance,
        markers=replace(markers, calibrants=calibrated.table),
        overview=overall,
        findings=(*layout.findings, background),
        notes=(
            *layout.notes,
            *handling,
            *cohort.notes,
            *selection.notes,
            *calibrated.notes,
            *_warnings(background, verdict, evidence),
            *held_notes(measured.dictionary),
            *quality_notes,
            *advice,
        ),
        panel=panel_result(classifier.final.panel_scorer, classifier.panel, measured.dictionary, design, recipe),
        amounts=subject_amounts(measured),
        comparison=comparison.table(evidence.supported) if recipe.validation.compare else {},
        sample_size=sample_size,
        quality=quality,
    )
    analysis = replace(analysis, exhibits=exhibits(analysis, selection.study, measured, layout, evidence))
    return analysis, frozen()
