"""Mean spectra on the scale of the tests, so that what is plotted and what is reported agree."""

import numpy as np

from msfeat.arrays import Floats, Ints, group_means
from msfeat.biomarkers.association import compare
from msfeat.dictionary.dictionary import generalized_log
from msfeat.study.design import Design
from msfeat.workflow.stages.measure import Measured

# Stands in for the share of a group that is absent among subjects with some nuisances.
LEAST_SHARE = 1e-3


def undiluted_amounts(measured: Measured, log_scale: Floats) -> Floats:
    """The used spectra x peaks, without each subject's `log_scale`."""
    amounts, own = (
        measured.amounts[measured.cohort.kept],
        log_scale[measured.cohort.subject[measured.cohort.kept], None],
    )
    return amounts - own if measured.dictionary.logged else amounts * np.exp(-own)


def _knee(measured: Measured, mz: Floats) -> Floats:
    dictionary = measured.dictionary
    return dictionary.knee_sd * np.interp(mz, dictionary.peaks.mz, dictionary.peaks.noise)


def _arcsinh(values: Floats) -> Floats:
    """As `generalized_log` needs it, from functions that NumPy vectorizes. That matters for whole spectra."""
    return np.copysign(np.log(np.abs(values) + np.sqrt(values * values + 1)), values)


def weighted_levels(measured: Measured, weights: Floats, log_scale: Floats) -> Floats:
    """Rows x channels from rows x subjects of `weights`: sums of spectra, normalized and logged as amounts are."""
    cohort, plan, logged = measured.cohort, measured.cohort.plan, measured.dictionary.logged
    subject = cohort.subject[cohort.kept]
    if plan.centroided:
        amounts = undiluted_amounts(measured, log_scale)
        return weights @ group_means(amounts if logged else generalized_log(amounts, _knee(measured, plan.mz)), subject)
    per_spectrum = np.zeros((len(weights), cohort.kept.size), np.float32)
    per_spectrum[:, cohort.kept] = (weights / np.bincount(subject))[:, subject]
    scale = (measured.scale * np.exp(-log_scale)[cohort.subject]).astype(np.float32)[:, None]
    sums, knee = np.zeros((len(weights), plan.signal_mz.size)), _knee(measured, plan.signal_mz).astype(np.float32)
    for rows, block in cohort.store.blocks("signal"):
        sums += per_spectrum[:, rows] @ (block if logged else _arcsinh(block * scale[rows] / knee))
    return np.array([np.interp(plan.mz, plan.signal_mz, row) for row in sums])


def _balancing_weights(group: Ints, design: Design) -> Floats:
    """Groups x subjects of overlap weights. None is negative, so a mean shows nothing that was not measured."""
    members = np.eye(group.max() + 1)[group]
    inverse = 1 / (members - design.adjustment.cleared(members)).clip(LEAST_SHARE)
    weights = members * inverse / inverse.sum(axis=1, keepdims=True)
    return (weights / weights.sum(axis=0)).T


def mean_spectra(measured: Measured, design: Design) -> Floats:
    """Groups x channels: each group's geometric mean, over subjects with the same mix of nuisances."""
    cohort, dictionary = measured.cohort, measured.dictionary
    levels = group_means(dictionary.levels(measured.amounts), cohort.subject)
    log_scale = compare(levels, design, False, dictionary.scaling(measured.subject_amounts)).log_scale()
    group = design.outcome.groups(design.y)[0]
    means = weighted_levels(measured, _balancing_weights(group, design), log_scale)
    return means if dictionary.logged else np.sinh(means) * _knee(measured, cohort.plan.mz)
