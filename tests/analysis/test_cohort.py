"""The label-blind steps on whole cohorts: what may not change them, unlike spectra, short spectra, peak widths."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from msfeat import Spectrum
from msfeat.io.output.mzml import write_mzml
from msfeat.io.spectra.reader import read
from msfeat.notes import texts
from msfeat.parallel.workers import Workers
from msfeat.preprocess import cache
from msfeat.preprocess import cohort as cohort_module
from msfeat.preprocess.plan import learn_profile_plan
from msfeat.preprocess.settings import PreprocessSettings
from msfeat.recipe import Recipe
from msfeat.study.rows import Row, Study
from msfeat.workflow.stages.measure import measure

MZ = np.linspace(2000**0.5, 6000**0.5, 4000) ** 2


def centers(organism):
    return np.sort(np.random.default_rng(organism).uniform(2100, 5600, 40))


def spectrum(seed, organism=0, width=1.0, ppm=0.0, mz=MZ, present=slice(None)):
    """Forty peaks of unequal height and width at a resolution of about 600."""
    own, rng, at = np.random.default_rng((organism, 1)), np.random.default_rng(seed), centers(organism)
    heights, fwhm = own.lognormal(7, 0.8, 40) * rng.lognormal(0, 0.3, 40), width * at / own.uniform(520, 680, 40)
    shapes = 0.5 ** ((2 * (mz / (1 + 1e-6 * ppm) - at[:, None]) / fwhm[:, None]) ** 2)
    return Spectrum(mz, rng.poisson(heights[present] @ shapes[present] + 3e5 / mz).astype(float))


def cut(one, low=0.0, high=np.inf):
    inside = (one.mz >= low) & (one.mz <= high)
    return Spectrum(one.mz[inside], one.intensity[inside])


@pytest.fixture
def save(tmp_path):
    """Spectra to rows, with `replicates` to a subject."""
    numbers = count(2)

    def rows(spectra, replicates=1):
        made = []
        for i, (one, number) in enumerate(zip(spectra, numbers, strict=False)):
            path = tmp_path / f"{number}.mzML"
            write_mzml(path, replace(one, id=path.stem), compress=False)
            made.append(Row(number, path.name, path, f"S{number - i % replicates}"))
        return made

    return rows


@pytest.fixture
def prepare(tmp_path):
    recipe = Recipe()
    lenient = replace(recipe, study=replace(recipe.study, skip_unreadable=True))
    return lambda rows: measure(Study(tmp_path / "s.csv", tuple(rows)), lenient, tmp_path / "cache", Workers())


def excluded(cohort):
    return {row.number: reason.kind for row, reason in zip(cohort.rows, cohort.reasons, strict=True) if reason}


@pytest.mark.parametrize("small_study", [256, 44, 10])
def test_names_order_and_excluded_files_change_nothing(small_study, save, prepare, tmp_path, monkeypatch):
    monkeypatch.setattr(cohort_module, "SMALL_STUDY", small_study)
    spectra = [spectrum(i, ppm=7 * i) for i in range(40)]
    rows, rng = save(spectra, replicates=2), np.random.default_rng(0)
    expected = prepare(rows).subject_amounts
    bad = [Spectrum(MZ, rng.poisson(100, MZ.size).astype(float)) for _ in range(5)]
    bad += [Spectrum(MZ, 0 * MZ), cut(spectrum(50), 3500)]
    extra = [*save(bad), Row(90, "gone", tmp_path / "gone", "X"), replace(rows[4], number=91, subject="Y")]
    # A copy in other bytes, which only a small study can tell from a new spectrum before it is read.
    extra += save(spectra[:6]) if small_study > 40 else []
    renamed = [replace(row, subject=f"{hash(row.subject)}") for row in rows + extra]
    found = prepare([renamed[i] for i in rng.permutation(len(renamed))])
    assert set(excluded(found.cohort)) == {row.number for row in extra}
    assert found.subject_amounts == pytest.approx(expected, rel=1e-9, abs=1e-9)


def test_a_subject_less_leaves_the_others_in_their_order(save, prepare):
    rows = save([spectrum(i) for i in range(24)], replicates=2)
    subjects = prepare(rows).cohort.subjects
    assert prepare([row for row in rows if row.subject != subjects[0]]).cohort.subjects == subjects[1:]


def test_unlike_spectra_are_kept_on_their_own_masses_and_empty_spots_are_not(save, prepare):
    organisms = [0] * 36 + [1] * 5 + [2]
    errors = np.random.default_rng(0).normal(0, 250, len(organisms))
    rows = save([spectrum(i, organism, ppm=errors[i]) for i, organism in enumerate(organisms)])
    empty = save([spectrum(99, present=[3, 20])])
    found = prepare(rows + empty)
    assert excluded(found.cohort) == {empty[0].number: "flat"}
    shift = {row.number: record.shift_ppm for row, record in zip(*found.cohort.used(), strict=True)}
    shifts = np.array([shift[row.number] for row in rows])
    for own in (slice(0, 36), slice(36, 41)):
        assert shifts[own] == pytest.approx(errors[own] - np.median(errors[own]), abs=60)
    assert shifts[-1] == 0
    assert any(f"masses as they are: row {rows[-1].number} " in text for text in texts(found.cohort.notes))
    distance = np.abs(centers(1)[:, None] / found.dictionary.peaks.mz - 1).min(axis=1)
    assert np.mean(distance < 500e-6) >= 0.9


def test_a_rare_group_of_peak_lists_has_bins_of_its_own(save, prepare):
    rng = np.random.default_rng(0)
    lists = [
        Spectrum(
            np.sort(centers(int(i < 3)) * (1 + 1e-6 * rng.normal(rng.normal(0, 200), 30, 40))),
            rng.lognormal(5, 1, 40),
            True,
        )
        for i in range(60)
    ]
    cohort = prepare(save(lists)).cohort
    assert not excluded(cohort)
    assert sorted(np.bincount([record.group for record in cohort.records])) == [3, 57]
    assert min(record.peaks for record in cohort.records) >= 36


def test_a_group_that_is_only_miscalibrated_is_not_taken_for_another_organism(save, prepare):
    rows = save([spectrum(i, ppm=7000 * (i < 5), mz=MZ) for i in range(16)])
    assert excluded(prepare(rows).cohort) == {row.number: "unalignable" for row in rows[:5]}


@pytest.mark.parametrize(("short", "forced", "lost"), [(1, False, False), (1, True, True), (6, False, True)])
def test_few_late_spectra_are_left_out_and_many_cost_a_named_range(short, forced, lost, save, prepare):
    rows = save([cut(spectrum(i), 2400 * (i < short)) for i in range(20)])
    cohort = prepare([replace(rows[0], exclude=False if forced else None), *rows[1:]]).cohort
    assert cohort.plan.mz_range[0] == pytest.approx(2400 if lost else 2000, abs=12)
    assert excluded(cohort) == ({} if lost else {rows[0].number: "truncated"})
    said = [text for text in texts(cohort.notes, warning=True) if "start late" in text]
    assert [text[: text.index(" to ")] for text in said] == [f"{short} of 20 spectra start late, so m/z 2000"] * lost


def test_a_short_spectrum_stays_if_the_range_loses_no_peak(save, prepare):
    cohort = prepare(save([cut(spectrum(i), high=6000 if i else 5800) for i in range(20)])).cohort
    assert not excluded(cohort)
    assert 5780 < cohort.plan.mz_range[1] <= 5800


def test_the_cache_is_reused_resumed_and_never_stale(save, prepare, tmp_path, monkeypatch):
    done, original = [], cache.process_block
    monkeypatch.setattr(
        cache, "process_block", lambda plan, part: done.extend(part * bool(plan)) or original(plan, part)
    )

    def processed(rows):
        done.clear()
        cohort = prepare(rows).cohort
        cohort.store.prune()
        return cohort, len(done)

    rows = save([spectrum(i) for i in range(100)])
    cohort, count = processed(rows)
    assert count == 100
    assert processed([replace(row, subject=f"new {row.subject}") for row in rows[::-1]])[1] == 0
    damaged = tmp_path / "cache" / f"{cohort.store.keys[0]}.signal.npy"
    damaged.write_bytes(damaged.read_bytes()[:1000])
    assert 0 < processed(rows)[1] <= 40
    # The last spectrum is not among those that the plan is learned from.
    last, current = cohort.rows[-1], cohort.records[-1].ion_current
    assert 0 < processed(cohort.rows[:-1])[1] <= 40
    (one,) = read(last.path)
    write_mzml(last.path, replace(one, intensity=4 * one.intensity))
    cohort = processed(rows)[0]
    assert cohort.records[cohort.rows.index(last)].ion_current == pytest.approx(4 * current, rel=0.05)


def test_the_sheet_can_keep_a_poor_spectrum_but_not_a_blank_one(save, prepare):
    rows = save([spectrum(i) for i in range(10)] + [spectrum(99, present=[3, 20]), Spectrum(MZ, 0 * MZ)])
    cohort = prepare([replace(row, exclude=False) for row in rows]).cohort
    assert excluded(cohort) == {rows[-1].number: "flat"}
    assert any(f"although flat: row {rows[-2].number} " in text for text in texts(cohort.notes, warning=True))


def test_replicates_that_disagree_are_named(save, prepare):
    cohort = prepare(save([spectrum(i, organism=int(i == 3)) for i in range(16)], replicates=2)).cohort
    assert any("row 4 (4.mzML), row 5 (5.mzML)" in text for text in texts(cohort.notes, warning=True))


@pytest.fixture(scope="module")
def plan():
    return learn_profile_plan([spectrum(i) for i in range(12)], PreprocessSettings(), [])


@pytest.mark.parametrize(
    ("change", "expected"),
    [({"width": 1.1}, 1.1), ({"width": 0.8}, 0.8), ({"present": slice(0, 40, 2)}, 1), ({"mz": MZ[::2]}, 1)],
)
def test_width_follows_the_peaks_and_not_the_molecules_or_the_points(change, expected, plan):
    found = plan.process(spectrum(50, **change))
    assert found.width == pytest.approx(expected, rel=0.015)
    mz = change.get("mz", MZ)
    assert found.spacing_ppm == pytest.approx(1e6 * np.interp(4000, mz[1:], np.diff(mz)) / 4000, rel=0.01)


@pytest.mark.parametrize("change", [{"width": 1.1}, {"width": 0.92}, {"mz": MZ[::2]}])
def test_the_signal_hardly_shows_peak_width_or_point_spacing(change, plan):
    def difference(plan):
        usual, changed = (np.mean([plan.process(spectrum(i, **c)).signal for i in range(20)], 0) for c in ({}, change))
        return np.linalg.norm(changed - usual * (changed @ usual) / (usual @ usual))

    assert difference(plan) < 0.6 * difference(replace(plan, rules=replace(plan.rules, equal_widths=False)))
