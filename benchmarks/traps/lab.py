"""A small laboratory that shares no code with msfeat's simulator, and whose every knob can follow the class."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from msfeat.arrays import Floats, Ints

PROTEINS, POINTS, MZ_RANGE, RESOLUTION = 70, 5000, (2000.0, 9000.0), 450
# Of natural logarithms: a protein's own variation, that which proteins share, and that between spots.
OWN_SD, SHARED_SD, SPOT_SD = 0.28, 0.1, 0.12


@dataclass
class Draft:
    """A study before it is measured. `log_amounts` is subjects x proteins, and the knobs are per subject.

    `columns` go into the sheet. `spot_effects`, if given, is added to the spectra's log amounts.
    """

    y: Ints
    mz: Floats
    height: Floats
    log_amounts: Floats
    markers: Ints
    replicates: Ints
    knobs: dict[str, Floats]
    columns: dict[str, np.ndarray]
    spot_columns: dict[str, np.ndarray]
    spot_effects: Floats | float = 0.0
    declared: bool = True

    @property
    def subject(self) -> Ints:
        return np.repeat(np.arange(self.y.size), self.replicates)

    def knob(self, name: str, usual: float) -> Floats:
        """Spectra x 1."""
        return self.knobs.get(name, np.full(self.y.size, usual))[self.subject, None]

    def sheet(self) -> pd.DataFrame:
        named = {"subject": np.arange(self.y.size) + 1} if self.declared else {}
        own = named | {"label": np.where(self.y, "case", "control")} | self.columns
        return pd.DataFrame({name: values[self.subject] for name, values in own.items()} | self.spot_columns)

    def spot_amounts(self, rng: Generator) -> Floats:
        """Spectra x proteins."""
        place = np.log(self.mz / 4200)
        tilt = self.knob("tilt", 0) + rng.normal(0, 0.1, (self.subject.size, 1))
        spot = self.log_amounts[self.subject] + self.spot_effects + tilt * place
        gain = self.knob("gain", 1) * rng.lognormal(0, 0.1, (self.subject.size, 1))
        return gain * self.height * np.exp(spot + rng.normal(0, self.knob("spot_sd", SPOT_SD), spot.shape))


def draft_study(y: Ints, markers: int, effect_sd: float, rng: Generator) -> Draft:
    """Markers rise or fall, and lie among the taller two thirds of the peaks."""
    slots = np.geomspace(MZ_RANGE[0] * 1.03, MZ_RANGE[1] * 0.97, 2 * PROTEINS)
    mz = np.sort(rng.choice(slots, PROTEINS, replace=False)) * rng.uniform(0.996, 1.004, PROTEINS)
    height = 400 * rng.lognormal(0, 1.1, PROTEINS)
    log_amounts = rng.normal(0, OWN_SD, (y.size, PROTEINS))
    log_amounts += rng.normal(size=(y.size, 2)) @ rng.normal(0, SHARED_SD, (2, PROTEINS))
    planted = rng.choice(np.argsort(-height)[: 2 * PROTEINS // 3], markers, replace=False)
    sd = np.sqrt(OWN_SD**2 + 2 * SHARED_SD**2 + SPOT_SD**2)
    log_amounts[:, planted] += y[:, None] * effect_sd * sd * rng.choice([-1, 1], markers)
    return Draft(y, mz, height, log_amounts, planted, np.ones(y.size, int), {}, {}, {})


def _spectrum(mz: Floats, centers: Floats, widths: Floats, heights: Floats, skew: float) -> Floats:
    """Each peak is a sharp core and a broader shoulder to its right."""
    near = (np.searchsorted(mz, centers)[:, None] + np.arange(-60, 90)).clip(0, mz.size - 1)
    offset = (mz[near] - centers[:, None]) / widths[:, None]
    offset /= 1 + skew * np.sign(offset)
    shape = 0.5 ** ((2 * offset) ** 2) + 0.2 * 0.5 ** ((offset - 0.5) ** 2)
    return np.bincount(near.ravel(), (heights[:, None] * shape).ravel(), mz.size)


def write_bruker(folder: Path, root: Floats, counts: Floats, time: str = "") -> None:
    """`root` holds evenly spaced roots of m/z."""
    step = (root[-1] - root[0]) / (root.size - 1)
    values = {"TD": root.size, "DELAY": 1000 * root[0], "DW": 1000 * step, "ML1": 1e6, "ML2": 0, "ML3": 0, "BYTORDA": 0}
    values |= {"AQ_DATE": f"<{time}>"} if time else {}
    folder.mkdir(parents=True)
    (folder / "acqu").write_text("".join(f"##${key}= {value}\n" for key, value in values.items()))
    (folder / "fid").write_bytes(np.rint(counts).astype("<i4").tobytes())


def write_spectra(draft: Draft, folder: Path, rng: Generator) -> Path:
    amounts, sheet = draft.spot_amounts(rng), draft.sheet()
    own_width = draft.mz / RESOLUTION * rng.lognormal(0, 0.08, PROTEINS)
    usual = {"width": 1, "points": POINTS, "shift": 0, "noise": 1, "background": 1, "ceiling": 1e12, "gain": 1}
    usual |= {"skew": 0, "focus": 0, "knee": 1}
    sheet["file"] = [f"{name:x}" for name in rng.choice(2**40, len(sheet), replace=False)]
    times = sheet.pop("time") if "time" in sheet else [""] * len(sheet)
    knobs = np.hstack([draft.knob(name, value) for name, value in usual.items()])
    for file, time, heights, (width, points, shift, noise, background, ceiling, gain, skew, focus, knee) in zip(
        sheet["file"], times, amounts, knobs, strict=True
    ):
        root = np.linspace(*np.sqrt(MZ_RANGE), int(points))
        centers = draft.mz * (1 + 1e-6 * (shift + rng.normal(0, 200)) * (1 + 0.3 * np.log(draft.mz / 4200)))
        width = width * rng.lognormal(0, 0.02) * (draft.mz / 4200) ** focus
        signal = _spectrum(root**2, centers, own_width * width, heights / width, skew)
        signal += gain * background * rng.lognormal(0, 0.15) * (60 + 900 * np.exp(-(root**2 - MZ_RANGE[0]) / 1500))
        signal += noise * np.sqrt(signal) * rng.normal(size=root.size)
        write_bruker(folder / file, root, 10 * signal / (1 + np.abs(signal / ceiling) ** knee) ** (1 / knee), time)
    sheet.to_csv(folder / "samples.csv", index=False)
    return folder / "samples.csv"


def write_table(draft: Draft, folder: Path, rng: Generator) -> Path:
    amounts = draft.spot_amounts(rng)
    amounts[amounts.argsort(axis=0).argsort(axis=0) < len(amounts) * draft.knob("lowest", 0)] = np.nan
    limit = draft.knob("limit", 0) * (draft.mz / 4200) ** draft.knob("limit_power", 0)
    amounts[(rng.random(amounts.shape) < draft.knob("empty", 0)) | (amounts < limit)] = np.nan
    values = np.log2(amounts) if "logged" in draft.knobs else amounts
    table = pd.concat([draft.sheet(), pd.DataFrame(values.round(3), columns=draft.mz.round(2))], axis=1)
    table.to_csv(folder / "samples.csv", index=False)
    return folder / "samples.csv"
