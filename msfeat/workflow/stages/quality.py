"""How well the spectra were measured. Labels, if there are any, only keep biology from passing for drift."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from msfeat.arrays import Bools, Floats, Ints, codes, first_codes, group_means, row_blocks
from msfeat.biomarkers.identity import Identities, identify
from msfeat.dictionary.dictionary import Dictionary
from msfeat.dictionary.factors import unit_columns
from msfeat.dictionary.molecules import MIN_GROUPING_ROWS
from msfeat.preprocess import qc
from msfeat.preprocess.apexes import MEDIAN_ABS_PER_SD
from msfeat.preprocess.cohort import Cohort, number_subjects, spread
from msfeat.saved.quality import Basis, Course, Drift, Grouping, HandlingSign, HeatMap, Precision, Quality
from msfeat.tables import as_columns, take
from msfeat.workflow.stages.components import two_components
from msfeat.workflow.stages.controls import Controls
from msfeat.workflow.stages.measure import Measured
from msfeat.workflow.stages.quality_changes import MIN_SERIES, Series
from msfeat.workflow.stages.quality_findings import findings
from msfeat.workflow.stages.suspects import groupings, run_order

MEASURES = ("ion_current", "peaks", "width", "shift_ppm")
MIN_QC_SPOTS = 3
# QC names with fewer spots each are taken for aliquots of one pool, spotted up to four times.
POOL_SPOTS = 5
TESTED_MOLECULES, SHOWN_COURSES = 300, 3
# Smaller changes are within what spots of one sample usually differ by.
MOLECULE_FOLD, INSTRUMENT_FOLDS = 1.5, {"ion_current": 1.5, "width": 1.1}
# An outlier is this many times the usual distance from its group, and this many robust SD beyond it.
OUTLIER_RATIO, OUTLIER_SD, MIN_FOR_OUTLIERS = 2.0, 4.0, 8
# A subject stands out with at least twice the usual amount, and this many robust SD more.
AFFECTED_LOG2, AFFECTED_SD = 1.0, 3.0
MAP_SPECTRA, MAP_MOLECULES = 200, 50
# More would not make a CV any more exact.
PRECISION_SPECTRA = 10_000


@dataclass(frozen=True, eq=False)
class _Spectra:
    """Samples and controls side by side. `cohort` describes them all, but its store holds the samples alone."""

    cohort: Cohort
    dictionary: Dictionary
    amounts: Floats
    group: Ints

    def measure(self, name: str) -> Floats:
        return np.array([getattr(record, name) for record in self.cohort.records], dtype=float)

    def having(self, role: str) -> Bools:
        return np.array([row.role == role for row in self.cohort.rows])

    @cached_property
    def spots(self) -> Bools:
        return self.cohort.kept & self.having("qc")

    @cached_property
    def samples(self) -> Bools:
        return self.cohort.kept & self.having("sample")

    @cached_property
    def used(self) -> Bools:
        """In a sheet of nothing but blanks or calibrants, those."""
        return self.samples | self.spots if (self.samples | self.spots).any() else self.cohort.kept

    @cached_property
    def pool(self) -> Ints:
        subject = self.cohort.subject
        return subject * np.all(np.unique(subject[self.spots], return_counts=True)[1] >= POOL_SPOTS)

    @cached_property
    def tallest(self) -> Ints:
        """Molecules by falling height."""
        return np.argsort(-self.dictionary.height[self.dictionary.main], kind="stable")[:TESTED_MOLECULES]

    @cached_property
    def levels(self) -> Floats:
        return self.of_molecules(self.dictionary.levels, self.tallest)

    def of_molecules(self, scale: Callable[[Floats], Floats], molecules: Ints) -> Floats:
        """Spectra x `molecules`, on one of the dictionary's scales. A large study's memory holds few such tables."""
        parts = row_blocks(len(self.amounts), self.amounts.size)
        return np.concatenate([scale(self.amounts[rows])[:, molecules].astype(np.float32) for rows in parts])


def _joined(measured: Measured, controls: Controls, group: Ints) -> _Spectra:
    own, plan = measured.cohort, measured.cohort.plan
    failures = [qc.failure(one, plan, row.exclude) for row, one in zip(controls.rows, controls.records, strict=True)]
    rows, reasons = (*own.rows, *controls.rows), [*own.reasons, *failures]
    subjects, subject = number_subjects(rows, reasons)
    records = [*own.records, *controls.records]
    cohort = replace(own, rows=rows, records=records, reasons=reasons, subjects=subjects, subject=subject)
    groups = np.append(group[own.subject], np.zeros(len(controls.rows), int))
    groups[[row.role == "qc" for row in rows]] = -1
    amounts = np.concatenate([measured.amounts, controls.amounts]) if controls.rows else measured.amounts
    return _Spectra(cohort, measured.dictionary, amounts, groups)


def _precision(spectra: _Spectra) -> Precision:
    """The root of the pooled variance over the pooled squared mean, which for one pool is its SD over its mean."""
    pooled, dictionary = spectra.spots.sum() >= MIN_QC_SPOTS, spectra.dictionary
    members = np.flatnonzero(spectra.spots if pooled else spectra.samples)
    group = codes((spectra.pool if pooled else spectra.cohort.subject)[members])
    sizes, cv = np.bincount(group), np.full(dictionary.height.size, np.nan)
    if members.size - sizes.size < MIN_QC_SPOTS - 1:
        return Precision(cv=cv)
    used = np.flatnonzero(sizes[group] > 1)
    used = used[np.argsort(group[used], kind="stable")][:PRECISION_SPECTRA]
    members, group = members[used], codes(group[used])
    amounts = spectra.amounts[members]
    amounts = np.exp2(amounts - amounts.max(axis=0)) if dictionary.logged else amounts
    means = group_means(amounts, group)
    squares, scale = np.sum((amounts - means[group]) ** 2, axis=0), (np.bincount(group) - 1) @ means.clip(0) ** 2
    seen = scale > 0
    if not seen.any():
        return Precision(cv=cv)
    cv[seen] = np.sqrt(squares[seen] / scale[seen])
    height = np.exp2(dictionary.height - dictionary.height.max()) if dictionary.logged else dictionary.height
    tall = seen & (height >= np.quantile(height[seen], 0.75))
    medians = float(np.median(cv[seen])), float(np.median(cv[tall]))
    return Precision("qc" if pooled else "replicates", members.size, cv, height, *medians)


def _order(spectra: _Spectra) -> tuple[Floats, bool]:
    """The run order if most spectra have one, else the rows of the sheet."""
    order = run_order(spectra.cohort)
    own = order[spectra.used & np.isfinite(order)]
    known = 2 * own.size > spectra.used.sum() and bool(np.ptp(own))
    return order if known else np.array([row.number for row in spectra.cohort.rows], dtype=float), known


def _series(spectra: _Spectra, order: Floats) -> Series | None:
    """QC spots show the measurement alone. Without enough of them, the subjects or their replicates must do."""
    subject, each = spectra.cohort.subject, np.arange(order.size)
    repeated = spectra.samples & (np.bincount(subject + 1)[subject + 1] > 1)
    choices: list[tuple[Basis, Bools, Ints, Ints]] = [
        ("qc", spectra.spots, spectra.pool, each),
        ("subjects", spectra.samples, spectra.group, subject),
        ("replicates", repeated, subject, each),
    ]
    ordered = np.lexsort((np.array([row.number for row in spectra.cohort.rows]), order))
    for basis, wanted, stratum, unit in choices:
        members = ordered[(wanted & np.isfinite(order))[ordered]]
        if np.unique(unit[members]).size - np.unique(stratum[members]).size >= MIN_SERIES - 1:
            return Series(basis, members, order[members], stratum[members], unit[members])
    return None


def _drift(spectra: _Spectra, series: Series) -> Drift:
    tested = spectra.tallest.size
    names = [name for name in INSTRUMENT_FOLDS if np.all(spectra.measure(name)[series.members] > 0)]
    measures = (np.log2(spectra.measure(name).clip(1e-30)) for name in names)
    log2 = np.column_stack([spectra.of_molecules(spectra.dictionary.log2, spectra.tallest), *measures])
    steps = series.steps(log2, np.array([MOLECULE_FOLD] * tested + [INSTRUMENT_FOLDS[name] for name in names]))
    changed, courses = [rank for rank in steps if rank < tested], []
    for rank in (changed or range(tested))[:SHOWN_COURSES]:
        own, step, values = series.centered(log2[:, rank]), steps.get(rank), np.full(len(log2), np.nan)
        values[series.members] = np.exp2(own - np.median(own[series.order <= (step.after if step else np.inf)]))
        courses.append(Course(float(spectra.dictionary.mz[spectra.tallest[rank]]), rank + 1, values, step))
    instrument = {name: steps[column] for column, name in enumerate(names, tested) if column in steps}
    return Drift(series.basis, series.members.size, tested, len(changed), tuple(courses), instrument)


def _batch_names(spectra: _Spectra) -> dict[str, list[str]]:
    """For each distinct way in which the spectra were grouped, every spectrum's group."""
    found: dict[bytes, tuple[str, list[str]]] = {}
    for name, batches in groupings(spectra.cohort).items():
        names = iter(batches.names)
        found.setdefault(batches.batch.tobytes(), (name, [next(names) if one else "" for one in spectra.cohort.kept]))
    return dict(found.values())


