"""The classifier and the panel: accuracy, calibration, intervals, and time with many classes.

python -m benchmarks.quality.classifiers simulated [STUDIES] | cohorts | classes [COUNT ...]
"""

import sys
import time
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.linear_model import LogisticRegression, RidgeClassifierCV
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import msfeat
from benchmarks.quality.studies import public_sheet
from msfeat.arrays import Floats, Ints
from msfeat.models.settings import ModelSettings
from msfeat.outcomes.classes import Classes
from msfeat.outcomes.measures import Uncertainty, auc
from msfeat.parallel.workers import Workers
from msfeat.study.design import Design
from msfeat.study.nuisances import Nuisance
from msfeat.validation.features import Features
from msfeat.validation.nested import Learner, Tuned, cross_validate, split, tune
from msfeat.validation.panel import PanelLearner
from msfeat.validation.panel_estimate import estimate_panel
from msfeat.validation.resampling import permutation_test
from msfeat.validation.settings import PanelSettings

FIRST_SEED, MOLECULES, NEW_SUBJECTS = 1000, 150, 4000
TWO = Classes(("control", "case"))


@dataclass(frozen=True)
class Population:
    """Log amounts with two shared factors. A `silent` share of the cases shows none of the markers."""

    subjects: int
    markers: int
    effect_sd: float
    silent: float = 0.0
    batch_subjects: int = 0
    loading: float = 0.5

    def draw(self, seed: int, count: int) -> tuple[Floats, Ints, Ints]:
        loadings = self.loading * np.random.default_rng(seed).normal(size=(2, MOLECULES))
        rng, y = np.random.default_rng((seed, count)), np.arange(count) % 2
        x = rng.normal(size=(count, 2)) @ loadings + rng.normal(size=(count, MOLECULES))
        shown = y * (rng.random(count) >= self.silent)
        x[:, : self.markers] += shown[:, None] * self.effect_sd * np.resize([1, -1], self.markers)
        batch = rng.permutation(count) // (self.batch_subjects or count)
        return x + 0.4 * bool(self.batch_subjects) * rng.normal(size=(batch.max() + 1, MOLECULES))[batch], y, batch


POPULATIONS = {
    "no marker": Population(100, 0, 0),
    "3 of 1 SD": Population(100, 3, 1.0),
    "3 of 1.5 SD, 40 subjects": Population(40, 3, 1.5),
    "3 of 1.2 SD, batches of 6": Population(96, 3, 1.2, batch_subjects=6),
    "3 of 1.4 SD, strong factors": Population(100, 3, 1.4, loading=0.8),
    "40 of 0.4 SD": Population(100, 40, 0.4),
    "3 of 2.2 SD": Population(100, 3, 2.2),
    "3 of 3 SD, 5% silent": Population(100, 3, 3.0, silent=0.05),
}


def slope(linear: Floats, y: Ints) -> float:
    """1 if the probabilities are right, and more if they are timid."""
    return float(LogisticRegression(C=1e6).fit((linear / linear.std())[:, None], y).coef_[0, 0] / linear.std())


def _linear(tuned: Tuned, x: Floats) -> Floats:
    return tuned.scorer.linear(tuned.expansion.apply(x) if tuned.expansion else x)[0]


def trial(population: Population, seed: int) -> dict[str, float]:
    (x, y, batch), (new, truth, _) = population.draw(seed, population.subjects), population.draw(seed, NEW_SUBJECTS)
    design = Design(TWO, y, batch, nuisances=(Nuisance("batch", x[:, :0], batch),) * bool(batch.any()))
    learner = Learner(replace(Features.plain(x), expand=True), design, ModelSettings(loss="square", density="auto"), 5)
    cv, everyone = cross_validate(learner, split(design, 5, 4, (seed,)), (seed,), Workers()), np.ones((1, y.size), bool)
    final, lasso = (tune(replace(learner, only=only), everyone, (seed,), Workers())[0] for only in (None, "sparse"))
    inflation = permutation_test(learner.for_test(), 99, (seed,), Workers()).inflation
    doubt = Uncertainty(inflation, float(np.var([design.performance(own) for own in cv.scores()], ddof=1)))
    found = TWO.measures(cv.scores().mean(axis=0), y, 0.5, doubt, design.clear)["auc"]
    every = np.arange(MOLECULES)
    wanted = PanelSettings(size=3 if population.markers == 3 else None, sensitivity=0.9)
    panel = estimate_panel(PanelLearner(x, x, every, every[:0], every, design, wanted), cv, final, inflation)
    full, short, claimed = _linear(final, new), panel.model.linear(new)[0], panel.measures["auc"]
    area, panel_area = auc(full, truth > 0), auc(short, truth > 0)
    return {
        "lasso": auc(_linear(lasso, new), truth > 0),
        "new": area,
        "held out": found.value,
        "covered": found.low <= area <= found.high,
        "width": found.high - found.low,
        "slope": slope(full, truth),
        "recovered": set(panel.model.columns) == {0, 1, 2},
        "panel new": panel_area,
        "panel held out": claimed.value,
        "panel covered": claimed.low <= panel_area <= claimed.high,
        "panel slope": slope(short, truth),
        "sensitivity": np.mean(short[truth > 0] >= logit(panel.model.cut_off)),
    }


