"""The label-blind half of a run: spectra in, peak amounts out."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from msfeat.arrays import Bools, Floats, Ints, codes, group_means
from msfeat.dictionary.cohort import cohort_dictionary, measure_cohort
from msfeat.dictionary.dictionary import Dictionary, own_normalization
from msfeat.dictionary.kinds import as_heights, find_kinds, within_kinds
from msfeat.dictionary.normalize import Normalization
from msfeat.errors import InputError
from msfeat.io.output.folder import CACHE
from msfeat.notes import Exclusion, warn
from msfeat.parallel.workers import Workers
from msfeat.preprocess.cache import for_spectra
from msfeat.preprocess.cohort import Cohort, preprocess_study
from msfeat.recipe import Recipe
from msfeat.study.replicates import UNCLEAR, find_replicates, outcome_of, regrouped
from msfeat.study.rows import Row, Study
from msfeat.tables import Columns, as_columns, take
from msfeat.workflow.stages.export import as_exported
from msfeat.workflow.stages.kinds import Kinds, kinds_of

# Kinds follow several species only roughly: up to this share of the subjects lies in another species' kind.
STRAY_SHARE = 0.25


def _share_outcomes(kind: Ints, outcome: Ints) -> bool:
    """Whether most subjects are of a kind that has several outcomes, and not just a few strays of another."""
    commonest = np.array([np.bincount(outcome[kind == one], minlength=1).max() for one in range(kind.max() + 1)])
    mixed, strays = commonest < np.bincount(kind), 1 - commonest.sum() / kind.size
    return bool(mixed[kind].mean() > 0.5 and (outcome.max() < 2 or strays > STRAY_SHARE))


@dataclass(frozen=True, eq=False)
class Measured:
    """A cohort with its dictionary. `amounts` is spectra x peaks, and `scale` each spectrum's last normalization."""

    cohort: Cohort
    dictionary: Dictionary
    amounts: Floats
    scale: Floats

    @cached_property
    def subject_amounts(self) -> Floats:
        return group_means(self.amounts, self.cohort.subject).astype(self.amounts.dtype, copy=False)

    @cached_property
    def kinds(self) -> Kinds:
        heights, noise, lacking = self._heights(self.subject_amounts)
        return kinds_of(self.cohort, heights, find_kinds(heights, noise, lacking))

    def _heights(self, amounts: Floats) -> tuple[Floats, Floats, int]:
        return as_heights(self.dictionary.pool(amounts), self.dictionary.noise, self.cohort.plan)

    def select(self, subjects: Bools) -> "Measured":
        """Some subjects as a study of their own, normalized to each other. The molecules stay."""
        rows, amounts = self.cohort.spectra_of(subjects), self.subject_amounts[subjects]
        dictionary = replace(self.dictionary, height=np.abs(amounts.mean(axis=0, dtype=float)))
        part = Measured(self.cohort.select(subjects), dictionary, self.amounts[rows], self.scale[rows])
        return part.normalized(own_normalization(amounts, dictionary.peaks, self.cohort.plan))

    def normalized(self, normalization: Normalization) -> "Measured":
        """With a further normalization, which takes the place of the dictionary's."""
        amounts, scale = normalization.apply(self.amounts)
        return Measured(self.cohort, replace(self.dictionary, normalization=normalization), amounts, scale * self.scale)

    def samples(self) -> tuple[list[Row], Floats, list[str]]:
        """The rows, molecule levels and dates of the usable spectra, without pools, blanks and calibrants."""
        rows, records = self.cohort.rows, self.cohort.records
        used = [i for i in np.flatnonzero(self.cohort.kept).tolist() if rows[i].role == "sample"]
        levels = self.dictionary.levels(self.amounts[used])
        kind, outcomes = self.kinds.kind[self.cohort.subject[used]], [outcome_of(rows[i]) for i in used]
        # Isolates of a rare species are not replicates for being alike. Where each outcome has its own kinds, those
        # may well be people.
        if kind.any() and (self.kinds.named or _share_outcomes(kind, codes(outcomes))):
            levels = within_kinds(levels, self._heights(self.amounts[used])[0], kind)
        return [rows[i] for i in used], levels, [records[i].acquired[:10] for i in used]


@contextmanager
def cache_folder(output: str | Path | None, cache: str | Path | None) -> Iterator[Path]:
    """Where processed spectra are kept: the named cache, else beside the results, else nowhere for long."""
    if cache is not None:
        yield Path(cache)
    elif output is not None:
        yield Path(output) / CACHE
    else:
        with TemporaryDirectory(prefix="msfeat-") as folder:
            yield Path(folder)


def measure(study: Study, recipe: Recipe, cache: Path, workers: Workers, *, ask: bool = True) -> Measured:
    """Measure a study, and join the replicates that it lists as different subjects.

    Where it is unclear whose they are, a study with an outcome stops to `ask`. Any other gets a warning.
    """
    measured = _as_listed(study, recipe, cache, workers)
    if recipe.study.independent_rows:
        return measured
    found = find_replicates(*measured.samples(), recipe.study)
    if found.unclear and ask and any(map(outcome_of, study.rows)):
        raise InputError(f"{study.source}: {UNCLEAR}")
    said = [warn("replicates", "replicates unclear", UNCLEAR)] * found.unclear
    if found.subjects:
        # Quality control and the dictionary depend on the subjects, so the result is that of a correct sheet.
        measured = _as_listed(replace(study, rows=regrouped(study.rows, found.subjects)), recipe, cache, workers)
        joined = (row.number for row in study.rows if row.subject in found.subjects)
        said.insert(0, warn("replicates", "replicates joined", found.told(), rows=joined))
    notes = (*measured.cohort.notes, *said)
    return replace(measured, cohort=replace(measured.cohort, notes=notes))


def _as_listed(study: Study, recipe: Recipe, cache: Path, workers: Workers) -> Measured:
    processes = for_spectra(workers, study, "msfeat.dictionary.cohort")
    cohort = preprocess_study(study, recipe.preprocess, cache, processes, recipe.study.skip_unreadable)
    cohort, peaks = as_exported(study, cohort)
    dictionary = cohort_dictionary(cohort, processes, peaks)
    workers.idle()
    return Measured(cohort, dictionary, *measure_cohort(cohort, dictionary))


def qc_table(cohort: Cohort, left_out: Sequence[tuple[Row, Exclusion]] = ()) -> Columns:
    """One row per spectrum in the sheet's order, with those that were never read and why."""
    table = cohort.qc_table()
    for row, reason in left_out:
        known = vars(row) | {"row": row.number, "excluded": True, "reason": str(reason)}
        for name, values in table.items():
            values.append(known.get(name, np.nan if isinstance(values[0], float) else type(values[0])()))
    return take(as_columns(table), np.argsort(table["row"], kind="stable"))
