"""The time to an event as the outcome."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import msfeat
from benchmarks.quality.survival import c_index, cohort
from benchmarks.traps.trial import RECIPE
from msfeat.outcomes import hazards
from msfeat.outcomes.classes import Classes
from msfeat.outcomes.survival import Survival
from msfeat.study.design import Design
from msfeat.validation.features import Features
from msfeat.validation.learner import Learner


@pytest.fixture
def tied():
    rng = np.random.default_rng(0)
    return rng.normal(size=40).round(1), rng.integers(1, 12, 40) * rng.choice([1.0, 1.0, -1.0], 40)


def test_concordance_counts_the_pairs_of_known_order(tied):
    score, y = tied
    known = [(i, j) for i in range(40) for j in range(40) if y[i] > 0 and (abs(y[j]) > y[i] or y[j] == -y[i])]
    right, pairs = hazards.concordance(score, y)
    expected = np.mean([(score[i] > score[j]) + 0.5 * (score[i] == score[j]) for i, j in known])
    assert right.sum() / pairs.sum() == pytest.approx(expected)


def test_the_hazard_ratio_maximizes_the_partial_likelihood(tied):
    x, y = tied

    def loss(slope):
        return sum(np.log(np.exp(slope * x[abs(y) >= y[i]]).sum()) - slope * x[i] for i in np.flatnonzero(y > 0))

    best = optimize.minimize_scalar(loss).x
    curvature = (loss(best + 1e-3) - 2 * loss(best) + loss(best - 1e-3)) / 1e-6
    assert np.ravel(hazards.RiskSets(y).fit(x[None])) == pytest.approx([best, curvature**-0.5], rel=2e-3)


def test_kaplan_meier_and_the_log_rank_score_match_scipy(tied):
    x, y = tied

    def sample(own):
        return stats.CensoredData.right_censored(abs(own), own < 0)

    curve = pd.DataFrame(hazards.kaplan_meier(y))
    assert list(curve.survival) == pytest.approx(stats.ecdf(sample(y)).sf.evaluate(curve.time))
    residuals = hazards.RiskSets(y).residuals()
    assert residuals.sum() == pytest.approx(0, abs=1e-9)
    assert np.sign(residuals[x > 0].sum()) == np.sign(stats.logrank(sample(y[x > 0]), sample(y[x <= 0])).statistic)


def test_a_survival_study_from_sheet_to_report_and_new_subjects(quick, tmp_path):
    table, markers = cohort(3, 0.6)
    found = msfeat.run(table[:150], tmp_path, recipe=quick)
    best = found.candidates.query("supported")
    assert (found.verdict, found.auc) == ("signal", None)
    assert best.mz.isin(markers).sum() >= max(3, len(best) - 1)
    assert list(best.hazard_ratio > 1) == list(best.higher_in == "high risk")
    new = c_index(msfeat.predict(tmp_path, table[150:600]).score.fillna(0), table[150:600])
    assert 0.6 < found.summary["c_index_low"] < new < found.summary["c_index_high"]
    assert (tmp_path / "figures/kaplan_meier.svg").exists()
    assert msfeat.check(table[:150], recipe=tmp_path / "settings.toml").problems == []


def test_age_that_drives_both_hazard_and_peaks_is_no_signal():
    table, markers = cohort(4, 0.6)
    table = table[:150].assign(**{f"age{i}": np.log(table[mz]) for i, mz in enumerate(markers)})
    found = msfeat.run(table, recipe=RECIPE, covariates=[f"age{i}" for i in range(5)])
    assert (found.verdict, found.summary["supported"]) == ("no_signal", 0)


def test_only_pairs_of_unlike_outcomes_and_spectra_teach_between_pairs():
    x, pair, times = np.random.default_rng(0).normal(size=(60, 30)), np.arange(60) // 2, np.arange(1.0, 61)

    def learns(values, outcome, y):
        design = Design(outcome, y, 0 * pair, pair)
        return Learner(Features.plain(values), design, RECIPE.model, 5).learns_between_pairs

    assert learns(x, Survival(), np.random.default_rng(1).permutation(times))
    assert not learns(x + 2 * x[2 * pair], Survival(), times)
    assert not learns(x, Classes(("before", "after")), np.arange(60) % 2)


def test_time_with_status_asks():
    table = cohort(0, 0)[0][:40].rename(columns={"event": "status"})
    with pytest.raises(msfeat.InputError, match=r"rename `status` to `event`.*--label status"):
        msfeat.run(table)
    assert msfeat.run(table, label="status", recipe=RECIPE).summary["classes"] == ["0", "1"]


def test_few_events_are_too_small():
    table = cohort(0, 0)[0][:40].assign(event=(np.arange(40) < 6) * 1)
    assert msfeat.run(table, recipe=RECIPE).verdict == "too_small"
