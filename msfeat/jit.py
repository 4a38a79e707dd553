"""How kernels are compiled."""

import logging
from collections.abc import Callable
from typing import Any

from numba import njit
from numba.core import event


class _Notice(event.Listener):
    """Logs once why the first run is slow."""

    said = False

    def on_start(self, _: Any) -> None:
        if not self.said:
            self.said = True
            logging.getLogger("msfeat").info("Compiling numerical code; later runs will skip this.")

    def on_end(self, _: Any) -> None:
        """The notice needs no closing."""


NOTICE = _Notice()
event.register("numba:compile", NOTICE)


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Numba's `njit`, releasing the interpreter's lock and keeping the machine code for later runs."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:
            # Neither the install nor the user's cache folder is writable, so every run compiles.
            return njit(nogil=True, **options)(function)

    return decorate


@compiled()
def warm_up() -> None:
    """The first kernel that is called has Numba load the rest of itself."""
