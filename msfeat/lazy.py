"""A quick start. Public names are imported on first use, so that a command loads only the libraries it needs."""

import gc
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any


def lazy_names(package: str, module_of: Mapping[str, str]) -> Callable[[str], Any]:
    """A package's `__getattr__`. `module_of` gives each name's module by its full path."""

    def resolve(name: str) -> Any:
        if name not in module_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(module_of[name]), name)

    return resolve


def collect_rarely() -> None:
    """For msfeat's own processes. The collector's passes over the libraries' objects cost a tenth of a short job."""
    gc.set_threshold(50_000)
