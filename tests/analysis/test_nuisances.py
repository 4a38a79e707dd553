"""Something technical follows the class: it is removed, adjusted for, or the study is refused."""

import re
import tomllib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import msfeat
from benchmarks.traps.kinds import TRAPS
from benchmarks.traps.totals import missed_aims
from benchmarks.traps.trial import RECIPE, Trial, audited, permutation_p, run_trial, write_trial
from benchmarks.traps.trial import supported as trial_supported
from msfeat.outcomes.classes import Classes
from msfeat.study.batches import Batches
from msfeat.study.design import Design
from msfeat.study.nuisances import Adjustment
from msfeat.study.settings import StudySettings
from msfeat.validation import resampling
from msfeat.validation.verdict import permutation_verdict
from msfeat.workflow.stages.equalize import equalized

MZ = np.cumsum(np.random.default_rng(0).uniform(60, 160, 60)).round(1) + 2000


def table(log_amounts, **columns):
    return pd.concat([pd.DataFrame(columns), pd.DataFrame(1000 * np.exp(0.4 * log_amounts), columns=MZ)], axis=1)


def run(frame, **options):
    return msfeat.run(frame, **{"recipe": RECIPE, "jobs": 1} | options)


def supported(found):
    return set(found.candidates.query("supported").mz)


def noise(rows, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, MZ.size))


def test_traps_without_a_marker_raise_no_more_alarms_than_chance():
    found = pd.DataFrame(run_trial(Trial(name, ("whole", "overlap")[i % 2], 0, i)) for i, name in enumerate(TRAPS))
    assert (found.verdict == "signal").sum() <= 3
    assert (found.false > 0).sum() <= 4
    assert found.false.max() <= 2
    assert "confounded" not in set(found.query("strength == 'overlap'").verdict)


@pytest.mark.parametrize("trap", ["weaker, with a detection limit", "age, in a table"])
def test_a_trial_gives_what_a_run_gives(trap, tmp_path):
    sheet, covariates = write_trial(Trial(trap, "overlap", 5, 3), tmp_path)[0], TRAPS[trap].covariates
    found = run(sheet, seed=3, covariates=covariates)
    with audited(sheet, 3, covariates) as (measured, layout, recipe):
        study = equalized(measured, layout), layout, recipe
        assert permutation_p(*study) == found.summary["p_value"]
        assert set(measured.dictionary.mz[trial_supported(*study)]) == supported(found) != set()


@pytest.mark.parametrize(
    ("alarms", "found", "aims"), [(5, 9, []), (6, 9, ["signal"]), (0, 2, ["found", "false share"])]
)
def test_a_kind_is_flagged_beyond_sampling_error(alarms, found, aims):
    # At 5%, five or more of 40 come with a chance of 0.048, and six or more with 0.014.
    rows = [("weak", 0, "signal" if i < alarms else "no_signal", 0, 0) for i in range(40)]
    rows += [("independent", 5, "signal", 4 + i % 2, 0) for i in range(10)]
    rows += [("overlap", 5, "signal", found, int(i % 5 > 0)) for i in range(10)]
    assert missed_aims(pd.DataFrame(rows, columns=["strength", "markers", "verdict", "found", "false"])) == aims


@pytest.mark.parametrize("trap", ["peaks 10% wider", "measured later", "age, in a table", "replicates across plates"])
def test_markers_are_found_beside_a_trap(trap):
    found = run_trial(Trial(trap, "overlap", 5, 1))
    assert (found["verdict"], found["found"] >= 2, found["false"] <= 1) == ("signal", True, True)


@pytest.mark.parametrize(("strays", "verdict"), [(1, "confounded"), (2, "confounded"), (3, "signal")])
def test_the_worth_of_two_batches_decides(strays, verdict):
    # Two batches of 40 with k strays each are worth 2k(40 − k)/40: 1.95, 3.8 and 5.55.
    y = np.arange(80) % 2
    values, batch = noise(80), np.where(np.arange(80) < 2 * strays, 1 - y, y)
    values[:, :4] += 5 * y[:, None]
    assert run(table(values, label=y, batch=batch)).verdict == verdict


def test_a_confounded_verdict_names_the_nuisance_the_remedy_and_the_key():
    y, values = np.arange(40) // 20, noise(40)
    values[:, 0] += 4 * y
    frame = table(values, label=y, run_order=np.arange(40))
    refused = run(frame)
    assert (refused.verdict, refused.summary["adjusted_for"], supported(refused)) == ("confounded", [], set())
    assert "in random order" in refused.summary["reason"]
    assert 'study.exempt = ["run order"]' in refused.summary["reason"]
    exempted = run(frame, recipe=replace(RECIPE, study=StudySettings(exempt=("Run_Order",))))
    assert (exempted.verdict, supported(exempted)) == ("signal", {MZ[0]})
    assert "exempts the run order" in exempted.summary["warnings"][0]
    with pytest.raises(msfeat.InputError, match="Did you mean run order"):
        run(frame, recipe=replace(RECIPE, study=StudySettings(exempt=("order",))))


