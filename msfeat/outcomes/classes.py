"""Two or more classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from msfeat.arrays import Bools, Floats, Ints
from msfeat.outcomes import curves
from msfeat.outcomes.base import Clear, Outcome, Values
from msfeat.outcomes.measures import (
    Estimate,
    Uncertainty,
    auc,
    auc_interval,
    effective_count,
    flat_measures,
    overlap_weights,
    proportion,
)
from msfeat.outcomes.platt import fit_platt, logistic
from msfeat.tables import Columns, TableRow, from_rows

MIN_CLASS_SUBJECTS = 8
# Among many classes: one subject to hold out, and one more for the inner folds to hold out.
LEAST_CLASS_SUBJECTS = 3
# A curve for each of many small classes is so uncertain that it spoils the choice among them. So more than this many
# classes of under so many subjects share one.
MANY_CLASSES, SMALL_CLASS_SUBJECTS = 12, 30


@dataclass(frozen=True)
class Classes(Outcome):
    """`y` indexes `classes`. Of two, the positive one comes last and is the one target; more have a target each."""

    classes: tuple[str, ...] = ()

    kind, measure, measure_name, chance = "classes", "auc", "AUC", 0.5
    losses = ("logistic", "square", "hinge")

    def parse(self, labels: Sequence[str]) -> Values:
        index = {name.casefold(): float(i) for i, name in enumerate(self.classes)}
        return np.array([index.get(label.casefold(), np.nan) for label in labels])

    @property
    def target_names(self) -> tuple[str, ...]:
        return self.classes[1:] if len(self.classes) == 2 else self.classes

    def targets(self, y: Values) -> Floats:
        return np.where(y == np.arange(len(self.classes))[-len(self.target_names) :, None], 1.0, -1.0)

    def _sizes(self, y: Values) -> Ints:
        return np.bincount(y.astype(int), minlength=len(self.classes))

    def groups(self, y: Values) -> tuple[Ints, list[str]]:
        return y.astype(int), list(self.classes)

    def fold_order(self, y: Values, batch: Floats, folds: int) -> tuple[Floats, ...]:
        return batch, y

    def most_folds(self, y: Values) -> int:
        return max(int(self._sizes(y).min()), 2)

    def shortfall(self, y: Values) -> str:
        """Several classes together need as many repeats as two of 8 have, and none counts for more than 8."""
        sizes = self._sizes(y)
        least = MIN_CLASS_SUBJECTS if sizes.size == 2 else LEAST_CLASS_SUBJECTS
        if sizes.min() < least:
            who = f"{sizes.min()} subject{'s' * int(sizes.min() != 1)} of class {self.classes[sizes.argmin()]}"
            return f"{who}, where {least} are needed"
        lacking = 2 * (MIN_CLASS_SUBJECTS - 1) - np.sum(sizes.clip(max=MIN_CLASS_SUBJECTS) - 1)
        who = f"{sizes.sum()} subjects in {sizes.size} classes"
        return f"{who}, where the smallest classes need {lacking} more" * bool(lacking > 0)

    def worth(self, y: Values) -> Floats:
        return len(y) * self.targets(y).var(axis=1) / 4

    def _weights(self, y: Values, clear: Clear) -> Floats:
        return overlap_weights(self.targets(y), clear)

    def calibrate(self, held_out: Floats, y: Values, clear: Clear) -> tuple[Floats, Floats, Floats]:
        targets, weights = self.targets(y)[:, None], self._weights(y, clear)[:, None]
        given = held_out, targets, weights / np.mean(weights**2, axis=-1, keepdims=True)
        shared = np.sum(targets[:, 0] > 0, axis=1) < SMALL_CLASS_SUBJECTS
        shared &= shared.sum() > MANY_CLASSES
        slope, offset = np.empty((2, *held_out.shape[:2]))
        if shared.any():
            slope[shared], offset[shared] = fit_platt(*(np.hstack(one[shared]) for one in given))
        if not shared.all():
            slope[~shared], offset[~shared] = fit_platt(*(one[~shared] for one in given))
        logit = slope[..., None] * held_out + offset[..., None]
        return slope, offset, np.mean(weights * np.logaddexp(0, -targets * logit), axis=(0, 2))

    def scores(self, calibrated: Floats) -> Floats:
        """Probabilities, which sum to 1 over several classes."""
        p = logistic(calibrated).clip(1e-300)
        return p if len(p) == 1 else p / p.sum(axis=0)

    def pooled(self, scores: Floats, y: Values, train: Bools) -> Floats:
        """Moves probabilities from the class shares of the training set to those of the whole study.

        Holding out more cases leaves fewer to train on, which lowers just their scores. Pooled over folds, that
        alone would put a useless model's AUC below one half.
        """
        odds = (self._sizes(y) + 0.5) / (self._sizes(y[train]) + 0.5)
        weighted = (np.vstack([1 - scores, scores]) if len(scores) == 1 else scores) * odds[:, None]
        return (weighted / weighted.sum(axis=0))[-len(scores) :]

    def threshold(self, y: Values) -> float:
        """For calibrated probabilities, the positive class's share maximizes sensitivity plus specificity."""
        return float(y.mean()) if len(self.classes) == 2 else np.nan

    def score_columns(self, scores: Floats, threshold: float) -> Columns:
        """Of several classes, `score` is the predicted one's probability."""
        predicted = np.where(np.isnan(scores[0]), "", np.array(self.classes)[_predicted(scores, threshold)])
        each = zip(self.classes, scores, strict=True) if len(scores) > 1 else ()
        return {"score": scores.max(axis=0), "predicted": predicted} | {f"score_{name}": row for name, row in each}

    def performance(self, scores: Floats, y: Values, clear: Clear = None, within: Ints | None = None) -> float:
        """The AUC, or its mean over each class against the rest."""
        each = zip(scores, self.targets(y) > 0, self._weights(y, clear), strict=True)
        areas = [auc(score, positive, within, weights) for score, positive, weights in each]
        return float(np.nanmean(areas)) if np.isfinite(areas).any() else np.nan

    def measures(
        self, scores: Floats, y: Values, threshold: float, doubt: Uncertainty, clear: Clear = None
    ) -> dict[str, Estimate]:
        weights, positive = self._weights(y, clear), self.targets(y) > 0
        sizes = np.array(
            [[effective_count(w[side]) for side in (own, ~own)] for w, own in zip(weights, positive, strict=True)]
        )
        predicted = _predicted(scores, threshold)
        among = {"accuracy": np.ones(len(y), bool)}
        if len(scores) == 1:
            among |= {
                "sensitivity": y == 1,
                "specificity": y == 0,
                "positive_predictive_value": predicted == 1,
                "negative_predictive_value": predicted == 0,
            }
        own = weights[np.minimum(y.astype(int), len(weights) - 1), np.arange(len(y))]
        shares = {name: proportion((predicted == y)[who], own[who], doubt.inflation) for name, who in among.items()}
        return {"auc": auc_interval(self.performance(scores, y, clear), sizes, doubt)} | shares

    def curves(
        self, scores: Floats, y: Values, threshold: float, doubt: Uncertainty, clear: Clear = None
    ) -> dict[str, Columns]:
        each = list(zip(scores, self.targets(y) > 0, self._weights(y, clear), self.target_names, strict=True))
        return {
            "roc": from_rows([row for one in each for row in curves.roc_rows(*one, doubt.inflation)]),
            "calibration": from_rows([row for one in each for row in curves.calibration_rows(*one)]),
            "confusion": curves.confusion(y.astype(int), _predicted(scores, threshold), self.classes),
        } | ({"classes": from_rows(self._each_class(scores, y, doubt, clear))} if len(scores) > 1 else {})

    def _each_class(self, scores: Floats, y: Values, doubt: Uncertainty, clear: Clear) -> list[TableRow]:
        """Of several classes, each one's AUC against the rest, and the share of it that is named correctly."""
        rows, right = [], scores.argmax(axis=0) == y
        for name, score, own, w in zip(self.classes, scores, self.targets(y) > 0, self._weights(y, clear), strict=True):
            sizes = np.array([[effective_count(w[side]) for side in (own, ~own)]])
            found = {
                "auc": auc_interval(auc(score, own, None, w), sizes, doubt),
                "sensitivity": proportion(right[own], w[own], doubt.inflation),
            }
            rows.append({"class": name, "subjects": int(own.sum())} | flat_measures(found))
        return rows

    def effect_unit(self, y: Values) -> float:
        return 2.0

    def higher_in(self, change: Floats, target: Ints) -> list[str]:
        if len(self.classes) == 2:
            return [self.classes[int(value > 0)] for value in change]
        return ["all but " * bool(value < 0) + self.classes[own] for value, own in zip(change, target, strict=True)]


def _predicted(scores: Floats, threshold: float) -> Ints:
    """Of two classes, the positive one from `threshold` up; of more, the most probable."""
    return (scores[0] >= threshold).astype(int) if len(scores) == 1 else scores.argmax(axis=0)
