"""Undeclared replicates, on made-up molecule levels whose people are known."""

from dataclasses import replace

import numpy as np
import pytest

from msfeat.study.replicates import find_replicates
from msfeat.study.replicates_names import file_name, without_mark
from msfeat.study.rows import Row
from msfeat.study.settings import StudySettings

MOLECULES = 120


def levels_of(rng, counts, noise=0.5, molecules=MOLECULES):
    """Spectra x molecules, with three shared factors, and each spectrum's person."""
    person = np.repeat(np.arange(len(counts)), counts)
    own = rng.normal(size=(len(counts), molecules))
    own += 0.5 * rng.normal(size=(len(counts), 3)) @ rng.normal(size=(3, molecules))
    return own[person] + noise * rng.normal(size=(person.size, molecules)), person


def search(levels, labels, names, **columns):
    """The subject of each row, and what was found."""
    rows = [
        Row(i, "", None, name, str(label), **{key: str(cells[i]) for key, cells in columns.items()})
        for i, (name, label) in enumerate(zip(names, labels, strict=True))
    ]
    found = find_replicates(rows, levels, [""] * len(rows), StudySettings())
    return [found.subjects.get(name, name) for name in names], found


def meaningless(rng, count):
    return [f"x{number}" for number in rng.permutation(count)]


def same_partition(a, b):
    return len(set(a)) == len(set(b)) == len(set(zip(a, b, strict=True)))


REPEATED = {
    "16 x 6": [6] * 16,
    "30 x 2": [2] * 30,
    "some": [2] * 10 + [1] * 40,
    "1 to 4": [1, 2, 3, 4] * 8,
    "one": [2] + [1] * 39,
}


def repeated(rng, design, telling, noise):
    levels, person = levels_of(rng, REPEATED[design], noise)
    names = [f"P{own:02d}_{row - np.searchsorted(person, own) + 1}" for row, own in enumerate(person)]
    return person, *search(levels, person % 2, names if telling else meaningless(rng, person.size))


@pytest.mark.parametrize("telling", [False, True])
@pytest.mark.parametrize("design", REPEATED)
def test_replicates_are_grouped(design, telling):
    outcomes = [repeated(np.random.default_rng(seed), design, telling, 0.5) for seed in range(4)]
    assert all(same_partition(person, subjects) and not found.unclear for person, subjects, found in outcomes)


@pytest.mark.parametrize("design", ["16 x 6", "30 x 2"])
def test_noisy_replicates_are_grouped_or_asked_for(design):
    for seed in range(4):
        person, subjects, found = repeated(np.random.default_rng(seed), design, False, 1.5)
        assert found.unclear or len(set(subjects)) <= 1.15 * len(set(person))
        assert same_partition(*repeated(np.random.default_rng(seed), design, True, 1.5)[:2])


@pytest.mark.parametrize("counts", [[4] * 4, [6] * 4, [12] * 4, [5, 8, 4]])
def test_two_people_against_two_are_asked_for(counts):
    for rng in map(np.random.default_rng, range(4)):
        levels, person = levels_of(rng, counts)
        assert search(levels, person % 2, meaningless(rng, person.size))[1].unclear


def test_declared_subjects_on_many_small_plates_stay_as_they_are():
    for rng in map(np.random.default_rng, range(30)):
        (levels, person), plate = levels_of(rng, [2] * 16, 0.3), rng.integers(20, size=32)
        levels += 0.7 * rng.normal(size=(20, MOLECULES))[plate]
        found = search(levels, person % 2, np.repeat(meaningless(rng, 16), 2).tolist(), batch=plate)[1]
        assert (found.subjects, found.unclear) == ({}, False)


