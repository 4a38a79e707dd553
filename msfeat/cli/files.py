"""Commands that look at raw files."""

from pathlib import Path
from typing import Annotated

from msfeat.cli.signatures import Argument, Option


def init(
    folder: Annotated[Path, Argument(help="A folder of spectra, perhaps with a sub-folder per class.")],
    output: Annotated[Path | None, Option("--output", "-o", help="[default: FOLDER/samples.csv]")] = None,
    clinical: Annotated[Path | None, Option(metavar="FILE", help="A spreadsheet to join by patient ID.")] = None,
    subject: Annotated[
        str | None, Option(metavar="REGEX", help="Finds the subject in a file's path, such as 'P[0-9]+'.")
    ] = None,
) -> None:
    """Draft a sample sheet from the files and sub-folder names."""
    from msfeat.workflow.init import init

    path, notes = init(folder, output, subject=subject, clinical=clinical)
    print(*notes, f"Wrote {path}. Look it over, then run: msfeat check {path}", sep="\n")


def inspect(
    files: Annotated[list[Path], Argument(help="Spectrum files or Bruker folders.")],
    plot: Annotated[Path | None, Option(help="Also draw the spectra, overlaid, into this PNG, SVG or PDF.")] = None,
    mz: Annotated[str | None, Option("--mz", metavar="LOW-HIGH", help="The m/z range to draw.")] = None,
    normalize: Annotated[bool, Option("--normalize", help="Draw each spectrum over its mean intensity.")] = False,
) -> None:
    """Say what spectrum files hold, and draw them."""
    from msfeat.errors import require
    from msfeat.io.spectra.describe import describe

    require(plot is not None or not (mz or normalize), "--mz and --normalize are for a picture. Add --plot raw.png.")
    print(*("\n".join(describe(file)) for file in files), sep="\n\n")
    if plot is not None:
        from msfeat.workflow.plot_file import plot_files

        plot_files(files, plot, mz, normalize)
        print(f"Plot: {plot}")
