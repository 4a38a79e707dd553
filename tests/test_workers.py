"""Work in further processes, which must be safe wherever msfeat is called from."""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

import msfeat
from msfeat.parallel.workers import open_workers


def pid_after(seconds):
    """Made of standard functions, which any process can load."""
    return f"__import__('time').sleep({seconds}) or __import__('os').getpid()"


def started(workers):
    workers.prepare("json", 1)
    (other,) = workers.interpreters.others
    while other not in workers.interpreters.ready:
        time.sleep(0.01)
    return other.process


def test_tasks_are_shared_and_answered_in_order():
    with open_workers(2) as workers:
        process = started(workers)
        pids = set(workers.processes.map(eval, [pid_after(0.02)] * 10))
        assert len(pids) == 2 and os.getpid() in pids
        assert list(workers.processes.map(abs, range(-50, 0))) == list(range(50, 0, -1))
    assert process.poll() is not None


def test_what_a_task_prints_does_not_spoil_its_answer():
    with open_workers(2) as workers:
        process = started(workers)
        assert list(workers.processes.map(eval, ["print('noise', flush=True) or " + pid_after(0.02)] * 6))
        assert process.poll() is None


def test_a_killed_process_changes_nothing():
    with open_workers(2) as workers:
        started(workers).kill()
        assert set(workers.processes.map(eval, [pid_after(0.01)] * 6)) == {os.getpid()}


def test_an_error_in_another_process_arrives_as_itself():
    with open_workers(2) as workers:
        started(workers)
        with pytest.raises(msfeat.InputError, match=r"absent\.mzML"):
            workers.interpreters.each([partial(msfeat.read, "absent.mzML")])[0].result()


def test_where_no_process_can_be_started_this_one_does_the_work(monkeypatch):
    monkeypatch.setattr(sys, "executable", "no such program")
    with open_workers(3) as workers:
        workers.prepare("json", 2)
        assert list(workers.aside(divmod, 2)) == [(0, 0), (0, 1)]
        assert set(workers.processes.map(eval, [pid_after(0)] * 4)) == {os.getpid()}


def test_a_script_without_a_main_guard_runs_once_and_leaves_no_process_when_killed(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import os, time\n"
        "from functools import partial\n"
        "from msfeat.parallel.workers import open_workers\n"
        "open('runs', 'a').write('x')\n"
        "with open_workers(2) as workers:\n"
        "    farewell = \"import atexit; atexit.register(open, 'ended', 'w')\"\n"
        "    workers.interpreters.each([partial(exec, farewell)])[0].result()\n"
        "    os._exit(0)\n"
    )
    path = str(Path(msfeat.__file__).parents[1])
    subprocess.run([sys.executable, script], cwd=tmp_path, env=os.environ | {"PYTHONPATH": path}, check=True)
    deadline = time.monotonic() + 30
    while not (tmp_path / "ended").exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    assert (tmp_path / "ended").exists() and (tmp_path / "runs").read_text() == "x"
