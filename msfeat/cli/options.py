"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from click import IntRange

from msfeat.cli.signatures import Argument, Option

Sheet = Annotated[Path, Argument(help="A sample sheet (file, label, subject, batch, pair), or a table.")]
RunFolder = Annotated[Path, Argument(help="A folder that `msfeat run` wrote.")]
Output = Annotated[Path, Option("--output", "-o", help="The folder to write.")]
Recipe = Annotated[str | None, Option(help="default, paper, spa, greedy, maldiquant, or a TOML file.")]
Jobs = Annotated[int | None, Option(help="Cores to use.  [default: all cores]")]
Seed = Annotated[int, Option(type=IntRange(min=0), help="Seed of every random choice.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Do the work on this Dask cluster.")]
Cache = Annotated[Path | None, Option(help="Keep processed spectra here, to share them between run folders.")]
Skip = Annotated[bool, Option("--skip-unreadable", help="Go on without missing or damaged files.")]
Positive = Annotated[str | None, Option(metavar="LABEL", help="The class of interest.")]
Classes = Annotated[list[str] | None, Option(metavar="A,B", help="Compare only these. A+B or NAME=A+B merges labels.")]
Label = Annotated[str | None, Option(metavar="COLUMN", help="The column of the sheet that holds the outcome.")]
Where = Annotated[
    list[str] | None,
    Option(metavar="COLUMN=VALUE", help="Use only such rows. Also COLUMN=A,B and COLUMN!=VALUE; may be repeated."),
]
TableScale = Annotated[str | None, Option(metavar="linear|log", help="What a table holds.  [default: from its values]")]
Covariates = Annotated[list[str] | None, Option(metavar="A,B", help="Columns of the sheet to adjust for.")]
Fasta = Annotated[Path | None, Option("--fasta", "--masses", help="Sequences or masses, for possible identities.")]
RunSeed = Annotated[int | None, Option(help="Seed of every random choice.  [default: the recipe's, or 0]")]
Calibrants = Annotated[Path | None, Option(help="Known ions (mz, name), to correct the mass scale by.")]
Targets = Annotated[Path | None, Option(help="Ions (mz, name) to measure, and to test within that list.")]
PanelSize = Annotated[
    int | None, Option(metavar="N", help="Markers in the panel.  [default: the fewest that do as well]")
]
PanelMz = Annotated[list[str] | None, Option(metavar="MZ,MZ", help="Markers that the panel must have.")]
Sensitivity = Annotated[float | None, Option(help="Set the panel's cut-off for this sensitivity, such as 0.9.")]
Specificity = Annotated[float | None, Option(help="Set the panel's cut-off for this specificity.")]
Prevalence = Annotated[
    float | None, Option(help="The positive class's share where the test will be used, such as 0.02.")
]
Compare = Annotated[bool, Option("--compare", help="Also run the published recipes, ridge and a random forest.")]
