"""The outcome of a run: everything that its report and its files show.

A table is a dictionary of columns, and is empty where it does not apply. docs/output.md describes those that are
written as CSV. "Performance" is the outcome's headline measure, such as the AUC.
"""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from msfeat.arrays import Floats, Ints
from msfeat.dictionary.scale import mz_decimals
from msfeat.notes import Note, texts
from msfeat.outcomes.base import Outcome
from msfeat.outcomes.measures import Estimate, flat_measures
from msfeat.recipe import Recipe
from msfeat.saved.exhibits import Exhibits
from msfeat.saved.panel import PanelResult, SubjectAmounts
from msfeat.saved.quality import Quality
from msfeat.tables import Columns, from_rows, plain
from msfeat.validation.findings import Finding, PermutationTest, Verdict

_TABLES = (
    *("candidates", "molecules", "peaks", "coefficients", "batch_effects", "annotations"),
    *("calibrants", "targets", "target_amounts"),
    *("predictions", "panel_curve", "learning_curve", "batches", "subjects", "qc", "flow"),
)


@dataclass(frozen=True)
class Provenance:
    """What ran, and on what."""

    input: Literal["profile", "peaks"]
    run_order_known: bool
    sheet: str
    sheet_sha256: str
    spectra_sha256: str
    versions: dict[str, str]


@dataclass(frozen=True)
class Counts:
    subjects: int
    spectra: int
    batches: int
    paired: bool
    adjusted_for: tuple[str, ...] = ()


@dataclass(frozen=True)
class CovariateGain:
    """The performance of the covariates alone, and together with the spectra."""

    alone: float
    with_spectra: float
    gain: float


@dataclass(frozen=True, eq=False)
class Performance:
    """How the classifier does on held-out subjects. A figure that does not apply is NaN."""

    measures: dict[str, Estimate]
    threshold: float
    test: PermutationTest
    folds: int
    repeats: tuple[float, ...]
    within_batch: float
    leave_batch_out: float
    panel_size: int
    panel_performance: float
    covariates: CovariateGain | None
    radius: tuple[float, ...]
    predictions: Columns
    curves: dict[str, Columns]  # From `Outcome.curves`.
    panel_curve: Columns  # size, performance
    learning_curve: Columns  # subjects, performance
    batches: Columns  # batch, subjects, performance, left_out
    unadjusted: float = np.nan  # The headline, had no nuisance been allowed for.
    model: str = "sparse"  # The kind of the final model.
    models: dict[str, int] = field(default_factory=dict)  # How many folds chose each kind on offer.
    tested_by_ridge: bool = False


@dataclass(frozen=True)
class Handling:
    """Molecules that the handling of samples can change, and that follow the outcome. `subjects` have far more."""

    cause: str
    names: tuple[str, ...]
    mz: tuple[float, ...]
    subjects: tuple[str, ...]
    molecules_left_out: int
    performance_without: float


@dataclass(frozen=True, eq=False)
class Markers:
    """The molecules and their evidence. Row i of `molecules` has the ID i + 1, and the columns of `candidates`."""

    candidates: Columns
    molecules: Columns
    peaks: Columns
    coefficients: Columns
    batch_effects: Columns  # molecule, batch, subjects, log2_fold_change, low, high
    annotations: Columns
    candidate_log2: Floats  # Subjects x the candidates that have a molecule, by rank.
    shared_factors: int
    irrepresentability: float
    restricted_eigenvalue: float
    calibrants: Columns = field(default_factory=dict)
    targets: Columns = field(default_factory=dict)
    target_amounts: Columns = field(default_factory=dict)
    handling: tuple[Handling, ...] = ()

    @property
    def decimals(self) -> int:
        """How many decimals of an m/z mean something."""
        return mz_decimals(self.peaks["mz_high"] - self.peaks["mz_low"])

    @property
    def supported(self) -> int:
        return int(self.molecules["supported"].sum())


@dataclass(frozen=True, eq=False)
class Gel:
    """Spectra x `mz`, in order of acquisition or else of the sheet, and the group of each."""

    values: Floats
    mz: Floats
    group: Ints


