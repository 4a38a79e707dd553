"""`predict` and `validate` on tables of one small population."""

import json
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.stats import linregress, ttest_ind
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import msfeat
from msfeat import InputError
from msfeat.cli.commands import app
from msfeat.study.design import Design
from msfeat.workflow.stages.sample_size import advise_sample_size

MZ = np.geomspace(2000, 9000, 40).round(2)
HEIGHT = np.random.default_rng(0).lognormal(6, 1.1, MZ.size)
MARKERS = [5, 15, 25]
COLUMNS = [str(mz) for mz in MZ]


def cohort(subjects, seed, effects=(1.5, -1.5, 1.5), prefix="N", y=None):
    """Cases and controls in turn, unless `y` gives the outcome."""
    rng = np.random.default_rng(seed)
    label = np.where(np.arange(subjects) % 2, "case", "control") if y is None else y
    logs = rng.normal(size=(subjects, MZ.size))
    logs[:, MARKERS] += np.outer(label == "case" if y is None else y, effects)
    frame = pd.DataFrame({"subject": [f"{prefix}{i:03}" for i in range(subjects)], "label": label})
    return frame.join(pd.DataFrame(HEIGHT * np.exp(0.3 * logs), columns=COLUMNS))


def changed(frame, change):
    return frame.assign(**dict(zip(COLUMNS, change(frame[COLUMNS].to_numpy()).T, strict=True)))


def measured_again(frame):
    return changed(frame, lambda x: x * np.random.default_rng(9).lognormal(0, 0.1, x.shape))


TRAIN, NEW = cohort(60, 1, prefix="Patient"), cohort(100, 2)


@pytest.fixture(scope="module")
def run(quick, tmp_path_factory):
    return msfeat.run(TRAIN, tmp_path_factory.mktemp("discovery"), recipe=quick, jobs=1)


@pytest.fixture(scope="module")
def validated(run, tmp_path_factory):
    """The last marker is gone."""
    sheet = cohort(100, 3, (1.5, -1.5, 0)).replace({"subject": {"N000": "<b>=1+1"}})
    sheet.loc[0, COLUMNS] = np.log2(sheet.loc[0, COLUMNS].astype(float))
    return msfeat.validate(run.folder, sheet, tmp_path_factory.mktemp("validation"), jobs=1), sheet[1:]


@pytest.mark.parametrize(
    "change",
    [
        np.log2,
        np.sqrt,
        np.square,
        lambda x: np.random.default_rng(0).uniform(0, x.max(), x.shape),
        lambda x: np.where(np.isin(np.arange(MZ.size), MARKERS), np.nan, x),
        lambda x: x * (MZ < 2800),
        lambda x: x[:, ::-1],
    ],
    ids=["logarithms", "roots", "squares", "noise", "empty markers", "cut off", "other peaks"],
)
def test_wrong_input_gets_no_score_and_no_class(run, change):
    found = run.predict(changed(NEW, change), jobs=1)
    assert found.status.str.startswith("out of range").all()
    assert found.score.isna().all()
    assert set(found.predicted) == {""}


def test_ordinary_subjects_are_scored_whatever_the_unit_and_their_company(run):
    found = run.predict(NEW, jobs=1)
    assert (found.status == "ok").mean() >= 0.97
    assert set(found.threshold) == {0.5}
    assert not any("shifted" in note for note in found.attrs["notes"])
    assert run.predict(changed(NEW, lambda x: 100 * x), jobs=1).score.to_numpy() == pytest.approx(found.score, abs=1e-4)
    mixed = pd.concat([NEW[:2], changed(NEW[2:], np.log2)])
    for company in (NEW[:2], mixed):
        pd.testing.assert_frame_equal(run.predict(company, jobs=1)[:2], found[:2])
    first = found.drivers.str.partition(" ")[0].astype(float)
    assert first.isin(MZ[MARKERS]).mean() > 0.8


def test_a_wrong_replicate_does_not_move_its_subjects_score(run):
    found = run.predict(pd.concat([NEW[:1], changed(NEW[:1], lambda x: x[:, ::-1])]), jobs=1)
    assert found.score[0] == pytest.approx(run.predict(NEW[:1], jobs=1).score[0])


def test_a_shifted_cohort_is_named_but_another_mix_of_outcomes_is_not(run):
    moved = changed(NEW, lambda x: x * np.random.default_rng(0).lognormal(0, 0.2, MZ.size))
    assert any("shifted" in note for note in run.predict(moved, jobs=1).attrs["notes"])
    assert not any("shifted" in note for note in run.predict(NEW[1::2], jobs=1).attrs["notes"])


