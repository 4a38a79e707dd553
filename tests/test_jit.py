"""Kernels rest on parts of Numba that it does not promise to keep, and for which pyproject.toml bounds its version."""

import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

from msfeat.jit import exact, kernel, part, store

MODULE = """
import numpy as np
from msfeat.jit import kernel
from scaling import FACTOR

@kernel
def scaled_exp(x: float) -> float:
    return FACTOR * np.exp(x)
"""
PROGRAM = """
import logging, sys, own
logging.basicConfig(level="INFO")
print(own.scaled_exp(0.0), "numba" in sys.modules)
"""


class Weights(NamedTuple):
    values: np.ndarray
    offset: float
    negated: bool


@part
def signed(value, weights) -> float:
    return -value if weights.negated else value


@kernel
def weighted_rows(table, weights, out) -> tuple[int, float, bool]:
    total = 0.0
    for row in range(table.shape[0]):
        out[row] = weights.offset
        for column in range(table.shape[1]):
            out[row] += signed(table[row, column] * weights.values[column], weights)
        total += out[row]
    return table.size, total, total > 0


@pytest.mark.parametrize("table", [np.arange(12.0).reshape(4, 3), np.arange(24, dtype="f4").reshape(3, 8).T[::-2]])
@pytest.mark.parametrize("negated", [False, np.True_])
def test_arguments_and_results_arrive_as_they_are(table, negated):
    weights, out = Weights(np.array([1, -2, 5]), 0.5, negated), np.empty(4)
    expected = (-1 if negated else 1) * table @ weights.values + 0.5
    assert weighted_rows(table, weights, out) == (12, expected.sum(), not negated)
    assert out.tolist() == expected.tolist()


def test_an_exact_kernel_keeps_its_rounding():
    def lost(a, b) -> float:
        return (a + b) - a - b

    assert exact(lost)(1e17, 1.0) == -1


def test_a_kernel_cannot_allocate():
    def allocating(size) -> float:
        return np.zeros(size)[0]

    with pytest.raises(Exception, match=r"NRT|Only accept returning of array"):
        kernel(allocating)(3)


def test_a_kernel_that_raises_is_heard():
    def raising(size) -> None:
        if size:
            raise ValueError

    with pytest.raises(RuntimeError, match="raising failed"):
        kernel(raising)(3)


def test_only_the_first_run_loads_numba_until_the_source_changes(tmp_path):
    def run(factor):
        (tmp_path / "scaling.py").write_text(f"FACTOR = {factor}")
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
        done = subprocess.run([sys.executable, "-Bc", PROGRAM], env=env, capture_output=True, text=True, check=True)
        return *done.stdout.split(), done.stderr.count("Compiling")

    (tmp_path / "own.py").write_text(MODULE)
    assert [run(2), run(2), run(3)] == [("2.0", "True", 1), ("2.0", "False", 0), ("3.0", "True", 1)]


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-1], lambda data: data[:-1] + b"?"])
def test_damaged_code_is_not_run(damage, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    store.keep("file", b"source", code := store.Code("entry", b"machine\ncode"))
    assert store.stored("file", b"source") == code
    (tmp_path / "file").write_bytes(damage((tmp_path / "file").read_bytes()))
    assert store.stored("file", b"source") is None


def test_code_goes_to_the_first_folder_that_takes_it(tmp_path, monkeypatch):
    (tmp_path / "barred").touch()
    monkeypatch.setattr(store, "_folders", lambda: [tmp_path / "barred", tmp_path / "own"])
    store.keep("file", b"source", code := store.Code("entry", b"code"))
    assert store.stored("file", b"source") == code
