"""Score new subjects with a frozen model."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, cast

import numpy as np

from msfeat.arrays import Bools, Floats, first_codes, group_means
from msfeat.errors import InputError, require
from msfeat.io.drafts.discover import study_from_files
from msfeat.io.output.folder import output_file
from msfeat.io.output.tables import write_csv
from msfeat.io.sheets.sheet import Sheet, is_sheet
from msfeat.outcomes.measures import Uncertainty, flat_measures
from msfeat.parallel.workers import Progress, Workers, open_workers
from msfeat.preprocess import qc
from msfeat.preprocess.blocks import Record, Source, in_blocks, process_block
from msfeat.preprocess.cache import for_spectra
from msfeat.saved import storage
from msfeat.saved.analysis import Analysis
from msfeat.saved.predictor import Predictor
from msfeat.study.reading import read_like
from msfeat.study.rows import Study
from msfeat.study.settings import StudySettings
from msfeat.tables import Columns
from msfeat.workflow.stages.assay import as_assay
from msfeat.workflow.stages.newcomers import COLLISION, find_returners, in_training, is_known, sources_for, training_ids
from msfeat.workflow.stages.scoring import Judged, judge, range_notes, require_scale, score_subjects

Inputs: TypeAlias = "Sheet | Iterable[str | Path]"


@dataclass(frozen=True, eq=False)
class Predictions:
    """One row per subject. `validation` holds the measures of performance if labels were given.

    They are `external` only if the IDs and the spectra were checked against those of the training subjects.
    """

    table: Columns
    validation: dict[str, float]
    notes: list[str]
    external: bool


def _study(inputs: Inputs, model: Predictor) -> Study:
    label, merged = (model.guard.label, model.guard.merged) if model.guard else (None, None)
    s = StudySettings(outcome=cast(Any, model.outcome.kind), label=label, merged=merged)
    if hasattr(inputs, "columns"):
        return read_like(inputs, s)
    paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else [Path(path) for path in inputs]
    require(bool(paths), "Name a sheet, or spectrum files.")
    return read_like(paths[0], s) if len(paths) == 1 and is_sheet(paths[0]) else study_from_files(paths)


def _measure(model: Predictor, sources: Sequence[Source]) -> tuple[list[Record], Floats, Floats]:
    """Records, peak amounts, and the channels if the model reads any."""
    block = process_block(model.plan, sources)
    channels = block.channels if model.source == "channels" else block.channels[:, :1].copy()
    return block.records, model.dictionary.measure(block.signal)[0], channels


def _returning(
    model: Predictor, discovery: Analysis, judged: Judged, table: Columns, usable: Bools, notes: list[str]
) -> Bools:
    """Of the `usable` subjects, those whose spectra are like a training subject's; all, if many are."""
    names, subject = qc.number_subjects(judged.rows, judged.reasons)
    ids = table["subject"][usable].tolist()
    log2 = group_means(model.dictionary.log2(judged.amounts), subject)[first_codes([*names, *ids])[len(names) :]]
    y = model.outcome.parse(table["label"][usable].tolist())
    found = find_returners(discovery, ids, log2, model.dictionary.mz, y)
    if found.many or found.namesakes:
        notes.append(
            "These spectra look like new ones of the training subjects, so no measure of performance is given."
        )
        return np.ones(len(ids), bool)
    if found.twins.any():
        notes.append(f"{found.twins.sum()} subjects are near twins of training subjects, so no measure counts them.")
    return found.twins


