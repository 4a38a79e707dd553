"""From raw MALDI-TOF and SELDI spectra to a validated biomarker report."""

from msfeat.errors import InputError
from msfeat.lazy import lazy_names

__version__ = "0.2.0"

# Resolved on first use, so that `msfeat --help` loads no numerical library.
_PUBLIC = {
    "Recipe": "msfeat.recipe",
    "Result": "msfeat.workflow.result",
    "Spectrum": "msfeat.study.spectrum",
    "check": "msfeat.workflow.check",
    "explore": "msfeat.workflow.explore",
    "load": "msfeat.workflow.result",
    "predict": "msfeat.workflow.result",
    "prepare": "msfeat.workflow.prepare",
    "read": "msfeat.io.spectra.reader",
    "run": "msfeat.workflow.run",
    "validate": "msfeat.workflow.validate",
}

__all__ = ["InputError", "__version__", *_PUBLIC]


__getattr__ = lazy_names(__name__, _PUBLIC)
