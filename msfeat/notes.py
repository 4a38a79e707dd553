"""What a run has to say besides its figures. Code reads the kinds; only people read the sentences."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Topic = Literal[
    "sheet", "design", "preprocessing", "exclusions", "replicates", "audit", "markers", "predictions", "general"
]
# What a warning is about. report/concerns.py says what each means, how serious it is and what to do.
Concern = Literal[
    "not adjusted",
    "exempted",
    "adjusted",
    "removed",
    "uneven exclusions",
    "background",
    "handling",
    "most change",
    "markers without signal",
    "replicates disagree",
    "replicates joined",
    "replicates unclear",
    "duplicates",
    "kept",
    "kinds",
    "many excluded",
    "excluded",
    "range lost",
    "calibrants missed",
    "widths guessed",
]


@dataclass(frozen=True)
class Note:
    """A `warning` bears on whether the result can be trusted; any other note says what was decided.

    Its evidence is the `nuisance` of that name, the spectra in those `rows` of the sheet, or the molecules at `mz`.
    """

    topic: Topic
    text: str
    warning: bool = False
    concern: Concern | None = None
    nuisance: str = ""
    rows: tuple[int, ...] = ()
    mz: tuple[float, ...] = ()


def warn(
    topic: Topic, concern: Concern, text: str, nuisance: str = "", rows: Iterable[int] = (), mz: Iterable[float] = ()
) -> Note:
    return Note(topic, text, True, concern, nuisance, tuple(sorted(rows)), tuple(mz))


def as_notes(topic: Topic, texts: Iterable[str], warning: bool = False) -> list[Note]:
    return [Note(topic, text, warning) for text in texts]


def texts(notes: Iterable[Note], warning: bool = False) -> list[str]:
    """The warnings, or the other notes, each once."""
    return list(dict.fromkeys(note.text for note in notes if note.warning == warning))


@dataclass(frozen=True)
class Exclusion:
    """Why a row of the sheet is not analysed."""

    kind: Literal[
        "no label",
        "class not compared",
        "excluded in the sheet",
        "role",
        "missing covariate",
        "unreadable",
        "wrong kind",
        "flat",
        "truncated",
        "saturated",
        "unalignable",
        "duplicate",
        "near twin of a training subject",
        "at odds with its replicates",
        "out of range",
        "in the training study",
    ]
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.kind}: {self.detail}" if self.detail else self.kind
