"""`python -m benchmarks.traps.designs`: studies with real markers, in which the nuisance must not mislead."""

import argparse
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import msfeat
from benchmarks.traps.lab import PROTEINS, Draft, draft_study, write_spectra, write_table
from benchmarks.traps.trial import EFFECT_SD, MARKERS, RECIPE, audited, count, supported
from msfeat.workflow.stages.equalize import equalized


def _part(draft: Draft, subjects: slice) -> Draft:
    own = {name: getattr(draft, name)[subjects] for name in ("y", "log_amounts", "replicates")}
    return replace(draft, columns={name: values[subjects] for name, values in draft.columns.items()}, **own)


def sites(seed: int, folder: Path) -> dict[str, float]:
    """120 subjects from two sites, 85/15 by class; then 600 new ones, whose site says nothing of their class."""
    rng, y = np.random.default_rng(seed), np.arange(720) % 2
    draft = draft_study(y, 5, 0.9, rng)
    site = np.where(np.arange(720) < 120, np.where(np.arange(720) < 18, 1 - y, y), np.arange(720) // 2 % 2)
    effect = rng.normal(0, 0.5, PROTEINS) * (rng.random(PROTEINS) < 0.3)
    draft.log_amounts += site[:, None] * effect
    draft.columns["batch"] = site
    found = msfeat.run(write_table(_part(draft, slice(120)), folder, rng), seed=seed, jobs=1)
    new = pd.read_csv(write_table(_part(draft, slice(120, None)), folder, rng)).assign(subject=np.arange(600) + 1000)
    site_peaks = draft.mz[(np.abs(effect) > 0.3) & ~np.isin(np.arange(PROTEINS), draft.markers)].round(2)
    panel = found.table("molecules").query("in_panel").mz
    return {
        "sites 85/15: headline AUC": found.auc,
        "sites 85/15: AUC on new subjects": found.predict(new, jobs=1).attrs["validation"]["auc"],
        "sites 85/15: site peaks' share of the panel": panel.isin(site_peaks).mean(),
    }


def many_rise(seed: int, folder: Path) -> dict[str, float]:
    """Spectra of 100 subjects, in whose cases 30% of the proteins rise by 1.2 SD."""
    rng, y = np.random.default_rng(seed), np.arange(100) % 2
    draft, rising = draft_study(y, 0, 0, rng), rng.permutation(PROTEINS) < 0.3 * PROTEINS
    draft.log_amounts += 0.4 * y[:, None] * rising
    listed = msfeat.run(write_spectra(draft, folder, rng), recipe=RECIPE, jobs=1).candidates.query("supported")
    true = (np.abs(listed.mz.to_numpy()[:, None] / draft.mz[rising] - 1) < 0.0025).any(axis=1)
    return {"30% rise: found, of 21": true.sum(), "30% rise: false": (~true).sum()}


def randomized(seed: int, folder: Path) -> dict[str, float]:
    """Spectra of 8 against 8, measured in random order on two plates."""
    rng = np.random.default_rng(seed)
    draft = draft_study(np.arange(16) % 2, 0, 0, rng)
    draft.columns |= {"run_order": (order := rng.permutation(16)), "plate": order // 8}
    warnings = msfeat.check(write_spectra(draft, folder, rng), jobs=1).warnings
    return {"randomized 8 against 8: confounded": any("will be confounded" in text for text in warnings)}


def no_nuisance(seed: int, folder: Path) -> dict[str, float]:
    """30 against 30 in random order by two operators, as spectra or as a table with a detection limit.

    The same amounts are also tested with nothing removed or adjusted for.
    """
    rng = np.random.default_rng(seed)
    draft = draft_study(np.arange(60) % 2, MARKERS, EFFECT_SD, rng)
    draft.columns |= {"run_order": rng.permutation(60), "operator": rng.permutation(60) % 2}
    draft.knobs["limit"] = np.full(60, 100.0)
    with audited((write_spectra, write_table)[seed % 2](draft, folder, rng), seed) as (measured, layout, recipe):
        bare = replace(layout, design=replace(layout.design, nuisances=(), confounded=False), verdict=None)
        lists = supported(equalized(measured, layout), layout, recipe), supported(measured, bare, recipe)
    own, plain = (count(listed, measured.dictionary, draft.mz[draft.markers]) for listed in lists)
    return {
        "no nuisance: found, of 5": own["found"],
        "no nuisance: found if unadjusted": plain["found"],
        "no nuisance: finds lost": plain["found"] - own["found"],
        "no nuisance: false": own["false"],
    }


DESIGNS = {sites: 1, many_rise: 1, randomized: 4, no_nuisance: 8}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=20, help="and 4 times as many randomized, 8 without nuisance")
    parser.add_argument("--only", default="", help="part of a design's name")
    parser.add_argument("--first-seed", type=int, default=1000)
    given, rows = parser.parse_args(), []
    for design, times in DESIGNS.items():
        for seed in range(given.first_seed, given.first_seed + times * given.studies * (given.only in design.__name__)):
            with TemporaryDirectory() as folder:
                rows.append(design(seed, Path(folder)))
    print(pd.DataFrame(rows).astype(float).agg(["mean", "sem", "count"]).T.round(3).to_string())


if __name__ == "__main__":
    main()
