"""Kernels: loops that Numba compiles once on each machine, and that later runs call without loading Numba.

Loading Numba takes half a second in every process, which is more than the kernels save on 200 spectra. Its linker,
llvmlite, takes a fifteenth of that. So a kernel must do without Numba's runtime: the caller owns every array, and
nothing is allocated or raised. It takes arrays, numbers and tuples of them, and returns what its annotation says:
nothing, a number or a tuple of numbers. No index is checked.
"""

from collections.abc import Callable
from typing import Any

from msfeat.jit.routine import Routine


def kernel(function: Callable[..., Any]) -> Any:
    """A function that Python or other kernels call. Its sums may be reordered, so that they vectorize."""
    return Routine(function, reorders=True)


def exact(function: Callable[..., Any]) -> Any:
    """A kernel whose arithmetic is done as it is written."""
    return Routine(function)


def part(function: Callable[..., Any]) -> Any:
    """A piece of a kernel, compiled as part of its caller and by its rules.

    Numba optimizes a function anew with each caller, so every level of calls that is folded away shortens the first
    run.
    """
    return Routine(function, inlined=True)
