import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d


@pytest.fixture
def cohort():
    """Makes float32 matrices with uneven scales and offsets, and labels that follow three columns."""

    def make(rows, columns, *, smoothing=0, seed=0):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(rows, columns))
        if smoothing:
            x = gaussian_filter1d(x, smoothing, axis=1)
            x /= x.std(axis=0)
        signal = x[:, [1, columns // 2, columns - 2]] @ [1.0, -1.0, 1.0] + 0.7 * rng.normal(size=rows)
        x = (x + rng.uniform(0, 20, columns)) * 10 ** rng.uniform(-2, 2, columns)
        return x.astype(np.float32), np.where(signal > 0.3, 1.0, -1.0)

    return make


@pytest.fixture
def subsamples():
    """Makes the `y` and `train` of a batch."""

    def make(y, fits):
        return np.tile(y, (fits, 1)), np.random.default_rng(1).random((fits, len(y))) < 0.7

    return make


@pytest.fixture
def zscore():
    def standardize(x):
        x = x.astype(np.float64)
        return (x - x.mean(axis=0)) / np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)

    return standardize
