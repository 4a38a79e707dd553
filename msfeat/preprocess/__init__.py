"""From raw spectra to aligned, baseline-corrected, normalized ones.

The scikit-learn transformers load on first use, so that the commands do not pay for that import.
"""

from msfeat.lazy import lazy_names

__all__ = ["BaselineRemover", "Normalizer", "Preprocessor", "Smoother", "VarianceStabilizer"]


__getattr__ = lazy_names(__name__, dict.fromkeys(__all__, "msfeat.preprocess.transformers"))
