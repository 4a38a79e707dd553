"""The definitions and theorems of Genzel and Kutyniok (2016) and Zhang (2009), as functions."""

from importlib import import_module
from typing import Any

# Resolved on first use, so that an analysis loads `recovery` without SciPy or the solvers.
_NAMES_IN = {
    "complexity": (
        "effective_dimension",
        "effective_dimension_bound",
        "error_scale",
        "mean_width",
        "sample_size_scale",
        "sparse_radius",
    ),
    "data_model": ("DataModel", "Sample", "covariance_root", "gaussian_peaks"),
    "links": ("Link", "adversarial_labels", "flip_probability"),
    "parameters": ("ModelParameters", "model_parameters"),
    "recovery": (
        "RecoveryThresholds",
        "hardest_target",
        "irrepresentability",
        "recovery_thresholds",
        "restricted_eigenvalue",
    ),
    "representation": ("Representation", "optimal_representation", "smallest_radius"),
}
__all__ = [name for names in _NAMES_IN.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _NAMES_IN.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
