"""`python -m benchmarks.quality.survival`: the C-index on new subjects beside glmnet's Cox lasso, and null studies."""

import argparse
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import msfeat
from benchmarks.traps.lab import OWN_SD, draft_study
from benchmarks.traps.trial import RECIPE
from msfeat.outcomes.hazards import RiskSets
from msfeat.outcomes.survival import Survival

SUBJECTS, NEW_SUBJECTS, MARKERS = 150, 1000, 5
# Each marker's log hazard ratio per SD.
EFFECTS = (0.3, 0.6)


def cohort(seed: int, effect: float) -> tuple[pd.DataFrame, np.ndarray]:
    """A peak table with Weibull times, about 40% of them censored; and the markers' m/z."""
    rng, count = np.random.default_rng(seed), SUBJECTS + NEW_SUBJECTS
    draft = draft_study(np.zeros(count, int), MARKERS, 0, rng)
    log_hazard = draft.log_amounts[:, draft.markers] @ rng.choice([-effect, effect], MARKERS) / OWN_SD
    time, end = (rng.exponential(size=count) / np.exp(log_hazard)) ** 0.8, rng.uniform(0.05, 2.5, count)
    columns = {
        "subject": np.arange(count),
        "time": (24 * np.minimum(time, end)).round(1) + 0.1,
        "event": (time < end) * 1,
    }
    amounts = pd.DataFrame(draft.spot_amounts(rng).round(2), columns=draft.mz.round(2))
    return pd.concat([pd.DataFrame(columns), amounts], axis=1), draft.mz[draft.markers].round(2)


def c_index(score: np.ndarray, table: pd.DataFrame) -> float:
    return Survival().performance(np.asarray(score)[None], np.where(table.event, table.time, -table.time))


def _predict_the_time(listed: pd.DataFrame, new: pd.DataFrame) -> np.ndarray:
    """Which molecules have a hazard ratio on the listed side in new subjects, at p < 0.05."""
    logs = np.log(new.iloc[:, 3:])
    logs = logs.sub((logs - logs.median()).median(axis=1), axis=0)
    slope, error = RiskSets(np.where(new.event, new.time, -new.time)).fit(logs[listed.mz].to_numpy().T)
    return slope * np.sign(np.log(listed.hazard_ratio.to_numpy())) > 1.96 * error


def with_markers(seeds: range, work: Path) -> pd.DataFrame:
    rows, folders = [], []
    for effect, seed in ((effect, seed) for effect in EFFECTS for seed in seeds):
        table, markers = cohort(seed, effect)
        (folder := work / f"{effect}_{seed}").mkdir()
        table[:SUBJECTS].to_csv(folder / "train.csv", index=False)
        table[SUBJECTS:].to_csv(folder / "new.csv", index=False)
        found = msfeat.run(folder / "train.csv", jobs=1)
        new = c_index(found.predict(folder / "new.csv", jobs=1).score.fillna(0), table[SUBJECTS:])
        listed, s = found.candidates.query("supported"), found.summary
        true = listed.mz.isin(markers)
        covered = s["c_index_low"] <= new <= s["c_index_high"]
        rows.append(
            {
                "effect": effect,
                "msfeat": new,
                "held out": s["c_index"],
                "covered": covered,
                "found": true.sum(),
                # Not false: a protein that shares a factor with the markers also predicts the time.
                "others": (~true).sum(),
                "unconfirmed": (~true & ~_predict_the_time(listed, table[SUBJECTS:])).sum(),
            }
        )
        folders.append(folder)
    subprocess.run(["Rscript", Path(__file__).with_name("cox_glmnet.R"), *folders], check=True)
    peer = [c_index(np.loadtxt(one / "peer.txt"), pd.read_csv(one / "new.csv")) for one in folders]
    return pd.DataFrame(rows).assign(glmnet=peer, difference=lambda all: all.msfeat - all.glmnet)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=12, help="for each effect")
    parser.add_argument("--null", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=1000)
    given = parser.parse_args()
    with TemporaryDirectory() as work:
        rows = with_markers(range(given.first_seed, given.first_seed + given.studies), Path(work))
    print(rows.groupby("effect").agg(["mean", "sem"]).round(3).T.to_string())
    print(f"At most {rows.others.max()} others are listed in one study.")
    seeds = range(given.first_seed, given.first_seed + given.null)
    null = [msfeat.run(cohort(seed, 0)[0][:100], recipe=RECIPE, jobs=1).summary for seed in seeds]
    signal, listed = sum(s["verdict"] == "signal" for s in null), sum(s["supported"] > 0 for s in null)
    print(f"Of {len(null)} studies of 100 subjects without a marker, {signal} are signal and {listed} list a molecule.")


if __name__ == "__main__":
    main()
