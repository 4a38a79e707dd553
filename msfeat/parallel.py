"""Where work runs: local threads, or a Dask cluster that the user names."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from msfeat.errors import InputError, require

Item = TypeVar("Item")
Answer = TypeVar("Answer")
Progress = Callable[[str, int, int], None]
"""Called with a stage's name, its finished steps and its total steps."""

CONNECT_SECONDS = 20


def _silent(stage: str, done: int, total: int) -> None:
    """The progress display of a caller that wants none."""


@dataclass(frozen=True)
class Workers:
    """Runs tasks in order of submission. Tasks are cut by the data alone, so `width` changes no result."""

    executor: Executor | None = None
    width: int = 1
    progress: Progress = _silent

    def map(self, task: Callable[[Item], Answer], items: Sequence[Item], stage: str = "") -> Iterator[Answer]:
        """The answers in the order of `items`. Only a few are in flight, which bounds the memory."""
        if stage:
            self.progress(stage, 0, len(items))
        for done, answer in enumerate(self._answers(task, items), 1):
            if stage:
                self.progress(stage, done, len(items))
            yield answer

    def _answers(self, task: Callable[[Item], Answer], items: Iterable[Item]) -> Iterator[Answer]:
        if self.executor is None:
            yield from map(task, items)
            return
        pending: deque[Future[Answer]] = deque()
        try:
            for item in items:
                pending.append(self.executor.submit(task, item))
                if len(pending) > self.width:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()

    def announce(self, stage: str) -> None:
        """Show a stage that has no steps to count."""
        self.progress(stage, 0, 0)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _limit_blas() -> Any:
    """One BLAS thread per task: no oversubscription, and float32 sums in one order on every worker."""
    # Loaded now because a limit reaches only the libraries that are already in memory.
    import scipy.linalg  # noqa: F401

    return threadpool_limits(1)


def _set_up_worker() -> str:
    from msfeat import __version__

    _limit_blas()
    return __version__


def _cluster(address: str, stack: ExitStack) -> tuple[Executor, int]:
    from msfeat import __version__

    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            '--scheduler needs Dask. Install msfeat with its extra: pip install ".[dask]"'
        ) from error
    try:
        client = stack.enter_context(Client(address, timeout=CONNECT_SECONDS, set_as_default=False))
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask cluster with a worker answers there ({error}).") from error
    versions = set(client.run(_set_up_worker, on_error="return").values())
    require(
        versions == {__version__}, f"{address}: every worker needs msfeat {__version__}; found {versions}."
    )
    return client.get_executor(pure=False), 2 * sum(client.nthreads().values())


@contextmanager
def open_workers(
    jobs: int | None = None, scheduler: str | None = None, progress: Progress | None = None
) -> Iterator[Workers]:
    """Threads suffice locally, because decoding, the kernels and BLAS all release the interpreter's lock."""
    require(jobs is None or jobs >= 1, f"--jobs must be at least 1, not {jobs}.")
    jobs = jobs or available_cores()
    with ExitStack() as stack:
        stack.enter_context(_limit_blas())
        if scheduler:
            yield Workers(*_cluster(scheduler, stack), progress or _silent)
        else:
            executor = stack.enter_context(ThreadPoolExecutor(jobs)) if jobs > 1 else None
            yield Workers(executor, 2 * jobs, progress or _silent)
