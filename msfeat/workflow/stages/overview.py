"""What the report shows of the data themselves: mean spectra, the gel view, components and the flow of samples."""

from collections.abc import Sequence

import numpy as np

from msfeat.arrays import Floats, Ints
from msfeat.notes import Exclusion
from msfeat.preprocess.cohort import Cohort, spread
from msfeat.preprocess.filters import stabilize, unstabilize
from msfeat.preprocess.plan import ProfilePlan
from msfeat.saved.analysis import Gel, Overview
from msfeat.study.rows import Row
from msfeat.tables import Columns, as_columns, from_rows
from msfeat.workflow.stages.components import two_components
from msfeat.workflow.stages.layout import Layout
from msfeat.workflow.stages.mean_spectra import mean_spectra
from msfeat.workflow.stages.measure import Measured, qc_table
from msfeat.workflow.stages.suspects import run_order

GEL_SPECTRA, GEL_COLUMNS = 300, 1200


def gel_view(cohort: Cohort, group: Ints, mz: Floats) -> Gel:
    order = np.lexsort((np.array([row.number for row in cohort.rows]), run_order(cohort)))
    shown = spread(order[cohort.kept[order]].tolist(), GEL_SPECTRA)
    line = np.full(len(cohort.rows), -1)
    line[shown] = np.arange(len(shown))
    starts = np.arange(0, cohort.plan.mz.size, -(-cohort.plan.mz.size // GEL_COLUMNS))
    gel = np.maximum.reduceat(cohort.store.average("channels", line), starts, axis=1)
    return Gel(gel, mz[starts], group[cohort.subject[shown]])


def _example(cohort: Cohort, mz: Floats) -> Columns:
    plan, spectrum = cohort.plan, cohort.example
    if not isinstance(plan, ProfilePlan):
        return {}
    curve = plan.curve(spectrum)
    warp = plan.warp(plan.apexes(curve))
    return {
        "mz": mz,
        "raw": np.interp(warp.observed(plan.mz), spectrum.mz, spectrum.intensity),
        "baseline": unstabilize(plan.trace(curve, warp)[1], plan.settings.transform),
        "processed": plan.process(spectrum).channels,
    }


def overview(measured: Measured, layout: Layout, left_out: Sequence[tuple[Row, Exclusion]]) -> Overview:
    cohort, design, qc = measured.cohort, layout.design, qc_table(measured.cohort, left_out)
    kinds = dict(zip(cohort.subjects, np.array(layout.kinds.names)[layout.kinds.kind].tolist(), strict=True))
    qc["kind"] = np.array([kinds.get(subject, "") for subject in qc["subject"].tolist()])
    mz = measured.dictionary.corrected(cohort.plan.mz)
    group, names = design.outcome.groups(design.y)
    placed, variance = two_components(measured.dictionary.levels(measured.subject_amounts))
    subjects = {
        "subject": cohort.subjects,
        "label": cohort.labels,
        "batch": np.array(design.batch_names)[design.batch],
        "pair": np.full(len(design), -1) if design.pair is None else design.pair,
        "group": group,
        "y": design.y,
        "pc1": placed[:, 0],
        "pc2": placed[:, 1],
    }
    return Overview(
        subjects=as_columns(subjects),
        qc=qc,
        flow=_flow(qc, by_label=bool(design.outcome.classes)),
        mz=mz,
        group_names=tuple(names),
        group_means=stabilize(mean_spectra(measured, design), cohort.plan.settings.transform).astype(np.float32),
        pc_variance=variance,
        gel=gel_view(cohort, group, mz),
        example=_example(cohort, mz),
    )


def _flow(qc: Columns, by_label: bool) -> Columns:
    """From files to spectra to subjects."""
    labels = np.where(qc["label"] == "", "(no label)", qc["label"] if by_label else "all")
    rows = []
    for label in np.unique(labels):
        own, used = labels == label, ~qc["excluded"]
        counts = {
            "files": np.unique(qc["file"][own]).size,
            "spectra": own.sum(),
            "excluded": (own & ~used).sum(),
            "subjects": np.unique(qc["subject"][own]).size,
            "subjects_used": np.unique(qc["subject"][own & used]).size,
        }
        rows.append({"label": label} | counts)
    return from_rows(rows)
