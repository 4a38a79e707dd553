import cvxpy as cp
import numpy as np
import pytest
from sklearn.svm import LinearSVC

from msfeat.models import SPAClassifier
from msfeat.models.fitting import fit_paths
from msfeat.models.settings import ModelSettings
from msfeat.models.spa import one_bit_directions


@pytest.mark.parametrize("ties", [1, 3])
def test_the_direction_solves_one_bit_compressed_sensing(ties):
    correlations = np.repeat(np.random.default_rng(0).normal(size=20), ties)
    sparsities = np.array([1, 1.5, 2, 3, 7.3, 100])
    for sparsity, (support, values) in zip(sparsities, one_bit_directions(correlations, sparsities), strict=True):
        w = cp.Variable(correlations.size)
        best = cp.Problem(cp.Maximize(correlations @ w), [cp.norm1(w) <= sparsity**0.5, cp.norm2(w) <= 1])
        assert correlations[support] @ values == pytest.approx(best.solve(solver="CLARABEL"), abs=1e-6)
        assert np.abs(values).sum() <= sparsity**0.5 + 1e-12
        assert values @ values <= 1 + 1e-12


@pytest.fixture
def two_peaks():
    """Channels 40 and 120 top two peaks that differ between the classes; the second one less."""
    rng = np.random.default_rng(0)
    y = np.where(np.arange(200) % 3, -1.0, 1.0)
    amounts = y[:, None] * [1.0, -0.8] + rng.normal(size=(200, 2))
    shapes = np.exp(-0.5 * ((np.arange(160) - np.array([[40], [120]])) / 3) ** 2)
    return amounts @ shapes + 0.02 * rng.normal(size=(200, 160)), y


def test_one_channel_per_peak_goes_into_a_linear_svm(two_peaks):
    x, y = two_peaks
    model = SPAClassifier(10, C=0.3).fit(x, y)
    assert np.flatnonzero(model.coef_).tolist() == [40, 120]
    svm = LinearSVC(C=0.3, dual=False, tol=1e-12, intercept_scaling=1e3).fit(x[:, [40, 120]], y)
    np.testing.assert_allclose(model.decision_function(x), svm.decision_function(x[:, [40, 120]]), atol=1e-4)


def test_threshold_and_merging_can_be_set(two_peaks):
    unmerged = SPAClassifier(10, merge_adjacent=False).fit(*two_peaks).coef_[0]
    assert unmerged[[39, 40, 41, 119, 120, 121]].all()
    assert not SPAClassifier(10, threshold=0.9).fit(*two_peaks).coef_.any()


def test_a_batch_standardizes_like_a_pipeline(cohort, subsamples, zscore):
    x, y = cohort(80, 400, smoothing=3)
    targets, train = subsamples(y, 2)
    paths = fit_paths(x, targets, train, ModelSettings(method="spa", sparsity=20))
    z = zscore(x[train[1]])
    expected = SPAClassifier(20).fit(z, y[train[1]]).decision_function(z)
    np.testing.assert_allclose(paths.scores(x[train[1]])[1, 0], expected, atol=1e-7)
