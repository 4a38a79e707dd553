"""A quick start. Public names are imported on first use, so that a command loads only the libraries it needs."""

import gc
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import LazyLoader
from typing import Any

# Beautiful Soup and SciPy import these for parts that msfeat does not use.
UNUSED = ("soupsieve", "numpy.f2py", "numpy.testing")


def lazy_names(package: str, module_of: Mapping[str, str]) -> Callable[[str], Any]:
    """A package's `__getattr__`. `module_of` gives each name's module by its full path."""

    def resolve(name: str) -> Any:
        if name not in module_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(module_of[name]), name)

    return resolve


def start_quickly() -> None:
    """For msfeat's own processes. Together, these save a fifth of a short job."""
    # The collector would pass over the libraries' objects while they load, and find nothing.
    gc.set_threshold(1_000_000)
    # Once a large block was freed, glibc keeps smaller ones for reuse and does not map their pages anew each time.
    bytes(30_000_000)
    sys.meta_path.insert(0, _Deferring())


class _Deferring:
    """Has Python run an `UNUSED` module only if something of it is asked for."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in UNUSED else None
        if spec and spec.loader:
            spec.loader = LazyLoader(spec.loader)
        return spec
