"""Blocks of processed spectra: the unit of parallel work, of the cache and of streaming."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import deflate
import numpy as np

from msfeat.arrays import Floats
from msfeat.errors import InputError
from msfeat.io.spectra.reader import read_sample
from msfeat.preprocess.peak_lists import PeakListPlan
from msfeat.preprocess.plan import ProfilePlan
from msfeat.preprocess.rules import RULES, Rules
from msfeat.study.rows import Row
from msfeat.study.spectrum import Spectrum

Plan = ProfilePlan | PeakListPlan
Source = Row | Spectrum
Item = TypeVar("Item")

BLOCK_SPECTRA = 25
# Raw points that are held at once: some 5 MB.
BATCH_POINTS = 300_000


@dataclass
class Record:
    """What became of one spectrum. `error` is why its file could not be read.

    `width` is a profile's peak width over the cohort's, before any correction, and `spacing_ppm` the distance
    between its raw points in the middle of the range. A measure that does not apply is NaN. `group` and
    `far_ppm` are those of its `Match`.
    """

    error: str = ""
    notes: list[str] = field(default_factory=list)
    fingerprint: str = ""
    acquired: str = ""
    instrument: str = ""
    centroided: bool = False
    constant: bool = False
    points: int = 0
    mz_first: float = np.nan
    mz_last: float = np.nan
    ion_current: float = np.nan
    peaks: int = 0
    snr: float = np.nan
    shift_ppm: float = np.nan
    matched: float = np.nan
    clipped_widths: float = 0.0
    width: float = np.nan
    spacing_ppm: float = np.nan
    clear_peaks: int = 0
    group: int = -1
    far_ppm: float = 0.0


@dataclass(frozen=True, eq=False)
class Block:
    """Spectra x channels. A spectrum that could not be processed has a row of zeros."""

    records: list[Record]
    channels: Floats
    signal: Floats


def try_read(source: Source) -> Spectrum | str:
    """The spectrum, or why there is none."""
    try:
        return source if isinstance(source, Spectrum) else read_sample(source)
    except InputError as error:
        # Reports are shared, so they name the file as the sheet does and not by its place on this computer.
        return str(error).replace(str(source.path), source.file) if isinstance(source, Row) else str(error)


def in_blocks(items: Sequence[Item]) -> list[Sequence[Item]]:
    return [items[start : start + BLOCK_SPECTRA] for start in range(0, len(items), BLOCK_SPECTRA)]


def _fingerprint(intensity: Floats, rules: Rules) -> str:
    if rules.fingerprint == "sha1":
        return hashlib.sha1(intensity.data, usedforsecurity=False).hexdigest()
    return "".join(f"{deflate.crc32(intensity[start::2].copy().data):08x}" for start in (0, 1))


def describe(spectrum: Spectrum, rules: Rules = RULES) -> Record:
    """What can be said of a spectrum without a plan."""
    intensity = spectrum.intensity.astype(np.float32)
    return Record(
        notes=list(spectrum.notes),
        fingerprint=_fingerprint(intensity, rules),
        acquired=spectrum.acquired.isoformat() if spectrum.acquired else "",
        instrument=spectrum.instrument,
        centroided=spectrum.centroided,
        constant=bool(intensity.min() == intensity.max() and (intensity.size > 1 or not intensity[0])),
        points=intensity.size,
        mz_first=float(spectrum.mz[0]),
        mz_last=float(spectrum.mz[-1]),
    )


def _batches(sources: Sequence[Source]) -> Iterator[dict[int, Spectrum | str]]:
    """The spectra by their rows, read in batches of bounded size."""
    batch: dict[int, Spectrum | str] = {}
    for row, source in enumerate(sources):
        batch[row] = try_read(source)
        if row == len(sources) - 1 or sum(s.mz.size for s in batch.values() if isinstance(s, Spectrum)) > BATCH_POINTS:
            yield batch
            batch = {}


def process_block(plan: Plan | None, sources: Sequence[Source]) -> Block:
    """Read and process spectra a few at a time, so that no raw spectrum outlives its turn."""
    sizes, rules = ((plan.mz.size, plan.signal_mz.size), plan.rules) if plan else ((0, 0), RULES)
    block = Block([], *(np.zeros((len(sources), size), np.float32) for size in sizes))
    for batch in _batches(sources):
        block.records.extend(Record(error=s) if isinstance(s, str) else describe(s, rules) for s in batch.values())
        if not plan:
            continue
        usable = {row: s for row, s in batch.items() if isinstance(s, Spectrum) and s.centroided == plan.centroided}
        spectra = list(usable.values())
        found = plan.process_all(spectra) if isinstance(plan, ProfilePlan) else map(plan.process, spectra)
        for row, measures in zip(usable, (dict(vars(one)) for one in found), strict=True):
            block.channels[row], block.signal[row] = measures.pop("channels"), measures.pop("signal")
            vars(block.records[row]).update(measures)
    return block
