"""From measured spectra to each subject's score, if the model was trained for the like of them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from msfeat.arrays import Floats, first_codes, group_means
from msfeat.errors import require
from msfeat.notes import Exclusion, Note
from msfeat.preprocess.blocks import Record
from msfeat.preprocess.qc import number_subjects
from msfeat.saved.guard import profiles
from msfeat.saved.predictor import Drivers, Predictor
from msfeat.study.rows import Row, Study
from msfeat.tables import Columns, as_columns
from msfeat.validation.scorer import Panel

# Without a guard, only amounts of another order of magnitude can be told.
OTHER_SCALE = 10.0
# A cohort has shifted if its typical molecule has, by this many SD and by this many times what chance explains.
SHIFT_SD, SHIFT_RATIO, MIN_SHIFT_SUBJECTS = 0.3, 2.0, 8


@dataclass(frozen=True, eq=False)
class Judged:
    """New spectra. `unusual` is 1 at the guard's limit, and NaN for a spectrum that failed quality control."""

    rows: Sequence[Row]
    amounts: Floats
    channels: Floats
    reasons: list[Exclusion | None]
    unusual: Floats


@dataclass(frozen=True, eq=False)
class Moved:
    """How many SD each molecule, and the typical one, has moved in all new subjects together; and if that `counts`."""

    molecules: Floats
    sd: float
    counts: bool


def _out_of_range(detail: str) -> Exclusion:
    return Exclusion("out of range", detail)


def _faults(model: Predictor, amounts: Floats) -> tuple[Floats, list[Exclusion | None]]:
    dictionary = model.dictionary
    if model.guard is None:
        size, usual = np.abs(amounts).mean(axis=1), dictionary.height.mean()
        ratio = size / max(usual, 1) if dictionary.logged else np.maximum(size / usual, usual / size.clip(1e-30))
        fault = _out_of_range("its amounts are on another scale than those of the training subjects")
        return np.full(len(amounts), np.nan), [fault if own > OTHER_SCALE else None for own in ratio]
    unusual, faults = model.guard.judge(dictionary, amounts)
    return unusual, [None if own <= 1 else _out_of_range(fault) for own, fault in zip(unusual, faults, strict=True)]


def _without_references(model: Predictor, amounts: Floats, panel: bool) -> list[Exclusion | None]:
    """A panel's markers are measured against its references, so it needs every one."""
    if not (panel and isinstance(model.panel, Panel)):
        return [None] * len(amounts)
    lacking = profiles(model.dictionary, amounts)[1][:, model.panel.references].sum(axis=1)
    return [_out_of_range("it lacks a reference molecule of the panel") if own else None for own in lacking]


def require_scale(model: Predictor, study: Study, records: Sequence[Record], amounts: Floats) -> None:
    """Refuse a peak table that may hold roots or logarithms of what the model was trained on."""
    filled = np.array([not record.constant for record in records])
    if model.guard is None or model.plan.settings.table_kind != "peaks" or not filled.any():
        return
    unit = float(np.median([record.ion_current for record in compress(records, filled)]))
    require(
        not model.guard.doubts_table(model.dictionary, amounts[filled], unit),
        f"{study.source}: its cells may be roots, squares or logarithms of what the model was trained on. Give them on "
        "the scale and in the unit of the training table or, after a run on spectra, of its subject_amounts.csv. "
        f"They average {unit:.3g}, and those {model.guard.unit:.3g}.",
    )


def judge(
    model: Predictor,
    rows: Sequence[Row],
    amounts: Floats,
    channels: Floats,
    failures: Sequence[Exclusion | None],
    panel: bool,
) -> Judged:
    """Each spectrum on its own, so that a wrong one cannot hide among good replicates."""
    unusual, faults = _faults(model, amounts)
    unusual[[bool(failure) for failure in failures]] = np.nan
    each = zip(failures, faults, _without_references(model, amounts, panel), strict=True)
    return Judged(rows, amounts, channels, [a or b or c for a, b, c in each], unusual)


