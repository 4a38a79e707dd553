"""From measured spectra to an audited design. `check` and `run` both come this way, so they refuse the same."""

from dataclasses import dataclass, field, replace
from difflib import get_close_matches

import numpy as np

from msfeat.arrays import Bools, Floats, first_codes
from msfeat.dictionary.cohort import measure_cohort
from msfeat.dictionary.families import family_dictionary
from msfeat.errors import require
from msfeat.notes import Concern, Note, warn
from msfeat.outcomes.base import Outcome
from msfeat.parallel.workers import Workers
from msfeat.preprocess.cohort import Cohort
from msfeat.study.batches import Batches
from msfeat.study.covariates import covariate_columns
from msfeat.study.design import Design
from msfeat.study.layout import make_design, outcome_of
from msfeat.study.nuisances import Nuisance
from msfeat.study.rows import Study
from msfeat.validation.audit import Audit, Suspect, audit
from msfeat.validation.findings import Finding, Verdict
from msfeat.validation.verdict import design_verdict
from msfeat.workflow.stages.kind_audits import MIN_WORTH, kind_findings, large_kinds, with_owed, worth
from msfeat.workflow.stages.kinds import KIND, Kinds
from msfeat.workflow.stages.measure import Measured
from msfeat.workflow.stages.selection import Selection
from msfeat.workflow.stages.shape import SHAPES
from msfeat.workflow.stages.suspects import CLIPPING, LOAD, MISSING_PEAKS, groupings, main_grouping, suspects

MIN_SUBJECTS = 4
# Their absence is reported, because a check that could not be made clears nothing.
EXPECTED = ("batch", "date", "run order")
MEASURED = ("instrument", "pair", "peak width", "point spacing", MISSING_PEAKS, KIND, LOAD, CLIPPING, *SHAPES)
EXCLUDED_SHARE = "excluded share"


@dataclass(frozen=True, eq=False)
class Layout:
    """`verdict` is given if the design alone decides it. `batches` are the `main` grouping of the used spectra.

    `leaning` names the nuisances with any sign of following the outcome. `values` are the subjects' numeric nuisances.
    `parts` are the layouts of the `kinds` that can be tested on their own.
    """

    design: Design
    batches: Batches
    covariates: dict[str, Floats]
    findings: list[Finding]
    verdict: Verdict | None
    notes: list[Note]
    main: str
    leaning: tuple[str, ...]
    values: dict[str, Floats]
    kinds: Kinds
    parts: dict[int, "Layout"] = field(default_factory=dict)

    @property
    def designs(self) -> list[Design]:
        """Those under which a finding must hold: the study's own and, if that adjusts for peak shape, one without.

        Shape also varies with the sample. Among equally wide peaks, a blurred class holds the samples that give narrow
        ones, so the adjustment can make a difference as well as remove one.
        """
        rest = self.design.adjustment.without(("peak width", *SHAPES)).nuisances
        return [self.design, *[replace(self.design, nuisances=rest)] * (len(rest) < len(self.design.nuisances))]

    @property
    def removed(self) -> Batches:
        """The batches whose effects are taken out of the subjects' means: none, unless they are adjusted for."""
        return (
            self.batches
            if self.main in self.design.adjustment.names
            else Batches([""] * self.batches.subject.size, self.batches.subject)
        )


def _exclusions(cohort: Cohort, outcome: Outcome) -> list[Finding]:
    """Subjects that lost every spectrum count too, so this check has a design of its own."""
    subject = first_codes([row.subject for row in cohort.rows])
    y = outcome.parse([cohort.rows[i].label for i in np.unique(subject, return_index=True)[1]])
    known = np.isfinite(y).reshape(len(y), -1).all(axis=1)
    share = (100 * np.bincount(subject, ~cohort.kept) / np.bincount(subject))[known]
    if not np.ptp(share):
        return []
    suspect = Suspect(Nuisance(EXCLUDED_SHARE, share[:, None]), "removed", share, "%")
    return audit(Design(outcome, y[known], np.zeros(share.size, int)), [suspect], share[:, None]).findings


def _exempt(given: tuple[str, ...], found: list[Suspect], source: object) -> set[str]:
    known = {name.casefold(): name for name in (*EXPECTED, *MEASURED, *(one.nuisance.name for one in found))}
    keys = [name.casefold() if name.casefold() in known else name.casefold().replace("_", " ") for name in given]
    for key in keys:
        nearest = get_close_matches(key, known, n=1, cutoff=0)[0]
        require(key in known, f"{source}: study.exempt names {key!r}, which is no nuisance. Did you mean {nearest}?")
    return {known[key] for key in keys}


def _warnings(audited: Audit, findings: list[Finding], found: list[Suspect], cohort: Cohort) -> list[Note]:
    """A warning for each nuisance that is exempted or follows the outcome, by what was done about it."""
    concerns: dict[str, Concern] = {one.nuisance.name: "removed" for one in found if one.counts == "removed"}
    if cohort.plan.settings.normalization == "none":
        concerns["total intensity"] = "not adjusted"
    concerns[KIND] = "kinds"
    concerns |= dict.fromkeys(audited.design.adjustment.names, "adjusted")
    concerns |= dict.fromkeys(audited.exempted, "exempted")
    concerns[EXCLUDED_SHARE] = "uneven exclusions"
    exempt = (
        "The recipe exempts the {}, so nothing is adjusted for it: whatever it does to the spectra "
        "is reported as a difference between outcomes."
    )
    said = [(name, exempt.format(name)) for name in audited.exempted]
    said += [(one.check, one.text) for one in findings if one.state == "warning"]
    return [warn("audit", concerns.get(name, "not adjusted"), text, name) for name, text in said]