@dataclass(frozen=True, eq=False)
class Overview:
    """The data themselves. For peak lists and tables, `mz` holds the peaks."""

    subjects: Columns  # subject, label, batch, pair (-1 for none), group, y, pc1, pc2
    qc: Columns
    flow: Columns  # label, files, spectra, excluded, subjects, subjects_used
    mz: Floats
    group_names: tuple[str, ...]
    group_means: Floats  # Groups x mz.
    pc_variance: Floats
    gel: Gel
    example: Columns  # Of one profile spectrum: mz, raw, baseline, processed.

    @cached_property
    def kinds(self) -> np.ndarray:
        """Each subject's kind of spectrum by name. The first release knew none."""
        kind = dict(zip(self.qc["subject"].tolist(), self.qc.get("kind", ()), strict=False))
        return np.array([kind.get(name, "") for name in self.subjects["subject"].tolist()])


@dataclass(frozen=True, eq=False)
class Analysis:
    """`recipe` is resolved: it holds what the data decided."""

    recipe: Recipe
    provenance: Provenance
    outcome: Outcome
    counts: Counts
    verdict: Verdict
    performance: Performance
    markers: Markers
    overview: Overview
    findings: tuple[Finding, ...]
    notes: tuple[Note, ...]
    panel: PanelResult | None = None
    amounts: SubjectAmounts | None = None
    comparison: Columns = field(default_factory=dict)
    sample_size: dict[str, float | None] = field(default_factory=dict)  # What a validation needs.
    quality: Quality | None = None
    exhibits: Exhibits = field(default_factory=Exhibits)

    @property
    def headline(self) -> Estimate:
        return self.performance.measures[self.outcome.measure]

    def tables(self) -> dict[str, Columns]:
        """Every table by name."""
        parts = vars(self.markers) | vars(self.performance) | vars(self.overview)
        measures = [{"measure": name} | asdict(found) for name, found in self.performance.measures.items()]
        audit = [
            {"check": one.check, "finding": str(one), "p_value": one.p_value, "warning": one.state == "warning"}
            for one in self.findings
        ]
        made = {"measures": from_rows(measures), "audit": from_rows(audit), "comparison": self.comparison}
        made["panel"] = self.panel.table if self.panel else {}
        made["subject_amounts"] = self.amounts.table(self.overview.subjects) if self.amounts else {}
        return {name: parts[name] for name in _TABLES} | self.performance.curves | made

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        p, m = self.performance, self.markers
        copied = ("repeats", "folds", "within_batch", "leave_batch_out", "threshold", "panel_size", "panel_performance")
        return plain(
            {
                "verdict": self.verdict.kind,
                "reason": self.verdict.reason,
                "positive": self.recipe.study.positive,
                "classes": self.outcome.labels,
                **vars(self.counts),
                **dict.fromkeys(("auc", "auc_low", "auc_high")) | flat_measures(p.measures),
                "p_value": p.test.p_value,
                "measure": self.outcome.measure,
                **{name: getattr(p, name) for name in copied},
                "unadjusted": p.unadjusted,
                "model": p.model,
                "models": p.models,
                "prevalence": self.recipe.validation.prevalence,
                "panel": self.panel and self.panel.summary(self.outcome),
                "covariates": p.covariates and vars(p.covariates),
                "radius": p.radius,
                "permutation_statistic": p.test.statistic,
                "variance_inflation": p.test.inflation,
                "supported": m.supported,
                "peaks": m.peaks["mz"].size,
                "molecules": m.molecules["mz"].size,
                "calibrated": bool(m.calibrants),
                "handling": [vars(one) for one in m.handling],
                "shared_factors": m.shared_factors,
                "irrepresentability": m.irrepresentability,
                "restricted_eigenvalue": m.restricted_eigenvalue,
                "sample_size": self.sample_size,
                "warnings": texts(self.notes, warning=True),
                "notes": texts(self.notes),
                "seed": self.recipe.seed,
                **vars(self.provenance),
            }
        )