def _median(values: Floats) -> float:
    return float(np.nanmedian(values)) if np.isfinite(values).any() else np.nan


def _grouping(spectra: _Spectra, series: Series | None, name: str, cells: list[str]) -> Grouping:
    names, group = np.unique(np.array(cells)[spectra.used], return_inverse=True)
    table = {"name": names, "spectra": np.bincount(group)}
    for measure in ("ion_current", "width", "shift_ppm"):
        values = spectra.measure(measure)[spectra.used]
        values = values if measure == "shift_ppm" else values / (_median(values) or np.nan)
        table[measure] = np.array([_median(values[group == one]) for one in range(names.size)])
    share, p_value = series.share(spectra.levels, first_codes(cells)) if series else (np.nan, np.nan)
    return Grouping(name, float(share), float(p_value), table)


def _distances(spectra: _Spectra) -> tuple[Floats, Bools]:
    """How far each spectrum lies from the median of its group or pool, where 1 is usual; and which are outliers."""
    distance, outlier = np.full(spectra.group.size, np.nan), np.zeros(spectra.group.size, bool)
    group = np.where(spectra.spots, -1 - spectra.pool, spectra.group)
    for one in np.unique(group[spectra.used]):
        members = spectra.used & (group == one)
        own = np.linalg.norm(spectra.levels[members] - np.median(spectra.levels[members], axis=0), axis=1)
        if own.size >= MIN_FOR_OUTLIERS and np.median(own) > 0:
            distance[members] = own = own / np.median(own)
            sd = np.median(np.abs(own - 1)) / MEDIAN_ABS_PER_SD
            outlier[members] = own > max(OUTLIER_RATIO, 1 + OUTLIER_SD * sd)
    return distance, outlier


