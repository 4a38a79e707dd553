"""Keep the evidence that a reader of the report may ask for: amounts, single spectra and nuisances."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest

import numpy as np

from msfeat.arrays import Floats, Ints
from msfeat.biomarkers.candidates import Evidence, batch_effect_table
from msfeat.preprocess.align import nearest
from msfeat.preprocess.cohort import Cohort
from msfeat.preprocess.filters import stabilize
from msfeat.saved.analysis import Analysis
from msfeat.saved.exhibits import Exhibits
from msfeat.study.covariates import covariate_values
from msfeat.study.rows import Study
from msfeat.tables import Columns
from msfeat.workflow.stages.layout import Layout
from msfeat.workflow.stages.measure import Measured
from msfeat.workflow.stages.suspects import groupings

# These two keep the page of a large study small enough to send. The first counts molecules that it does not name.
MAX_OTHER_AMOUNTS = 400_000
MAX_SPECTRUM_POINTS, MIN_SPECTRA = 1_500_000, 24
# A warning about a few dozen spectra is shown by those; more would crowd out the ordinary ones.
ROWS_PER_CONCERN = 60


def _other_molecules(analysis: Analysis) -> tuple[Ints, Ints]:
    """The IDs of those that are no candidates: the ones that the report names, and the best of the rest."""
    markers, table, peaks = analysis.markers, analysis.markers.molecules, analysis.markers.peaks
    targets = markers.targets["mz"][markers.targets["detected"]] if markers.targets else ()
    mz = np.array([*table["shadow_of"], *targets, *(mz for note in analysis.notes for mz in note.mz)])
    panel = analysis.panel.table["molecule"] if analysis.panel else np.empty(0, int)
    named = np.append(panel, peaks["molecule"][nearest(peaks["mz"], mz[np.isfinite(mz)])])
    named = np.setdiff1d(named, markers.candidates["molecule"])
    rest = table["molecule"][np.argsort(table["p_value"], kind="stable")]
    rest = rest[~np.isin(rest, np.append(named, markers.candidates["molecule"]))]
    return named, rest[: MAX_OTHER_AMOUNTS // analysis.counts.subjects]


def _in_turn(queues: Iterable[Sequence[str]]) -> list[str]:
    return [one for one in dict.fromkeys(chain.from_iterable(zip_longest(*queues))) if one is not None]


def _subjects_by_interest(analysis: Analysis, cohort: Cohort) -> list[str]:
    """Those that warnings name; then, in turn, the furthest from the others and ordinary ones of each group."""
    subjects, subject_of = analysis.overview.subjects, {row.number: row.subject for row in cohort.rows}
    named: dict[str | None, list[str]] = defaultdict(list)
    for note in analysis.notes:
        named[note.concern] += [subject_of[row] for row in note.rows]
    for handling in analysis.markers.handling:
        named["handling"] += handling.subjects
    outlying = subjects["subject"][np.argsort(-np.hypot(subjects["pc1"], subjects["pc2"]), kind="stable")]
    # Subjects are sorted by their content, so the first of a group are as good as a random draw.
    ordinary = _in_turn(subjects["subject"][subjects["group"] == one].tolist() for one in np.unique(subjects["group"]))
    first = _in_turn(queue[:ROWS_PER_CONCERN] for queue in named.values())
    return list(dict.fromkeys([*first, *_in_turn([outlying.tolist(), ordinary, *named.values()])]))


def _single_spectra(analysis: Analysis, measured: Measured) -> tuple[Ints, Floats]:
    """Rows of the sheet, and their spectra. A subject's are kept together, since they are to be compared."""
    cohort, plan = measured.cohort, measured.cohort.plan
    place = {name: at for at, name in enumerate(_subjects_by_interest(analysis, cohort))}
    read = [i for i, one in enumerate(cohort.records) if not one.error and one.centroided == plan.centroided]
    read.sort(key=lambda i: (place.get(cohort.rows[i].subject, len(place)), cohort.kept[i]))
    shown = np.sort(read[: max(MAX_SPECTRUM_POINTS // plan.signal_mz.size, MIN_SPECTRA)])
    signal = np.concatenate([block[np.isin(np.r_[rows], shown)] for rows, block in cohort.store.blocks("signal")])
    # Normalizing by peaks means nothing for a spectrum that may have none.
    scale = np.where(cohort.kept, measured.scale, np.median(measured.scale[cohort.kept]))[shown, None]
    spectra = stabilize(signal * scale.astype(np.float32), plan.settings.transform)
    return np.array([cohort.rows[i].number for i in shown]), spectra


def _counts(levels: Sequence[object], subject: Ints, group: Ints) -> Columns:
    """How many subjects of each group have a spectrum at each level."""
    names, level = np.unique(np.array(levels, str), return_inverse=True)
    level, subject = np.unique([level, subject], axis=1)
    subjects = np.zeros((names.size, group.max() + 1), int)
    np.add.at(subjects, (level, group[subject]), 1)
    return {"level": names, "subjects": subjects}


def _nuisance_counts(study: Study, cohort: Cohort, layout: Layout, group: Ints) -> dict[str, Columns]:
    counts = {name: _counts(one.names, one.subject, group) for name, one in groupings(cohort).items()}
    for name in (name for name in layout.covariates if name not in layout.values and name not in counts):
        values = covariate_values(study, name)
        counts[name] = _counts([values[subject] for subject in cohort.subjects], np.arange(group.size), group)
    return counts


def exhibits(analysis: Analysis, study: Study, measured: Measured, layout: Layout, evidence: Evidence) -> Exhibits:
    named, rest = _other_molecules(analysis)
    molecules, (rows, spectra) = np.append(named, rest), _single_spectra(analysis, measured)
    return Exhibits(
        outcome_name=study.label_column,
        molecules=molecules,
        log2=evidence.log2[:, molecules - 1].astype(np.float32),
        batch_effects=batch_effect_table(evidence, named) if named.size else {},
        rows=rows,
        mz=measured.dictionary.corrected(measured.cohort.plan.signal_mz),
        spectra=spectra,
        nuisance_values=layout.values,
        nuisance_counts=_nuisance_counts(study, measured.cohort, layout, analysis.overview.subjects["group"]),
    )
