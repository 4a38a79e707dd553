"""New spectra as a frozen model needs them, and which of them it has met before."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from msfeat.arrays import Bools, Floats, Ints
from msfeat.dictionary.columns import column_widths
from msfeat.errors import require
from msfeat.io.source import listing
from msfeat.outcomes.base import Values
from msfeat.preprocess.align import nearest
from msfeat.preprocess.blocks import Plan, Record, Source
from msfeat.preprocess.tables import settle_table, table_spectra
from msfeat.saved.analysis import Analysis
from msfeat.saved.predictor import Predictor
from msfeat.study.replicates_names import without_mark
from msfeat.study.rows import Row, Study, Table
from msfeat.validation.returners import has_twin, is_copy, likeness, many_twins, same_namesakes

COLLISION = "If other people merely have the same IDs, pass --other-people."


def is_known(y: Values) -> Bools:
    """Which subjects have an outcome, whose value may be several numbers."""
    return np.isfinite(y.reshape(len(y), -1).sum(axis=1))


def table_reach(plan: Plan) -> Floats:
    """How far in Da a table's column may lie from each of the plan's."""
    s = plan.settings
    reach = column_widths(plan.mz, s.tolerance_ppm) / (1 if s.tolerance_ppm else 2)
    return np.maximum(reach, 1e-6 * plan.rules.least_tolerance_ppm * plan.mz)


def match_columns(table: Table, mz: Floats, reach: Floats) -> tuple[Ints, Bools]:
    """The table's column for each m/z, and which have none. A column and its match must be each other's nearest."""
    column = nearest(table.mz, mz)
    return column, (np.abs(table.mz[column] - mz) > reach) | (nearest(mz, table.mz[column]) != np.arange(mz.size))


def _matched(study: Study, table: Table, plan: Plan) -> Table:
    """The table under the model's own headers."""
    s, reach = plan.settings, table_reach(plan)
    column, absent = match_columns(table, plan.mz, reach)
    require(
        not absent.any(),
        f"{study.source}: {absent.sum()} of the model's columns are missing, such as "
        f"{listing([f'{mz:g}' for mz in plan.mz[absent][:5]])}. Each needs a column within about "
        f"{1e6 * np.median(reach / plan.mz):.0f} ppm. With --panel, those of the panel are enough.",
    )
    # Columns beyond the model's range stay, since they are part of the fingerprint of a training row.
    mz, wanted = table.mz.copy(), (table.mz < (s.mz_min or 0)) | (table.mz > (s.mz_max or np.inf))
    mz[column], wanted[column] = plan.mz, True
    return Table(mz[wanted], table.values[:, wanted])


def sources_for(model: Predictor, study: Study) -> list[Source]:
    """What to process for each row. A table is read on the model's scale, so that no row decides for another."""
    s, table = model.plan.settings, study.table
    if table is None:
        require(
            s.table_kind != "peaks" and s.table_scale != "log",
            f"{listing([row.file for row in study.rows], 3)}: the model was trained on a table, so it scores no "
            "spectrum file. Give it a table like its own, with a row for each spectrum.",
        )
        return list(study.rows)
    table = _matched(study, table, model.plan) if s.table_kind == "peaks" else table
    return [*table_spectra(table, settle_table(table, replace(s, table_scale=s.table_scale or "linear"), []))]


def in_training(model: Predictor, rows: Sequence[Row], records: Sequence[Record], ids: Collection[str]) -> Bools:
    """The rows of subjects who share a spectrum with the training study, or one of its `ids`.

    `P07_3` counts as `P07`. A row's number, which stands in where a table has no IDs, names no one.
    """
    known, same = {name.casefold() for name in ids}, np.isin([one.fingerprint for one in records], model.trained_on)
    met = {
        row.subject
        for row, copy in zip(rows, same, strict=True)
        if copy
        or (
            row.subject != f"row {row.number}"
            and known & {row.subject.casefold(), without_mark(row.subject).casefold()}
        )
    }
    return np.array([row.subject in met for row in rows])


def training_ids(discovery: Analysis | None, other_people: bool) -> list[str]:
    """The IDs that mark a subject as not new. A model that was shared alone has none."""
    return [] if discovery is None or other_people else discovery.overview.subjects["subject"].tolist()


@dataclass(frozen=True, eq=False)
class Returners:
    """New subjects who look like training subjects. `namesakes` counts those whose shared ID is no coincidence."""

    twins: Bools
    many: bool = False
    namesakes: int = 0


def _training_amounts(discovery: Analysis) -> tuple[Floats, Ints]:
    """Subjects x molecules of log2 amounts, and which molecules. The first release kept only the candidates."""
    if discovery.amounts is not None:
        return np.log2(discovery.amounts.values), np.arange(discovery.amounts.values.shape[1])
    listed = discovery.markers.candidates["molecule"]
    return discovery.markers.candidate_log2, listed[listed > 0] - 1


def find_returners(discovery: Analysis, ids: Sequence[str], log2: Floats, mz: Floats, y: Values) -> Returners:
    """From the new subjects' amounts of the molecules at `mz`, whatever their IDs are said to mean."""
    before, (old, stored) = discovery.overview.subjects, _training_amounts(discovery)
    molecules, then, now = np.intersect1d(stored, nearest(discovery.markers.molecules["mz"], mz), return_indices=True)
    if not molecules.size:
        return Returners(np.zeros(len(ids), bool))
    old, new = old[:, then], log2[:, now]
    alike = likeness(old, new, before["group"], discovery.outcome.groups(y)[0])
    namesakes = alike[np.char.lower(ids)[:, None] == np.char.lower(before["subject"])]
    twins = has_twin(alike, molecules.size) | is_copy(old, new)
    return Returners(twins, many_twins(twins, len(old)), namesakes.size * same_namesakes(namesakes))
