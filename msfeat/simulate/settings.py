"""What can be chosen about a simulated study. Imports no numerical library."""

from dataclasses import dataclass
from math import inf
from numbers import Integral, Real

from msfeat.errors import InputError

OUTCOMES = ("classes", "continuous")
CORRELATIONS = ("factors", "blocks")
PEAK_SHAPES = ("pearson", "exponential")

_WHOLE_RANGES = {
    "subjects": (2, inf),
    "replicates": (1, inf),
    # With fewer channels the narrowest peaks would fall between them.
    "channels": (3000, inf),
    "proteins": (1, inf),
    "markers": (0, inf),
    "seed": (0, inf),
    "sites": (1, inf),
    "classes": (2, inf),
    "new_subjects": (0, inf),
}
_REAL_RANGES = {"effect_sd": (0, 10), "site_tracks_class": (0, 1), "class_shift_ppm": (-5000, 5000)}


@dataclass(frozen=True)
class SimulationSettings:
    """The design of a simulated study. The same settings always give the same study.

    Attributes:
        subjects: People in the study, shared equally among the classes.
        replicates: Spectra per subject.
        channels: Points per spectrum, between m/z 1,000 and 10,000.
        proteins: Molecules in the serum. Most have several ions.
        markers: Proteins whose amount depends on the outcome; 0 gives a null study.
        effect_sd: A marker's difference between classes, in SDs of its log amount within a class. For a
            continuous outcome, the difference between subjects 1 SD below and 1 SD above the mean.
        seed: Chooses the proteins, the subjects and the noise.
        sites: Collection sites. Each shifts every protein's amount, the gain and the calibration.
        site_tracks_class: The share of subjects whose site follows from their class; 1 confounds wholly.
        class_shift_ppm: A calibration error between the first class and the last.
        outcome: "classes" or "continuous".
        classes: The number of classes, if the outcome has them.
        paired: Match each case with a control who shares half of their biological variance.
        new_subjects: Further subjects from the same population, for external validation.
        correlation: "factors" (a few that move all proteins) or "blocks" (small independent groups).
        peak_shape: "pearson" (heavy tails on both sides) or "exponential" (a Gaussian with a tail to the right).
        clear_markers: Plant markers only in tall peaks that overlap no other.
    """

    subjects: int = 100
    replicates: int = 2
    channels: int = 42388
    proteins: int = 220
    markers: int = 6
    effect_sd: float = 1.0
    seed: int = 0
    sites: int = 1
    site_tracks_class: float = 0.0
    class_shift_ppm: float = 0.0
    outcome: str = "classes"
    classes: int = 2
    paired: bool = False
    new_subjects: int = 0
    correlation: str = "factors"
    peak_shape: str = "pearson"
    clear_markers: bool = False

    def __post_init__(self) -> None:
        for name, (low, high) in _WHOLE_RANGES.items():
            _check_number(name, getattr(self, name), low, high, whole=True)
        for name, (low, high) in _REAL_RANGES.items():
            _check_number(name, getattr(self, name), low, high, whole=False)
        for name, choices in (("outcome", OUTCOMES), ("correlation", CORRELATIONS), ("peak_shape", PEAK_SHAPES)):
            if getattr(self, name) not in choices:
                raise InputError(f"{name} is {getattr(self, name)!r}. Choose {' or '.join(choices)}.")
        self._check_design()
        if self.paired:
            self._check_pairs()

    @property
    def continuous(self) -> bool:
        return self.outcome == "continuous"

    def _check_design(self) -> None:
        if self.markers > self.proteins:
            raise InputError(f"{self.markers} markers need as many proteins, but there are {self.proteins}.")
        if self.continuous and self.classes != 2:
            raise InputError("A continuous outcome has no classes. Set either outcome or classes.")
        for name in ("classes", "sites"):
            if getattr(self, name) > self.subjects:
                raise InputError(f"{self.subjects} subjects cannot fill {getattr(self, name)} {name}.")
        if self.site_tracks_class and self.sites < 2:
            raise InputError("A site can track the class only if there are several. Set sites to 2 or more.")

    def _check_pairs(self) -> None:
        if self.continuous or self.classes != 2:
            raise InputError("A pair is one case and one control, so a paired study needs two classes.")
        if self.subjects % 2 or self.new_subjects % 2:
            raise InputError("A paired study needs an even number of subjects, and of new subjects.")
        if self.site_tracks_class:
            raise InputError("Both members of a pair come from one site, so site_tracks_class must be 0.")


def _check_number(name: str, value: float, low: float, high: float, whole: bool) -> None:
    if not (isinstance(value, Integral if whole else Real) and low <= value <= high):
        allowed = f"of at least {low}" if high == inf else f"from {low} to {high}"
        raise InputError(f"{name} is {value!r}. Give a {'whole ' if whole else ''}number {allowed}.")
