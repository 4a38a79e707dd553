"""A panel that could become an assay."""

import re
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import msfeat
from benchmarks.quality.classifiers import TWO, Population, slope
from msfeat.study.design import Design
from msfeat.validation.panel import PanelLearner, fit_panels
from msfeat.validation.settings import PanelSettings

MZ = np.cumsum(np.random.default_rng(0).uniform(60, 160, 60)).round(1) + 2000
PLANTED = [5, 20, 41]


def table(count, seed, effect=1.4):
    rng, y = np.random.default_rng(seed), np.arange(count) % 2
    values = (
        rng.normal(size=(count, 60)) * np.resize([0.4, 0.4, 0.4, 0.15, 0.4, 0.4], 60) + rng.normal(size=(count, 1)) / 5
    )
    values[:, PLANTED] += 0.4 * effect * y[:, None] * [1, -1, 1]
    columns = pd.DataFrame({"subject": np.arange(count) + 10_000 * seed, "label": np.array(["control", "case"])[y]})
    return pd.concat([columns, pd.DataFrame(1000 * np.exp(values), columns=MZ)], axis=1)


@pytest.fixture(scope="module")
def found(quick, tmp_path_factory):
    return msfeat.run(
        table(160, 0), tmp_path_factory.mktemp("run"), recipe=quick, panel_size=3, sensitivity=0.9, jobs=1
    )


def test_three_planted_markers_are_the_panel(found):
    markers = pd.read_csv(found.folder / "panel.csv").query("role == 'marker'")
    assert sorted(markers.mz) == list(MZ[PLANTED]) == sorted(found.candidates.query("in_panel").mz)
    assert not markers.chosen_outside_folds.any()


def test_the_printed_formula_and_the_table_give_the_scores(found):
    amounts = pd.read_csv(found.folder / "subject_amounts.csv", index_col="subject")
    scores = (
        msfeat.predict(found.folder, table(160, 0), panel=True).set_index("subject").score[amounts.index.astype(str)]
    )
    first, *terms, _, _ = found.summary["panel"]["formula"]
    names = {"a": amounts, "log2": np.log2}
    for line in (first, " ".join(terms)):
        exec(re.sub(r"\[(.*?)\]", r"a['\1']", line).replace("^", "**"), names)
    assert list(1 / (1 + np.exp(-names["L"]))) == pytest.approx(list(scores), abs=1e-4)
    rows = pd.read_csv(found.folder / "panel.csv", dtype={"column": str})
    linear = np.log2(amounts[rows.column].to_numpy()) @ rows.coefficient + rows.intercept[0]
    assert linear == pytest.approx(names["L"].to_numpy(), abs=1e-3)


def test_a_panel_needs_only_its_own_molecules(found):
    model, signal = found.model, table(20, 1)[MZ].to_numpy()
    changed = np.where(np.isin(MZ, found.panel.mz), 3, np.random.default_rng(0).uniform(0.2, 5, signal.shape)) * signal
    before, after = (model.scores(model.dictionary.measure(x)[0], x, np.arange(20), True) for x in (signal, changed))
    assert after == pytest.approx(before)
    assert list(model.dictionary.mz[model.molecules(panel=True)]) == sorted(found.panel.mz)


def test_the_estimate_the_cut_off_and_the_probabilities_hold_for_new_subjects(found):
    model, new, y = found.model, table(3000, 2)[MZ].to_numpy(), np.arange(3000) % 2
    scores = model.scores(model.dictionary.measure(new)[0], new, np.arange(3000), True)
    assert TWO.performance(scores, y) == pytest.approx(found.summary["panel"]["auc"], abs=0.04)
    assert np.mean(scores[0, y == 1] >= model.cut_off(panel=True)) == pytest.approx(0.9, abs=0.07)
    assert 0.7 < slope(np.log(scores[0] / (1 - scores[0])), y) < 1.4


