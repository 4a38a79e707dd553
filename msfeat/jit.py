"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Numba's `njit`, releasing the interpreter's lock and keeping the machine code for later runs."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:
            # Neither the install nor the user's cache folder is writable, so every run compiles.
            return njit(nogil=True, **options)(function)

    return decorate
