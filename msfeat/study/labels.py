"""From labels to classes: which are compared, which are merged, and which one is positive."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache

from msfeat.errors import InputError, require
from msfeat.io.sheets.names import comma_separated, spelled
from msfeat.io.source import listing
from msfeat.study.rows import Study

# The labels of each class, by its name.
Members = Mapping[str, tuple[str, ...]]

_CONTROL = re.compile(
    r"(^|[^a-z])(controls?|ctrls?|ctl|cnt|con|healthy|hc|normals?|benign|negative|neg|no|non|not|false|absent"
    r"|wt|wild.?type|sham|placebo|vehicle|untreated|uninfected|unaffected|baseline|before|pre|reference"
    r"|susceptible|sensitive|mssa|vse)([^a-z]|$)|^non|^0(\.0*)?$|^-1$|[-–−]$",
    re.IGNORECASE,
)
_CASE = re.compile(r"r|mrsa|vre|resistant|non.?susceptible|\w*\++", re.IGNORECASE)
_SUSCEPTIBILITY = re.compile(r"^r$|resist|suscept|sensitive|(^|[^a-z])(m[rs]sa|v[rs]e|esbl)([^a-z]|$)", re.IGNORECASE)

_GRADES = (
    "control",
    "healthy",
    "normal",
    "none",
    "benign",
    "early",
    "low",
    "mild",
    "intermediate",
    "medium",
    "moderate",
    "late",
    "advanced",
    "high",
    "severe",
    "critical",
)
_ROMAN = {
    numeral: value for value, numeral in enumerate(("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x"), 1)
}
_NUMERAL = f"({'|'.join(_ROMAN)})"
_SCALES = (
    rf"{_NUMERAL}[abc]?",
    rf"stage[ _-]?({_NUMERAL}|\d)[abc]?",
    rf"grade[ _-]?({_NUMERAL}|\d)[abc]?",
    "mild|moderate|severe|critical",
    "(low|intermediate|medium|moderate|high)([ _-](grade|risk))?",
    "(early|intermediate|late|advanced)([ _-]stage)?",
)


def is_susceptibility(label: str) -> bool:
    """Whether the label says how an isolate answers a drug."""
    return bool(_SUSCEPTIBILITY.search(label))


def _rank(word: str) -> tuple[int, float, str]:
    if word in _GRADES:
        return 0, _GRADES.index(word), ""
    if roman := re.fullmatch(f"({'|'.join(_ROMAN)})([abc]?)", word):
        return 1, _ROMAN[roman[1]], roman[2]
    return (1, float(word), "") if word[-1] in "0123456789" else (2, 0, word)


def in_order(labels: Iterable[str]) -> list[str]:
    """Stages by their numbers, Roman ones too, and grades from `healthy` to `critical`; other words by the alphabet."""
    words = re.compile(r"(?:^-)?[0-9]+(?:\.[0-9]+)?|[^\W\d_]+")
    return sorted(labels, key=lambda label: ([_rank(word) for word in words.findall(label.casefold())], label))


def are_stages(labels: Sequence[str]) -> bool:
    """Whether three or more labels are plainly the steps of one scale, in their order. Bare digits may be codes."""
    if len(labels) < 3 or list(labels) != in_order(labels):
        return False
    return any(all(re.fullmatch(scale, label.casefold()) for label in labels) for scale in _SCALES)


def class_members(labels: Sequence[str], asked: Sequence[str], merged: Members) -> dict[str, tuple[str, ...]]:
    """The classes that are `asked` for, or else all. Each is a label, `A+B`, `NAME=A+B`, or a name in `merged`."""
    if not asked:
        named = class_members(labels, list(merged), merged) if merged else {}
        taken = {label for members in named.values() for label in members}
        own = {label: (label, *named.get(label, ())) for label in labels if label not in taken}
        return {name: (named | own)[name] for name in in_order(named | own)}
    classes: dict[str, tuple[str, ...]] = {}

    def is_class(text: str) -> bool:
        name, _, rest = text.partition("=")
        return bool(spelled(text, list(merged)) or _splits(text, labels) or ("," not in name and _splits(rest, labels)))

    for text in comma_separated(asked, is_class):
        name, members = _named_class(text, labels, merged)
        name = next(iter(spelled(name, list(classes))), name)
        classes[name] = tuple(dict.fromkeys((*classes.get(name, ()), *members)))
    for label in labels:
        homes = [name for name, members in classes.items() if label in members]
        require(len(homes) < 2, f"the label {label!r} is in the classes {' and '.join(homes)}. Put it in one.")
    return classes


def _named_class(text: str, labels: Sequence[str], merged: Members) -> tuple[str, tuple[str, ...]]:
    """A label that holds `+` or `=` is taken whole before it is taken apart."""
    for name in spelled(text, list(merged)):
        return name, tuple(own for label in merged[name] for own in _sum_of_labels(label, labels))
    name, named, rest = text.partition("=")
    if named and name.strip() and not _splits(text, labels):
        return name.strip(), _sum_of_labels(rest, labels)
    members = _sum_of_labels(text, labels)
    return "+".join(members), members


def _sum_of_labels(text: str, labels: Sequence[str]) -> tuple[str, ...]:
    ways = _splits(text, labels)
    if not ways:
        parts = [part.strip() for part in text.split("+") if part.strip() and not spelled(part, labels)]
        raise InputError(f"there is no label {[*parts, text][0]!r}. It has: {listing(labels, 50) or 'none'}.")
    require(
        len(set(map(frozenset, ways))) == 1,
        f"{text!r} can be cut into labels in several ways. Name the class for each label: high=A,high=B.",
    )
    return ways[0]


def _splits(text: str, labels: Sequence[str]) -> list[tuple[str, ...]]:
    """Up to a few ways to read `text` as labels joined by `+`."""

    @cache
    def ways(rest: str) -> list[tuple[str, ...]]:
        found: list[tuple[str, ...]] = [(label,) for label in spelled(rest, labels)[:1]]
        for at in (at for at, mark in enumerate(rest) if mark == "+"):
            for first in spelled(rest[:at], labels)[:1]:
                found += [(first, *others) for others in ways(rest[at + 1 :]) if first not in others]
        return found[:8]

    return [(label,) for label in spelled(text, labels)[:1]] or ways(text)


def relabelled(study: Study, merged: Members) -> Study:
    """The study with each merged label replaced by the name of its class."""
    labels = sorted({row.label for row in study.rows})
    name = {own: name for name, members in merged.items() for label in members for own in spelled(label, labels)}
    return replace(study, rows=tuple(replace(row, label=name.get(row.label, row.label)) for row in study.rows))


def _lean(label: str) -> int:
    return 1 if _CASE.fullmatch(label) else -1 if _CONTROL.search(label) else 0


def usual_positive(classes: Members) -> tuple[str, str]:
    """Of two classes, the one that is more likely of interest, and why."""
    lean = {
        name: (name != "+".join(members) and _lean(name)) or sum(map(_lean, members)) / len(members)
        for name, members in classes.items()
    }
    other, positive = sorted(classes, key=lambda name: (lean[name], name))
    if lean[other] == lean[positive]:
        return positive, "it sorts last; --positive chooses"
    return positive, "the other is named like a control" if lean[other] < 0 else "it is named like a positive result"
