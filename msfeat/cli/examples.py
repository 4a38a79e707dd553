"""Commands that make their own data."""

from pathlib import Path
from typing import Annotated

from msfeat.checks import validated
from msfeat.cli import display
from msfeat.cli.options import Jobs, Output, Seed
from msfeat.cli.signatures import Option
from msfeat.simulate.settings import SimulationSettings


def demo(output: Output = Path("msfeat-demo"), seed: Seed = 0, jobs: Jobs = None) -> None:
    """Simulate a study, analyse it, and say which planted markers were found."""
    from msfeat.workflow.demo import demo

    with display.show_progress() as progress:
        result, score = demo(output, seed, jobs, progress)
    display.print_result(result.analysis)
    planted = len(score.found) + len(score.missed)
    print(f"\nFound {len(score.found)} of {planted} planted markers, and {len(score.false_mz)} false.")
    for outcome, markers in (("found", score.found), ("missed", score.missed)):
        display.print_lines(f"  {outcome}: m/z ", (f"{marker.mz:.1f}" for marker in markers))
    print(f"\nReport: {output / 'report.html'}")


def simulate(
    output: Output,
    subjects: int = SimulationSettings.subjects,
    replicates: Annotated[int, Option(help="Spectra per subject.")] = SimulationSettings.replicates,
    channels: Annotated[int, Option(help="Points per spectrum.")] = SimulationSettings.channels,
    proteins: int = SimulationSettings.proteins,
    markers: Annotated[int, Option(help="0 gives a null study.")] = SimulationSettings.markers,
    effect_sd: Annotated[float, Option(help="A marker's class difference, in SD.")] = SimulationSettings.effect_sd,
    sites: int = SimulationSettings.sites,
    site_tracks_class: Annotated[float, Option(help="0 to 1; 1 confounds wholly.")] = 0.0,
    class_shift_ppm: Annotated[float, Option(help="A calibration error between classes.")] = 0.0,
    outcome: Annotated[str, Option(help="classes or continuous.")] = SimulationSettings.outcome,
    classes: int = SimulationSettings.classes,
    paired: Annotated[bool, Option("--paired", help="Match each case with a control.")] = False,
    new_subjects: Annotated[int, Option(help="Further subjects, for external validation.")] = 0,
    correlation: Annotated[str, Option(help="factors or blocks.")] = SimulationSettings.correlation,
    peak_shape: Annotated[str, Option(help="pearson or exponential.")] = SimulationSettings.peak_shape,
    clear_markers: Annotated[bool, Option("--clear-markers", help="Plant them in tall, lone peaks.")] = False,
    seed: Seed = 0,
    jobs: Jobs = None,
) -> None:
    """Write a cohort with known markers: mzML files, sheet and truth."""
    given = {name: value for name, value in locals().items() if name not in ("output", "jobs")}
    settings = validated(SimulationSettings, given)
    from msfeat.simulate.write import simulate

    markers_mz = ", ".join(f"{marker.mz:.1f}" for marker in simulate(output, settings, jobs=jobs).markers)
    print(f"Wrote {output / 'samples.csv'}. Markers (see truth.csv): {markers_mz or 'none'}")


def reproduce(output: Output, seed: Seed = 0, jobs: Jobs = None) -> None:
    """Test the claims of the two papers numerically."""
    from msfeat.reproduce import reproduce

    with display.show_progress() as progress:
        results = reproduce(output, seed, lambda claim: progress(claim, 0, 0), jobs)
    for result in results:
        print(f"{result.claim.number:2d}. {result.claim.title}: {result.verdict}")
    print(f"\nReport: {output / 'report.html'}")
