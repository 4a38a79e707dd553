"""The dictionary of a whole cohort, and its amounts."""

from collections import Counter

import numpy as np

from msfeat.arrays import Floats, Ints
from msfeat.dictionary.dictionary import Dictionary, learn_dictionary
from msfeat.dictionary.molecules import MIN_GROUPING_ROWS
from msfeat.dictionary.peaks import Peaks
from msfeat.parallel.workers import Workers
from msfeat.preprocess.cohort import Cohort

# More subjects than this sharpen the dictionary no further, but every group of unlike spectra sends a few.
DICTIONARY_SUBJECTS, GROUP_SUBJECTS = 200, 8
# More amounts than this are kept in single precision, as the spectra are.
DOUBLE_CELLS = 2**22


def _chosen(cohort: Cohort, unit: Ints) -> list[int]:
    """The units with the lowest fingerprints, so that a subject more or less displaces at most one."""
    first: dict[int, int] = {}
    for i in sorted(np.flatnonzero(cohort.kept).tolist(), key=lambda i: cohort.records[i].fingerprint):
        first.setdefault(int(unit[i]), cohort.records[i].group)
    chosen: list[int] = []
    sent: Counter[int] = Counter()
    for number, group in first.items():
        if len(chosen) < DICTIONARY_SUBJECTS or sent[group] < GROUP_SUBJECTS:
            chosen.append(number)
            sent[group] += 1
    return chosen


def cohort_dictionary(cohort: Cohort, workers: Workers, peaks: Peaks | None = None) -> Dictionary:
    """The dictionary of a cohort, from the mean spectra of its subjects."""
    # With hardly any subjects, as in a series of one pooled sample, only the spectra show how peaks vary.
    unit = (
        cohort.subject
        if len(cohort.subjects) >= MIN_GROUPING_ROWS
        else np.where(cohort.kept, cohort.kept.cumsum() - 1, -1)
    )
    chosen = _chosen(cohort, unit)
    group = np.full(unit.max() + 2, -1)
    group[chosen] = np.arange(len(chosen))
    return learn_dictionary(
        cohort.store.average("signal", group[unit]), cohort.plan, workers, cohort.example.polarity, peaks
    )


def measure_cohort(cohort: Cohort, dictionary: Dictionary) -> tuple[Floats, Floats]:
    """`Dictionary.measure` for every spectrum of a cohort."""
    shape = len(cohort.rows), dictionary.height.size
    amounts, scales = np.empty(shape, np.float32 if shape[0] * shape[1] > DOUBLE_CELLS else float), np.empty(shape[0])
    for rows, block in cohort.store.blocks("signal"):
        amounts[rows], scales[rows] = dictionary.measure(block)
    return amounts, scales
