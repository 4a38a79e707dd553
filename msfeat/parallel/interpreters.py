"""Further Python processes, for tasks between whose short steps threads would queue for the interpreter's lock.

They are started afresh on every system. A fork is unsafe beside threads, and `multiprocessing` would run the user's
script a second time. This process works too, and alone until another is ready, so a short job never waits for one.
"""

import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from importlib import import_module
from queue import SimpleQueue
from typing import Any

from msfeat.errors import InputError

Call = Callable[[], Any]

_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from msfeat.parallel.interpreters import serve; serve()"
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Room for most answers at once: each further piece has to wait for this process's lock.
PIPE_BYTES = 2**20


def serve() -> None:
    """Answer calls until the parent closes the pipe or dies."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not get among the answers.
    while True:
        try:
            answer: tuple[Any, Exception | None] = pickle.load(sys.stdin.buffer)(), None
        except EOFError:
            os._exit(0)
        except Exception as error:
            error.add_note(traceback.format_exc())
            answer = None, error
        answers.write(pickle.dumps(answer, pickle.HIGHEST_PROTOCOL))
        answers.flush()


class _Interpreter:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.process: Any = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | _ONE_THREAD,
            pipesize=PIPE_BYTES,
        )

    def __call__(self, call: Call) -> Any:
        question = pickle.dumps(call, pickle.HIGHEST_PROTOCOL)
        with self.lock:
            try:
                self.process.stdin.write(question)
                self.process.stdin.flush()
                answer, error = pickle.load(self.process.stdout)
            except (OSError, EOFError, ValueError, pickle.UnpicklingError):
                raise InputError("A worker process ended, perhaps for lack of memory. Try fewer --jobs.") from None
        if error:
            raise error
        return answer

    def close(self) -> None:
        self.process.kill()
        with self.lock, suppress(OSError), self.process:
            pass


def load(module: str) -> None:
    import_module(module)


def _here(call: Call) -> Any:
    return call()


class Interpreters(Executor):
    """Runs each task in whichever process is free: this one, or one of up to `most` others."""

    def __init__(self, jobs: int) -> None:
        self.jobs, self.most = jobs, jobs - 1
        self.others: list[_Interpreter] = []
        self.joined: set[_Interpreter] = set()
        self.free: SimpleQueue[Callable[[Call], Any]] = SimpleQueue()
        self.free.put(_here)
        self.threads, self.errands = ThreadPoolExecutor(jobs), ThreadPoolExecutor(3 * jobs)

    def meanwhile(self, call: Call) -> Future[Any]:
        """Make a long call here. One more process takes over this one's share of the tasks."""
        self.most = self.jobs
        return self.errands.submit(self._run, call)

    def each(self, calls: Sequence[Call]) -> list[Future[Any]]:
        """Give the other processes a call each, starting them if need be. After its first, a process takes tasks."""
        # Where no further process can be started, those that there are do the work.
        with suppress(OSError):
            while len(self.others) < min(len(calls), self.most):
                self.others.append(_Interpreter())
        away = [self.errands.submit(self._errand, *pair) for pair in zip(self.others, calls, strict=False)]
        return away + [self.submit(_here, call) for call in calls[len(away) :]]

    def _errand(self, other: _Interpreter, call: Call) -> Any:
        answer = other(call)
        if other not in self.joined:
            self.joined.add(other)
            self.free.put(other)
        return answer

    def submit(self, task: Any, item: Any, /) -> Any:  # type: ignore[override]
        return self.threads.submit(self._run, partial(task, item))

    def _run(self, call: Call) -> Any:
        runner = self.free.get()
        try:
            return runner(call)
        finally:
            self.free.put(runner)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        for other in self.others:
            other.close()
        for pool in (self.threads, self.errands):
            pool.shutdown(wait, cancel_futures=cancel_futures)
