"""From raw MALDI-TOF and SELDI spectra to a validated biomarker report."""

from importlib import import_module
from typing import Any

from msfeat.errors import InputError

__version__ = "0.1.0"

# Resolved on first use, so that `msfeat --help` loads no numerical library.
_PUBLIC = {
    "Recipe": "msfeat.settings",
    "Result": "msfeat.workflow.result",
    "Spectrum": "msfeat.spectra",
    "check": "msfeat.workflow.check",
    "load": "msfeat.workflow.result",
    "predict": "msfeat.workflow.result",
    "prepare": "msfeat.workflow.prepare",
    "read": "msfeat.io",
    "run": "msfeat.workflow.run",
}

__all__ = ["InputError", "__version__", *_PUBLIC]


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'msfeat' has no attribute {name!r}")
    return getattr(import_module(_PUBLIC[name]), name)
