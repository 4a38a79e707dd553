"""Simulated studies in each file format, written once and reused."""

import csv
import shutil
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from msfeat.io.output.mzml import write_mzml
from msfeat.parallel.workers import open_workers
from msfeat.simulate import SimulationSettings, simulate_cohort

SEED = 500
REPLICATES = 2


@dataclass(frozen=True)
class Sizes:
    """Numbers of spectra, and the channels of each."""

    tiny: int = 20
    small: int = 200
    large: int = 1000
    channels: int = 42_388
    archive: int = 100_000
    archive_channels: int = 20_000


QUICK = Sizes(tiny=20, small=40, large=200, channels=4000, archive=400, archive_channels=4000)


def write_text(path, spectrum):
    lines = map("{:.4f}\t{:.0f}\n".format, spectrum.mz.tolist(), spectrum.intensity.tolist())
    path.write_text("".join(lines))


def write_bruker(path, spectrum):
    """The simulator's √(m/z) rises evenly. With ML1 = 10⁶, the flight time is 1,000 ns times that root."""
    first_ns, last_ns = 1000 * np.sqrt(spectrum.mz[[0, -1]])
    dwell_ns = (last_ns - first_ns) / (spectrum.mz.size - 1)
    fields = {"TD": spectrum.mz.size, "DELAY": first_ns, "DW": dwell_ns, "ML1": 1e6, "ML2": 0, "ML3": 0}
    path.parent.mkdir()
    path.with_name("acqu").write_text("".join(f"##${k}= {v}\n" for k, v in (fields | {"BYTORDA": 0}).items()))
    spectrum.intensity.round().astype("<i4").tofile(path)


FORMATS = {"mzML": ("{}.mzML", write_mzml), "Bruker": ("{}/fid", write_bruker), "text": ("{}.txt", write_text)}


def _write_subject(folder, kind, cohort, subject):
    """Write a subject's spectra, and return their rows of the sheet."""
    pattern, write = FORMATS[kind]
    spectra = {f"spectra/{pattern.format(spectrum.id)}": spectrum for spectrum in cohort.spectra(subject)}
    for file, spectrum in spectra.items():
        write(folder / file, spectrum)
    return [(file, subject.id, subject.label) for file in spectra]


def _write_sheet(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("file", "subject", "label"), *rows])


def read_sheet(sheet):
    with sheet.open(newline="") as file:
        return list(csv.reader(file))[1:]


def files_of(sheet):
    return [sheet.parent / row[0] for row in read_sheet(sheet)]


def part_of(sheet, skipped, count):
    """A sheet of up to `count` rows after the first few."""
    part = sheet.with_name(f"after-{skipped}-{count}.csv")
    _write_sheet(part, read_sheet(sheet)[skipped:][:count])
    return part


@dataclass(frozen=True)
class Inputs:
    """A smaller study is the start of a larger one, and every format holds the same spectra."""

    folder: Path
    sizes: Sizes

    def sheet(self, count, kind="mzML", channels=None):
        written = self.sizes.large if kind == "mzML" else self.sizes.small
        return self._sheet(count, kind, channels or self.sizes.channels, written, self.sizes.large)

    def archive_sheet(self, count):
        """As in a hospital's archive, every spectrum is another subject's."""
        sizes = self.sizes
        return self._sheet(count, "Bruker", sizes.archive_channels, sizes.archive, sizes.archive, replicates=1)

    def prepare(self):
        """Write all but the archive."""
        for kind in FORMATS:
            self.sheet(self.sizes.small, kind)
        self.sheet(self.sizes.large)
        self.sheet(self.sizes.small, "Bruker", 10 * self.sizes.channels)

    def _sheet(self, count, kind, channels, written, population, replicates=REPLICATES):
        folder = self.folder / f"{kind}-{written}x{channels}"
        whole, part = folder / f"samples-{written}.csv", folder / f"samples-{count}.csv"
        if not whole.exists():
            shutil.rmtree(folder, ignore_errors=True)
            (folder / "spectra").mkdir(parents=True)
            settings = SimulationSettings(population // replicates, replicates, channels, seed=SEED)
            cohort = simulate_cohort(settings)
            write = partial(_write_subject, folder, kind, cohort)
            with open_workers() as workers:
                _write_sheet(whole, chain.from_iterable(workers.map(write, cohort.subjects[: written // replicates])))
        if not part.exists():
            _write_sheet(part, read_sheet(whole)[:count])
        return part
