import numpy as np
import pytest
from numpy.testing import assert_array_equal

from msfeat import InputError
from msfeat.io.sheets.numerals import column_numbers
from msfeat.io.sheets.sheet import read_study

NAN = np.nan


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("950|1200|−8e2", [950, 1200, -800]),
        ("41,5|38|1,200", [41.5, 38, 1.2]),
        ("950|1,200.5|2,000", [950, 1200.5, 2000]),
        ("950|1.200,5|2.000", [950, 1200.5, 2000]),
        ("950|1.200.000", [950, 1200000]),
        ("950|1 200|1'300", [950, 1200, 1300]),
        ("0.125|1.375|2", [0.125, 1.375, 2]),
        ("61|NA|n/a|NaN|-|?|null|#N/A||.|58,5", [61, *[NAN] * 9, 58.5]),
        ("NA|", [NAN, NAN]),
    ],
)
def test_a_numeric_column(cells, values, save):
    assert_array_equal(column_numbers(cells.split("|")), values)
    sheet = save("s.csv", "file;label;age\n" + "".join(f"{at};x;{cell}\n" for at, cell in enumerate(cells.split("|"))))
    assert_array_equal(column_numbers([row.other["age"] for row in read_study(sheet).rows]), values)


@pytest.mark.parametrize("cells", ["f|m|NA", "+|-|-", "1|2|2a|2b", "1,2,3|4"])
def test_categories_are_no_numbers(cells):
    assert column_numbers(cells.split("|")) is None


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("950|1,200|800", "'1,200'.*thousands"),
        ("NA|1,200|800", "'1,200'.*thousands"),
        ("0.5|1,200|800", "'1,200'.*thousands"),
        ("0.5|1,5|800", "'1,5'.*thousands"),
        ("61|>89|58", "'>89' is not a number"),
        ("61|1e999|58", "'1e999' is not a number"),
    ],
)
def test_a_doubt_is_named(cells, message, save):
    sheet = save("s.csv", "file;label;age\n" + "".join(f"{at};x;{cell}\n" for at, cell in enumerate(cells.split("|"))))
    typed = [row.other["age"] for row in read_study(sheet).rows]
    with pytest.raises(InputError, match=f"^{message}"):
        column_numbers(typed)
    with pytest.raises(InputError, match=f"^row 3: {message}"):
        column_numbers(typed, [2, 3, 4])
