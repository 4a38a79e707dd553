"""Test every claim, and write the report, its figures and claims.csv."""

import base64
import tomllib
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from pathlib import Path

from jinja2 import StrictUndefined, Template

from msfeat import __version__
from msfeat.errors import require
from msfeat.io.output.files import write_file
from msfeat.io.output.folder import output_folder
from msfeat.io.output.tables import write_csv
from msfeat.parallel.workers import open_workers
from msfeat.reproduce import channels, comparison, greedy, hard_cases, limits, rates
from msfeat.reproduce.claim import Claim, ClaimResult, Observation, run_claim
from msfeat.reproduce.figures import save_figure
from msfeat.reproduce.formulas import as_html

_FILES = files(__package__)
_WORDS = tomllib.loads((_FILES / "claims.toml").read_text(encoding="utf-8"))
_EXPERIMENTS: tuple[Callable[..., Observation], ...] = (
    rates.error_rate,
    rates.sample_size,
    limits.limit,
    limits.label_flips,
    limits.flip_rate,
    channels.low_peaks,
    channels.oracle,
    rates.loss_and_link,
    channels.dimension_bound,
    hard_cases.costs,
    hard_cases.failures,
    greedy.recovery,
    greedy.first_pick,
    greedy.against_lasso,
    comparison.side_by_side,
)
CLAIMS = tuple(
    Claim(number=number, experiment=experiment, **_WORDS[experiment.__name__])
    for number, experiment in enumerate(_EXPERIMENTS, start=1)
)


def reproduce(
    output: str | Path, seed: int = 0, progress: Callable[[str], None] | None = None, jobs: int | None = None
) -> list[ClaimResult]:
    """Run every claim with its control, and write report.html, figures/ and claims.csv to `output`.

    `progress` is given one line before each claim. The same seed gives the same results, whatever the `jobs`.
    """
    require(seed >= 0, f"The seed must be 0 or more, not {seed}.")
    results = []
    with (
        output_folder(output, "reproduce", ("report.html", "claims.csv", "figures")) as folder,
        open_workers(jobs) as workers,
    ):
        workers.prepare(__name__, len(CLAIMS))
        answers = workers.processes.map(partial(run_claim, seed=seed), CLAIMS)
        for claim in CLAIMS:
            if progress:
                progress(f"Claim {claim.number} of {len(CLAIMS)}: {claim.title}")
            results.append(next(answers))
        _write_report(results, seed, folder)
        rows = [_row(result, seed) for result in results]
        write_csv(folder / "claims.csv", {name: [row[name] for row in rows] for name in rows[0]})
    return results


def _row(result: ClaimResult, seed: int) -> dict[str, object]:
    claim, control = result.claim, result.control
    return {
        "claim": f"{claim.number}. {claim.title}",
        "source": claim.source,
        "predicted": claim.predicted,
        "measured": result.observation.measured,
        "holds": result.holds,
        "criterion": claim.criterion,
        "control": claim.control,
        "control_measured": control.measured if control else None,
        "control_holds": control.holds if control else None,
        "seed": seed,
    }


def _write_report(results: list[ClaimResult], seed: int, folder: Path) -> None:
    figures = []
    for result in results:
        path = folder / "figures" / f"claim_{result.claim.number:02}.svg"
        save_figure(result, path)
        figures.append(base64.b64encode(path.read_bytes()).decode())
    source = (_FILES / "report.html.j2").read_text(encoding="utf-8")
    template = Template(source, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    page = template.render(results=results, figures=figures, seed=seed, version=__version__, typeset=as_html)
    write_file(folder / "report.html", page)
