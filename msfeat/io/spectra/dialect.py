"""Work out how a text spectrum is laid out: separator, decimal mark, columns and first line."""

import math
import re
from dataclasses import dataclass

from msfeat.errors import InputError
from msfeat.io.limits import MAX_PREAMBLE_LINES
from msfeat.io.sheets.measures import INTENSITY_WORD, MZ_WORD, candidates, named_columns, unit_da
from msfeat.io.sheets.numerals import is_number, lone_number, proven_mark
from msfeat.io.spectra.scan import NOT_MASSES
from msfeat.io.spectra.unsupported import EXPORT

# The comma comes late because it may be the decimal mark, and the space because it may be padding.
SEPARATORS = ";\t|, "
SAMPLE_LINES = 6
MAX_LINE_LENGTH = 2000
# Some vendors write a whole spectrum on one line.
MAX_COLUMNS = 100
# A preamble may hold a line of two numbers, but not many.
MAX_STRAY_LINES = 3

_CELL = {mark: re.compile(rf'(?:^|[{mark}]) *("[^"]*" *|[^{mark}]*)') for mark in SEPARATORS[:-1]}
_WORD = re.compile(r'"[^"]*"|[^ \t]+')
_OTHER_AXIS = re.compile(r"(?<![a-z])(time|tof|rt|wavelength|wavenumber|channel|index|bin)(?![a-z])", re.IGNORECASE)
_UNKNOWN = f"holds no columns of m/z and intensity, and is in no other format that msfeat reads. {EXPORT}"


@dataclass(frozen=True)
class Dialect:
    """`start` counts the lines before the data. `named` is whether a header says which column is m/z."""

    separator: str
    decimal: str
    width: int
    mz_column: int
    intensity_column: int
    named: bool
    start: int
    unit_da: float


def split(line: str, separator: str) -> list[str]:
    """The cells of a line, without quotes, padding, a closing comment or empty cells at the end."""
    line = line.partition(" # ")[0] if line[:1].isdigit() else line
    raw = _WORD.findall(line) if separator == " " else _CELL[separator].findall(" " + line)
    cells = [cell.strip().strip('"').strip() for cell in raw]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def find_dialect(text: str) -> Dialect:
    """The layout of `text`, judged from lines in its middle, which neither preamble nor footer reaches."""
    head = text[: 100 * MAX_PREAMBLE_LINES].split("\n", MAX_PREAMBLE_LINES)[:MAX_PREAMBLE_LINES]
    separator, rows = _sample(text)
    width = max(map(len, rows), key=[len(row) for row in rows].count)
    if width > MAX_COLUMNS:
        raise InputError(_UNKNOWN)
    start, header = _find_start(head, separator, width)
    filled = [column for column in range(width) if any(row[column:][:1] not in ([], [""]) for row in rows)]
    mz_column, intensity_column, named = _pick_columns(header, filled)
    mz, intensity = ([row[column] for row in rows if len(row) == width] for column in (mz_column, intensity_column))
    return Dialect(
        separator,
        _decimal_mark(text, separator, mz, intensity),
        width,
        mz_column,
        intensity_column,
        named,
        start,
        unit_da(header[mz_column] if header else ""),
    )


