"""How the report speaks of each kind of outcome. A new kind needs a function here, and its figures."""

from collections.abc import Callable
from dataclasses import dataclass

from msfeat.outcomes.base import Outcome
from msfeat.report.words import listed, short


@dataclass(frozen=True)
class Wording:
    """`ordered` says that the groups are ranges of one scale. `figures` are those of this kind alone.

    `outcome` is what amounts rise or fall with.
    """

    title: str
    described: str
    outcome: str
    noun: str
    group: str
    contrast: str
    effect_is: str
    points_to: str
    figures: tuple[str, ...]
    adjusted: str
    ordered: bool = False
    per_unit: str = ""
    calibration: str = ""


def _classes(outcome: Outcome, column: str) -> Wording:
    names, two = outcome.classes, len(outcome.classes) == 2
    contrast = (
        f"{short(names[1], 40)} against {short(names[0], 40)}" if two else "class that stands out against the rest"
    )
    return Wording(
        title=contrast if two else f"{len(names)} classes",
        described=f"the classes {listed(list(names))}",
        outcome="the class",
        noun="class",
        group="class",
        contrast=contrast,
        effect_is=f"of {contrast}" if two else f"of the {contrast}",
        points_to=names[1] if two else "the class of that colour",
        figures=("roc", "precision_recall", "calibration"),
        adjusted="Performance was weighted so that the classes have the same mix of them (overlap weights).",
        calibration="Scores were calibrated to probabilities by Platt scaling on the inner folds.",
    )


def _continuous(outcome: Outcome, column: str) -> Wording:
    # A column called `label` says nothing of what it holds.
    named = column.casefold() not in ("", "label")
    name = column if named else "the outcome"
    return Wording(
        title=short(column, 60) if named else "a continuous outcome",
        described="a continuous outcome" + f" ({column})" * named,
        outcome=name,
        noun="outcome",
        group=f"third of {name}",
        contrast=f"per SD of {short(name)}",
        effect_is=f"per SD of {name}",
        points_to=f"a higher value of {name}",
        figures=("predicted_observed",),
        adjusted="Performance counts only the part of the outcome that they do not explain.",
        ordered=True,
        per_unit=" per SD",
    )


def _stages(outcome: Outcome, column: str) -> Wording:
    numbered = [f"{label} ({number})" for number, label in enumerate(outcome.labels, 1)]
    return Wording(
        title=f"stages from {short(outcome.labels[0], 30)} to {short(outcome.labels[-1], 30)}",
        described=f"the ordered stages {listed(numbered)}",
        outcome="the stage",
        noun="stage",
        group="stage",
        contrast="per stage",
        effect_is="from one stage to the next",
        points_to="a later stage",
        figures=("predicted_observed",),
        adjusted="The AUC counts only the part of the scores that they do not explain.",
        ordered=True,
        per_unit=" per stage",
        calibration="It was fitted to the stages' numbers, its scores were spread like those on the inner folds, and "
        "the nearest stage was predicted. The AUC is the share of pairs of subjects in different stages that the "
        "score puts in order. Molecules were tested for a linear trend across the stages.",
    )


def _survival(outcome: Outcome, column: str) -> Wording:
    return Wording(
        title="the time to an event",
        described="the time to an event, with censoring",
        outcome="the hazard",
        noun="outcome",
        group="group of outcomes",
        contrast="per SD of the excess of events",
        effect_is="per SD of a subject's events beyond those expected",
        points_to="a higher hazard",
        figures=("kaplan_meier",),
        adjusted="Performance counts only the part of the scores that they do not explain.",
        per_unit=" per SD",
        calibration="It was fitted to the martingale residuals of the null Cox model, and its scores were calibrated "
        "to log hazard ratios by a Cox model on the inner folds. Molecules were tested by the log-rank score.",
    )


WORDINGS: dict[str, Callable[[Outcome, str], Wording]] = {
    "classes": _classes,
    "stages": _stages,
    "continuous": _continuous,
    "survival": _survival,
}
