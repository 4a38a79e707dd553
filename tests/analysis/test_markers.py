"""The marker tests and what is reported with them, on small tables."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

import msfeat
from msfeat.biomarkers.association import compare, statistics
from msfeat.biomarkers.effects import single_aucs
from msfeat.biomarkers.moderation import variance_prior
from msfeat.biomarkers.shadows import Leaks
from msfeat.outcomes.classes import Classes
from msfeat.parallel.workers import Workers
from msfeat.preprocess.filters import unstabilize
from msfeat.study.design import Design
from msfeat.validation.settings import ValidationSettings

MZ = np.linspace(2000, 9000, 60).round(1)
QUICK = msfeat.Recipe(validation=ValidationSettings(folds=2, repeats=1, inner_folds=2, subsamples=2))


def design_of(y):
    return Design(Classes(tuple(map(str, np.unique(y)))), y, 0 * y)


def run_table(logs, y, **columns):
    table = pd.DataFrame(np.exp(logs + 6), columns=MZ.astype(str))
    return msfeat.run(table.assign(label=np.where(y, "case", "control"), **columns), recipe=QUICK, jobs=1)


def test_the_prior_of_the_variances_is_recovered():
    rng = np.random.default_rng(0)
    true = 0.25 * 8 / rng.chisquare(8, 20_000)
    assert variance_prior(true * rng.chisquare(14, true.size) / 14, 14) == pytest.approx((8, 0.25), rel=0.06)


def test_the_statistic_is_the_moderated_t():
    y, x = np.arange(16) % 2, np.random.default_rng(1).uniform(-1, 1, (16, 40))
    x[:2], x[2:8], x[8:14] = 0, x[2:8] / 4 + 1, x[8:14] / 4 - 1
    comparison = compare(x := x * np.geomspace(1, 2, 40), design_of(y), remove_factors=False)
    freedom, prior = variance_prior(x.var(axis=0, ddof=1), 15)
    within = 7 * (x[y == 0].var(axis=0, ddof=1) + x[y == 1].var(axis=0, ddof=1))
    t = (x[y == 1].mean(axis=0) - x[y == 0].mean(axis=0)) / np.sqrt((within + freedom * prior) / (14 + freedom) / 4)
    assert freedom > 1
    assert comparison.both_z(comparison.contrasts(design_of(y).targets))[0, 0] == pytest.approx(t, rel=1e-4)


def test_a_molecule_of_one_class_in_fifty_is_found_with_a_shared_budget():
    y, x = np.arange(200) % 50, np.random.default_rng(2).normal(size=(200, 12))
    x[:, 0] = (y == 7) * (9 + x[:, 0])
    z = statistics(compare(x, design_of(y)), 500, (0,), Workers())
    assert z.shape == (50, 1 + 80, 12)
    assert z[7, 0, 0] > np.abs(z[:, 1:]).max()


def test_single_aucs_match_scikit_learn():
    rng = np.random.default_rng(3)
    levels, members = rng.integers(5, size=(30, 4)).astype(float), rng.random((30, 4)) < 0.4
    assert single_aucs(levels, members) == pytest.approx(list(map(roc_auc_score, members.T, levels.T)))


def test_a_shadow_keeps_what_its_neighbour_cannot_explain():
    own, other = np.array([0, 1, 2]), np.array([1, 0, 0])
    leaks = Leaks(own, own, other, other, np.full(3, 0.1))
    evidence, source = leaks.own_evidence(np.array([9.0, -8, 6]), np.ones(3, bool), np.array([100.0, 40, 5]))
    assert evidence == pytest.approx([9, 6, 0])
    assert source.tolist() == [-1, 0, 0]


def test_where_adjustment_makes_the_evidence_its_effect_is_shown():
    rng, y = np.random.default_rng(4), np.arange(80) % 2
    factor = rng.normal(size=80)
    # By chance the factor is lower in the cases, which hides half of the marker's rise of 0.4.
    factor -= np.where(y, factor[y == 1].mean() + 0.4, factor[y == 0].mean())
    logs = factor[:, None] * np.append(0.5, rng.normal(0, 0.3, 59)) + rng.normal(0, 0.1, (80, 60))
    logs[:, 0] += 0.4 * y
    marker = run_table(logs, y).candidates.iloc[0]
    assert (marker.mz, marker.supported) == (MZ[0], True)
    assert marker.log2_fold_change_low < 0 < marker.adjusted_log2_fold_change_low
    assert marker.adjusted_log2_fold_change == pytest.approx(0.4 / np.log(2), abs=0.1)
    assert marker.plain_p_value == pytest.approx(stats.ttest_ind(*logs[:, 0].reshape(-1, 2).T).pvalue, abs=0.1)
    assert marker.auc == pytest.approx(roc_auc_score(y, logs[:, 0]), abs=0.03)


def test_plotted_means_show_the_reported_fold_despite_a_tall_marker_and_uneven_batches():
    rng, y = np.random.default_rng(5), np.arange(80) % 2
    batch = np.where(np.arange(80) < 16, 1 - y, y)
    logs = rng.normal(0, 0.1, (80, 60))
    logs[:, 0] += 4 + 1.5 * y
    logs[:, 1] += np.log(1.3) * y - 0.6 * batch
    result = run_table(logs, y, batch=batch)
    overview = result.analysis.overview
    means = unstabilize(overview.group_means, result.analysis.recipe.preprocess.transform)
    assert means[1, 1:3] / means[0, 1:3] == pytest.approx([1.3, 1], abs=0.1)
    assert 2 ** result.analysis.markers.molecules["log2_fold_change"][1] == pytest.approx(1.3, abs=0.1)


def test_a_few_missing_peaks_hide_no_marker():
    rng, y = np.random.default_rng(6), np.arange(60) % 2
    logs = rng.normal(0, 0.15, (60, 60)) + 0.25 * np.outer(y, np.arange(60) % 12 == 6)
    logs[rng.random(logs.shape) < 0.12] = -np.inf
    assert sorted(run_table(logs, y).candidates.query("supported").mz) == MZ[6::12].tolist()


def test_a_change_of_a_few_percent_is_no_marker_however_many_subjects_show_it(quick):
    rng, case = np.random.default_rng(0), np.arange(600) % 2
    log = rng.normal(0, 0.03, (600, 20)) + np.outer(case, [0.02, 0.1, *[0] * 18]) + rng.normal(6, 1, 20)
    table = pd.DataFrame(np.exp(log), columns=2000 + 137.3 * np.arange(20)).assign(label=case)
    found = msfeat.run(table, recipe=quick).table("molecules")
    assert found.plain_p_value[0] < 1e-6 and list(found.supported[:2]) == [False, True]
