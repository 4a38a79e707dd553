"""The `[study]` table of a recipe."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class StudySettings:
    """What is compared. See docs/recipes.md."""

    outcome: Literal["classes", "stages", "continuous", "survival"] | None = None
    positive: str | None = None
    classes: tuple[str, ...] = ()
    covariates: tuple[str, ...] = ()
    independent_rows: bool = False
    exempt: tuple[str, ...] = ()
    skip_unreadable: bool = False
    label: str | None = None
    where: tuple[str, ...] = ()
    merged: dict[str, tuple[str, ...]] | None = None
