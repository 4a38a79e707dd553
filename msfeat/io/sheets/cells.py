"""The rows of a CSV file or workbook, as text."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import islice
from pathlib import Path

from msfeat.errors import InputError
from msfeat.io.limits import MAX_SHEET_CELLS, MAX_SHEET_COLUMNS, MAX_SHEET_ROWS
from msfeat.io.output.tables import unescape
from msfeat.io.source import RowError, decode_text, read_bytes
from msfeat.io.spectra.markup import root_name
from msfeat.io.spectra.unsupported import refuse_by_content

Line = tuple[int, list[str]]

SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 50
# A look at the top of a wide table ends early, as its rows are slow to read.
MAX_HEAD_CELLS, MIN_HEAD_ROWS = 50_000, 12
TOTAL = re.compile(r"(grand )?(total|sum|mean|average):?$", re.IGNORECASE)
REMARK = re.compile(rf"#(?!\s*\d+$)|{TOTAL.pattern}", re.IGNORECASE)
ZIP_MAGIC = b"PK\x03\x04"
_INVISIBLE = " \t\n\u00a0\u202f\u200b\ufeff\x1a"


@dataclass(frozen=True)
class Reading:
    """One way to see a file as rows: a worksheet of a workbook, or text split at one separator.

    `turned` says that these rows are the file's columns. `note` says how the file was rearranged.
    """

    rows: Callable[[], Iterator[list[str]]]
    worksheet: str = ""
    separator: str = ""
    turned: bool = False
    note: str = ""

    def lines(self) -> Iterator[Line]:
        """The rows that hold anything, numbered as in a spreadsheet program."""
        return _tidy(self.rows)

    def head(self, *, strict: bool = False) -> list[Line]:
        """The first lines, cleaned. Unless `strict`, only as far as they can be read this way."""
        lines: list[Line] = []
        with nullcontext() if strict else suppress(InputError):
            for number, cells in islice(self.lines(), MAX_TITLE_ROWS):
                lines.append((number, [clean(cell) for cell in cells[:MAX_HEAD_CELLS]]))
                if len(lines) >= MIN_HEAD_ROWS and len(lines) * len(cells) > MAX_HEAD_CELLS:
                    break
        return lines


def readings(path: Path) -> list[Reading]:
    """Every way to see the file as rows."""
    if path.is_dir():
        raise InputError("a folder, not a sample sheet. `msfeat init FOLDER` drafts a sheet for it.")
    data = read_bytes(path)
    if data.startswith(ZIP_MAGIC):
        from msfeat.io.sheets.workbook import worksheets

        return [Reading(rows, worksheet=name) for name, rows in worksheets(data).items()]
    refuse_by_content(path, data)
    if root_name(data):
        raise InputError("an XML file or web page, not a sample sheet. A sheet is CSV, TSV or xlsx.")
    text = decode_text(data)
    if "\0" in text[:1024]:
        raise InputError("not text in UTF-8, UTF-16 or Windows-1252. Save the sheet as CSV in UTF-8, or as xlsx.")
    marks = [mark for mark in SEPARATORS if mark in text] + [" "] * _is_spaced(text)
    return [text_reading(text, mark) for mark in marks or ","]


def _is_spaced(text: str) -> bool:
    """Whether spaces separate the cells, as from R's write.table, whose header may be one cell short."""
    unquoted = re.sub(r'"[^"]*"', "", text.partition("\n")[0])
    if " " not in unquoted or any(mark in unquoted for mark in SEPARATORS):
        return False
    widths = [len(cells) for _, cells in text_reading(text, " ").head()]
    return len(set(widths[1:])) == 1 and widths[1] - widths[0] in (0, 1)


def text_reading(text: str, separator: str) -> Reading:
    """`text` as rows of cells between `separator`."""
    return Reading(partial(_csv_rows, text, separator), separator=separator)


def as_text(value: object) -> str:
    """A value as people type it: a whole number without `.0`, and a day without a time."""
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime) else str(value)


def clean(cell: str) -> str:
    """A cell without stray spaces, and without the apostrophe that kept it from being a formula."""
    return unescape(cell.strip(_INVISIBLE).strip())


def _csv_rows(text: str, separator: str) -> Iterator[list[str]]:
    reader = csv.reader(_lines(text, separator), delimiter=separator, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            # A quote left open swallows the rows below it, which would then be missing without a word.
            if reader.line_num > start and any(_holds_rows(cell, separator, len(cells)) for cell in cells):
                raise csv.Error
            start = reader.line_num + 1
            yield cells
    except csv.Error:
        raise RowError(f"line {start}: a quotation mark is not closed, or a cell is far too long.") from None


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    return any(line.count(separator) >= max(width - 1, 1) for line in cell.split("\n")[1:])


def _lines(text: str, separator: str) -> Iterator[str]:
    for match in re.finditer(r".*\n|.+", text):
        if len(match[0]) > MAX_SHEET_COLUMNS and match[0].count(separator) > MAX_SHEET_COLUMNS:
            raise InputError(f"has more columns than the limit of {MAX_SHEET_COLUMNS:,}.")
        yield match[0]


def _tidy(rows: Callable[[], Iterator[list[str]]]) -> Iterator[Line]:
    filled = size = 0
    for number, cells in enumerate(rows(), 1):
        size += len(cells) + 1
        # Spreadsheets can save a million empty rows below the data.
        if filled > MAX_SHEET_ROWS or number > 2**21 or size > MAX_SHEET_CELLS:
            raise InputError(f"is past the limit of {MAX_SHEET_ROWS:,} rows or {MAX_SHEET_CELLS:,} cells.")
        if "".join(cells).strip(_INVISIBLE):
            filled += 1
            yield number, cells
