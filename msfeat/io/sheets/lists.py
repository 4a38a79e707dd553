"""A list of named masses: known molecules, calibrants or targets."""

import re
from dataclasses import dataclass
from pathlib import Path

from msfeat.arrays import Floats
from msfeat.errors import InputError
from msfeat.io.sheets.cells import Line, Reading, clean, readings
from msfeat.io.sheets.grid import fitted
from msfeat.io.sheets.measures import unit_da
from msfeat.io.sheets.numerals import column_numbers, is_number
from msfeat.io.source import RowError, naming

# A lower value is most likely in kDa.
LEAST_MASS_DA = 100.0
_MASS = re.compile(r"\b(mass|weight|mw|k?da|m/?z|m\+?h)\b")
_ION = re.compile(r"\b(m/?z|m\+?h)\b")
_NAME = re.compile(r"\b(name|identity|protein|peptide)\b")


@dataclass(frozen=True, eq=False)
class MassList:
    """Values in the file's order, in Da. A row without a name goes by its value. `ions`: the header says m/z."""

    names: tuple[str, ...]
    values: Floats
    ions: bool


def read_mass_list(path: str | Path, column: str) -> MassList:
    """The list in a text file or workbook. The header `column`, such as `mass` or `mz`, beats its synonyms."""
    failures = []
    with naming(path):
        # Commas come last, as they may be decimal.
        for reading in sorted(readings(Path(path)), key=lambda reading: reading.separator == ","):
            lines = _lines(reading)
            try:
                return _as_list(lines, column, reading.separator)
            except InputError as error:
                failures.append((sum(len(cells) > 1 for _, cells in reading.lines()), error))
        raise max(failures, key=lambda failure: failure[0], default=(0, InputError("holds no masses.")))[1]


def _lines(reading: Reading) -> list[Line]:
    """The rows without comments. Where none has a second cell, the last space separates name and mass."""
    lines = [(number, list(map(clean, cells))) for number, cells in reading.lines() if clean(cells[0])[:1] != "#"]
    if all(len(cells) == 1 for _, cells in lines):
        return [(number, cells[0].rsplit(maxsplit=1)) for number, cells in lines]
    return lines


def _as_list(lines: list[Line], column: str, separator: str) -> MassList:
    header, lines = _split_header(lines)
    if not lines:
        raise InputError("holds no masses. Give a name and a mass in Da on each line.")
    width = len(header) or len(lines[0][1])
    lines = list(fitted(lines, header or ["?"] * width, separator))
    masses = _headed(header, column, _MASS) or [at for at, cell in enumerate(lines[0][1]) if is_number(cell)]
    # `Albumin 66437,5` splits at its decimal comma into what looks like a name and a mass.
    torn = separator == "," and all(re.search(r"\b\d{3,},\d+$", ",".join(cells)) for _, cells in lines)
    if len(masses) != 1 or (torn and not header):
        raise RowError(
            f"row {lines[0][0]}: cannot tell which cell is the mass. "
            f"Give a list with one column headed `name` and one headed `{column}`."
        )
    (mass,) = masses
    name = next((at for at in (*_headed(header, "name", _NAME), *range(width)) if at != mass), mass)
    unit = header[mass] if header else ""
    values = _masses([cells[mass] for _, cells in lines], [number for number, _ in lines], unit)
    return MassList(tuple(cells[name] or cells[mass] for _, cells in lines), values, bool(_ION.search(unit)))


def _split_header(lines: list[Line]) -> tuple[list[str], list[Line]]:
    """The last row above the first number that names a mass column, if there is one, and the rows below."""
    header: list[str] = []
    start = 0
    for position, (_, cells) in enumerate(lines):
        if any(map(is_number, cells)):
            break
        words = [cell.casefold().replace("_", " ") for cell in cells]
        if any(map(_MASS.search, words)):
            header, start = words, position + 1
    return header, lines[start:]


def _headed(header: list[str], name: str, synonyms: re.Pattern[str]) -> list[int]:
    return [at for at, words in enumerate(header) if (words == name if name in header else synonyms.search(words))]


def _masses(cells: list[str], rows: list[int], unit: str) -> Floats:
    scale = unit_da(unit)
    values = column_numbers(cells, rows, exact_scale=True)
    for at, cell in enumerate(cells):
        if not (is_number(cell) if values is None else scale * values[at] >= LEAST_MASS_DA):
            raise RowError(f"row {rows[at]}: {cell[:40]!r} is not a mass of {LEAST_MASS_DA:.0f} Da or more.")
    if values is None:
        raise InputError("its masses are not finite numbers.")
    return scale * values
