"""Write tables as CSV and xlsx, so that text stays text in a spreadsheet program."""

import csv
import io
import math
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from itertools import islice, takewhile
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Protocol

import numpy as np

from msfeat.io.output.files import write_file, writing

Cell = str | bool | int | float | None

_BLOCK_ROWS = 1000
# Numbers are written with the digits that they have.
_FORMATS = {np.dtype(np.float32): ",%.7g", np.dtype(np.float64): ",%r"}
_FORMULA = re.compile(r"'*[-=+@\t\r].", re.DOTALL)
_NUMBER = re.compile(r"[-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Columns(Protocol):
    """Columns of one length by their headers: a dict of sequences, or a DataFrame."""

    def items(self) -> Iterable[tuple[Any, Any]]: ...


def write_csv(path: str | Path, columns: Columns) -> None:
    """Write UTF-8 CSV, whole or not at all. Booleans become true and false; NaN and None, empty cells."""
    blocks = [text.encode(errors="replace") for text in _csv_blocks(columns)]
    with writing(path) as stream:
        # Excel reads UTF-8 only after a byte order mark, which other programs may take for part of the first header.
        stream.write(b"" if all(block.isascii() for block in blocks) else BOM_UTF8)
        stream.writelines(blocks)


def csv_text(columns: Columns) -> str:
    """The content of the file that `write_csv` writes."""
    return "".join(_csv_blocks(columns))


def _csv_blocks(columns: Columns) -> Iterator[str]:
    """Cells take ten times the memory of their text, so only a block of them exists at a time."""
    names, values = [_as_text(str(name)) for name, _ in columns.items()], [values for _, values in columns.items()]
    line = csv.writer(SimpleNamespace(write=str), lineterminator="\n").writerow
    first = len(values) - len(list(takewhile(_is_numeric, values[:0:-1])))
    lines: Iterator[str] = map(line, zip(*map(_column_text, values[:first]), strict=True))
    if matrix := values[first:]:
        # The writer puts quotation marks around a lone empty cell.
        starts = (text.removesuffix("\n") * (text != '""\n') for text in lines)
        lines = (start + end for start, end in zip(starts, _spelled(matrix), strict=True))
    yield line(names) if names else ""
    while block := "".join(islice(lines, _BLOCK_ROWS)):
        yield block


def write_xlsx(path: str | Path, sheets: Mapping[str, Columns]) -> None:
    """Write a workbook with a worksheet for each table, whole or not at all."""
    import xlsxwriter

    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as book:
        # A fixed date keeps the files of a repeated run identical.
        book.set_properties({"created": datetime(2000, 1, 1)})
        bold = book.add_format({"bold": True})
        for name, columns in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            for number, row in enumerate(_rows(columns)):
                for column, cell in enumerate(row):
                    if number == 0:
                        sheet.set_column(column, column, max(12, len(str(cell)) + 2))
                    _write_cell(sheet, number, column, cell, None if number else bold)
    write_file(path, stream.getvalue())


def escape(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet program would run as a formula."""
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unescape(text: str) -> str:
    """Undo `escape`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text


def _column_text(values: Any) -> Iterator[str]:
    return (line[1:-1] for line in _spelled([values])) if _is_numeric(values) else map(_as_text, _cells(values))


def _is_numeric(values: Any) -> bool:
    return isinstance(values, np.ndarray) and values.dtype in _FORMATS


def _spelled(matrix: list[np.ndarray]) -> Iterator[str]:
    """The ends of lines, from their last columns. Matrices have millions of cells, and one format call spells a row."""
    form = "".join(_FORMATS[column.dtype] for column in matrix) + "\n"
    for start in range(0, matrix[0].size, _BLOCK_ROWS):
        for row in np.column_stack([column[start : start + _BLOCK_ROWS] for column in matrix]):
            yield (form % tuple(row.tolist())).replace("nan", "")


def _cells(values: Any) -> Iterator[Cell]:
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuU":
        return iter(values.tolist())
    # A pandas column gives its values in their own types only by way of `.array`.
    return map(_as_cell, getattr(values, "array", values))


def _rows(columns: Columns) -> Iterator[tuple[Cell, ...]]:
    pairs = list(columns.items())
    yield tuple(str(name) for name, _ in pairs)
    yield from zip(*(_cells(values) for _, values in pairs), strict=True)


def _as_cell(value: Any) -> Cell:
    if isinstance(value, np.floating):
        # By way of its text, a float32 keeps its short form: 0.1 and not 0.10000000149.
        value = float(value if isinstance(value, float) else str(value))
    elif isinstance(value, np.integer | np.bool_):
        value = value.item()
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    return value if isinstance(value, int) else str(value)


def _as_text(cell: Cell) -> str:
    if isinstance(cell, str):
        # The csv module quotes a line feed, but not a carriage return that stands alone.
        return escape(cell.replace("\r\n", "\n").replace("\r", "\n"))
    return "" if cell is None else str(cell).lower()


def _write_cell(sheet: Any, row: int, column: int, cell: Cell, style: Any) -> None:
    if cell is None or cell == "":
        return
    if isinstance(cell, bool):
        status = sheet.write_boolean(row, column, cell)
    elif isinstance(cell, str) or math.isinf(cell):
        status = sheet.write_string(row, column, _NOT_IN_XML.sub("\ufffd", str(cell)), style)
    else:
        status = sheet.write_number(row, column, cell)
    if status == -1:
        raise ValueError("the table has more rows or columns than a worksheet holds")
