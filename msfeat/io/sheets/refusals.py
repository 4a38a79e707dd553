"""What a file is if it is no sheet, and what to do about it."""

import re
from collections.abc import Sequence
from pathlib import Path

from msfeat.errors import InputError
from msfeat.io.sheets.cells import Reading
from msfeat.io.sheets.columns import header_number
from msfeat.io.sheets.grid import below_titles
from msfeat.io.sheets.measures import MZ_NAME, PEAK_MEASURE
from msfeat.io.sheets.numerals import is_number
from msfeat.io.sheets.paths import SPECTRUM_ENDING
from msfeat.io.source import listing

# A clinical spreadsheet seldom has this many columns that hold nothing but numbers.
MIN_VALUE_COLUMNS = 10
LONG_ADVICE = "If it has a row for each peak of several samples, head those columns `sample`, `mz` and `intensity`."


class SpectrumFileError(InputError):
    """A file of spectra or peak lists, given where a sheet belongs."""


def no_header(path: Path, ways: list[Reading]) -> InputError:
    """The refusal of a file in which no row names spectrum files or m/z values."""
    heads = [[cells for _, cells in below_titles(reading.head())] for reading in ways]
    if any(map(_is_spectrum, heads)):
        return SpectrumFileError(
            "has no header row of a sheet, and looks like a spectrum or peak list. `msfeat inspect` describes it, "
            "and `msfeat init FOLDER` drafts a sheet for a folder of such files. " + LONG_ADVICE
        )
    header, *below = max(heads, key=lambda rows: max(map(len, rows[:3]), default=0), default=[]) or [[]]
    columns = [[cells[at] for cells in below if "".join(cells[at : at + 1])] for at in range(min(len(header), 100))]
    start = listing([name[:30] for name in header], 8)
    return InputError(
        f"has no header row that names spectrum files or m/z values. It starts with: {start}. "
        + _advice(path, header, columns)
    )


def _is_spectrum(rows: list[list[str]]) -> bool:
    named = any(any(map(MZ_NAME.fullmatch, cells)) and any(map(PEAK_MEASURE.search, cells)) for cells in rows)
    return named or (len(rows) > 5 and all(len(cells) == 2 and all(map(is_number, cells)) for cells in rows[-5:]))


def _advice(path: Path, header: list[str], columns: list[list[str]]) -> str:
    for name, cells in zip(header, columns, strict=False):
        if cells and all(SPECTRUM_ENDING.search(cell) or re.search(r"[/\\](fid|1SLin|1SRef)$", cell) for cell in cells):
            if SPECTRUM_ENDING.search(name):
                return "Put a header row above it, such as `file,label`."
            return f'The column "{name}" seems to hold the files: name it `file`.'
    if sum(bool(cells) and all(map(is_number, cells)) for cells in columns) >= MIN_VALUE_COLUMNS:
        return "If this is a peak table, head each peak's column or row with its m/z, such as 2022.46."
    if _looks_long(columns):
        return LONG_ADVICE
    return f"If these are the subjects' data, `msfeat init FOLDER --clinical {path.name}` joins them to the spectra."


def _looks_long(columns: list[list[str]]) -> bool:
    """Whether one column holds masses, and it or the samples' names in the first column repeat."""
    numbers = ([header_number(cell) or 0.0 for cell in cells] for cells in columns)
    masses = [own for own in numbers if min(own, default=0) >= 100 and any(mz % 1 for mz in own)]
    return any(_repeats(own) or _repeats(columns[0]) for own in masses)


def _repeats(values: Sequence[object]) -> bool:
    return 2 * len(set(values)) <= len(values)
