"""What all tables share, whatever they hold: titles above the header, R's row names, and rows that fit the header."""

from collections.abc import Container, Iterable, Iterator, Sequence

from msfeat.io.sheets.cells import MAX_TITLE_ROWS, Line, clean
from msfeat.io.source import RowError


def below_titles(lines: Sequence[Line]) -> list[Line]:
    """The lines from the first that is more than half as full as the fullest at the top: titles are shorter."""
    filled = [sum(map(bool, cells)) for _, cells in lines[:MAX_TITLE_ROWS]]
    return list(lines[next((at for at, count in enumerate(filled) if 2 * count > max(filled)), 0) :])


def has_row_names(names: Sequence[str], below: Sequence[Line], *, any_names: bool) -> bool:
    """Whether the first cells of the lines `below` have no header, as from R's write.table.

    A cell too many may also be a decimal comma. Where that is to be feared, only 1, 2, 3 are row names.
    """
    firsts = [cells[0] for _, cells in below]
    longer = bool(below) and all(len(cells) == len(names) + 1 and cells[-1].strip() for _, cells in below)
    counted = firsts == [str(at + 1) for at in range(len(firsts))]
    return longer and (counted or (any_names and len(set(firsts)) == len(firsts)))


def fitted(lines: Iterable[Line], names: list[str], separator: str, cut_short: Container[int] = ()) -> Iterator[Line]:
    """The lines, as wide as the header `names`, which tables pasted one below another repeat.

    In a text file, a cell too many shifts values into the wrong columns. That is refused, and so is a line whose
    number of cells is in `cut_short`.
    """
    width, last = len(names), named_width(names) - 1
    for number, cells in lines:
        if separator and (any(map(clean, cells[width:])) or len(cells) in cut_short):
            cause = "The file may be cut short."
            if len(cells) > width:
                cause = f"A row with too many cells is unclear. Head every column, and quote a cell with {separator!r}."
            raise RowError(f"row {number}: {len(cells)} cells under {last + 1} headers. {cause}")
        cells = cells[:width] + [""] * (width - len(cells))
        if clean(cells[last]) != names[last] or list(map(clean, cells)) != names:
            yield number, cells


def named_width(names: Sequence[str]) -> int:
    """The number of cells up to the last that is filled."""
    return max((at + 1 for at, name in enumerate(names) if name), default=0)