def _components(spectra: _Spectra) -> tuple[Floats, Floats]:
    """Spectra x 2, and the share of the variance on each."""
    placed = np.full((spectra.used.size, 2), np.nan)
    placed[spectra.used], variance = two_components(spectra.levels[spectra.used])
    return placed, variance


def far_above(log2: Floats, usual: Floats) -> Ints:
    """The places of the values that lie far above the `usual` ones, the highest first."""
    sd = np.median(np.abs(usual - np.median(usual))) / MEDIAN_ABS_PER_SD
    count = np.count_nonzero(log2 > np.median(usual) + max(AFFECTED_LOG2, AFFECTED_SD * sd))
    return np.argsort(-log2, kind="stable")[:count]


def _handling(spectra: _Spectra, identities: Identities) -> tuple[HandlingSign, ...]:
    causes, dictionary, found = np.array(identities.known.causes), spectra.dictionary, []
    who = np.unique(spectra.cohort.subject[spectra.samples])
    for cause in np.unique(causes[causes != ""]).tolist():
        own = np.flatnonzero(causes == cause)
        own = own[np.argsort(-dictionary.height[dictionary.main[own]], kind="stable")]
        log2 = group_means(spectra.of_molecules(dictionary.log2, own[:1])[:, 0], spectra.cohort.subject)[who]
        high = who[far_above(log2, log2)] if who.size >= MIN_FOR_OUTLIERS else ()
        names = tuple(dict.fromkeys(identities.known.names[molecule] for molecule in own))
        subjects = tuple(spectra.cohort.subjects[subject] for subject in high)
        found.append(HandlingSign(cause, names, tuple(dictionary.mz[own].tolist()), subjects))
    return tuple(found)


