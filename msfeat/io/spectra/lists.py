"""Peaks in rows under a header: the mass lists of flexAnalysis and mMass, and long tables of many samples."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from msfeat.arrays import Floats
from msfeat.errors import InputError
from msfeat.io.limits import MAX_LIST_ROWS, MAX_SPECTRA
from msfeat.io.sheets.cells import MAX_TITLE_ROWS, TOTAL, Line, Reading, clean, text_reading
from msfeat.io.sheets.grid import has_row_names
from msfeat.io.sheets.measures import named_columns, unit_da
from msfeat.io.sheets.numerals import MISSING, column_numbers, is_number
from msfeat.io.source import RowError, naming
from msfeat.io.spectra.dialect import MAX_COLUMNS, SEPARATORS
from msfeat.io.spectra.scan import Contents, Points, Scan, spot_in

TABLE_FORMAT = "peaks in rows"
STACKED = (
    "holds several spectra one below another, and no column that tells them apart. "
    'Give it the headers "sample", "m/z" and "intensity", or save each spectrum in a file of its own.'
)
HEAD_CHARACTERS = 20_000
# Points in no order rise for two steps on average.
MIN_RISING_RUN = 4

_SAMPLE = re.compile(
    r"(spectrum|spectra|sample|file|subject|patient|isolate|spot|well|scan|run|rep|replicate)"
    r"[ _.]*(tag|name|id|#|no\.?|number)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class PeakRows:
    """The header in row `number`, and the lines below it. `keys` are the columns that name a sample."""

    number: int
    names: list[str]
    mz: int
    intensity: int
    lines: Callable[[], Iterator[Line]]
    title: str

    @property
    def width(self) -> int:
        return len(self.names)

    @property
    def keys(self) -> list[int]:
        return [column for column, name in enumerate(self.names) if _SAMPLE.fullmatch(name)]

    def scans(self) -> list[Scan]:
        """A scan for each sample, in the order of their first rows."""
        numbers, rows = self._rows()
        if not rows:
            return [Scan(partial(_points, np.empty((2, 0))), empty=True)]
        cells = [row[column] for column in (self.mz, self.intensity) for row in rows]
        points = np.reshape(column_numbers(cells, numbers * 2, exact_scale=True), (2, -1))  # type: ignore[arg-type]
        points[0] *= unit_da(self.names[self.mz])
        keys = list(dict.fromkeys(self.keys + _changing_with_sample(rows, points[0])))
        members = defaultdict(list)
        for at, (number, row) in enumerate(zip(numbers, rows, strict=True)):
            if keys and not row[keys[0]] and any(other[keys[0]] for other in (rows[0], rows[-1])):
                raise RowError(f'row {number}: no "{self.names[keys[0]]}". Name the sample in every row.')
            members[tuple(row[column] for column in keys)].append(at)
        if len(members) > MAX_SPECTRA:
            raise InputError(f"holds more spectra than the limit of {MAX_SPECTRA:,}.")
        lists = [points[:, own] for own in members.values()]
        if any(is_stacked(own[0]) or 3 * np.unique(own[0]).size < 2 * own.shape[1] - 2 for own in lists):
            raise InputError(STACKED)
        named = enumerate(zip(lists, _ids(list(members)), strict=True))
        return [Scan(partial(_points, own), index, name) for index, (own, name) in named]

    def _rows(self) -> tuple[list[int], list[list[str]]]:
        """The lines that hold a peak, and their numbers. Text may follow them, but not stand among them."""
        numbers, rows, footer = [], [], 0
        for number, raw in self.lines():
            cells = [*map(clean, raw), *[""] * (self.width - len(raw))]
            mz, intensity = cells[self.mz], cells[self.intensity]
            # A table that was melted from a wide one has rows for the peaks that a sample lacks.
            absent = len(raw) > self.intensity and intensity.casefold() in MISSING and self.keys
            if cells[: self.width] == self.names or any(map(TOTAL.match, cells[:2])) or (is_number(mz) and absent):
                continue
            if is_number(mz) and is_number(intensity) and not (footer or any(cells[self.width :])):
                numbers.append(number)
                rows.append(cells)
            elif cells[0].startswith("#") and not is_number(intensity):
                continue
            elif is_number(mz) or is_number(intensity):
                raise RowError(
                    f"row {footer or number}: not an m/z and an intensity under their headers, like the other rows. "
                    "Correct the row, or export the list again."
                )
            elif rows:
                footer = footer or number
        return numbers, rows


def _points(own: Floats) -> Points:
    return own[0].copy(), own[1].copy()


def is_stacked(mz: Floats) -> bool:
    """Whether the values run through the same range several times, upwards or downwards."""
    starts = min(np.flatnonzero(mz[1:] < mz[:-1]), np.flatnonzero(mz[1:] > mz[:-1]), key=len) + 1
    if not starts.size or mz.size < MIN_RISING_RUN * (starts.size + 1):
        return False
    return sum(bool(np.ptp(run) > np.ptp(mz) / 2) for run in np.split(mz, starts) if run.size >= MIN_RISING_RUN) > 1


def _changing_with_sample(rows: Sequence[Sequence[str]], mz: Floats) -> list[int]:
    """The columns that change only where m/z starts anew, whatever their headers."""
    if not is_stacked(mz):
        return []
    changes = (np.array(cells[1:]) != np.array(cells[:-1]) for cells in zip(*rows, strict=False))
    return [column for column, change in enumerate(changes) if change.any() and (np.diff(mz)[change] < 0).all()]


def _ids(keys: list[tuple[str, ...]]) -> list[str]:
    """A key column that tells all samples apart, by names if possible, or else as few of them together as do."""
    forms = sorted(map(list, zip(*keys, strict=True)), key=lambda names: all(map(is_number, names)))
    forms += (["_".join(key[:count]) for key in keys] for count in range(2, len(keys[0]) + 1))
    return next((names for names in forms if len(set(names)) == len(keys)), [""] * len(keys))


def peak_rows(head: Sequence[Line], whole: Reading, least_width: int) -> PeakRows | None:
    """The rows of `whole`, if a line of its `head` names m/z and intensity among at least `least_width` columns."""
    for at, (number, names) in enumerate(head):
        if not least_width <= sum(map(bool, names)) <= MAX_COLUMNS or any(map(is_number, names)):
            continue
        below = head[at + 1 : at + 4]
        names = [""] * has_row_names(names, below, any_names=False) + names
        columns = named_columns(dict(enumerate(names)))
        if columns and (not below or any(_fits(cells, names, columns, whole.separator) for _, cells in below)):
            title = " ".join(cell for _, cells in head[:at] for cell in cells)
            return PeakRows(number, names, *columns, partial(_lines_below, whole, number), title)
    return None


def _fits(cells: list[str], names: list[str], columns: tuple[int, int], separator: str) -> bool:
    """Spaces may stand within a header too, so between them nothing may be missing."""
    whole = len(cells) == len(names) if separator == " " else len(cells) > max(columns)
    return whole and is_number(cells[columns[0]])


def _lines_below(reading: Reading, header: int) -> Iterator[Line]:
    for number, cells in islice(enumerate(reading.rows(), 1), header, None):
        if number > MAX_LIST_ROWS:
            raise InputError(f"has more rows than the limit of {MAX_LIST_ROWS:,}. Export fewer spectra per file.")
        if any(cells):
            yield number, cells


def find_table(text: str) -> PeakRows | None:
    """The rows of `text`, if it has a header of three or more names with m/z and intensity among them."""
    head = "\n".join(text[:HEAD_CHARACTERS].split("\n")[:MAX_TITLE_ROWS])
    titles = [line for line in head.split("\n") if re.search("[a-df-z]", line, re.IGNORECASE)]
    for mark in SEPARATORS:
        top = text_reading(head, mark).head() if any(line.count(mark) > 1 for line in titles) else []
        if table := peak_rows(top, text_reading(text, mark), 3):
            return table
    return None


def parse_workbook(data: bytes) -> Contents:
    """The lists of every worksheet that has one. flexAnalysis gives each spot a worksheet, under its path."""
    from msfeat.io.sheets.workbook import worksheets

    sheets = {name: Reading(rows) for name, rows in worksheets(data).items()}
    tables = {name: peak_rows(sheet.head(strict=True), sheet, 2) for name, sheet in sheets.items()}
    found = {name: table for name, table in tables.items() if table}
    if not found:
        raise InputError('a workbook without a worksheet that has columns headed "m/z" and "intensity".')
    scans: list[Scan] = []
    for name, table in found.items():
        with naming(f'worksheet "{name}"'):
            own = table.scans()
        for scan in own:
            label = scan.id if len(found) == 1 and scan.id else f"{name}_{scan.id}" if len(own) > 1 else name
            scans.append(replace(scan, index=len(scans), id=label, spot=spot_in(table.title)))
    return Contents(TABLE_FORMAT, scans)
