"""A whole study through preprocessing: learn a plan, apply it block by block, and check every spectrum."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from msfeat.arrays import Bools, Floats, Ints, codes
from msfeat.errors import InputError, require
from msfeat.io.spectra.digests import digest
from msfeat.io.spectra.reader import forget_plates
from msfeat.notes import Exclusion, Note, as_notes
from msfeat.parallel.workers import Workers
from msfeat.preprocess import qc, ranges
from msfeat.preprocess.blocks import Plan, Record, Source, in_blocks
from msfeat.preprocess.cache import Cache
from msfeat.preprocess.pilot import Trial, learn_plan, read_pilot, try_plan
from msfeat.preprocess.qc import number_subjects
from msfeat.preprocess.settings import PreprocessSettings
from msfeat.preprocess.store import Store, content_key
from msfeat.preprocess.tables import settle_table, table_spectra
from msfeat.study.rows import Row, Study
from msfeat.study.spectrum import Spectrum

__all__ = ["Cohort", "in_blocks", "number_subjects", "preprocess_study", "spread"]

Item = TypeVar("Item")

# Up to this many spectra are read once more, to be ordered by their intensities. In a larger study that would take
# too long, and the hashes of the files stand in.
SMALL_STUDY = 256
QC_MEASURES = (
    *("acquired", "points", "mz_first", "mz_last", "ion_current", "peaks", "snr", "shift_ppm"),
    *("width", "spacing_ppm", "clear_peaks"),
)


@dataclass(frozen=True, eq=False)
class Cohort:
    """Processed spectra, sorted by their content, so that names, row order and excluded files change nothing.

    `reasons` is None for a spectrum that is used. `subject` indexes `subjects`, and is -1 for the others.
    """

    rows: tuple[Row, ...]
    digests: tuple[str, ...]
    plan: Plan
    store: Store
    records: Sequence[Record]
    example: Spectrum
    reasons: Sequence[Exclusion | None]
    replicate_correlation: Floats
    subjects: tuple[str, ...]
    subject: Ints
    notes: tuple[Note, ...]

    @property
    def kept(self) -> Bools:
        return self.subject >= 0

    @property
    def labels(self) -> list[str]:
        """The label of each of `subjects`."""
        label = {row.subject: row.label for row in self.rows}
        return [label[subject] for subject in self.subjects]

    def used(self) -> tuple[list[Row], list[Record]]:
        """The rows and records of the spectra that passed quality control."""
        return list(compress(self.rows, self.kept)), list(compress(self.records, self.kept))

    def columns(self, header: re.Pattern[str]) -> dict[str, list[str]]:
        """The cells of the sheet's further columns whose headers' letters, in lower case, match."""
        names = (name for name in self.rows[0].other if header.fullmatch("".join(filter(str.isalpha, name.lower()))))
        return {name: [row.other[name] for row in self.rows] for name in names}

    def spectra_of(self, subjects: Bools) -> Bools:
        return self.kept & subjects[self.subject]

    def select(self, subjects: Bools) -> "Cohort":
        """The used spectra of some subjects."""
        own = self.spectra_of(subjects)
        return replace(
            self,
            rows=tuple(compress(self.rows, own)),
            digests=tuple(compress(self.digests, own)),
            store=replace(self.store, chosen=own),
            records=list(compress(self.records, own)),
            reasons=[None] * int(own.sum()),
            replicate_correlation=self.replicate_correlation[own],
            subjects=tuple(compress(self.subjects, subjects)),
            subject=codes(self.subject[own]),
        )

    def qc_table(self) -> dict[str, list[Any]]:
        """One row per spectrum, in the cohort's order."""
        table: dict[str, list[Any]] = {"row": [row.number for row in self.rows]}
        for name in ("file", "spectrum", "subject", "label", "batch"):
            table[name] = [getattr(row, name) for row in self.rows]
        table |= {"excluded": list(~self.kept), "reason": [str(reason or "") for reason in self.reasons]}
        for name in QC_MEASURES:
            table[name] = [getattr(record, name) for record in self.records]
        table["alignment_group"] = [record.group + 1 for record in self.records]
        table["replicate_correlation"] = list(self.replicate_correlation)
        table["notes"] = ["; ".join(record.notes) for record in self.records]
        return table | {"sha256": list(self.digests)}


def spread(items: Sequence[Item], count: int) -> list[Item]:
    """At most `count` items, evenly spaced."""
    return [items[i] for i in np.linspace(0, len(items) - 1, min(count, len(items))).astype(int)]


def _digests(paths: Sequence[Path]) -> list[str]:
    found = []
    for path in paths:
        try:
            found.append(digest(path))
        except InputError:
            found.append("")  # Reading the file reports the cause.
    return found


def _input_digests(rows: Sequence[Row], sources: Sequence[Source], workers: Workers) -> tuple[str, ...]:
    paths = list(dict.fromkeys(row.path for row in rows if row.path))
    if not paths:
        return tuple(content_key((s.mz, s.intensity)) for s in sources if isinstance(s, Spectrum))
    found = (value for part in workers.map(_digests, in_blocks(paths)) for value in part)
    by_path: dict[Path | None, str] = dict(zip(paths, found, strict=True))
    return tuple(by_path[row.path] for row in rows)


