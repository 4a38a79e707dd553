"""Every nuisance that the sheet or the files record, or that can be measured. A new one needs an entry here."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from msfeat.arrays import Floats, Ints, codes, first_codes, group_means
from msfeat.dictionary.normalize import with_trend
from msfeat.io.sheets.numerals import to_number
from msfeat.preprocess.cohort import Cohort
from msfeat.study.batches import Batches, date_groups
from msfeat.study.dates import iso_times
from msfeat.study.design import Design
from msfeat.study.nuisances import Nuisance
from msfeat.validation.audit import LEANING_P, Suspect, association_p
from msfeat.workflow.stages.absences import share_at_limit, telling_peaks
from msfeat.workflow.stages.kinds import KIND, Kinds
from msfeat.workflow.stages.measure import Measured
from msfeat.workflow.stages.saturation import Saturation, strength_of
from msfeat.workflow.stages.shape import peak_shapes

# The sheet's further columns that say how a sample was measured, by their letters.
ORDER_HEADER = re.compile(r"(run|injection|acquisition|measurement)?order")
DATE_HEADER = re.compile(
    r"(?!.*(birth|diagnos|death|follow|surg|onset|admi|relaps|event|candidate|update|validate)).*(date|timestamp).*"
    r"|(run|acquisition|measurement)?day|(acquisition|measurement)time|(acquired|measured)(on|at)?"
)
TECHNICAL_HEADER = re.compile(
    r"(batch|plate|target|chip|site|cent(er|re)|lab|laboratory|instrument|machine|device|operator|technician"
    r"|matrix|(matrix|reagent)?lot|run|session)(id|no|nr|number|name)?"
)
# Differences between outcomes below these move no molecule noticeably.
MATERIAL_WIDTH, MATERIAL_SPACING, MATERIAL_INTENSITY = 0.01, 0.02, 0.03
MATERIAL_SHAPE_PERCENT, MATERIAL_SHIFT_PPM, MATERIAL_REPLICATES = 1.0, 20.0, 0.25
# A covariate that correlates less than this with its own normal scores is skewed, and may act through either.
SKEWED, MIN_DISTINCT = 0.97, 10
# Groupings are crossed if their cells then hold this many spectra.
CELL_SPECTRA = 10
MISSING_PEAKS, INTENSITY = "share of missing peaks", "total intensity"
MASS_BIAS, MATERIAL_BIAS_PERCENT = "bias towards heavy ions", 3.0
LOAD, DILUTED = "load on the detector", "Dilute the samples until no peak is flattened, and measure them again."
# Correction and adjustment leave part of the tallest peaks' fall. From this one on, that can pass for a marker.
HOPELESS_FALL = 0.2
CLIPPING, MATERIAL_CLIPPING = "clipping of tall peaks", 0.1
AT_RANDOM = "Measure samples of every outcome again, {}, in random order."
SAME_METHOD = AT_RANDOM.format("on one instrument with one method")


def acquisition_times(cohort: Cohort) -> list[str]:
    """For every spectrum, from its file or else from the sheet; ISO, or empty."""
    columns = [iso_times(cells) for cells in cohort.columns(DATE_HEADER).values()]
    typed = max([*columns, [""] * len(cohort.rows)], key=lambda times: len("".join(times)))
    return [record.acquired or cell for record, cell in zip(cohort.records, typed, strict=True)]


def run_order(cohort: Cohort) -> Floats:
    """Each spectrum's place in the run, from the sheet's order column or the times; NaN if unknown."""
    for cells in cohort.columns(ORDER_HEADER).values():
        order = np.array([to_number(cell, ".") for cell in cells], dtype=float)
        # Numbers that start anew in each batch are put one batch after another.
        anew = np.unique(order).size < len(set(zip(cells, (row.batch for row in cohort.rows), strict=True)))
        return order + anew * first_codes(row.batch for row in cohort.rows) * np.nansum(np.abs(order))
    times = acquisition_times(cohort)
    return np.where([len(time) > 10 for time in times], codes(times) + 1.0, np.nan)


def _batches(cohort: Cohort, names: Sequence[str]) -> Batches:
    return Batches([name for name, kept in zip(names, cohort.kept, strict=True) if kept], cohort.subject[cohort.kept])


def _dates(cohort: Cohort, times: Sequence[str]) -> Batches:
    subject = cohort.subject[cohort.kept]
    return Batches(date_groups(subject.tolist(), np.array(times)[cohort.kept].tolist()), subject)


def groupings(cohort: Cohort) -> dict[str, Batches]:
    """The ways in which the spectra fall into several groups, by the nuisance's name."""
    found = {
        "batch": _batches(cohort, [row.batch for row in cohort.rows]),
        "date": _dates(cohort, acquisition_times(cohort)),
        "instrument": _batches(cohort, [record.instrument for record in cohort.records]),
    }
    for name, cells in (cohort.columns(TECHNICAL_HEADER) | cohort.columns(DATE_HEADER)).items():
        key = name.casefold()
        own = (
            _dates(cohort, dates)
            if any(dates := iso_times(cells))
            else _batches(cohort, [cell.casefold() for cell in cells])
        )
        if not any(np.array_equal(own.batch, other.batch) for other in found.values()):
            found[f"{key} column" if key in found else key] = own
    # A column that nearly never repeats, such as a run's number, is no grouping.
    return {
        name: one
        for name, one in found.items()
        if 0 < one.batch.max() < 0.75 * one.batch.size or (name == "batch" and one.batch.any())
    }


