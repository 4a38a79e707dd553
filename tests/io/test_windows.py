"""What only Windows needs, tried on any system. `.ci/wine` tries it on a Windows Python."""

from pathlib import Path

import pytest

from msfeat import InputError
from msfeat.cli import expanded
from msfeat.io import source
from msfeat.io.output import files
from msfeat.io.output.folder import output_folder
from msfeat.io.output.tables import write_csv
from msfeat.io.spectra.reader import read


def test_only_stars_and_question_marks_are_wildcards(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("plate1.csv", "plate[1].csv", "plate[1].txt"):
        Path(name).touch()
    assert expanded(["--panel", "plate[1].*", "p?ate1.csv"]) == [
        "--panel",
        "plate[1].csv",
        "plate[1].txt",
        "plate1.csv",
    ]
    assert expanded(same := ["plate[1].csv", "--subject", "p*", "none*", "$HOME", ""]) == same
    assert expanded(["~"]) == [str(Path.home())]


def test_a_file_that_is_held_for_a_moment_is_waited_for(tmp_path, monkeypatch):
    replace, refused = Path.replace, set()

    def refuse_once(path, target):
        if (path, target) not in refused:
            refused.add((path, target))
            raise PermissionError(13, "Access is denied")
        return replace(path, target)

    monkeypatch.setattr(files, "WAITS_S", (0,))
    monkeypatch.setattr(Path, "replace", refuse_once)
    for value in (1, 2):
        refused.clear()
        with output_folder(tmp_path) as staging:
            write_csv(staging / "a.csv", {"a": [value]})
    assert (tmp_path / "a.csv").read_text() == "a\n2\n"


def test_a_path_beyond_the_limit_is_not_just_called_missing(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "LONGEST_PATH", len(str(tmp_path / "a.mzML")))
    with pytest.raises(InputError, match="Check the name"):
        read(tmp_path / "a.mzML")
    with pytest.raises(InputError, match="too long for Windows"):
        read(tmp_path / "ab.mzML")
