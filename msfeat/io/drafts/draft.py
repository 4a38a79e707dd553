"""Draft a sample sheet from a tree of files, for the user to correct."""

import codecs
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msfeat.errors import InputError
from msfeat.io.drafts.clinical import Join, join_clinical, told
from msfeat.io.drafts.discover import Found, search
from msfeat.io.drafts.places import Place, read_places
from msfeat.io.drafts.subjects import (
    Compare,
    Guess,
    Jury,
    by_convention,
    by_pattern,
    by_records,
    choose,
    example,
    subject_names,
)
from msfeat.io.output.tables import csv_text, escape
from msfeat.io.sheets.cells import clean
from msfeat.io.source import listing, naming
from msfeat.io.spectra.bruker import is_fid
from msfeat.study.rows import Row

Cells = dict[str, list[str]]

MAX_LEFT_OUT = 10


def draft_sheet(
    folder: str | Path,
    output: str | Path | None = None,
    *,
    subject: str | None = None,
    clinical: str | Path | None = None,
    compare: Compare | None = None,
) -> tuple[Path, list[str]]:
    """Write a sheet for the spectra below `folder` (default: its samples.csv). Returns path and notes.

    `subject` is a regular expression that finds the subject in a path. `clinical` is a spreadsheet to join.
    Without a way to `compare` spectra, only conventional names are read as replicates.
    """
    folder = Path(folder)
    output = folder / "samples.csv" if output is None else Path(output)
    _require_usable(folder, output)
    left_out: list[str] = []
    found = search(folder, left_out, Path(clinical) if clinical else None)
    places = read_places(folder, found)
    files = [one.path.relative_to(folder).as_posix() for one in found]
    notes: list[str] = []
    named = [f"{file} {one.name}".strip() for file, one in zip(files, found, strict=True)]
    given = by_pattern(subject, named, places, notes) if subject else by_records(places)
    join = None
    if clinical:
        guesses = [given] if given else by_convention(places)
        join = join_clinical(Path(clinical), places, files, [guess.stems for guess in guesses])
        notes += told(join, places, Path(clinical))
    start = _way_to(folder, output.parent)
    columns = {
        "file": [_file_cell(Path(start, file).as_posix()) for file in files],
        "spectrum": [one.spectrum for one in found],
        "subject": _subjects(found, places, given, join, compare, notes),
        "label": [place.label for place in places],
        "batch": [place.batch for place in places] if all(place.batch for place in places) else [""] * len(found),
        "date": [one.date for one in found],
        "spot": [one.spot for one in found],
    }
    columns = {name: cells for name, cells in columns.items() if any(cells) or name in ("label", "batch")}
    notes += _on_folders(columns, found, join)
    _create(output, csv_text(_with_clinical(columns, join) if join else columns))
    more = [f"And {len(left_out) - MAX_LEFT_OUT} more files like these."] * (len(left_out) > MAX_LEFT_OUT)
    return output, notes + left_out[:MAX_LEFT_OUT] + more


def _require_usable(folder: Path, output: Path) -> None:
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder. Name the folder that holds the spectra.")
    if os.path.lexists(output):
        raise InputError(f"{output}: exists already, and is not overwritten. Move it, or name another file.")
    if output.suffix.lower() in (".xlsx", ".xls", ".gz", ".tsv"):
        raise InputError(f"{output}: the draft is a CSV file. Give it a name that ends in .csv.")


def _subjects(
    found: Sequence[Found],
    places: Sequence[Place],
    given: Guess | None,
    join: Join | None,
    compare: Compare | None,
    notes: list[str],
) -> list[str]:
    """The subject of each spectrum, with a note on where it comes from and whether the spectra agree."""
    own = [place.name for place in places]
    label = join.with_role("label") if join else None
    labels = join.cells(label) if join and label is not None else [place.label for place in places]
    rows = [
        Row(0, place.name, one.path, place.name, own_label, place.batch, spectrum=one.spectrum)
        for one, place, own_label in zip(found, places, labels, strict=True)
    ]
    first = given or next(iter(by_convention(places)), Guess(own, ""))
    people, listed = [""] * len(own), None
    if join:
        column = join.key if join.person is None else join.person
        people = join.cells(column)
        # A spreadsheet that joins no spectra may merely list the files.
        if join.person is not None or example([a or b for a, b in zip(people, own, strict=True)], places):
            stems = [person or stem for person, stem in zip(people, first.stems, strict=True)]
            first = listed = Guess(stems, f'the column "{join.table.names[column]}"')
    jury = Jury(rows, [stem.rpartition("/")[2] for stem in first.stems], compare)
    guess = listed or given or choose(places, labels, jury, notes) or Guess(own, "")
    subjects = subject_names(guess.stems, places)
    if listed:
        subjects = [person or name for person, name in zip(people, subjects, strict=True)]
    notes.append(_on_subjects(guess, subjects, places, jury))
    return subjects


