"""The `[markers]` table of a recipe."""

from dataclasses import dataclass

from msfeat.errors import require


@dataclass(frozen=True)
class MarkerSettings:
    """How molecules are tested and annotated. See docs/recipes.md."""

    q_threshold: float = 0.1
    permutations: int = 500
    shared_factors: bool = True
    references: str | None = None
    tolerance_ppm: float = 1000.0
    monoisotopic: bool = False

    def __post_init__(self) -> None:
        require(0 < self.q_threshold <= 0.25, "markers.q_threshold must be above 0 and at most 0.25.")
        require(self.permutations >= 100, "markers.permutations must be at least 100.")
        require(self.tolerance_ppm > 0, "markers.tolerance_ppm must be above 0.")