def test_people_under_two_ids_are_joined():
    rng = np.random.default_rng(0)
    levels, person = levels_of(rng, [4] * 3 + [2] * 30)
    ids = meaningless(rng, person.size // 2)
    assert same_partition(person, search(levels, person % 2, np.repeat(ids, 2).tolist())[0])


def independent(rng, kind, count):
    """Levels, labels, names and further columns of a study in which every row is another person."""
    levels, row = levels_of(rng, [1] * count)
    label, names, columns = row * 2 // count, meaningless(rng, count), {}

    def shift(group, size=1.0):
        return size * rng.normal(size=(group.max() + 1, MOLECULES))[group]

    if kind == "numbered by class":
        levels, names = levels + shift(label), [f"{('case', 'control')[own]}_{i}" for i, own in enumerate(label)]
    elif kind == "named like replicates":
        names = [f"P{i // 2:02d}_{i % 2 + 1}" for i in row]
    elif kind == "species":
        label = row // 5
        levels, label = levels + shift(label, 3), [f"species {own}" for own in label]
    elif kind == "species within classes":
        levels += shift(row % 5, 3)
    elif kind == "batches":
        columns = {"batch": row // 4}
        levels, names = levels + shift(row // 4), [f"plate{i // 4}_{i % 4}" for i in row]
    elif kind == "unrecorded batches":
        label = row % 2
        levels, names = levels + shift(row // 8), [f"plate{i // 8}_{i % 8}" for i in row]
    elif kind == "drift":
        levels += np.cumsum(0.4 * rng.normal(size=levels.shape), axis=0)
        names = [f"P{i // 2:02d}_{i % 2 + 1}" for i in row]
    elif kind == "one strong factor":
        levels += 5 * rng.normal(size=(count, 1)) * rng.normal(size=MOLECULES)
    elif kind == "heavy tails":
        levels *= rng.standard_t(2, levels.shape)
    elif kind == "unequal spreads":
        levels *= rng.lognormal(0, 0.7, (count, 1)) * (1 + 2 * label[:, None])
    elif kind == "twins of two labels":
        label = row % 2
        levels += shift(row // 2, 3)
    elif kind == "matched sets":
        label, columns = row % 4 // 3, {"pair": row // 4}
        levels += shift(row // 4, 2)
    elif kind == "doses":
        label = row // 4
        levels += label[:, None] * rng.normal(size=MOLECULES)
    elif kind == "present or absent":
        levels = (levels > 1.5).astype(float)
    return levels, label, names, columns


INDEPENDENT = [
    *("plain", "numbered by class", "named like replicates", "species", "species within classes", "batches"),
    *("unrecorded batches", "drift", "one strong factor", "heavy tails", "unequal spreads", "twins of two labels"),
    *("matched sets", "doses", "present or absent"),
]


@pytest.mark.parametrize("kind", INDEPENDENT)
def test_independent_rows_stay_as_they_are(kind):
    for count in (16, 40, 120):
        levels, label, names, columns = independent(np.random.default_rng(count), kind, count)
        subjects, found = search(levels, label, names, **columns)
        assert subjects == names
        assert not found.unclear


def test_names_and_order_change_no_grouping():
    rng = np.random.default_rng(1)
    levels, person = levels_of(rng, [2] * 20 + [1] * 20, noise=0.9)
    order = rng.permutation(person.size)
    first, _ = search(levels, person % 2, meaningless(rng, person.size))
    second, _ = search(levels[order], person[order] % 2, meaningless(rng, person.size))
    assert len(set(first)) < person.size
    assert same_partition(np.array(first)[order], second)


def test_rows_that_differ_in_a_covariate_are_not_joined():
    levels, person = levels_of(np.random.default_rng(0), [2] * 30)
    rows = [Row(i, "", None, f"x{i}", str(own % 2), other={"age": str(i)}) for i, own in enumerate(person)]
    found = find_replicates(rows, levels, [""] * 60, StudySettings(covariates=("age",)))
    assert (found.subjects, found.unclear) == ({}, True)
    rows = [replace(row, other={"age": str(own)}) for row, own in zip(rows, person, strict=True)]
    assert (
        len(set(find_replicates(rows, levels, [""] * 60, StudySettings(covariates=("age",))).subjects.values())) == 30
    )


@pytest.mark.parametrize(
    ("file", "stem"),
    [
        ("P01_2.txt", "P01"),
        ("a/Smith(2).csv.gz", "a/Smith"),
        ("P01b.mzML", "P01"),
        ("Lee-rep2.txt", "Lee"),
        ("P01_0_A3_1.txt", "P01"),
        ("x\\P01\\0_A3\\1\\1SLin\\fid", "x/P01"),
        ("s_A6.A11.csv", "s_A6"),
        ("case_2.txt", "case_2"),
        ("2021/S_1.txt", "2021/S_1"),
        ("P01.txt", "P01"),
    ],
)
def test_replicate_marks(file, stem):
    assert without_mark(file_name(file)) == stem
