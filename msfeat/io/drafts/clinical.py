"""Join a clinic's spreadsheet to the spectra of a draft."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from msfeat.errors import InputError, require
from msfeat.io.drafts.places import Place
from msfeat.io.sheets.cells import Reading, clean, readings
from msfeat.io.sheets.columns import role_of
from msfeat.io.sheets.grid import below_titles, fitted, has_row_names, named_width
from msfeat.io.sheets.names import spelling_key
from msfeat.io.sheets.paths import SPECTRUM_ENDING
from msfeat.io.source import RowError, listing, naming, row_numbers
from msfeat.study.replicates_names import file_name, without_mark

Forms = dict[tuple[str, ...], dict[tuple[str, ...], str]]

MAX_WORDS = 6
_ANIMAL = re.compile(r"(mouse|rat|isolate|strain)[ _]?(id)?", re.IGNORECASE)
_SEPARATOR = re.compile(r"[_ .(-]+")


@dataclass(frozen=True, eq=False)
class Clinical:
    """A worksheet's header, and its rows by their numbers."""

    names: list[str]
    rows: dict[int, list[str]]


@dataclass(frozen=True, eq=False)
class Join:
    """`matched` is the row of each spectrum, or 0, when the column `key` holds the spectra's `ids`."""

    table: Clinical
    key: int
    ids: Sequence[str]
    matched: list[int]

    @property
    def count(self) -> int:
        return len(set(self.matched) - {0})

    def cells(self, column: int) -> list[str]:
        return [self.table.rows[row][column] if row else "" for row in self.matched]

    @property
    def person(self) -> int | None:
        """The column that names the subjects, where the key only names files or samples."""
        ranks = {column: _subject_rank(name) for column, name in enumerate(self.table.names)}
        best = min((column for column in ranks if any(self.cells(column))), key=ranks.__getitem__)
        # A column such as `sample` may number the rows, so it must repeat to be believed.
        telling = ranks[best] < 2 or len(set(self.cells(best)) - {""}) < self.count
        return best if ranks[best] < ranks[self.key] and telling else None

    def with_role(self, role: str) -> int | None:
        own = [(role_of(name)[1], at) for at, name in enumerate(self.table.names) if role_of(name)[0] == role]
        return min(own)[1] if own else None


def _subject_rank(name: str) -> int:
    """0 for `subject`, 1 for `patient`, 2 for `sample`, and 9 for a header that names nobody."""
    role, rank = role_of(name)
    return rank if role == "subject" else 1 if _ANIMAL.fullmatch(name) else 9


def _table(reading: Reading) -> Clinical | None:
    lines = below_titles([(number, [clean(cell) for cell in cells]) for number, cells in reading.lines()])
    if len(lines) < 2:
        return None
    (_, names), *rows = lines
    if not reading.separator:
        names += [""] * (max(named_width(cells) for _, cells in rows) - len(names))
    elif has_row_names(names, rows[:5], any_names=reading.separator == " "):
        names = ["", *names]
    shown = [name or f"column {at + 1}" for at, name in enumerate(names)]
    return Clinical(shown, dict(fitted(rows, names, reading.separator))) if len(names) > 1 else None


def _forms(places: Sequence[Place], files: Sequence[str], guesses: Sequence[Sequence[str]]) -> Iterator[list[str]]:
    """Each part of the paths that may be an ID. It is the same part for all, so that `7/1.txt` is not patient 1."""
    bases = [place.parts[-1] for place in places]
    yield from ([stem.rpartition("/")[2] for stem in stems] for stems in guesses)
    yield from (bases, [without_mark(base) for base in bases], [file_name(file) for file in files])
    for depth in range(max(len(place.parts) for place in places)):
        yield ["".join(place.parts[depth : depth + 1]) for place in places]
        yield ["/".join(place.parts[: depth + 1]) for place in places]
        yield ["".join(place.parts[: len(place.parts) - depth][-1:]) for place in places]
    cuts = [[cut.start() for cut in _SEPARATOR.finditer(base + " ")] for base in bases]
    words = [_SEPARATOR.split(base) for base in bases]
    for at in range(min(MAX_WORDS, max(map(len, words)))):
        yield [base[: own[min(at, len(own) - 1)]] for base, own in zip(bases, cuts, strict=True)]
        yield ["".join(own[at : at + 1]) for own in words]
        yield ["".join(own[::-1][at : at + 1]) for own in words]


