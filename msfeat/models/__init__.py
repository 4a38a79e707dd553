"""Standardization, solvers and scikit-learn estimators. Nothing here knows m/z."""

from msfeat.lazy import lazy_names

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


__getattr__ = lazy_names(__name__, _PUBLIC)
