"""The outcome of a validation: everything that its report and its files show."""

from dataclasses import dataclass
from typing import Any

from msfeat.notes import Note, texts
from msfeat.outcomes.measures import Estimate, flat_measures
from msfeat.saved.analysis import Analysis, Counts
from msfeat.tables import Columns, plain
from msfeat.validation.findings import Finding, Verdict


@dataclass(frozen=True, eq=False)
class Tested:
    """How the locked model does in the new subjects. `unadjusted` is NaN if nothing is adjusted for."""

    measures: dict[str, Estimate]
    threshold: float
    unadjusted: float
    curves: dict[str, Columns]  # From `Outcome.curves`, and `decision` where there is a sensitivity.


@dataclass(frozen=True, eq=False)
class Shift:
    """How the new cohort differs from the discovery. `sd` is how far its typical molecule has moved."""

    sd: float
    shifted: bool
    measures: Columns  # measure, discovery, validation
    molecules: Columns  # mz, molecule, shift_sd


@dataclass(frozen=True, eq=False)
class Validated:
    """`claimed` holds the measures that the discovery gave for this model. An `assay` had only its columns."""

    discovery: Analysis
    sheet: str
    sheet_sha256: str
    panel: bool
    assay: bool
    counts: Counts
    verdict: Verdict
    claimed: dict[str, Estimate]
    performance: Tested
    shift: Shift
    subjects: Columns  # subject, label, y and the scores, of those who count.
    markers: Columns
    predictions: Columns
    qc: Columns
    subject_amounts: Columns
    findings: tuple[Finding, ...]
    notes: tuple[Note, ...]

    @property
    def headline(self) -> Estimate:
        return self.performance.measures[self.discovery.outcome.measure]

    def tables(self) -> dict[str, Columns]:
        """Every table by name."""
        own = {name: getattr(self, name) for name in ("markers", "predictions", "qc", "subject_amounts")}
        return own | {"shift": self.shift.measures, "molecule_shift": self.shift.molecules} | self.performance.curves

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        outcome = self.discovery.outcome
        return plain(
            {
                "verdict": self.verdict.kind,
                "reason": self.verdict.reason,
                "positive": self.discovery.recipe.study.positive,
                "classes": outcome.labels,
                **vars(self.counts),
                **dict.fromkeys(("auc", "auc_low", "auc_high")) | flat_measures(self.performance.measures),
                "measure": outcome.measure,
                "unadjusted": self.performance.unadjusted,
                "threshold": self.performance.threshold,
                "panel": self.panel,
                "assay": self.assay,
                **flat_measures({"discovery": self.claimed[outcome.measure]}),
                "discovery_verdict": self.discovery.verdict.kind,
                "markers": self.markers["mz"].size,
                "replicated": self.markers["replicated"].sum(),
                "shift_sd": self.shift.sd,
                "shifted": self.shift.shifted,
                "audit": [vars(finding) for finding in self.findings],
                "warnings": texts(self.notes, warning=True),
                "notes": texts(self.notes),
                "sheet": self.sheet,
                "sheet_sha256": self.sheet_sha256,
                "discovery_sheet_sha256": self.discovery.provenance.sheet_sha256,
            }
        )
