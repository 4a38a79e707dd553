"""A new cohort under a frozen plan and dictionary, without the people who trained the model."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from msfeat.arrays import Floats, group_means
from msfeat.dictionary.cohort import measure_cohort
from msfeat.errors import require
from msfeat.io.source import listing
from msfeat.io.spectra.digests import digest
from msfeat.io.spectra.reader import forget_plates
from msfeat.notes import Exclusion, Note, as_notes, warn
from msfeat.parallel.workers import Workers
from msfeat.preprocess import qc
from msfeat.preprocess.blocks import Record, try_read
from msfeat.preprocess.cache import Cache, for_spectra
from msfeat.preprocess.cohort import Cohort
from msfeat.recipe import Recipe
from msfeat.saved.analysis import Analysis
from msfeat.saved.predictor import Predictor
from msfeat.study.replicates import UNCLEAR, find_replicates, regrouped
from msfeat.study.rows import Study
from msfeat.study.spectrum import Spectrum
from msfeat.workflow.stages.measure import Measured
from msfeat.workflow.stages.newcomers import COLLISION, find_returners, in_training, sources_for
from msfeat.workflow.stages.scoring import Judged, judge, require_scale
from msfeat.workflow.stages.selection import Selection


@dataclass(frozen=True, eq=False)
class External:
    """The spectra that `measured` keeps are sound, in range, and of new people. `judged` has the same rows."""

    measured: Measured
    judged: Judged


def _require_readable(study: Study, records: Sequence[Record]) -> None:
    lines = [f"  row {row.number}: {one.error}" for row, one in zip(study.rows, records, strict=True) if one.error]
    advice = "Correct or remove these rows, or pass --skip-unreadable to go on without them."
    require(not lines, "\n".join([f"{study.source}: {len(lines)} spectra cannot be read.", *lines, advice]))


def _without_trained(
    study: Study, records: Sequence[Record], model: Predictor, trained: Collection[str], notes: list[Note]
) -> list[Exclusion | None]:
    met = in_training(model, study.rows, records, trained)
    if met.any():
        names = list(dict.fromkeys(row.subject for row in compress(study.rows, met)))
        by_id = (met & ~in_training(model, study.rows, records, ())).any()
        text = f"{len(names)} subjects share {'an ID' if by_id else 'a spectrum'} with the training study"
        advice = f" {COLLISION}" * bool(by_id)
        require(
            not met.all(), f"{study.source}: all {text}, so none is new. New spectra of them prove nothing.{advice}"
        )
        notes.append(Note("exclusions", f"{text}, and were left out: {listing(names)}.{advice}", warning=True))
    return [Exclusion("in the training study") if own else None for own in met]


def _channels(cohort: Cohort, model: Predictor) -> Floats:
    if model.source != "channels":
        return np.zeros((len(cohort.rows), 1))
    return np.concatenate([block for _, block in cohort.store.blocks("channels")])


def _as_listed(study: Study, model: Predictor, cache: Cache, trained: Collection[str], panel: bool) -> External:
    rows, records, store = study.rows, list(cache.records(model.plan)), cache.store(model.plan)
    failures, correlation, notes = qc.check(rows, records, model.plan, store)
    require(not all(failures), f"{study.source}: no spectrum passed quality control ({failures[0]}).")
    met = _without_trained(study, records, model, trained, notes)
    failures = [old or failure for old, failure in zip(met, failures, strict=True)]
    example = try_read(next(compress(cache.sources, (not record.error for record in records))))
    assert isinstance(example, Spectrum)
    digests = tuple(
        digest(row.path) if row.path and not one.error else "" for row, one in zip(rows, records, strict=True)
    )
    said = (*as_notes("sheet", study.notes), *notes)
    cohort = Cohort(
        rows,
        digests,
        model.plan,
        store,
        records,
        example,
        failures,
        correlation,
        *qc.number_subjects(rows, failures),
        said,
    )
    amounts, scale = measure_cohort(cohort, model.dictionary)
    require_scale(model, study, records, amounts)
    judged = judge(model, rows, amounts, _channels(cohort, model), failures, panel)
    subjects, subject = qc.number_subjects(rows, judged.reasons)
    why = listing(sorted({str(reason) for reason in judged.reasons}), 3)
    require(bool(subjects), f"{study.source}: the model can score none of these subjects ({why}).")
    cohort = replace(cohort, reasons=judged.reasons, subjects=subjects, subject=subject)
    return External(Measured(cohort, model.dictionary, amounts, scale), judged)


def measure_external(
    study: Study,
    model: Predictor,
    recipe: Recipe,
    trained: Collection[str],
    panel: bool,
    folder: Path,
    workers: Workers,
) -> External:
    """`trained` are the IDs of the training subjects. Undeclared replicates are joined as in a run."""
    identities = [(str(row.number), "") for row in study.rows]
    cache = Cache(sources_for(model, study), identities, folder, for_spectra(workers, study))
    records = list(cache.records(model.plan))
    forget_plates()
    if not recipe.study.skip_unreadable:
        _require_readable(study, records)
    listed = _as_listed(study, model, cache, trained, panel)
    if recipe.study.independent_rows:
        return listed
    found = find_replicates(*listed.measured.samples(), recipe.study)
    require(not found.unclear, f"{study.source}: {UNCLEAR}")
    if not found.subjects:
        return listed
    joined = _as_listed(replace(study, rows=regrouped(study.rows, found.subjects)), model, cache, trained, panel)
    cohort = joined.measured.cohort
    cohort = replace(cohort, notes=(*cohort.notes, warn("replicates", "replicates joined", found.told())))
    return replace(joined, measured=replace(joined.measured, cohort=cohort))


def without_returners(discovery: Analysis, new: External, selection: Selection) -> External:
    """Leave out the near twins of training subjects, and refuse a cohort whose spectra show it to be those people."""
    measured, cohort, source = new.measured, new.measured.cohort, selection.study.source
    log2 = group_means(measured.dictionary.log2(measured.amounts), cohort.subject)
    found = find_returners(
        discovery, cohort.subjects, log2, measured.dictionary.mz, discovery.outcome.parse(cohort.labels)
    )
    require(
        not found.namesakes,
        f"{source}: the {found.namesakes} subjects who have the ID of a training subject also have much the same "
        "spectra, so they are not other people. Take them out of the sheet.",
    )
    twins = list(compress(cohort.subjects, found.twins))
    if not twins or selection.recipe.study.independent_rows:
        return new
    text = f"{len(twins)} subjects are near twins of training subjects, as new spectra of the same people would be"
    advice = "If every subject really is another one, set study.independent_rows = true in a recipe."
    require(not found.many, f"{source}: {text}. Give such people their old IDs, or take them out. {advice}")
    reasons = [
        reason or (Exclusion("near twin of a training subject") if row.subject in twins else None)
        for row, reason in zip(cohort.rows, cohort.reasons, strict=True)
    ]
    subjects, subject = qc.number_subjects(cohort.rows, reasons)
    note = Note("exclusions", f"{text}, and were left out: {listing(twins)}. {advice}", warning=True)
    cohort = replace(cohort, reasons=reasons, subjects=subjects, subject=subject, notes=(*cohort.notes, note))
    return External(replace(measured, cohort=cohort), replace(new.judged, reasons=reasons))
