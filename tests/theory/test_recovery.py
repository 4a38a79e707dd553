import math
import subprocess
import sys

import numpy as np
import pytest

from msfeat import InputError
from msfeat.theory import hardest_target, irrepresentability, recovery_thresholds, restricted_eigenvalue


def equicorrelated(r, columns=6):
    """Eight rows whose columns have correlation r and very different lengths."""
    factor = np.linalg.cholesky((1 - r) * np.eye(columns) + r).T
    return np.vstack([factor, np.zeros((8 - columns, columns))]) * np.geomspace(1e-4, 1e4, columns)


@pytest.mark.parametrize("support", [[0, 2, 5], np.array([1, 0, 1, 0, 0, 1], dtype=bool)])
def test_equicorrelated_columns_have_closed_forms(support):
    assert irrepresentability(equicorrelated(0.4), support) == pytest.approx(3 * 0.4 / (1 + 2 * 0.4))
    assert restricted_eigenvalue(equicorrelated(0.4), support) == pytest.approx(0.6)


def test_degenerate_supports():
    x = np.random.default_rng(0).normal(size=(5, 8)).astype(np.float32)
    x[:, 1], x[:, 2] = 3 * x[:, 0], 0
    for singular in ([0, 1], [2], range(8)):
        assert (irrepresentability(x, singular), restricted_eigenvalue(x, singular)) == (math.inf, 0)
    assert (irrepresentability(x, []), restricted_eigenvalue(x, [])) == (0, 1)
    assert irrepresentability(x, [0]) == pytest.approx(1)
    assert irrepresentability(x[:, 3:6], [0, 1, 2]) == 0
    with pytest.raises(InputError, match="8 columns"):
        irrepresentability(x, [8])


def test_thresholds_on_paper():
    found = recovery_thresholds(equicorrelated(0.4), [0, 2, 5], noise_sd=2, eta=0.1)
    epsilon = 2 * math.sqrt(2 * math.log(120)) * 3
    assert found.epsilon == pytest.approx(epsilon)
    assert found.min_coefficient == pytest.approx(3 * epsilon / (0.6 * math.sqrt(8)))
    assert found.max_error == pytest.approx(2 * math.sqrt(2 * math.log(60) / 4.8))
    assert found.probability == pytest.approx(0.8)


def test_the_theorem_promises_nothing_outside_its_conditions():
    too_low = recovery_thresholds(equicorrelated(0.4), [0, 2, 5], noise_sd=2, epsilon=1)
    replaceable = recovery_thresholds([[1, 0, 1], [0, 1, 1]], [0, 1], noise_sd=2)
    assert replaceable.irrepresentability == pytest.approx(math.sqrt(2))
    for found in (too_low, replaceable):
        assert (found.min_coefficient, found.probability) == (math.inf, 0)


def test_the_hardest_target_attains_the_irrepresentability():
    x = np.random.default_rng(1).normal(size=(12, 30))
    x /= np.sqrt(np.mean(x**2, axis=0))
    products = np.abs(x.T @ x @ hardest_target(x, range(5))) / 12
    assert products[:5] == pytest.approx(np.ones(5))
    assert products[5:].max() == pytest.approx(irrepresentability(x, range(5)))


def test_the_conditions_load_no_heavy_library():
    code = "import sys, msfeat.theory.recovery; sys.exit(bool({'scipy', 'numba', 'sklearn'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
