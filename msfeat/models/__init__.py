"""Standardization, solvers and scikit-learn estimators. Nothing here knows m/z."""

from importlib import import_module
from typing import Any

# Resolved on first use, so that the array functions load no scikit-learn.
_PUBLIC = {
    "GreedyClassifier": "msfeat.models.greedy_estimators",
    "GreedyRegressor": "msfeat.models.greedy_estimators",
    "SPAClassifier": "msfeat.models.spa_estimator",
    "SparseClassifier": "msfeat.models.sparse_estimators",
    "SparseRegressor": "msfeat.models.sparse_estimators",
    "Standardizer": "msfeat.models.standardizer",
}

__all__ = [*_PUBLIC]


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'msfeat.models' has no attribute {name!r}")
    return getattr(import_module(_PUBLIC[name]), name)
