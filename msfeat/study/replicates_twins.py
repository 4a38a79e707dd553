"""Rows that resemble each other as replicates do. No name is used here.

Rows become unit vectors, and each row's neighbours are put in order of distance. Where points are scattered smoothly,
in however many dimensions, k·log(d[k+1] / d[k]) has one exponential distribution for every k (Levina and Bickel, 2004).
Factors, drift and large clusters keep to that. A person's k other replicates leave a gap after the k-th neighbour.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from msfeat.arrays import Bools, Floats, Ints, center_within, codes
from msfeat.study.rows import Row

# Larger clusters, and those that hold more than a fifth of the rows, are kinds of sample and not people.
MAX_TWINS, MIN_PEOPLE = 12, 5
MIN_ROWS, MIN_MOLECULES = 12, 10
# The gaps after this many further neighbours show what is usual.
USUAL_GAPS = 10
# A gap is counted in usual gaps, so chance exceeds g in a share exp(-g) of the rows.
CLEAR_GAP = 4.0
# Specimens of ten species, the most clustered of the independent public cohorts, come to 1.07.
MIN_EXCESS_GAP = 1.25
# Among noisy replicates this share of the neighbours have the row's label, and this much fewer of the next.
MIN_LABEL_SHARE, MIN_LABEL_STEP = 0.78, 0.3
MAX_LEFT_OVER = 0.1
# A few twins count only if their gaps are this many times the widest of the rest. Independent mice reach 1.8.
LONE_RATIO = 2.0
# Few people lie apart if all but this share of the distances between them exceed those within.
OVERLAP_SHARE = 0.05
# Fewer rows lie like that by chance, and are too few for a finding anyway.
MIN_FEW_ROWS = 16
PROBE_ROWS, BLOCK_CELLS = 2000, 10_000_000


@dataclass(frozen=True, eq=False)
class Kin:
    """What the sheet says of each row, as codes. Only rows of one `identity` can be one person."""

    label: Ints
    identity: Ints
    batch: Ints


@dataclass(frozen=True, eq=False)
class Subjects:
    """The first row of each subject, its `levels` and `directions`, and what the sheet says of it."""

    rows: list[Row]
    levels: Floats
    vectors: Floats
    kin: Kin


def directions(levels: Floats, groups: list[Ints], trend: Floats | None = None) -> Floats:
    """Unit vectors of what is each row's own: without the means of `groups`, a `trend` and the strongest factors.

    Ranks tame heavy tails, and unit length unequal spreads.
    """
    own = np.column_stack([_normal_scores(column) for column in levels.T])
    if trend is not None:
        basis = np.linalg.qr(np.vander(_normal_scores(trend), 3))[0]
        own -= basis @ (basis.T @ own)
    for group in groups * len(groups):
        own = center_within(own, group)
    # A column that the groups explain, or that is nearly constant, is not blown up.
    own /= np.sqrt(own.var(axis=0) + 0.1)
    _, strength, axes = np.linalg.svd(own[_probe(own)], full_matrices=False)
    # Removing factors would remove the people too, so the strongest are only cut down to the next.
    capped = min(len(own) // MAX_TWINS, own.shape[1] // 4)
    own -= (own @ axes[:capped].T * (1 - strength[capped] / strength[:capped].clip(1e-9))) @ axes[:capped]
    return own / np.linalg.norm(own, axis=1, keepdims=True).clip(1e-3)


def _normal_scores(values: Floats) -> Floats:
    """Ranks as normal quantiles, by Tukey's lambda approximation, which spares `preprocess` the loading of SciPy."""
    _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    share = (counts.cumsum() - (counts - 1) / 2) / (values.size + 1)
    return (4.91 * (share**0.14 - (1 - share) ** 0.14)).astype(np.float32)[position]


