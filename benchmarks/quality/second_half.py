"""The figures of docs/validation.md: python -m benchmarks.quality.second_half PART."""

import argparse
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd

import msfeat
from benchmarks.traps.lab import MZ_RANGE, POINTS, Draft, draft_study, write_bruker, write_spectra
from msfeat.arrays import Floats
from msfeat.io.spectra.reader import read
from msfeat.study.design import Design
from msfeat.validation.settings import ValidationSettings
from msfeat.workflow.stages import sample_size
from msfeat.workflow.validate import Validation

RECIPE = msfeat.Recipe(validation=ValidationSettings(repeats=1, permutations=39, subsamples=2))
TRAINING, NEW, POOL = 60, 100, 1200
# Subjects of a discovery, its markers, and their effect in SD.
STUDIES = ((40, 5, 1.1), (80, 5, 0.6), (80, 5, 0.9), (80, 12, 0.6), (160, 5, 0.45), (160, 5, 0.7))
Tally = Iterator[tuple[str, pd.DataFrame]]


def _run(sheet: Path | pd.DataFrame, panel_size: int | None = None) -> msfeat.Result:
    return msfeat.run(sheet, recipe=RECIPE, panel_size=panel_size, jobs=1)


def _scored(run: msfeat.Result, table: pd.DataFrame, panel: bool = False) -> pd.DataFrame:
    """A table that is refused whole has no subject scored."""
    try:
        return run.predict(table, panel=panel, jobs=1)
    except msfeat.InputError as error:
        refused = pd.DataFrame({"status": str(error)}, table.get("subject", table.index).unique())
        refused.attrs["notes"] = []
        return refused


def _as_assay(run: msfeat.Result, table: pd.DataFrame) -> pd.DataFrame:
    masses = pd.to_numeric(pd.Series(table.columns), errors="coerce").to_numpy()
    own = np.abs(masses[:, None] - run.panel.mz.to_numpy()).min(axis=1) < 0.06
    return _scored(run, table.loc[:, own | np.isnan(masses)], panel=True)


def _draft(subjects: int, markers: int, effect_sd: float, seed: int) -> Draft:
    return draft_study(np.arange(subjects) % 2, markers, effect_sd, np.random.default_rng(seed))


def _table(draft: Draft, amounts: Floats) -> pd.DataFrame:
    return draft.sheet().join(pd.DataFrame(amounts.round(3), columns=draft.mz.round(2)))


def _tables(seed: int) -> Tally:
    draft, rng = _draft(TRAINING + NEW, 5, 1.2, seed), np.random.default_rng((seed, 1))
    x = draft.spot_amounts(rng)
    emptied = np.where(np.isin(np.arange(x.shape[1]), draft.markers), np.nan, x)
    scales = ("linear", np.array, np.log2, np.sqrt), ("log2", np.log2, np.array, np.log10)
    for scale, form, other, power in scales:
        run = _run(_table(draft, form(x))[:TRAINING], panel_size=3)
        inputs = {"ordinary": form(x), "times 100": form(100 * x), "the other scale": other(x)}
        inputs |= {"roots or log10": power(x), "empty markers": form(emptied)}
        inputs |= {"uniform noise": rng.uniform(form(x).min(), form(x).max(), x.shape)}
        for name, values in inputs.items():
            table = _table(draft, values)[TRAINING:]
            yield f"{scale} table, {name}", _scored(run, table)
            yield f"{scale} assay, {name}", _as_assay(run, table)