def _in_words(drivers: Drivers) -> list[str]:
    pairs = (zip(mz, push, strict=True) for mz, push in zip(drivers.mz, drivers.push, strict=True))
    return ["; ".join(f"{mz:.2f} ({push:+.2g})" for mz, push in own if np.isfinite(mz)) for own in pairs]


def score_subjects(model: Predictor, judged: Judged, panel: bool) -> tuple[Floats, Columns]:
    """Targets x subjects of scores, and the table of predictions. Both follow the order of the rows."""
    rows, reasons, own = judged.rows, judged.reasons, defaultdict(list)
    for i, row in enumerate(rows):
        own[row.subject].append(i)
    names, subject = number_subjects(rows, reasons)
    scores, drivers = np.full((len(model.full.intercepts), len(own)), np.nan), np.full(len(own), "", object)
    if names:
        place = first_codes([*own, *names])[len(own) :]
        scores[:, place] = model.scores(judged.amounts, judged.channels, subject, panel)
        drivers[place] = _in_words(model.drivers(judged.amounts, judged.channels, subject, panel))
    used = [[i for i in members if not reasons[i]] for members in own.values()]
    return scores, as_columns(
        {
            "subject": list(own),
            "label": [max(rows[i].label for i in members) for members in own.values()],
            **model.outcome.score_columns(scores, model.cut_off(panel)),
            "status": [
                "ok" if good else "; ".join(dict.fromkeys(str(reasons[i]) for i in members))
                for good, members in zip(used, own.values(), strict=True)
            ],
            "threshold": np.full(len(own), model.cut_off(panel)),
            "unusual": [
                np.fmax.reduce(judged.unusual[good or members]).round(3)
                for good, members in zip(used, own.values(), strict=True)
            ],
            "drivers": drivers,
        }
    )


def cohort_shift(model: Predictor, judged: Judged) -> Moved:
    """Each subject is set against the nearest group, so another mix of outcomes is no shift."""
    guard, sound = model.guard, np.flatnonzero(np.isfinite(judged.unusual))
    subject = first_codes(judged.rows[i].subject for i in sound.tolist())
    if guard is None or subject.max(initial=0) + 1 < MIN_SHIFT_SUBJECTS:
        return Moved(np.zeros(0), np.nan, False)
    z = guard.residuals(group_means(profiles(model.dictionary, judged.amounts[sound])[0], subject))
    z /= np.sqrt(np.mean(guard.variance / guard.spread**2) + 1e-30)
    moved = np.mean(z.mean(axis=0) ** 2)
    chance = z.var(axis=0, ddof=1).mean() / len(z) + 1 / guard.subjects
    sd = float(np.sqrt(max(moved - chance, 0)))
    return Moved(z.mean(axis=0), sd, bool(sd > SHIFT_SD and moved > SHIFT_RATIO**2 * chance))


def range_notes(model: Predictor, judged: Judged, validating: bool = False) -> list[Note]:
    """What the scores of a whole cohort should be read with. None of it changes a score."""
    texts, moved = [], cohort_shift(model, judged)
    if model.guard is None:
        texts.append("This model is too old to know its range. Run its study again to have unusual subjects refused.")
    if outside := int(np.sum(judged.unusual > 1)):
        texts.append(
            f"{outside} of {len(judged.rows)} spectra are outside the range that the model was trained for, and were "
            "not scored."
            + " Check the kind of sample, the method and, for a table, its scale."
            * (2 * outside > len(judged.rows))
        )
    if moved.counts:
        texts.append(
            f"The whole cohort has shifted: its typical molecule lies {moved.sd:.2g} SD from the training study. "
            "Scores may be too high or too low throughout"
            + ("; the figures below include that." if validating else ", so validate the model on such subjects.")
        )
    return [Note("predictions", text, warning=True) for text in texts]
