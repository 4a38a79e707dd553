import numpy as np
import pytest
from sklearn.linear_model import OrthogonalMatchingPursuit, orthogonal_mp

from msfeat.models import GreedyRegressor
from msfeat.models.fitting import fit_paths
from msfeat.models.settings import ModelSettings


@pytest.mark.parametrize("smoothing", [0, 10])
def test_every_level_is_orthogonal_matching_pursuit(cohort, subsamples, zscore, smoothing):
    x, y = cohort(120, 1500, smoothing=smoothing)
    targets, train = subsamples(y, 3)
    paths = fit_paths(x, targets, train, ModelSettings(method="greedy", max_features=40))
    assert paths.sizes[0, [0, 1, 2, -1]].tolist() == [1, 2, 3, 40]
    for fit, rows in enumerate(train):
        z = zscore(x[rows]) / np.sqrt(rows.sum())
        steps = orthogonal_mp(z, y[rows] - y[rows].mean(), n_nonzero_coefs=40, return_path=True)
        expected = z @ steps[:, paths.sizes[fit] - 1] + y[rows].mean()
        np.testing.assert_allclose(paths.scores(x[rows])[fit], expected.T, atol=1e-8)


def test_without_intercept_columns_are_compared_at_unit_length(cohort):
    x, y = cohort(50, 80)
    lengths = np.linalg.norm(x.astype(float), axis=0)
    expected = OrthogonalMatchingPursuit(n_nonzero_coefs=7, fit_intercept=False).fit(x / lengths, y)
    model = GreedyRegressor(n_features=7, fit_intercept=False).fit(x, y)
    np.testing.assert_allclose(model.coef_ * lengths, expected.coef_, rtol=1e-8)
    assert model.intercept_ == 0


@pytest.mark.parametrize(("epsilon", "kept"), [(0, 4), (0.9, 4), (1, 3), (2.5, 2), (4, 0)])
def test_epsilon_stops_at_the_first_weak_column(epsilon, kept):
    y = np.array([4.0, -3, 2, 1, 0])
    model = GreedyRegressor(epsilon, fit_intercept=False).fit(8 * np.eye(5), y)
    np.testing.assert_allclose(model.coef_, y / 8 * (np.arange(5) < kept))


def test_the_noise_rule_finds_markers_that_mask_each_other_and_little_in_noise():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(150, 300)), rng.normal(size=(200, 150))
    x[:, :12] = np.linalg.qr(x[:, :12])[0] * np.sqrt(150)
    y = x[:, :12].sum(axis=1) + 0.1 * noise[0]
    assert np.abs(y @ x).max() / np.sqrt(150) < y.std() * np.sqrt(2 * np.log(600 / 0.001))
    model = GreedyRegressor("noise", backward=True, noise_risk=0.001).fit(x, y)
    assert np.flatnonzero(model.coef_).tolist() == list(range(12))
    null = fit_paths(x, noise, np.ones(noise.shape, bool), ModelSettings(method="greedy", epsilon="noise"))
    assert np.mean(null.sizes > 0) <= 0.05


def test_backward_steps_remove_a_decoy():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 20))
    y = x[:, 0] + x[:, 1] + 0.01 * rng.normal(size=100)
    x[:, 2] = x[:, 0] + x[:, 1] + 0.6 * x[:, 2]
    forward, both = (GreedyRegressor(0.1, backward=backward).fit(x, y) for backward in (False, True))
    assert np.flatnonzero(forward.coef_).tolist() == [0, 1, 2]
    assert np.flatnonzero(both.coef_).tolist() == [0, 1]
    np.testing.assert_allclose(both.coef_[:2], np.linalg.lstsq(x[:, :2] - x[:, :2].mean(axis=0), y)[0])


def test_it_stops_when_no_independent_column_is_left():
    rng = np.random.default_rng(0)
    x = np.column_stack([np.full(30, 0.7), np.tile(rng.normal(size=(30, 3)), 3)])
    model = GreedyRegressor(n_features=8).fit(x, rng.normal(size=30))
    assert np.flatnonzero(model.coef_).tolist() == [1, 2, 3]
