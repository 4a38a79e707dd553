"""The frozen map from a processed spectrum to the amounts of the cohort's molecules."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from msfeat.arrays import Bools, Floats, Ints, row_blocks
from msfeat.dictionary.agreement import Agreement
from msfeat.dictionary.columns import column_widths
from msfeat.dictionary.factors import OUTLIER_SHARE
from msfeat.dictionary.ions import Ions
from msfeat.dictionary.kinds import as_heights, find_kinds, within_kinds
from msfeat.dictionary.molecules import group_ions
from msfeat.dictionary.normalize import MedianRatio, Normalization, anchors_of, learn_normalization
from msfeat.dictionary.peaks import Peaks, learn_peaks
from msfeat.dictionary.scale import MassScale
from msfeat.errors import require
from msfeat.parallel.workers import Workers
from msfeat.preprocess.blocks import Plan
from msfeat.tables import Columns, as_columns

# The logarithm turns linear below this many noise SD. Chemical noise makes an amount less exact than its SD says.
LOG_KNEE_SD = 8.0


def generalized_log(amounts: Floats, knee: Floats) -> Floats:
    """The natural logarithm of large amounts, continued smoothly through zero and below."""
    return np.arcsinh(scaled := amounts / knee, out=scaled)


@dataclass(frozen=True, eq=False)
class Dictionary:
    """Peaks grouped into molecules. `main` is each molecule's main peak, by increasing m/z.

    `height` is each peak's mean amount. `logged` says that the input already was logarithms. `peaks` lie where they
    were measured, and `calibration` corrects every m/z that is reported. Models of the first release have no `ions`.
    """

    peaks: Peaks
    height: Floats
    normalization: Normalization | MedianRatio
    molecule: Ints
    main: Ints
    forms: tuple[str, ...]
    logged: bool
    knee_sd: float
    ions: Ions | None = None
    calibration: MassScale | None = None

    def corrected(self, mz: Floats) -> Floats:
        """Measured m/z as they are reported."""
        return mz if self.calibration is None else self.calibration.corrected(mz)

    @cached_property
    def peak_mz(self) -> Floats:
        return self.corrected(self.peaks.mz)

    @property
    def mz(self) -> Floats:
        return self.peak_mz[self.main]

    @property
    def held(self) -> Bools:
        """The molecules that cannot be measured."""
        held = getattr(self.normalization, "held", None)
        return np.zeros(self.main.size, bool) if held is None else np.isfinite(held[self.main])

    def table(self) -> Columns:
        """One row per peak. `form` says what a peak is of its molecule, and is empty for the main ion."""
        table = {name: self.corrected(getattr(self.peaks, name)) for name in ("mz", "mz_low", "mz_high")}
        table |= as_columns({"molecule": self.molecule + 1, "form": self.forms, "height": self.height})
        if self.ions is not None:
            parent_mz = np.where(table["form"] == "", np.nan, self.peak_mz[self.ions.parent])
            table |= {"relative_to": parent_mz, "charge": self.ions.polarity * self.ions.charge}
        return table

    def measure(self, signal: Floats) -> tuple[Floats, Floats]:
        """Spectra x peaks of normalized amounts, and the factor that each spectrum was multiplied by."""
        return self.normalization.apply(self.peaks.amounts(signal))

    @cached_property
    def _pooling(self) -> Floats:
        """Each peak's weight in its molecule: least squares for ions in fixed ratios, in the main ion's units."""
        height = self._unmixed(self.height[None])[0].clip(1e-30)
        weight = height / self.peaks.noise**2
        return weight * (height[self.main] / np.bincount(self.molecule, weight * height))[self.molecule]

    def _unmixed(self, amounts: Floats) -> Floats:
        return amounts if self.ions is None else self.ions.unmixed(amounts)

    @cached_property
    def noise(self) -> Floats:
        """The noise SD of each molecule's pooled amount."""
        return np.sqrt(np.bincount(self.molecule, (self._pooling * self.peaks.noise) ** 2))

    def pool(self, amounts: Floats) -> Floats:
        """Rows x peaks to rows x molecules."""
        order = np.argsort(self.molecule, kind="stable")
        starts = np.searchsorted(self.molecule[order], np.arange(self.main.size))
        pooled = np.empty((len(amounts), starts.size))
        for rows in row_blocks(len(amounts), amounts.size):
            pooled[rows] = np.add.reduceat((self._unmixed(amounts[rows]) * self._pooling)[:, order], starts, axis=1)
        return pooled

    def levels(self, amounts: Floats) -> Floats:
        """Rows x molecules with their variance stabilized: what the tests and the default classifier see."""
        pooled = self.pool(amounts)
        return pooled if self.logged else generalized_log(pooled, self.knee_sd * self.noise)

    def scaling(self, amounts: Floats) -> tuple[Floats, Bools]:
        """How much each molecule's level moves with the logarithm of a spectrum's scale, and which ones set that."""
        (slope, moving), floor = np.zeros((2, self.main.size)), getattr(self.normalization, "floor", None)
        for rows in row_blocks(len(amounts), amounts.size):
            pooled = self.pool(amounts[rows])
            moves = np.ones_like(pooled) if self.logged else pooled / np.hypot(pooled, self.knee_sd * self.noise)
            if floor is not None:
                # An amount that was raised to the limit of detection stays there at any scale.
                moves *= ~np.isclose(pooled, self.pool(floor[None]))
            slope, moving = slope + moves.sum(axis=0), moving + np.count_nonzero(moves, axis=0)
        # The tests draw a few values in as outliers, and then these no longer move.
        slope *= moving > 2 * OUTLIER_SHARE * len(amounts)
        return slope / len(amounts), np.isfinite(self.normalization.reference[self.main])

    def reliability(self, amounts: Floats) -> Floats:
        """The share of each molecule's variance between subjects that is not noise; 1 where that is unknown."""
        return _reliability(self.pool(amounts), self.noise) if self.peaks.readouts else np.ones(self.main.size)

    def log2(self, amounts: Floats) -> Floats:
        """Rows x molecules for fold changes. An amount below the noise counts as the noise."""
        pooled = self.pool(amounts)
        return pooled if self.logged else np.log2(np.maximum(pooled, self.noise, out=pooled), out=pooled)


