"""The `[preprocess]` table of a recipe."""

from dataclasses import dataclass
from typing import Literal, get_args

from msfeat.errors import require

Transform = Literal["none", "sqrt", "log"]
Smoothing = Literal["savitzky_golay", "gaussian", "none"]
Baseline = Literal["snip", "tophat", "none"]


@dataclass(frozen=True)
class PreprocessSettings:
    """How raw spectra are prepared. A value of None is taken from the data; see docs/recipes.md."""

    mz_min: float | None = None
    mz_max: float | None = None
    peak_widths: tuple[tuple[float, float], ...] | None = None
    grid: Literal["peak_width", "native"] = "peak_width"
    channels_per_width: int = 8
    transform: Transform = "sqrt"
    smoothing: Smoothing = "savitzky_golay"
    smoothing_half_window: int | None = None
    baseline: Baseline = "snip"
    baseline_half_window: int | None = None
    align: bool = True
    max_shift_ppm: float = 4000.0
    normalization: Literal["median_ratio", "tic", "none"] = "median_ratio"
    tolerance_ppm: float | None = None
    table_kind: Literal["profile", "peaks"] | None = None
    table_scale: Literal["linear", "log"] | None = None
    exclude_failed: bool = True

    def __post_init__(self) -> None:
        for name, kind in (("transform", Transform), ("smoothing", Smoothing), ("baseline", Baseline)):
            value, options = getattr(self, name), get_args(kind)
            require(value in options, f"preprocess.{name} is {value!r}. Choose one of {', '.join(options)}.")
        for name in ("mz_min", "mz_max", "smoothing_half_window", "baseline_half_window", "tolerance_ppm"):
            value = getattr(self, name)
            require(value is None or value > 0, f"preprocess.{name} must be above 0, not {value}.")
        require((self.mz_min or 0) < (self.mz_max or float("inf")), "preprocess.mz_min must be below mz_max.")
        require(4 <= self.channels_per_width <= 32, "preprocess.channels_per_width must be from 4 to 32.")
        require(0 < self.max_shift_ppm <= 50_000, "preprocess.max_shift_ppm must be above 0 and at most 50000.")
        if self.peak_widths is not None:
            mz = [knot[0] for knot in self.peak_widths]
            require(
                bool(mz) and mz == sorted(set(mz)) and all(min(knot) > 0 for knot in self.peak_widths),
                "preprocess.peak_widths must list positive [m/z, width in Da] pairs by increasing m/z.",
            )
