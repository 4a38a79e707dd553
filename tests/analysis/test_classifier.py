"""The choice among sparse and dense models, and the comparison with other methods."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

import msfeat
from benchmarks.quality.classifiers import TWO, Population, strains
from msfeat.models.ridge import ridge_coefficients
from msfeat.outcomes.classes import Classes
from msfeat.outcomes.platt import fit_platt
from msfeat.parallel.workers import Workers
from msfeat.recipe import Recipe, load_recipe
from msfeat.study.design import Design
from msfeat.study.nuisances import Nuisance
from msfeat.validation import rivals
from msfeat.validation.features import Features
from msfeat.validation.nested import Learner, tune
from msfeat.validation.resampling import permutation_test


def learner(x, design, only=None):
    return Learner(replace(Features.plain(x), expand=True), design, Recipe().model, 5, only)


def fitted(x, design, only=None):
    return tune(learner(x, design, only), np.ones((1, len(x)), bool), (0,), Workers())[0]


@pytest.mark.parametrize("columns", [8, 60])
def test_ridge_matches_scikit_learn(columns):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(30, columns)) * rng.uniform(1, 9, columns), rng.normal(size=(30, 2))
    x, y = x - x.mean(axis=0), y - y.mean(axis=0)
    expected = Ridge(0.3 * columns).fit(x / x.std(axis=0), y).coef_ / x.std(axis=0)
    assert pytest.approx(expected) == ridge_coefficients(x, y, 1.0, [2, 0.3])[1].T


@pytest.mark.parametrize("share", [0.5, 0.01])
def test_calibration_matches_logistic_regression_also_for_a_rare_class(share):
    rng = np.random.default_rng(0)
    y = rng.random(4000) < share
    scores = 0.3 * rng.normal(size=4000) + 0.5 * y
    expected = LogisticRegression(C=1e6, tol=1e-8).fit(scores[:, None], y)
    found = fit_platt(scores, np.where(y, 1, -1), np.ones(4000))
    assert found == pytest.approx((expected.coef_.item(), expected.intercept_.item()), rel=0.03)


@pytest.mark.parametrize(("markers", "effect", "kinds"), [(2, 1.5, {"sparse"}), (150, 0.3, {"mixed", "ridge"})])
def test_the_model_is_as_dense_as_the_signal(markers, effect, kinds):
    x, y, batch = Population(120, markers, effect).draw(0, 120)
    found = fitted(x, Design(TWO, y, batch))
    assert found.kind in kinds
    assert found.molecules.size < 75


@pytest.mark.parametrize("kind", ["sparse", "ridge"])
def test_small_batches_do_not_make_a_useless_model_confident(kind):
    spreads = []
    for seed in range(6):
        x, y, batch = Population(60, 0, 0, batch_subjects=3).draw(seed, 60)
        found = fitted(x, Design(TWO, y, batch, nuisances=(Nuisance("batch", x[:, :0], batch),)), kind)
        new = Population(60, 0, 0).draw(seed, 200)[0]
        spreads.append(found.scorer.linear(found.expansion.apply(new) if found.expansion else new).std())
    assert np.mean(spreads) < 0.5


def test_the_permutation_test_of_many_classes_keeps_its_level():
    y, p_values = np.arange(90) % 15, []
    design = Design(Classes(tuple("abcdefghijklmno")), y, 0 * y)
    for seed in range(20):
        x = np.random.default_rng(seed).normal(size=(90, 30))
        p_values.append(permutation_test(learner(x, design), 19, (seed,), Workers()).p_value)
    assert np.mean(p_values) == pytest.approx(0.5, abs=0.17)
    assert permutation_test(learner(x + 3 * np.eye(30)[y], design), 19, (0,), Workers()).p_value == 0.05


def test_a_recipe_that_describes_its_model_gets_no_other():
    released = Path(__file__).parent / "format_1/sites/settings.toml"
    assert {load_recipe(name).model.density for name in ("paper", "spa", "greedy", "maldiquant", released)} == {
        "sparse"
    }
    assert load_recipe("breast").overridden({"seed": 1}).model.density == "auto"
    assert Recipe().overridden({"model": {"levels": 9, "density": "auto"}}).model.density == "auto"
    with pytest.raises(msfeat.InputError, match="others name another model"):
        Recipe().overridden({"model": {"method": "greedy", "density": "ridge"}})


def test_ridge_scores_but_lists_only_a_sparse_models_molecules(quick, tmp_path):
    recipe = quick.overridden({"model": {"density": "ridge", "max_features": 3}})
    found = msfeat.run(strains(3), tmp_path, recipe=recipe, jobs=1)
    assert (found.summary["model"], found.summary["accuracy"]) == ("ridge", 1)
    assert found.model.full.columns.size == found.summary["molecules"]
    assert 0 < found.candidates.selected.sum() < 20
    assert "The final model is ridge regression" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_other_methods_are_compared_on_the_same_folds(make_study, quick, monkeypatch):
    monkeypatch.setattr(rivals, "TREES", 12)
    monkeypatch.setattr(rivals, "RESAMPLES", 20)
    sheet = make_study(subjects=30, channels=3000, proteins=16, clear_markers=True, replicates=1)[0] / "samples.csv"
    recipe = quick.overridden({"validation": {"repeats": 1, "folds": 3, "inner_folds": 3}})
    found = msfeat.run(sheet, recipe=recipe, compare=True, jobs=1)
    table = found.comparison.set_index("method")
    assert list(table.index) == ["this run", "paper", "spa", "greedy", "maldiquant", "ridge", "random forest"]
    assert list(table.difference) == pytest.approx(list(table.auc - found.auc))
    assert table.auc.min() > 0.7
    assert (table.supported > 0).all()
    assert (
        table.auc["greedy"]
        == msfeat.run(sheet, recipe=replace(load_recipe("greedy"), validation=recipe.validation)).auc
    )
