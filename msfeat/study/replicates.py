"""Find the replicates that a sheet lists as different subjects."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from msfeat.arrays import Floats, Ints, center_within, codes, group_means
from msfeat.io.source import listing
from msfeat.study.replicates_names import best_grouping, file_name, groupings, is_plausible, outright, stem_groups
from msfeat.study.replicates_twins import MAX_TWINS, Kin, Subjects, are_few_people, directions, find_twins
from msfeat.study.rows import Row
from msfeat.study.settings import StudySettings
from msfeat.study.settle import MAX_NUMERIC_CLASSES

MIN_SUBJECTS = 6
# Names that join fewer of the subjects than this cannot move a result, and are left to the spectra.
MIN_NAMED_SHARE = 0.05
# Each round groups what the one before left: spectra into spots, spots into people, then stragglers.
ROUNDS = 4

REMEDY = (
    "Give all spectra of one person or animal the same `subject`. If every subject really is another one, "
    "set study.independent_rows = true in a recipe."
)
UNCLEAR = (
    "Spectra that are listed as different subjects resemble each other as replicates do, but neither names nor "
    f"spectra tell whose they are. Counted apart, they would give false markers and too high an AUC. {REMEDY}"
)


@dataclass(frozen=True)
class Replicates:
    """`subjects` gives the new name of each subject that was joined with others.

    `unclear` says that the spectra show further replicates, but not whose they are.
    """

    subjects: dict[str, str]
    by_names: bool = False
    by_spectra: bool = False
    unclear: bool = False

    def told(self) -> str:
        """What was done, for the user."""
        members = defaultdict(list)
        for old, new in sorted(self.subjects.items()):
            members[new].append(old)
        names = ", and their names agree" * self.by_names
        examples = listing([" + ".join(own) for own in members.values()], 3)
        return (
            f"{len(self.subjects)} subjects of the sheet were taken as replicates and joined into {len(members)}: "
            f"their spectra are near twins{names}. They are {examples}. {REMEDY}"
        )


def compare_subjects(rows: Sequence[Row], levels: Floats, dates: Sequence[str], s: StudySettings) -> Subjects:
    """Average spectra x molecules by subject, and take out what label, batch and pair explain."""
    _, first, subject = np.unique([row.subject for row in rows], return_index=True, return_inverse=True)
    own = [rows[i] for i in first]
    label, trend = codes([row.label for row in own]), _quantity([row.label for row in own], s)
    batch = _batches(rows, dates)
    if spread := bool(np.any(batch != batch[first][subject])):
        # A subject's spectra lie in several batches, whose effects must go before they are averaged. A batch of one
        # subject would take that subject along.
        shared = np.bincount(np.unique(np.column_stack([batch, subject]), axis=0)[:, 0])[batch] > 1
        levels = center_within(levels, codes(np.where(shared, batch, -1)))
    levels = group_means(levels, subject) if len(own) < len(rows) else levels[first]
    groups = [label] * (trend is None) + [batch[first]] * (not spread)
    if any(row.pair for row in own):
        groups.append(codes([row.pair for row in own]))
    outcomes = [outcome_of(row) for row in own]
    facts = [repr((outcome, row.pair, _cells(row, s.covariates))) for row, outcome in zip(own, outcomes, strict=True)]
    kin = Kin(codes(outcomes), codes(facts), batch[first])
    return Subjects(own, levels, directions(levels, groups, trend), kin)


def outcome_of(row: Row) -> str:
    """The label or, in a study of survival, time and event. Empty if there is nothing to predict."""
    return row.label or " ".join(_cells(row, ("time", "event")) if _cells(row, ("event",)) else ())


def _cells(row: Row, names: Sequence[str]) -> list[str]:
    wanted = {name.casefold() for name in names}
    return [cell for name, cell in row.other.items() if name.casefold() in wanted]


def _quantity(labels: Sequence[str], s: StudySettings) -> Floats | None:
    many = s.outcome != "classes" and len(set(labels)) > MAX_NUMERIC_CLASSES
    try:
        return np.array([label.removesuffix("+") for label in labels], float) if many else None
    except ValueError:
        return None


def _batches(rows: Sequence[Row], dates: Sequence[str]) -> Ints:
    """The sheet's batches, split by the dates on which more than one person must have been measured.

    Such a date has several labels, many spectra, or several subjects whose replicates the sheet declares.
    """
    labels = Counter(date for date, _ in set(zip(dates, (row.label for row in rows), strict=True)))
    spectra, own = Counter(dates), Counter(zip(dates, (row.subject for row in rows), strict=True))
    declared = Counter(date for (date, _), count in own.items() if count > 1)
    shared = {date for date in spectra if labels[date] > 1 or spectra[date] > MAX_TWINS or declared[date] > 1}
    return codes([f"{row.batch} {date * (date in shared)}" for row, date in zip(rows, dates, strict=True)])


def _by_names(subjects: Subjects, s: StudySettings) -> list[str] | None:
    """Each subject's stem, under the grouping by ID or by file name that the spectra confirm."""
    rows, kin = subjects.rows, subjects.kin
    ways = groupings([row.subject for row in rows], kin.identity)
    if all(row.file or row.spectrum for row in rows):
        ways += groupings([file_name(row.file, row.spectrum) for row in rows], kin.identity)
    if _quantity(labels := [row.label for row in rows], s) is not None and is_plausible(labels, kin.identity):
        ways.append(labels)  # Different people seldom share a measured value.
    ways = [stems for stems in ways if _joined_share(stem_groups(stems, kin.identity)) >= MIN_NAMED_SHARE]
    best = best_grouping(subjects.vectors, ways, kin.label, kin.identity)
    if best is not None:
        return ways[best]
    files = [file_name(row.file, row.spectrum) for row in rows]
    return outright([row.subject for row in rows], kin.label) or outright(files, kin.label)


