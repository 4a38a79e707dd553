"""A study's spectra through one plan after another, block by block, doing no block twice."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from zlib import crc32

from msfeat.parallel.workers import Workers
from msfeat.preprocess.blocks import Plan, Record, Source, process_block
from msfeat.preprocess.store import Store, code_version, content_key
from msfeat.study.rows import Study

Identity = tuple[str, str]
"""The hash of a file, and which of its spectra is meant."""

# Between these sizes one spectrum in eight ends a block, so a file more or less changes few blocks.
BLOCK_SIZES, ENDS_BLOCK = (18, 40), 8
# A process takes about as long to start as these take to process.
FILES_PER_PROCESS, ROWS_PER_PROCESS = 50, 1000


def for_spectra(workers: Workers, study: Study, module: str = "msfeat.preprocess.blocks") -> Workers:
    """Workers for a study's spectra, with as many processes as pay. Their tasks come from `module`."""
    workers.prepare(module, len(study.rows) // (ROWS_PER_PROCESS if study.table else FILES_PER_PROCESS))
    return workers.processes


def _cut(identities: Sequence[Identity]) -> list[slice]:
    blocks, start = [], 0
    for stop, identity in enumerate(identities, 1):
        ends = stop - start >= BLOCK_SIZES[0] and not crc32(ascii(identity).encode()) % ENDS_BLOCK
        if ends or stop - start == BLOCK_SIZES[1] or stop == len(identities):
            blocks.append(slice(start, stop))
            start = stop
    return blocks


@dataclass(frozen=True, eq=False)
class Cache:
    """Spectra in a fixed order, and the blocks that this run has made of them or found in `folder`."""

    sources: Sequence[Source]
    identities: Sequence[Identity]
    folder: Path
    workers: Workers
    seen: dict[str, list[Record]] = field(default_factory=dict)

    def store(self, plan: Plan | None) -> Store:
        plan_key = content_key((code_version(), plan))
        keys = tuple(content_key((plan_key, self.identities[block])) for block in _cut(self.identities))
        return Store(self.folder, keys, frozenset(self.seen))

    def records(self, plan: Plan | None) -> Generator[Record, None, None]:
        """Each spectrum's record, made only when asked for. Without a plan, the spectra are just described."""
        store = self.store(plan)
        for key in set(store.keys) - self.seen.keys():
            # A file that could not be read is tried again in every run.
            if (found := store.records(key)) and not any(record.error for record in found):
                self.seen[key] = found
        blocks = dict(zip(store.keys, _cut(self.identities), strict=True))
        tasks = [self.sources[block] for key, block in blocks.items() if key not in self.seen]
        stage = "Preprocessing spectra" if plan else "Reading spectra"
        with closing(self.workers.map(partial(process_block, plan), tasks, stage)) as made:  # type: ignore[type-var]
            for key in store.keys:
                if key not in self.seen:
                    block = next(made)
                    store.put(key, block)
                    self.seen[key] = block.records
                yield from self.seen[key]
