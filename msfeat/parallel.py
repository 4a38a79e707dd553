"""Where work runs: local threads, or a Dask cluster that the user names."""

import io
import os
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from msfeat import __version__
from msfeat.errors import InputError, require

Item = TypeVar("Item")
Answer = TypeVar("Answer")
Progress = Callable[[str, int, int], None]
"""Called with a stage's name, its finished steps and its total steps."""

# Dask retries a closed port until the time is up, so this is also how long a mistyped address takes.
CONNECT_SECONDS = 5
FIRST_WORKER_SECONDS = 60
TASKS_PER_THREAD = 2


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
        grown = self.executor.width() if isinstance(self.executor, _Cluster) else 0
        return max(self.width, grown)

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


@cache
def _set_up_worker() -> str:
    _limit_blas()
    return __version__


class _Parcel:
    """A value on its way to a worker, closed so that Dask takes nothing in it for a task or a key."""

    def __init__(self, value: Any) -> None:
        from cloudpickle import Pickler

        class Packer(Pickler):
            def reducer_override(self, part: Any) -> Any:
                # Workers have their own working directories.
                if isinstance(part, Path):
                    return Path, (str(part.absolute()),)
                return super().reducer_override(part)

        stream = io.BytesIO()
        Packer(stream).dump(value)
        self.content = stream.getvalue()

    def open(self) -> Any:
        return pickle.loads(self.content)


def _hold(parcel: _Parcel) -> _Parcel:
    return parcel


def _work(version: str, task: _Parcel, item: _Parcel) -> Any:
    """Each task sees to the set-up, because its worker may have joined after the run began."""
    found = _set_up_worker()
    require(found == version, f"Every worker needs msfeat {version}, but one has {found}.")
    return task.open()(item.open())


@contextmanager
def _explaining_failures(address: str) -> Iterator[None]:
    from distributed import KilledWorker

    try:
        yield
    except KilledWorker as error:
        raise InputError(
            f"{address}: several workers died on the same task. Give each more memory or time, and run again."
        ) from error
    except CancelledError as error:
        raise InputError(f"{address}: the cluster stopped answering. Start it, and run again.") from error


@dataclass(frozen=True)
class _Remote:
    """What `Workers` needs of a future."""

    address: str
    future: Any

    def result(self) -> Any:
        with _explaining_failures(self.address):
            return self.future.result()

    def cancel(self) -> None:
        """Unlike Dask's `cancel`, this waits for nothing and is safe after the client has closed."""
        self.future.release()


class _Cluster(Executor):
    """Sends a task, with the matrices that it holds, once for all its items."""

    def __init__(self, address: str, client: Any) -> None:
        self.address, self.client = address, client
        self._task: Any = None
        self._shared: Any = None

    def width(self) -> int:
        with suppress(OSError):  # The next answer reports a lost scheduler.
            if self.client.status == "running":
                return TASKS_PER_THREAD * sum(self.client.nthreads().values())
        return 0

    def submit(self, task: Any, item: Any, /) -> Any:  # type: ignore[override]
        with _explaining_failures(self.address), warnings.catch_warnings():
            if self.client.status != "running":
                raise CancelledError
            # Dask advises scattering, but scattered data dies with its worker. A task's result is made again.
            warnings.filterwarnings("ignore", "Sending large graph")
            if task is not self._task:
                self._task, self._shared = task, self.client.submit(_hold, _Parcel(task), pure=False)
            future = self.client.submit(_work, __version__, self._shared, _Parcel(item), pure=False)
        return _Remote(self.address, future)


def _connect(address: str, stack: ExitStack) -> _Cluster:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError('--scheduler needs Dask. Install msfeat with its extra: pip install ".[dask]"') from error
    # Made in two steps so that a client that fails to start is closed too. Left open, it hangs the exit.
    client = Client.__new__(Client)
    stack.callback(client.close)
    try:
        Client.__init__(client, address, timeout=CONNECT_SECONDS, set_as_default=False)
        client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
    except (OSError, ValueError, TypeError, RuntimeError) as error:  # The last two are how TLS settings fail.
        raise InputError(f"{address}: no Dask cluster with a worker answers there ({error}).") from error
    versions = sorted({str(found) for found in client.run(_set_up_worker, on_error="return").values()})
    require(
        set(versions) <= {__version__},
        f"{address}: every worker needs msfeat {__version__}; found {', '.join(versions)}.",
    )
    return _Cluster(address, client)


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
            cluster = _connect(scheduler, stack)
            yield Workers(cluster, cluster.width(), progress or _silent)
        else:
            executor = ThreadPoolExecutor(jobs) if jobs > 1 else None
            if executor:
                stack.callback(executor.shutdown, cancel_futures=True)
            yield Workers(executor, TASKS_PER_THREAD * jobs, progress or _silent)
