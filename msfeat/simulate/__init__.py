"""Simulated serum cohorts with known markers."""

from importlib import import_module
from typing import Any

from msfeat.simulate.settings import SimulationSettings

# Resolved on first use: the command line reads its defaults from the settings without loading NumPy.
_MODULE_OF = {
    "Cohort": "cohort",
    "simulate_cohort": "cohort",
    "simulate": "write",
    "Protein": "truth",
    "Truth": "truth",
    "read_truth": "truth",
    "Score": "score",
    "score_candidates": "score",
}

__all__ = ["SimulationSettings", *_MODULE_OF]


def __getattr__(name: str) -> Any:
    if name in _MODULE_OF:
        return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
