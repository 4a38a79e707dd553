"""The `[study]`, `[features]` and `[validation]` tables of a recipe."""

from dataclasses import dataclass
from typing import Literal

from msfeat.errors import require


@dataclass(frozen=True)
class StudySettings:
    """What is compared. See docs/recipes.md."""

    outcome: Literal["classes", "continuous"] | None = None
    positive: str | None = None
    classes: tuple[str, ...] = ()
    covariates: tuple[str, ...] = ()
    skip_unreadable: bool = False


@dataclass(frozen=True)
class FeatureSettings:
    """What the classifier sees. `prior_weights` holds (lowest m/z, highest m/z, weight) triples."""

    source: Literal["molecules", "channels"] | None = None
    standardization: Literal["weighted", "plain"] = "weighted"
    shared_factors: bool = True
    prior_weights: tuple[tuple[float, float, float], ...] = ()

    def __post_init__(self) -> None:
        require(
            all(low < high and 0 <= weight < float("inf") for low, high, weight in self.prior_weights),
            "features.prior_weights must list [lowest m/z, highest m/z, weight from 0 up] triples.",
        )


@dataclass(frozen=True)
class ValidationSettings:
    """How much resampling is done."""

    folds: int = 5
    repeats: int = 4
    inner_folds: int = 5
    permutations: int = 199
    subsamples: int = 100

    def __post_init__(self) -> None:
        least = {"folds": 2, "repeats": 1, "inner_folds": 2, "permutations": 19, "subsamples": 1}
        for name, value in least.items():
            require(getattr(self, name) >= value, f"validation.{name} must be at least {value}.")
