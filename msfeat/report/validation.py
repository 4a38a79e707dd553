"""The report of a validation."""

import warnings
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from msfeat import __version__
from msfeat.biomarkers.replication import REPLICATION_Q
from msfeat.io.output.files import write_file
from msfeat.report import validation_figures, words
from msfeat.report.figures import OWN_FIGURES, figure_svg
from msfeat.report.page import MAX_LISTED, TEMPLATES, as_image, confusion_counts, template_environment
from msfeat.report.style import REPORT_STYLE
from msfeat.report.validation_view import ValidationView
from msfeat.report.words import counted, listed, significant
from msfeat.saved.validation import Validated
from msfeat.tables import records, take

MEASURES = words.MEASURES | {
    "calibration_slope": ("Calibration slope", "1 is right; below 1 the probabilities are too bold, above too timid"),
    "hazard_ratio": ("Hazard ratio", "Per SD of the score"),
}
QUALITIES = {
    "ion_current": "Total intensity",
    "peaks": "Peaks in a spectrum",
    "snr": "Signal to noise of the tallest peak",
    "width": "Peak width, relative to the discovery",
    "shift_ppm": "Mass shift that was corrected (ppm)",
    "spacing_ppm": "Point spacing (ppm)",
    "replicate_correlation": "Correlation of replicates",
}


def _figures(view: ValidationView) -> dict[str, bytes]:
    drawers: list[Callable[[ValidationView], Figure]] = [
        *(OWN_FIGURES[name] for name in view.words.figures),
        *[validation_figures.decision_curve] * bool(view.table("decision")),
        *[validation_figures.replication] * bool(view.table("markers")),
        *[validation_figures.shift] * bool(view.table("molecule_shift")),
    ]
    with rc_context(REPORT_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        return {draw.__name__: figure_svg(draw(view)) for draw in drawers}


def _methods(view: ValidationView) -> list[str]:
    found, counts, before = view.found, view.counts, view.analysis.counts
    left, threshold = int(found.qc["excluded"].sum()), found.performance.threshold
    cohort = (
        f"The {'panel' if found.panel else 'model'} for {view.words.described} was locked after a discovery in "
        f"{counted(before.subjects, 'subject')}, and applied with msfeat {__version__} to "
        f"{counted(counts.spectra, 'spectrum', 'spectra')} of {counted(counts.subjects, 'new subject')}. "
        "Preprocessing, peak dictionary, normalization and coefficients were not refitted"
        + f", and the threshold stayed at {significant(threshold)}"
        * words.known(threshold)
        + ". Spectra were left out if they failed quality control, lay outside a range set on held-out training "
        f"subjects, or belonged to a training subject or to none with a known outcome; that removed {left:,} of "
        f"{found.qc['excluded'].size:,}."
        + " Only the panel's markers and references were measured." * found.assay
        + " Replicates were averaged per subject." * (counts.spectra > counts.subjects)
    )
    stated = view.recipe.validation.prevalence
    mix = (
        f"the stated prevalence of {stated:g}; the calibration plot shows probabilities moved to this cohort's"
        if stated
        else "this cohort's share of positive subjects"
    )
    performance = (
        "Recorded and measured technical factors were tested for association with the outcome, as in the discovery. "
        + f"The analysis was adjusted for {listed(counts.adjusted_for)}. {view.words.adjusted} "
        * bool(counts.adjusted_for)
        + f"The model counted as confirmed if the 95% interval of its {view.measure} lay above "
        f"{view.analysis.outcome.chance:g}."
        + (
            " The calibration slope comes from an unadjusted logistic regression on the predicted log odds. "
            f"Predictive values and net benefit assume {mix}."
        )
        * bool(view.table("decision"))
    )
    markers = (
        f"The {counted(found.markers['mz'].size, 'marker')} of the discovery "
        f"{'was' if found.markers['mz'].size == 1 else 'were'} tested again by the discovery's two-sided permutation "
        f"test ({view.recipe.markers.permutations:,} permutations{', within pairs' * counts.paired}). A marker counted "
        f"as replicated if its Benjamini-Hochberg q-value among them was at most {REPLICATION_Q:g} and the 95% "
        "interval of its effect lay on the side that the discovery had found, unless the validation was confounded or "
        "too small."
    )
    return [cohort, performance, *[markers] * bool(found.markers["mz"].size)]


def _tables(view: ValidationView) -> dict[str, Any]:
    found = view.found
    return {
        "measures": [{"measure": name} | asdict(one) for name, one in found.performance.measures.items()],
        "confusion": confusion_counts(view),
        "markers": records(found.markers, MAX_LISTED),
        "qualities": records(found.shift.measures),
        "excluded": records(take(found.qc, found.qc["excluded"]), MAX_LISTED),
    }


def write_validation_report(found: Validated, folder: Path) -> None:
    """Write report.html and figures/ into an existing folder."""
    view = ValidationView(found)
    figures = _figures(view)
    for name, svg in figures.items():
        write_file(folder / "figures" / f"{name}.svg", svg)
    page = (
        template_environment()
        .get_template("validation.html.j2")
        .render(
            _tables(view),
            view=view,
            found=found,
            images={name: as_image(svg) for name, svg in figures.items()},
            measure_words=MEASURES,
            quality_words=QUALITIES,
            methods=_methods(view),
            max_listed=MAX_LISTED,
            style=(TEMPLATES / "report.css").read_text(encoding="utf-8"),
        )
    )
    write_file(folder / "report.html", page.encode(errors="replace"))
