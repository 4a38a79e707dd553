"""Archives of several species, whose differences are neither markers nor allowed to hide one."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import msfeat
from benchmarks.quality.kinds import MARKED, NULLS, TRAPS, Archive, trapped
from benchmarks.quality.mixtures import organism
from benchmarks.traps.trial import audited
from msfeat.biomarkers.discovery import q_values
from msfeat.dictionary.kinds import find_kinds
from msfeat.preprocess.align import PeakList, fit_warp
from msfeat.preprocess.groups import find_group, resemblance
from msfeat.workflow.stages.equalize import _better
from msfeat.workflow.stages.within_kinds import family_q_values


@pytest.mark.parametrize("archive", [Archive((97, 3), (0, 0)), Archive((40, 30, 20), (0, 0, 0), shared=0.5)])
def test_species_are_told_by_the_molecules_that_they_lack(archive):
    table, species, _ = archive.table(0)
    amounts = table.drop(columns="label").to_numpy()
    assert np.array_equal(find_kinds(amounts, np.full(amounts.shape[1], 5.0)), species)


def test_a_disease_that_only_adds_molecules_makes_no_kind():
    amounts = np.exp(np.random.default_rng(0).normal(6, 0.5, (60, 80)))
    amounts[:40, :15] = 0
    amounts[40:, :15] *= 5
    assert not find_kinds(amounts, np.ones(80)).any()


@pytest.mark.parametrize("name", ["related, 60 + 60", "100 + 9", "zeros where absent"])
def test_resistance_that_is_commoner_in_one_species_does_not_list_the_species(name, quick):
    found = msfeat.run(NULLS[name].table(0)[0], recipe=quick)
    # Dozens of molecules differ between the species. One in ten studies may list a molecule by chance.
    assert found.summary["adjusted_for"] == ["kind of spectrum"] and found.summary["supported"] <= 1


@pytest.mark.parametrize("scale", ["log", "present"])
def test_species_are_told_apart_in_logarithms_and_in_zeros_and_ones(scale):
    table = NULLS["unrelated, 60 + 60"].table(0)[0].set_index("label")
    table = (np.log2(table) if scale == "log" else (table > 100).astype(int)).reset_index()
    assert "Adjusted for: kind of spectrum" in msfeat.check(table, table_scale="log" if scale == "log" else None).design


@pytest.mark.parametrize(
    ("labels", "column", "refused"),
    [(("R", "S"), None, True), (("1", "0"), "Species name", True), (("E. coli", "K. oxytoca"), None, False)],
)
def test_a_label_that_the_species_all_but_decides_is_refused_unless_it_may_be_the_species(labels, column, refused):
    table, species, _ = NULLS["3% and 100% resistant"].table(0)
    table = table.assign(label=np.where(table.label == "R", *labels), **({column: species} if column else {}))
    said = " ".join(msfeat.check(table, jobs=1).warnings)
    assert ("will be confounded. The outcome follows the kind of spectrum" in said) == refused


def test_a_small_species_with_one_label_is_not_one_subject():
    table = Archive((60, 40, 10), (0.5, 0.5, 0), background=0).table(0)[0]
    assert msfeat.check(table, jobs=1).design[0].startswith("110 usable peak lists of 110 subjects")


@pytest.mark.parametrize("name", TRAPS)
def test_what_follows_the_label_in_one_species_is_adjusted_for_there(name, quick):
    found = msfeat.run(trapped(name, 0)[0], recipe=quick)
    assert name in found.summary["adjusted_for"] and found.summary["supported"] == 0
    assert any(text.startswith(f"Within kind 3: The {name} follows") for text in found.summary["warnings"])


def test_a_species_that_is_confounded_alone_counts_in_no_test(quick):
    table, species, _ = Archive((60, 40), (0.5, 0.5), fold=8).table(0)
    operator = np.where(species, table.label == "R", np.arange(100) % 2)
    found = msfeat.run(table.assign(operator=operator), recipe=quick)
    assert found.verdict == "no_signal" and found.summary["supported"] == 0
    assert any("this kind counts in no test" in text for text in found.summary["warnings"])


@pytest.mark.parametrize("cells", [("A", "other", "other"), ("A", "", ""), ("A", "B", "B")])
def test_a_name_that_hides_several_organisms_is_split(cells, quick):
    table, species, _ = Archive((30, 40, 40), (0.5, 0.2, 0.8)).table(0)
    found = msfeat.run(table.assign(species=np.array(cells)[species]), recipe=quick)
    assert pd.crosstab(found.qc.kind, species).gt(0).sum(axis=1).tolist() == [1, 1, 1]
    assert found.summary["supported"] == 0


def test_an_isolate_without_a_name_takes_that_of_its_like(quick):
    table, species, _ = Archive((30, 30), (0.5, 0.5), shared=0.9).table(0)
    names = np.array(["A", "B"])[species]
    found = msfeat.run(table.assign(species=np.where(np.arange(60) % 5, names, "")), recipe=quick)
    assert list(found.qc.kind) == list(names)


def test_undeclared_replicates_are_found_among_other_species_noise():
    table = Archive((20, 20, 20), (0.5,) * 3).table(0)[0].set_index("label")
    spots = pd.concat([table] * 3)
    spots = spots * np.random.default_rng(0).lognormal(0, np.where(spots > 30, 0.08, 1))
    assert " of 60 subjects" in msfeat.check(spots.reset_index(), jobs=1).design[0]


@pytest.mark.parametrize("background", [0, 5])
def test_a_species_marker_is_validated_in_that_species(background, quick):
    table, species, marker = Archive((100, 80), (0.5, 0.5), fold=2, background=background).table(0)
    new = np.arange(180) % 2 == 1
    table = table.assign(subject=[f"isolate {i}" for i in range(180)])
    found = msfeat.run(table[~new], recipe=quick)
    rows = [
        msfeat.validate(found, table[new & own], jobs=1).markers.set_index("mz").loc[marker]
        for own in (True, species == 1, species == 0)
    ]
    assert [row.replicated for row in rows] == [True, True, False] and np.isnan(rows[2].p_value)
    assert [row.log2_fold_change for row in rows[:2]] == pytest.approx([1, 1], abs=0.3)


def test_a_chance_likeness_moves_no_masses():
    rng = np.random.default_rng(0)
    mz = np.sort(rng.uniform(3000, 12_000, (2, 60)))
    own = PeakList(mz[0], np.full(60, 0.002), np.full(60, 20.0))
    found = {}
    for shift in (1e-4, 3e-3):
        other = replace(own, mz=np.sort(np.where(np.arange(60) % 6, mz[1], mz[0] * (1 + shift))))
        assert 9 < resemblance(other, own, fit_warp(other, own, 4000)) < 18
        found[shift] = find_group(other, [own], 4000).group
    assert found == {1e-4: 0, 3e-3: -1}


def test_a_kind_lists_what_it_would_alone_once_it_stands_out():
    own = np.arange(400) // 100 == np.arange(4)[:, None]
    p = np.where(own, 0.5, 1.0)
    p[0, :2], p[1, 100] = (1e-6, 1e-3), 4e-4
    q = family_q_values(p, own.astype(float))
    alone = [q_values(one, tested) for one, tested in zip(p, own, strict=True)]
    assert q[0, 1] == alone[0][1] == pytest.approx(0.09)
    # 0.08 alone; four times that among all molecules, and half of that as the second of the kinds.
    assert (alone[1][100], q[1, 100]) == pytest.approx((0.08, 0.16))


def test_unrelated_organisms_get_the_peaks_that_they_have_alone(quick, tmp_path):
    sheets = [organism(tmp_path, number, size, 7)[0].drop(columns="organism") for number, size in enumerate((16, 24))]
    mixed = msfeat.run(pd.concat(sheets), recipe=quick)
    amounts = mixed.subject_amounts.set_index("subject").select_dtypes("number")
    alone = msfeat.prepare(sheets[0], tmp_path / "alone").peaks
    families = mixed.model.dictionary.peaks.families
    own, tall = mixed.peaks.mz[families.of_peak == 1].to_numpy(), alone["height"] > 20 * alone["noise"]
    assert np.mean(np.abs(own / alone["mz"][tall, None] - 1).min(axis=1) < 3e-4) > 0.95
    foreign = families.of_peak[mixed.model.dictionary.main] == 0
    assert amounts.loc[sheets[0].subject].iloc[:, -foreign.size :].loc[:, foreign].nunique().max() == 1
    mixed.save(tmp_path / "run")
    scores = [one.predict(pd.concat(sheets)[::8], jobs=1).score for one in (mixed, msfeat.load(tmp_path / "run"))]
    assert scores[0].notna().all() and scores[0].equals(scores[1])


@pytest.mark.parametrize("named", [False, True])
def test_a_rare_species_marker_has_the_effect_that_it_has_alone(named, quick, tmp_path):
    table, species, marker = MARKED["140 + 20"].table(0)
    mixed = msfeat.run(
        table.assign(Species=np.array(["E. coli", "S. aureus"])[species]) if named else table, recipe=quick
    )
    best, alone = mixed.candidates.iloc[0], msfeat.run(table[species == 1], recipe=quick).candidates.iloc[0]
    kind = "S. aureus" if named else "kind 2"
    assert best.supported and (best.mz, best.tested_in) == (pytest.approx(marker), kind)
    assert best.log2_fold_change == pytest.approx(alone.log2_fold_change, abs=0.1) and best.auc > 0.85
    assert list(mixed.qc.kind == kind) == list(species == 1)
    mixed.save(tmp_path)
    dots = mixed.plot("candidate_1").axes[0].lines[:2]
    assert sum(len(line.get_xdata()) for line in dots) == 20
    assert f"within {kind}" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_strains_are_not_adjusted_for_their_species(quick):
    table, species, _ = Archive((20, 20), (0.5, 0.5), fold=8).table(0)
    found = msfeat.run(table.assign(label=np.where(species, table.label, "other species")), recipe=quick)
    assert found.summary["adjusted_for"] == [] and found.summary["accuracy"] > 0.9


def test_a_trend_that_its_anchors_hardly_fix_is_not_removed(tmp_path):
    Archive((60,), (0.5,)).table(0)[0].to_csv(tmp_path / "table.csv", index=False)
    with audited(tmp_path / "table.csv", 0) as (measured, layout, _):
        mz, normalization = measured.dictionary.peaks.mz, measured.dictionary.normalization
        place, anchors = np.arange(mz.size), np.arange(mz.size) < 20
        reference = np.where(anchors, normalization.reference, np.nan)
        wild = replace(normalization, reference=reference, terms=np.vander((place - 10) / 6, 3, True))
        assert _better(measured, wild, layout) is measured
