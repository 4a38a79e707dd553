"""Read a sample sheet or a ready-made table as a Study."""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from msfeat.errors import InputError
from msfeat.io.sheets.cells import REMARK, Reading, readings, text_reading
from msfeat.io.sheets.choices import holds_roles, named_column, row_exclusions
from msfeat.io.sheets.columns import MIN_CLEAR_TABLE_COLUMNS, Header, NoHeaderError, assign_roles, find_header, role_of
from msfeat.io.sheets.conflicts import check_rows
from msfeat.io.sheets.entries import Entry, read_entries
from msfeat.io.sheets.frame import frame_csv
from msfeat.io.sheets.long import gathered
from msfeat.io.sheets.matrix import JOINT, check_axis, read_table
from msfeat.io.sheets.numerals import is_number
from msfeat.io.sheets.paths import as_typed
from msfeat.io.sheets.records import Roles, build_rows
from msfeat.io.sheets.refusals import SpectrumFileError, no_header
from msfeat.io.sheets.turned import upright
from msfeat.io.source import RowError, listing, naming, row_numbers
from msfeat.io.spectra.bruker import find_fids
from msfeat.io.spectra.digests import file_digest
from msfeat.study.rows import Row, Study

if TYPE_CHECKING:
    import pandas as pd

Sheet: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"


def read_study(sheet: Sheet, *, need_labels: bool = True, label: str | None = None, where: Sequence[str] = ()) -> Study:
    """The rows of a sheet or table, checked against each other. The spectrum files are not opened.

    `label` names the column of labels, or none if it is empty. Only rows that meet the conditions in `where` are
    read. Rows without a label are kept. With `need_labels`, at least one row must have one. A DataFrame is read
    like its CSV file in the working directory, so its first row is row 2.
    """
    path = _name(sheet)
    with naming(path):
        ways, sha256 = _open(sheet)
        header = _header(sheet, ways)
    try:
        study = _study(path, header, label, where)
    except InputError as error:
        error.args = (f"{error}\n{header.reading.note}" if header.reading.turned else str(error),)
        raise
    if need_labels:
        require_labels(study)
    return replace(study, sha256=sha256)


def require_labels(study: Study) -> None:
    """Refuse a study in which no sample has a label."""
    if not any(row.label for row in study.rows if row.counts):
        row = " (in such a row, if the samples are in columns)" * bool(study.table)
        others = listing(list(study.rows[0].other), 30)
        raise InputError(
            f"{study.source}: no row has a label, as there is no label column or it is empty. Give each sample its "
            f"class or outcome in a column named `label`{row}"
            + (f", or choose one with --label: {others}." if others else ".")
        )


def _header(sheet: Sheet, ways: list[Reading]) -> Header:
    """The header of the sheet as seen with a row for each spectrum."""
    file = _name(sheet) if isinstance(sheet, str | os.PathLike) else None
    heads = [(way, way.head()) for way in ways]
    try:
        return find_header([gathered(file, way, head) or upright(way, head) or way for way, head in heads])
    except NoHeaderError:
        raise no_header(_name(sheet), ways) from None


def _study(path: Path, header: Header, label: str | None, where: Sequence[str]) -> Study:
    with naming(path):
        if label:
            # Its header may look like an m/z, as `30 (days)` does.
            column = named_column(header, label, "--label", {})
            header = replace(header, mz={at: mz for at, mz in header.mz.items() if at != column})
        check_axis(header)
        header, entries = read_entries(header)
        notes = [*header.notes, *filter(None, [header.reading.note])]
        roles = _roles(header, entries, label, notes)
        entries = _samples(path.parent, header, entries, roles, notes)
        rows = build_rows(path.parent, header, entries, roles, where, notes)
        values = {entry.number: entry.values for entry in entries}
        table = read_table(header, {row.number: values[row.number] for row in rows}) if header.mz else None
    check_rows(path, rows)
    column_name = header.names[roles["label"]] if "label" in roles else ""
    return Study(path, tuple(_share_pairs(rows)), table, tuple(notes), label_column=column_name)


def is_sheet(sheet: Sheet) -> bool:
    """Whether this is a sheet or table. False for a spectrum, a folder and a file that cannot be read."""
    path = _name(sheet)
    try:
        with naming(path):
            if isinstance(sheet, str | os.PathLike) and (not path.is_file() or find_fids(path)):
                return False
            header = _header(sheet, _open(sheet)[0])
            if len(header.mz) >= MIN_CLEAR_TABLE_COLUMNS:
                return header.known_roles > 0 or not all(map(is_number, header.names)) or header.number == 1
            below = [cells for number, cells in islice(header.reading.lines(), 1000) if number > header.number]
    except InputError as error:
        return not isinstance(error, SpectrumFileError) and path.suffix.lower() in (".xlsx", ".xls", ".ods")
    # The preamble of a text spectrum may have a line such as "File,a.fid" or "Sample,17".
    points = [cells for cells in below if re.fullmatch(r"[-+\d.,;eE\s|]+", " ".join(cells))]
    if len(points) <= len(below) / 2:
        return True
    return len(points[-1]) == len(header.names) and (header.known_roles > 1 or len(header.mz) > 1)


