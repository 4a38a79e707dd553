import math

import numpy as np
import pytest
from scipy.integrate import quad

from msfeat import theory


def test_the_unit_ball_has_the_mean_of_a_chi_distribution():
    exact = math.sqrt(2) * math.gamma(5.5) / math.gamma(5)
    assert theory.mean_width(np.linalg.norm, 10, draws=10_000) == pytest.approx(exact, abs=0.03)


def test_independent_channels_give_the_expected_maximum():
    largest = quad(lambda t: 1 - math.erf(t / math.sqrt(2)) ** 50, 0, 10)[0]
    found = theory.effective_dimension(theory.DataModel(np.eye(50), np.ones(50)), 3, draws=20_000)
    assert found == pytest.approx((3 * largest) ** 2, rel=0.01)
    assert found < theory.effective_dimension_bound(3, 50) == pytest.approx(18 * math.log(100))


def test_the_effective_dimension_is_the_squared_width_of_the_extended_dictionary():
    atoms, noise, weights = (
        theory.gaussian_peaks(12, [3, 8], 2),
        np.linspace(0.1, 1, 12),
        np.linspace(1, 3, 12),
    )
    covariance = np.array([[1, 0.8], [0.8, 4]])
    vertices = 2 * np.vstack([np.linalg.cholesky(covariance).T @ atoms, np.diag(noise)]) / weights
    width = theory.mean_width(lambda g: np.abs(g @ vertices).max(), 14, draws=20_000, seed=1)
    model = theory.DataModel(atoms, [1, 0], noise, covariance)
    assert theory.effective_dimension(model, 2, weights, draws=20_000) == pytest.approx(width**2, rel=0.03)


def test_the_scales_on_paper():
    covariance = [[1, 0.75], [0.75, 1]]
    assert theory.sparse_radius(9, covariance) == pytest.approx(6)
    assert theory.sample_size_scale(9, 500, covariance) == pytest.approx(36 * math.log(1000))
    samples = round(16 * 36 * math.log(1000))
    assert theory.error_scale(samples, 500, 6, 0.04, 0.1) == pytest.approx(0.5 + 0.2 + 0.1, abs=1e-4)
    assert theory.error_scale(samples, 500, 6, 0.04, binary=False) == pytest.approx(0.54, abs=1e-4)
