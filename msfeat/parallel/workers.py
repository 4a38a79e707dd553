"""Where work runs: local threads or processes, or a Dask cluster that the user names."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import numpy  # noqa: F401  (the BLAS limit reaches only libraries that are already in memory)
from threadpoolctl import threadpool_limits

from msfeat.errors import require
from msfeat.parallel.dask import Cluster, connect
from msfeat.parallel.interpreters import Call, Interpreters, load

Item = TypeVar("Item")
Answer = TypeVar("Answer")
Progress = Callable[[str, int, int], None]
"""Called with a stage's name, its finished steps and its total steps."""

TASKS_PER_THREAD = 2
# Beyond this, the one process that stores their answers cannot keep up.
MAX_PROCESSES = 16


def _silent(stage: str, done: int, total: int) -> None:
    """The progress display of a caller that wants none."""


@dataclass(frozen=True)
class Workers:
    """Runs tasks in order of submission. Tasks are cut by the data alone, so `width` changes no result."""

    executor: Executor | None = None
    width: int = 1
    progress: Progress = _silent
    interpreters: Interpreters | None = None
    chores: list[Call] = field(default_factory=list)

    def map(self, task: Callable[[Item], Answer], items: Sequence[Item], stage: str = "") -> Iterator[Answer]:
        """The answers in the order of `items`. Only a few are in flight, which bounds the memory."""
        if stage:
            self.progress(stage, 0, len(items))
        with closing(self._answers(task, items)) as answers:
            for done, answer in enumerate(answers, 1):
                if stage:
                    self.progress(stage, done, len(items))
                yield answer

    def _answers(self, task: Callable[[Item], Answer], items: Iterable[Item]) -> Generator[Answer, None, None]:
        if self.executor is None:
            yield from map(task, items)
            return
        pending: deque[Future[Answer]] = deque()
        try:
            for item in items:
                pending.append(self.executor.submit(task, item))
                if len(pending) > self._current_width():
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()

    def _current_width(self) -> int:
        """A cluster may grow during a run, as queued jobs start."""
        grown = TASKS_PER_THREAD * self.executor.threads() if isinstance(self.executor, Cluster) else 0
        return max(self.width, grown)

    @property
    def processes(self) -> "Workers":
        """For tasks made of many short Python steps. Only processes that were told to `prepare` take part."""
        return replace(self, executor=self.interpreters) if self.interpreters else self

    def prepare(self, module: str, count: int) -> None:
        """Have up to `count` further processes load a module, while this one goes on."""
        if self.interpreters:
            self.interpreters.each([partial(load, module)] * min(count, self.interpreters.most))

    def meanwhile(self, call: Call) -> Call:
        """Start a call in this process, while others do the tasks. The function returned waits for its answer."""
        return self.interpreters.meanwhile(call).result if self.interpreters else call

    def idle(self) -> None:
        """Say that the next steps leave cores without work, which starts the first of the `chores`."""
        if self.chores:
            self.chores.pop(0)()

    def aside(self, task: Callable[[int, int], Answer], most: int) -> Iterator[Answer]:
        """Start `task(share, shares)` in each of up to `most` further processes. Without any, it runs when asked."""
        if not self.interpreters:
            return map(task, [0], [1])
        shares = min(most, self.interpreters.most)
        return map(Future.result, self.interpreters.each([partial(task, share, shares) for share in range(shares)]))

    def announce(self, stage: str) -> None:
        """Show a stage that has no steps to count."""
        self.progress(stage, 0, 0)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def open_workers(
    jobs: int | None = None, scheduler: str | None = None, progress: Progress | None = None
) -> Iterator[Workers]:
    """Each task gets one BLAS thread: no oversubscription, and float32 sums in one order on every worker."""
    require(jobs is None or jobs >= 1, f"--jobs must be at least 1, not {jobs}.")
    jobs = jobs or available_cores()
    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(1))
        if scheduler:
            cluster = connect(scheduler, stack)
            yield Workers(cluster, TASKS_PER_THREAD * cluster.threads(), progress or _silent)
        elif jobs > 1:
            threads, interpreters = ThreadPoolExecutor(jobs), Interpreters(min(jobs, MAX_PROCESSES))
            stack.callback(threads.shutdown, cancel_futures=True)
            stack.enter_context(interpreters)
            yield Workers(threads, TASKS_PER_THREAD * jobs, progress or _silent, interpreters)
        else:
            yield Workers(progress=progress or _silent)
