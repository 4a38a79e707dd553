"""Peaks that come as a list: the columns of a peak table, or the bins of peak lists."""

import numpy as np

from msfeat.arrays import Bools, Floats

# A listed peak has no width. It is taken to be no wider than is typical of linear time-of-flight spectra,
# or, where isotopes are resolved, of reflectron spectra. Below the given m/z they always are.
LINEAR_WIDTH_PPM, RESOLVED_WIDTH_DA, RESOLVED_BELOW_MZ = 2000.0, 0.25, 1000.0
# Ions that are at most this far apart differ by nearly whole Da. A tenth of random gaps would.
NEAR_DA, WHOLE_DA, LEAST_GAPS = 6.5, 0.05, 4


def differ_by_whole_da(a: Floats, b: Floats) -> Bools:
    """Whether each pair is as far apart as two resolved ions are. Rounded m/z show nothing."""
    gaps = np.abs(a - b) / 1.003
    return (gaps > 0.5) & (gaps < NEAR_DA) & (np.abs(gaps - gaps.round()) < WHOLE_DA) & (a != a.round()).any()


def _resolves_isotopes(mz: Floats) -> bool:
    near = np.count_nonzero((np.diff(mz) > 0.5) & (np.diff(mz) < NEAR_DA))
    return bool(np.count_nonzero(differ_by_whole_da(mz[:-1], mz[1:])) >= max(LEAST_GAPS, near / 2))


def column_widths(mz: Floats, tolerance_ppm: float | None) -> Floats:
    """Each listed peak's width in Da. Without a tolerance, the columns show it: neighbours were told apart."""
    if tolerance_ppm:
        return mz * 1e-6 * tolerance_ppm
    close = np.quantile(np.diff(np.log(mz)), 0.25) if mz.size > 1 else np.inf
    width = mz * min(close, 1e-6 * LINEAR_WIDTH_PPM)
    return np.where((mz < RESOLVED_BELOW_MZ) | _resolves_isotopes(mz), np.minimum(width, RESOLVED_WIDTH_DA), width)
