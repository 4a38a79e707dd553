"""What each kind of warning means, what to do about it, how serious it is, and where its evidence lies."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from msfeat.notes import Concern, Note, Topic
from msfeat.report.words import listed

Level = Literal["serious", "check", "routine"]


@dataclass(frozen=True)
class Advice:
    """`title` may have a place for the nuisances. `see` is the section to go to, besides what the notes point at."""

    level: Level
    title: str
    means: str
    do: str
    see: str = ""


_BALANCE = "measure all outcomes together, in random order"
# The most serious first. A warning that names no concern goes by its topic.
ADVICE: dict[Concern | Topic, Advice] = {
    "not adjusted": Advice(
        "serious",
        "The outcome is mixed up with the {}",
        "Whatever this does to the spectra looks like a difference between outcomes, and is in every figure here.",
        f"Order no follow-up from these results. Add subjects or measure again: {_BALANCE}.",
    ),
    "exempted": Advice(
        "serious",
        "The analysis was told to ignore the {}",
        "The results hold only if this has no effect on the spectra, which these data cannot show.",
        "Ask for the evidence behind the exemption, and state it wherever the results are reported.",
    ),
    "replicates unclear": Advice(
        "serious",
        "Some subjects may be the same person",
        "One person counted twice makes the model look better, and the markers surer, than they are.",
        "Check the sample list, give each person one ID, and run again.",
        "qc",
    ),
    "background": Advice(
        "serious",
        "The outcome can be told from the baseline, where there are no peaks",
        "Molecules make peaks. A difference between them usually comes from preparation or the instrument, "
        "and may be in the peaks too.",
        "Zoom in between the peaks of the mean spectra, and ask what differed in how the groups were prepared. "
        "Trust only candidates whose peak changes while the baseline beside it does not.",
        "spectra",
    ),
    "handling": Advice(
        "serious",
        "A sign of sample handling follows the outcome",
        "These molecules change with how a sample is drawn, clotted or stored, so they may mark the procedure.",
        "Compare the groups' collection records, and rely on the performance without these molecules.",
    ),
    "predictions": Advice(
        "serious",
        "The new spectra may lie outside what the model knows",
        "A model can be trusted only on spectra like those that it learned from.",
        "Compare sample type, preparation and instrument settings with those of the discovery.",
        "cohorts",
    ),
    "markers without signal": Advice(
        "check",
        "Single molecules differ, but the spectra predict nothing",
        "Either their effects are too small to classify anyone, or they are among the expected false discoveries.",
        "Treat them as leads, and test them in new subjects before any laboratory work.",
        "candidates",
    ),
    "most change": Advice(
        "check",
        "Most of the spectrum changes",
        "Spectra give relative amounts. When most molecules move, the direction of any one is uncertain.",
        "Confirm directions with a spiked standard or an assay of absolute amounts.",
        "volcano",
    ),
    "many excluded": Advice(
        "check",
        "Many spectra failed quality control",
        "So many failures point to a problem in preparation or measurement, which may touch the other spectra too.",
        "Look at them beside the cohort, find the common cause, and measure them again.",
        "excluded",
    ),
    "uneven exclusions": Advice(
        "check",
        "More spectra were lost in one group",
        "The groups may differ in sample quality, and the subjects that remain may not be typical.",
        "Find out why those spectra failed, and measure them again.",
        "qc",
    ),
    "adjusted": Advice(
        "check",
        "The groups differ in {}, which was allowed for",
        "Only subjects who are alike in this were compared. That costs precision, and cannot remove effects that "
        "went unrecorded.",
        f"Quote the adjusted figures, and check that the groups overlap. In the next study, balance it: {_BALANCE}.",
    ),
    "replicates disagree": Advice(
        "check",
        "Replicates of the same subject disagree",
        "A spot may be poor or mislabelled. Nothing says which is right, so they were averaged, which blurs "
        "those subjects.",
        "Overlay them and check the plate map. Drop a wrong one with “yes” in the sheet's column “exclude”, "
        "and run again.",
    ),
    "replicates joined": Advice(
        "check",
        "Spectra of different subjects were joined as replicates",
        "Counted apart, they would have made the results look better than they are.",
        "Check against the sample list that each set comes from one person.",
        "qc",
    ),
    "duplicates": Advice(
        "check",
        "The same spectrum is listed more than once",
        "A file was probably copied or exported twice, so a sample's own spectrum may be missing.",
        "Find the right files in the instrument's records, and run again.",
        "excluded",
    ),
    "range lost": Advice(
        "check",
        "Part of the mass range was left out",
        "A marker in that part cannot have been found.",
        "If that range matters, measure the short spectra again or run without them.",
        "spectra",
    ),
    "calibrants missed": Advice(
        "check",
        "Some calibrants were not found",
        "The mass scale rests on fewer ions, and is less certain near the missing ones.",
        "Look for them in the spectra, and check their listed m/z.",
        "calibrants",
    ),
    "widths guessed": Advice(
        "check",
        "Peak widths and noise were guessed",
        "Ions may be grouped into molecules less well, and weak peaks trusted too much.",
        "Run again from the spectra, or from the whole folder that was exported.",
        "spectra",
    ),
    "audit": Advice(
        "check",
        "Something other than biology may play a part",
        "What differs between the groups besides the outcome can pass for a marker.",
        "Read the audit, and compare how the groups were collected and measured.",
        "audit",
    ),
    "replicates": Advice(
        "check",
        "The replicates need a look",
        "The results hold only if every spectrum is listed under the right subject.",
        "Check these spectra against the sample list.",
        "qc",
    ),
    "kinds": Advice(
        "check",
        "The outcomes hold different kinds of spectra",
        "That is as it should be if you compare organisms. Otherwise a marker may mark the kind and not the outcome: "
        "too little would be left to compare within kinds.",
        "See in the column “kind” of qc.csv whose these are, and whether they were prepared differently.",
        "audit",
    ),
    "kept": Advice(
        "check",
        "Spectra that failed quality control were kept",
        "They have “no” in the sheet's column “exclude”, and count in every result.",
        "Look at them. Empty those cells unless you mean to overrule quality control.",
        "qc",
    ),
    "exclusions": Advice(
        "check",
        "Some spectra were left out",
        "The results describe only the subjects that remain.",
        "Check the reasons, and report the numbers with the results.",
        "excluded",
    ),
    "general": Advice(
        "check",
        "Other warnings",
        "These bear on how far the results can be trusted.",
        "Read them beside the audit before you quote a result.",
        "audit",
    ),
    "excluded": Advice(
        "routine",
        "Spectra failed quality control",
        "They play no part in any result. A few failures are usual.",
        "Look at them beside the cohort. To keep one that is sound, put “no” in the sheet's column “exclude”.",
        "excluded",
    ),
    "removed": Advice(
        "routine",
        "The groups differ in {}, which was corrected",
        "This is corrected in every study, and biology alone can cause some of it.",
        "Nothing, unless the groups were also prepared or measured differently.",
    ),
}


@dataclass(frozen=True)
class Merged:
    """All warnings of one kind."""

    advice: Advice
    notes: list[Note]

    @property
    def texts(self) -> list[str]:
        return list(dict.fromkeys(note.text for note in self.notes))

    @property
    def nuisances(self) -> list[str]:
        return list(dict.fromkeys(note.nuisance for note in self.notes if note.nuisance))

    @property
    def mz(self) -> list[float]:
        return [mz for note in self.notes for mz in note.mz]

    @property
    def title(self) -> str:
        return self.advice.title.format(listed(self.nuisances))


def merged_warnings(notes: Iterable[Note]) -> list[Merged]:
    """One entry for each kind, the most serious first."""
    found: dict[str, list[Note]] = defaultdict(list)
    for note in notes:
        if note.warning:
            found[note.concern or (note.topic if note.topic in ADVICE else "general")].append(note)
    return [Merged(advice, found[kind]) for kind, advice in ADVICE.items() if kind in found]
