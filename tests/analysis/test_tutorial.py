"""The tutorial's commands, as they are written."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
from click.testing import CliRunner

from msfeat.cli.commands import app

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


def test_the_tutorial_runs_as_written(make_study, tmp_path, monkeypatch):
    folder, _ = make_study(subjects=30, channels=3000, proteins=30, clear_markers=True, replicates=1, new_subjects=20)
    for sheet, target in (("samples.csv", "discovery"), ("new_samples.csv", "validation")):
        for row in pd.read_csv(folder / sheet).itertuples():
            (tmp_path / target / row.label).mkdir(parents=True, exist_ok=True)
            shutil.copy(folder / row.file, tmp_path / target / row.label)
    monkeypatch.chdir(tmp_path)
    blocks, printed = "".join(re.findall(r"```sh\n(.*?)```", TUTORIAL.read_text(encoding="utf-8"), re.DOTALL)), ""
    for command in re.findall(r"^msfeat (.*)$", blocks, re.MULTILINE):
        if "assay.csv" in command:
            columns = pd.read_csv("results/panel.csv", dtype={"column": str}).column
            pd.read_csv("validated/subject_amounts.csv")[["subject", *columns]].to_csv("assay.csv", index=False)
        done = CliRunner().invoke(app, shlex.split(command, comments=True), catch_exceptions=False)
        assert done.exit_code == 0, done.output
        printed += done.stdout
    validated = json.loads(Path("validated/summary.json").read_text(encoding="utf-8"))
    assert (validated["verdict"], validated["auc"] > 0.85) == ("signal", True)
    assert pd.read_csv("results/candidates.csv").in_panel.sum() == 3
    assert "positive if score" in printed
    from_spectra, from_assay = (
        pd.read_csv(name, index_col="subject").score.dropna() for name in ("predictions.csv", "assay_scores.csv")
    )
    assert len(from_assay) >= 18
    assert (from_assay - from_spectra).abs().max() < 0.005