class _Unaudited:
    """A study, or one kind of spectrum in it, with its design and its suspects."""

    def __init__(
        self, study: Study, measured: Measured, outcome: Outcome, covariates: dict[str, Floats], kinds: Kinds
    ) -> None:
        cohort, self.study, self.covariates, self.kinds = measured.cohort, study, covariates, kinds
        rows, groups = cohort.used()[0], groupings(cohort)
        self.main = main_grouping(groups)
        self.batches = groups.get(self.main) or Batches([""] * len(rows), cohort.subject[cohort.kept])
        self.design = design = make_design(study, rows, self.batches, outcome)
        require(
            len(design) >= MIN_SUBJECTS and design.units.max() > 0,
            f"{study.source}: {len(design)} subjects are too few to hold any out. `msfeat preprocess` needs no more.",
        )
        self.found = suspects(measured, self.design, groups, covariates, kinds)
        self.levels = self.batches.corrected_means(measured.dictionary.levels(measured.amounts[cohort.kept]))

    def part(self, measured: Measured, members: Bools) -> "_Unaudited":
        covariates = {name: own[members] for name, own in self.covariates.items() if np.ptp(own[members], axis=0).any()}
        one_kind = Kinds.numbered(np.zeros(members.sum(), int))
        return _Unaudited(self.study, measured.select(members), self.design.outcome, covariates, one_kind)

    def layout(self, audited: Audit) -> Layout:
        values = {one.nuisance.name: one.values for one in self.found if one.values is not None}
        return Layout(
            audited.design,
            self.batches,
            self.covariates,
            audited.findings,
            design_verdict(audited),
            [],
            self.main,
            audited.leaning,
            values,
            self.kinds,
        )


def _with_kinds(whole: _Unaudited, measured: Measured, exempt: set[str]) -> tuple[Audit, dict[int, Layout]]:
    """The study's audit and its parts. It is also adjusted for what follows the outcome within any of them."""
    audited, kinds = audit(whole.design, whole.found, whole.levels, exempt), whole.kinds
    if KIND not in audited.design.adjustment.names:
        return audited, {}
    if not any(one.nuisance.name == KIND and one.counts == "always" for one in whole.found):
        # The others are then judged within kinds.
        whole.found = [replace(one, counts="always") if one.nuisance.name == KIND else one for one in whole.found]
        audited = audit(whole.design, whole.found, whole.levels, exempt)
    layouts, audits = {}, {}
    for one in large_kinds(kinds, whole.design):
        part = whole.part(measured, kinds.kind == one)
        audits[one] = audit(part.design, part.found, part.levels, exempt)
        if not audits[one].culprits and worth(audits[one].design) >= MIN_WORTH:
            layouts[one] = part.layout(audits[one])
    if found := with_owed(whole.found, audited.design, [(kinds.kind == one, own) for one, own in audits.items()]):
        audited = replace(audit(whole.design, found, whole.levels, exempt), leaning=audited.leaning)
    within = [finding for one, own in audits.items() for finding in kind_findings(kinds.names[one], own)]
    return replace(audited, findings=audited.findings + within), layouts


def lay_out_run(selection: Selection, measured: Measured, workers: Workers) -> tuple[Measured, Layout]:
    """Where outcomes are compared within kinds, unrelated organisms get peaks of their own.

    Where the kinds themselves are compared, a peak must be measured in all of them.
    """
    layout, cohort = lay_out(selection, measured), measured.cohort
    if layout.parts and (dictionary := family_dictionary(cohort, measured.dictionary, workers.processes)):
        apart = Measured(cohort, dictionary, *measure_cohort(cohort, dictionary))
        if KIND in (own := lay_out(selection, apart)).design.adjustment.names:
            return apart, own
    return measured, layout


def lay_out(selection: Selection, measured: Measured, outcome: Outcome | None = None) -> Layout:
    """The `outcome` is the sheet's own, unless a model brings one."""
    study, s, cohort = selection.study, selection.recipe.study, measured.cohort
    rows = cohort.used()[0]
    outcome = outcome or outcome_of([row.label for row in rows], s)
    whole = _Unaudited(study, measured, outcome, covariate_columns(study, rows, s.covariates), measured.kinds)
    suits = selection.recipe.model.method != "spa" or "hinge" in outcome.losses
    require(suits, f"{study.source}: SPA needs classes as the outcome.")
    audited, parts = _with_kinds(whole, measured, _exempt(s.exempt, whole.found, study.source))
    findings = audited.findings + _exclusions(cohort, outcome)
    unknown = [name for name in EXPECTED if name not in {finding.check for finding in findings}]
    findings += [Finding(name, "unchecked", f"The {name} is unknown, or the same for all.") for name in unknown]
    notes = _warnings(audited, findings, whole.found, cohort)
    if whole.main == "date":
        notes.append(Note("design", "The sheet names no batches, so the acquisition dates stand in for them."))
    return replace(whole.layout(audited), findings=findings, notes=notes, parts=parts)
