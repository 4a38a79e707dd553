"""Find the header of a sheet, and what each column is for."""

import re
import unicodedata
from dataclasses import dataclass, replace
from itertools import islice

from msfeat.errors import InputError
from msfeat.io.sheets.cells import MAX_TITLE_ROWS, Line, Reading, clean
from msfeat.io.sheets.grid import below_titles
from msfeat.io.sheets.numerals import is_number, lone_number
from msfeat.io.source import listing

# For each role, its names in falling order of certainty. Two columns of one rank are a question for the user.
ROLES = {
    "file": ("file", "filename filepath path files spectrumfile spectrumpath rawfile datafile"),
    "label": (
        "label",
        "labels class classlabel diagnosis group condition outcome disease phenotype samplegroup",
        "status",
    ),
    "subject": (
        "subject",
        "subjectid patient patientid individual donor donorid participant participantid person animal animalid",
        "sample sampleid samplename sampletag id",
        "spectrumtag spectrumname",
    ),
    "batch": ("batch", "batchid", "plate", "plateid", "site", "center", "centre"),
    "pair": ("pair", "pairid matchedpair matchid matchedset"),
    "spectrum": ("spectrum", "spectrumid spectrumindex", "spot spotid scan"),
    "role": ("role", "sampletype"),
    "exclude": ("exclude", "excluded omit"),
}
_RANKS = {
    name: (role, rank) for role, ranks in ROLES.items() for rank, names in enumerate(ranks) for name in names.split()
}
_MZ_HEADER = re.compile(
    r"(?:m[/._]?z|mass|peak|m|x|(?P<letter>[pc]))?[ _.:=-]*(?P<mz>\d[\d.,_ ]{0,30}?(?:e\+?\d\d?)?) ?(?:da|m/?z)?"
    r"(?: ?[(\[].*[)\]])?",
    re.IGNORECASE | re.ASCII,
)
# Among other words, as in `C3f_3498.76`, a number is a mass only with decimals or after `m/z`.
_MZ_INSIDE = re.compile(r"(?<![\d.,/-])\d{3,6}[.,]\d+(?![.,]?\d)|(?<=\bm/z )\d{3,6}\b", re.IGNORECASE | re.ASCII)

# X1 or M2 is some other variable.
MIN_MZ = 10.0
# Beside a file column, or with no known column at all, a few numeric headers do not make a table.
MIN_CLEAR_TABLE_COLUMNS = 5


class NoHeaderError(InputError):
    """No row names a column of files or holds m/z values."""


@dataclass(frozen=True)
class Header:
    """The header row of one reading of a file. In a table, `mz` maps columns to their m/z."""

    reading: Reading
    number: int
    names: list[str]
    mz: dict[int, float]
    known_roles: int
    notes: tuple[str, ...] = ()


def find_header(options: list[Reading]) -> Header:
    """The row, among the first of every reading, that names the most roles."""
    found: list[Header] = []
    failure = None
    for reading in options:
        lines: list[Line] = []
        try:
            for line in islice(reading.lines(), MAX_TITLE_ROWS):
                lines.append(line)
                # A row this wide is the header of a table, and the rows below it are slow to search.
                if len(line[1]) > 1000 and sum(map(bool, line[1])) > 1000:
                    break
        except InputError as error:
            failure = error
        # A row of values may be in order by chance, so a row without a known name must be the first full one.
        first = next(iter(below_titles(lines)), None)
        headers = [one for line in lines if (one := _as_header(reading, line)) and (one.known_roles or line is first)]
        if headers:
            found.append(max(headers, key=lambda header: header.known_roles))
    if not found:
        raise failure or NoHeaderError
    best = max(found, key=lambda header: (header.known_roles, bool(header.mz)))
    if len(found) > 1 and best.reading.worksheet:
        rivals = listing([f'"{header.reading.worksheet}"' for header in found])
        note = f'The worksheets {rivals} all look like sample sheets; "{best.reading.worksheet}" was read.'
        return replace(best, notes=(note,))
    return best


def role_of(name: str) -> tuple[str, int]:
    """The role that a header suggests and its rank, 0 for the role's own name; ("", 0) for none."""
    return _RANKS.get(re.sub(r"[\W_]+", "", name.casefold()), ("", 0))


def assign_roles(names: dict[int, str]) -> dict[str, int]:
    """The column for each role that one of `names` can fill."""
    roles, problems = {}, []
    for role in ROLES:
        ranks = {column: found[1] for column, name in names.items() if (found := role_of(name))[0] == role}
        best = [column for column, rank in ranks.items() if rank == min(ranks.values())]
        if len(best) > 1:
            quoted = " and ".join(f'"{names[column]}"' for column in best)
            fix = "Choose one with --label" if role == "label" else f"Name exactly one of them `{role}`"
            problems.append(f"the columns {quoted} could each be the {role}. {fix}.")
        elif best:
            roles[role] = best[0]
    if problems:
        raise InputError("\n".join(problems))
    return roles


def header_number(name: str) -> float | None:
    """The number in a header such as `2022.46`, `M2022,46`, `mz_2022_46`, `2022 Da`, `P2030` or `3498.76 (C3f)`."""
    name = unicodedata.normalize("NFKC", name)
    if found := _MZ_HEADER.fullmatch(name):
        return lone_number(found["mz"].replace("_", ".").strip())
    inside = _MZ_INSIDE.search(name)
    return lone_number(inside[0]) if inside and len(name) < 200 and not re.search(r"[;\t]", name) else None


def mz_columns(names: list[str]) -> dict[int, float]:
    """The m/z of each header that gives one. `P2030` is a peak only if most headers are so; else it is like `P53`."""
    mz = {column: value for column, name in enumerate(names) if (value := header_number(name) or 0) >= MIN_MZ}
    lettered = {column for column in mz if (found := _MZ_HEADER.fullmatch(names[column])) and found["letter"]}
    if len(lettered) >= max(MIN_CLEAR_TABLE_COLUMNS, len(mz) / 2):
        return mz
    return {column: value for column, value in mz.items() if column not in lettered}


def _as_header(reading: Reading, line: Line) -> Header | None:
    names = [clean(cell) for cell in line[1]]
    mz = mz_columns(names)
    roles = {role_of(name)[0] for column, name in enumerate(names) if column not in mz} - {""}
    if "file" in roles or not roles:
        mz = mz if len(mz) >= MIN_CLEAR_TABLE_COLUMNS else {}
    if not roles and not _is_axis(names, mz):
        return None
    if not mz and "file" not in roles:
        return None
    return Header(reading, line[0], names, mz, len(roles))


def _is_axis(names: list[str], mz: dict[int, float]) -> bool:
    """Whether a row without any known name is a header all the same, and not a row of values."""
    values = list(mz.values())
    other_numbers = any(is_number(name) for column, name in enumerate(names) if column not in mz)
    return not other_numbers and values in (sorted(set(values)), sorted(set(values), reverse=True))
