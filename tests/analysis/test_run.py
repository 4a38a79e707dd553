import json
import socket
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import msfeat
from msfeat.io.spectra.reader import read
from msfeat.recipe import RECIPES, load_recipe
from msfeat.simulate import score_candidates


def assert_same_result(first, second):
    for name in ("candidates", "coefficients", "peaks", "predictions"):
        pd.testing.assert_frame_equal(first.table(name), second.table(name), atol=1e-6, rtol=0)
    assert first.summary["p_value"] == second.summary["p_value"]


def test_planted_markers_are_found(result, study):
    supported = result.candidates.query("supported")
    score = score_candidates(supported.mz, study[1])
    assert result.verdict == "signal"
    assert len(score.found) >= 3
    assert len(score.false_mz) <= 1
    for marker in score.found:
        row = supported.iloc[np.argmin(np.abs(supported.mz - marker.mz))]
        assert row.higher_in == ("case" if marker.effect_sd > 0 else "control")
        assert np.sign(row.log2_fold_change_low) == np.sign(row.log2_fold_change_high) == np.sign(marker.effect_sd)


def test_run_folder_agrees_with_itself(result):
    folder = result.folder
    summary = json.loads((folder / "summary.json").read_text(encoding="utf-8"))
    tables = {
        name: pd.read_csv(folder / f"{name}.csv")
        for name in ("predictions", "candidates", "coefficients", "peaks", "qc")
    }
    held_out = tables["predictions"]
    cases, controls = (held_out.score[held_out.label == label].to_numpy() for label in ("case", "control"))
    assert summary["auc"] == pytest.approx(np.mean(cases[:, None] > controls))
    assert summary["auc_low"] < summary["auc"] <= summary["auc_high"]
    assert (summary["subjects"], summary["spectra"], summary["positive"]) == (40, 80, "case")
    assert held_out.subject.is_unique
    assert len(tables["qc"]) == 80
    assert set(tables["coefficients"].molecule) <= set(tables["candidates"].molecule)
    assert set(tables["candidates"].mz) <= set(tables["peaks"].mz)
    assert_same_result(msfeat.load(folder), result)


def test_jobs_and_row_order_change_nothing(result, rows, write_rows, quick, tmp_path):
    shuffled = [rows[i] for i in np.random.default_rng(0).permutation(len(rows))]
    assert_same_result(msfeat.run(write_rows(tmp_path / "s.csv", shuffled), recipe=quick, jobs=1), result)


def test_file_format_changes_nothing(result, rows, write_rows, quick, tmp_path):
    for i, row in enumerate(rows[:20]):
        (spectrum,) = read(row["file"])
        np.savetxt(tmp_path / f"{i:02}.txt", np.column_stack([spectrum.mz, spectrum.intensity]), fmt="%.17g")
        row["file"] = f"{i:02}.txt"
    assert_same_result(msfeat.run(write_rows(tmp_path / "s.csv", rows), recipe=quick), result)


def test_saved_settings_repeat_the_run_and_another_seed_does_not(result, study):
    sheet, settings = study[0] / "samples.csv", result.folder / "settings.toml"
    assert_same_result(msfeat.run(sheet, recipe=settings), result)
    assert not msfeat.run(sheet, recipe=settings, seed=1).predictions.equals(result.predictions)


def test_replicates_cannot_carry_meaningless_labels_across_folds(rows, write_rows, quick, tmp_path):
    # Were replicates split, each spectrum would find its twin among the training spectra.
    subjects = sorted({row["subject"] for row in rows})
    areas = []
    for seed in range(5):
        label = dict(zip(subjects, np.random.default_rng(seed).permutation(["a", "b"] * 20), strict=True))
        sheet = write_rows(tmp_path / "s.csv", [row | {"label": label[row["subject"]]} for row in rows])
        areas.append(msfeat.run(sheet, recipe=quick, cache=tmp_path / "cache").auc)
    assert np.mean(areas) < 0.62


def test_a_run_opens_no_connection(study, quick, tmp_path, monkeypatch):
    attempts = []
    for name in ("connect", "connect_ex", "sendto"):
        monkeypatch.setattr(socket.socket, name, lambda *address: attempts.append(address))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: attempts.append(address))
    (tmp_path / "p.fasta").write_text(">insulin B\nFVNQHLCGSHLVEALYLVCGERGFFYTPKT\n")
    msfeat.run(study[0] / "samples.csv", tmp_path / "out", recipe=quick, fasta=tmp_path / "p.fasta")
    assert (tmp_path / "out" / "report.html").is_file()
    assert not attempts


@pytest.mark.parametrize("name", ["paper", "spa", "greedy", "maldiquant"])
def test_published_recipes_find_a_marker_and_predict(name, study, quick):
    found = msfeat.run(study[0] / "samples.csv", recipe=replace(load_recipe(name), validation=quick.validation))
    assert score_candidates(found.coefficients.peak_mz.dropna(), study[1]).found
    assert found.predict(study[0] / "new_samples.csv").attrs["validation"]["auc"] > 0.8


@pytest.mark.parametrize("constraint", ["l1", "weighted_l1"])
def test_prior_weights_remove_a_range(constraint, result, study, quick):
    best = result.coefficients.mz[result.coefficients.coefficient.abs().idxmax()]
    features = replace(quick.features, prior_weights=((best - 5, best + 5, 0.0),))
    recipe = replace(quick, features=features, model=replace(quick.model, constraint=constraint))
    assert (msfeat.run(study[0] / "samples.csv", recipe=recipe).coefficients.mz - best).abs().min() > 5


@pytest.mark.parametrize("path", sorted(RECIPES.glob("*.toml")), ids=lambda path: path.stem)
def test_every_recipe_changes_something(path):
    assert load_recipe(path.stem) == load_recipe(path) != load_recipe(None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[preprocess]\nbasline = 'snip'", "Did you mean preprocess.baseline"),
        ("[model]\nfolds = 3", "Did you mean validation.folds"),
        ("[validaton]\nfolds = 3", "Did you mean validation"),
        ("[preprocess]\nbaseline = 'loess'", "preprocess.baseline is 'loess'"),
        ("[validation]\nfolds = 1", "folds is 1.*equal to 2"),
        ("[model\n", "line 1"),
    ],
)
def test_a_bad_recipe_names_the_file_and_the_fault(text, message, tmp_path):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(msfeat.InputError, match=rf"r\.toml.*{message}"):
        load_recipe(tmp_path / "r.toml")


def test_annotation_names_a_planted_marker(result, study, quick, tmp_path):
    best = result.candidates.mz[0]
    (tmp_path / "masses.csv").write_text(f"name,mass\nwanted,{best - 1.007}\nother,{best * 1.37}\n")
    found = msfeat.run(study[0] / "samples.csv", recipe=quick, fasta=tmp_path / "masses.csv").table("annotations")
    assert found.query("rank == 1").identity.iloc[0] == "wanted"


@pytest.mark.parametrize(("spectra_format", "sheet"), [("npy", "peak_table.csv"), ("mzml", "spectra.csv")])
def test_preprocessed_output_can_be_analysed(spectra_format, sheet, study, quick, tmp_path):
    summary = msfeat.prepare(study[0] / "samples.csv", tmp_path, spectra_format=spectra_format).summary
    if spectra_format == "npy":
        assert np.load(tmp_path / "spectra.npy").shape == (80, summary["channels"])
    best = msfeat.run(tmp_path / sheet, recipe=quick).candidates.mz[:2]
    assert len(score_candidates(best, study[1]).found) == 2
