"""The two principal components by which the report places subjects and spectra."""

import numpy as np

from msfeat.arrays import Floats, row_blocks
from msfeat.dictionary.factors import principal_axes, unit_columns

# The axes are learned from about this many rows. More would not turn them.
AXIS_ROWS = 5000


def two_components(levels: Floats) -> tuple[Floats, Floats]:
    """Rows x 2 from the standardized columns, and the share of the variance on each."""
    some = levels[:: -(-len(levels) // AXIS_ROWS)].astype(np.float64)
    unit = unit_columns(some)
    power, scores = principal_axes(np.pad(unit, ((0, 1), (0, 1))))
    axes = unit.T @ scores[:-1, :2] / np.sqrt(power[:2].clip(1e-12)) / some.std(axis=0).clip(1e-30)[:, None]
    center = some.mean(axis=0)
    placed = np.concatenate([(levels[rows] - center) @ axes for rows in row_blocks(len(levels), levels.size)])
    return placed, power[:2] / max(power.sum(), 1e-30)
