"""The headers that stand for m/z and for intensity."""

import re

# A whole header that means nothing else, and one that merely speaks of masses.
MZ_NAME = re.compile(r"(row |substance[ .])?(m[/._ ]?z|mass)([ _.]?\(?(da|m/z)\)?)?", re.IGNORECASE)
MZ_WORD = re.compile(r"(?<![a-z])(m[/._ ]?[zq]|mass[ea]?|moverz|k?da(lton)?s?)(?![a-z])", re.IGNORECASE)
INTENSITY_WORD = re.compile(r"(?<![a-z])(inten|abund|height|area\b|counts?\b|signal$|int\b|a\.?i\b|i$)", re.IGNORECASE)
# The columns of one spectrum's peak list are no samples.
PEAK_MEASURE = re.compile(rf"{INTENSITY_WORD.pattern}|(?<![a-z])(signal|s/?n$)", re.IGNORECASE)
# Where several headers name a mass or an intensity, these are the measured ones, best first.
_EXACT_MZ = r"m[/._ ]?[zq]( *[(\[].*)?", r"(?!.*(error|width|theor|calc)).*"
_EXACT_INTENSITY = r"(peak[ _])?int(ens(ity)?)?\.?", r"(?!.*(area|rel|%|^r\.)).*", r"(?!.*area).*", ".*"


def candidates(names: dict[int, str]) -> tuple[list[int], list[int]]:
    """The columns whose headers speak of m/z, and those that speak of intensity. `value` does if no other does."""
    intensity = [column for column, name in names.items() if INTENSITY_WORD.search(name)]
    mz = [column for column, name in names.items() if MZ_WORD.search(name) and column not in intensity]
    return mz, intensity or [column for column, name in names.items() if mz and name.casefold() == "value"]


def named_columns(names: dict[int, str]) -> tuple[int, int] | None:
    """The columns of m/z and intensity, if the headers leave no doubt."""
    best = []
    for columns, ranks in zip(candidates(names), (_EXACT_MZ, _EXACT_INTENSITY), strict=True):
        ranked = ([at for at in columns if re.fullmatch(rank, names[at], re.IGNORECASE)] for rank in ranks)
        best.append(next(filter(None, ranked), []))
    return (best[0][0], best[1][0]) if len(best[0]) == len(best[1]) == 1 else None


def unit_da(name: str) -> float:
    """The unit of a column of masses with this header."""
    return 1000.0 if re.search(r"(?<![a-z])kda(?![a-z])", name, re.IGNORECASE) else 1.0
