"""Variation that many peaks share: sample handling, the spot, and biology that moves proteins together."""

from dataclasses import dataclass

import numpy as np

from msfeat.arrays import Floats

MAX_FACTORS = 25
# With more factors than these allow, a few markers can make up one of them and be removed with it.
SUBJECTS_PER_FACTOR, COLUMNS_PER_FACTOR = 5, 25
# No column counts as explained better than this by the factors, so that none outweighs the rest.
MIN_OWN_SHARE = 0.05
# Values further out than this many robust SD are drawn in, so that one subject cannot make a factor or a marker.
OUTLIER_SD, OUTLIER_SHARE = 3.5, 0.05


def outlier_limits(values: Floats, share: float = OUTLIER_SHARE) -> tuple[Floats, Floats]:
    """Each column's lower and upper limit. They never cut more than `share` of the rows from either end."""
    # Sorting is vectorized, and several times as fast as `numpy.quantile`.
    ordered, place = np.sort(values.T), np.array([share, 0.25, 0.5, 0.75, 1 - share]) * (len(values) - 1)
    below, above = ordered[..., np.floor(place).astype(int)], ordered[..., np.ceil(place).astype(int)]
    low, quartile, middle, upper_quartile, high = (below + (above - below) * (place % 1)).T
    reach = OUTLIER_SD * (upper_quartile - quartile) / 1.349
    return np.minimum(middle - reach, low), np.maximum(middle + reach, high)


def column_lengths(values: Floats) -> Floats:
    return np.sqrt(np.einsum("i...,i...->...", values, values))


def unit_columns(values: Floats) -> Floats:
    """Centered columns of length 1, whose inner products are correlations. Constant ones become zero."""
    centered = values - values.mean(axis=0)
    length = column_lengths(centered)
    varies = length > 1e-9 * (1 + np.maximum(values.max(axis=0, initial=0), -values.min(axis=0, initial=0)))
    centered /= np.where(varies, length, np.inf)
    return centered


def principal_axes(values: Floats, most: int | None = None) -> tuple[Floats, Floats]:
    """The eigenvalues of the columns' inner products, largest first, and the rows' unit scores on the `most` first."""
    rows, columns = values.shape
    if rows <= columns:
        power, scores = np.linalg.eigh(values @ values.T)
    else:
        power, loadings = np.linalg.eigh(values.T @ values)
        scores = values @ (loadings / np.sqrt(power.clip(1e-12)))[:, -(most or columns) :]
    return power[::-1].clip(0), scores[:, ::-1][:, :most]


def count_factors(power: Floats, rows: int, columns: int, columns_per_factor: int = COLUMNS_PER_FACTOR) -> int:
    """How many eigenvalues stand above the Marchenko-Pastur edge of the variance that is left after them."""
    most = min(MAX_FACTORS, rows // SUBJECTS_PER_FACTOR, columns // columns_per_factor)
    for count in range(most):
        free_rows, free_columns = rows - 1 - count, columns - count
        edge = power[count:].sum() / (free_rows * free_columns) * (free_rows**0.5 + free_columns**0.5) ** 2
        if power[count] <= 1.05 * edge + 1e-9:
            return count
    return most


def weighted_axes(unit: Floats, freedom: int, most: int) -> tuple[Floats, Floats]:
    """`principal_axes` of columns scaled to vary equally apart from the strongest factors.

    Otherwise the columns that follow no factor have more variance left than the others, and pass for factors.
    """
    power, scores = principal_axes(unit)
    strong = np.count_nonzero(power > (1 + np.sqrt(unit.shape[1] / max(freedom, 1))) ** 2)
    own = 1 - ((scores[:, :strong].T @ unit) ** 2).sum(axis=0)
    del scores
    return principal_axes(unit / np.sqrt(own.clip(MIN_OWN_SHARE)), most)


def without_factors(unit: Floats, most: int = MAX_FACTORS) -> Floats:
    """Unit columns of what is left after the shared factors."""
    power, scores = principal_axes(unit)
    scores = scores[:, : min(count_factors(power, *unit.shape), most)]
    return unit_columns(unit - scores @ (scores.T @ unit))


@dataclass(frozen=True, eq=False)
class SharedFactors:
    """Centered levels times `scoring` give the factors, and those times `loadings` their part of the levels."""

    center: Floats
    scoring: Floats
    loadings: Floats

    def removed(self, levels: Floats) -> Floats:
        """What each column has of its own."""
        return levels - (levels - self.center) @ self.scoring @ self.loadings


def fit_factors(levels: Floats) -> SharedFactors:
    """Principal components of the correlations, scored with weights that favour the columns they explain best."""
    center = levels.mean(axis=0)
    unit = unit_columns(levels)
    length = np.linalg.norm(levels - center, axis=0).clip(1e-12)
    power, scores = principal_axes(unit)
    loadings = scores[:, : count_factors(power, *unit.shape)].T @ unit
    weighted = loadings / (1 - (loadings**2).sum(axis=0)).clip(0.2)
    scoring = np.linalg.solve(weighted @ loadings.T + np.eye(len(loadings)), weighted).T
    return SharedFactors(center, scoring / length[:, None], loadings * length)
