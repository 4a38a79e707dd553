"""The fast path for text spectra: lines that hold nothing but plain numbers."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from msfeat.spectra import Floats

Bytes = NDArray[np.uint8]

TAB, NEWLINE, SPACE, QUOTE, PLUS, MINUS, ZERO, NINE, LOWER_E, UPPER_E = b'\t\n "+-09eE'
# The powers of ten that float64 holds exactly.
POWERS = np.array([float(10**power) for power in range(23)])
# Digits after the eighteenth are dropped: they are below half a unit in the last place of any float64.
FULL_MANTISSA = 10**17
MAX_EXPONENT = 200


@njit(cache=True, nogil=True)
def _product_error(a: float, b: float) -> float:
    """What rounding takes from a·b (Dekker 1971)."""
    a_high = a * 134217729.0 - (a * 134217729.0 - a)
    b_high = b * 134217729.0 - (b * 134217729.0 - b)
    a_low, b_low = a - a_high, b - b_high
    return ((a_high * b_high - a * b) + a_high * b_low + a_low * b_high) + a_low * b_low


@njit(cache=True, nogil=True)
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


@njit(cache=True, nogil=True, inline="always")
def _read_number(text: Bytes, at: int, decimal: int) -> tuple[float, int]:
    """The number that starts at `at` and where it ends; NaN if none does."""
    sign = -1.0 if text[at] == MINUS else 1.0
    if text[at] == MINUS or text[at] == PLUS:
        at += 1
    mantissa = exponent = digits = 0
    fraction = 0
    while True:
        byte = text[np.uint64(at)]
        if ZERO <= byte <= NINE:
            digits += 1
            exponent -= fraction
            if mantissa < FULL_MANTISSA:
                mantissa = 10 * mantissa + (np.int64(byte) - ZERO)
            else:
                exponent += 1
        elif byte == decimal and fraction == 0:
            fraction = 1
        else:
            break
        at += 1
    if byte == LOWER_E or byte == UPPER_E:  # noqa: SIM109
        direction = -1 if text[at + 1] == MINUS else 1
        at += 2 if text[at + 1] == MINUS or text[at + 1] == PLUS else 1
        power, first = 0, at
        while ZERO <= text[at] <= NINE and power <= MAX_EXPONENT:
            power = 10 * power + (np.int64(text[at]) - ZERO)
            at += 1
        if at == first:
            return np.nan, at
        exponent += direction * power
    if digits == 0 or abs(exponent) > MAX_EXPONENT:
        return np.nan, at
    if mantissa < 2**53 and -22 <= exponent <= 0:
        return sign * mantissa / POWERS[-exponent], at
    return sign * _scale_exactly(mantissa, exponent), at


@njit(cache=True, nogil=True, inline="always")
def _skip_padding(text: Bytes, at: int, separator: int) -> int:
    while text[at] == SPACE or text[at] == QUOTE or (text[at] == TAB and separator != TAB):
        at += 1
    return at


@njit(cache=True, nogil=True, error_model="numpy")
def read_plain_lines(text: Bytes, separator: int, decimal: int, columns: Floats) -> tuple[int, int]:
    """Fill `columns` (numbers per line x room) from `text`, which must end with a line feed.

    Stops at the first line that is anything else. Returns the lines filled and the bytes used.
    """
    count = line_start = 0
    while line_start < text.size and count < columns.shape[1]:
        at = line_start
        if text[at] == NEWLINE:
            line_start += 1
            continue
        for column in range(columns.shape[0]):
            value, end = _read_number(text, _skip_padding(text, at, separator), decimal)
            at = _skip_padding(text, end, separator)
            divided = text[at] == separator or (separator == SPACE and at > end)
            if np.isnan(value) or not (divided or column == columns.shape[0] - 1):
                return count, line_start
            if text[at] == separator:
                at += 1
            columns[column, count] = value
        if text[at] != NEWLINE:
            break
        count += 1
        line_start = at + 1
    return count, line_start
