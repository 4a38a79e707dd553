"""The fast path for text spectra: lines that hold nothing but plain numbers."""

import numpy as np
from numpy.typing import NDArray

from msfeat.arrays import Floats
from msfeat.jit import exact, part

Bytes = NDArray[np.uint8]

TAB, NEWLINE, SPACE, QUOTE, PLUS, MINUS, ZERO, NINE, LOWER_E, UPPER_E = b'\t\n "+-09eE'
# The powers of ten that float64 holds exactly.
POWERS = np.array([float(10**power) for power in range(23)])
# Digits after the eighteenth are dropped: they are below half a unit in the last place of any float64.
FULL_MANTISSA = 10**17
MAX_EXPONENT = 200


@exact
def _product_error(a: float, b: float) -> float:
    """What rounding takes from a·b (Dekker 1971)."""
    a_high = a * 134217729.0 - (a * 134217729.0 - a)
    b_high = b * 134217729.0 - (b * 134217729.0 - b)
    a_low, b_low = a - a_high, b - b_high
    return ((a_high * b_high - a * b) + a_high * b_low + a_low * b_high) + a_low * b_low


@exact
def _scale_exactly(mantissa: int, exponent: int) -> float:
    """mantissa·10^exponent, carried as the sum of two floats so that it is rounded only once."""
    high = float(mantissa)
    low = float(mantissa - int(high))
    while exponent > 0:
        power = POWERS[min(exponent, 22)]
        high, low = high * power, _product_error(high, power) + low * power
        exponent -= min(exponent, 22)
    while exponent < 0:
        power = POWERS[min(-exponent, 22)]
        quotient = high / power
        high, low = quotient, (high - quotient * power - _product_error(quotient, power) + low) / power
        exponent += min(-exponent, 22)
    return high + low


@part
def _byte(text: Bytes, at: int) -> int:
    """An unsigned index spares the test for a negative one."""
    return text[np.uint64(at)]


@part
def _read_digits(text: Bytes, at: int, value: int) -> tuple[int, int, int]:
    """`value` with the digits from `at` appended, how many did not fit, and where they end."""
    dropped = 0
    while ZERO <= _byte(text, at) <= NINE and value < FULL_MANTISSA:
        value = 10 * value + (_byte(text, at) - ZERO)
        at += 1
    while ZERO <= _byte(text, at) <= NINE:
        dropped += 1
        at += 1
    return value, dropped, at


@part
def _read_sign(text: Bytes, at: int) -> tuple[int, int]:
    if _byte(text, at) == MINUS:
        return -1, at + 1
    return 1, at + 1 if _byte(text, at) == PLUS else at


@part
def _read_number(text: Bytes, at: int, decimal: int) -> tuple[float, int]:
    """The number that starts at `at` and where it ends; NaN if none does."""
    sign, start = _read_sign(text, at)
    mantissa, exponent, at = _read_digits(text, start, 0)
    digits = at - start
    if _byte(text, at) == decimal:
        start = at + 1
        mantissa, dropped, at = _read_digits(text, start, mantissa)
        digits += at - start
        exponent -= at - start - dropped
    if _byte(text, at) == LOWER_E or _byte(text, at) == UPPER_E:
        direction, start = _read_sign(text, at + 1)
        power, _, at = _read_digits(text, start, 0)
        exponent += direction * power
        digits = min(digits, at - start)
    if digits == 0 or abs(exponent) > MAX_EXPONENT:
        return np.nan, at
    if mantissa < 2**53 and -22 <= exponent <= 0:
        return sign * mantissa / POWERS[-exponent], at
    return sign * _scale_exactly(mantissa, exponent), at


@part
def _skip_padding(text: Bytes, at: int, separator: int) -> int:
    while _byte(text, at) == SPACE or _byte(text, at) == QUOTE or _byte(text, at) == TAB != separator:
        at += 1
    return at


@exact
def read_plain_lines(text: Bytes, separator: int, decimal: int, columns: Floats) -> tuple[int, int]:
    """Fill `columns` (numbers per line x room) from `text`, which must end with a line feed.

    Stops at the first line that is anything else. Returns the lines filled and the bytes used.
    """
    count = line_start = 0
    while line_start < text.size and count < columns.shape[1]:
        at = line_start
        if _byte(text, at) == NEWLINE:
            line_start += 1
            continue
        for column in range(columns.shape[0]):
            value, end = _read_number(text, _skip_padding(text, at, separator), decimal)
            at = _skip_padding(text, end, separator)
            divided = _byte(text, at) == separator or (separator == SPACE and at > end)
            if np.isnan(value) or not (divided or column == columns.shape[0] - 1):
                return count, line_start
            if _byte(text, at) == separator:
                at += 1
            columns[column, count] = value
        if _byte(text, at) != NEWLINE:
            break
        count += 1
        line_start = at + 1
    return count, line_start
