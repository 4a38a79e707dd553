"""Anything but the outcome that differs between subjects, and how values are cleared of it."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from msfeat.arrays import Bools, Floats, Ints, center_within, codes

# Labels are shuffled among about this many subjects with like nuisances. Fewer would leave too few shuffles.
BLOCK_SUBJECTS = 6


@dataclass(frozen=True, eq=False)
class Nuisance:
    """One nuisance, per subject: a `group` within which to compare, `columns` to regress out, or both.

    With `knots`, it acts through a broken line in its first column, as drift does.
    `remedy` says what to measure again. A `serial` one is a place in the run.
    """

    name: str
    columns: Floats
    group: Ints | None = None
    knots: int = 0
    remedy: str = ""
    serial: bool = False

    def select(self, subjects: Ints | Bools) -> "Nuisance":
        return replace(self, columns=self.columns[subjects], group=None if self.group is None else self.group[subjects])

    @property
    def curve(self) -> Floats:
        if self.knots <= 2:
            return self.columns
        place = self.columns[:, 0]
        knots = np.unique(np.quantile(place, np.linspace(0, 1, self.knots)))
        return np.column_stack([self.columns, *(np.interp(place, knots, corner) for corner in np.eye(knots.size))])


def widened(nuisance: Nuisance, own: Nuisance, members: Bools) -> Nuisance:
    """A nuisance of all subjects, which also acts as its `own` version does among these members."""
    columns, group = np.zeros((members.size, own.curve.shape[1])), nuisance.group
    columns[members] = own.curve
    if own.group is not None:
        group = np.zeros(members.size, int) if group is None else group.copy()
        group[members] = group.max() + 1 + own.group
    return replace(nuisance, columns=np.hstack([nuisance.columns, columns]), group=group)


def _crossed(groups: list[Ints]) -> Ints:
    return np.unique(np.column_stack(groups), axis=0, return_inverse=True)[1].ravel()


def _runs(values: Floats, group: Ints, size: float) -> Ints:
    """Each group cut into runs of at least `size` by increasing value. Equal values stay together."""
    keys = np.unique(np.column_stack([group, values.round(9)]), axis=0, return_inverse=True, return_counts=True)
    sizes = np.bincount(group)
    rank = (keys[2].cumsum() - keys[2] / 2)[keys[1].ravel()] - (sizes.cumsum() - sizes)[group]
    return _crossed([group, (rank / sizes[group] * np.maximum(sizes // size, 1)[group]).astype(int)])


@dataclass(frozen=True, eq=False)
class Adjustment:
    """The nuisances that count in a study of so many subjects, as one linear operation."""

    subjects: int
    nuisances: tuple[Nuisance, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(nuisance.name for nuisance in self.nuisances)

    def plus(self, *nuisances: Nuisance) -> "Adjustment":
        return replace(self, nuisances=self.nuisances + nuisances)

    def without(self, names: Collection[str]) -> "Adjustment":
        return replace(self, nuisances=tuple(one for one in self.nuisances if one.name not in names))

    def straight(self) -> "Adjustment":
        """With a line in place of each drift's curve."""
        return replace(self, nuisances=tuple(replace(one, knots=min(one.knots, 2)) for one in self.nuisances))

    def select(self, subjects: Ints | Bools) -> "Adjustment":
        count = np.arange(self.subjects)[subjects].size
        return Adjustment(count, tuple(nuisance.select(subjects) for nuisance in self.nuisances))

    @cached_property
    def _groups(self) -> list[Ints]:
        """The finest first."""
        groups = [codes(one.group) for one in self.nuisances if one.group is not None]
        return sorted([*groups, np.zeros(self.subjects, int)], key=lambda group: -group.max())

    @cached_property
    def _basis(self) -> Floats:
        """Orthonormal columns for what is left within the finest groups."""
        finest, *others = self._groups
        parts = [one.curve for one in self.nuisances] + [np.eye(group.max() + 1)[group] for group in others]
        columns = np.hstack([np.zeros((self.subjects, 1)), *parts])
        columns = center_within(columns, finest) / columns.std(axis=0).clip(1e-12)
        basis, size, _ = np.linalg.svd(columns, full_matrices=False)
        return basis[:, size > 1e-6]

    @property
    def freedom(self) -> int:
        return int(self.subjects - self._groups[0].max() - 1 - self._basis.shape[1])

    def cleared(self, values: Floats) -> Floats:
        """The residuals of subjects x columns."""
        if (group := self._groups[0]).any():
            values = center_within(values, group)
        else:
            values = values - values.mean(axis=0, dtype=np.float64).astype(values.dtype)
        basis = self._basis.astype(values.dtype)
        return values - basis @ (basis.T @ values) if basis.size else values

    def blocks(self, targets: Floats) -> Ints:
        """Groups of subjects whose nuisances make the same outcome about equally likely.

        Shuffling labels within them keeps the outcome's tie to the nuisances, so that what a regression leaves of
        a nuisance's effect shows under the shuffled labels as it does under the true ones.
        """
        block = self._groups[0]
        for nuisance in (one for one in self.nuisances if one.knots):
            block = _runs(nuisance.columns[:, 0], block, max(BLOCK_SUBJECTS, self.subjects**0.5))
        expected = (targets @ self._basis) @ self._basis.T
        leading = np.linalg.eigh(expected @ expected.T)[1][:, -1]
        return _runs(leading * np.sign(leading.sum() or 1) @ expected, block, BLOCK_SUBJECTS)
