"""The tables of molecules and candidates. A molecule's ID is its position by m/z, from 1."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from msfeat.arrays import Bools, Floats, Ints
from msfeat.biomarkers.discovery import Discoveries
from msfeat.biomarkers.effects import Effects, adjusted_effects, estimate_effects, single_aucs
from msfeat.dictionary.dictionary import Dictionary
from msfeat.dictionary.scale import mz_decimals
from msfeat.study.design import Design
from msfeat.tables import Columns, as_columns, from_rows, take

LOW_STABILITY = 0.3
# A molecule whose variance is more than half noise, or whose replicates differ by more than half its amount.
LOW_RELIABILITY, HIGH_CV = 0.5, 0.5
OVERLAP_WIDTHS = 1.0


@dataclass(frozen=True, eq=False)
class Evidence:
    """Everything that is known about each molecule.

    `log2` and `levels` are subjects x molecules. `apex_change` is targets x molecules, and has the sign of the
    difference in the spectra themselves, at the main ion.
    """

    dictionary: Dictionary
    design: Design
    log2: Floats
    levels: Floats
    apex_change: Floats
    tests: Discoveries
    supported: Bools
    stability: Floats
    replicate_cv: Floats
    reliability: Floats
    panel: Ints
    parts: tuple["Part", ...] = ()

    @cached_property
    def effects(self) -> tuple[Effects, Ints]:
        """The effects, and each molecule's target: of several classes, the one that stands out in either direction."""
        design = self.design
        effects = estimate_effects(self.log2, design, unit := design.outcome.effect_unit(design.y))
        if np.isnan(effects.estimate).any():
            # Pairs hold one class each. The raw difference is all there is, and the verdict says what it is worth.
            effects = estimate_effects(self.log2, replace(design, pair=None), unit)
        return effects, np.nan_to_num(np.abs(effects.estimate) / (effects.high - effects.low).clip(1e-12)).argmax(
            axis=0
        )


@dataclass(frozen=True, eq=False)
class Part:
    """The evidence within one kind of spectrum, and the `molecules` whose test that is."""

    name: str
    molecules: Bools
    evidence: Evidence


def _main_effect(effects: Effects, target: Ints) -> list[Floats]:
    return [values[target, np.arange(target.size)] for values in (effects.estimate, effects.low, effects.high)]


def _adjusted_effect(evidence: Evidence) -> Columns:
    """The effect with the shared factors removed, where that makes the evidence."""
    design, tests, target = evidence.design, evidence.tests, evidence.effects[1]
    columns, unit = np.full((3, target.size), np.nan), design.outcome.effect_unit(design.y)
    for one in np.unique(target[tests.sharpened]):
        own = tests.sharpened & (target == one)
        found = adjusted_effects(evidence.log2[:, own], design, unit, one, tests.factor_scores[one])
        columns[:, own] = np.vstack([found.estimate, found.low, found.high])
    return {f"adjusted_log2_fold_change{end}": row for end, row in zip(("", "_low", "_high"), columns, strict=True)}


def _aucs(evidence: Evidence, change: Floats) -> Floats:
    """Of each molecule alone, in the direction of its `change`. Only classes have one."""
    targets, target = evidence.design.targets, evidence.effects[1]
    if not evidence.design.outcome.classes:
        return np.full(target.size, np.nan)
    members = targets > targets.mean(axis=1, keepdims=True)
    return single_aucs(evidence.levels * np.where(change < 0, -1, 1), members[target].T)


def _overlapped(dictionary: Dictionary) -> Bools:
    """Whether a peak of another molecule, at least a fifth as high, lies within a width of the main ion."""
    peaks, main = dictionary.peaks, dictionary.main
    near = (main + np.array([-2, -1, 1, 2])[:, None]).clip(0, peaks.mz.size - 1)
    close = np.abs(peaks.mz[near] - peaks.mz[main]) < OVERLAP_WIDTHS * peaks.width_da[main]
    other = dictionary.molecule[near] != dictionary.molecule[main]
    if peaks.families:
        other &= peaks.families.of_peak[near] == peaks.families.of_peak[main]
    return (close & other & (dictionary.height[near] > 0.2 * dictionary.height[main])).any(axis=0)


def _flags(evidence: Evidence, selected: Bools) -> list[str]:
    tests, (effects, target) = evidence.tests, evidence.effects
    against = (effects.estimate * evidence.apex_change)[target, np.arange(target.size)] < 0
    raised = {
        "against_spectra": against & evidence.supported,
        "overlapping": _overlapped(evidence.dictionary),
        "near_noise": evidence.reliability < LOW_RELIABILITY,
        "poor_replicates": evidence.replicate_cv > HIGH_CV,
        "unstable": selected & (evidence.stability < LOW_STABILITY),
    }
    flags = [[name for name, where in raised.items() if where[m]] for m in range(selected.size)]
    decimals = mz_decimals(evidence.dictionary.peaks.width_da) - 1
    for m in np.flatnonzero(tests.shadow_of >= 0):
        flags[m].append(f"shadow_of_{evidence.dictionary.mz[tests.shadow_of[m]]:.{decimals}f}")
    return [";".join(own) for own in flags]


