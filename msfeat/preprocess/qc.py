"""Quality control. Nothing here sees a label, except the rule for identical spectra."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import compress

import numpy as np

from msfeat.arrays import Bools, Floats, Ints
from msfeat.io.source import listing
from msfeat.notes import Concern, Exclusion, Note, as_notes, warn
from msfeat.preprocess.blocks import Plan, Record
from msfeat.preprocess.store import Store
from msfeat.study.rows import Row

# A replicate is at odds if its distance from its nearest sibling is this many times the cohort's usual one.
REPLICATE_DISTANCE_RATIO = 6.0
MIN_REPLICATE_DISTANCE = 0.02
SKETCH_COLUMNS = 1000
# The loss of more spectra than this is no routine matter.
USUAL_EXCLUDED_SHARE = 0.1


def failure(record: Record, plan: Plan, exclude: bool | None = None) -> Exclusion | None:
    """Why a spectrum is excluded, if it is. With `exclude` False, only if it cannot be used at all."""
    return unusable(record, plan) or (poor_signal(record, plan) if _judged(plan, exclude) else None)


def sound(record: Record, plan: Plan, exclude: bool | None) -> bool:
    """Whether nothing would exclude a spectrum if it covered the range."""
    return not failure(replace(record, mz_first=0.0, mz_last=np.inf), plan, exclude)


def _judged(plan: Plan, exclude: bool | None) -> bool:
    return plan.settings.exclude_failed and exclude is not False


def unusable(record: Record, plan: Plan) -> Exclusion | None:
    """Why a spectrum cannot be put on the plan's grid at all."""
    if record.error:
        return Exclusion("unreadable", record.error)
    if record.centroided != plan.centroided:
        kinds = "a profile", "a peak list"
        return Exclusion("wrong kind", f"{kinds[record.centroided]}, where {kinds[plan.centroided]} is needed")
    if record.constant:
        return Exclusion("flat", "every intensity is the same")
    if not plan.centroided and (record.mz_first > plan.mz_range[0] or record.mz_last < plan.mz_range[1]):
        own, usual = (f"{low:.0f}-{high:.0f}" for low, high in ((record.mz_first, record.mz_last), plan.mz_range))
        return Exclusion("truncated", f"covers m/z {own}, where the range is {usual}")
    return None


def poor_signal(record: Record, plan: Plan) -> Exclusion | None:
    """What is wrong with a spectrum that is on the grid. To be unlike the others is no fault."""
    if plan.settings.table_scale == "log":
        return None
    # Where hardly any spectrum shows a peak on its own, the peaks are in their mean, and none is flat.
    if record.peaks == 0 if plan.centroided else record.snr < plan.rules.clear_snr < plan.usual_snr / 2:
        return Exclusion("flat", "no peak stands out from the noise")
    if record.clear_peaks < min(int(plan.rules.empty_share * plan.usual_peaks), plan.rules.empty_peaks):
        return Exclusion("flat", f"it has {record.clear_peaks} clear peaks, where {plan.usual_peaks:.0f} are usual")
    if record.far_ppm:
        detail = f"its masses are {record.far_ppm:+.0f} ppm off, which is beyond preprocess.max_shift_ppm"
        return Exclusion("unalignable", detail)
    if record.clipped_widths > plan.rules.saturated_widths:
        return Exclusion("saturated", f"{record.clipped_widths:.0f} peak widths are clipped at the detector's limit")
    if record.matched < plan.rules.unalignable_match * plan.usual_match:
        detail = (
            f"{record.matched:.0%} of its strongest peaks match the cohort's, where {plan.usual_match:.0%} is usual"
        )
        return Exclusion("unalignable", detail)
    return None


def _exclude_duplicates(
    rows: Sequence[Row], records: Sequence[Record], reasons: list[Exclusion | None], sketches: Callable[[], Floats]
) -> list[Note]:
    """Count identical spectra once, or not at all if their labels differ."""
    same, own = defaultdict(list), defaultdict(list)
    for i, record in enumerate(records):
        if not reasons[i]:
            same[record.fingerprint].append(i)
            own[rows[i].subject].append(i)

    def claim(i: int) -> tuple[bool, bool, float, int]:
        """The copy that stays is the one among replicates that look like it; else the first in the sheet."""
        siblings = [j for j in own[rows[i].subject] if records[j].fingerprint != records[i].fingerprint]
        likeness = max((float(sketches()[i] @ sketches()[j]) for j in siblings), default=-1.0)
        return rows[i].exclude is False, bool(rows[i].label), likeness, -rows[i].number

    notes = []
    for members in (members for members in same.values() if len(members) > 1):
        numbers = ", ".join(str(number) for number in sorted(rows[i].number for i in members))
        conflict = len({rows[i].label for i in members} - {""}) > 1
        stays = max(members, key=claim)
        conflict &= sum(rows[i].exclude is False for i in members) != 1
        for i in set(members) - (set() if conflict else {stays}):
            reasons[i] = Exclusion("duplicate", f"rows {numbers} are identical" + ", with different labels" * conflict)
        outcome = "their labels differ, so all were excluded" if conflict else "it was counted once"
        text = f"Rows {numbers} hold the same spectrum; {outcome}."
        notes.append(warn("exclusions", "duplicates", text, rows=(rows[i].number for i in members)))
    return sorted(notes, key=lambda note: note.text)


