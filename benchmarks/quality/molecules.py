"""The figures of docs/molecules.md: python -m benchmarks.quality.molecules [--cohorts N] [--first-seed N]."""

import argparse
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks.quality.reflectron import SPACING_DA, Reflectron
from benchmarks.quality.studies import DATA_VARIABLE
from msfeat.arrays import Bools, Floats, Ints
from msfeat.biomarkers.identity import identify
from msfeat.dictionary.calibrants import match_calibrants
from msfeat.dictionary.dictionary import Dictionary, learn_dictionary
from msfeat.dictionary.masses import weigh
from msfeat.dictionary.scale import unchecked_scale
from msfeat.io.sheets.sheet import read_study
from msfeat.io.spectra.reader import read_sample
from msfeat.parallel.workers import Workers
from msfeat.preprocess.cohort import learn_plan
from msfeat.preprocess.settings import PreprocessSettings
from msfeat.simulate import SimulationSettings, simulate_cohort
from msfeat.study.spectrum import PROTON_DA, Spectrum

Figures = Iterator[tuple[str, Bools | Sequence[bool]]]
CALIBRANTS = 5


def dictionary_of(spectra: Sequence[Spectrum]) -> tuple[Dictionary, Floats, Floats, Floats]:
    """The dictionary, its amounts, and the mean spectrum's m/z and height."""
    plan = learn_plan(spectra[:32], PreprocessSettings(), [])
    signal = np.array([plan.process(one).signal for one in spectra])
    dictionary = learn_dictionary(signal, plan, Workers())
    return dictionary, dictionary.measure(signal)[0], plan.signal_mz, signal.mean(axis=0)


def distorted(mz: Floats, span: Sequence[float], ppm: float, bend: Floats) -> Floats:
    """An error of that size in the middle of the span, with a slope and a bend in m/z of up to a quarter of it."""
    place = np.interp(mz, span, (-1, 1))
    return mz * (1 + 1e-6 * ppm * (1 + 0.25 * bend[0] * place + 0.25 * bend[1] * place**2))


def peak_at(dictionary: Dictionary, mz: Floats) -> Ints:
    """The highest peak within half a width of each m/z, or -1."""
    close = np.abs(mz[..., None] - dictionary.peaks.mz) < 0.5 * dictionary.peaks.width_da
    return np.where(close.any(axis=-1), (close * dictionary.height).argmax(axis=-1), -1)


def calibration(
    kind: str, dictionary: Dictionary, true: Floats, seen: Floats, height: Floats, limit_ppm: float
) -> Figures:
    """The calibrants are the tallest molecule of each fifth. The others count if they are a main ion."""
    chosen = [part[height[part].argmax()] for part in np.array_split(np.argsort(true), CALIBRANTS)]
    prior = unchecked_scale(dictionary.peaks)
    match = match_calibrants(true[chosen], dictionary, prior)
    yield f"{kind}: calibration accepted", [match.convincing]
    wrong = true[chosen] * (1 + 0.02 * np.cos(true[chosen]))
    yield f"{kind}: five absent calibrants accepted", [match_calibrants(wrong, dictionary, prior).convincing]
    peak = peak_at(dictionary, seen)
    other = np.isin(peak, dictionary.main) & ~np.isin(np.arange(true.size), chosen)
    peak, mass = peak[other], true[other] - PROTON_DA
    for name, scale in (("uncalibrated", None), ("calibrated", match.scale)):
        masses = weigh(replace(dictionary, calibration=scale))
        error = np.abs(masses.mass_da[peak] / mass - 1)
        yield f"{kind}: {name} masses within their stated error", error <= masses.error[peak]
    yield f"{kind}: calibrated masses within {limit_ppm:g} ppm", error <= 1e-6 * limit_ppm
    tall = height[other] > np.median(height[other])
    yield f"{kind}: the same, for the taller half", error[tall] <= 1e-6 * limit_ppm


def _merged(molecule: Ints) -> Bools:
    return (np.bincount(molecule + 1)[molecule + 1] > 1) & (molecule >= 0)


