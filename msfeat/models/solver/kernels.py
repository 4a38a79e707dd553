"""How the solvers' kernels are compiled."""

from typing import Any

from numba import njit

from msfeat.jit import compiled

# Sums may be reordered, so that they vectorize; infinities keep their meaning. Callers own every array,
# so reference counting is off: it would cost more than the arithmetic of the short loops.
# Numba documents neither that option nor those against wrappers, so pyproject.toml bounds its version.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}

# Called from Python. Numba's cache notices edits to the kernel's own file only: after changing a
# subroutine in another file, delete this package's __pycache__.
kernel = compiled(**_OPTIONS)

# Called from kernels only, and cached as part of them.
subroutine = njit(nogil=True, no_cpython_wrapper=True, **_OPTIONS)

# A subroutine that has one caller, and is compiled as part of it. Numba optimizes a function anew with each of its
# callers, so every level of calls that is folded away saves seconds of the first run.
part = njit(inline="always", **_OPTIONS)
