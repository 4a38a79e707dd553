"""What every format's parser returns, and the checks that turn it into a Spectrum."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from msfeat.arrays import Floats
from msfeat.errors import InputError
from msfeat.io.limits import MAX_POINTS
from msfeat.io.spectra.spacing import is_peak_list
from msfeat.study.spectrum import Spectrum

Points = tuple[Floats, Floats]

# A plate may carry a clock time per spot. Without other evidence, only a long series is taken for LC-MS.
MIN_TIMED_SCANS = 20
# No MALDI spectrum ends below the first m/z or starts above the second. A handful of points may be a format's example.
LEAST_TOP_MZ, GREATEST_FIRST_MZ, MIN_JUDGED_POINTS = 50.0, 500_000.0, 20
MIN_BINS = 200
# No detector or normalization gives a highest intensity outside this range; bytes read as the wrong type do.
TOP_INTENSITY_RANGE = 1e-25, 1e25
NOT_MASSES = "Use the raw spectra, or export them with a mass axis."


@dataclass(frozen=True)
class Scan:
    """One MS1 spectrum, not yet decoded, so that one spot of a plate costs only its own arrays.

    `index` is its position in the file, from 0. `centroided` is None where the file does not say.
    """

    points: Callable[[], Points]
    index: int = 0
    id: str = ""
    spot: str = ""
    centroided: bool | None = None
    acquired: datetime | None = None
    notes: tuple[str, ...] = ()
    empty: bool = False
    polarity: int = 0
    instrument: str = ""

    def decode(self) -> Spectrum:
        """The spectrum, with its points checked and in order."""
        mz, intensity = self.points()
        ordered = bool((mz[1:] > mz[:-1]).all())
        _check(mz, intensity, ordered)
        notes = list(self.notes)
        if not ordered:
            mz, intensity = _put_in_order(mz, intensity, notes)
        # pandas heads unnamed columns 0 and 1, and some exports start with a row of zeros.
        if mz.size > 2 and 0 <= mz[0] <= 1 and mz[1] > LEAST_TOP_MZ:
            notes.append(f"A lone point at m/z {mz[0]:g} was taken for a header and dropped.")
            mz, intensity = mz[1:], intensity[1:]
        _check_axis(mz)
        centroided = is_peak_list(mz, intensity, self.centroided)
        if self.centroided is not None and centroided != self.centroided:
            kinds = "a profile", "a peak list"
            notes.append(f"It is flagged as {kinds[self.centroided]}, but its points show {kinds[centroided]}.")
        return Spectrum(
            mz, intensity, centroided, self.id, self.spot, self.acquired, tuple(notes), self.polarity, self.instrument
        )


@dataclass(frozen=True)
class Contents:
    """The MS1 scans of a file. `skipped` counts the others; `lcms` marks a chromatographic run."""

    format: str
    scans: list[Scan]
    skipped: int = 0
    lcms: bool = False


def is_lcms(scans: list[Scan], times: set[str], skipped: int, *, maldi: bool, spray: bool) -> bool:
    """Whether scans taken at these retention `times` are an LC-MS run, given the declared ion source."""
    if maldi or len(times - {""}) < 2 or any(scan.spot for scan in scans):
        return False
    return spray or skipped > 0 or len(times) >= MIN_TIMED_SCANS


def local_time(stamp: str | None) -> datetime | None:
    """The clock time of an ISO 8601 stamp, without its zone; None for anything else."""
    try:
        time = datetime.fromisoformat((stamp or "").strip()).replace(tzinfo=None)
    except ValueError:
        return None
    # Converters fill an unknown date with the start of their calendar.
    return time if time.year > 1970 else None


def polarity_of(word: str) -> int:
    """+1 for `+` or `Positive`, -1 for `-` or `Negative`, and 0 for anything else."""
    return {"+": 1, "positive": 1, "-": -1, "negative": -1}.get(word.strip().lower(), 0)


def identity(*parts: str) -> str:
    """An instrument's name, from those of its maker, model and serial number that the file gives."""
    return " ".join(" ".join(part for part in parts if part.strip().lower() != "unknown").split())[:80]


def spot_in(name: str) -> str:
    """The spot in a Bruker path such as `0_A3/1/1SLin`, also as ProteoWizard escapes it in an id."""
    plain = name.replace("_x002f_", "/").replace("_x005c_", "/").replace("\\", "/")
    found = re.search(r"_([A-Z]{1,2}\d{1,2})/\d+/\d\w+", plain)
    return found[1] if found else ""


def check_size(count: int) -> None:
    """Refuse a spectrum of `count` points before any memory is set aside for it."""
    if count > MAX_POINTS:
        raise InputError(f"a spectrum of {count:,} points is past the limit of {MAX_POINTS:,}.")


def _check(mz: Floats, intensity: Floats, ordered: bool) -> None:
    if mz.size != intensity.size:
        raise InputError(f"{mz.size} m/z values but {intensity.size} intensities. Export the file again.")
    if mz.size == 0:
        raise InputError("the spectrum is empty: it has no points.")
    # No detector comes near float32's range, and later steps compute in it. NaN fails the comparison too.
    far, top = (np.maximum(values.max(), -values.min()) for values in (mz[[0, -1]] if ordered else mz, intensity))
    for name, size in (("m/z values", far), ("intensities", top)):
        if not size < 1e38:
            raise InputError(f"some {name} are not finite numbers. The file is damaged; export it again.")
    if top and not TOP_INTENSITY_RANGE[0] < top < TOP_INTENSITY_RANGE[1]:
        raise InputError(
            f"its highest intensity is {top:.2g}, so its numbers are not of the type that it declares. Export it again."
        )


def _check_axis(mz: Floats) -> None:
    if mz.size < MIN_JUDGED_POINTS:
        return
    span = f"its m/z runs from {mz[0]:.7g} to {mz[-1]:.7g}"
    if mz.size >= MIN_BINS and mz[0] in (0, 1) and mz[-1] - mz[0] == mz.size - 1 and not (mz % 1).any():
        raise InputError(f"{span} in steps of 1, which are the numbers of points or bins. {NOT_MASSES}")
    if mz[-1] < LEAST_TOP_MZ:
        raise InputError(f"{span}, which is too low: it may be in kDa, or a time. Export it with m/z in Da.")
    if mz[0] > GREATEST_FIRST_MZ:
        raise InputError(f"{span}, which is too high: the decimal mark may be lost. Export it again, with m/z in Da.")


def _put_in_order(mz: Floats, intensity: Floats, notes: list[str]) -> Points:
    if (mz[1:] < mz[:-1]).any():
        notes.append("The points were not in order of m/z and were sorted.")
    order = np.lexsort((intensity, mz))
    mz, intensity = mz[order], intensity[order]
    starts = np.flatnonzero(np.r_[True, mz[1:] > mz[:-1]])
    if starts.size == mz.size:
        return mz, intensity
    notes.append(f"{mz.size - starts.size} points repeated an m/z value and were merged by their mean.")
    counts = np.diff(starts, append=mz.size)
    # Averaging the excess over the first value leaves a repeated row exactly as it was.
    excess = intensity - np.repeat(intensity[starts], counts)
    return mz[starts], intensity[starts] + np.add.reduceat(excess, starts) / counts
