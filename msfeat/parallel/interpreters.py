"""Further Python processes, for tasks between whose short steps threads would queue for the interpreter's lock.

They are started afresh on every system: a fork is unsafe beside threads, and `multiprocessing` would run the user's
script a second time. This process works too, and alone until another is ready, so a short job never waits for one.
A call that fails in another process, for whatever reason, is made again here.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from importlib import import_module
from itertools import chain, repeat
from typing import Any

from msfeat.lazy import start_quickly

Call = Callable[[], Any]

_PROGRAM = "import sys; sys.path[:] = sys.argv[2:]; from msfeat.parallel.interpreters import serve; serve(sys.argv[1])"
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Room for most answers at once: each further piece has to wait for this process's lock.
PIPE_BYTES = 2**20


def serve(module: str) -> None:
    """Load a module and answer calls, until one fails or the parent is gone."""
    start_quickly()
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not get among the answers.
    load(module)
    load("msfeat.jit.store")
    while True:
        pickle.dump(pickle.load(sys.stdin.buffer)(), answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()


def load(module: str) -> None:
    import_module(module)


class _Interpreter:
    def __init__(self, module: str) -> None:
        self.lock = threading.Lock()
        self.process: Any = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, module, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | _ONE_THREAD,
            pipesize=PIPE_BYTES,
        )

    def ask(self, call: Call) -> Any:
        question = pickle.dumps(call, pickle.HIGHEST_PROTOCOL)
        with self.lock:
            self.process.stdin.write(question)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)

    def close(self) -> None:
        self.process.kill()
        with self.lock, suppress(OSError), self.process:
            pass


_early: list[_Interpreter] = []


def _start(module: str = "msfeat") -> list[_Interpreter]:
    """A process, unless none can be started here. A frozen program would start itself."""
    with suppress(OSError):
        if sys.executable and not hasattr(sys, "frozen"):
            return [_Interpreter(module)]
    return []


def start_early(module: str) -> None:
    """Have a process load a module while a command is still loading its own."""
    _early.extend(_start(module))


class Interpreters(Executor):
    """Runs each task in whichever process is free: this one, or one of up to `most` others."""

    def __init__(self, jobs: int) -> None:
        self.jobs, self.most, self.closed = jobs, jobs - 1, False
        self.others: list[_Interpreter] = []
        self.ready: set[_Interpreter] = set()
        # None stands for this process.
        self.free: list[_Interpreter | None] = [None]
        self.freed = threading.Condition()
        self.here = threading.Lock()
        self.threads, self.errands = ThreadPoolExecutor(jobs), ThreadPoolExecutor(3 * jobs)

    def submit(self, task: Any, item: Any, /) -> Any:  # type: ignore[override]
        return self.threads.submit(self._anywhere, partial(task, item))

    def meanwhile(self, call: Call) -> Future[Any]:
        """Make a long call here. One more process takes over this one's share of the tasks."""
        self.most = self.jobs
        with self.freed:
            self.freed.wait_for(lambda: None in self.free)
            self.free.remove(None)
        return self.errands.submit(self._in_turn, None, call)

    def each(self, calls: Sequence[Call]) -> list[Future[Any]]:
        """Give the other processes a call each, starting them if need be. After its first, a process takes tasks."""
        for _ in range(min(len(calls), self.most) - len(self.others)):
            self.others += [_early.pop()] if _early else _start()
        places = chain(self.others, repeat(None))
        return [self.errands.submit(self._errand, other, call) for other, call in zip(places, calls, strict=False)]

    def _errand(self, other: _Interpreter | None, call: Call) -> Any:
        answer = self._call(other, call)
        if other and other not in self.ready:
            self.ready.add(other)
            self._release(other)
        return answer

    def _anywhere(self, call: Call) -> Any:
        with self.freed:
            self.freed.wait_for(lambda: self.free)
            place = self.free.pop(0)
        return self._in_turn(place, call)

    def _in_turn(self, place: _Interpreter | None, call: Call) -> Any:
        try:
            return self._call(place, call)
        finally:
            self._release(place)

    def _release(self, place: _Interpreter | None) -> None:
        with self.freed:
            self.free.append(place)
            self.freed.notify_all()

    def _call(self, other: _Interpreter | None, call: Call) -> Any:
        if other:
            try:
                return other.ask(call)
            except Exception:
                other.close()
        with self.here:
            if self.closed:
                raise CancelledError
            return call()

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        self.closed = True
        for other in self.others:
            other.close()
        for pool in (self.threads, self.errands):
            pool.shutdown(wait, cancel_futures=cancel_futures)