def _on_subjects(guess: Guess, subjects: Sequence[str], places: Sequence[Place], jury: Jury) -> str:
    counts = f"{len(subjects)} spectra of {len(set(subjects))} subjects"
    if not (group := example(guess.stems, places)):
        spots = ", one for each spot" if len(set(subjects)) < len(subjects) else ""
        return (
            f"{counts}{spots}: nothing else marks replicates. If one person or animal has several, give them one "
            "`subject`, or use --subject or --clinical."
        )
    verdict = jury.support(guess.stems)
    spectra = "agree" if verdict.confirms else "disagree, so check this" if verdict.contradicts else "cannot confirm it"
    return f"{counts}, by {guess.source}: {group} are one. The spectra {spectra}."


def _on_folders(columns: Cells, found: Sequence[Found], join: Join | None) -> list[str]:
    labels, notes = columns["label"], []
    if join and (label := join.with_role("label")) is not None:
        notes.append(f'Labels come from the column "{join.table.names[label]}".')
    else:
        if counts := [f"{label} ({count})" for label, count in sorted(Counter(labels).items()) if label]:
            notes.append(f"Labels come from the sub-folders: {listing(counts)}.")
        if "" in labels:
            fix = "name the outcome's column with --label" if join else "join a spreadsheet with --clinical"
            notes.append(f"{labels.count('')} of {len(labels)} rows have no label yet. Fill in `label`, or {fix}.")
    if any(columns["batch"]):
        notes.append(f"Batches come from the sub-folders: {listing(sorted(set(columns['batch'])), 5)}.")
    if {one.path.parent.name[-3:] for one in found if is_fid(one.path.name)} >= {"Lin", "Ref"}:
        notes.append("There are linear (1SLin) and reflector (1SRef) spectra. Keep the rows of one kind.")
    return notes


def _with_clinical(columns: Cells, join: Join) -> Cells:
    """The draft's columns and the spreadsheet's. Its labels and batches come before those of the folders."""
    columns = dict(columns)
    for role in ("label", "batch"):
        if join.with_role(role) is not None and any(own := columns.pop(role)):
            columns[f"{role} by folder"] = own
    for at, name in enumerate(join.table.names):
        cells = join.cells(at)
        if at == join.person or (at == join.key and cells == columns["subject"]) or not any(cells):
            continue
        while name.casefold() in {"spectrum", *map(str.casefold, columns)}:
            name += " (clinical)"
        columns[name] = cells
    return columns


def _way_to(folder: Path, sheet_folder: Path) -> str:
    try:
        return os.path.relpath(folder.resolve(), sheet_folder.resolve())
    except ValueError:  # No relative path leads to another Windows drive.
        return str(folder.resolve())


def _file_cell(cell: str) -> str:
    # Spaces around a cell are dropped on reading; between "./" and "/." they survive.
    if clean(escape(cell)) == cell and cell[0] != "#":
        return cell
    return f"{'' if Path(cell).is_absolute() else './'}{cell}/."


def _create(output: Path, text: str) -> None:
    with naming(output):
        try:
            # The mark tells spreadsheet programs, and the reader, that accented names are UTF-8.
            data = (b"" if text.isascii() else codecs.BOM_UTF8) + text.encode()
        except UnicodeEncodeError as error:
            name = ascii(text[max(error.start - 30, 0) : error.end + 10])
            raise InputError(f"cannot hold the file name in {name}, which is not valid text. Rename it.") from None
        output.parent.mkdir(parents=True, exist_ok=True)
        with output.open("xb", buffering=0) as stream:
            try:
                if stream.write(data) < len(data):
                    raise InputError("the disk is full.")
            except BaseException:
                stream.close()  # Windows removes no open file.
                output.unlink()
                raise
