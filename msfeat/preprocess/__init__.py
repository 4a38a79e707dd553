"""From raw spectra to aligned, baseline-corrected, normalized ones.

The scikit-learn transformers load on first use, so that the commands do not pay for that import.
"""

from importlib import import_module
from typing import Any

__all__ = ["BaselineRemover", "Normalizer", "Preprocessor", "Smoother", "VarianceStabilizer"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("msfeat.preprocess.transformers"), name)
