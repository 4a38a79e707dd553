"""How many subjects a validation needs.

What a study lists is what came out large, so it is on average too large: the winner's curse. Effects are therefore
shrunk by a prior, and the power is averaged over what they may truly be. All effects here are in units of their
standard error in the discovery.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, softmax, stdtrit

from msfeat.arrays import Floats
from msfeat.biomarkers.replication import EFFECT, REPLICATION_Q
from msfeat.notes import Note
from msfeat.outcomes.measures import Z_95
from msfeat.saved.analysis import Markers, Performance
from msfeat.study.design import Design
from msfeat.validation.verdict import SIGNAL_P

POWER = 0.8
# A validation must not become too small by losing a subject or two.
USABLE = 0.85
SIZES = np.unique(
    np.r_[np.arange(16, 40, 2), np.arange(40, 200, 5), np.arange(200, 1000, 20), np.arange(1000, 5001, 100)]
)
# The SD of the prior's parts: unchanged molecules, then ever larger effects.
PRIOR_SD = np.append(0, 2 ** np.arange(1, 6.5, 0.5))
# The half-width of the interval that pins the performance down, as a share of the way from chance to perfect.
PRECISION = 0.1


@dataclass(frozen=True)
class SampleSize:
    """Subjects for a validation with this study's mix of outcomes. None where there is no advice.

    With `for_markers`, `expected_replicated` of the supported molecules replicate on average.
    """

    for_markers: int | None = None
    expected_replicated: float | None = None
    for_model: int | None = None
    for_precision: int | None = None


def _posterior(z: Floats) -> tuple[Floats, Floats, Floats]:
    """Molecules x parts of weights and means, and each part's variance. The prior is a mixture fitted to all `z`."""
    total = 1 + PRIOR_SD**2
    likelihood = softmax(-0.5 * (z[:, None] ** 2 / total + np.log(total)), axis=1)
    prior = np.full(total.size, 1 / total.size)
    for _ in range(100):
        weights = likelihood * prior / (likelihood @ prior)[:, None]
        prior = weights.mean(axis=0) + 1e-12
    return weights, np.abs(z)[:, None] * (1 - 1 / total), 1 - 1 / total


def _passing(mean: Floats | float, variance: Floats | float, growth: float, critical: float) -> Floats:
    """The chance of a statistic above `critical` in `growth` times as many subjects, for a normal belief."""
    return ndtr((mean * np.sqrt(growth) - critical) / np.sqrt(1 + growth * variance))


def _smallest(design: Design, enough: Callable[[int], bool]) -> int | None:
    """The first size that is `enough`, and that a validation would not call too small."""
    order = np.argsort(design.outcome.groups(design.y)[0], kind="stable")
    for size in SIZES.tolist():
        left = int(USABLE * size)
        like = order[((np.arange(left) + 0.5) * order.size / left).astype(int)]
        if enough(size) and not design.outcome.shortfall(design.y[like]):
            return size
    return None


def _for_markers(markers: Markers, design: Design) -> tuple[int | None, float | None]:
    change, low, high = (markers.molecules[name] for name in EFFECT)
    supported, freedom = markers.molecules["supported"], design.matched.freedom - 1
    if not supported.any():
        return None, None
    z = np.nan_to_num(2 * stdtrit(freedom, 0.975) * change / (high - low).clip(1e-12))
    weights, mean, variance = _posterior(z)

    def replicated(size: int) -> Floats:
        """The expected number, from each part of the prior."""
        critical = stdtrit(max(freedom * size / len(design), 2), 1 - POWER * REPLICATION_Q / 2)
        return np.sum((weights * _passing(mean, variance, size / len(design), critical))[supported], axis=0)

    real = weights[supported, 1:].sum()
    size = _smallest(design, lambda size: replicated(size)[1:].sum() >= POWER * real)
    return size, None if size is None else round(float(replicated(size).sum()), 1)


def _for_model(performance: Performance, design: Design) -> tuple[int | None, int | None]:
    """The prior says that a model's lead over chance is typically half of the way to perfect."""
    found, chance = performance.measures[design.outcome.measure], design.outcome.chance
    error = (found.value - found.low) / Z_95
    if not (error > 0 and found.value > chance):
        return None, None
    kept = 1 / (1 + (2 * error / (1 - chance)) ** 2)
    mean = kept * (found.value - chance) / error
    # A validation has no folds, so its subjects count for more than those of the discovery.
    worth = performance.test.inflation / len(design)
    wanted = (found.high - found.low) / 2 / (PRECISION * (1 - chance))
    return (
        _smallest(design, lambda size: bool(_passing(mean, kept, size * worth, Z_95) >= POWER)),
        _smallest(design, lambda size: size * worth >= wanted**2),
    )


def _told(found: SampleSize, supported: int, design: Design) -> list[str]:
    outcome, texts = design.outcome, []
    if found.for_markers:
        texts.append(
            f"To replicate {POWER:.0%} of the real markers, a validation needs {found.for_markers} new subjects with "
            f"this mix of outcomes. Allowing for the winner's curse, expect {found.expected_replicated:g} of the "
            f"{supported} supported to replicate then."
        )
    if found.for_model:
        texts.append(
            f"With {found.for_model} new subjects, a validation has an {POWER:.0%} chance or more to show that the "
            f"{outcome.measure_name} is better than chance."
        )
        if found.for_precision:
            texts[-1] += (
                f" To measure the {outcome.measure_name} with a 95% interval of ±{PRECISION * (1 - outcome.chance):g}, "
                f"it needs about {found.for_precision}."
            )
    return texts


def advise_sample_size(
    markers: Markers, performance: Performance, design: Design
) -> tuple[list[Note], dict[str, float | None]]:
    """The advice in words, and the fields of `SampleSize`. A study without a finding gets none."""
    found = SampleSize()
    if not (design.confounded or design.outcome.shortfall(design.y)):
        model = _for_model(performance, design) if performance.test.p_value <= SIGNAL_P else (None, None)
        found = SampleSize(*_for_markers(markers, design), *model)
    return [Note("markers", text) for text in _told(found, markers.supported, design)], vars(found)