def test_columns_match_within_a_tolerance_and_a_file_is_named(run, tmp_path):
    near = NEW.rename(columns={str(mz): f"{mz * 1.00005:.3f}" for mz in MZ})
    assert run.predict(near.assign(**{"5555.5": 1e6}), jobs=1).score.equals(run.predict(NEW, jobs=1).score)
    with pytest.raises(InputError, match="40 of the model's columns are missing"):
        run.predict(NEW.rename(columns={str(mz): f"{mz * 1.005:.3f}" for mz in MZ}))
    np.savetxt(tmp_path / "one.txt", np.column_stack([MZ, HEIGHT]))
    with pytest.raises(InputError, match=r"one\.txt: the model was trained on a table"):
        run.predict(tmp_path / "one.txt")


def test_the_model_holds_no_id_and_no_subjects_spectrum(run, quick):
    for file in (run.folder / "model").iterdir():
        assert not any("Patient".encode(code) in file.read_bytes() for code in ("utf-8", "utf-32-le"))
    lone = TRAIN[:21].copy()
    lone.loc[20, "label"] = "rare"
    assert len(msfeat.run(lone, recipe=quick, jobs=1).model.guard.centers) == 2


def test_the_sheet_is_read_as_the_run_read_its_own(quick):
    def staged(frame):
        stage = np.where(frame.label == "case", np.where(np.arange(len(frame)) % 4 == 1, "I", "II"), "none")
        return frame.assign(stage=stage, label="other")

    fitted = msfeat.run(staged(TRAIN), recipe=quick, label="stage", classes=["none", "ill=I+II"], jobs=1)
    sheet = staged(NEW).assign(role=["blank"] + [""] * 99, exclude=["", "yes"] + [""] * 98)
    found = fitted.predict(sheet, jobs=1)
    assert list(found.subject) == list(NEW.subject[2:])
    assert set(found.label) == {"none", "ill"}
    assert msfeat.validate(fitted, sheet, jobs=1).auc == pytest.approx(found.attrs["validation"]["auc"])


def test_a_validation_has_the_figures_of_other_libraries(validated):
    found, sheet = validated
    scored, case = found.predictions[1:], (sheet.label == "case").to_numpy()
    assert found.verdict == "signal"
    assert found.auc == pytest.approx(roc_auc_score(case, scored.score))
    assert found.summary["sensitivity"] == pytest.approx(np.mean(scored.score[case] >= 0.5))
    logit = np.log(scored.score / (1 - scored.score)).to_numpy()[:, None]
    slope = LogisticRegression(C=1e9, tol=1e-9).fit(logit, case).coef_[0, 0]
    assert found.summary["calibration_slope"] == pytest.approx(slope, rel=1e-3)
    acted = (scored.score >= 0.2).to_numpy()
    benefit = found.table("decision").set_index("threshold").model[0.2]
    assert benefit == pytest.approx(np.mean(acted & case) - np.mean(acted & ~case) / 4)


def test_only_markers_that_are_still_there_replicate(validated):
    found, sheet = validated
    markers = pd.read_csv(found.folder / "markers.csv").set_index("mz")
    assert list(markers.replicated[MZ[MARKERS]]) == [True, True, False]
    amounts = pd.read_csv(found.folder / "subject_amounts.csv", index_col="subject").loc[sheet.subject]
    for own in (np.log2(sheet[COLUMNS[5]]), np.log2(amounts.iloc[:, -MZ.size + 5])):
        interval = ttest_ind(own[::2], own[1::2]).confidence_interval()
        assert markers.log2_fold_change_low[MZ[5]] == pytest.approx(interval.low, abs=0.06)


def test_the_folder_of_a_validation(validated, run):
    found, _ = validated
    assert json.loads((found.folder / "summary.json").read_text(encoding="utf-8")) == found.summary
    page = (found.folder / "report.html").read_text(encoding="utf-8")
    assert "The model works in new subjects" in page
    assert "&lt;b&gt;=1+1" in page
    assert {"roc", "calibration", "decision_curve", "replication"} <= {f.stem for f in found.folder.glob("figures/*")}
    assert list(pd.read_csv(found.folder / "qc.csv").excluded) == [True] + [False] * 99
    with pytest.raises(InputError, match="run"):
        msfeat.validate(run.folder, NEW, run.folder)


