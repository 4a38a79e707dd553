"""Which rows of a sheet count: the conditions of `--where`, and the columns `role` and `exclude`."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeVar

from msfeat.errors import InputError, require
from msfeat.io.sheets.columns import Header
from msfeat.io.sheets.entries import Entry
from msfeat.io.sheets.names import spelled, spelling_key
from msfeat.io.source import RowError, listing
from msfeat.study.rows import Role

Meaning = TypeVar("Meaning")

ROLE_WORDS: dict[str, Role] = {
    **dict.fromkeys(("", "sample", "unknown"), "sample"),
    **dict.fromkeys(("qc", "pool", "qcpool", "pooledqc", "qualitycontrol"), "qc"),
    "blank": "blank",
    **dict.fromkeys(("calibrant", "calibration", "calibrator", "standard"), "calibrant"),
}
# A diet may be standard, and water may come from a pool.
_ALSO_CLASSES = ("standard", "pool", "calibration")
_EXCLUDE_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("", "na"), None),
    **dict.fromkeys(("yes", "y", "true", "1", "1.0", "x", "exclude", "excluded", "drop"), True),
    **dict.fromkeys(("no", "n", "false", "0", "0.0", "keep", "include"), False),
}


class NoColumnError(InputError):
    """An option names a column that the sheet lacks."""


def _meanings(entries: Sequence[Entry], column: int | None, words: Mapping[str, Meaning], fix: str) -> list[Meaning]:
    cells = [entry.cells.get(-1 if column is None else column, "") for entry in entries]
    for entry, cell in zip(entries, cells, strict=True):
        if spelling_key(cell) not in words:
            raise RowError(f"row {entry.number}: {cell[:40]!r} {fix}")
    return [words[spelling_key(cell)] for cell in cells]


def row_roles(entries: Sequence[Entry], column: int | None) -> list[Role]:
    fix = "is not a role. Write sample, qc, blank or calibrant, or give the column `role` another name."
    return _meanings(entries, column, ROLE_WORDS, fix)


def holds_roles(cells: Sequence[str], own_name: bool) -> bool:
    """Whether a column is about QC pools and blanks. A sample type may be serum, and a role that of a nurse."""
    kinds = [ROLE_WORDS.get(spelling_key(cell)) for cell in cells]
    if own_name:
        return any(kind and cell for kind, cell in zip(kinds, cells, strict=True)) or 2 * kinds.count(None) <= len(
            cells
        )
    return None not in kinds and "sample" in kinds and len(set(kinds)) > 1


def label_roles(labels: Sequence[str]) -> list[Role]:
    """The roles that labels such as `QC` and `blank` give, as in MetaboAnalyst's tables, beside two other labels."""
    keys = [spelling_key(label) for label in labels]
    roles = {
        key: ROLE_WORDS[key] for key in keys if ROLE_WORDS.get(key, "sample") != "sample" and key not in _ALSO_CLASSES
    }
    compared = set(keys) - roles.keys() - {""}
    return [roles.get(key, "sample") if len(compared) > 1 else "sample" for key in keys]


def row_exclusions(entries: Sequence[Entry], column: int | None) -> list[bool | None]:
    fix = "does not say whether to exclude the row. Write yes to drop it, no to keep it if poor, or nothing."
    return _meanings(entries, column, _EXCLUDE_WORDS, fix)


def named_column(header: Header, name: str, option: str, roles: Mapping[str, int]) -> int:
    """The column with this header, or else the one that fills the role of this name."""
    names = {column: own for column, own in enumerate(header.names) if own}
    found = [column for column, own in names.items() if own == name] or [
        column for column, own in names.items() if spelling_key(own) == spelling_key(name)
    ]
    require(len(found) < 2, f'{len(found)} columns are named "{name}", so {option} cannot choose. Rename one.')
    if not found and spelling_key(name) not in roles:
        others = [own for column, own in names.items() if column not in header.mz]
        raise NoColumnError(f'has no column "{name}" for {option}. It has: {listing(others, 30) or "only m/z"}.')
    return found[0] if found else roles[spelling_key(name)]


def chosen(header: Header, entries: Sequence[Entry], roles: Mapping[str, int], where: Sequence[str]) -> list[bool]:
    """Which entries meet every condition. Values for one column are alternatives.

    A QC, blank or calibrant row has no diagnosis or sex, so it passes where its cell is empty.
    """
    wanted: dict[tuple[int, bool], set[str]] = defaultdict(set)
    for condition in where:
        found = re.fullmatch(r"\s*(.+?)\s*(!?)==?\s*(.*?)\s*", condition, re.DOTALL)
        if not found:
            raise InputError(f"--where {condition!r} is neither COLUMN=VALUE nor COLUMN!=VALUE.")
        column = named_column(header, found[1], "--where", roles)
        require(column not in header.mz, f'--where cannot choose rows by the intensities under "{found[1]}".')
        wanted[column, not found[2]] |= _values(found[3], {entry.cells[column] for entry in entries}, found[1])
    kinds = row_roles(entries, roles.get("role"))
    passed = [
        all(
            (spelling_key(entry.cells[column]) in values) == equal or (kind != "sample" and not entry.cells[column])
            for (column, equal), values in wanted.items()
        )
        for entry, kind in zip(entries, kinds, strict=True)
    ]
    require(any(passed), f"no row has {' and '.join(where)}.")
    return passed


def _values(text: str, cells: set[str], name: str) -> set[str]:
    """Commas separate values, unless the whole text is one."""
    known = sorted(cells | {""})
    values = set()
    for value in [text] if spelled(text, known) else text.split(","):
        found = spelled(value, known)
        require(bool(found), f'no row has {value.strip()!r} under "{name}". The values are: {listing(known[1:])}.')
        values |= set(map(spelling_key, found))
    return values