def _spectra(seed: int, folder: Path) -> Tally:
    rng, root = np.random.default_rng((seed, 2)), np.linspace(*np.sqrt(MZ_RANGE), POINTS)
    sheet = pd.read_csv(write_spectra(_draft(TRAINING + NEW, 5, 1.2, seed), folder, rng), dtype=str)
    sheet["file"] = [folder / name for name in sheet.file]
    run, new = _run(sheet[:TRAINING]), [read(file)[0].intensity for file in sheet.file[TRAINING : TRAINING + 20]]
    yield "spectra, ordinary", run.predict(sheet[TRAINING:], jobs=1)
    matrix = sum(30_000 * np.exp(-(((root**2 - mz) / 4) ** 2)) for mz in rng.uniform(2050, 2600, 4))
    wrong = {
        "uniform noise": [rng.uniform(0, one.max(), POINTS) for one in new],
        "a blank with four peaks": [rng.poisson(600 + matrix) for _ in new],
        "zero above m/z 2,800": [one * (root**2 < 2800) for one in new],
    }
    for number, (name, spectra) in enumerate(wrong.items()):
        for i, counts in enumerate(spectra):
            write_bruker(folder / f"wrong{number}" / str(i), root, counts)
        yield f"spectra, {name}", run.predict(folder / f"wrong{number}", jobs=1)
    other = write_spectra(_draft(20, 0, 0, seed + 1000), folder / "other", rng)
    yield "spectra, other proteins", run.predict(other, jobs=1)


def guard(seeds: range, folder: Path) -> Tally:
    for seed in seeds:
        yield from _tables(seed)
        yield from _spectra(seed, folder / str(seed))


def _sheet(name: str) -> pd.DataFrame:
    path = Path(os.environ["MSFEAT_TEST_DATA"]) / "cohorts" / name
    sheet = pd.read_csv(path)
    return sheet.assign(file=[path.parent / file for file in sheet.file]) if sheet.shape[1] < 10 else sheet


def cohorts(seeds: range, folder: Path) -> Tally:
    glycans, rng = _run(_sheet("glycans/train.csv")), np.random.default_rng(seeds[0])
    yield "glycans, unseen plates", glycans.predict(_sheet("glycans/test.csv"), jobs=1)
    amounts = msfeat.validate(glycans, _sheet("glycans/test.csv"), jobs=1).table("subject_amounts")
    yield "glycans, unseen plates, as an assay", _as_assay(glycans, amounts)
    for name in ("covid_peaks", "prostate_peaks"):
        table = _sheet(f"{name}/table.csv.gz")
        left = table.get("subject", table.index.to_series()).factorize()[0] % 3 == 0
        run, roots = _run(table[~left], panel_size=3), table.filter(regex=r"^[\d.]+$").clip(0) ** 0.5
        for form, new in (("held out", table[left]), ("roots", table.assign(**roots)[left])):
            yield f"{name}, {form}", _scored(run, new)
            yield f"{name}, {form}, as an assay", _as_assay(run, new)
    covid = _sheet("covid_peaks/table.csv.gz")
    for _, own in covid.groupby("batch"):
        yield "covid_peaks, unseen sites", _scored(_run(covid.drop(own.index)), own)
    for i in range(20):
        peaks = np.column_stack([np.sort(rng.uniform(1000, 4000, 250)), rng.lognormal(6, 1.5, 250)])
        np.savetxt(folder / f"{i}.txt", peaks)
    yield "glycans, unrelated peak lists", glycans.predict(sorted(folder.glob("*.txt")), jobs=1)
    copepods = _sheet("copepods/samples.csv.gz")
    yield "copepods, unknown species", _scored(_run(copepods), _sheet("copepods/unknown.csv.gz"))
    for fold in range(4):
        left = copepods.index % 4 == fold
        yield "copepods, held out", _run(copepods[~left]).predict(copepods[left], jobs=1)
    species = _sheet("species/samples.csv")
    for name, own in species.groupby("label"):
        yield f"bacteria, {name} left out", _run(species.drop(own.index)).predict(own, jobs=1)
    sepsis = _sheet("sepsis/samples.csv").query("label != 'IS'")
    yield "sepsis, later dates", _run(sepsis.query("batch < '2018'")).predict(sepsis.query("batch > '2018'"), jobs=1)


def reports(output: Path) -> pd.DataFrame:
    """The validations of public cohorts, each written to a folder of its name."""
    sepsis = _sheet("sepsis/samples.csv").query("label != 'IS'")
    splits = {
        "glycans": (_sheet("glycans/train.csv"), _sheet("glycans/test.csv")),
        "sepsis": (sepsis.query("batch < '2018'"), sepsis.query("batch > '2018'")),
    }
    shown = ["verdict", "reason", "subjects", "auc", "auc_low", "auc_high", "calibration_slope", "adjusted_for"]
    shown += ["discovery_verdict", "discovery", "markers", "replicated", "shift_sd"]
    found = {
        name: msfeat.validate(msfeat.run(old, jobs=1), new, output / name, jobs=1).summary
        for name, (old, new) in splits.items()
    }
    return pd.DataFrame(found).loc[shown]