def test_randomized_studies_of_eight_against_eight_are_hardly_ever_refused():
    refused = 0
    for rng in map(np.random.default_rng, range(40)):
        columns = {name: rng.permutation(16) // size for name, size in (("label", 8), ("batch", 8), ("operator", 8))}
        frame = table(rng.normal(size=(16, 60)), run_order=rng.permutation(16), **columns)
        refused += any("will be confounded" in text for text in msfeat.check(frame, jobs=1).warnings)
    assert refused <= 3


def sites(count, share, seed):
    y, rng = np.arange(count) % 2, np.random.default_rng(seed)
    site, values = np.where(np.arange(count) < share * count, y, 1 - y), rng.normal(size=(count, 60))
    values[:, :3] += 0.9 * y[:, None]
    values[:, 10:20] += site[:, None] * np.resize([2, -2], 10)
    return table(values, subject=np.arange(count) + 10_000 * seed, label=y, batch=site)


def test_the_model_learns_within_sites_and_its_headline_holds_for_new_subjects(quick):
    found = run(sites(300, 0.85, 0), recipe=quick)
    new = found.predict(sites(1000, 0.5, 1)).attrs["validation"]["auc"]
    assert supported(found) == set(MZ[:3])
    assert found.summary["adjusted_for"] == ["batch"]
    assert new > 0.8
    assert found.auc == pytest.approx(new, abs=0.07)


def test_plate_effects_that_replicates_show_are_removed_exactly():
    rng = np.random.default_rng(0)
    subject, plate = np.repeat(np.arange(40), 3), rng.integers(5, size=120)
    own = rng.normal(size=(40, 2))
    batches = Batches(plate.tolist(), subject)
    left = batches.corrected_means(own[subject] + rng.normal(size=(5, 2))[plate]) - own
    rest = Adjustment(40, (batches.nuisance("plate", "", removed=True),))
    assert rest.freedom >= 37
    assert rest.cleared(left) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(("apart", "verdict"), [(False, "signal"), (True, "confounded")])
def test_replicates_on_twenty_plates(apart, verdict):
    rng, subject = np.random.default_rng(1), np.repeat(np.arange(40), 3)
    y = subject % 2
    plate = 10 * (y if apart else rng.integers(2, size=120)) + rng.integers(10, size=120)
    values = noise(40)[subject] + 0.3 * noise(120, 2) + noise(20, 3)[plate]
    values[:, :2] += 2.5 * y[:, None]
    found = run(table(values, subject=subject, label=y, plate=plate))
    assert (found.verdict, supported(found)) == (verdict, set() if apart else set(MZ[:2]))


def test_the_class_that_stands_out_is_reported_in_either_direction():
    y, values = np.arange(90) % 3, 0.3 * noise(90)
    values[:, 0] -= (y == 2) * np.log(4) / 0.4
    best = run(table(values, label=np.array(list("ABC"))[y])).candidates.iloc[0]
    assert (best["class"], best.higher_in, best.coefficient < 0) == ("C", "all but C", True)
    assert best.log2_fold_change == pytest.approx(-2, abs=0.15)


@pytest.mark.parametrize("rising", [18, 27])
def test_when_many_proteins_rise_the_others_do_not_fall(rising):
    y, values = np.arange(200) % 2, noise(200)
    values[:, ::2][:, :rising] += y[:, None] * np.linspace(1, 2, rising)
    molecules = run(table(values, label=y)).table("molecules")
    risers = molecules.mz.isin(MZ[::2][:rising])
    assert molecules.supported[risers].all()
    assert molecules.supported[~risers].sum() <= rising / 9
    assert molecules.log2_fold_change[~risers].mean() == pytest.approx(0, abs=0.05)


def test_a_spectrum_that_mostly_changes_says_so():
    y = np.arange(100) % 2
    found = run(table(noise(100) + y[:, None] * np.resize([2, -2, 0, 3, -3], 60), label=y))
    assert any("Most of the spectrum changes" in text for text in found.summary["warnings"])


@pytest.mark.parametrize(
    ("header", "form"), [("date", "%d.%m.%Y %H:%M"), ("Date measured", "%m/%d/%Y"), ("run_date", "%Y-%m-%d")]
)
def test_dates_count_however_they_are_typed(header, form):
    dates = pd.date_range("2024-03-01 08:20", periods=40).strftime(form)
    reason = run(table(noise(40), label=np.arange(40) // 20, **{header: dates})).summary["reason"]
    assert "follows the date" in reason or "and the date" in reason


def test_the_advised_key_works_at_once():
    y = np.arange(40) // 20
    frame = table(noise(40), label=y, batch=y, run_order=np.arange(40), operator=np.arange(40) // 10)
    key = tomllib.loads(re.search(r"exempt = \[.*\]", run(frame).summary["reason"])[0])["exempt"]
    assert run(frame, recipe=replace(RECIPE, study=StudySettings(exempt=key))).verdict == "no_signal"


def test_pairs_that_are_measured_side_by_side_are_a_good_design():
    y, values = np.arange(40) % 2, noise(40)
    values[:, 0] += 4 * y
    found = run(table(values, label=y, pair=np.arange(40) // 2, run_order=np.arange(40)))
    assert (found.verdict, supported(found)) == ("signal", {MZ[0]})


def test_markers_that_come_and_go_are_no_missing_cells():
    y, values = np.arange(60) % 2, noise(60)
    values[:, :6][(np.random.default_rng(1).random((60, 6)) < 0.45) & (y[:, None] == 1)] = np.nan
    values[:, 6:] += np.linspace(-6, 2, 54)
    found = run(table(values, label=y))
    assert (found.verdict, found.summary["adjusted_for"]) == ("signal", [])


def test_four_mice_in_named_replicates_are_too_few():
    mouse = np.arange(24) // 6
    names = [f"mouse{m}_rep{i % 6}" for i, m in enumerate(mouse)]
    assert run(table(noise(4)[mouse] + 0.4 * noise(24, 1), subject=names, label=mouse % 2)).verdict == "too_small"


def test_peaks_at_the_detection_limit_do_not_follow_the_common_shift():
    studies = [run_trial(Trial("weaker, with a detection limit", "overlap", 5, seed)) for seed in (1000, 1001)]
    assert sum(study["found"] for study in studies) >= 6
    assert sum(study["false"] for study in studies) <= 1


@pytest.mark.parametrize(("strength", "seed"), [("overlap", 3055), ("weak", 3068), ("overlap", 3214)])
def test_a_weaker_class_is_noticed_by_the_peaks_that_it_mostly_lacks(strength, seed):
    found = run_trial(Trial("weaker, with a detection limit", strength, 0, seed))
    assert (found["adjusted_for"], found["verdict"], found["false"]) == ("share of missing peaks", "no_signal", 0)


def test_adjusting_for_absences_makes_no_markers_of_the_lowest_peaks():
    found = run_trial(Trial("weaker, with a detection limit", "whole", 0, 1, size=10))
    assert (found["verdict"], found["false"]) == ("no_signal", 0)


def test_a_tall_marker_that_one_class_lacks_survives_the_common_limit():
    y, rng = np.arange(60) % 2, np.random.default_rng(1)
    values = noise(60) + np.linspace(5, -1, 60) - y[:, None]
    values[(values < -1) | ((np.arange(60) == 0) & (y[:, None] == 1) & (rng.random((60, 1)) < 0.85))] = np.nan
    found = run(table(values, label=y))
    assert (found.summary["adjusted_for"], supported(found)) == (["share of missing peaks"], {MZ[0]})
    assert abs(found.candidates.auc[0] - 0.5) > 0.38


def test_a_table_of_presences_keeps_its_markers_where_one_class_has_fewer_peaks():
    y = np.arange(200) % 2
    chance = np.where(np.arange(60) == 0, 0.2 + 0.6 * y[:, None], 0.8 - 0.06 * y[:, None])
    frame = pd.DataFrame((np.random.default_rng(0).random((200, 60)) < chance) * 1, columns=MZ)
    frame.insert(0, "label", y)
    found = run(frame)
    assert (found.summary["adjusted_for"], found.verdict) == (["share of missing peaks"], "signal")
    assert supported(found) == {MZ[0]}


@pytest.mark.parametrize(("change", "listed"), [(-0.4, set()), (0.4, {MZ[0]}), (-2.0, {MZ[0]})])
def test_the_tallest_peak_may_fall_behind_by_as_much_as_its_class_is_stronger(change, listed):
    y, values = np.arange(100) % 2, 0.5 * noise(100)
    values[:, 0] += 6 + y * change / 0.4
    assert supported(run(table(values + y[:, None] * 0.6 / 0.4, label=y))) == listed


def test_the_flank_of_a_flattened_peak_is_no_marker():
    found = run_trial(Trial("stronger, on a tiring detector", "whole", 0, 3027))
    assert (found["verdict"], found["false"]) == ("no_signal", 0)


@pytest.mark.parametrize("seed", [500, 502, 507])
def test_a_detector_near_its_limit_makes_no_marker(seed):
    found = run_trial(Trial("much stronger, on a detector near its limit", "whole", 0, seed))
    assert (found["verdict"], found["false"]) == ("no_signal", 0)


def test_tall_peaks_that_flatten_together_leave_a_falling_marker_among_them():
    y, values = np.arange(100) % 2, 0.5 * noise(100)
    values[:, :6] += np.linspace(8, 5, 6) - y[:, None] * np.array([0.6, 0.3, 0.2, 0.8, 0.15, 0.1]) / 0.4
    assert supported(run(table(values + y[:, None] * 0.9 / 0.4, label=y))) == {MZ[3]}


def test_a_run_names_the_molecules_that_it_holds_and_its_model_holds_them_too(tmp_path):
    sheet = write_trial(Trial("much stronger, on a detector near its limit", "whole", 5, 501), tmp_path)[0]
    run(sheet).save(tmp_path / "run")
    found = msfeat.load(tmp_path / "run")
    dictionary = found.model.dictionary
    held = dictionary.mz[dictionary.held]
    assert any(f"m/z {held[0]:.1f}" in note for note in found.summary["notes"])
    assert len(supported(found) - set(held)) == len(supported(found)) >= 2
    amounts = dictionary.measure(np.random.default_rng(0).random((2, found.model.plan.signal_mz.size)))[0]
    assert np.array_equal(np.equal(*amounts)[dictionary.main], dictionary.held)
    (tmp_path / "ions.csv").write_text(f"mz\n{held[0]}\n{min(supported(found))}")
    assert run(sheet, targets=tmp_path / "ions.csv").table("targets").p_value.isna().tolist() == [True, False]
    with pytest.raises(msfeat.InputError, match="on the flank"):
        run(sheet, panel_mz=[held[0]])


def _through_a_detector(gain, law, tall_change=0.0):
    """A table whose spectra vary in strength within each class too."""
    y, rng = np.arange(80) % 2, np.random.default_rng(0)
    logs = np.linspace(2, -2, 60) + rng.normal(0, 0.2, (80, 60))
    logs[:, :3] += tall_change * y[:, None]
    logs += (np.log(gain) * y + rng.normal(0, 0.25, 80))[:, None]
    return table(np.log(law(np.exp(logs))) / 0.4, label=y)


def test_an_overloaded_detector_is_refused_and_one_that_only_compresses_is_corrected():
    overloaded = run(_through_a_detector(2, lambda x: np.tanh(x / 3)))
    assert overloaded.verdict == "confounded"
    assert "load on the detector" in overloaded.analysis.verdict.reason
    compressed = run(_through_a_detector(2.5, lambda x: (1 + 2 * x) ** 0.7 - 1))
    assert (compressed.verdict, supported(compressed)) == ("no_signal", set())


def test_tall_peaks_that_keep_up_with_the_strength_within_classes_are_markers_between_them():
    assert supported(run(_through_a_detector(2, lambda x: x, tall_change=-0.6))) == set(MZ[:3])


def test_a_model_that_is_no_better_than_chance_is_no_signal():
    design = Design(Classes(("a", "b")), np.arange(20) % 2, np.zeros(20, int))
    assert [permutation_verdict(design, 0.02, auc).kind for auc in (0.46, 0.6)] == ["no_signal", "signal"]


def test_the_order_of_a_table_without_ids_and_a_row_without_a_label_change_nothing():
    y, values = np.arange(41) % 2, noise(41)
    values[:, :4] += 1.2 * y[:, None]
    frame = table(values, label=np.array(["control", "case"])[y])
    frame.loc[40, "label"] = ""
    first, second = run(frame[:40]), run(frame.sample(frac=1, random_state=0))
    pd.testing.assert_frame_equal(first.candidates, second.candidates)
    assert (first.auc, first.summary["p_value"]) == (second.auc, second.summary["p_value"])


def test_the_permutation_test_fits_the_loss_that_was_asked_for(monkeypatch):
    losses, fit = set(), resampling.fit_paths
    monkeypatch.setattr(
        resampling, "fit_paths", lambda *given, **more: losses.add(more["settings"].loss) or fit(*given, **more)
    )
    run(table(noise(20), label=np.arange(20) % 2), recipe=replace(RECIPE, model=replace(RECIPE.model, loss="hinge")))
    assert losses == {"hinge"}


def test_adjusting_for_a_width_that_samples_also_change_makes_no_marker(public_data):
    # With the adjustment alone, this is `signal` and lists three molecules.
    found = run_trial(Trial("breast, blurred", "whole", 0, 30033))
    assert (found["verdict"], found["false"], found["adjusted_for"]) == ("no_signal", 0, "peak width")
