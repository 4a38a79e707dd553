"""The report's fixed wording, and how it writes numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

MISSING = "–"


@dataclass(frozen=True)
class VerdictWords:
    """`caution` heads every section and marks every figure that could be taken for a finding."""

    headline: str
    advice: str
    caution: str = ""


VERDICTS = {
    "signal": VerdictWords(
        "The spectra carry a signal",
        "This is internal validation. Confirm the candidates and the classifier in new subjects, "
        "collected and measured independently, before any clinical use.",
    ),
    "no_signal": VerdictWords(
        "No signal was found",
        "A classifier selects some peaks from any data, even from noise. Do not quote its performance or "
        "its peaks as a finding.",
        "Not a finding: no signal was detected",
    ),
    "confounded": VerdictWords(
        "The study is confounded: biology cannot be told from how it was measured",
        "However good the numbers below look, differences in collection, storage or measurement could "
        "produce them all, and no analysis can undo that.",
        "Not a finding: the study is confounded",
    ),
    "too_small": VerdictWords(
        "The study is too small for any conclusion",
        "Even a perfect separation could be luck. Use this report to check the "
        "spectra and to plan a larger study; further replicates of the same subjects will not help.",
        "Not a finding: too few subjects",
    ),
}

FLAGS = {
    "against_spectra": "At its apex the mean spectra differ the other way, because a neighbour, the background or a "
    "few extreme subjects outweigh it there. Look at the spectra before you rely on it.",
    "overlapping": "A peak of another molecule lies very close, and the two amounts may be mixed up.",
    "near_noise": "Much of its variation between subjects is measurement noise.",
    "poor_replicates": "Its amount differs widely between spectra of the same subject.",
    "unstable": "The classifier seldom chooses it again when refitted on half of the subjects.",
    "shadow_of": "A stronger marker at the m/z named, which lies close by, could explain "
    "part or all of its difference. The q-value counts only what is left.",
    "off_peak": "The classifier uses a channel where no peak was found. It is probably noise or baseline, "
    "and was not tested.",
}

MEASURES = {
    "auc": ("AUC", "0.5 is chance and 1 is perfect"),
    "r2": ("R²", "Share of the outcome's variance that is predicted; 0 or less is none"),
    "c_index": ("C-index", "How often, of two subjects, the higher score has the earlier event; 0.5 is chance"),
    "hazard_ratio": ("Hazard ratio", "Per SD of the held-out score"),
    "rmse": ("Root mean squared error", "Typical error, in the outcome's units"),
    "accuracy": ("Accuracy", "Share of all subjects classified correctly"),
    "within_one_stage": ("Within one stage", "Share of subjects given their own stage or the next one"),
    "sensitivity": ("Sensitivity", "Share of positive subjects who test positive"),
    "specificity": ("Specificity", "Share of negative subjects who test negative"),
    "positive_predictive_value": ("Positive predictive value", "Share of positive tests that are right"),
    "negative_predictive_value": ("Negative predictive value", "Share of negative tests that are right"),
}


def known(value: Any) -> bool:
    return value is not None and math.isfinite(value)


def number(value: Any, decimals: int = 2) -> str:
    return f"{value:z.{decimals}f}".replace("-", "−") if known(value) else MISSING


def significant(value: Any, digits: int = 2) -> str:
    """For values of any size, without an exponent where the number is large."""
    return f"{float(f'{value:.{digits}g}'):g}".replace("-", "−") if known(value) else MISSING


def probability(value: Any) -> str:
    return "<0.001" if known(value) and value < 0.001 else significant(value)


def percent(value: Any) -> str:
    return f"{value:.0%}" if known(value) else MISSING


def interval(low: Any, high: Any) -> str:
    return f"{number(low)} to {number(high)}" if known(low) and known(high) else MISSING


def counted(count: int, one: str, several: str = "") -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def flag_name(flag: str) -> str:
    return flag.replace("_", " ")


def short(label: str, length: int = 28) -> str:
    """A user's label as a figure can hold it: on one line, not too long, and valid in XML."""
    text = str(label)
    text = text if text.isprintable() else "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= length else f"{text[: length - 9]}…{text[-8:]}"