def _validations(subjects: int, markers: int, effect_sd: float, seed: int) -> dict[str, float]:
    """One discovery, and validations of the advised sizes. A further one has lost every other marker."""
    draft, null = (_draft(subjects + POOL, markers, effect, seed) for effect in (effect_sd, 0))
    gone = draft.markers[::2]
    faded = replace(
        draft, log_amounts=np.where(np.isin(np.arange(draft.mz.size), gone), null.log_amounts, draft.log_amounts)
    )
    table, without = (_table(one, one.spot_amounts(np.random.default_rng((seed, 1)))) for one in (draft, faded))
    run = _run(table[:subjects])
    a, y = run.analysis, run.analysis.overview.subjects["y"]
    given = a.markers, a.performance, Design(a.outcome, y, np.zeros(subjects, int))
    sizes = sample_size.advise_sample_size(*given)[1]
    with patch.object(sample_size, "_posterior", lambda z: (np.tile([0, 1], (z.size, 1)), np.abs(z)[:, None], 0)):
        at_face_value = sample_size.advise_sample_size(*given)[1]["for_markers"]
    row: dict[str, float] = {}

    def validated(sheet: pd.DataFrame, size: float) -> Validation:
        return msfeat.validate(run, sheet[subjects : subjects + int(size)], jobs=1)

    if size := sizes["for_markers"]:
        found = validated(table, size).markers
        real = found.mz.isin(draft.mz[draft.markers].round(2))
        row |= {"marker size": size, "promised": sizes["expected_replicated"], "replicated": found.replicated.sum()}
        row |= {"real": real.sum(), "real, replicated": found.replicated[real].sum()}
        row |= {"at face value": validated(table, at_face_value or POOL).markers.replicated[real].sum()}
        found = validated(without, NEW).markers
        absent = ~found.mz.isin(draft.mz[draft.markers[1::2]].round(2))
        row |= {"absent": absent.sum(), "absent, replicated": found.replicated[absent].sum()}
    if size := sizes["for_model"]:
        row |= {"model size": size, "models": 1, "confirmed": validated(table, size).verdict == "signal"}
        summary = validated(table, sizes["for_precision"] or POOL).summary
        row |= {"half-width": (summary["auc_high"] - summary["auc_low"]) / 2}
    return row


def validations(seeds: range) -> pd.DataFrame:
    rows = [
        {"study": str(study)} | _validations(*study, 100 * seed + i)
        for i, study in enumerate(STUDIES)
        for seed in seeds
    ]
    frame = pd.DataFrame(rows).set_index("study").astype(float)
    how = dict.fromkeys(frame, "sum") | dict.fromkeys(("marker size", "model size", "half-width"), "median")
    return pd.concat([frame.groupby("study", sort=False).agg(how), frame.agg(how).to_frame("all").T]).round(3)


def _counted(tally: Tally) -> pd.DataFrame:
    rows = (
        (name, len(found), (found.status == "ok").sum(), 1, any("has shifted" in note for note in found.attrs["notes"]))
        for name, found in tally
    )
    return (
        pd.DataFrame(rows, columns=["input", "subjects", "scored", "cohorts", "shifted"])
        .groupby("input", sort=False)
        .sum()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["guard", "cohorts", "reports", "validations"])
    parser.add_argument("--studies", type=int, default=10, help="simulated studies of each kind")
    parser.add_argument("--first-seed", type=int, default=1000, help="lower seeds are for development")
    parser.add_argument("--output", type=Path, help="where to keep the reports")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.studies)
    with TemporaryDirectory() as folder:
        parts: dict[str, Callable[[], pd.DataFrame]] = {
            "guard": lambda: _counted(guard(seeds, Path(folder))),
            "cohorts": lambda: _counted(cohorts(seeds, Path(folder))),
            "reports": lambda: reports(options.output or Path(folder)),
            "validations": lambda: validations(seeds),
        }
        table = parts[options.part]()
    print(table.to_string())


if __name__ == "__main__":
    main()