def molecule_table(evidence: Evidence, coefficients: Columns) -> Columns:
    """One row per molecule, by m/z. One that was tested within a kind of spectrum has its effect there."""
    table = _molecule_rows(evidence, coefficients) | {"tested_in": np.full(evidence.supported.size, "")}
    paid = {name: table[name] for name in ("p_value", "q_value")}
    for part in evidence.parts:
        own = _molecule_rows(part.evidence, coefficients) | {"tested_in": np.array(part.name)}
        table = {name: np.where(part.molecules, own[name], values) for name, values in table.items()}
    return table | paid


def _molecule_rows(evidence: Evidence, coefficients: Columns) -> Columns:
    """`coefficient` sums those of a molecule's features, in the model of its `class`."""
    dictionary, tests, count = evidence.dictionary, evidence.tests, evidence.dictionary.main.size
    effects, target = evidence.effects
    change, low, high = _main_effect(effects, target)
    sums = np.zeros((len(evidence.design.targets), count + 1))
    design, names = evidence.design, evidence.design.outcome.target_names
    owner = np.array([names.index(name) for name in coefficients["class"]], dtype=int)
    np.add.at(sums, (owner, coefficients["molecule"]), coefficients["coefficient"])
    selected = np.isin(np.arange(1, count + 1), coefficients["molecule"])
    decimals = max(mz_decimals(dictionary.peaks.width_da), 2)
    ions = [";".join(f"{mz:.{decimals}f}" for mz in dictionary.peak_mz[dictionary.molecule == m]) for m in range(count)]
    return as_columns(
        {
            "mz": dictionary.mz,
            "ions": ions,
            "higher_in": evidence.design.outcome.higher_in(change, target),
            "class": np.array(names)[target],
            "log2_fold_change": change,
            "log2_fold_change_low": low,
            "log2_fold_change_high": high,
            **design.outcome.effect_columns(evidence.log2, design.y, design.clear),
            "q_value": tests.q_value,
            "supported": evidence.supported,
            "coefficient": sums[target, np.arange(1, count + 1)],
            "stability": evidence.stability,
            "flags": _flags(evidence, selected),
            "molecule": np.arange(1, count + 1),
            "p_value": tests.p_value,
            "statistic": tests.statistic,
            "replicate_cv": evidence.replicate_cv,
            "selected": selected,
            "in_panel": np.isin(np.arange(count), evidence.panel),
            "auc": _aucs(evidence, change),
            "plain_p_value": tests.plain_p_value,
            "shadow_of": np.where(tests.shadow_of >= 0, dictionary.mz[tests.shadow_of], np.nan),
            **_adjusted_effect(evidence),
        }
    )


def _off_peak_rows(like: Columns, coefficients: Columns) -> Columns:
    """A row for each coefficient that lies on no peak. It has no molecule, and so no test."""
    off = take(coefficients, coefficients["off_peak"])
    blank = {"f": np.nan, "U": "", "b": False}
    rows = {
        name: np.full(off["mz"].size, blank.get(values.dtype.kind, 0), values.dtype) for name, values in like.items()
    }
    flags = np.full(off["mz"].size, "off_peak")
    return rows | {
        "mz": off["mz"],
        "coefficient": off["coefficient"],
        "flags": flags,
        "selected": off["off_peak"],
    }


def candidate_table(molecules: Columns, coefficients: Columns) -> Columns:
    """The molecules that are supported or selected, best first; other shadows, by parent; coefficients on no peak.

    Supported ones come first. Within each group the test's statistic decides, raised by up to a factor of two
    for a molecule that the classifier keeps choosing.
    """
    is_chosen = molecules["supported"] | molecules["selected"] | molecules["in_panel"]
    chosen, shadows = take(molecules, is_chosen), take(molecules, ~is_chosen & np.isfinite(molecules["shadow_of"]))
    shadows = take(shadows, np.lexsort((shadows["plain_p_value"], shadows["shadow_of"])))
    strength = chosen["statistic"] * (1 + chosen["stability"])
    chosen = take(chosen, np.lexsort((-chosen["stability"], -strength, ~chosen["supported"])))
    off_peak = _off_peak_rows(chosen, coefficients)
    table = {name: np.concatenate([chosen[name], shadows[name], off_peak[name]]) for name in chosen}
    return {"rank": np.arange(1, table["mz"].size + 1)} | table


def batch_effect_table(evidence: Evidence, molecules: Ints) -> Columns:
    """The effect of the given molecule IDs in each batch that holds different outcomes."""
    design, rows = evidence.design, []
    target = evidence.effects[1][molecules - 1]
    for batch, name in enumerate(design.batch_names if design.batch.any() else ()):
        members = design.batch == batch
        own = design.select(members)
        effects = estimate_effects(evidence.log2[members][:, molecules - 1], own, design.outcome.effect_unit(design.y))
        rows += [
            {
                "molecule": m,
                "batch": name,
                "subjects": len(own),
                "log2_fold_change": x,
                "low": low,
                "high": high,
            }
            for m, x, low, high in zip(molecules, *_main_effect(effects, target), strict=True)
            if np.isfinite(x)
        ]
    return from_rows(rows)