def _probe(vectors: Floats) -> Ints:
    """Rows from all over the study, chosen by content."""
    return np.argsort(vectors.sum(axis=1), kind="stable")[:: -(-len(vectors) // PROBE_ROWS)]


def nearest(vectors: Floats, rows: Ints, count: int) -> tuple[Ints, Floats]:
    """For each of `rows`, the `count` others with the largest inner products, largest first, and those products."""
    others, products = [], []
    for block in np.array_split(rows, -(-rows.size * len(vectors) // BLOCK_CELLS)):
        product = vectors[block] @ vectors.T
        product[np.arange(block.size), block] = -np.inf
        top = np.argpartition(product, -count, axis=1)[:, -count:]
        others.append(np.take_along_axis(top, np.argsort(-np.take_along_axis(product, top, 1), axis=1), 1))
        products.append(np.take_along_axis(product, others[-1], 1))
    return np.concatenate(others), np.concatenate(products)


@dataclass(frozen=True, eq=False)
class _Gaps:
    """Each row's nearest `others` in order, whether each has the `same` label, and the `gap` after the first few."""

    others: Ints
    same: Bools
    gap: Floats

    @cached_property
    def alike(self) -> Bools:
        """Whether all the neighbours before each gap have the row's label."""
        return np.logical_and.accumulate(self.same[:, : self.gap.shape[1]], axis=1)

    def telling(self, count: int) -> bool:
        """Noisy replicates leave a narrow gap after `count` neighbours, but the run of shared labels ends there too."""
        near, far = self.same[:, :count].mean(), self.same[:, count : 2 * count].mean()
        excess, error = self.gap[:, count - 1].mean() - 1, np.sqrt((count + 1) / len(self.gap))
        step = near - far
        return bool(near > MIN_LABEL_SHARE and step > MIN_LABEL_STEP and excess + 2 * step > 4.5 * error and excess > 0)

    def replicates(self) -> int:
        """The number of further replicates that rows have throughout the study; 0 if there is no such number."""
        excess = dict(enumerate(np.mean(self.alike * (self.gap - 1), axis=0), 1))
        counts = [
            count
            for count in excess
            if excess[count] > max(MIN_EXCESS_GAP, 4 * np.sqrt((count + 1) / len(self.gap))) or self.telling(count)
        ]
        return max(counts, key=excess.__getitem__, default=0)

    def leaves_doubt(self, count: int, alone: Bools) -> bool:
        """Whether most rows have twins, and those left `alone` do not look like people who were measured once."""
        twinned = (self.alike * self.gap)[:, count - 1]
        if alone.mean() <= MAX_LEFT_OVER or not (np.median(twinned) > 1 or self.telling(count)):
            return False
        step = self.same[alone, 0].mean() - self.same[alone, -USUAL_GAPS // 2 :].mean()
        return bool(twinned[alone].mean() > 1 or step > max(MIN_LABEL_STEP / 2, 1 / np.sqrt(alone.sum())))

    def cliques(self, identity: Ints) -> dict[tuple[int, ...], float]:
        """The sets in which every row has the others for its nearest, each with its members' mean gap."""
        gaps: dict[tuple[int, ...], list[float]] = {}
        for row, k in np.argwhere(self.alike).tolist():
            gaps.setdefault(tuple(sorted([row, *self.others[row, : k + 1].tolist()])), []).append(self.gap[row, k])
        return {
            rows: float(np.mean(own))
            for rows, own in gaps.items()
            if len(own) == len(rows) and not np.ptp(identity[list(rows)])
        }


def _gaps(vectors: Floats, label: Ints, rows: Ints) -> _Gaps:
    most = min(MAX_TWINS, len(vectors) // MIN_PEOPLE) - 1
    others, cosine = nearest(vectors, rows, min(most + USUAL_GAPS + 1, len(vectors) - 2))
    gap = np.diff(np.log((1 - cosine).clip(1e-5))) * np.arange(1, others.shape[1])
    mean = gap.mean(axis=0)
    usual = np.array([np.mean(mean[k + 1 : k + 1 + USUAL_GAPS]) for k in range(most)])
    return _Gaps(others, label[others] == label[rows, None], gap[:, :most] / usual.clip(1e-6))


def _outstanding(cliques: dict[tuple[int, ...], float], kin: Kin) -> list[tuple[int, ...]]:
    """The cliques that chance does not explain, in a study where most rows have no twin."""
    cell = codes(kin.label * (kin.batch.max() + 1) + kin.batch)
    size = np.bincount(cell)
    # What all of a class in one batch share may have happened to that batch.
    found = [rows for rows in cliques if np.ptp(cell[list(rows)]) or size[cell[rows[0]]] > len(rows)]
    found.sort(key=cliques.__getitem__, reverse=True)
    gaps = np.array([*map(cliques.__getitem__, found), 0])
    many = found[: np.sum(gaps > np.log(100 * cell.size))]
    if len(many) >= MIN_PEOPLE and len({row for rows in many for row in rows}) > cell.size / 10:
        return [rows for rows in cliques if cliques[rows] > CLEAR_GAP]
    apart = np.flatnonzero((gaps[:-1] > np.log(10 * cell.size)) & (gaps[:-1] > LONE_RATIO * gaps[1:]))
    return found[: apart.max(initial=-1) + 1]


def _likely(cliques: dict[tuple[int, ...], float], size: int, rows: int) -> list[tuple[int, ...]]:
    """Clear cliques. The more of the `rows` they hold, the less it takes to believe one up to the usual `size`."""
    rest = 1 - len({row for own, gap in cliques.items() if gap > CLEAR_GAP for row in own}) / rows
    return [own for own, gap in cliques.items() if gap > CLEAR_GAP * (rest if len(own) <= size else 1)]


def _with_stragglers(person: Ints, others: Ints, identity: Ints) -> Ints:
    """One stray neighbour breaks a clique. Rows that share most of their `others` are joined, up to the usual size."""
    person, size = person.copy(), others.shape[1] + 1
    circles = [{row, *own} for row, own in enumerate(others.tolist())]
    for row in np.flatnonzero(np.bincount(person)[person] < size).tolist():
        for other in others[row].tolist():
            both = (person == person[row]) | (person == person[other])
            mutual = row in circles[other] and len(circles[row] & circles[other]) > max(size / 2, 2)
            if mutual and identity[row] == identity[other] and both.sum() <= size:
                person[both] = person[row]
    return person


def _clusters(distance: Floats, count: int) -> Ints:
    """Each row's nearest of `count` rows that lie far from each other."""
    seeds = [int(distance.sum(axis=1).argmax())]
    while len(seeds) < count:
        seeds.append(int(distance[seeds].min(axis=0).argmax()))
    return distance[seeds].argmin(axis=0)


def are_few_people(levels: Floats, kin: Kin) -> bool:
    """Whether the labels fall apart into three or four tight clusters of like size, as two people against two do.

    So few make the strongest factors themselves, which `directions` cuts down. They may also be kinds of sample.
    """
    label = kin.label
    if not MIN_FEW_ROWS <= len(levels) < MIN_PEOPLE * MAX_TWINS or levels.shape[1] < MIN_MOLECULES or not label.any():
        return False
    z = center_within(levels, kin.batch) / levels.std(axis=0).clip(1e-9)
    length, others = np.sum(z**2, axis=1), ~np.eye(len(z), dtype=bool)
    distance = length[:, None] + length - 2 * z @ z.T
    for count in range(label.max() + 2, MIN_PEOPLE):
        person = _clusters(distance, count)
        sizes, together, alike = (
            np.bincount(person, minlength=count),
            person[:, None] == person,
            label[:, None] == label,
        )
        if sizes.max() <= 2 * sizes.min() and alike[together].all():
            within, between = distance[together & others], distance[~together & alike]
            if np.quantile(within, 1 - OVERLAP_SHARE) < np.quantile(between, OVERLAP_SHARE):
                return True
    return False


def find_twins(vectors: Floats, kin: Kin, suspected: bool = False) -> Ints | None:
    """A number for each row, which replicates share. None if there are replicates, but it is unclear whose.

    `suspected` says that twins were already grouped, so that less evidence is needed for those left over.
    """
    person: Ints = np.arange(len(vectors))
    if len(vectors) < MIN_ROWS or vectors.shape[1] < MIN_MOLECULES:
        return person
    # A few twins among so many rows change nothing, and all pairs would take minutes.
    if len(vectors) > 3 * PROBE_ROWS and not _gaps(vectors, kin.label, _probe(vectors)).replicates():
        return person
    gaps = _gaps(vectors, kin.label, person)
    cliques, replicates = gaps.cliques(kin.identity), gaps.replicates()
    if replicates:
        found = _likely(cliques, replicates + 1, person.size)
    elif suspected:
        found = [rows for rows, gap in cliques.items() if gap > np.log(10 * person.size)]
    else:
        found = _outstanding(cliques, kin)
    # Cliques are nested or apart, so the largest has the last word.
    for rows in sorted(found, key=len):
        person[list(rows)] = rows[0]
    if not replicates:
        return person
    sizes = np.bincount(person)[person]
    if np.median(sizes) == replicates + 1:
        person = _with_stragglers(person, gaps.others[:, :replicates], kin.identity)
    return person if found and not gaps.leaves_doubt(replicates, np.bincount(person)[person] == 1) else None
