"""How the solvers' kernels are compiled."""

from numba import njit

# Sums may be reordered, so that they vectorize; infinities keep their meaning. Callers own every array,
# so reference counting is off: it would cost more than the arithmetic of the short loops.
_OPTIONS = {
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}

# Called from Python. Numba's cache notices edits to the kernel's own file only: after changing a
# subroutine in another file, delete this package's __pycache__.
kernel = njit(cache=True, **_OPTIONS)

# Called from kernels only, and cached as part of them.
subroutine = njit(no_cpython_wrapper=True, **_OPTIONS)