def reflectron(rng: Generator) -> Figures:
    """Twelve spectra of 100 molecules, 400 ppm off. An envelope is its isotopes above a tenth of its top."""
    truth, error = Reflectron.random(100, rng), (rng.choice([-400, 400]), rng.uniform(-1, 1, 2))
    spectra = [replace(one, mz=distorted(one.mz, truth.mz_range, *error)) for one in truth.spectra(12, rng)]
    dictionary, amounts = dictionary_of(spectra)[:2]
    seen = distorted(truth.isotope_mz, truth.mz_range, *error)
    peak = peak_at(dictionary, seen)
    molecule = np.where(peak < 0, -1, dictionary.molecule[peak])
    # A peak can be listed once only, so one that two molecules share counts for neither.
    shared = np.abs(seen[..., None] / seen.ravel() - 1) < 1 / truth.resolution
    share = truth.heights / (shared @ truth.heights.ravel()).clip(1e-9)
    counted = (share > 0.75) & (truth.heights > 0.1 * truth.heights.max(axis=1, keepdims=True))
    first = (peak[:, 0] >= 0) & (dictionary.main[molecule[:, 0]] == peak[:, 0])
    yield (
        "reflectron: whole, with the right first isotope",
        first & ((molecule == molecule[:, :1]) | ~counted).all(axis=1),
    )
    # A molecule that makes up under half of its first peak is buried: that peak is rightly another's.
    buried = share[:, 0] <= 0.5
    yield "reflectron: merged with another molecule", _merged(molecule[~buried, 0])
    yield "reflectron: buried, and not listed", buried & ~first
    yield "reflectron: named by chance", identify(dictionary, amounts).columns["known_as"] != ""
    yield from calibration("reflectron", dictionary, truth.mz, seen[:, 0], truth.heights[:, 0], 20)


def linear(rng: Generator) -> Figures:
    """Forty spectra of the project's serum, 2,000 ppm off."""
    correlation = str(rng.choice(["factors", "blocks"]))
    seed, error = int(rng.integers(2**31)), (rng.choice([-2000, 2000]), rng.uniform(-1, 1, 2))
    cohort = simulate_cohort(SimulationSettings(subjects=40, replicates=1, seed=seed, correlation=correlation))
    spectra, span = [cohort.spectra(subject)[0] for subject in cohort.subjects], (1000, 10000)
    dictionary, amounts = dictionary_of([replace(one, mz=distorted(one.mz, span, *error)) for one in spectra])[:2]
    true, height = np.array([(protein.mz, protein.height) for protein in cohort.truth.proteins]).T
    seen = distorted(true, span, *error)
    peak = peak_at(dictionary, seen)
    # A protein under another's ion is beyond any grouping, and has no center of its own.
    ions, widths = (
        np.concatenate([getattr(one, name) for one in cohort.truth.proteins]) for name in ("ions_mz", "ions_fwhm_da")
    )
    alone = (peak >= 0) & (np.count_nonzero(np.abs(true[:, None] - ions) < 0.75 * widths, axis=1) == 1)
    yield "linear: merged with another molecule", _merged(dictionary.molecule[peak[alone]])
    yield "linear: named by chance", identify(dictionary, amounts).columns["known_as"] != ""
    yield from calibration("linear", dictionary, true[alone], seen[alone], height[alone], 150)


def microglia(folder: Path) -> Figures:
    """The 80 tallest apexes of the mean spectrum that are over 1.2 times as high as the place 1 Da below them."""
    study = read_study(folder / "cohorts" / "microglia" / "samples.csv")
    dictionary, _, mz, mean = dictionary_of([read_sample(row) for row in study.rows])
    tops = np.flatnonzero((mean > np.roll(mean, 1)) & (mean >= np.roll(mean, -1)))
    tops = tops[mean[tops] > 1.2 * np.interp(mz[tops] - SPACING_DA, mz, mean)]
    tall = mz[tops[np.argsort(-mean[tops])[:80]]]
    first, second = peak_at(dictionary, tall), peak_at(dictionary, tall + SPACING_DA)
    together = (second >= 0) & (dictionary.molecule[first] == dictionary.molecule[second])
    yield "microglia: tall peaks with the peak 1 Da above", together
    above, own = (np.interp(tall + shift, mz, mean) for shift in (SPACING_DA, 0))
    # Below m/z 900 an isotope is well under its first peak. A higher peak is another molecule.
    yield "microglia: the same, where that is under 0.7 as high", together[above < 0.7 * own]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=12, help="of each kind")
    parser.add_argument("--first-seed", type=int, default=1000, help="lower seeds are for development")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.cohorts)
    trials = [kind(np.random.default_rng(seed)) for kind in (reflectron, linear) for seed in seeds]
    if DATA_VARIABLE in os.environ:
        trials.append(microglia(Path(os.environ[DATA_VARIABLE])))
    figures: dict[str, list[bool]] = defaultdict(list)
    for name, outcomes in (figure for trial in trials for figure in trial):
        figures[name] += list(outcomes)
    for name, outcomes in figures.items():
        print(f"{name:60} {np.mean(outcomes):6.1%} of {len(outcomes)}")


if __name__ == "__main__":
    main()
