"""The rows below a sheet's header, sorted into named columns and the values of a table."""

from dataclasses import dataclass, replace
from itertools import chain, dropwhile, islice

from msfeat.io.sheets.cells import clean
from msfeat.io.sheets.columns import Header
from msfeat.io.sheets.grid import fitted, has_row_names, named_width
from msfeat.io.sheets.matrix import JOINT


@dataclass(frozen=True)
class Entry:
    """One row: its text cells by column, and the cells under the m/z headers, joined."""

    number: int
    cells: dict[int, str]
    values: str


def read_entries(header: Header) -> tuple[Header, list[Entry]]:
    """The rows below `header`, and the header itself as it lines up with them."""
    lines = dropwhile(lambda line: line[0] <= header.number, header.reading.lines())
    first = list(islice(lines, 5))
    separator = header.reading.separator
    # In a sheet of files, a cell too many is more often a decimal comma.
    any_names = bool(header.mz) or separator == " " or all(cells[0].isdecimal() for _, cells in first)
    if separator and has_row_names(header.names, first, any_names=any_names):
        mz = {column + 1: value for column, value in header.mz.items()}
        header = replace(header, names=["", *header.names], mz=mz)
    text_columns = [column for column in range(len(header.names)) if column not in header.mz]
    cut_short = range(min(header.mz) + 2, named_width(header.names)) if header.mz else ()
    return header, [
        Entry(number, {at: clean(cells[at]) for at in text_columns}, JOINT.join([cells[at] for at in header.mz]))
        for number, cells in fitted(chain(first, lines), header.names, separator, cut_short)
    ]
