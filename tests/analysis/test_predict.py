import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import msfeat
from msfeat import InputError, Spectrum
from msfeat.io.output.mzml import write_mzml
from msfeat.io.spectra.reader import read


@pytest.fixture(scope="module")
def scored(result, study):
    return result.predict(study[0] / "new_samples.csv")


def test_new_subjects_are_validated(scored):
    cases, controls = (scored.score[scored.label == label].to_numpy() for label in ("case", "control"))
    assert set(scored.status) == {"ok"}
    assert scored.attrs["validation"]["auc"] == pytest.approx(np.mean(cases[:, None] > controls))
    assert scored.attrs["validation"]["auc"] > 0.9


def test_a_score_is_the_same_alone_among_others_and_after_loading(scored, result, study, write_rows, tmp_path):
    sheet = pd.read_csv(study[0] / "new_samples.csv")
    own = [{"file": study[0] / file, "subject": "x"} for file in sheet.file[sheet.subject == scored.subject[7]]]
    assert result.predict(write_rows(tmp_path / "one.csv", own)).score[0] == pytest.approx(scored.score[7], abs=1e-12)
    shutil.copytree(result.folder / "model", tmp_path / "shared")
    assert msfeat.predict(tmp_path / "shared", study[0] / "new_samples.csv").equals(scored)


def test_the_panel_uses_only_its_molecules(result, study):
    molecules = result.model.panel.columns % result.summary["molecules"] + 1
    assert set(molecules) == set(result.table("molecules").query("in_panel").molecule)
    assert result.predict(study[0] / "new_samples.csv", panel=True).attrs["validation"]["auc"] > 0.8


def test_no_score_without_a_sound_spectrum(result, study, tmp_path):
    good = min(study[0].glob("spectra/N*"))
    (spectrum,) = read(good)
    write_mzml(tmp_path / "short.mzML", Spectrum(spectrum.mz[:7500], spectrum.intensity[:7500]))
    write_mzml(tmp_path / "blank.mzML", Spectrum(spectrum.mz, np.random.default_rng(0).poisson(50, spectrum.mz.size)))
    found = result.predict([good, tmp_path / "short.mzML", tmp_path / "blank.mzML", tmp_path / "absent.mzML"])
    assert [status.partition(":")[0] for status in found.status] == ["ok", "truncated", "flat", "unreadable"]
    assert list(found.score.isna()) == list(found.predicted == "") == [False, True, True, True]


def test_training_spectra_are_no_external_validation(result, study):
    found = result.predict(study[0] / "samples.csv")
    assert found.score.notna().all()
    assert not found.attrs["validation"]
    assert any("40 subjects" in note for note in found.attrs["notes"])


def test_a_table_must_have_the_models_columns(peak_table, quick):
    amounts = np.random.default_rng(0).normal(size=(30, 20))
    fitted = msfeat.run(peak_table(amounts, label=np.arange(30) % 2)[0], recipe=quick)
    with pytest.raises(InputError, match="5 of the model's columns are missing"):
        fitted.predict(peak_table(amounts[:, :15], label=np.arange(30) % 2)[0])


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 99}, "newer msfeat"), ({"content": {"class": "eval", "fields": {}}}, "damaged")],
)
def test_a_foreign_model_is_refused(change, message, result, study, tmp_path):
    path = shutil.copytree(result.folder / "model", tmp_path / "model") / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=message):
        msfeat.predict(tmp_path, study[0] / "new_samples.csv")


def test_a_spectrum_that_is_empty_above_some_mass_is_refused(result, study, tmp_path):
    (spectrum,) = read(min(study[0].glob("spectra/N*")))
    kept = spectrum.mz < np.quantile(spectrum.mz, 0.2)
    write_mzml(tmp_path / "cut.mzML", Spectrum(spectrum.mz, spectrum.intensity * kept))
    assert result.predict(tmp_path / "cut.mzML").score.isna().all()


def test_raw_spectra_are_validated_with_the_scores_of_predict(result, study, scored):
    found = msfeat.validate(result, study[0] / "new_samples.csv", jobs=1)
    assert found.predictions.score.to_numpy() == pytest.approx(scored.score)
    assert found.verdict == "signal"
    assert found.summary["replicated"] >= 2


def test_a_model_of_the_first_release_refuses_another_scale(tmp_path):
    stored = Path(__file__).parent / "format_1" / "continuous"
    table = pd.read_csv(stored / "table.csv")
    columns = [name for name in table if name[0].isdigit()]
    assert set(msfeat.predict(stored, table).status) == {"ok"}
    found = msfeat.predict(stored, table.assign(**{name: 100 * table[name] for name in columns}))
    assert found.status.str.startswith("out of range").all()
