"""Batches belong to spectra: a subject's replicates may lie in several."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from msfeat.arrays import Bools, Floats, Ints, codes, first_codes, group_means
from msfeat.study.nuisances import Nuisance

# Neighbouring acquisition dates are joined until they hold this many subjects.
SUBJECTS_PER_DATE_GROUP = 6
# A contrast of batches is taken from the replicates if this share of what is known of it lies within subjects.
# With less, its error would be a difference between subjects of its own.
MIN_WITHIN_SHARE = 0.55


def date_groups(subjects: Sequence[int], acquired: Sequence[str]) -> list[str]:
    """Each spectrum's acquisition date; or, where most dates hold a subject or two, its run of dates."""
    dates = [time[:10] or "undated" for time in acquired]
    counts = Counter(date for date, _ in set(zip(dates, subjects, strict=True)))
    if 2 * sum(count <= 2 for count in counts.values()) <= len(counts):
        return dates
    runs: list[list[str]] = [[]]
    for date in sorted(counts.keys() - {"undated"}):
        if sum(counts[earlier] for earlier in runs[-1]) >= SUBJECTS_PER_DATE_GROUP:
            runs.append([])
        runs[-1].append(date)
    if len(runs) > 1 and sum(counts[date] for date in runs[-1]) <= 2:
        last = runs.pop()
        runs[-1] += last
    name = {date: f"{run[0]} to {run[-1]}" for run in runs for date in run}
    return [name.get(date, date) for date in dates]


@dataclass(frozen=True, eq=False)
class Batches:
    """Each spectrum's batch by name, and its subject."""

    names: Sequence[str]
    subject: Ints

    def select(self, subjects: Bools) -> "Batches":
        rows = subjects[self.subject]
        return Batches(list(compress(self.names, rows)), codes(self.subject[rows]))

    @cached_property
    def batch(self) -> Ints:
        return first_codes(self.names)

    @cached_property
    def weight(self) -> Floats:
        """Every subject counts once."""
        return 1 / np.bincount(self.subject)[self.subject]

    @cached_property
    def linked(self) -> Ints:
        """Each subject's set of batches that share no subject with the others."""
        lowest = np.arange(self.batch.max() + 1)
        while True:
            own, merged = np.full(self.subject.max() + 1, lowest.size), lowest.copy()
            np.minimum.at(own, self.subject, lowest[self.batch])
            np.minimum.at(merged, self.batch, own[self.subject])
            if np.array_equal(merged, lowest):
                return first_codes(own.tolist())
            lowest = merged[merged]

    @property
    def crossed(self) -> bool:
        return bool(self.linked.max() < self.batch.max())

    @cached_property
    def _contrasts(self) -> tuple[Floats, Floats, Floats]:
        """Batches x contrasts; each subject's mean of them; the share of each that lies within subjects."""
        shares = np.zeros((self.subject.max() + 1, self.batch.max() + 1))
        np.add.at(shares, (self.subject, self.batch), self.weight)
        scale = shares.sum(axis=0) ** -0.5
        between, axes = np.linalg.eigh(scale[:, None] * (shares.T @ shares) * scale)
        return axes * scale[:, None], shares @ (axes * scale[:, None]), 1 - between

    def nuisance(self, name: str, remedy: str, removed: bool = False) -> Nuisance:
        """With `removed`, only what `effects` leaves."""
        columns: Floats = np.zeros((self.linked.size, 0))
        if self.crossed:
            _, means, within = self._contrasts
            columns = means[:, (within < MIN_WITHIN_SHARE) | (not removed)]
        return Nuisance(name, columns, self.linked, remedy=remedy)

    def effects(self, subject_means: Floats, batch_means: Floats) -> Floats:
        """What the batches add to each subject's mean, as far as replicates in different batches show it.

        `batch_means` are plain means over the spectra, each times its `weight`.
        """
        contrasts, means, within = self._contrasts
        known = within >= MIN_WITHIN_SHARE
        totals = batch_means * np.bincount(self.batch)[:, None]
        estimate = (contrasts[:, known].T @ totals - means[:, known].T @ subject_means) / within[known, None]
        return means[:, known] @ estimate

    def corrected_means(self, values: Floats) -> Floats:
        """From spectra x columns to subjects x columns, without those effects."""
        means = group_means(values, self.subject)
        if not self.crossed:
            return means
        return means - self.effects(means, group_means(values * self.weight[:, None], self.batch))