def test_a_confounded_validation_replicates_nothing(run):
    sheet = NEW.assign(batch=NEW.label + " plate")
    found = msfeat.validate(run, sheet, jobs=1)
    assert (found.verdict, found.summary["replicated"]) == ("confounded", 0)
    assert msfeat.validate(run, NEW[:10], jobs=1).verdict == "too_small"


def test_what_the_site_predicts_confirms_nothing(run):
    sheet = cohort(200, 4, (1.5, -1.5, 1.5))
    swapped = np.random.default_rng(0).random(200) < 0.2
    sheet = sheet.assign(
        batch=sheet.label + " site", label=np.where((sheet.label == "case") ^ swapped, "case", "control")
    )
    found = msfeat.validate(run, sheet, jobs=1)
    assert (found.verdict, found.summary["replicated"], found.summary["adjusted_for"]) == ("no_signal", 0, ["batch"])
    assert found.summary["unadjusted"] > 0.7


def test_training_people_are_never_external(run, tmp_path):
    again = measured_again(TRAIN)
    with pytest.raises(InputError, match="all 60 subjects share an ID"):
        msfeat.validate(run, again)
    with pytest.raises(InputError, match="not other people"):
        msfeat.validate(run, again, other_people=True)
    with pytest.raises(InputError, match="near twins of training subjects"):
        msfeat.validate(run, again.assign(subject=NEW.subject[:60]))
    with pytest.raises(InputError, match="share a spectrum"):
        msfeat.validate(run, TRAIN.assign(subject=NEW.subject[:60]), other_people=True)
    assert msfeat.validate(run, pd.concat([again, NEW[:30]]), jobs=1).summary["subjects"] == 30

    def predicted(folder, *options):
        line = ["predict", folder, tmp_path / "again.csv", "-o", tmp_path / "scores.csv", "--jobs", 1, *options]
        return CliRunner().invoke(app, list(map(str, line))).stdout

    again.to_csv(tmp_path / "again.csv", index=False)
    assert "AUC" not in predicted(run.folder)
    assert "AUC" not in predicted(run.folder, "--other-people")
    assert not run.predict(again.assign(subject=NEW.subject[:60]), jobs=1).attrs["validation"]
    assert "may count people who trained it" in predicted(shutil.copytree(run.folder / "model", tmp_path / "model"))


def test_a_few_people_who_return_under_new_ids_are_left_out(run):
    sheet = pd.concat([changed(TRAIN[:6], np.round).assign(subject=list("abcdef")), NEW[:60]])
    found = msfeat.validate(run, sheet, jobs=1)
    assert set(found.predictions.subject[found.predictions.status != "ok"]) == set("abcdef")
    assert found.auc == pytest.approx(msfeat.validate(run, NEW[:60], jobs=1).auc)
    assert run.predict(sheet, jobs=1).attrs["validation"]["auc"] == pytest.approx(found.auc)


def test_row_numbers_are_no_ids(quick):
    nameless = msfeat.run(TRAIN.drop(columns="subject"), recipe=quick, jobs=1)
    assert msfeat.validate(nameless, NEW.drop(columns="subject"), jobs=1).summary["subjects"] == len(NEW)
    with pytest.raises(InputError, match="not other people"):
        msfeat.validate(nameless, measured_again(TRAIN).drop(columns="subject"), jobs=1)


def test_reversed_labels_are_suspected(run):
    found = msfeat.validate(run, NEW.assign(label=NEW.label.to_numpy()[::-1]), jobs=1)
    assert found.verdict == "no_signal"
    assert "worse than chance" in found.summary["reason"]


def test_ids_that_merely_collide_have_a_way_through(run, tmp_path):
    cohort(60, 5, prefix="Patient").to_csv(tmp_path / "new.csv", index=False)
    line = ["validate", run.folder, tmp_path / "new.csv", "-o", tmp_path / "out", "--other-people", "--panel"]
    printed = CliRunner().invoke(app, [*map(str, line), "--jobs", "1"], catch_exceptions=False).stdout
    assert "Verdict: signal. In 60 new subjects" in printed


def test_undeclared_replicates_count_once(run):
    twice = pd.concat(
        [NEW[:40].assign(subject=NEW.subject + "_1"), measured_again(NEW[:40]).assign(subject=NEW.subject + "_2")]
    )
    assert msfeat.validate(run, twice, jobs=1).summary["subjects"] == 40