def _decimal_mark(text: str, separator: str, mz: list[str], intensity: list[str]) -> str:
    if mark := proven_mark(mz + intensity):
        return mark
    # Every cell reads both ways. In m/z 500,227 the mark must be decimal, but 2,000 is probably 2000.
    if marked := [cell for cell in mz if re.fullmatch(r"-?\d+[.,]\d{3}", cell)]:
        if len(marked[-1]) > len("12,345"):
            return marked[-1][-4]
        doubtful = marked[-1]
    else:
        below = text[len(text) // 2 :] if separator != "," and "," in text else ""
        cells = intensity + re.findall(r"\d+,\d+", below[:100_000])
        if mark := proven_mark(cells):
            return mark
        doubtful = next((cell for cell in cells if "," in cell), "")
    if doubtful and ("," in doubtful or separator == ";"):
        raise InputError(
            f'"{doubtful}" may have a decimal mark or a thousands separator. '
            "Save the file with decimal points and without thousands separators."
        )
    return "."


def _is_data(cells: list[str]) -> bool:
    return sum(map(is_number, cells)) >= 2 and not cells[0].startswith("#")


def _sample(text: str) -> tuple[str, list[list[str]]]:
    for start in (len(text) // 2, len(text) * 9 // 10, 0) if len(text) > 4 * MAX_LINE_LENGTH else (0,):
        lines = text[start : start + 4 * MAX_LINE_LENGTH].split("\n", 2 * SAMPLE_LINES if start else -1)
        lines = lines[1:-1] if start else [line for line in lines if line.strip()][-10 * SAMPLE_LINES :]
        found = {
            mark: [cells for line in lines if _is_data(cells := split(line, mark))]
            for mark in SEPARATORS
            if mark == " " or any(mark in line for line in lines)
        }
        # "2000,5 101,0" has two numbers between commas too, but with something else between them.
        separator = max(found, key=lambda mark: sum(_cleanness(cells) for cells in found[mark]))
        if found[separator]:
            return separator, found[separator]
    raise InputError(_UNKNOWN)


def _cleanness(cells: list[str]) -> float:
    plain = all(not cell or (is_number(cell) and " " not in cell) for cell in cells)
    return 1.0 if plain else 0.6


def _find_start(head: list[str], separator: str, width: int) -> tuple[int, list[str]]:
    """The first line of data and the names above it."""
    start, header, data_lines = None, "", 0
    for number, line in enumerate(head):
        cells = split(line[:MAX_LINE_LENGTH], separator)
        if _is_data(cells) and (len(cells) == width or all(map(is_number, cells))):
            start = number if start is None else start
            data_lines += 1
            if data_lines > MAX_STRAY_LINES:
                break
        elif start is None and len(cells) == width and _is_lost_point(cells, header):
            return number, _names(header, separator, width)
        elif cells and (start is None or (MZ_WORD.search(line) and not line.startswith("#"))):
            start, header = None, line
    if start is None:
        raise InputError(f"holds no m/z and intensity in its first {MAX_PREAMBLE_LINES} lines. {EXPORT}")
    if _is_damaged_point(header, head[start]):
        return head.index(header), []
    return start, _names(header, separator, width)


def _is_lost_point(cells: list[str], header: str) -> bool:
    """Whether a line with one number is the first point, without its m/z, rather than one of the preamble."""
    titled = MZ_WORD.search(header) and INTENSITY_WORD.search(header) and not re.search(r"^#|\d", header)
    lost = re.fullmatch(r"nan|inf|n/?a|#\S+[!?A]|", cells[0], re.IGNORECASE)
    return is_number(cells[-1]) and bool(titled or (lost and len(cells) == 2))


def _is_damaged_point(above: str, first: str) -> bool:
    """Whether the line above the data starts with nearly the same m/z, and so is no title."""
    starts = [re.match(r'[ "]*([0-9]+[.,][0-9]+)(?![./0-9])', line) for line in (above, first)]
    values = [value for start in starts if start and (value := lone_number(start[1])) is not None]
    return len(values) == 2 and math.isclose(*values, rel_tol=0.01)


def _names(header: str, separator: str, width: int) -> list[str]:
    for mark in (separator, *SEPARATORS):
        names = split(header.lstrip("#%"), mark)
        if len(names) == width:
            return names
        # R's write.table gives its row numbers no header.
        if len(names) == width - 1 > 1:
            return ["", *names]
    return []


def _pick_columns(header: list[str], filled: list[int]) -> tuple[int, int, bool]:
    names = {column: header[column] for column in filled} if header else {}
    mz, intensity = candidates(names)
    if len(filled) == 2:
        first, second = filled
        if mz == [second] or (intensity == [first] and not mz):
            return second, first, True
        if not mz and _OTHER_AXIS.search(names.get(first, "")):
            raise InputError(f'its first column is "{names[first]}", not m/z. {NOT_MASSES}')
        return first, second, bool(mz or intensity)
    if columns := named_columns(names):
        return *columns, True
    raise InputError(
        f'has {len(filled)} columns, and no header that names exactly one "m/z" and one "intensity". '
        "Keep those two columns, or name them. Decimal commas need another separator, such as a semicolon."
    )
