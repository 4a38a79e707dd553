"""What a cohort really holds, and its form as truth.csv."""

import csv
from dataclasses import dataclass
from pathlib import Path

from msfeat.errors import InputError


@dataclass(frozen=True)
class Protein:
    """One molecule. Its ions come with the main one first; `height` is that ion's, above the baseline.

    `effect_sd` is positive if the amount is higher in `affected_class`, or rises with a continuous outcome.
    """

    ions_mz: tuple[float, ...]
    ions_fwhm_da: tuple[float, ...]
    height: float
    effect_sd: float = 0.0
    affected_class: str = ""

    @property
    def mz(self) -> float:
        return self.ions_mz[0]

    @property
    def fwhm_da(self) -> float:
        return self.ions_fwhm_da[0]

    @property
    def marker(self) -> bool:
        return self.effect_sd != 0


@dataclass(frozen=True)
class Truth:
    """The proteins of a cohort, by increasing m/z."""

    proteins: tuple[Protein, ...]

    @property
    def markers(self) -> tuple[Protein, ...]:
        return tuple(protein for protein in self.proteins if protein.marker)

    def records(self) -> list[dict[str, object]]:
        """The rows of truth.csv."""
        return [
            {
                "mz": protein.mz,
                "ions": ";".join(map(str, protein.ions_mz)),
                "fwhm": protein.fwhm_da,
                "ions_fwhm": ";".join(map(str, protein.ions_fwhm_da)),
                "height": protein.height,
                "marker": str(protein.marker).lower(),
                "effect": protein.effect_sd,
                "affected_class": protein.affected_class,
            }
            for protein in self.proteins
        ]


def read_truth(path: str | Path) -> Truth:
    """Read the truth.csv that `simulate` wrote."""
    try:
        with Path(path).open(encoding="utf-8-sig", newline="") as file:
            return Truth(tuple(_protein(row) for row in csv.DictReader(file, restval="")))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except (KeyError, ValueError, csv.Error) as error:
        raise InputError(f"{path}: this is not a truth.csv as `msfeat simulate` writes it.") from error


def _protein(row: dict[str, str]) -> Protein:
    ions_mz, ions_fwhm_da = (tuple(map(float, row[name].split(";"))) for name in ("ions", "ions_fwhm"))
    return Protein(ions_mz, ions_fwhm_da, float(row["height"]), float(row["effect"]), row["affected_class"])