def test_a_continuous_outcome_is_validated(quick, tmp_path):
    old, new = (cohort(50, seed, y=np.linspace(-2, 2, 50), prefix=f"S{seed}-") for seed in (6, 7))
    found = msfeat.validate(msfeat.run(old, recipe=quick, jobs=1), new, tmp_path, jobs=1)
    assert (found.verdict, found.summary["replicated"]) == ("signal", 3)
    slope = linregress(new.label, np.log2(new[COLUMNS[5]])).slope * new.label.std(ddof=0)
    assert found.markers.set_index("mz").log2_fold_change[MZ[5]] == pytest.approx(slope, abs=0.05)


def test_advice_grows_as_effects_shrink_and_allows_for_the_winners_curse(run, quick):
    def advice(found):
        a = found.analysis
        y = a.overview.subjects["y"]
        return advise_sample_size(a.markers, a.performance, Design(a.outcome, y, np.zeros(len(y), int)))

    weak = msfeat.run(cohort(120, 8, (0.7, -0.7, 0.7)), recipe=quick, jobs=1)
    (notes, sizes), strong = advice(weak), advice(run)[1]
    assert 16 <= strong["for_markers"] < sizes["for_markers"]
    assert 16 <= strong["for_model"] < sizes["for_model"] < sizes["for_precision"]
    # Lehr's rule, from the effects at face value.
    seen = weak.candidates.query("supported").log2_fold_change.abs().mean() * np.log(2) / 0.3
    assert sizes["for_markers"] > 32 / seen**2
    assert f"{sizes['for_markers']} new subjects" in notes[0].text
    assert advice(msfeat.run(cohort(40, 8, (0, 0, 0)), recipe=quick, jobs=1)) == ([], dict.fromkeys(sizes))


def test_the_time_to_an_event_is_validated(quick, tmp_path):
    def followed(seed):
        risk = np.random.default_rng(seed + 50).normal(size=70)
        time = np.random.default_rng(seed + 60).exponential(np.exp(-1.5 * risk))
        frame = cohort(70, seed, y=risk, prefix=f"S{seed}-").drop(columns="label")
        end = np.linspace(1, 4, 70)
        return frame.assign(time=np.minimum(time, end), event=(time < end).astype(int))

    fitted = msfeat.run(followed(1), recipe=quick, jobs=1)
    found = msfeat.validate(fitted, followed(2), tmp_path, jobs=1)
    assert (found.verdict, found.summary["replicated"]) == ("signal", 3)
    assert list(found.markers.sort_values("mz").query("replicated").hazard_ratio > 1) == [True, False, True]
    assert fitted.predict(followed(2), jobs=1).attrs["validation"]["c_index"] == found.summary["c_index"]
    assert (tmp_path / "figures" / "kaplan_meier.svg").is_file()


def test_a_run_of_the_first_release_is_validated():
    stored = Path(__file__).parent / "format_1" / "sites"
    table = pd.read_csv(stored / "table.csv")
    noise = np.random.default_rng(0).lognormal(0, 0.3, table.shape)
    table = table.assign(**{name: table[name] * noise[:, i] for i, name in enumerate(table) if name[0].isdigit()})
    found = msfeat.validate(stored, table.assign(subject=table.index + 1000), jobs=1)
    assert list(found.markers.mz) == list(msfeat.load(stored).candidates.query("supported").mz)
    assert found.summary["subjects"] == len(table)


def test_a_panel_has_its_own_cut_off_and_needs_its_references(run):
    panel = run.analysis.panel
    sheet = NEW.copy()
    sheet.loc[0, COLUMNS[np.abs(MZ - float(panel.references[0])).argmin()]] = np.nan
    found = msfeat.validate(run, sheet, panel=True, jobs=1)
    assert list(found.predictions.status[:2]) == ["out of range: it lacks a reference molecule of the panel", "ok"]
    assert found.summary["threshold"] == panel.cut_off
    assert found.summary["discovery"] == panel.measures["auc"].value


def own_columns(run, frame):
    return frame[["subject", "label", *map(str, run.panel.mz)]]


