"""Learn a plan from some spectra of a cohort, chosen by their content among those that are kept."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from msfeat.preprocess import qc
from msfeat.preprocess.align import PeakList
from msfeat.preprocess.blocks import Plan, Record, Source, describe, in_blocks, try_read
from msfeat.preprocess.cache import Cache
from msfeat.preprocess.groups import MIN_GROUP
from msfeat.preprocess.peak_lists import learn_peak_list_plan, peak_table_plan
from msfeat.preprocess.plan import ProfilePlan, learn_profile_plan
from msfeat.preprocess.settings import PreprocessSettings
from msfeat.study.rows import Row
from msfeat.study.spectrum import Spectrum

# Enough to see every common peak. Peak lists are small, and their bins come from these alone.
PILOT_PROFILES, PILOT_LISTS = 32, 300
# Further groups are sought among this many spectra that do not resemble the pilot's.
PILOT_STRAYS = 300


def read_pilot(sources: Sequence[Source], order: Iterable[int], banned: Collection[str] = ()) -> dict[int, Spectrum]:
    """The first distinct spectra of whichever kind is commoner, by their index. `banned` holds fingerprints."""
    profiles: dict[int, Spectrum] = {}
    lists: dict[int, Spectrum] = {}
    seen = set(banned)
    for i in order:
        spectrum = try_read(sources[i])
        if isinstance(spectrum, str) or (record := describe(spectrum)).constant or record.fingerprint in seen:
            continue
        seen.add(record.fingerprint)
        if spectrum.centroided or len(profiles) < PILOT_PROFILES:
            (lists if spectrum.centroided else profiles)[i] = spectrum
        if len(lists) == PILOT_LISTS or len(lists) < len(profiles) == PILOT_PROFILES:
            break
    return lists if len(lists) > len(profiles) else profiles


def learn_plan(spectra: Sequence[Spectrum], settings: PreprocessSettings, notes: list[str]) -> Plan:
    """The plan that suits these spectra, which are all profiles or all peak lists."""
    if settings.table_kind == "peaks":
        return peak_table_plan(spectra[0].mz, settings)
    if spectra[0].centroided:
        return learn_peak_list_plan(spectra, settings)
    return learn_profile_plan(spectra, settings, notes)


def _apexes(plan: ProfilePlan, sources: Sequence[Source]) -> list[PeakList]:
    return plan.apex_lists(one for one in map(try_read, sources) if isinstance(one, Spectrum))


@dataclass(frozen=True, eq=False)
class Trial:
    """A plan with the records that it gave, and the fingerprints of the spectra that it was learned from.

    If some of those `failed`, the records stop early and the plan must be learned again.
    """

    plan: Plan
    records: list[Record]
    teachers: set[str]
    failed: set[str]


def try_plan(plan: Plan, pilot: Collection[int], rows: Sequence[Row], cache: Cache, banned: Collection[str]) -> Trial:
    """Process the cohort, and give the spectra that resemble none of the pilot's groups of their own."""
    records: list[Record] = []
    strays: dict[str, int] = {}
    last = max(pilot)
    with closing(cache.records(plan)) as stream:
        for i, record in enumerate(stream):
            records.append(record)
            if i == last and (failed := {j for j in pilot if qc.failure(records[j], plan, rows[j].exclude)}):
                return Trial(plan, records, set(), {records[j].fingerprint for j in failed})
            stray = plan.seeks_groups and record.group < 0 and record.fingerprint not in banned
            if stray and len(strays) < PILOT_STRAYS and not qc.failure(record, plan, rows[i].exclude):
                strays.setdefault(record.fingerprint, i)
            if i >= last and len(strays) == PILOT_STRAYS:
                break
    teachers = {records[i].fingerprint for i in pilot}
    if isinstance(plan, ProfilePlan) and len(strays) >= MIN_GROUP:
        blocks = in_blocks([cache.sources[i] for i in strays.values()])
        parts = cache.workers.map(partial(_apexes, plan), blocks, "Grouping unlike spectra")
        plan = plan.with_groups([peaks for part in parts for peaks in part])
        records, teachers = list(cache.records(plan)), teachers | strays.keys()
    return Trial(plan, records, teachers, set())
