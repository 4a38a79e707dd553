"""Pick one spectrum of a file by its spot, id or index."""

import re
from collections import Counter

from msfeat.errors import InputError
from msfeat.io.scan import Contents, Scan
from msfeat.io.source import listing

LCMS = "an LC-MS run, whose scans are moments of one separation. msfeat needs one MALDI or SELDI spectrum per row."


def choose(contents: Contents, wanted: str) -> Scan:
    """The scan that a sheet's `spectrum` cell names, or the only one if the cell is empty."""
    if contents.lcms:
        raise InputError(LCMS)
    scans = contents.scans
    found = _matches(scans, wanted) if wanted else [scan for scan in scans if not scan.empty]
    if len(found) == 1:
        if found[0].empty:
            raise InputError(f'spectrum "{wanted}" is empty: it has no points.')
        return found[0]
    # A spot beside a file that records none contradicts nothing.
    if len(scans) == 1 and not scans[0].spot and re.fullmatch(r"[A-Za-z]{1,2}\d+", wanted):
        return scans[0]
    if not wanted:
        problem = f"holds {len(found)} spectra. Add a `spectrum` column to the sheet and name one"
    elif found:
        problem = f'{len(found)} spectra match "{wanted}". In the `spectrum` column, name one'
    else:
        problem = f'holds no MS1 spectrum "{wanted}". In the `spectrum` column, name one'
    names = dict(zip((scan.index for scan in scans), selectors(scans), strict=True))
    raise InputError(
        f"{problem} of: {listing([_offer(scan, names[scan.index]) for scan in found or scans])}."
    )


def selectors(scans: list[Scan]) -> list[str]:
    """For each scan, the most readable cell that picks it and no other."""
    spots, ids = [scan.spot for scan in scans], [scan.id for scan in scans]
    for names, others in ((spots, ids), (ids, [])):
        keys = Counter(_key(name) for name in names)
        clash = any(other in names and other != name for name, other in zip(names, others, strict=False))
        tidy = all(name and name == name.strip() and not name.startswith("index=") for name in names)
        if tidy and not clash and len(keys) == len(scans):
            return names
    return [f"index={scan.index}" for scan in scans]


def _matches(scans: list[Scan], wanted: str) -> list[Scan]:
    index = re.fullmatch(r"(index=)?(\d{1,9})", wanted)
    if not (index and index[1]):
        key = _key(wanted)
        found = (
            [scan for scan in scans if scan.id == wanted]
            or [scan for scan in scans if _key(scan.spot) == key]
            or [scan for scan in scans if _key(scan.id) == key]
        )
        # Where ids are numbers from 1, reading 0 as an index would hide that 1 is the same spectrum.
        if found or any(scan.id.isdecimal() or scan.spot.isdecimal() for scan in scans):
            return found
    return [scan for scan in scans if index and scan.index == int(index[2])]


def _key(name: str) -> str:
    """`a01` and `A1` are one spot."""
    return re.sub(r"^([a-z]{1,2})0+(?=\d+$)", r"\1", name.strip().casefold().replace("\\", "/"))


def _offer(scan: Scan, selector: str) -> str:
    known = [
        f"{kind} {name}"
        for kind, name in (("spot", scan.spot), ("id", scan.id))
        if name not in ("", selector)
    ]
    return f"{selector} ({', '.join(known)})" if known else selector