def _sketches(store: Store) -> Floats:
    """Short, standardized versions of the spectra, whose inner products are correlations."""
    parts = []
    for _, signal in store.blocks("signal"):
        starts = np.arange(0, signal.shape[1], -(-signal.shape[1] // SKETCH_COLUMNS))
        sketch = np.sqrt(np.abs(np.add.reduceat(signal, starts, axis=1)))
        sketch -= sketch.mean(axis=1, keepdims=True)
        parts.append(sketch / np.linalg.norm(sketch, axis=1, keepdims=True).clip(1e-30))
    return np.concatenate(parts)


def _compare_replicates(sketches: Callable[[], Floats], subject: Ints) -> tuple[Floats, Bools, Bools]:
    """Each spectrum's best correlation with a replicate; whether that is odd; whether the fault is its own.

    `subject` is -1 for spectra that are already excluded. Of two replicates that disagree, nothing says
    which is wrong; a spectrum is to blame only if most of its siblings agree with each other.
    """
    best = np.full(subject.size, np.nan)
    order = np.argsort(subject, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(subject[order])) + 1)
    groups = [members for members in groups if members.size > 1 and subject[members[0]] >= 0]
    blamed = np.zeros(subject.size, dtype=bool)
    if not groups:
        return best, blamed, blamed
    for members in groups:
        correlation = sketches()[members] @ sketches()[members].T
        np.fill_diagonal(correlation, -1)
        best[members] = correlation.max(axis=1)
    odd = 1 - best > max(REPLICATE_DISTANCE_RATIO * float(np.nanmedian(1 - best)), MIN_REPLICATE_DISTANCE)
    for members in groups:
        blamed[members] = odd[members] & (odd[members].mean() < 0.5)
    return best, odd, blamed


def number_subjects(rows: Sequence[Row], reasons: Sequence[Exclusion | None]) -> tuple[tuple[str, ...], Ints]:
    """The subjects that have a usable spectrum, and each spectrum's index among them (-1 if unusable)."""
    used = [None if reason else row.subject for row, reason in zip(rows, reasons, strict=True)]
    index = {name: i for i, name in enumerate(dict.fromkeys(name for name in used if name is not None))}
    return tuple(index), np.array([-1 if name is None else index[name] for name in used])


def _named(rows: Iterable[Row]) -> str:
    return listing([f"row {row.number} ({row.file or row.subject})" for row in sorted(rows, key=lambda r: r.number)])


def _overruled(rows: Sequence[Row], records: Sequence[Record], kept: Bools, plan: Plan) -> list[Note]:
    """A warning, because people also write `no` in every row that they do not mean to drop."""
    found = defaultdict(list)
    for row, record in compress(zip(rows, records, strict=True), kept):
        if row.exclude is False and (reason := poor_signal(record, plan)):
            found[reason.kind].append(row)
    text = "Kept as the sheet asks, although {}: {}."
    return [
        warn("exclusions", "kept", text.format(kind, _named(named)), rows=(row.number for row in named))
        for kind, named in sorted(found.items())
    ]


def _remarks(rows: Sequence[Row], records: Sequence[Record], kept: Bools, plan: Plan) -> list[Note]:
    """What is unusual about the spectra that stay, with their names."""
    found = defaultdict(list)
    for row, record in compress(zip(rows, records, strict=True), kept):
        if record.group < 0 and plan.settings.align and (plan.seeks_groups or plan.landmarks.mz.size):
            found["Like no other spectra, so kept with their masses as they are"].append(row)
        if record.clipped_widths > 0:
            found["The highest peak is clipped"].append(row)
    texts = [f"{remark}: {_named(named)}." for remark, named in sorted(found.items())]
    sizes = Counter(record.group for record in compress(records, kept) if record.group >= 0)
    if len(sizes) > 1 and plan.settings.align:
        counts = listing(sorted(sizes.values(), reverse=True))
        texts.append(
            f"The spectra fall into {len(sizes)} unlike groups (of {counts}), and each was aligned on its own."
        )
    return as_notes("preprocessing", texts)


def check(
    rows: Sequence[Row], records: Sequence[Record], plan: Plan, store: Store
) -> tuple[list[Exclusion | None], Floats, list[Note]]:
    """Why each spectrum is excluded, its best correlation with a replicate, and what to tell the user."""
    reasons = [failure(record, plan, row.exclude) for row, record in zip(rows, records, strict=True)]
    sketches = cache(partial(_sketches, store))
    notes = _exclude_duplicates(rows, records, reasons, sketches)
    correlation, odd, blamed = _compare_replicates(sketches, number_subjects(rows, reasons)[1])
    for i in np.flatnonzero(blamed).tolist():
        if _judged(plan, rows[i].exclude):
            reasons[i] = Exclusion("at odds with its replicates", f"their correlation is at most {correlation[i]:.2f}")
    kept = np.array([not reason for reason in reasons])
    if doubtful := list(compress(rows, odd & kept)):
        subjects = listing(sorted({row.subject for row in doubtful}))
        text = f"The replicates of {subjects} disagree and were kept; check for a mix-up: {_named(doubtful)}."
        notes.append(warn("replicates", "replicates disagree", text, rows=(row.number for row in doubtful)))
    if kinds := Counter(reason.kind for reason in reasons if reason):
        listed = ", ".join(f"{count} {kind}" for kind, count in sorted(kinds.items()))
        text = f"{kinds.total()} of {len(rows)} spectra were excluded ({listed})."
        concern: Concern = "many excluded" if kinds.total() > USUAL_EXCLUDED_SHARE * len(rows) else "excluded"
        notes.append(warn("exclusions", concern, text, rows=(row.number for row in compress(rows, ~kept))))
    return reasons, correlation, notes + _overruled(rows, records, kept, plan) + _remarks(rows, records, kept, plan)