@pytest.mark.parametrize("panel", [False, True])
def test_drivers_add_up_to_the_difference_between_subjects(found, panel):
    model, new = found.model, table(9, 3)[MZ].to_numpy()
    inputs = model.dictionary.measure(new)[0], new, np.arange(9), panel
    scores, drivers = model.scores(*inputs)[0], model.drivers(*inputs, count=60)
    assert np.ptp(np.log(scores / (1 - scores)) - np.nansum(drivers.push, axis=1)) < 1e-9
    assert set(drivers.mz[:, 0]) <= set(MZ[PLANTED])


def test_prevalence_moves_the_probabilities_but_no_result(found, quick):
    rare = msfeat.run(table(160, 0), recipe=quick, panel_size=3, sensitivity=0.9, prevalence=0.02, jobs=1)
    new = table(40, 4)[MZ].to_numpy()
    for panel in (False, True):
        even, low = (
            r.model.scores(r.model.dictionary.measure(new)[0], new, np.arange(40), panel) for r in (found, rare)
        )
        assert low / (1 - low) == pytest.approx(even / (1 - even) / 49)
        assert np.array_equal(low >= rare.model.cut_off(panel), even >= found.model.cut_off(panel))
    hits, alarms = 0.02 * rare.summary["sensitivity"], 0.98 * (1 - rare.summary["specificity"])
    assert rare.summary["positive_predictive_value"] == pytest.approx(hits / (hits + alarms))


def test_a_panel_of_noise_is_estimated_at_chance(quick):
    areas = [msfeat.run(table(40, seed, 0), recipe=quick, panel_size=4).summary["panel"]["auc"] for seed in range(4)]
    assert np.mean(areas) < 0.6


def test_a_folds_panel_knows_nothing_of_its_held_out_subjects():
    (x, y, batch), every, train = Population(60, 3, 1).draw(0, 60), np.arange(150), np.arange(60) < 48
    first = PanelLearner(x, x, every, every[:0], every, Design(TWO, y, batch), PanelSettings(size=4))
    other = np.where(train[:, None], x, 9 * x)
    second = replace(first, measured=other, corrected=other, design=Design(TWO, np.where(train, y, 1 - y), batch))
    sparse = SimpleNamespace(molecules=every, strength=np.ones(150))
    one, two = (fit_panels(learner, train, sparse)[3].linear(x) for learner in (first, second))
    assert one == pytest.approx(two)


def test_the_references_together_are_seldom_missing():
    (x, y, batch), every = Population(60, 3, 1).draw(0, 60), np.arange(150)
    learner = PanelLearner(x, x, every, every[:0], every, Design(TWO, y, batch), PanelSettings(size=3))
    sparse = SimpleNamespace(molecules=every[:3], strength=np.ones(3))
    panels = (fit_panels(replace(learner, missing=share), y >= 0, sparse)[0] for share in (0, 0.007))
    assert [panel.references.size for panel in panels] == [5, 2]


def test_named_masses_are_marked_and_the_rest_is_chosen(quick):
    run = msfeat.run(table(80, 0), recipe=quick, panel_mz=[MZ[0] + 0.2], panel_size=2, jobs=1)
    markers = run.panel.query("role == 'marker'")
    assert (markers.mz[0], list(markers.chosen_outside_folds)) == (MZ[0], [True, False])
    assert markers.mz[1] in MZ[PLANTED]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"panel_mz": [MZ[3] + 30]}, f"no peak at m/z .* nearest is at {MZ[3]:g}"),
        ({"panel_mz": [MZ[3], MZ[3] + 0.1]}, "are one molecule"),
        ({"panel_mz": MZ[:3], "panel_size": 2}, "names 3 molecules"),
        ({"panel_size": 61}, "60 to choose from"),
        ({"sensitivity": 0.9, "specificity": 0.9}, "Give one of them"),
        ({"prevalence": 2}, "prevalence is"),
        ({"sensitivity": 0.9, "label": "stage"}, "needs two classes"),
    ],
)
def test_an_impossible_panel_is_refused(options, message):
    sheet = table(30, 0).assign(stage=list("abc") * 10)
    with pytest.raises(msfeat.InputError, match=message) as refused:
        msfeat.run(sheet, jobs=1, **options)
    with suppress(msfeat.InputError):
        assert msfeat.check(sheet, jobs=1, **options).problems == [str(refused.value)]
