"""Commands that apply a run's model to new subjects."""

from pathlib import Path
from typing import Annotated

import msfeat
from msfeat.cli import display
from msfeat.cli.options import Jobs, Label, Output, RunFolder, Sheet, Skip, Where
from msfeat.cli.signatures import Argument, Option

Panel = Annotated[bool, Option("--panel", help="Use the panel in place of the full model.")]
OtherPeople = Annotated[
    bool, Option("--other-people", help="IDs that the training study also has belong to other people here.")
]
MEASURES = ("accuracy", "sensitivity", "specificity")


def predict(
    run_folder: RunFolder,
    inputs: Annotated[list[Path], Argument(help="A sheet, or spectrum files and folders.")],
    output: Annotated[Path, Option("--output", "-o", help="The CSV file to write.")],
    panel: Panel = False,
    other_people: OtherPeople = False,
    jobs: Jobs = None,
) -> None:
    """Score new subjects with the model of a run."""
    from msfeat.workflow.predict import predict_to_file

    with display.show_progress() as progress:
        found = predict_to_file(run_folder, inputs, output, panel, other_people, jobs, progress)
    display.print_lines("Note: ", found.notes)
    if found.validation:
        # The headline follows the number of subjects.
        measures = display.measure_lines(found.validation, [list(found.validation)[1], *MEASURES])
        what = "External validation" if found.external else "With labels"
        display.print_lines(f"{what}, {found.validation['subjects']} subjects: ", measures)
        print("These figures are not audited or adjusted. `msfeat validate` does both.")
    print(f"Scored {(found.table['status'] == 'ok').sum()} of {found.table['status'].size} subjects: {output}")


def validate(
    run_folder: RunFolder,
    sheet: Sheet,
    output: Output,
    panel: Panel = False,
    other_people: OtherPeople = False,
    label: Label = None,
    where: Where = None,
    recipe: Annotated[str | None, Option(help="A TOML file whose [study] table is for the new cohort.")] = None,
    skip_unreadable: Skip = False,
    jobs: Jobs = None,
) -> None:
    """Test the model and the markers of a run in new subjects, and write a report."""
    summary = display.with_progress(msfeat.validate, locals()).summary
    display.print_remarks(summary)
    print(f"\nVerdict: {summary['verdict']}. {summary['reason']}")
    caveat = f", adjusted for {', '.join(summary['adjusted_for'])}" * bool(summary["adjusted_for"])
    caveat += " (not a finding)" * (summary["verdict"] != "signal")
    measures = display.measure_lines(summary, [summary["measure"], *MEASURES])
    display.print_lines(f"{summary['subjects']} new subjects{caveat}: ", measures)
    print(f"Replicated markers: {summary['replicated']} of {summary['markers']}.")
    print(f"\nReport: {output / 'report.html'}")
