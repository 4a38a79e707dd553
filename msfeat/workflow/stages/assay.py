"""A table that holds only a panel's markers and references, and the model that reads nothing else."""

from dataclasses import replace

import numpy as np

from msfeat.arrays import Bools, Ints
from msfeat.errors import InputError, require
from msfeat.io.source import listing
from msfeat.preprocess.peak_lists import peak_table_plan
from msfeat.preprocess.tables import settle_table
from msfeat.saved.assay import Assay, narrowed
from msfeat.saved.predictor import Predictor
from msfeat.study.rows import Study, Table
from msfeat.validation.scorer import Panel
from msfeat.workflow.stages.newcomers import match_columns, table_reach

ASSAY_NOTE = (
    "The table lacks some of the model's peaks, so only the panel's own molecules were read. They show less of what "
    "is unusual, and of who returns from the training study."
)


def _found(model: Predictor, table: Table) -> tuple[Ints, Bools]:
    """The column of each peak, and which have none. Headers may be m/z as measured, or as calibrated."""
    plan, dictionary = model.plan, model.dictionary
    reach = table_reach(plan) if plan.centroided else dictionary.peaks.width_da / 2
    both = (match_columns(table, mz, reach) for mz in (dictionary.peaks.mz, dictionary.peak_mz))
    return min(both, key=lambda found: found[1].sum())


def _reading(model: Predictor, assay: Assay, peaks: Ints) -> Predictor:
    assert isinstance(model.panel, Panel)
    own, dictionary = model.molecules(panel=True), narrowed(model.dictionary, peaks, assay.usual)
    markers, references = (np.searchsorted(own, some) for some in (model.panel.columns, model.panel.references))
    panel = replace(model.panel, columns=markers, references=references)
    settings = replace(model.plan.settings, table_kind="peaks", mz_min=None, mz_max=None)
    plan = peak_table_plan(dictionary.peaks.mz, settings)
    return replace(
        model, plan=plan, dictionary=dictionary, source="molecules", full=panel, panel=panel, guard=assay.guard
    )


def as_assay(model: Predictor, study: Study) -> tuple[Predictor, Study] | None:
    """The panel as a model of its own, and its columns of the table. None for an input that the model reads whole."""
    table, s, dictionary = study.table, model.plan.settings, model.dictionary
    if table is None or not isinstance(model.panel, Panel):
        return None
    column, absent = _found(model, table)
    if model.plan.centroided:
        whole = not absent.any()
    else:
        whole = settle_table(table, replace(s, table_kind=None, table_scale="linear"), []).table_kind == "profile"
    own = model.molecules(panel=True)
    lacking = dictionary.mz[own[absent[dictionary.main[own]]]]
    # A model of peak lists reads any table as such lists.
    if whole or (model.plan.centroided and s.table_kind is None and (lacking.size or model.assay is None)):
        return None
    if (assay := model.assay) is None:
        raise InputError(
            f"{study.source}: this panel needs every peak of its model, since it has no reference molecules or its "
            "run stored no range for them alone."
        )
    require(
        not lacking.size,
        f"{study.source}: {lacking.size} of the panel's columns are missing: m/z "
        f"{listing([f'{mz:g}' for mz in lacking], 20)}. It needs one for each row of panel.csv.",
    )
    peaks = np.flatnonzero(np.isin(dictionary.molecule, own) & ~absent)
    table = Table(dictionary.peaks.mz[peaks], table.values[:, column[peaks]])
    return _reading(model, assay, peaks), replace(study, table=table, notes=(*study.notes, ASSAY_NOTE))
