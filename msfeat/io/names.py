"""One spelling for each label, and names for rows that have no subject."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

from msfeat.io.matrix import MISSING
from msfeat.io.source import listing

_PLAIN_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
_EXTENSION = re.compile(r"(/fid|\.[a-z][a-z0-9]{0,5})?(\.gz)?$", re.IGNORECASE)


def spelling_key(text: str) -> str:
    """What is left of `text` without letter case and spaces."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def unify(cells: Sequence[str], role: str, notes: list[str], *, numeric: bool = False) -> list[str]:
    """Give cells that differ only in case or spaces (if `numeric`, in notation) their commonest spelling."""
    counts = Counter(cells)
    groups: dict[object, list[str]] = {}
    # Ties go to lower case, whatever the order of the rows.
    for cell in sorted(counts, key=lambda cell: (counts[cell], cell), reverse=True):
        groups.setdefault(float(cell) if numeric and cell else spelling_key(cell), []).append(cell)
    chosen = {cell: group[0] for group in groups.values() for cell in group}
    for first, *others in groups.values():
        if others:
            notes.append(
                f'The {role} "{first}" is also spelled {listing([f"{other!r}" for other in others])}.'
            )
    return [chosen[cell] for cell in cells]


def tidy_labels(cells: Sequence[str], notes: list[str]) -> list[str]:
    """The labels with one spelling each, numbers with a decimal point, and `NA` as no label."""
    real = {spelling_key(cell) for cell in cells} - MISSING
    # Beside a single other label, NA is the name of the second class.
    if len(real) > 1 and (absent := sorted({cell for cell in cells if cell and cell.casefold() in MISSING})):
        notes.append(f"The label {listing(absent)} is read as no label.")
        cells = ["" if cell in absent else cell for cell in cells]
    numeric = all(_PLAIN_NUMBER.fullmatch(cell) for cell in cells if cell)
    return unify(
        [cell.replace(",", ".") for cell in cells] if numeric else cells, "label", notes, numeric=numeric
    )


def default_subjects(sources: Sequence[tuple[str, str]], taken: Collection[str] = ()) -> list[str]:
    """A name for each distinct (file, spectrum): the shortest form that tells all apart and is not `taken`."""
    files = [PurePosixPath(file.replace("\\", "/")) for file, _ in sources]
    stems = [_EXTENSION.sub("", str(file), count=1) for file in files]
    # The last folder of a Bruker path, 1SLin, names nothing.
    short = [
        stem if file.name.lower() == "fid" else stem.rpartition("/")[2]
        for file, stem in zip(files, stems, strict=True)
    ]
    used = {spelling_key(name) for name in taken}
    for form in (short, stems, [str(file) for file in files]):
        names = [f"{name} {spectrum}".strip() for name, (_, spectrum) in zip(form, sources, strict=True)]
        keys = set(map(spelling_key, names))
        if len(keys - used - {""}) == len(names):
            return names
    distinct = sorted(set(sources))
    numbers = {source: number for number, source in enumerate(distinct, 1)}
    return [f"{name} ({numbers[source]})".strip() for name, source in zip(names, sources, strict=True)]