def _listed_peaks(plan: Plan, amounts: Floats) -> Peaks:
    """The columns of a peak table or the bins of peak lists. Noise is judged from their lowest values."""
    noise = np.ones(plan.mz.size)
    for peak, values in enumerate(amounts.T):
        if values.any():
            # Zeros mark a detection limit near the lowest values. Without them, noise is far below those.
            censored = np.mean(values <= 0) > 0.02
            noise[peak] = np.quantile(np.abs(values[values != 0]), 0.25) * (0.5 if censored else 0.01)
    half_width = column_widths(plan.mz, plan.settings.tolerance_ppm) / 2
    return Peaks(plan.mz, plan.mz - half_width, plan.mz + half_width, noise)


def own_normalization(amounts: Floats, peaks: Peaks, plan: Plan) -> Normalization:
    """The normalization to the usual amounts of these subjects x peaks."""
    logged = plan.settings.table_scale == "log"
    limit = -np.inf if logged else 2 * peaks.noise if peaks.readouts else 0.0
    anchors = anchors_of(amounts, limit) & (plan.settings.normalization == "median_ratio")
    return learn_normalization(amounts, anchors, logged)


def learn_dictionary(
    signal: Floats, plan: Plan, workers: Workers, polarity: int = 0, peaks: Peaks | None = None
) -> Dictionary:
    """Learn peaks and molecules from subjects x channels of a plan's signal. No label is involved.

    Ions are taken to be positive unless `polarity` is negative. `peaks` are given where they are known already.
    """
    if peaks is None and plan.centroided:
        peaks = _listed_peaks(plan, signal)
    elif peaks is None:
        peaks = learn_peaks(signal, plan.signal_mz, plan.settings.channels_per_width, workers)
    require(peaks.mz.size > 0, "The spectra show no peak. Check the m/z range and preprocess.peak_widths.")
    amounts = peaks.amounts(signal)
    logged = plan.settings.table_scale == "log"
    normalization = own_normalization(amounts, peaks, plan)
    amounts, scale = normalization.apply(amounts)
    levels = amounts if logged else generalized_log(amounts, LOG_KNEE_SD * peaks.noise)
    heights, noise, lacking = as_heights(amounts, peaks.noise, plan)
    levels = within_kinds(levels, heights / scale[:, None], find_kinds(heights, noise, lacking))
    height = np.abs(amounts.mean(axis=0))
    reliability = _reliability(amounts, peaks.noise) if peaks.readouts else np.ones(height.size)
    root, forms, ions = group_ions(peaks, amounts, logged, Agreement(levels, reliability), polarity or 1)
    main, molecule = np.unique(root, return_inverse=True)
    return Dictionary(peaks, height, normalization, molecule, main, tuple(forms), logged, LOG_KNEE_SD, ions)


def _reliability(amounts: Floats, noise: Floats) -> Floats:
    return (1 - noise**2 / amounts.var(axis=0).clip(1e-30)).clip(0.05, 1)