def simulated(studies: int = 40) -> pd.DataFrame:
    """Means over the studies. `needed` is the width of an interval that would just hold 95% of normal errors."""
    rows = {}
    for name, population in POPULATIONS.items():
        found = pd.DataFrame(trial(population, FIRST_SEED + i) for i in range(studies))
        rows[name] = dict(found.mean(), needed=3.92 * np.sqrt(np.mean((found["held out"] - found["new"]) ** 2)))
    return pd.DataFrame(rows).T


COHORTS = {
    "mrsa": ("mrsa/train.csv.gz", "auc"),
    "copepods": ("copepods/samples.csv.gz", "accuracy"),
    "breast": ("breast/cancer_vs_control.csv", "auc"),
    "sepsis": ("sepsis/lps_vs_control.csv", "auc"),
    "pancreas": ("pancreas/table.csv.gz", "auc"),
    "glycans": ("glycans/samples.csv", "auc"),
    "covid": ("covid_peaks/table.csv.gz", "auc"),
    "prostate": ("prostate_peaks/table.csv.gz", "accuracy"),
    "milk": ("milk/table.csv.gz", "r2"),
}


def cohorts() -> pd.DataFrame:
    """Held out, but for mrsa on its authors' test set. `sparse` is the recipe's lasso alone."""
    rows: dict[str, dict[str, object]] = {}
    for name, (sheet, measure) in COHORTS.items():
        rows[name] = {"measure": measure}
        for density in ("sparse", "auto"):
            recipe = msfeat.Recipe(model=ModelSettings(loss="square", density=density))
            found = msfeat.run(public_sheet(sheet), recipe=recipe, jobs=1)
            new = found.predict(public_sheet("mrsa/test.csv.gz")).attrs["validation"] if name == "mrsa" else None
            rows[name] |= {density: (new or found.summary)[measure]}
        rows[name]["one repeat"] = np.mean(found.summary["repeats"])
        rows[name] |= {key: found.summary[key] for key in ("model", "unadjusted", "panel_performance", "panel_size")}
    return pd.DataFrame(rows).T


def strains(count: int, peaks: int = 400) -> pd.DataFrame:
    """A table of so many classes of 10 subjects. Each differs in a twentieth of the peaks."""
    rng, y = np.random.default_rng(count), np.repeat(np.arange(count), 10)
    means = 2 * rng.normal(size=(count, peaks)) * (rng.random((count, peaks)) < 0.05)
    mz = np.cumsum(rng.uniform(30, 60, peaks)).round(1) + 2000
    values = pd.DataFrame(1000 * np.exp(0.4 * (means[y] + rng.normal(size=(y.size, peaks)))), columns=mz)
    return pd.concat([pd.DataFrame({"label": [f"strain {i}" for i in y]}), values], axis=1)


def classes(*counts: int) -> pd.DataFrame:
    """Processor seconds of a run that writes nothing, and its accuracy beside scikit-learn's ridge."""
    rows = {}
    for count in counts or (12, 25, 50):
        table, started = strains(count), time.process_time()
        found = msfeat.run(table, jobs=1).summary
        rows[count] = {"seconds": time.process_time() - started, "model": found["model"], "accuracy": found["accuracy"]}
        ridge = make_pipeline(StandardScaler(), RidgeClassifierCV(np.logspace(0, 4, 9)))
        rows[count]["ridge"] = cross_val_score(ridge, np.log(table.iloc[:, 1:].to_numpy()), table["label"]).mean()
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    parts = {"simulated": simulated, "cohorts": cohorts, "classes": classes}
    if len(sys.argv) < 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    print(parts[sys.argv[1]](*map(int, sys.argv[2:])).to_string(float_format="{:.3f}".format))
