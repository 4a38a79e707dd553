"""Stages in their order."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import linregress, somersd

import msfeat
from benchmarks.quality.stages import STAGES, cohort
from benchmarks.traps.trial import RECIPE
from msfeat.study.labels import are_stages, in_order


@pytest.mark.parametrize(
    ("labels", "plainly"),
    [
        (["I", "IIa", "IIb", "IV", "V", "IX"], True),
        (["Stage 0", "Stage 1", "Stage 2"], True),
        (["mild", "moderate", "severe"], True),
        (["low", "medium", "high"], True),
        (["group 2", "group 9", "group 10"], False),
        (["-1", "2", "10"], False),
        (["normal", "low", "high"], False),
        (["healthy", "I", "II", "III"], False),
        (["normal", "benign", "early", "late"], False),
        (["I", "II"], False),
    ],
)
def test_labels_keep_their_order_and_only_plain_stages_are_a_scale(labels, plainly):
    assert in_order(labels[::-1]) == labels
    assert are_stages(labels) == plainly


def test_stages_from_sheet_to_validation(quick, tmp_path):
    table, markers = cohort(0, 200, 2.5)
    run = msfeat.run(table[:80], tmp_path / "run", recipe=quick.overridden({"study": {"outcome": "stages"}}), jobs=1)
    assert (run.verdict, run.summary["classes"]) == ("signal", list(STAGES))
    best, number = run.candidates.iloc[0], table.label.map({name: i for i, name in enumerate(STAGES)})
    assert best.mz in markers
    assert best.log2_fold_change == pytest.approx(linregress(number[:80], np.log2(table[best.mz][:80])).slope, abs=0.04)
    assert best.higher_in == ("later stages" if best.log2_fold_change > 0 else "earlier stages")
    assert "Truly III" in (tmp_path / "run/report.html").read_text(encoding="utf-8")

    found = msfeat.validate(run.folder, table[80:], tmp_path / "new", jobs=1)
    scored = found.predictions
    assert found.auc == pytest.approx((1 + somersd(number[80:], scored.score).statistic) / 2)
    assert scored.groupby("predicted").score.mean()[list(STAGES)].is_monotonic_increasing
    assert scored.predicted.value_counts().min() > 15
    confusion = found.table("confusion")
    assert list(confusion["class"][::4]) == list(STAGES)
    assert list(confusion.subjects) == list(pd.crosstab(scored.label, scored.predicted).to_numpy().ravel())


def test_a_recipe_or_the_named_order_decides():
    table = cohort(0, 32, 0)[0]

    def outcome(frame, kind=None, **options):
        recipe = RECIPE.overridden({"study": {"outcome": kind}}) if kind else RECIPE
        found = msfeat.run(frame, recipe=recipe, jobs=1, **options).analysis.outcome
        return found.kind, list(found.labels)

    assert outcome(table) == ("classes", list(STAGES))
    assert outcome(table, classes="II,I,IV") == ("classes", ["II", "I", "IV"])
    named = table.assign(label=table.label.map(dict(zip(STAGES, "wxyz", strict=True))))
    assert outcome(named, "stages", classes="y,w,z") == ("stages", ["y", "w", "z"])
