"""From the rows that are used to a Design, before any nuisance is weighed."""

from collections import defaultdict
from collections.abc import Sequence

from msfeat.arrays import first_codes
from msfeat.errors import require
from msfeat.outcomes.base import Outcome
from msfeat.outcomes.classes import Classes
from msfeat.outcomes.continuous import Continuous
from msfeat.outcomes.stages import Stages
from msfeat.outcomes.survival import Survival
from msfeat.study.batches import Batches
from msfeat.study.design import Design
from msfeat.study.labels import in_order
from msfeat.study.rows import Row, Study, by_subject
from msfeat.study.settings import StudySettings


def outcome_of(labels: Sequence[str], s: StudySettings) -> Outcome:
    if s.outcome in ("continuous", "survival"):
        return Survival() if s.outcome == "survival" else Continuous()
    ordered = [name for name in s.classes or in_order(set(labels)) if name in labels]
    if s.outcome == "stages":
        return Stages(tuple(ordered))
    return Classes(tuple(sorted(ordered, key=lambda name: name == s.positive)))


def _set_names(batches: Batches) -> tuple[str, ...]:
    """Batches that share subjects are reported as one."""
    members = defaultdict(set)
    for linked, name in zip(batches.linked[batches.subject].tolist(), batches.names, strict=True):
        members[linked].add(name)
    return tuple(" + ".join(sorted(members[linked])) for linked in range(len(members)))


def make_design(study: Study, rows: Sequence[Row], batches: Batches, outcome: Outcome) -> Design:
    """The design of the spectra that are used. Nothing in it depends on what subjects, pairs or batches are called."""
    labels = [min(found) for found in by_subject(rows, [row.label for row in rows])]
    require(len(set(labels)) > 1, f"{study.source}: after quality control only {labels[0]} is left to compare.")
    pair = None
    if any(row.pair for row in rows):
        pairs = by_subject(rows, [row.pair for row in rows])
        pair = first_codes([min(found, default=alone) for alone, found in enumerate(pairs)])
        require(pair.max() > 0, f"{study.source}: every subject has the same pair. Give each pair its own name.")
    return Design(outcome, outcome.parse(labels), batches.linked, pair, batch_names=_set_names(batches))
