"""Find the files that a sheet names, also where a name misses narrowly."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from msfeat.io.source import RowError, listing

SPECTRUM_ENDING = re.compile(r"\.(mzml|mzxml|mzdata|xml|txt|csv|tsv|tab|dat|asc|ascii|xy)(\.gz)?$", re.IGNORECASE)
MAX_ZEROS = 8
_ROOTED = re.compile(r"[a-z]:/|/|~/", re.IGNORECASE)
# What stands before the path in a link, be that /home/a, C:/a or //server/a.
_LINK = re.compile(r"file:(//localhost|//(?=/)|(?=/))(/(?=[a-z]:|//))?", re.IGNORECASE)


def as_typed(folder: Path, file: str) -> Path:
    """Where a cell of the `file` column points."""
    # Outside Windows, a backslash may really be part of a name.
    if "\\" in file and not os.path.lexists(folder / file):
        file = file.replace("\\", "/")
    return folder / file


def locate(folder: Path, files: Sequence[str], rows: Sequence[int], notes: list[str]) -> list[Path]:
    """Each file's path. One that is nowhere to be found stays as typed, for its reader to report."""
    paths = [as_typed(folder, file) for file in files]
    missing = [at for at, path in enumerate(paths) if not os.path.lexists(path)]
    finder = _Finder()
    found = {at: finder.near(folder, files[at]) for at in missing}
    if len(missing) == len(files) and not any(found.values()):
        found = finder.in_one_subfolder(folder, files)
    for at, options in found.items():
        if len(options) > 1:
            names = " or ".join(sorted(option.name for option in options))
            raise RowError(f"row {rows[at]}: {files[at]} could be {names}. Write the whole name.")
        paths[at] = options[0] if options else paths[at]
    if mended := [f"{files[at]} is {_shown(paths[at], folder)}" for at, options in found.items() if options]:
        notes.append(f"Some files were found under a slightly different path: {listing(mended, 3)}.")
    return paths


def _shown(path: Path, folder: Path) -> str:
    return path.relative_to(folder).as_posix() if path.is_relative_to(folder) else path.name


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class _Finder:
    """Lists each folder once, and ignores letter case, Unicode form and the extensions of spectrum files."""

    def __init__(self) -> None:
        self._listed: dict[Path, dict[str, list[Path]]] = {}

    def _children(self, folder: Path) -> dict[str, list[Path]]:
        """By their names without such an extension."""
        if folder not in self._listed:
            self._listed[folder] = defaultdict(list)
            with suppress(OSError, ValueError):
                for child in folder.iterdir():
                    self._listed[folder][SPECTRUM_ENDING.sub("", _key(child.name))].append(child)
        return self._listed[folder]

    def _named(self, folder: Path, name: str, any_ending: bool = False) -> list[Path]:
        if os.path.lexists(folder / name):
            return [folder / name]
        alike = self._children(folder).get(SPECTRUM_ENDING.sub("", _key(name)), [])
        if any_ending and not alike and name.isdecimal():
            # A spreadsheet drops the zeros of 007.
            alike = [
                path for zeros in range(1, MAX_ZEROS + 1) for path in self._children(folder).get("0" * zeros + name, [])
            ]
        return [path for path in alike if _key(path.name) == _key(name)] or alike * any_ending

    def _descend(self, folder: Path, parts: Sequence[str]) -> Path | None:
        for part in parts:
            found = self._named(folder, part)
            if len(found) != 1:
                return None
            folder = found[0]
        return folder

    def near(self, folder: Path, file: str) -> list[Path]:
        """The files that `file` may mean. Only the best match of its folders is searched."""
        # Windows's "Copy as path" adds quotation marks.
        file = file.strip('"').replace("\\", "/")
        if link := _LINK.match(file):
            file = unquote(file[link.end() :])
        *parts, name = file.rstrip("/").split("/")
        if _ROOTED.match(file):
            if Path(file).is_absolute() and os.path.lexists(Path(file).parent):
                return self._named(Path(file).parent, name, True)
            tails = [parts[start:] for start in range(1, len(parts) + 1)]
        else:
            # The sheet may have been moved into the folder that its paths start with.
            tails = [parts] + [parts[1:]] * (parts[:1] == [folder.absolute().name])
        parent = next(filter(None, (self._descend(folder, tail) for tail in tails)), None)
        return self._named(parent, name, True) if parent and name else []

    def in_one_subfolder(self, folder: Path, files: Sequence[str]) -> dict[int, list[Path]]:
        """The files, if exactly one folder beside the sheet holds them all."""
        children = [child for alike in self._children(folder).values() for child in alike]
        homes = [child for child in children if all(self.near(child, file) for file in files)]
        return {at: self.near(homes[0], file) for at, file in enumerate(files)} if len(homes) == 1 else {}
