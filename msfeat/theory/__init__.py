"""The definitions and theorems of Genzel and Kutyniok (2016) and Zhang (2009), as functions."""

from msfeat.lazy import lazy_names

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


__getattr__ = lazy_names(
    __name__, {name: f"{__name__}.{module}" for module, names in _NAMES_IN.items() for name in names}
)