def _joined_share(person: Ints) -> float:
    return float(np.mean(np.bincount(person)[person] > 1))


def _joined(rows: Sequence[Row], person: Ints, stems: Sequence[str] | None) -> dict[str, str]:
    """The new names: a group's stem if that is free, or else its first subject."""
    members = defaultdict(list)
    for row, group in enumerate(person.tolist()):
        members[group].append(row)
    wanted = {group: (stems[own[0]].rpartition("/")[2] if stems else "") for group, own in members.items()}
    uses = Counter(name.casefold() for name in ("", *wanted.values(), *(row.subject for row in rows)))
    return {
        rows[row].subject: wanted[group] if uses[wanted[group].casefold()] == 1 else rows[own[0]].subject
        for group, own in members.items()
        for row in own
        if len(own) > 1
    }


def regrouped(rows: Sequence[Row], subjects: dict[str, str]) -> tuple[Row, ...]:
    return tuple(replace(row, subject=subjects[row.subject]) if row.subject in subjects else row for row in rows)


def find_replicates(rows: Sequence[Row], levels: Floats, dates: Sequence[str], s: StudySettings) -> Replicates:
    """Which subjects are one person, judged from spectra x molecules. Only subjects of one label are joined."""
    found, given = Replicates({}), [row.subject for row in rows]
    labelled = any(map(outcome_of, rows))
    for _ in range(ROUNDS):
        if len({row.subject for row in rows}) < MIN_SUBJECTS:
            break
        subjects = compare_subjects(rows, levels, dates, s)
        stems = _by_names(subjects, s)
        if stems:
            person: Ints | None = stem_groups(stems, subjects.kin.identity)
        elif are_few_people(subjects.levels, subjects.kin):
            person = None
        else:
            person = find_twins(subjects.vectors, subjects.kin, found.by_spectra)
        # Without labels, a few samples of one kind cannot be told from one person's replicates.
        if person is None or not (stems or labelled or _joined_share(person) < MIN_NAMED_SHARE):
            found = replace(found, unclear=True)
            break
        if not (stems or labelled) or not (joined := _joined(subjects.rows, person, stems)):
            break
        rows = regrouped(rows, joined)
        found = replace(found, by_names=True) if stems else replace(found, by_spectra=True)
    members = Counter(new for _, new in set(zip(given, (row.subject for row in rows), strict=True)))
    names = {old: row.subject for old, row in zip(given, rows, strict=True) if members[row.subject] > 1}
    return replace(found, subjects=names)
