"""A table with its samples in columns, as for MetaboAnalyst, seen with its samples in rows."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import dropwhile, takewhile

from msfeat.io.sheets.cells import MAX_TITLE_ROWS, Line, Reading, clean
from msfeat.io.sheets.columns import MIN_CLEAR_TABLE_COLUMNS, MIN_MZ, header_number, mz_columns, role_of
from msfeat.io.sheets.grid import below_titles, fitted, has_row_names, named_width
from msfeat.io.sheets.measures import MZ_NAME, PEAK_MEASURE
from msfeat.io.sheets.numerals import MISSING, is_number

TURNED = "The table has its samples in columns, so a row in a message is a column of the file: row 2 is column {}."
_PEAK_ID = re.compile(r"((peak|feature|row|cluster|index)[ _.]*)?(#|id|no\.?|number|name)?", re.IGNORECASE)


def upright(reading: Reading, head: list[Line]) -> Reading | None:
    """The reading with rows and columns exchanged, if its m/z values run down a column."""
    if len(head) < 3:
        return None
    unheaded = bool(reading.separator) and has_row_names(head[0][1], head[1:], any_names=True)
    head = below_titles([(head[0][0], [""] * unheaded + head[0][1]), *head[1:]])
    axis, start = _axis([cells for _, cells in head])
    rows = [["".join(cells[axis : axis + 1]), *_samples(cells, axis, start)] for _, cells in head]
    if _is_body_mass(head[0][1], axis) or not _runs_down(rows):
        return None
    columns = cache(lambda: _columns(reading, head[0][0], axis, start, unheaded))
    note = TURNED.format("B" if start == axis else "A, and the m/z is not counted")
    return Reading(lambda: map(list, columns()), reading.worksheet, turned=True, note=note)


def _axis(rows: list[list[str]]) -> tuple[int, int]:
    """The column of the m/z, and how many columns left of it describe the peaks.

    All do, unless samples stand there too. Then only the first may, as row numbers or names.
    """
    named = ((cells, at) for cells in rows for at, cell in enumerate(cells) if MZ_NAME.fullmatch(cell))
    top, axis = next(named, ([], 0))
    above = takewhile(lambda cells: not _is_mz(cells[axis]), (cells for cells in rows if len(cells) > axis))
    labelled = any(all(cells[axis - 1 : axis + 1]) for cells in above if cells is not top)
    if 2 * axis < named_width(top) and not labelled:
        return axis, axis
    leading = takewhile(lambda name: _PEAK_ID.fullmatch(name) or role_of(name)[0] == "subject", top[:axis])
    return axis, len(list(leading))


def _is_body_mass(top: list[str], axis: int) -> bool:
    """Whether the column is the `mass` in a sheet of animals."""
    is_mass = "".join(top[axis : axis + 1]).casefold() == "mass"
    return is_mass and any(role_of(name)[0] and not _PEAK_ID.fullmatch(name) for name in top[:axis])


def _samples(cells: list[str], axis: int, start: int) -> list[str]:
    return cells[start:axis] + cells[axis + 1 :]


def _is_mz(cell: str) -> bool:
    return (header_number(cell) or 0) >= MIN_MZ


def _holds_values(cells: list[str]) -> bool:
    return 2 * sum(is_number(cell) or cell.casefold() in MISSING for cell in cells[:50]) > len(cells[:50])


def _runs_down(rows: list[list[str]]) -> bool:
    """Numbers may stand along both edges of a table, since IDs can be numbers too. Then the names decide."""
    peaks = list(dropwhile(lambda cells: not _is_mz(cells[0]), rows))
    above = rows[: len(rows) - len(peaks)]
    peaks = [cells for cells in peaks if _is_mz(cells[0])]
    if not above or len(peaks) < 2 or not all(_holds_values(cells[1:]) for cells in peaks[:5]):
        return False
    corner, *top = above[0]
    if any(role_of(name)[0] and top.count(name) == 1 for name in top):
        return False
    samples = sum(map(bool, top))
    if any(role_of(cells[0])[0] == "label" and sum(map(bool, cells)) > 2 for cells in rows[1:]):
        return True
    measures = any(PEAK_MEASURE.search(name) for cells in above for name in cells[1:50])
    if samples < 3 or len(peaks) < MIN_CLEAR_TABLE_COLUMNS or measures:
        return False
    if any(MZ_NAME.fullmatch(cells[0]) or not _holds_values(cells[1:]) for cells in above[1:]):
        return True
    across, down = mz_columns(top).values(), [header_number(cells[0]) or 0 for cells in peaks]
    if role_of(corner)[0] == "label":
        return len(set(across)) < samples / 2
    if not across and corner and not MZ_NAME.fullmatch(corner):
        return _likeness(down)[0]
    named = MZ_NAME.fullmatch(corner) and not (across and corner.casefold() == "mass")
    return bool(named) or _likeness(down) > _likeness(across)


def _likeness(numbers: Iterable[float]) -> tuple[bool, bool]:
    """How much numbers look like m/z and not like IDs: they have decimals, or at least they are large."""
    numbers = list(numbers)
    return any(number % 1 for number in numbers), min(numbers, default=0) >= 100


def _columns(reading: Reading, top: int, axis: int, start: int, unheaded: bool) -> list[tuple[str, ...]]:
    """The file's columns from its row `top` down. The first `start` are empty, so that numbers stay true."""
    (_, first), *lines = (line for line in reading.lines() if line[0] >= top)
    first = [""] * unheaded + list(map(clean, first))
    if not reading.separator:
        first += [""] * (max(len(cells) for _, cells in lines) - len(first))
    cut_short = range(start + 2, named_width(first))
    rows = [first, *(cells for _, cells in fitted(lines, first, reading.separator, cut_short))]
    names = [clean(cells[axis]) or _name_among(cells[:start]) for cells in rows]
    samples = zip(*(_samples(cells, axis, start) for cells in rows), strict=True)
    peaks = [at for at, name in enumerate(names[:MAX_TITLE_ROWS]) if _is_mz(name)]
    kept = (() if _is_text([clean(cells[at]) for at in peaks]) else cells for cells in samples)
    return [*[()] * start, tuple(_headers(names)), *kept]


def _name_among(cells: list[str]) -> str:
    return next((cell for cell in map(clean, reversed(cells)) if cell and not is_number(cell)), "")


def _is_text(cells: list[str]) -> bool:
    """Whether a column holds remarks on the peaks, such as their names, and no sample."""
    return any(cell.casefold() not in MISSING for cell in cells) and not any(map(is_number, cells))


def _headers(names: list[str]) -> Iterator[str]:
    """The row of sample names is headed `m/z` or comes first. As for MetaboAnalyst, a nameless row holds labels."""
    roles = {role_of(name)[0] for name in names[:50]}
    first = None if role_of(names[0])[0] else 0
    ids = next((at for at, name in enumerate(names[:50]) if MZ_NAME.fullmatch(name)), first)
    for at, name in enumerate(names):
        if at == ids:
            yield "spectrum" if "subject" in roles else "subject"
        else:
            yield name or ("label" if at < 2 and "label" not in roles else "")