def main_grouping(groups: dict[str, Batches]) -> str:
    """The batches or, without any, the dates; "" if there are neither."""
    return next((name for name in ("batch", "date") if name in groups), "")


def _measured(name: str, values: Any, subject: Ints, remedy: str = "", **treatment: Any) -> Iterator[Suspect]:
    """A number for each spectrum, if it is known for most and varies."""
    values = np.asarray(values, dtype=float)
    known = np.isfinite(values) & (subject >= 0)
    if 2 * known.sum() <= np.sum(subject >= 0):
        return
    means = group_means(np.where(known, values, np.median(values[known])), subject)
    if np.ptp(means) > 1e-9 * np.abs(means).max():
        counts: Any = "removed" if "removal" in treatment else "if it follows"
        yield Suspect(Nuisance(name, means[:, None], remedy=remedy), counts, means, **treatment)


def _relative(values: Sequence[float], cohort: Cohort) -> Floats:
    known = np.array(values)[cohort.kept & np.isfinite(values)]
    return np.array(values) / (np.median(known) if known.any() else np.nan)


def _absences(measured: Measured, design: Design) -> Iterator[Suspect]:
    if not measured.dictionary.peaks.readouts and (peaks := telling_peaks(measured, design)).any():
        missing, rest = 100 * (measured.amounts[:, peaks] == 0).mean(axis=1), share_at_limit(measured, design, peaks)
        remedy = "Pick the peaks of all samples in one way, or analyse the raw spectra."
        yield from _measured(MISSING_PEAKS, missing, measured.cohort.subject, remedy, unit="%", rest=rest)


def _overload(measured: Measured, design: Design) -> Iterator[Suspect]:
    """The spectra's strength, where the detector has flattened more than normalization can undo."""
    if measured.dictionary.logged or measured.kinds.kind.any():
        return
    strength = strength_of(measured)
    nuisance = Nuisance(LOAD, strength[:, None], remedy=DILUTED, knots=2)
    suspect = Suspect(nuisance, "if it follows", np.exp(strength - np.median(strength)), material=MATERIAL_INTENSITY)
    if not association_p(design, design.matched, suspect) <= LEANING_P:
        return
    if fall := (found := Saturation(measured, design)).severe_fall():
        # The gain is a function of the outcome, so adjusting for it leaves nothing to compare, and the audit refuses.
        yield replace(suspect, rest=np.column_stack([strength, found.gain])) if fall > HOPELESS_FALL else suspect


