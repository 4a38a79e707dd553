"""Test a run's model and markers in a new cohort, with the audit and the adjustment of a run."""

from dataclasses import replace

import numpy as np

from msfeat.arrays import Floats, first_codes, group_means
from msfeat.dictionary.normalize import with_trend
from msfeat.notes import Note
from msfeat.outcomes.measures import Estimate, Uncertainty
from msfeat.parallel.workers import Workers
from msfeat.saved.analysis import Analysis, Counts
from msfeat.saved.predictor import Predictor
from msfeat.saved.validation import Shift, Tested, Validated
from msfeat.study.design import Design
from msfeat.study.nuisances import Nuisance
from msfeat.tables import Columns, from_rows, take
from msfeat.validation.clinical import at_own_share, calibration_slope, decision_curve
from msfeat.validation.cutoff import predictive_values
from msfeat.validation.findings import Verdict
from msfeat.workflow.stages.equalize import with_common_limit, without_mass_bias
from msfeat.workflow.stages.external import External
from msfeat.workflow.stages.layout import Layout, lay_out
from msfeat.workflow.stages.measure import Measured, qc_table
from msfeat.workflow.stages.panel import subject_amounts
from msfeat.workflow.stages.replicate import is_assay, positions, replicate_markers
from msfeat.workflow.stages.scoring import cohort_shift, range_notes, score_subjects
from msfeat.workflow.stages.selection import Selection
from msfeat.workflow.stages.suspects import MASS_BIAS

COMPARED = ("ion_current", "peaks", "snr", "width", "shift_ppm", "spacing_ppm", "replicate_correlation")


def _with_mass_bias(design: Design, measured: Measured) -> Design:
    """A run would normalize this bias away. A locked model cannot, so its performance is adjusted for it."""
    trend = with_trend(measured.dictionary.normalization, measured.dictionary.peaks.mz)
    if trend is None or design.confounded:
        return design
    slopes = group_means(trend.fit(measured.amounts)[:, 1:], measured.cohort.subject)
    return replace(design, nuisances=(*design.nuisances, Nuisance(MASS_BIAS, slopes)))


def _performance(scores: Floats, design: Design, threshold: float, prevalence: float | None) -> Tested:
    outcome, given = design.outcome, (scores, design.y, threshold, Uncertainty(), design.clear)
    measures, curves = outcome.measures(*given), outcome.curves(*given)
    # What has a sensitivity is the probability of one event.
    if "sensitivity" in measures:
        measures["calibration_slope"] = calibration_slope(scores[0], design.targets[0] > 0)
        curves["decision"] = decision_curve(scores, design, prevalence)
    if prevalence:
        measures = predictive_values(measures, prevalence)
        curves["calibration"] = outcome.curves(at_own_share(scores, design, prevalence), *given[1:])["calibration"]
    return Tested(measures, threshold, outcome.performance(scores, design.y) if design.nuisances else np.nan, curves)


def _verdict(layout: Layout, found: Estimate, claimed: Estimate) -> Verdict:
    design, outcome = layout.design, layout.design.outcome
    if lack := outcome.shortfall(design.y):
        return Verdict("too_small", f"It has only {lack}.")
    if layout.verdict:
        return layout.verdict
    told = f"In {len(design)} new subjects the {outcome.measure_name} is {found.value:.2f}"
    if found.high < outcome.chance > 0:
        return Verdict("no_signal", f"{told}, which is worse than chance. Check that the outcomes are not reversed.")
    if not found.low > outcome.chance:
        room = f" The discovery's {claimed.value:.2f} is {'' if claimed.value > found.high else 'not '}ruled out."
        return Verdict("no_signal", f"{told}, which is not clearly better than chance.{room}")
    gap = "less than" if claimed.value > found.high else "more than" if claimed.value < found.low else "in line with"
    return Verdict("signal", f"{told}: better than chance, and {gap} the {claimed.value:.2f} of the discovery.")


def _medians(qc: Columns) -> dict[str, float]:
    known = {name: qc[name][~qc["excluded"] & np.isfinite(qc[name])] for name in COMPARED if name in qc}
    return {name: float(np.median(values)) for name, values in known.items() if values.any()}


def _shift(discovery: Analysis, model: Predictor, new: External, qc: Columns) -> Shift:
    before, now = _medians(discovery.overview.qc), {} if is_assay(discovery, model.dictionary) else _medians(qc)
    rows = [{"measure": name, "discovery": before[name], "validation": now[name]} for name in before if name in now]
    moved = cohort_shift(model, new.judged)
    mz, numbers = model.dictionary.mz, positions(discovery, model.dictionary) + 1
    molecules = {"mz": mz, "molecule": numbers, "shift_sd": moved.molecules} if moved.molecules.size else {}
    return Shift(moved.sd, moved.counts, from_rows(rows), molecules)


def _claimed(discovery: Analysis, panel: bool) -> dict[str, Estimate]:
    if not panel:
        return discovery.performance.measures
    if discovery.panel:
        return discovery.panel.measures
    return {discovery.outcome.measure: Estimate(discovery.performance.panel_performance)}


def confirm(
    discovery: Analysis, model: Predictor, selection: Selection, new: External, panel: bool, workers: Workers
) -> Validated:
    measured, cohort = new.measured, new.measured.cohort
    layout = lay_out(selection, measured, model.outcome)
    measured = with_common_limit(measured, layout)
    levelled = without_mass_bias(measured, layout)
    design = layout.design if levelled is measured else _with_mass_bias(layout.design, measured)
    scores, predictions = score_subjects(model, new.judged, panel)
    used = first_codes([*predictions["subject"].tolist(), *cohort.subjects])[scores.shape[1] :]
    performance = _performance(scores[:, used], design, model.cut_off(panel), discovery.recipe.validation.prevalence)
    claimed, measure = _claimed(discovery, panel), design.outcome.measure
    notes = [*layout.notes, *range_notes(model, new.judged, validating=True), *cohort.notes, *selection.notes]
    if discovery.verdict.kind != "signal":
        text = f"The verdict of the discovery was {discovery.verdict.kind}, so its own figure was no finding."
        notes.append(Note("general", text, warning=True))
    qc = qc_table(cohort, selection.left_out)
    batches, paired = int(layout.batches.batch.max()) + 1, design.pair is not None
    return Validated(
        discovery=discovery,
        sheet=selection.study.source.name,
        sheet_sha256=selection.study.sha256,
        panel=panel,
        assay=is_assay(discovery, model.dictionary),
        counts=Counts(len(design), int(cohort.kept.sum()), batches, paired, design.adjustment.names),
        verdict=_verdict(layout, performance.measures[measure], claimed[measure]),
        claimed=claimed,
        performance=performance,
        shift=_shift(discovery, model, new, qc),
        subjects=take(predictions, used) | {"y": design.y, "group": design.outcome.groups(design.y)[0]},
        markers=replicate_markers(discovery, new.measured, layout, panel, workers),
        predictions=predictions,
        qc=qc,
        subject_amounts=subject_amounts(new.measured).table(take(predictions, used)),
        findings=tuple(layout.findings),
        notes=tuple(notes),
    )
