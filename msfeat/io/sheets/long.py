"""A long table, with a row for each peak of each sample, seen with a row for each sample."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from msfeat.errors import InputError
from msfeat.io.sheets.cells import REMARK, Line, Reading, clean
from msfeat.io.sheets.columns import role_of
from msfeat.io.sheets.grid import fitted, named_width
from msfeat.io.sheets.measures import MZ_NAME
from msfeat.io.sheets.names import spelling_key
from msfeat.io.sheets.numerals import is_number, lone_number
from msfeat.io.source import RowError
from msfeat.io.spectra.formats import open_contents
from msfeat.io.spectra.lists import PeakRows, peak_rows

LONG = "The table has a row for each peak. A row in a message is the first of its sample."
_REPLICATE = re.compile(r"rep(licate)?\W*", re.IGNORECASE)
# Masses that were measured in each sample agree by chance at most, and never fill a table like this.
MIN_FILLED = 0.8


@dataclass
class _Sample:
    number: int
    cells: list[str]
    peaks: dict[float, str] = field(default_factory=dict)


def gathered(path: Path | None, reading: Reading, head: list[Line]) -> Reading | None:
    """The reading with a row for each sample, if it has one for each peak. `path` is its file, if it has one."""
    layout = peak_rows(head, reading, 3)
    if layout is None or not (keys := _keys(layout)):
        return None
    below = [cells for number, cells in head if number > layout.number and len(cells) >= named_width(layout.names)]
    ids_repeat = len({tuple(cells[at] for at in keys) for cells in below}) < len(below)
    masses_repeat = len({cells[layout.mz] for cells in below}) < len(below)
    if not ids_repeat and (not masses_repeat or any(role_of(name)[0] == "file" for name in layout.names)):
        return None
    rows = cache(lambda: list(_rows(path, reading, layout)))
    return Reading(lambda: map(list, rows()), reading.worksheet, note=LONG)


def _keys(layout: PeakRows) -> list[int]:
    """The columns that tell spectra apart; none if this is no long table."""
    mz, intensity = (layout.names[at].casefold() for at in (layout.mz, layout.intensity))
    # Beside `mass`, a height may be the patient's.
    if not MZ_NAME.fullmatch(mz) or (mz.startswith("mass") and "inten" not in intensity):
        return []
    ids = [at for at, name in enumerate(layout.names) if role_of(name)[0] in ("subject", "spectrum", "file")]
    more = [at for at, name in enumerate(layout.names) if role_of(name)[0] == "batch" or _REPLICATE.fullmatch(name)]
    return ids and ids + more


def _is_remark(cells: list[str]) -> bool:
    """A sample may be called `#A`, but then its row holds a peak."""
    return bool(REMARK.match(cells[0])) and (cells[0][0] != "#" or sum(map(is_number, cells)) < 2)


def _samples(reading: Reading, layout: PeakRows) -> tuple[list[_Sample], list[int]]:
    """Each spectrum with its peaks, and the columns that describe spectra and not peaks."""
    samples: dict[tuple[str, ...], _Sample] = {}
    own = set(range(len(layout.names))) - {layout.mz, layout.intensity}
    keys = _keys(layout)
    cleaned = ((number, list(map(clean, cells))) for number, cells in layout.lines())
    lines = ((number, cells) for number, cells in cleaned if any(cells) and not _is_remark(cells))
    for number, cells in fitted(lines, layout.names, reading.separator, range(max(layout.mz, layout.intensity) + 1)):
        key = tuple(cells[at] for at in keys)
        mz = lone_number(cells[layout.mz])
        if not any(key) or mz is None:
            raise RowError(f"row {number}: a peak needs the name of its sample and a number as its m/z.")
        sample = samples.get(key) or samples.setdefault(key, _Sample(number, cells))
        for at in [at for at in own if cells[at] != sample.cells[at]]:
            if spelling_key(cells[at]) == spelling_key(sample.cells[at]):
                continue
            if role_of(layout.names[at])[0] and cells[at]:
                raise RowError(
                    f'row {number}: {key[0]} has "{cells[at]}" under {layout.names[at]}, but "{sample.cells[at]}" in '
                    f"row {sample.number}. Give all rows of a sample the same."
                )
            own -= {at} if cells[at] else set()
        if sample.peaks.setdefault(mz, cells[layout.intensity]) != cells[layout.intensity]:
            raise RowError(f"row {number}: {key[0]} has m/z {mz} twice. Tell its spectra apart in a `spectrum` column.")
    return list(samples.values()), sorted(own)


def _rows(path: Path | None, reading: Reading, layout: PeakRows) -> Iterator[list[str]]:
    """Each row stands where it does in the file, with empty ones between."""
    samples, own = _samples(reading, layout)
    masses = sorted({mz for sample in samples for mz in sample.peaks})
    if len(samples) > 1 and sum(len(sample.peaks) for sample in samples) >= MIN_FILLED * len(masses) * len(samples):
        names, added = list(map(str, masses)), [[sample.peaks.get(mz, "") for mz in masses] for sample in samples]
    else:
        if path is None:
            raise InputError("its samples have different m/z values. Save it as CSV, and name that file.")
        names, added = ["file", "spectrum"], [[path.name, name] for name in _spectrum_names(path, samples, layout)]
        own = [at for at in own if role_of(layout.names[at])[0] not in names]
    yield from [[]] * (layout.number - 1)
    yield [*(layout.names[at] for at in own), *names]
    last = layout.number
    for sample, more in zip(samples, added, strict=True):
        yield from [[]] * (sample.number - last - 1)
        yield [*(sample.cells[at] for at in own), *more]
        last = sample.number


def _spectrum_names(path: Path, samples: list[_Sample], layout: PeakRows) -> list[str]:
    """The names by which the file's reader knows these spectra."""
    known = sorted(scan.id for scan in open_contents(path).scans)
    for at in _keys(layout):
        if sorted(names := [sample.cells[at] for sample in samples]) == known:
            return names
    raise InputError("no one column tells its spectra apart. Give each spectrum a name of its own under `spectrum`.")