def _loose(name: str) -> tuple[str, ...]:
    """The words and numbers of an ID, which `P-007` shares with `P7`."""
    return tuple(word.lstrip("0") for word in re.findall(r"[^\W\d_]+|\d+", name))


def _spellings(forms: Iterator[list[str]]) -> Forms:
    """Each form as it is compared, with its names by their loose spelling where that is one name's alone."""
    spelled = dict.fromkeys(tuple(map(spelling_key, form)) for form in dict.fromkeys(map(tuple, forms)))
    return {form: _by_loose(set(form)) for form in spelled}


def _by_loose(names: Collection[str]) -> dict[tuple[str, ...], str]:
    loose = {name: _loose(name) for name in names}
    uses = Counter(loose.values())
    return {words: name for name, words in loose.items() if words and uses[words] == 1}


def _keys(table: Clinical, column: int) -> dict[int, str]:
    """Each row's ID. The path of a file counts without its extension."""
    is_file = role_of(table.names[column])[0] == "file" or all(
        re.search(rf"{SPECTRUM_ENDING.pattern}|([/\\]fid|^)$", cells[column], re.IGNORECASE)
        for cells in table.rows.values()
    )
    cells = {number: cells[column].replace("\\", "/") for number, cells in table.rows.items() if cells[column]}
    return {number: spelling_key(file_name(cell) if is_file else cell) for number, cell in cells.items()}


def _best_join(table: Clinical, column: int, forms: Forms) -> Join | None:
    rows = {key: number for number, key in reversed(_keys(table, column).items())}
    # Values that mostly repeat, as classes and ages do, name nobody.
    if 2 * len(rows) <= len({tuple(cells) for cells in table.rows.values() if cells[column]}) - 1:
        return None
    loose = _by_loose(rows)
    renamed = {
        form: {names[words]: loose[words] for words in names.keys() & loose.keys()} for form, names in forms.items()
    }
    exact = {form: rows.keys() & form for form in forms}
    best = max(forms, key=lambda form: (len(exact[form] | renamed[form].keys()), len(exact[form])))
    ids = [renamed[best].get(name, name) for name in best]
    return Join(table, column, ids, [rows.get(name, 0) for name in ids])


def _counts_rows(join: Join) -> bool:
    numbers = [int(key) for key in _keys(join.table, join.key).values() if key.isdecimal()]
    return len(numbers) > 1 and numbers == sorted(numbers) and numbers[0] <= 1


def _with_like_worksheets(best: Join, joins: Sequence[Join]) -> Join:
    """Worksheets with one header and different people, such as cases and controls, are one table."""
    for other in joins:
        apart = not any(a and b for a, b in zip(best.matched, other.matched, strict=True))
        if apart and (other.table.names, other.key) == (best.table.names, best.key):
            _require_clear(other, [join for join in joins if join is not other])
            last = max(best.table.rows)
            rows = best.table.rows | {last + number: cells for number, cells in other.table.rows.items()}
            ids = [theirs if row else own for own, theirs, row in zip(best.ids, other.ids, other.matched, strict=True)]
            matched = [last + row if row else own for own, row in zip(best.matched, other.matched, strict=True)]
            best = Join(Clinical(best.table.names, rows), best.key, ids, matched)
    return best


