"""Whether a ready-made table holds intensities or logarithms."""

from typing import Literal, NamedTuple

import numpy as np

from msfeat.arrays import Floats

Kind = Literal["linear", "log"] | None

# No intensity is this large as a logarithm, even to base 2.
MAX_LOGARITHM = 40.0
# Positive logarithms that all stay below this would come from intensities between 1 and 10 at most.
MIN_TOP_LOGARITHM = 1.0
# Nobody shifts logarithms to a positive mean below this.
MIN_MEAN_LOGARITHM = 2.0
# Intensities reach this many times as far above their median as below it; logarithms seldom do.
LONG_TAIL = 6.0
# The highest values over the median: mostly 1.2 to 1.7 for logarithms, and more even for square roots.
NARROW = 2.0
# Intensities do not vary this little between subjects.
STEADY_CV = 0.08
# With a lower total, log(1 + x) is as good as x. With a higher one, it is as good as log x.
SHARE_TOTALS = (5.0, 2e4)
STEADIER = 3.0
# Enough to judge by. More of a profile's columns would only repeat their neighbours.
MAX_COLUMNS = 400


class Scale(NamedTuple):
    """`kind` is None where the values do not tell. `log` stands for any scale on which effects add."""

    kind: Kind
    reason: str


_INTENSITIES = Scale("linear", "its values vary in proportion to their size")
_LOGARITHMS = Scale("log", "its values are small, and vary too evenly for intensities")
_LOGGED_SHARES = Scale(None, "its values look like log(1 + x) of percentages, which is neither (better give x itself)")


def judge_scale(table: Floats) -> Scale:
    """The scale of rows x columns of values, in which NaN is an empty cell."""
    values = table[np.isfinite(table)]
    if not values.size:
        return Scale("linear", "it holds no value")
    if np.isin(values, (0, 1)).all():
        return Scale("linear", "its peaks are present or absent")
    if marked := _normalized(table):
        return marked
    scale = _by_range(table, values) or _by_spread(table)
    return _LOGGED_SHARES if scale.kind == "linear" and _is_logged_shares(table) else scale


def _is_logged_shares(table: Floats) -> bool:
    """Whether the rows' totals are far steadier once log(1 + x) is undone. Intensities get wilder."""
    filled = np.nan_to_num(table)
    if len(filled) < 3 or filled.min() < 0 or not 0 < filled.max() < np.log2(SHARE_TOTALS[1]):
        return False
    undone = (np.expm1(filled * np.log(base)).sum(axis=1) for base in (2, np.e, 10))
    steadiest = min((_cv(own) for own in undone if SHARE_TOTALS[0] < own.mean() < SHARE_TOTALS[1]), default=np.inf)
    return STEADIER * steadiest < _cv(filled.sum(axis=1))


def _cv(values: Floats) -> float:
    return float(values.std() / values.mean())


def _normalized(table: Floats) -> Scale | None:
    """The marks that a normalization leaves."""
    filled = np.nan_to_num(table)
    varied = filled[:, np.ptp(filled, axis=0) > 0]
    if min(varied.shape) < 3:
        return None
    mean, sd = varied.mean(axis=0), varied.std(axis=0)
    if np.mean(np.abs(mean) < 0.02 * sd) > 0.9 or _constant(sd):
        return Scale("log", "its columns are centered or standardized")
    if filled.min() < 0:
        return None
    # Logarithms may be shifted to one mean as well, such as 10.
    shifted = filled.max() <= MAX_LOGARITHM and mean.mean() > MIN_MEAN_LOGARITHM
    if _constant(mean) and shifted and np.median(sd / mean) < STEADY_CV:
        return Scale(None, "its columns have one mean, and vary as little as logarithms do")
    if _constant(mean):
        return Scale("linear", "its columns are scaled to one mean")
    # Logarithms that were shifted or mapped to common quantiles have one total too, but no round one.
    for power, what in ((1, "values"), (2, "squares")):
        totals = (filled**power).sum(axis=1)
        counts = (1,) if shifted else (1, filled.shape[1])
        if _constant(totals) and any(_power_of_ten(totals.mean() / count) for count in counts):
            return Scale("linear", f"the {what} of every row have the sum {totals.mean():.3g}")
    return None


def _constant(values: Floats) -> bool:
    """Up to the rounding of a saved table."""
    return bool(values.std() < 1e-3 * abs(values.mean()))


def _power_of_ten(value: float) -> bool:
    return bool(abs(np.log10(value) - np.round(np.log10(value))) < 2e-4)


def _by_range(table: Floats, values: Floats) -> Scale | None:
    values = values[values != 0]
    negative = np.mean(values < 0)
    low, middle, high = np.quantile(values, [0.005, 0.5, 0.999])
    long_tail = high - middle > LONG_TAIL * (middle - low)
    if negative > 0.6:
        return Scale("log", "most of its values are negative")
    if np.abs(values).max() > MAX_LOGARITHM:
        return Scale("linear", "its values are too large for logarithms")
    if long_tail and high > LONG_TAIL * middle:
        return Scale("linear", "a few values are far above the rest")
    # Taking away a baseline leaves a few negative values among intensities.
    if 0.02 < negative < 0.1 and _by_spread(table).kind == "linear":
        return Scale(None, "its values vary like intensities, but many are negative")
    if negative > 0.02:
        return Scale("log", "many values are negative, and none is far above the rest")
    if high < MIN_TOP_LOGARITHM:
        return Scale("linear", "its values are small fractions")
    return None


def _by_spread(table: Floats) -> Scale:
    """Intensities span a wide range and vary by a share of their size. Logarithms do neither."""
    columns = [column[column > 0] for column in table.T[:: -(-table.shape[1] // MAX_COLUMNS)]]
    columns = [column for column in columns if column.size > 2 and np.ptp(column)]
    if len(columns) < 4:
        return Scale(None, "its values are small, and too few to judge")
    mean, sd, size = np.array([(column.mean(), column.std(ddof=1), column.size) for column in columns]).T
    cv = float(np.median(sd / mean))
    unclear = Scale(None, f"its values are small, and vary by {cv:.0%} within a column")
    z = np.concatenate([(column - column.mean()) / column.std() for column in columns])
    # A value that varies by a share of itself has three times that share as its skewness.
    skew = _growth(np.mean(z**3) / (3 * cv), np.sqrt(6 / z.size) / (3 * cv))
    if np.quantile(np.abs(mean - np.median(mean)) / (sd / np.sqrt(size)), 0.8) < 2:
        # The means differ only by chance, as in some of the rows of a table whose columns were scaled.
        return {"log": _LOGARITHMS, "linear": _INTENSITIES, None: unclear}[skew]
    x, y = (values - values.mean() for values in (np.log(mean), np.log(sd)))
    slope = x @ y / (x @ x)
    # A spread that grows faster than the mean fits neither scale.
    growth = _growth(slope, np.sqrt(np.var(y - slope * x) / (x @ x))) if slope < 1.5 else None
    middle, high = np.quantile(np.concatenate(columns), [0.5, 0.99])
    if high < NARROW * middle:
        return unclear if cv > STEADY_CV and (slope > 0.6 or skew == "linear") else _LOGARITHMS
    return {"log": _LOGARITHMS if high < NARROW**2 * middle else unclear, "linear": _INTENSITIES, None: unclear}[growth]


def _growth(estimate: float, error: float) -> Kind:
    """The scale that an estimate speaks for, which is 1 for intensities and 0 for logarithms."""
    if estimate > max(0.6, 3 * error):
        return "linear"
    return "log" if estimate < min(0.4, 1 - 3 * error) else None
