"""Which nuisances follow the outcome, which of them count, and whether enough is left to compare."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Literal

import numpy as np
from scipy.special import betainc, gammainc, ndtr

from msfeat.arrays import Floats, center_within
from msfeat.dictionary.factors import outlier_limits, unit_columns
from msfeat.study.design import Design
from msfeat.study.nuisances import Adjustment, Nuisance
from msfeat.validation.findings import Finding

# The chance that any nuisance of a randomized study is taken to follow the outcome.
CHANCE = 0.05
# Those that are only reported are several too, so that chance is shared among at least this many.
MIN_TESTS = 3
# A nuisance that visibly moves the spectra is adjusted for on weaker evidence, but condemns no study on that.
LEANING_P = 0.1
# Nor is a study taken to the edge of refusal on it: this many times the least that will do must be left.
LEANING_SURPLUS = 1.25
# Drift gets a knot for at least this many subjects. Its tie to the outcome is tested with one for so many of a class.
SUBJECTS_PER_KNOT, MAX_KNOTS = 4, 65
# What 8 against 8 are worth.
MIN_WORTH = 4.0
# What one block of 3 against 3 is worth: where two classes only meet, labels cannot be shuffled.
MIN_SHUFFLED_WORTH = 1.5
# Among several classes, those with too little left to compare condemn no study while they are this share of it.
SPARED_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Suspect:
    """A nuisance and how it is treated: it counts `always`, `if it follows` the outcome or `if affordable`; or it was
    `removed`.

    `values` are each subject's in the user's terms. The nuisance is immaterial unless their means differ by
    `material` between outcomes. `removal` says how it was removed. If it is removed in part, the columns of
    its `rest` are adjusted for in place of its own.
    """

    nuisance: Nuisance
    counts: Literal["always", "if it follows", "if affordable", "removed"]
    values: Floats | None = None
    unit: str = ""
    material: float = 0.0
    removal: str = ""
    rest: Floats | None = None


@dataclass(frozen=True, eq=False)
class Audit:
    """`culprits` leave too little to compare. If there are any, the design is not adjusted at all.

    `leaning` names the nuisances with any sign of following the outcome, and `following` holds those that clearly do.
    """

    design: Design
    findings: list[Finding]
    culprits: tuple[Nuisance, ...]
    exempted: tuple[str, ...]
    leaning: tuple[str, ...]
    following: tuple[Suspect, ...]


def worth_left(design: Design, cleared: Floats) -> Floats:
    """For each target, the information that its residuals hold: Σ n₁n₀/n for two classes in strata."""
    total = ((design.targets.T - design.targets.mean(axis=1)) ** 2).sum(axis=0)
    return design.outcome.worth(design.y) * (cleared**2).sum(axis=0) / total.clip(1e-12)


def _surpluses(design: Design, adjustment: Adjustment) -> Floats:
    """For each target, how many times the least that will do is left to compare."""
    half, targets = design.outcome.worth(design.y).clip(1e-12) / 2, design.targets
    left = worth_left(design, adjustment.straight().cleared(targets.T)) / np.minimum(MIN_WORTH, half)
    shuffled = worth_left(design, center_within(targets.T, adjustment.blocks(targets)))
    left = np.minimum(left, shuffled / np.minimum(MIN_SHUFFLED_WORTH + 1e-6, half / 2))
    for run in (one for one in adjustment.nuisances if one.serial and len(targets) > 1):
        # Small classes share a block even if they come one after another. Neighbours show it: one stretch is worth 1.
        steps = np.diff(targets.T[np.argsort(run.columns[:, 0], kind="stable")], axis=0)
        left = np.minimum(left, worth_left(design, steps) / 2 / np.minimum(MIN_SHUFFLED_WORTH, half))
    return left


def _surplus(design: Design, adjustment: Adjustment) -> float:
    """That of the class which has least, apart from the few that are spared."""
    left = _surpluses(design, adjustment)
    order = np.argsort(left, kind="stable")
    spared = np.mean(design.targets[order[:-1]] > 0, axis=1).cumsum() <= SPARED_SHARE + 1e-9
    return float(left[order[spared.sum()]])


def _spared(design: Design) -> str:
    """A sentence on the classes that the adjustment leaves too little of."""
    short = _surpluses(design, design.matched) < 1 - 1e-9
    names = ", ".join(compress(design.outcome.target_names, short))
    return f" Too little is then left to tell these classes from the rest: {names}." * bool(names)


def _culprits(design: Design) -> tuple[Nuisance, ...]:
    """The nuisances without which the study could be analysed, the worst first."""
    adjustment, found = design.matched, []
    while adjustment.nuisances and _surplus(design, adjustment) < 1 - 1e-9:
        found.append(min(adjustment.nuisances, key=lambda one: _surplus(design, Adjustment(len(design), (one,)))))
        adjustment = adjustment.without([found[-1].name])
    return tuple(found)


def _explained_p(targets: Floats, given: Adjustment, nuisance: Nuisance) -> float:
    """The F test of what the nuisance explains of any one row of `targets`, beyond what is `given`."""
    full = given.plus(nuisance)
    before, after = ((adjustment.cleared(targets.T) ** 2).sum(axis=0) for adjustment in (given, full))
    if not (tested := before > 1e-9).any() or not 0 < full.freedom < given.freedom:
        return np.nan
    left = (after[tested] / before[tested]).clip(0, 1).min()
    return float(min(betainc(full.freedom / 2, (given.freedom - full.freedom) / 2, left) * tested.sum(), 1))


def _runs_p(targets: Floats, given: Adjustment, place: Floats) -> float:
    """Whether neighbours in the run share their outcome: many short runs escape any smooth curve."""
    ordered = unit_columns(given.cleared(targets.T))[np.argsort(place, kind="stable")]
    z = ((ordered[1:] * ordered[:-1]).sum(axis=0) + 1 / place.size) * place.size**0.5
    if len(targets) == 1:
        return float(ndtr(-z[0]))
    # Neighbours of one small class are few, so their count is Poisson's: in each class, and in all together.
    sizes = np.sum(targets > 0, axis=1)
    expected = (sizes * (sizes - 1) / place.size).clip(1e-9)
    expected, z = np.append(expected, expected.sum()), np.append(z, z.mean() * (z.size - 1) ** 0.5)
    tail = gammainc((expected + z * np.sqrt(expected)).clip(1e-9), expected)
    return float(min(2 * tail[:-1].min() * sizes.size, 2 * tail[-1], 1))


def association_p(design: Design, given: Adjustment, suspect: Suspect) -> float:
    """The p-value for a nuisance following the outcome; NaN if nothing of it is left to test."""
    # Partners that are measured one right after the other are not apart in time, whichever comes first.
    nuisance, given = suspect.nuisance, given.without(["pair"] * suspect.nuisance.serial)
    p = _explained_p(design.targets, given, nuisance)
    if not nuisance.serial or np.isnan(p):
        return p
    knots = len(design) // (max(len(design.targets), 2) * SUBJECTS_PER_KNOT)
    curved = replace(nuisance, knots=min(knots, MAX_KNOTS))
    others = _explained_p(design.targets, given, curved), _runs_p(design.targets, given, nuisance.columns[:, 0])
    return float(min(2 * p, 4 * np.nanmin(others), 1))


def _as_it_acts(nuisance: Nuisance, levels: Floats, given: Adjustment) -> Nuisance | None:
    """The nuisance if it moves some molecule. Drift gets twice the knots of the finest bend that shows."""
    acts = _explained_p(levels.T, given, nuisance) <= CHANCE
    most, line = min(len(levels) // SUBJECTS_PER_KNOT, MAX_KNOTS), nuisance
    while line.knots and line.knots < most:
        finer = replace(line, knots=min(2 * line.knots - 1, most))
        if _explained_p(levels.T, given.plus(line), finer) <= CHANCE:
            acts, nuisance = True, replace(finer, knots=min(2 * finer.knots - 1, most))
        line = finer
    return nuisance if acts else None


def _means(design: Design, suspect: Suspect) -> tuple[bool, str]:
    """Whether the nuisance differs materially between outcomes, and its means in words."""
    if suspect.values is None:
        return True, ""
    group, names = design.outcome.groups(design.y)
    means = {name: suspect.values[group == i].mean() for i, name in enumerate(names) if (group == i).any()}
    listed = ", ".join(f"{name} {mean:.3g}{suspect.unit}" for name, mean in list(means.items())[:6])
    return bool(np.ptp(list(means.values())) >= suspect.material), f" (means: {listed})"


@dataclass(frozen=True, eq=False)
class _Tested:
    suspect: Suspect
    p: float
    leans: bool
    follows: bool

    def finding(self, design: Design, treatment: str) -> Finding:
        name, (material, means) = self.suspect.nuisance.name, _means(design, self.suspect)
        if np.isnan(self.p):
            return Finding(name, "clear", f"The {name} adds nothing to what is adjusted for already.")
        state = "follows" if self.follows else "does not detectably follow" if material else "hardly differs with"
        text = f"The {name} {state} the outcome{means}.{treatment or self.suspect.removal * self.follows}"
        return Finding(name, "warning" if self.follows else "clear", text, self.p)


def _test(design: Design, given: Adjustment, suspects: Sequence[Suspect], exempt: Collection[str]) -> list[_Tested]:
    """One that follows the outcome must still do so given those that follow it more closely."""
    p = [association_p(design, design.matched if one.counts == "always" else given, one) for one in suspects]
    tested = sum(one.counts == "if it follows" and np.isfinite(own) for one, own in zip(suspects, p, strict=True))
    level, material = float(CHANCE / max(tested, MIN_TESTS)), [_means(design, one)[0] for one in suspects]
    tests = [
        _Tested(one, own, matters and own <= LEANING_P, matters and own <= level)
        for one, own, matters in zip(suspects, p, material, strict=True)
    ]
    for at in np.argsort(p, kind="stable").tolist():
        one = suspects[at]
        if tests[at].follows and one.counts == "if it follows" and one.rest is None and one.nuisance.name not in exempt:
            if (further := association_p(design, given, one)) > level:
                tests[at] = replace(tests[at], p=further, follows=False)
            else:
                given = given.plus(one.nuisance)
    return tests


def _counted(tests: Sequence[_Tested], levels: Floats, given: Adjustment) -> tuple[list[Nuisance], list[Nuisance]]:
    """The nuisances that must be adjusted for, and those that should be if the study can afford it."""
    within = given.cleared(levels)
    # Outliers are drawn in, so that one subject bends no curve.
    levels = levels - within + within.clip(*outlier_limits(within))
    always = [one.suspect.nuisance for one in tests if one.suspect.counts == "always"]
    due = [(one.knots and _as_it_acts(one, levels, given.without([one.name]))) or one for one in always]
    optional = [one.suspect.nuisance for one in tests if one.suspect.counts == "if affordable"]
    for one in (one for one in tests if one.suspect.counts == "if it follows" and one.leans):
        acting = _as_it_acts(one.suspect.nuisance, levels, given)
        nuisance, rest = acting or one.suspect.nuisance, one.suspect.rest
        if one.follows or acting:
            (due if one.follows else optional).append(nuisance if rest is None else replace(nuisance, columns=rest))
    return due, optional


def audit(design: Design, suspects: Sequence[Suspect], levels: Floats, exempt: Collection[str] = ()) -> Audit:
    """Adjust the design for the nuisances that count, or name those that leave too little.

    `levels` are subjects x molecules, and show what each nuisance does to the spectra.
    """
    given = design.matched.plus(*(one.nuisance for one in suspects if one.counts == "always")).without(exempt)
    tests = _test(design, given, suspects, exempt)
    due, optional = _counted(tests, levels, given.plus(Nuisance("outcome", design.targets.T)))
    adjusted = replace(design, nuisances=tuple(one for one in due if one.name not in exempt))
    if culprits := _culprits(adjusted):
        # Others may hide behind them, and the advice to exempt must name those too.
        names = {culprit.name for culprit in culprits}
        culprits += audit(design, suspects, levels, {*exempt, *names}).culprits if names - {"pair", *exempt} else ()
    wanted = {one.nuisance.name for one in suspects if one.counts == "if affordable"}
    for nuisance in optional:
        needed = 1 if nuisance.name in wanted else LEANING_SURPLUS
        affordable = not culprits and _surpluses(design, adjusted.matched.plus(nuisance)).min() >= needed
        if affordable and nuisance.name not in exempt:
            adjusted = replace(adjusted, nuisances=(*adjusted.nuisances, nuisance))
    adjusted = replace(design, confounded=True) if culprits else adjusted
    exempted = tuple(one.name for one in due if one.name in exempt)
    treatment = dict.fromkeys(exempted, " The recipe exempts it.")
    if adjusted.nuisances:
        treatment |= dict.fromkeys(adjusted.adjustment.names, f" The analysis is adjusted for it.{_spared(adjusted)}")
    findings = [one.finding(design, treatment.get(one.suspect.nuisance.name, "")) for one in tests]
    return Audit(
        adjusted,
        findings,
        tuple({one.name: one for one in culprits}.values()),
        exempted,
        tuple(one.suspect.nuisance.name for one in tests if one.leans and one.suspect.nuisance.name not in exempt),
        tuple(one.suspect for one in tests if one.follows and one.suspect.nuisance.name not in exempt),
    )
