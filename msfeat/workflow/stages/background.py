"""The check that the spectra hold no difference where they hold no peak."""

import numpy as np

from msfeat.arrays import Floats, group_means
from msfeat.biomarkers.candidates import Evidence
from msfeat.outcomes.measures import Uncertainty
from msfeat.parallel.workers import Workers
from msfeat.preprocess.plan import BASELINE_WIDTHS
from msfeat.preprocess.rules import RULES
from msfeat.validation.findings import Finding
from msfeat.validation.nested import Seed
from msfeat.validation.performance import other_scores
from msfeat.validation.resampling import MAX_INFLATION
from msfeat.workflow.stages.classify import Classifier
from msfeat.workflow.stages.measure import Measured

PEAK_FREE_WIDTHS = 3.0
PEAK_FREE_REGIONS = 12
# In a very large study, even less than this above chance would be significant.
MATERIAL = 0.05
# A marker lifts the baseline as far as its window reaches. The strongest few are given that much room.
MARKER_WIDTHS, AVOIDED_MARKERS = BASELINE_WIDTHS * RULES.signal_baseline_factor, 10


def _peak_free_levels(measured: Measured, evidence: Evidence) -> Floats | None:
    """Subjects x regions: the typical signal far from every peak."""
    cohort, peaks = measured.cohort, measured.dictionary.peaks
    # A Lorentzian tail sinks into the noise at half the root of the peak's signal-to-noise ratio, in widths.
    widths = np.maximum(PEAK_FREE_WIDTHS, 0.5 * np.sqrt(measured.dictionary.height / peaks.noise))
    strongest = np.argsort(-evidence.tests.statistic, kind="stable")[:AVOIDED_MARKERS]
    avoided = np.isin(measured.dictionary.molecule, strongest[evidence.supported[strongest]])
    widths = np.maximum(widths, MARKER_WIDTHS * avoided)
    mz, reach = cohort.plan.signal_mz, widths * peaks.width_da
    covered = np.zeros(mz.size + 1)
    np.add.at(covered, np.searchsorted(mz, peaks.mz - reach), 1)
    np.add.at(covered, np.searchsorted(mz, peaks.mz + reach), -1)
    free = np.flatnonzero(np.cumsum(covered)[:-1] == 0)
    if free.size < PEAK_FREE_REGIONS:
        return None
    # Medians, so that ions too weak for the dictionary do not count as background.
    regions = free[: free.size // PEAK_FREE_REGIONS * PEAK_FREE_REGIONS].reshape(PEAK_FREE_REGIONS, -1)
    levels = [np.median(block[:, regions], axis=2) for _, block in cohort.store.blocks("signal")]
    return group_means(np.concatenate(levels) * measured.scale[:, None], cohort.subject)


def check_background(
    measured: Measured, classifier: Classifier, evidence: Evidence, seed: Seed, workers: Workers
) -> Finding:
    workers.announce("Checking the background")
    check, x = "peak-free regions alone", _peak_free_levels(measured, evidence)
    if x is None:
        return Finding(check, "unchecked", "The study offers nothing to build this model from.")
    design, outcome = classifier.learner.design, classifier.learner.design.outcome
    scores = other_scores(classifier.learner, x, classifier.cv.trains[:1], seed, workers)[0]
    found = outcome.measures(scores, design.y, classifier.threshold, Uncertainty(MAX_INFLATION), design.clear)[
        outcome.measure
    ]
    text = f"A model of the {check} reaches {outcome.measure_name} {found.value:.2f}, "
    if found.low > outcome.chance and found.value > outcome.chance + MATERIAL:
        return Finding(check, "warning", text + "better than chance.")
    return Finding(check, "clear", text + "not notably better than chance.")
