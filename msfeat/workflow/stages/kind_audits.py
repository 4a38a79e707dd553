"""Nuisances within each kind of spectrum. Over a whole archive, what follows the outcome in one species is diluted."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from msfeat.arrays import Bools
from msfeat.study.design import Design
from msfeat.study.nuisances import Nuisance, widened
from msfeat.validation.audit import Audit, Suspect, worth_left
from msfeat.validation.findings import Finding
from msfeat.workflow.stages.kinds import Kinds
from msfeat.workflow.stages.suspects import INTENSITY, MASS_BIAS, MISSING_PEAKS

# What 5 against 5 are worth. In less, no shuffle gives a p-value that would count.
MIN_WORTH = 2.5
# Each costs as much time as a small study. The others are tested in the whole.
MAX_TESTED_KINDS = 30
# A kind's own tests remove these. One model for all kinds cannot, and so is adjusted for them.
REMOVED_IN_KINDS = (INTENSITY, MASS_BIAS, MISSING_PEAKS)


def worth(design: Design) -> float:
    """What is left to compare, for the class that has most."""
    return float(worth_left(design, design.matched.cleared(design.targets.T)).max())


def large_kinds(kinds: Kinds, design: Design) -> list[int]:
    """Those that could be studies of their own, the largest first."""
    worths = {one: worth(design.select(kinds.kind == one)) for one in range(len(kinds.names))}
    return sorted((one for one in worths if worths[one] >= MIN_WORTH), key=lambda one: -worths[one])[:MAX_TESTED_KINDS]


def _owed(audited: Audit) -> Iterator[Nuisance]:
    """What the whole study must be adjusted for within a kind: its very outcome, if too little of that is left."""
    design, culprits = audited.design, {one.name for one in audited.culprits}
    for own in (suspect.nuisance for suspect in audited.following):
        if own.name in culprits:
            yield replace(own, columns=design.targets.T, group=None, knots=0)
        if own.name in design.adjustment.names:
            yield design.nuisances[design.adjustment.names.index(own.name)]
        if own.name in REMOVED_IN_KINDS:
            yield own


def with_owed(found: list[Suspect], design: Design, parts: list[tuple[Bools, Audit]]) -> list[Suspect] | None:
    """The suspects of a study with this adjusted `design`, if its kinds' members and audits add any."""
    counted, owed = {one.name: one for one in design.nuisances}, {}
    for members, audited in parts:
        for own in _owed(audited):
            blank = Nuisance(own.name, np.zeros((len(design), 0)), remedy=own.remedy)
            counted[own.name] = widened(counted.get(own.name, blank), own, members)
            owed[own.name] = Suspect(counted[own.name], "always")
    return list(({one.nuisance.name: one for one in found} | owed).values()) if owed else None


def kind_findings(name: str, audited: Audit) -> Iterator[Finding]:
    """What follows the outcome within a kind."""
    culprits = {one.name for one in audited.culprits}
    for one in (one for one in audited.findings if one.state == "warning"):
        lost = " Too little is left to compare there, so this kind counts in no test." * (one.check in culprits)
        yield replace(one, text=f"Within {name}: {one.text}{lost}")
