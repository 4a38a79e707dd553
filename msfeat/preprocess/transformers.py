"""The preprocessing steps as scikit-learn transformers. Rows are spectra and windows are in channels."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from msfeat.arrays import Floats
from msfeat.checks import checked
from msfeat.errors import require
from msfeat.preprocess import filters, qc
from msfeat.preprocess.blocks import describe, process_block
from msfeat.preprocess.pilot import PILOT_STRAYS, learn_plan, read_pilot
from msfeat.preprocess.plan import ProfilePlan
from msfeat.preprocess.settings import Baseline, PreprocessSettings, Smoothing, Transform
from msfeat.study.spectrum import Spectrum


class _RowFilter(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """A step that treats each row of a matrix on its own, and so has nothing to learn."""

    def fit(self, X: Any, y: Any = None) -> Self:
        validate_data(self, X)
        checked(self._settings())
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, dtype=[np.float64, np.float32])
        return np.array([self._apply(row) for row in rows], dtype=rows.dtype)

    def _settings(self) -> PreprocessSettings:
        """The parameters as settings, so that they can be checked."""
        return PreprocessSettings()

    def _apply(self, intensity: Floats) -> Floats:
        raise NotImplementedError


class VarianceStabilizer(_RowFilter):
    """The signed square root, which suits counting noise, or the signed log(1 + x)."""

    def __init__(self, method: Transform = "sqrt") -> None:
        self.method = method

    def _settings(self) -> PreprocessSettings:
        return PreprocessSettings(transform=self.method)

    def _apply(self, intensity: Floats) -> Floats:
        return filters.stabilize(intensity, self.method)


class Smoother(_RowFilter):
    """Savitzky-Golay or Gaussian smoothing. A half-window under half the peak width keeps the peaks' heights."""

    def __init__(self, method: Smoothing = "savitzky_golay", half_window: int = 10) -> None:
        self.method = method
        self.half_window = half_window

    def _settings(self) -> PreprocessSettings:
        return PreprocessSettings(smoothing=self.method, smoothing_half_window=self.half_window)

    def _apply(self, intensity: Floats) -> Floats:
        return filters.smooth(intensity, self.method, self.half_window)


class BaselineRemover(_RowFilter):
    """Subtract a SNIP or top-hat baseline. Choose a half-window of several peak widths."""

    def __init__(self, method: Baseline = "snip", half_window: int = 100) -> None:
        self.method = method
        self.half_window = half_window

    def _settings(self) -> PreprocessSettings:
        return PreprocessSettings(baseline=self.method, baseline_half_window=self.half_window)

    def _apply(self, intensity: Floats) -> Floats:
        return intensity - filters.estimate_baseline(intensity, self.method, self.half_window)


class Normalizer(_RowFilter):
    """Divide each spectrum by its total ion current per channel."""

    def _apply(self, intensity: Floats) -> Floats:
        return intensity / (filters.ion_current(intensity) or 1.0)


def _spectra(given: Iterable[Spectrum]) -> list[Spectrum]:
    spectra = list(given)
    require(bool(spectra) and all(isinstance(one, Spectrum) for one in spectra), "Preprocessor needs Spectrum objects.")
    return spectra


class Preprocessor(TransformerMixin, BaseEstimator):
    """All steps, from a list of Spectrum objects on any axes to an aligned matrix.

    `fit` learns the range, the grid (`mz_`), the windows and the landmarks for alignment. `transform` refuses
    a spectrum that cannot be put on that grid, since it has no way to leave a row out.
    """

    def __init__(self, settings: PreprocessSettings | None = None) -> None:
        self.settings = settings

    def fit(self, X: Iterable[Spectrum], y: Any = None) -> Self:
        spectra = sorted(_spectra(X), key=lambda one: describe(one).fingerprint)
        pilot = list(read_pilot(spectra, range(len(spectra))).values())
        require(bool(pilot), "Every spectrum is flat.")
        plan = learn_plan(pilot, checked(self.settings or PreprocessSettings()), [])
        if isinstance(plan, ProfilePlan) and plan.seeks_groups and not plan.landmarks.mz.size:
            plan = plan.with_groups(plan.apex_lists(spectra[:PILOT_STRAYS]))
        self.plan_ = plan
        self.mz_ = self.plan_.mz
        return self

    def transform(self, X: Iterable[Spectrum]) -> Floats:
        check_is_fitted(self)
        block = process_block(self.plan_, _spectra(X))
        for number, record in enumerate(block.records):
            reason = qc.unusable(record, self.plan_)
            require(not reason, f"Spectrum {number} is {reason}.")
        return block.channels

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        return np.array([f"{mz:.4f}" for mz in self.mz_], dtype=object)
