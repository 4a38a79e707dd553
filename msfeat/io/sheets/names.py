"""One spelling for each label, and names for rows that have no subject."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from itertools import takewhile
from pathlib import PurePosixPath

from msfeat.io.sheets.numerals import MISSING, NO_NUMBER, column_numbers, is_number, to_number, with_points
from msfeat.io.source import listing

_EXTENSION = re.compile(r"(\.[a-z][a-z0-9]{0,5})?(\.gz)?$", re.IGNORECASE)
_NO_LABEL = MISSING | {"?", "n.a.", "<na>", "n.d.", "n.t.", "not tested", "#value!", "#ref!"}
DASHES = {"-", "--", "–", "—", "−"}


def spelling_key(text: str) -> str:
    """What is left of `text` without letter case and spaces."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def spelled(name: str, known: Sequence[str]) -> list[str]:
    """Those of `known` that differ from `name` at most in case and spaces; or else that are the same number."""
    number = to_number(name.strip(), ".")
    same = [option for option in known if spelling_key(option) == spelling_key(name)]
    return same or [option for option in known if number is not None and to_number(option, ".") == number]


def comma_separated(texts: Sequence[str], is_known: Callable[[str], object]) -> list[str]:
    """The names in `texts`, whether or not they were cut at commas: `Age, years` is one, and `age,sex` two."""
    if all(map(is_known, texts)):
        return list(texts)
    pieces, names = [piece for text in texts for piece in text.split(",") if piece.strip()], []
    while pieces:
        count = next((count for count in range(len(pieces), 1, -1) if is_known(",".join(pieces[:count]))), 1)
        names.append(",".join(pieces[:count]).strip())
        pieces = pieces[count:]
    return names


def unify(cells: Sequence[str], role: str, notes: list[str], key: Callable[[str], object] = spelling_key) -> list[str]:
    """Give cells with one `key`, by default those that differ only in case or spaces, their commonest spelling."""
    counts = Counter(cells)
    groups: dict[object, list[str]] = {}
    # Ties go to lower case, whatever the order of the rows.
    for cell in sorted(counts, key=lambda cell: (counts[cell], cell), reverse=True):
        groups.setdefault(key(cell), []).append(cell)
    chosen = {cell: group[0] for group in groups.values() for cell in group}
    for first, *others in groups.values():
        if others:
            notes.append(f'The {role} "{first}" is also spelled {listing([f"{other!r}" for other in others])}.')
    return [chosen[cell] for cell in cells]


def _has_plus(cells: Sequence[str]) -> bool:
    return any(re.fullmatch(r"\++(/-)?", cell) for cell in set(cells))


def absent_marks(cells: Sequence[str], marks: set[str]) -> set[str]:
    """Those `marks` among `cells` that mean no value. Beside a single other value, a mark is the second category."""
    marks = marks - DASHES if _has_plus(cells) else marks
    real = {spelling_key(cell) for cell in cells if cell.casefold() not in marks} - (
        set() if _has_plus(cells) else DASHES
    )
    return {cell for cell in cells if cell and cell.casefold() in marks} if len(real) > 1 else set()


def tidy_labels(cells: Sequence[str], rows: Sequence[int], notes: list[str]) -> list[str]:
    """The labels with one spelling each, numbers with a decimal point, and `NA` or `-` as no label."""
    numeric = all(is_number(cell) or cell.casefold() in NO_NUMBER | _NO_LABEL for cell in set(cells))
    absent = absent_marks(cells, NO_NUMBER | _NO_LABEL if numeric else _NO_LABEL)
    if not _has_plus(cells):
        # Tables of resistance write it for "not tested".
        absent |= DASHES.intersection(cells)
    if absent:
        notes.append(f"The label {listing([f'{mark!r}' for mark in sorted(absent)])} is read as no label.")
        cells = ["" if cell in absent else cell for cell in cells]
    numbers = column_numbers(cells, rows) if all(is_number(cell) for cell in cells if cell) else None
    if numbers is None:
        return unify(cells, "label", notes, lambda cell: spelling_key(cell).rstrip(".") or cell)
    cells = with_points(cells)
    values = {cell: value for cell, value in zip(cells, numbers, strict=True) if cell}
    return unify(cells, "label", notes, values.get)


def default_subjects(sources: Sequence[tuple[str, str]], taken: Collection[str] = ()) -> list[str]:
    """A name for each (file, spectrum): its shortest form that no other has and that is not `taken`."""
    paths = [PurePosixPath(file.replace("\\", "/")).parts for file, _ in sources]
    shared = shared_depth([parts[:-1] for parts in paths])
    forms = [
        [f"{name} {spectrum}".strip() for name in _forms(parts, shared)]
        for parts, (_, spectrum) in zip(paths, sources, strict=True)
    ]
    uses = Counter(key for own in forms for key in set(map(spelling_key, own)))
    uses.update([*map(spelling_key, taken), ""])
    numbers = {source: number for number, source in enumerate(sorted(set(sources)), 1)}
    return [
        next((name for name in own if uses[spelling_key(name)] == 1), f"{own[-1]} ({numbers[source]})")
        for own, source in zip(forms, sources, strict=True)
    ]


def shared_depth(paths: Sequence[tuple[str, ...]]) -> int:
    """How many leading folders all `paths` have in common."""
    return sum(1 for _ in takewhile(lambda level: len(set(level)) == 1, zip(*paths, strict=False)))


def _forms(parts: tuple[str, ...], shared: int) -> list[str]:
    if len(parts) > 1 and parts[-1].lower() == "fid":
        # A fid goes by its folders, of which the last, such as 1SLin, says the least.
        own_depth = 4 if re.fullmatch(r"\dS?(Lin|Ref)", parts[-2]) else 2
        folders = "/".join(parts[min(shared, max(len(parts) - own_depth, 0)) : -1])
        return [folders.removesuffix("/1SLin"), folders, f"{folders}/fid"]
    file = "/".join(parts[shared:])
    stem = _EXTENSION.sub("", file, count=1)
    return [stem.rpartition("/")[2], stem, file]
