"""The frozen model: preprocessing, dictionary and classifier, for scoring new subjects."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from msfeat.arrays import Floats, Ints, group_means
from msfeat.dictionary.dictionary import Dictionary
from msfeat.outcomes.base import Outcome
from msfeat.preprocess.align import nearest
from msfeat.preprocess.blocks import Plan
from msfeat.saved.assay import Assay
from msfeat.saved.guard import Guard
from msfeat.validation.features import Expansion
from msfeat.validation.scorer import Panel, Scorer


@dataclass(frozen=True, eq=False)
class Drivers:
    """Subjects x the molecules that moved each one's score most, the strongest first; NaN where there is none.

    `push` is the change of the linear score (for classes, the log odds) from that of the mean training subject.
    Of several targets, it is the one that scores highest.
    """

    mz: Floats
    push: Floats


@dataclass(frozen=True, eq=False)
class Predictor:
    """A calibrated linear model on a subject's molecule levels or channels.

    `full` is the tuned model. `panel` is a `Panel`, or in the first release a sparser model of the same columns.
    `trained_on` holds a hash of each training spectrum, so that none passes for a new one. A panel has no `assay`
    if it needs the whole spectrum for its normalization.
    """

    plan: Plan
    dictionary: Dictionary
    source: str
    expansion: Expansion | None
    full: Scorer
    panel: Scorer
    outcome: Outcome
    threshold: float
    verdict: str
    trained_on: NDArray[np.str_]
    averaged: Literal["levels", "amounts"] = "levels"
    guard: Guard | None = None
    assay: Assay | None = None

    def _inputs(self, amounts: Floats, channels: Floats, subject: Ints) -> Floats:
        if self.source != "molecules":
            return group_means(channels, subject)
        if self.averaged == "amounts":
            return self.dictionary.levels(group_means(amounts, subject))
        return group_means(self.dictionary.levels(amounts), subject)

    def _applied(self, amounts: Floats, channels: Floats, subject: Ints, panel: bool) -> tuple[Scorer, Floats]:
        if panel and isinstance(self.panel, Panel):
            return self.panel, group_means(self.dictionary.log2(amounts), subject)
        x = self._inputs(amounts, channels, subject)
        return self.panel if panel else self.full, x if self.expansion is None else self.expansion.apply(x)

    def scores(self, amounts: Floats, channels: Floats, subject: Ints, panel: bool = False) -> Floats:
        """Targets x subjects, from each spectrum's peak amounts, channels and subject (-1 for none)."""
        scorer, x = self._applied(amounts, channels, subject, panel)
        return self.outcome.scores(scorer.linear(x))

    def cut_off(self, panel: bool = False) -> float:
        """The score from which a subject tests positive; NaN where the outcome has no such thing."""
        own = (self.panel if panel else self.full).cut_off
        return self.threshold if np.isnan(own) else own

    def _owners(self, panel: bool) -> Ints:
        """The molecule of each of a model's columns. A channel counts towards the nearest peak's."""
        scorer, dictionary = self.panel if panel else self.full, self.dictionary
        if self.source == "molecules" or isinstance(scorer, Panel):
            return scorer.columns % dictionary.main.size
        return dictionary.molecule[nearest(dictionary.peaks.mz, self.plan.mz[scorer.columns])]

    def molecules(self, panel: bool = False) -> Ints:
        """The molecules that a model needs, as positions in `dictionary.mz`."""
        references = self.panel.references if panel and isinstance(self.panel, Panel) else np.zeros(0, int)
        return np.union1d(self._owners(panel), references)

    def drivers(self, amounts: Floats, channels: Floats, subject: Ints, panel: bool = False, count: int = 3) -> Drivers:
        """Why each subject of `scores` has its score. A model that stores no training means cannot say."""
        scorer, x = self._applied(amounts, channels, subject, panel)
        center = scorer.center
        if center is None and self.expansion is not None:
            center = np.tile(self.expansion.factors.center, 2)[scorer.columns]
        pushes = np.zeros((max(self.dictionary.main.size, count), len(x)))
        if center is not None:
            parts = scorer.coefficients[scorer.linear(x).argmax(axis=0)] * (scorer.values(x) - center)
            np.add.at(pushes, self._owners(panel), parts.T)
        strongest = np.argsort(-np.abs(pushes.T), axis=1, kind="stable")[:, :count]
        push = np.take_along_axis(pushes.T, strongest, axis=1)
        mz = self.dictionary.mz.take(strongest, mode="clip")
        return Drivers(np.where(push == 0, np.nan, mz), np.where(push == 0, np.nan, push))