@pytest.mark.parametrize(
    ("scale", "wrong"), [(np.asarray, np.log2), (np.log2, np.asarray), (np.log2, np.log10)], ids=["linear", "log", "10"]
)
def test_a_panel_needs_only_its_own_columns(quick, scale, wrong):
    run = msfeat.run(changed(TRAIN, scale), recipe=quick, panel_size=3, jobs=1)
    new, whole = own_columns(run, changed(NEW, scale)), run.predict(changed(NEW, scale), panel=True, jobs=1)
    for table in (new, own_columns(run, changed(NEW, lambda x: scale(100 * x)))):
        found = run.predict(table, panel=True, jobs=1).score.dropna()
        assert len(found) >= 97
        assert list(found) == pytest.approx(list(whole.score[found.index]), abs=1e-4)
    for table in (own_columns(run, changed(NEW, wrong)), new.assign(**dict.fromkeys(new.columns[2:5], np.nan))):
        with suppress(InputError):
            assert run.predict(table, panel=True, jobs=1).score.notna().mean() <= 0.05
    with pytest.raises(InputError, match=f"1 of the panel's columns are missing: m/z {new.columns[2]}"):
        run.predict(new.drop(columns=new.columns[2]), panel=True, jobs=1)
    with pytest.raises(InputError, match=r"the model's columns.*--panel"):
        run.predict(new, jobs=1)


def test_an_assay_is_validated_and_its_training_rows_are_not_new(run):
    whole, found = (msfeat.validate(run, one, panel=True, jobs=1) for one in (NEW, own_columns(run, NEW)))
    assert (found.verdict, found.summary["assay"], whole.summary["assay"]) == ("signal", True, False)
    assert found.auc == pytest.approx(whole.auc, abs=0.01)
    both = found.markers.merge(whole.markers, on=["mz", "molecule", "replicated"])
    assert len(both) == len(found.markers) > 1
    assert list(both.log2_fold_change_x) == pytest.approx(list(both.log2_fold_change_y), abs=0.1)
    assert len(found.table("molecule_shift").merge(found.markers, on=["mz", "molecule"])) == len(found.markers)
    with pytest.raises(InputError, match="near twins"):
        msfeat.validate(run, own_columns(run, TRAIN).assign(subject=NEW.subject[:60]), panel=True)


def test_rows_too_varied_to_show_their_scale_show_it_together(quick):
    def varied(frame):
        return changed(frame, lambda x: 500 * (x / 500) ** np.random.default_rng(0).lognormal(0, 0.3, (len(x), 1)))

    run, new = msfeat.run(varied(TRAIN), recipe=quick, panel_size=3, jobs=1), varied(NEW)
    for cut, panel in ((lambda frame: frame, False), (partial(own_columns, run), True)):
        for table in (new, changed(new, lambda x: 100 * x)):
            assert run.predict(cut(table), panel=panel, jobs=1).score.notna().mean() >= 0.95
        with pytest.raises(InputError, match="may be roots"):
            run.predict(cut(changed(new, np.sqrt)), panel=panel, jobs=1)


def test_the_panel_of_a_run_on_spectra_scores_a_table(result, study):
    table = pd.read_csv(result.folder / "subject_amounts.csv")
    columns = pd.read_csv(result.folder / "panel.csv", dtype={"column": str}).column
    found = result.predict(table[["subject", *columns]], panel=True, jobs=1).set_index("subject").score
    expected = result.predict(study[0] / "samples.csv", panel=True, jobs=1).set_index("subject").score
    assert list(found) == pytest.approx(list(expected[found.index]), abs=0.005)


def test_a_stated_prevalence_carries_over(quick):
    found = msfeat.validate(msfeat.run(TRAIN, recipe=quick, prevalence=0.05, jobs=1), NEW, jobs=1)
    hits, alarms = 0.05 * found.summary["sensitivity"], 0.95 * (1 - found.summary["specificity"])
    assert found.summary["positive_predictive_value"] == pytest.approx(hits / (hits + alarms))
    assert found.table("calibration").predicted.mean() == pytest.approx(0.5, abs=0.08)
    assert found.table("decision").model.max() <= 0.05


def test_a_higher_limit_of_detection_in_one_class_replicates_no_marker(run):
    sheet = cohort(100, 11, (0, 0, 0))
    limit = np.where(sheet.label == "case", 0.6, 0)[:, None] * HEIGHT
    found = msfeat.validate(run, changed(sheet, lambda x: np.where(x < limit, np.nan, x)), jobs=1)
    assert "share of missing peaks" in [one.check for one in found.found.findings if one.state == "warning"]
    assert found.verdict != "signal"
    assert not found.summary["replicated"]