def _performance(
    model: Predictor,
    discovery: Analysis | None,
    judged: Judged,
    table: Columns,
    scores: Floats,
    new: Bools,
    notes: list[str],
) -> dict[str, float]:
    """On the `new` subjects that have a score and a label that the model knows."""
    y = model.outcome.parse(table["label"].tolist())
    known = is_known(y)
    if unknown := sorted(set(table["label"][~known].tolist()) - {""}):
        notes.append(f"Labels that the model does not know were left out of the measures: {', '.join(unknown)}.")
    usable = known & new & np.isfinite(scores[0])
    if discovery and len(np.unique(y[usable], axis=0)) > 1:
        usable[np.flatnonzero(usable)] = ~_returning(model, discovery, judged, table, usable, notes)
    if len(np.unique(y[usable], axis=0)) < 2:
        return {}
    measures = model.outcome.measures(scores[:, usable], y[usable], table["threshold"][0], Uncertainty())
    return {"subjects": int(usable.sum())} | flat_measures(measures)


def stored_discovery(folder: Path) -> Analysis | None:
    """A run's analysis. None where its model was shared alone."""
    try:
        return storage.load(Analysis, folder)
    except InputError:
        return None


def predict_with(
    model: Predictor,
    inputs: Inputs,
    workers: Workers,
    panel: bool = False,
    discovery: Analysis | None = None,
    other_people: bool = False,
) -> Predictions:
    """Each subject's score from its spectra that are sound and in range. No subject affects another's row.

    The `discovery` knows the training subjects. Their IDs mean nothing here if these are `other_people`.
    """
    study, trained = _study(inputs, model), training_ids(discovery, other_people)
    model, study = (panel and as_assay(model, study)) or (model, study)
    processes = for_spectra(workers, study, __name__)
    parts = list(processes.map(partial(_measure, model), in_blocks(sources_for(model, study)), "Scoring spectra"))
    rows, records = study.rows, [record for part in parts for record in part[0]]
    require(not all(record.error for record in records), "\n".join(record.error for record in records))
    failures = [qc.failure(record, model.plan, row.exclude) for row, record in zip(rows, records, strict=True)]
    amounts, channels = (np.concatenate([part[k] for part in parts]) for k in (1, 2))
    require_scale(model, study, records, amounts)
    judged = judge(model, rows, amounts, channels, failures, panel)
    scores, table = score_subjects(model, judged, panel)
    notes = [*study.notes, *(note.text for note in range_notes(model, judged))]
    # A subject without a score has the reasons in its status.
    scored = set(table["subject"][table["status"] == "ok"].tolist())
    notes += [
        f"Row {row.number}, {row.file or row.subject}: {reason}"
        for row, failure, reason in zip(rows, failures, judged.reasons, strict=True)
        if failure or (reason and row.subject in scored)
    ]
    if model.verdict != "signal":
        notes.append(f"The verdict of the model's own study was {model.verdict}, so these scores may mean nothing.")
    seen = np.isin(
        table["subject"], np.array([row.subject for row in rows])[in_training(model, rows, records, trained)]
    )
    if seen.any():
        shared = "a spectrum or an ID" if trained else "a spectrum"
        notes.append(
            f"{seen.sum()} subjects share {shared} with the training study, so no measure of performance counts them."
            + f" {COLLISION}" * bool(trained)
        )
    validation = _performance(model, discovery, judged, table, scores, ~seen, notes)
    if validation and discovery is None:
        notes.append("The model holds no IDs, so these measures may count people who trained it.")
    return Predictions(table, validation, notes, bool(trained))


def predict_to_file(
    folder: Path,
    inputs: list[Path],
    output: Path,
    panel: bool,
    other_people: bool,
    jobs: int | None,
    progress: Progress | None = None,
) -> Predictions:
    """Write the scores to `output`."""
    other_format = output.suffix.lower() in (".xlsx", ".xls", ".ods", ".tsv", ".gz")
    require(not other_format, f"{output}: the scores are written as CSV. Give a name that ends in .csv.")
    with output_file(output, "predict", inputs) as draft, open_workers(jobs, None, progress) as workers:
        model = storage.load(Predictor, folder)
        found = predict_with(model, inputs, workers, panel, stored_discovery(folder), other_people)
        write_csv(draft, found.table)
    return found
