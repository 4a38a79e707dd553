"""The sources of test studies: simulated in two ways, planted in real spectra, and real as they are."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from benchmarks.quality.planted import LOWEST_MZ, load_background, write_planted, write_study
from benchmarks.quality.second_family import POINTS, write_second_family
from msfeat.simulate import SimulationSettings, Truth, simulate_cohort
from msfeat.simulate.write import write_cohort

DATA_VARIABLE = "MSFEAT_TEST_DATA"


@dataclass(frozen=True)
class Study:
    """One study on disk. `peer_sheet` is `sheet` unless the peer needs its spectra trimmed first."""

    sheet: Path
    peer_sheet: Path
    new_sheet: Path | None = None
    truth: Truth | None = None


def public_sheet(name: str) -> Path:
    return Path(os.environ[DATA_VARIABLE]).resolve() / "cohorts" / name


@dataclass(frozen=True)
class Simulated:
    """The seed in `settings` is added to each cohort's, so that scenarios share no random numbers."""

    settings: SimulationSettings

    def write(self, folder: Path, seed: int) -> Study:
        cohort = simulate_cohort(replace(self.settings, seed=self.settings.seed + seed))
        write_cohort(folder, cohort, compress=False)
        new_sheet = folder / "new_samples.csv" if cohort.new_subjects else None
        return Study(folder / "samples.csv", folder / "samples.csv", new_sheet, cohort.truth)

    def describe(self) -> str:
        s = self.settings
        parts = {
            f"{s.subjects} subjects x {s.replicates} spectra of {s.channels:,} channels": True,
            f"{s.markers} markers of {s.effect_sd} SD" if s.markers else "no marker": True,
            "peaks with exponential tails": s.peak_shape == "exponential",
            "proteins correlated in blocks": s.correlation == "blocks",
            f"classes {s.class_shift_ppm:.0f} ppm apart": s.class_shift_ppm,
            f"{s.sites} sites, set by the class for {s.site_tracks_class:.0%} of subjects": s.sites > 1,
            f"{s.new_subjects} new subjects": s.new_subjects,
        }
        return ", ".join(text for text, applies in parts.items() if applies)


@dataclass(frozen=True)
class SecondFamily:
    subjects: int = 100
    markers: int = 6

    def write(self, folder: Path, seed: int) -> Study:
        truth = write_second_family(folder, self.subjects, self.markers, seed)
        return Study(folder / "samples.csv", folder / "samples.csv", truth=truth)

    def describe(self) -> str:
        markers = f"{self.markers} markers of about 1 SD" if self.markers else "no marker"
        return f"second family: {self.subjects} subjects x 2 spectra of {POINTS:,} channels, {markers}"


@dataclass(frozen=True)
class Planted:
    """Unless `whole`, one peak rises alone, even if it is a charge state of a molecule whose others do not."""

    sheet: str
    markers: int = 5
    effect_sd: float = 0.9
    whole: bool = True

    def write(self, folder: Path, seed: int) -> Study:
        truth = write_planted(folder, public_sheet(self.sheet), self.markers, self.effect_sd, self.whole, seed)
        return Study(folder / "samples.csv", folder / "samples.csv", truth=truth)

    def describe(self) -> str:
        raised = f"{self.markers} {'molecules' if self.whole else 'peaks'} raised by {self.effect_sd} SD"
        return f"{self.sheet} from m/z {LOWEST_MZ:,.0f}, random labels, {raised if self.markers else 'no marker'}"


@dataclass(frozen=True)
class Real:
    """A public study, or some of its classes. `ion_pair` names two m/z known to be one molecule."""

    sheet: str
    classes: tuple[str, ...] = ()
    without_batch: bool = False
    trim_for_peer: bool = False
    ion_pair: tuple[float, ...] = ()

    def write(self, folder: Path, seed: int) -> Study:
        sheet = public_sheet(self.sheet)
        if self.classes or self.without_batch:
            sheet = self._write_subset(sheet, folder / "subset.csv")
        if not self.trim_for_peer:
            return Study(sheet, sheet)
        background = load_background(sheet)
        write_study(folder, background.sheet, background.mz, background.raw)
        return Study(sheet, folder / "samples.csv")

    def _write_subset(self, source: Path, target: Path) -> Path:
        rows = pd.read_csv(source, dtype=str)
        if self.classes:
            rows = rows[rows["label"].isin(self.classes)]
        if "file" in rows:
            rows = rows.assign(file=[source.parent / file for file in rows["file"]])
        rows.drop(columns=["batch"] if self.without_batch else []).to_csv(target, index=False)
        return target

    def describe(self) -> str:
        parts = [
            self.sheet,
            " against ".join(self.classes),
            "batch column removed" if self.without_batch else "",
            f"the peer from m/z {LOWEST_MZ:,.0f}" if self.trim_for_peer else "",
        ]
        return ", ".join(filter(None, parts))
