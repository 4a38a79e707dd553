import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from msfeat import InputError
from msfeat.io.sheets.sheet import is_sheet
from msfeat.io.spectra.digits import read_plain_lines
from msfeat.io.spectra.reader import read

MZ = (900 + 0.37 * np.arange(700)).round(3)
INTENSITY = np.random.default_rng(0).normal(800, 900, MZ.size).round(2)


def lines(pattern, size=MZ.size):
    return "".join(pattern.format(*point) + "\n" for point in zip(MZ, INTENSITY[:size], strict=False))


def assert_clean(path, size=MZ.size):
    (spectrum,) = read(path)
    assert_array_equal(spectrum.mz, MZ[:size])
    assert_array_equal(spectrum.intensity, INTENSITY[:size])
    assert not is_sheet(path)


@pytest.mark.parametrize("size", [4, MZ.size])
@pytest.mark.parametrize(
    ("separator", "decimal"),
    [*itertools.product([";", "\t", " ", "   ", " ; ", "|"], ".,"), (",", "."), (", ", ".")],
)
def test_every_dialect_gives_the_same_values(save, separator, decimal, size):
    body = lines("{}" + separator + "{}", size).replace(".", decimal)
    heads = [
        "",
        f"Masse{separator}Intensität\n",
        f"File{separator}a.fid\n12{separator}500\n\nM/Z{separator}I\n",
    ]
    for head, end, encoding in zip(
        heads * 3,
        sorted(["\n", "\r\n", "\r"] * 3),
        ["utf-8-sig", "utf-16", "cp1252", "utf-8"] * 3,
        strict=False,
    ):
        assert_clean(save("a.dat", (head + body).replace("\n", end), encoding), size)


@pytest.mark.parametrize(
    "text",
    [
        lines('"{}","{}"'),
        lines('"{}";"{}"').replace(".", ",").replace(";", ","),
        lines("{:.18e} {:.18E}"),
        lines("{:,}\t{:,}"),
        lines('"{:,}","{:,}"'),
        lines("{:,};{:,}").translate(str.maketrans(".,", ",.")),
        lines("{:,};{:,}").translate(str.maketrans(".,", ", ")),
        lines("{},{},,") + ",,,\n",
        lines(",{},{}"),
        "Sample,17\nPlate,12\n" + lines("{}\t{}"),
        "Sample\t17\n" + lines("{}\t{}"),
        lines("{} {}\n# remark\n"),
        lines("  {}\t {} ").rstrip(),
        lines("{},{}") + "END\nExported by hand\n",
        '"","mass","intensity"\n' + lines('"7",{},{}'),
        '"mass" "intensity"\n' + lines('"7" {} {}'),
        "m/z\ttime\tIntens.\tRel. Intens.\tName\n" + lines("{0}\t5\t{1}\t0.5\tsome peptide"),
        "Intensity (counts);Mass (Da)\n" + lines("{1};{0}"),
    ],
    ids=lambda text: ascii(text[:24]),
)
def test_other_layouts_give_the_same_values(save, text):
    assert_clean(save("a.txt", text))


@pytest.mark.parametrize("line", [1, 2, 350, 700])
@pytest.mark.parametrize("damage", ["{},", "{},NaN", "{},1.2.3", "{},12,5", "{},1e", "{};7"])
def test_a_bad_line_is_named(save, line, damage):
    rows = lines("{},{}").splitlines()
    rows[line - 1] = damage.format(MZ[line - 1])
    with pytest.raises(InputError, match=rf"a\.csv, line {line}:"):
        read(save("a.csv", "\n".join(rows)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lines("{},{}").replace(".", ","), "4 columns"),
        ("time,intensity\n" + lines("{},{}"), "not m/z"),
        (2 * ("mz,intensity\n" + lines("{},{}")), "line 702"),
        (lines("{},{}", 9) + "#VALUE!,5\n" + lines("{},{}"), "line 10"),
        (lines("{1}"), "no columns"),
        ("mz,intensity\nabout 899,5\n" + lines("{},{}"), "line 2"),
        ("NaN,5\n" + lines("{},{}"), "line 1"),
        ("2,000\t5\n2,001\t6\n2,002\t7\n", "thousands"),
        ("2000;987\n2001;1,234\n2002;7\n", "thousands"),
    ],
    ids=range(9),
)
def test_ambiguous_text_is_refused(save, text, message):
    with pytest.raises(InputError, match=message):
        read(save("a.txt", text))


def test_repeated_mz_values_are_averaged_in_any_order(save):
    (spectrum,) = read(save("a.txt", "1001 7\n1000 1\n1002 3\n1000 2\n"))
    assert (spectrum.mz.tolist(), spectrum.intensity.tolist()) == ([1000, 1001, 1002], [1.5, 7, 3])


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.lists(st.floats(-1e30, 1e30).filter(lambda x: x == 0 or abs(x) > 1e-100), min_size=1, max_size=20))
def test_number_parser_agrees_with_python(values):
    words = [form.format(value) for value in values for form in ("{!r}", "{:.18e}", "{:.3f}", "{:+.7G}")]
    words = [word for word in words if len(word) < 20 or "e" in word]
    parsed = np.empty((1, len(words)))
    read_plain_lines(np.frombuffer("\n".join([*words, ""]).encode(), np.uint8), ord(","), ord("."), parsed)
    assert parsed[0].tolist() == [float(word) for word in words]
