"""Commands that analyse a study."""

from typing import Annotated

import msfeat
from msfeat.cli import display
from msfeat.cli.options import (
    Cache,
    Calibrants,
    Classes,
    Compare,
    Covariates,
    Fasta,
    Jobs,
    Label,
    Output,
    PanelMz,
    PanelSize,
    Positive,
    Prevalence,
    Recipe,
    RunFolder,
    RunSeed,
    Scheduler,
    Sensitivity,
    Sheet,
    Skip,
    Specificity,
    TableScale,
    Targets,
    Where,
)
from msfeat.cli.signatures import Option
from msfeat.errors import require


def check(
    sheet: Sheet,
    recipe: Recipe = None,
    label: Label = None,
    where: Where = None,
    positive: Positive = None,
    classes: Classes = None,
    covariates: Covariates = None,
    fasta: Fasta = None,
    calibrants: Calibrants = None,
    targets: Targets = None,
    table_scale: TableScale = None,
    skip_unreadable: Skip = False,
    panel_size: PanelSize = None,
    panel_mz: PanelMz = None,
    sensitivity: Sensitivity = None,
    specificity: Specificity = None,
    prevalence: Prevalence = None,
    seed: RunSeed = None,
    jobs: Jobs = None,
) -> None:
    """Read everything, and print the study design and every problem."""
    found = display.with_progress(msfeat.check, locals())
    for prefix, lines in (("", found.design), ("Note: ", found.notes), ("Warning: ", found.warnings)):
        display.print_lines(prefix, lines)
    require(not found.problems, "\n".join([f"{sheet} cannot be analysed as it is.", *found.problems]))
    print("Nothing stops a run.")


def run(
    sheet: Sheet,
    output: Output,
    recipe: Recipe = None,
    label: Label = None,
    where: Where = None,
    positive: Positive = None,
    classes: Classes = None,
    covariates: Covariates = None,
    fasta: Fasta = None,
    calibrants: Calibrants = None,
    targets: Targets = None,
    table_scale: TableScale = None,
    skip_unreadable: Skip = False,
    panel_size: PanelSize = None,
    panel_mz: PanelMz = None,
    sensitivity: Sensitivity = None,
    specificity: Specificity = None,
    prevalence: Prevalence = None,
    compare: Compare = False,
    seed: RunSeed = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    cache: Cache = None,
) -> None:
    """Analyse a study and write its report."""
    display.print_result(display.with_progress(msfeat.run, locals()).analysis)
    print(f"\nReport: {output / 'report.html'}")


def preprocess(
    sheet: Sheet,
    output: Output,
    recipe: Recipe = None,
    label: Label = None,
    where: Where = None,
    spectra_format: Annotated[str, Option("--format", help="Of the processed spectra: npy, csv or mzml.")] = "npy",
    calibrants: Calibrants = None,
    targets: Targets = None,
    table_scale: TableScale = None,
    skip_unreadable: Skip = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    cache: Cache = None,
) -> None:
    """Turn raw files into aligned spectra, a peak table and QC."""
    summary = display.with_progress(msfeat.prepare, locals()).summary
    display.print_remarks(summary)
    print(
        f"Wrote {summary['spectra']} spectra and {summary['peaks']} peaks of {summary['subjects']} subjects to {output}"
    )


def report(run_folder: RunFolder) -> None:
    """Draw a run's report and figures again from its saved result."""
    from msfeat.workflow.result import redraw

    print(f"Report: {redraw(run_folder)}")
