"""A study: the rows of a sample sheet."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Literal

from msfeat.arrays import Floats

Role = Literal["sample", "qc", "blank", "calibrant"]


@dataclass(frozen=True)
class Row:
    """One spectrum of a study. Every cell is text, and empty where the sheet gives nothing.

    `number` is the row as a spreadsheet program shows it. `file` is the cell as typed and `path` where
    that is; a row of a table has no path. `spectrum` picks one spectrum of a file that holds several.
    `subject` is never empty: without one, a row is its own subject. `other` holds the remaining columns
    by their headers. `exclude` is True to drop the row, False to keep it against quality control,
    and None to leave it to that.
    """

    number: int
    file: str
    path: Path | None
    subject: str
    label: str = ""
    batch: str = ""
    pair: str = ""
    spectrum: str = ""
    other: dict[str, str] = field(default_factory=dict)
    role: Role = "sample"
    exclude: bool | None = None

    @property
    def counts(self) -> bool:
        """Whether the sheet offers this row as a subject's spectrum."""
        return self.role == "sample" and not self.exclude


@dataclass(frozen=True, eq=False)
class Table:
    """A ready-made matrix or peak table: `values` is rows x `mz`, increasing. Empty cells are NaN."""

    mz: Floats
    values: Floats


@dataclass(frozen=True, eq=False)
class Study:
    """A sample sheet, read and checked. `table` has a row for each of `rows` if the sheet is a table.

    `source` names the sheet in messages, and need not be a file. `sha256` is that of the sheet's file or
    of a DataFrame's content, and empty for a study without a sheet. With `follow_up`, the labels are times to an event.
    """

    source: Path
    rows: tuple[Row, ...]
    table: Table | None = None
    notes: tuple[str, ...] = ()
    sha256: str = ""
    label_column: str = ""
    follow_up: bool = False

    def only(self, wanted: Sequence[bool]) -> "Study":
        """The study with just these rows."""
        table = self.table and replace(self.table, values=self.table.values[list(wanted)])
        return replace(self, rows=tuple(compress(self.rows, wanted)), table=table)


def by_subject(rows: Sequence[Row], values: Sequence[str]) -> list[set[str]]:
    """Each subject's distinct values, in the order in which subjects first appear."""
    found: dict[str, set[str]] = defaultdict(set)
    for row, value in zip(rows, values, strict=True):
        found[row.subject] |= {value} - {""}
    return list(found.values())
