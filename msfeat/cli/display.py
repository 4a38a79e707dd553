"""What the commands print. Results go to standard output, and progress to standard error."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from msfeat.parallel.workers import Progress
    from msfeat.saved.analysis import Analysis
    from msfeat.tables import Columns

TOP_CANDIDATES = 10
_NAMES = {"auc": "AUC", "r2": "R²", "rmse": "RMSE", "c_index": "C-index"}


class _ToStandardError(logging.Handler):
    """Looks the stream up each time, because a progress bar replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)


@contextmanager
def _bars() -> Iterator["Progress"]:
    from rich.console import Console
    from rich.progress import Progress as Bars

    with Bars(console=Console(stderr=True), transient=True) as bars:
        task = bars.add_task("Starting")
        yield lambda stage, done, total: bars.update(task, description=stage, completed=done, total=total or 1)


def _line(stage: str, done: int, total: int) -> None:
    if not done:
        print(f"{stage} ...", file=sys.stderr)


@contextmanager
def show_progress() -> Iterator["Progress"]:
    """A bar on a terminal, and a line per stage in a log."""
    log = logging.getLogger("msfeat")
    log.handlers = [_ToStandardError()]
    log.setLevel(logging.INFO)
    with _bars() if sys.stderr.isatty() else nullcontext(_line) as progress:
        yield progress


def with_progress(function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    """Call the function behind a command with the command's own arguments."""
    with show_progress() as progress:
        return function(**arguments, progress=progress)


def print_lines(prefix: str, lines: Iterable[str]) -> None:
    for line in lines:
        print(prefix + line)


def print_remarks(summary: dict[str, Any]) -> None:
    print_lines("Note: ", summary["notes"])
    print_lines("Warning: ", summary["warnings"])


def measure_lines(values: dict[str, Any], names: Iterable[str]) -> list[str]:
    return [
        f"{_NAMES.get(name, name.capitalize())} {values[name]:.2f} "
        f"(95% interval {values[name + '_low']:.2f} to {values[name + '_high']:.2f})"
        for name in names
        if values.get(name) is not None
    ]


def _print_candidates(candidates: "Columns", decimals: int) -> None:
    width = max(len("higher in"), *map(len, candidates["higher_in"]), 0)
    print(f"\nrank        m/z  {'higher in':{width}}  log2 change  q-value  supported  flags")
    for i in range(min(candidates["rank"].size, TOP_CANDIDATES)):
        row = {name: values[i] for name, values in candidates.items()}
        remarks = "; ".join(filter(None, (row.get("known_as"), row["flags"])))
        print(
            f"{row['rank']:4d} {row['mz']:10.{decimals}f}  {row['higher_in']:{width}}  "
            f"{row['log2_fold_change']:11.2f}  {row['q_value']:7.3f}  "
            f"{'yes' if row['supported'] else 'no':9}  {remarks}".rstrip()
        )


def _print_panel(analysis: "Analysis") -> None:
    """Only one that was asked for."""
    panel, outcome = analysis.panel, analysis.outcome
    if panel is None or analysis.recipe.panel == type(analysis.recipe.panel)():
        return
    print("\nPanel, in the columns of subject_amounts.csv:")
    print_lines("  ", panel.formula(outcome))
    caveat = f", with {panel.named} of its markers chosen outside the folds" * bool(panel.named)
    caveat += " (not a finding)" * (analysis.verdict.kind != "signal")
    names = [outcome.measure, "sensitivity", "specificity"]
    print_lines(f"Panel held out{caveat}: ", measure_lines(panel.summary(outcome), names))


def _print_comparison(table: "Columns", measure: str) -> None:
    print(f"\nmethod         {_NAMES.get(measure, measure):>5}  difference (95% interval)")
    columns = (table[name] for name in ("method", measure, "difference", "difference_low", "difference_high"))
    for i, (method, value, gain, low, high) in enumerate(zip(*columns, strict=True)):
        print(f"{method:14} {value:5.3f}" + f"  {gain:+.3f} ({low:+.3f} to {high:+.3f})" * bool(i))


def print_result(analysis: "Analysis") -> None:
    print_remarks(summary := analysis.summary())
    print(f"\nVerdict: {summary['verdict']}. {summary['reason']}")
    held_out = measure_lines(summary, [summary["measure"], *["accuracy"] * (len(summary["classes"]) > 2)])
    caveat = f", adjusted for {', '.join(summary['adjusted_for'])}" * bool(summary["adjusted_for"])
    caveat += " (not a finding)" * (summary["verdict"] != "signal")
    print_lines(f"Held out, {summary['subjects']} subjects{caveat}: ", held_out)
    print(f"Supported candidates: {summary['supported']}, of {summary['molecules']} molecules.")
    if targets := analysis.markers.targets:
        print(f"Targets: {targets['detected'].sum()} of {targets['detected'].size} detected; see targets.csv.")
    _print_candidates(analysis.markers.candidates, analysis.markers.decimals)
    _print_panel(analysis)
    if analysis.comparison:
        _print_comparison(analysis.comparison, analysis.outcome.measure)
