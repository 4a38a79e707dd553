"""Archives of several species, whose differences are neither markers nor allowed to hide one."""

from dataclasses import replace

import numpy as np
import pytest

import msfeat
from benchmarks.quality.kinds import MARKED, NULLS, Archive
from benchmarks.traps.trial import audited
from msfeat.dictionary.kinds import find_kinds
from msfeat.workflow.stages.equalize import _better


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


@pytest.mark.parametrize("name", ["related, 60 + 60", "100 + 9"])
def test_resistance_that_is_commoner_in_one_species_does_not_list_the_species(name, quick):
    found = msfeat.run(NULLS[name].table(0)[0], recipe=quick)
    # Dozens of molecules differ between the species. One in ten studies may list a molecule by chance.
    assert found.summary["adjusted_for"] == ["kind of spectrum"] and found.summary["supported"] <= 1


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