def _unreadable(study: Study, problems: Sequence[tuple[Row, str]]) -> InputError:
    lines = [f"  row {row.number}: {error}" for row, error in sorted(problems, key=lambda pair: pair[0].number)]
    return InputError(
        f"{study.source}: {len(lines)} of {len(study.rows)} spectra cannot be read.\n" + "\n".join(lines) + "\n"
        "Correct or remove these rows, or pass --skip-unreadable to go on without them."
    )


def _sorted(rows: Sequence[Row], cache: Cache, keys: Sequence[Any]) -> tuple[tuple[Row, ...], Cache]:
    order = sorted(range(len(rows)), key=keys.__getitem__)
    sources, identities = [cache.sources[i] for i in order], [cache.identities[i] for i in order]
    return tuple(rows[i] for i in order), replace(cache, sources=sources, identities=identities)


@dataclass(frozen=True, eq=False)
class _Job:
    """A study's rows in the cohort's order, and the order in which they are tried for the pilot."""

    study: Study
    rows: tuple[Row, ...]
    cache: Cache
    pilot_order: Sequence[int]
    skip_unreadable: bool

    def by_intensities(self) -> "_Job":
        keys = [record.fingerprint for record in self.cache.records(None)]
        rows, cache = _sorted(self.rows, self.cache, keys)
        return replace(self, rows=rows, cache=cache, pilot_order=range(len(rows)))

    def require_readable(self, records: Iterable[Record], lenient: bool) -> None:
        errors = [(row, record.error) for row, record in zip(self.rows, records, strict=True) if record.error]
        if errors and not lenient:
            raise _unreadable(self.study, errors)

    def cohort(self, given: PreprocessSettings) -> Cohort:
        """Learn and apply plans until one was learned from nothing but spectra that it keeps."""
        settings, banned = given, set[str]()
        self.cache.workers.announce("Measuring peak widths and landmarks")
        pilot = read_pilot(self.cache.sources, self.pilot_order)
        if not pilot:
            self.require_readable(self.cache.records(None), lenient=False)
            raise InputError(f"{self.study.source}: every spectrum is flat.")
        while True:
            notes: list[str] = []
            plan = learn_plan(list(pilot.values()), settings, notes)
            trial = try_plan(plan, pilot, self.rows, self.cache, banned)
            failed = trial.failed
            if not failed:
                self.require_readable(trial.records, self.skip_unreadable)
                kept = ranges.covered_range(trial.plan, self.rows, trial.records)
                if (shorter := ranges.narrowed(settings, given, trial.plan, kept)) != settings:
                    settings, banned = shorter, set()
                else:
                    cohort = self._checked(trial, next(iter(pilot.values())), notes)
                    failed = trial.teachers - {record.fingerprint for record in cohort.used()[1]}
                    if not failed:
                        return cohort
            banned |= failed
            tried, pilot = pilot, read_pilot(self.cache.sources, self.pilot_order, banned)
            if not pilot:
                records = list(self.cache.records(trial.plan))
                return self._checked(replace(trial, records=records), next(iter(tried.values())), notes)

    def _checked(self, trial: Trial, example: Spectrum, notes: list[str]) -> Cohort:
        plan, records, rows = trial.plan, trial.records, self.rows
        store = self.cache.store(plan)
        reasons, correlation, warnings = qc.check(rows, records, plan, store)
        subjects, subject = number_subjects(rows, reasons)
        require(bool(subjects), f"{self.study.source}: no spectrum passed quality control ({reasons[0]}).")
        lost = ranges.lost_range(plan, list(compress(records, subject >= 0)))
        said = (*as_notes("preprocessing", notes), *lost, *warnings)
        digests = tuple(value for value, _ in self.cache.identities)
        return Cohort(rows, digests, plan, store, records, example, reasons, correlation, subjects, subject, said)


def preprocess_study(
    study: Study, settings: PreprocessSettings, cache: Path, workers: Workers, skip_unreadable: bool = False
) -> Cohort:
    """Preprocess every row of a study into blocks under `cache`, reusing those that are already there."""
    notes: list[str] = []
    sources: list[Source] = list(study.rows)
    if study.table is None:
        settings = replace(settings, table_kind=None, table_scale=None)
    else:
        settings = settle_table(study.table, settings, notes)
        sources = [*table_spectra(study.table, settings)]
    digests = _input_digests(study.rows, sources, workers)
    identities = [(value, row.spectrum) for value, row in zip(digests, study.rows, strict=True)]
    rows, blocks = _sorted(study.rows, Cache(sources, identities, cache, workers), identities)
    # The spectra of a plate file are processed together, but the pilot must not come from one plate.
    draws = [content_key(identity) if identity[1] else identity[0] for identity in blocks.identities]
    job = _Job(study, rows, blocks, sorted(range(len(rows)), key=draws.__getitem__), skip_unreadable)
    cohort = job.cohort(settings) if study.table or len(rows) > SMALL_STUDY else None
    if cohort is None or (not study.table and cohort.kept.sum() <= SMALL_STUDY):
        cohort = job.by_intensities().cohort(settings)
    forget_plates()
    return replace(cohort, notes=(*as_notes("sheet", study.notes), *as_notes("preprocessing", notes), *cohort.notes))