def _heat_map(spectra: _Spectra, shown: Ints) -> HeatMap | None:
    """Ward's clustering of the standardized levels of the tallest molecules."""
    from scipy.cluster.hierarchy import dendrogram, leaves_list, linkage

    rows = np.array(spread(np.flatnonzero(spectra.used[shown]).tolist(), MAP_SPECTRA))
    values = unit_columns(spectra.levels[shown[rows], :MAP_MOLECULES]) * np.sqrt(rows.size)
    if min(values.shape) < 3:
        return None
    tree, across = dendrogram(linkage(values, "ward"), no_plot=True), leaves_list(linkage(values.T, "ward"))
    # SciPy puts the leaves at 5, 15, 25, ...
    links = np.stack([tree["dcoord"], np.array(tree["icoord"]) / 10 - 0.5], axis=1)
    down = tree["leaves"]
    return HeatMap(values[down][:, across], rows[down], spectra.dictionary.mz[spectra.tallest[across]], links)


def identities_of(measured: Measured) -> Identities:
    """With hardly any subjects, as in a series of one pool, only the spectra show which peaks go together."""
    few = len(measured.cohort.subjects) < MIN_GROUPING_ROWS
    return identify(measured.dictionary, measured.amounts[measured.cohort.kept] if few else measured.subject_amounts)


def assess_quality(
    measured: Measured, controls: Controls, group: Ints, group_names: Sequence[str], *, heat_map: bool = False
) -> Quality:
    """`group` gives each subject's class among `group_names`. Blanks and calibrants have no say."""
    spectra = _joined(measured, controls, group)
    cohort, peaks = spectra.cohort, measured.dictionary.peaks
    (order, order_known), batches = _order(spectra), _batch_names(spectra)
    series, (distance, outlier), (scores, variance) = _series(spectra, order), _distances(spectra), _components(spectra)
    table = as_columns(
        {"row": [row.number for row in cohort.rows], "order": order, "group": spectra.group, "excluded": ~cohort.kept}
        | {"reason": [str(reason or "") for reason in cohort.reasons]}
        | {"batch": next(iter(batches.values()), [""] * order.size)}
        | {name: spectra.measure(name) for name in MEASURES}
        | {"distance": distance, "outlier": outlier, "pc1": scores[:, 0], "pc2": scores[:, 1]}
    )
    read = (spectra.having("sample") | spectra.having("qc")) & (spectra.measure("points") > 0)
    shown = np.flatnonzero(spectra.used | read)
    drift = _drift(spectra, series) if series else Drift()
    quality = Quality(
        spectra=take(table, shown),
        groups=tuple(group_names),
        order_known=order_known,
        pc_variance=variance,
        precision=_precision(spectra),
        drift=replace(drift, courses=tuple(replace(one, values=one.values[shown]) for one in drift.courses)),
        groupings=tuple(_grouping(spectra, series, name, cells) for name, cells in batches.items()),
        handling=_handling(spectra, identities_of(measured)),
        resolving_power=np.nan if cohort.plan.centroided else float(np.median(peaks.mz / peaks.width_da)),
        heat_map=_heat_map(spectra, shown) if heat_map else None,
    )
    return replace(quality, findings=findings(quality, [cohort.rows[at] for at in shown]))