def _name(sheet: Sheet) -> Path:
    return Path(sheet if isinstance(sheet, str | os.PathLike) else "DataFrame")


def _open(sheet: Sheet) -> tuple[list[Reading], str]:
    """Every way to see the sheet as rows, and its SHA-256."""
    if isinstance(sheet, str | os.PathLike):
        return readings(Path(sheet)), file_digest(Path(sheet))
    text = frame_csv(sheet)
    return [text_reading(text, ",")], hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def _roles(header: Header, entries: list[Entry], label: str | None, notes: list[str]) -> Roles:
    if not entries:
        raise InputError(f"has no rows below its header in row {header.number}.")
    filled = {column: header.names[column] for column in entries[0].cells if any(row.cells[column] for row in entries)}
    roles = assign_roles(filled) if label is None else _with_label(header, filled, label)
    if "role" in roles:
        cells = [entry.cells[roles["role"]] for entry in entries]
        if not holds_roles(cells, own_name=not role_of(filled[roles["role"]])[1]):
            del roles["role"]
    if not header.mz and "file" not in roles:
        raise InputError("its `file` column is empty. Give each row the path of a spectrum file.")
    if "spectrum" in roles and role_of(filled[roles["spectrum"]])[1] == 2:
        # Where every row has its own file, a spot is a remark and picks nothing.
        files = [entry.cells[roles["file"]] for entry in entries] if not header.mz else []
        if len(set(files) - {""}) == sum(map(bool, files)):
            del roles["spectrum"]
    for role, column in roles.items():
        if not (label and role == "label") and role_of(filled[column])[1]:
            notes.append(f'The column "{filled[column]}" is read as `{role}`.')
    if header.mz:
        if not roles.keys() & {"subject", "file", "spectrum"} and _holds_ids(header, entries, roles):
            roles["subject"] = 0
        others = [name or f"column {column + 1}" for column, name in filled.items() if column not in roles.values()]
        if others:
            notes.append(f"These columns are read as facts about the samples, not as peaks: {listing(others)}.")
    return roles


def _with_label(header: Header, filled: dict[int, str], label: str) -> Roles:
    """The roles where the label's column is named. Other columns of labels are then columns like any other."""
    column = named_column(header, label, "--label", {}) if label else -1
    # A column of IDs goes on joining replicates, whatever else it is asked to do.
    free = {
        at: name
        for at, name in filled.items()
        if role_of(name)[0] in ("file", "subject") or (at != column and role_of(name)[0] != "label")
    }
    return assign_roles(free) | ({"label": column} if label else {})


def _holds_ids(header: Header, entries: list[Entry], roles: Roles) -> bool:
    """Whether the first column of a table names its rows: it has no header, or distinct words."""
    if 0 in header.mz or 0 in roles.values():
        return False
    cells = [entry.cells[0] for entry in entries]
    return all(cells) and (not header.names[0] or (len(set(cells)) == len(cells) and not any(map(is_number, cells))))


def _samples(folder: Path, header: Header, entries: list[Entry], roles: Roles, notes: list[str]) -> list[Entry]:
    """The entries that stand for a spectrum, without comments and footnotes."""
    kept, remarks, lacking = [], [], []
    for entry in entries:
        file, label = (entry.cells.get(roles.get(role, -1), "") for role in ("file", "label"))
        has_data = bool(entry.values.strip(JOINT + " ") if header.mz else file)
        remark = REMARK.match(entry.cells.get(0, "")) and not (
            (has_data and label) or (file and os.path.lexists(as_typed(folder, file)))
        )
        (dropped,) = row_exclusions([entry], roles.get("exclude")) if label and not has_data else (False,)
        if remark or dropped or not (has_data or label):
            remarks.append(entry.number)
        elif has_data or header.mz:
            kept.append(entry)
        else:
            lacking.append(entry.number)
    if lacking:
        raise RowError(f"{row_numbers(lacking)}: a label but no file. Name the file, or delete the row.")
    if not kept:
        raise InputError("no row names a spectrum.")
    if remarks:
        notes.append(f"Skipped as a comment, a total or for holding no spectrum: {row_numbers(remarks)}.")
    return kept


def _share_pairs(rows: list[Row]) -> list[Row]:
    """A pair belongs to the subject, so it need be written in only one of the subject's rows."""
    pairs = {row.subject: row.pair for row in rows if row.pair and row.counts}
    return [replace(row, pair=pairs.get(row.subject, "")) for row in rows] if pairs else rows
