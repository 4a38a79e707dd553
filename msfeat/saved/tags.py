"""The stored types. A tag and its fields are the format, whatever the class is called and wherever it lives.

A new field needs a default that keeps the meaning of older files. Any other change needs a new format version.
"""

from msfeat.biomarkers.settings import MarkerSettings
from msfeat.dictionary.dictionary import Dictionary
from msfeat.dictionary.factors import SharedFactors
from msfeat.dictionary.ions import Ions
from msfeat.dictionary.normalize import MedianRatio, Normalization
from msfeat.dictionary.peaks import Families, Peaks
from msfeat.dictionary.scale import MassScale
from msfeat.models.settings import ModelSettings
from msfeat.notes import Note
from msfeat.outcomes.classes import Classes
from msfeat.outcomes.continuous import Continuous
from msfeat.outcomes.measures import Estimate
from msfeat.outcomes.stages import Stages
from msfeat.outcomes.survival import Survival
from msfeat.preprocess.align import PeakList
from msfeat.preprocess.peak_lists import PeakListPlan
from msfeat.preprocess.plan import ProfilePlan
from msfeat.preprocess.rules import Rules
from msfeat.preprocess.settings import PreprocessSettings
from msfeat.recipe import Recipe
from msfeat.saved import analysis, quality
from msfeat.saved.assay import Assay
from msfeat.saved.exhibits import Exhibits
from msfeat.saved.guard import Guard
from msfeat.saved.panel import PanelResult, SubjectAmounts
from msfeat.saved.predictor import Predictor
from msfeat.study.settings import StudySettings
from msfeat.validation.features import Expansion
from msfeat.validation.findings import Finding, PermutationTest, Verdict
from msfeat.validation.scorer import Panel, Scorer
from msfeat.validation.settings import FeatureSettings, PanelSettings, ValidationSettings

TYPES: dict[str, type] = {
    "predictor": Predictor,
    "predictor.guard": Guard,
    "predictor.assay": Assay,
    "plan.profile": ProfilePlan,
    "plan.peak_list": PeakListPlan,
    "plan.rules": Rules,
    "plan.landmarks": PeakList,
    "dictionary": Dictionary,
    "dictionary.peaks": Peaks,
    "dictionary.families": Families,
    "dictionary.ions": Ions,
    "dictionary.mass_scale": MassScale,
    "dictionary.normalization": Normalization,
    "dictionary.median_ratio": MedianRatio,
    "expansion": Expansion,
    "expansion.factors": SharedFactors,
    "scorer": Scorer,
    "scorer.panel": Panel,
    "outcome.classes": Classes,
    "outcome.continuous": Continuous,
    "outcome.stages": Stages,
    "outcome.survival": Survival,
    "recipe": Recipe,
    "recipe.study": StudySettings,
    "recipe.preprocess": PreprocessSettings,
    "recipe.features": FeatureSettings,
    "recipe.model": ModelSettings,
    "recipe.validation": ValidationSettings,
    "recipe.markers": MarkerSettings,
    "recipe.panel": PanelSettings,
    "analysis": analysis.Analysis,
    "analysis.provenance": analysis.Provenance,
    "analysis.counts": analysis.Counts,
    "analysis.performance": analysis.Performance,
    "analysis.covariate_gain": analysis.CovariateGain,
    "analysis.markers": analysis.Markers,
    "analysis.handling": analysis.Handling,
    "analysis.overview": analysis.Overview,
    "analysis.exhibits": Exhibits,
    "analysis.gel": analysis.Gel,
    "analysis.panel": PanelResult,
    "analysis.subject_amounts": SubjectAmounts,
    "quality": quality.Quality,
    "quality.precision": quality.Precision,
    "quality.drift": quality.Drift,
    "quality.course": quality.Course,
    "quality.step": quality.Step,
    "quality.grouping": quality.Grouping,
    "quality.handling": quality.HandlingSign,
    "estimate": Estimate,
    "permutation_test": PermutationTest,
    "verdict": Verdict,
    "finding": Finding,
    "note": Note,
}
