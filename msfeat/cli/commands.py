"""The list of commands."""

import click

import msfeat
from msfeat.cli import examples, explore, files, scoring, studies
from msfeat.cli.signatures import command


class _InOrderOfUse(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_InOrderOfUse, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(msfeat.__version__, message="msfeat %(version)s", help="Show the version.")
def app() -> None:
    """From raw MALDI-TOF and SELDI spectra to a validated biomarker report."""


for function in (
    *(examples.demo, files.init, studies.check, explore.explore, studies.run, studies.preprocess),
    *(scoring.predict, scoring.validate, studies.report, files.inspect, examples.simulate, examples.reproduce),
):
    app.add_command(command(function))