def _require_clear(best: Join, rivals: Sequence[Join]) -> None:
    name = best.table.names[best.key]
    for rival in rivals:
        differs = any(a and b and a != b for a, b in zip(best.matched, rival.matched, strict=True))
        if rival.table is best.table and differs and 2 * rival.count > best.count:
            other = rival.table.names[rival.key]
            # A column `ID` that runs 1, 2, 3 may only number the rows.
            vague = _subject_rank(name) > 1 and _counts_rows(best)
            require(
                (_subject_rank(name) < _subject_rank(other) and not vague) or role_of(name)[0] == "file",
                f'the columns "{name}" and "{other}" could each name the spectra. Head the right one `subject`.',
            )
    same = defaultdict(list)
    for number, key in _keys(best.table, best.key).items():
        same[key].append(number)
    for numbers in (same[key] for key in dict.fromkeys(best.ids)):
        if len({tuple(best.table.rows[number]) for number in numbers}) > 1:
            raise RowError(
                f'{row_numbers(numbers)}: "{best.table.rows[numbers[0]][best.key]}" stands in each under "{name}", '
                "with different values. Keep one row, or add a `file` column with each spectrum's path."
            )


def join_clinical(path: Path, places: Sequence[Place], files: Sequence[str], guesses: Sequence[Sequence[str]]) -> Join:
    """Find the column, in any worksheet, whose values are a part of the spectra's paths or one of `guesses`."""
    forms = _spellings(_forms(places, files, guesses))
    subjects = min(len(set(stems)) for stems in (*guesses, [place.name for place in places]))
    with naming(path):
        tables = _tables(readings(path))
        options = (_best_join(table, column, forms) for table in tables for column in range(len(table.names)))
        joins = [join for join in options if join and join.count]
        # A few matches may be chance, as between row numbers and the numbers of replicates.
        joins = [join for join in joins if 2 * join.count >= min(subjects, len(join.table.rows))]
        if not joins:
            raise InputError(
                f"no column holds the names of the spectra, such as {listing([p.name for p in places[:3]])}. "
                f"It has: {listing([name for table in tables for name in table.names])}. Add a column with those "
                "names, or say with --subject which part of a path is the ID."
            )
        most = max(join.count for join in joins)
        best = min(
            joins,
            key=lambda join: (
                2 * join.count <= most,
                _key_rank(join),
                -join.count,
                _subject_rank(join.table.names[join.key]),
            ),
        )
        _require_clear(best, [join for join in joins if join is not best])
        return _with_like_worksheets(best, joins)


def _key_rank(join: Join) -> bool:
    """Whether the header gives no sign of being an ID."""
    name = join.table.names[join.key]
    return _subject_rank(name) > 3 and role_of(name)[0] != "file"


def _tables(options: list[Reading]) -> list[Clinical]:
    """Every worksheet; or of the ways to split a text, the one that splits its lines most evenly."""
    if options and options[0].separator:
        options = [max(options, key=_even_lines)]
    tables = [table for table in map(_table, options) if table and table.rows]
    require(bool(tables), "holds no table. It needs a header, a column of IDs and at least one more.")
    return tables


def _even_lines(reading: Reading) -> tuple[int, int]:
    """How many lines have the usual width, and that width. Decimal commas do not split the header."""
    widths = Counter(len(cells) for _, cells in reading.head() if len(cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def told(join: Join, places: Sequence[Place], path: Path) -> list[str]:
    """What was joined, and what is unmatched on either side."""
    table, used = join.table, set(join.ids)
    notes = [
        f'Joined {path.name} by its column "{table.names[join.key]}": {sum(map(bool, join.matched))} of '
        f"{len(places)} spectra match {join.count} of its {len(table.rows)} rows."
    ]
    if spectra := list(dict.fromkeys(p.name for p, row in zip(places, join.matched, strict=True) if not row)):
        notes.append(f"Spectra without a row there: {listing(spectra)}.")
    keys = _keys(table, join.key)
    if rows := [cells[join.key] or f"row {n}" for n, cells in table.rows.items() if keys.get(n) not in used]:
        notes.append(f"Rows there without a spectrum: {listing(rows)}.")
    if (label := join.with_role("label")) is not None:
        folders = {spelling_key(place.label) for place in places} - {""}
        pairs = zip(places, map(spelling_key, join.cells(label)), strict=True)
        if torn := [p.name for p, own in pairs if p.label and own in folders and own != spelling_key(p.label)]:
            notes.append(
                f"These lie in the folder of another class than the one given there, so check them: {listing(torn)}."
            )
    return notes