def _numbers(measured: Measured, design: Design) -> Iterator[Suspect]:
    cohort, records, subject = measured.cohort, measured.cohort.records, measured.cohort.subject
    order = run_order(cohort)
    places = np.where(np.isfinite(order), codes(np.where(cohort.kept, order, np.inf)) + 1.0, np.nan)
    for one in _measured("run order", places, subject, AT_RANDOM.format("in one run")):
        yield replace(one, nuisance=replace(one.nuisance, knots=2, serial=True))
    yield from _measured("peak width", [one.width for one in records], subject, SAME_METHOD, material=MATERIAL_WIDTH)
    spacing = _relative([record.spacing_ppm for record in records], cohort)
    yield from _measured("point spacing", spacing, subject, SAME_METHOD, material=MATERIAL_SPACING)
    for name, deviations in peak_shapes(measured, design.outcome.groups(design.y)[0]).items():
        yield from _measured(name, deviations, subject, SAME_METHOD, unit="%", material=MATERIAL_SHAPE_PERCENT)
    yield from _absences(measured, design)
    # Biology moves these too, so to regress them out would take real markers along.
    shifts, aligned = [record.shift_ppm for record in records], " Alignment has removed it."
    yield from _measured("mass shift", shifts, subject, unit=" ppm", material=MATERIAL_SHIFT_PPM, removal=aligned)
    raw = cohort.plan.settings.normalization == "none"
    flattening = " Normalization has removed it, with any flattening of the tallest peaks that it can explain."
    scaled = " The amounts are not normalized, so it is in all of them." if raw else flattening
    currents = _relative([record.ion_current for record in records], cohort)
    yield from _measured(INTENSITY, currents, subject, material=MATERIAL_INTENSITY, removal=scaled)
    yield from _overload(measured, design)
    clipped = [record.clipped_widths for record in records]
    yield from _measured(CLIPPING, clipped, subject, DILUTED, unit=" peak widths", material=MATERIAL_CLIPPING)
    if trend := with_trend(measured.dictionary.normalization, measured.dictionary.peaks.mz):
        removal = " Normalization removes it, unless it comes from changes in some of the molecules alone."
        slopes = 100 * trend.fit(measured.amounts)[:, 1]
        yield from _measured(MASS_BIAS, slopes, subject, unit="%", material=MATERIAL_BIAS_PERCENT, removal=removal)
    replicates, allowed = np.bincount(subject[cohort.kept])[subject], " The tests allow for the unequal precision."
    yield from _measured("number of replicates", replicates, subject, material=MATERIAL_REPLICATES, removal=allowed)


def _covariate(name: str, columns: Floats) -> Suspect:
    """A number may act through a curve, as a concentration does through its logarithm."""
    nuisance = Nuisance(name, columns, remedy=f"Add subjects of every outcome with the same {name}.")
    if columns.shape[1] > 1:
        return Suspect(nuisance, "always")
    values = columns[:, 0]
    if np.unique(values).size >= MIN_DISTINCT:
        ordered = np.sort(values)
        scores = ndtri(
            sum((np.searchsorted(ordered, values), np.searchsorted(ordered, values, "right"))) / (2 * values.size)
        )
        skewed = np.corrcoef(scores, values)[0, 1] < SKEWED
        nuisance = replace(nuisance, columns=np.column_stack([scores, values]) if skewed else columns, knots=2)
    return Suspect(nuisance, "always", values)


def _grouped(name: str, groups: dict[str, Batches]) -> Suspect:
    """Where the cells are large enough, a further grouping may act differently in each batch."""
    batches, main = groups[name], main_grouping(groups)
    remedy = SAME_METHOD if name == "instrument" else AT_RANDOM.format(f"together in each {name}")
    if main not in ("", name):
        crossed = Batches([f"{a} {b}" for a, b in zip(groups[main].batch, batches.batch, strict=True)], batches.subject)
        batches = crossed if crossed.batch.size >= CELL_SPECTRA * (crossed.batch.max() + 1) else batches
    return Suspect(batches.nuisance(name, remedy, removed=name == main), "always" if name == main else "if it follows")


def suspects(
    measured: Measured, design: Design, groups: dict[str, Batches], covariates: dict[str, Floats], kinds: Kinds
) -> list[Suspect]:
    named = {name.casefold() for name in covariates} - {main_grouping(groups)}
    found = [_grouped(name, groups) for name in groups if name not in named]
    found += [_covariate(name, columns) for name, columns in covariates.items()]
    if counts := kinds.adjusted_for(design):
        remedy = "Add subjects of every outcome to each kind that qc.csv names."
        found.append(Suspect(Nuisance(KIND, np.zeros((len(design), 0)), kinds.kind, remedy=remedy), counts))
    return [*found, *_numbers(measured, design)]
