"""An analysis, with the questions that the figures and the page both ask of it."""

from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np

from msfeat.arrays import Bools, Floats
from msfeat.notes import texts
from msfeat.report.outcomes import WORDINGS
from msfeat.report.style import COLOURS, GREY, look
from msfeat.report.words import VERDICTS, interval, number, short
from msfeat.saved.analysis import Analysis
from msfeat.tables import Columns, TableRow, records, take

# Without a finding, a few cards show what the classifier leaned on; a dozen would look like a result.
CARDS, CARDS_WITHOUT_FINDING = 12, 4


def _by_molecule(*tables: Columns) -> dict[int, list[TableRow]]:
    found = defaultdict(list)
    for row in (row for table in tables for row in records(table)):
        found[row["molecule"]].append(row)
    return found


class View:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis, self.recipe, self.counts = analysis, analysis.recipe, analysis.counts
        self.performance, self.markers, self.overview = analysis.performance, analysis.markers, analysis.overview
        self.tables = analysis.tables()
        self.verdict = VERDICTS[analysis.verdict.kind]
        self.warnings, self.notes = texts(analysis.notes, warning=True), texts(analysis.notes)
        self.exhibits = analysis.exhibits
        self.words = WORDINGS[analysis.outcome.kind](analysis.outcome, self.exhibits.outcome_name)
        self.decimals = self.markers.decimals
        self.doubted = {mz for handling in self.markers.handling for mz in handling.mz}
        self.classes = list(analysis.outcome.classes)
        self.binary = len(self.classes) == 2
        self.profile = analysis.provenance.input == "profile"
        self.logged = self.recipe.preprocess.table_scale == "log"
        self.measure = analysis.outcome.measure_name
        self.groups = list(self.overview.group_names)

    def table(self, name: str) -> Columns:
        """A table, which has no columns if it is absent or empty."""
        table = self.tables.get(name) or {}
        return table if any(values.size for values in table.values()) else {}

    def where(self, name: str, column: str, value: Any) -> Columns:
        table = self.table(name)
        return take(table, table[column] == value) if table else {}

    @cached_property
    def looks(self) -> list[dict[str, Any]]:
        """How each group is drawn. The thirds of a continuous outcome run from blue through grey to red."""
        looks = [look(index) for index in range(len(self.groups))]
        if self.words.ordered and len(looks) == 3:
            looks[1]["color"], looks[2]["color"] = GREY, COLOURS[1]
        return looks

    @cached_property
    def molecule_candidates(self) -> list[TableRow]:
        """The candidates that lie on a peak."""
        return [row for row in records(self.table("candidates")) if row["molecule"] > 0]

    @cached_property
    def molecules(self) -> list[TableRow]:
        """All molecules: the candidates, those whose amounts were kept, and the rest by p-value. Others have rank 0."""
        table, ranks = self.markers.molecules, {row["molecule"]: row["rank"] for row in self.molecule_candidates}
        ids = [*ranks, *self.exhibits.molecules.tolist(), *(np.argsort(table["p_value"], kind="stable") + 1).tolist()]
        rows = records(table)
        return [rows[one - 1] | {"rank": ranks.get(one, 0)} for one in dict.fromkeys(ids)]

    @cached_property
    def amounts(self) -> dict[int, Floats]:
        """The subjects' log₂ amounts, by the ID of each molecule that has them."""
        ids = [*(row["molecule"] for row in self.molecule_candidates), *self.exhibits.molecules.tolist()]
        return dict(zip(ids, [*self.markers.candidate_log2.T, *self.exhibits.log2.T], strict=False))

    def subjects_of(self, molecule: TableRow) -> Bools:
        """Those in whom it was tested."""
        kinds = self.overview.kinds
        return kinds == name if (name := molecule.get("tested_in")) else np.ones(kinds.size, bool)

    @cached_property
    def _peaks(self) -> dict[int, list[TableRow]]:
        return _by_molecule(self.markers.peaks)

    def ions(self, molecule: TableRow) -> list[TableRow]:
        """The main ion, then the others by height."""
        return sorted(self._peaks[molecule["molecule"]], key=lambda ion: (bool(ion["form"]), -ion["height"]))

    @cached_property
    def batch_effects(self) -> dict[int, list[TableRow]]:
        return _by_molecule(self.markers.batch_effects, self.exhibits.batch_effects)

    @cached_property
    def annotations(self) -> dict[int, list[TableRow]]:
        return _by_molecule(self.markers.annotations)

    @cached_property
    def group_of(self) -> dict[str, int]:
        return dict(zip(*(self.overview.subjects[name].tolist() for name in ("subject", "group")), strict=True))

    @cached_property
    def references(self) -> set[int]:
        """The molecules that the panel divides by."""
        return {row["molecule"] for row in records(self.table("panel")) if row["role"] == "reference"}

    def direction(self, molecule: TableRow, length: int) -> str:
        """Who has more of a molecule, with names cut to a `length`."""
        rises = molecule["log2_fold_change"] > 0
        # Runs of the first release do not say which class stands out.
        if len(self.classes) > 2 and "class" in molecule:
            return f"{'higher' if rises else 'lower'} in {short(molecule['class'], length)}"
        if self.classes:
            return f"higher in {short(molecule['higher_in'], length)}"
        return f"{'rises' if rises else 'falls'} with {short(self.words.outcome, length)}"

    def class_of(self, candidate: TableRow) -> int:
        """Of two classes, the one that has more; of several, the one that stands out; -1 for none."""
        name = candidate["higher_in" if self.binary or "class" not in candidate else "class"]
        return self.classes.index(name) if name in self.classes else -1

    @cached_property
    def cards(self) -> dict[str, TableRow]:
        """The candidates whose evidence cards are written as files, by their names."""
        count = CARDS_WITHOUT_FINDING if self.verdict.caution else CARDS
        return {f"candidate_{row['rank']:02}": row for row in self.molecule_candidates[:count]}

    @property
    def by_class(self) -> list[TableRow]:
        """Of several classes, the performance in each."""
        return records(self.table("classes"))

    @property
    def has_volcano(self) -> bool:
        return bool((self.tables["molecules"]["p_value"] < 1).any())

    @property
    def testable(self) -> bool:
        """Whether shuffling changed anything, which it cannot if every batch holds one outcome."""
        null = self.performance.test.null
        return np.unique(null[np.isfinite(null)]).size > 1

    @property
    def effect_name(self) -> str:
        return "Log difference" if self.logged else "log₂ fold change"

    @property
    def amount_name(self) -> str:
        return "Log amount" if self.logged else "log₂ amount"

    @property
    def headline(self) -> str:
        found = self.analysis.headline
        return f"{self.measure} {number(found.value)} ({interval(found.low, found.high)})"

    @property
    def intensity_name(self) -> str:
        scale = {"sqrt": " (square root)", "log": " (log)", "none": ""}
        return "intensity" + scale["log" if self.logged else self.recipe.preprocess.transform]

    @cached_property
    def coefficient_colours(self) -> list[str]:
        """For each coefficient, the colour of its class; with one model, of the group that it points to."""
        table = self.table("coefficients")
        if not table:
            return []
        if len(self.classes) > 2:
            return [self.looks[self.classes.index(name)]["color"] for name in table["class"]]
        return [self.looks[end]["color"] for end in np.where(table["coefficient"] > 0, -1, 0)]
