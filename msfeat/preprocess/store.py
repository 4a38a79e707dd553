"""Processed spectra on disk: the cache, and what lets a study be larger than the memory."""

import hashlib
import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

import deflate
import numpy as np

from msfeat import __version__
from msfeat.arrays import Bools, Floats, Ints
from msfeat.io.output.files import DRAFT, KEPT_OF_NAME, write_file, write_npy
from msfeat.preprocess.blocks import Block, Record

Matrix = Literal["channels", "signal"]
_PARTS = ("channels.npy", "signal.npy", "json")
_ENDING = rf"\.({'|'.join(map(re.escape, (*_PARTS, 'crc')))})"
_BLOCK_FILE = re.compile("(?P<key>[0-9a-f]{64})" + _ENDING)
_END_OF_BLOCK_FILE = re.compile("[0-9a-f]+" + _ENDING)
# A block is written in under a second. The rest allows for a file server's clock.
ABANDONED_AFTER_S = 3600


def content_key(value: Any) -> str:
    """A SHA-256 that changes whenever anything in `value` does."""

    def parts(item: Any) -> Any:
        if is_dataclass(item):
            return [getattr(item, field.name) for field in fields(item)]
        return hashlib.sha256(item.tobytes()).hexdigest()

    return hashlib.sha256(json.dumps(value, default=parts).encode()).hexdigest()


@cache
def code_version() -> str:
    """The version, and the code that reads and processes: two checkouts can share a version number."""
    package = Path(__file__).parents[1]
    sources = sorted([*package.glob("io/**/*.py"), *package.glob("preprocess/*.py")])
    return __version__ + hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


@dataclass(frozen=True)
class Store:
    """A cohort's blocks on disk, each named by everything that went into it.

    `drafts` are the blocks by which the plan was found, and a later run would find it again. Of the blocks' rows,
    only the `chosen` are given, if that is set.
    """

    folder: Path
    keys: tuple[str, ...]
    drafts: frozenset[str] = frozenset()
    chosen: Bools | None = None

    def _path(self, key: str, part: str) -> Path:
        return self.folder / f"{key}.{part}"

    def _checksum(self, key: str) -> bytes:
        return b" ".join(b"%08x" % deflate.crc32(self._path(key, part).read_bytes()) for part in _PARTS)

    def records(self, key: str) -> list[Record] | None:
        """A finished block's records. None if the block is absent or damaged, and so must be made again."""
        try:
            if self._path(key, "crc").read_bytes() != self._checksum(key):
                return None
            return [Record(**item) for item in json.loads(self._path(key, "json").read_bytes())]
        except OSError:
            return None

    def put(self, key: str, block: Block) -> None:
        """The checksum comes last, so a killed run leaves no block that looks finished."""
        for matrix in ("channels", "signal"):
            write_npy(self._path(key, f"{matrix}.npy"), [getattr(block, matrix)], len(block.records))
        write_file(self._path(key, "json"), json.dumps([vars(record) for record in block.records]))
        write_file(self._path(key, "crc"), self._checksum(key))

    def blocks(self, matrix: Matrix) -> Iterator[tuple[slice, Floats]]:
        """Each block's rows in the cohort, and its values."""
        stop = passed = 0
        for key in self.keys:
            values = np.load(self._path(key, f"{matrix}.npy"), "r" if self.chosen is not None else None)
            if self.chosen is not None:
                values, passed = np.array(values[self.chosen[passed : passed + len(values)]]), passed + len(values)
            start, stop = stop, stop + len(values)
            yield slice(start, stop), values

    def average(self, matrix: Matrix, group: Ints, scale: Floats | None = None) -> Floats:
        """The mean of each group's spectra, each times its `scale`. Group -1 is left out."""
        counts = np.bincount(group[group >= 0])
        weight = (np.ones(group.size) if scale is None else scale) / counts[np.maximum(group, 0)].clip(1)
        means = np.zeros((0, 0), np.float32)
        for rows, values in self.blocks(matrix):
            if not means.size:
                means = np.zeros((counts.size, values.shape[1]), np.float32)
            for row in np.flatnonzero(group[rows] >= 0):
                means[group[rows][row]] += np.float32(weight[rows][row]) * values[row]
        return means

    def prune(self) -> None:
        """Remove the blocks of other inputs and settings, and what killed runs left. Any other file stays."""
        wanted = self.drafts.union(self.keys)
        for path in self.folder.glob("*"):
            block = _BLOCK_FILE.fullmatch(path.name)
            # Another run may take a file away first, or, on Windows, hold it open.
            with suppress(OSError):
                if (block and block["key"] not in wanted) or _is_abandoned(path):
                    path.unlink()


def _is_abandoned(path: Path) -> bool:
    """Whether this is the draft of a block's file, and too old for any run to be writing it still."""
    draft = DRAFT.fullmatch(path.name)
    if not (draft and len(end := draft["end_of_name"]) == KEPT_OF_NAME and _END_OF_BLOCK_FILE.fullmatch(end)):
        return False
    return time.time() - path.stat().st_mtime > ABANDONED_AFTER_S
