"""What a sheet and its settings say is to be compared: the rows, the kind of outcome, the positive class."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from msfeat.errors import require
from msfeat.io.sheets.choices import ROLE_WORDS
from msfeat.io.sheets.columns import role_of
from msfeat.io.sheets.names import comma_separated, spelled, spelling_key
from msfeat.io.sheets.numerals import require_no_units, to_number
from msfeat.io.sheets.sheet import require_labels
from msfeat.io.source import listing, naming
from msfeat.notes import Exclusion
from msfeat.study.covariates import covariate_values
from msfeat.study.labels import Members, are_stages, class_members, relabelled, usual_positive
from msfeat.study.rare import rare_classes, require_no_ids
from msfeat.study.rows import Row, Study
from msfeat.study.settings import StudySettings

MAX_NUMERIC_CLASSES = 5
# Past these shares, the subjects that have every covariate no longer stand for the study, or for their class.
MAX_INCOMPLETE, MAX_INCOMPLETE_OF_CLASS = 0.25, 0.5

Reasons = list[Exclusion | None]


def _spelled(name: str, known: Sequence[str], what: str) -> str:
    """`name` as the sheet spells it; `1.0` is `1`."""
    found = spelled(name, known)
    require(bool(found), f"there is no {what} {name!r}. It has: {listing(known, 50) or 'none'}.")
    return name if name in found else found[0]


def _rows(rows: Sequence[Row]) -> str:
    return f"row{'s' * (len(rows) > 1)} {listing([row.number for row in rows])}"


def set_aside(row: Row) -> Exclusion | None:
    """Why the sheet itself keeps a row out of every analysis, if it does."""
    if row.exclude:
        return Exclusion("excluded in the sheet")
    return None if row.role == "sample" else Exclusion("role", row.role)


def set_aside_notes(rows: Sequence[Row]) -> list[str]:
    """What the columns `exclude` and `role` do to these rows."""
    notes = []
    if dropped := [row for row in rows if row.exclude]:
        notes.append(f"The sheet excludes {_rows(dropped)}.")
    if kept := [row for row in rows if row.counts and row.exclude is False]:
        notes.append(f"The sheet keeps {_rows(kept)} against quality control.")
    if roles := Counter(row.role for row in rows if row.role != "sample" and not row.exclude):
        listed = ", ".join(f"{role} ({count})" for role, count in sorted(roles.items()))
        notes.append(f"Rows with these roles are not subjects: {listed}.")
    return notes


def _outcome_kind(study: Study, labels: Sequence[str], s: StudySettings, notes: list[str]) -> StudySettings:
    if study.follow_up or s.outcome == "survival":
        require(study.follow_up, "a survival outcome needs the columns `time` and `event`.")
        require(s.positive is None and not s.classes, "a survival outcome has no classes; --where chooses rows.")
        notes.append("The outcome is the time to an event, from the columns `time` and `event`.")
        return replace(s, outcome="survival")
    if s.outcome == "stages":
        require(s.positive is None, "--positive needs two classes. Choose or merge them with --classes.")
        notes.append(f"The stages are in the order {', '.join(labels)}, and molecules are tested for a trend.")
        return s
    text = [label for label in labels if to_number(label, ".") is None]
    many_numbers = len(labels) - len(text) > MAX_NUMERIC_CLASSES
    if s.outcome == "continuous" or (many_numbers and s.outcome is None):
        rows = listing([f"row {row.number} ({row.label})" for row in study.rows if row.label in text])
        require(not text, f"the label is taken as continuous, but is not a number in {rows}.")
        require(s.positive is None, "a continuous outcome has no positive class; leave --positive out.")
        notes.append('The label is a continuous outcome (study.outcome = "classes" in a recipe says otherwise).')
        return replace(s, outcome="continuous")
    if s.outcome is None and not s.classes:
        require_no_units(labels)
    require_no_ids(study.rows)
    if not text:
        notes.append(f"The {len(labels)} numeric labels were taken as classes.")
    if s.outcome is None and len(labels) > 2 and (not text or are_stages(labels) or are_stages(labels[1:])):
        notes.append('If the classes are steps of one scale, study.outcome = "stages" in a recipe tests for a trend.')
    notes += [
        f'"{label}" is compared as a class. If these are no subjects, give them the `role` {role} in the sheet.'
        for label in labels
        if (role := ROLE_WORDS.get(spelling_key(label), "sample")) != "sample"
    ]
    return replace(s, outcome="classes")


def _positive(classes: Members, s: StudySettings, notes: list[str]) -> str | None:
    if len(classes) > 2:
        require(
            s.positive is None,
            f"--positive needs two classes. Choose or merge them with --classes: {', '.join(classes)}.",
        )
        return None
    if s.positive is not None:
        homes = [name for name, members in classes.items() if spelled(s.positive, members)]
        return (
            homes[0]
            if homes and not spelled(s.positive, list(classes))
            else _spelled(s.positive, list(classes), "label")
        )
    positive, why = usual_positive(classes)
    notes.append(f'The positive class is "{positive}", because {why}.')
    return positive


def _unlabelled(study: Study, classes: Members, notes: list[str]) -> Reasons:
    compared = {label for members in classes.values() for label in members}
    if rows := [row for row in study.rows if row.counts and not row.label]:
        some = f"{len(rows)} rows have no label and were left out: {_rows(rows)}."
        notes.append(some if len(rows) > 1 else f"Row {rows[0].number} has no label and was left out.")
    return [
        set_aside(row)
        or (None if row.label in compared else Exclusion("class not compared" if row.label else "no label"))
        for row in study.rows
    ]


def _incomplete(study: Study, s: StudySettings, notes: list[str]) -> dict[str, Exclusion]:
    """The subjects that lack a covariate, and so are left out.

    A value that is filled in, even with an indicator, adjusts for nothing: among those subjects the covariate would
    still link a molecule to the outcome.
    """
    group = {row.subject: row.label * (s.outcome in ("classes", "stages")) for row in study.rows}
    known = {name: covariate_values(study, name) for name in s.covariates}
    lacks = {one: names for one in group if (names := ", ".join(name for name in known if one not in known[name]))}
    if not lacks:
        return {}
    told = "; ".join(
        f"{name} is missing for {listing(who)}"
        for name, values in known.items()
        if (who := [subject for subject in lacks if subject not in values])
    )
    sizes, lost = Counter(group.values()), Counter(group[subject] for subject in lacks)
    worst = max(lost, key=lambda name: lost[name] / sizes[name])
    of_class = f', and {lost[worst]} of the {sizes[worst]} labelled "{worst}"' * bool(worst)
    require(
        len(lacks) <= MAX_INCOMPLETE * len(group) and lost[worst] <= MAX_INCOMPLETE_OF_CLASS * sizes[worst],
        f"{study.source}: {told}. That is {len(lacks)} of {len(group)} subjects{of_class}: too many to leave out. "
        "Fill in the values, or do without the covariate. `--where COLUMN!=` keeps the rows whose cell is filled.",
    )
    notes.append(
        f"{len(lacks)} of {len(group)} subjects {'were' if len(lacks) > 1 else 'was'} left out, since a guessed "
        f"covariate adjusts for nothing: {told}."
    )
    return {subject: Exclusion("missing covariate", names) for subject, names in lacks.items()}


def _classes(study: Study, s: StudySettings, notes: list[str]) -> tuple[StudySettings, Members]:
    labels = sorted({row.label for row in study.rows if row.counts} - {""})
    classes = class_members(labels, s.classes, s.merged or {})
    require(
        len(classes) > 1,
        f"rows {study.rows[0].number} to {study.rows[-1].number} give only one class "
        f"({', '.join(classes)}). A comparison needs at least two.",
    )
    merged = {name: members for name, members in classes.items() if members != (name,)}
    notes += [f'The class "{name}" is {" and ".join(members)}.' for name, members in merged.items()]
    return replace(s, classes=tuple(classes) if s.classes else (), merged=merged or None), classes


def _covariates(study: Study, asked: Sequence[str]) -> tuple[str, ...]:
    columns = list(study.rows[0].other)
    names = comma_separated(asked, lambda name: spelled(name, columns))
    for name in names:
        is_batch = not spelled(name, columns) and role_of(name)[0] == "batch" and any(row.batch for row in study.rows)
        require(not is_batch, f"the batch is adjusted for without being named. Leave {name!r} out of the covariates.")
    return tuple(_spelled(name, columns, "covariate column") for name in names)


def settle_study(study: Study, s: StudySettings, notes: list[str]) -> tuple[Study, StudySettings, Reasons]:
    """The rows that are compared, under their classes; the resolved settings; and why each other row is left out."""
    require_labels(study)
    notes += set_aside_notes(study.rows)
    with naming(study.source):
        s, classes = _classes(study, s, notes)
        reasons = _unlabelled(study, classes, notes)
        used = relabelled(study.only([not reason for reason in reasons]), s.merged or {})
        s = _outcome_kind(used, list(classes), s, notes)
        s = replace(s, covariates=_covariates(study, s.covariates))
        rare = rare_classes(used.rows, notes) if s.outcome == "classes" else {}
        if s.outcome == "classes":
            s = replace(s, positive=_positive({name: classes[name] for name in classes if name not in rare}, s, notes))
    lost = {row.subject: rare[row.label] for row in used.rows if row.label in rare}
    lost |= _incomplete(used.only([row.subject not in lost for row in used.rows]), s, notes)
    reasons = [reason or lost.get(row.subject) for row, reason in zip(study.rows, reasons, strict=True)]
    return used.only([row.subject not in lost for row in used.rows]), s, reasons


def narrowed_to(labels: set[str], s: StudySettings, notes: list[str]) -> StudySettings:
    """The settings once only these classes are left. Two of them have a positive one."""
    if len(labels) != 2 or s.positive is not None:
        return s
    classes = {name: (s.merged or {}).get(name, (name,)) for name in sorted(labels)}
    return replace(s, classes=tuple(classes), positive=_positive(classes, s, notes))
