"""The [model] table of a recipe."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, get_args

from msfeat.errors import InputError

Method = Literal["sparse", "greedy", "spa"]
Loss = Literal["logistic", "square", "hinge"]
Constraint = Literal["l1", "weighted_l1", "elastic_net"]

# The settings that fix one model, by method. Without any, the method gives a path to tune along.
_FIXING = {"sparse": ("radius", "sparsity"), "greedy": ("epsilon", "n_features"), "spa": ("sparsity",)}


@dataclass(frozen=True)
class ModelSettings:
    """Which model to fit, and either how sparse it is or which path to tune it along.

    method: "sparse" minimizes `loss` over the set `constraint`; "greedy" is Zhang's greedy least squares;
        "spa" is Sparse Proteomics Analysis. Only "sparse" reads `loss` and `constraint`.
    l1_ratio: the elastic-net set is l1_ratio·‖β‖₁ + (1 − l1_ratio)·‖β‖₂²/2 ≤ radius.
    radius: the size of the constraint set.
    sparsity: the expected number of markers s, which gives the radius √s. For SPA, its λ.
    epsilon: greedy stops when no column of unit length has a larger product with the residual. "noise"
        sets it from the residuals, so that pure noise gives a feature with probability `noise_risk` at most.
    n_features: greedy stops at this many features.
    backward: greedy also removes features that later ones have made redundant.
    max_features: a tuned path ends at its first level with at least this many features.
    levels: the number of models on a tuned path.
    smallest_penalty: the last penalty of a tuned sparse path, as a share of the one that selects nothing.
    spa_threshold: SPA drops smaller entries of its unit-length direction.
    merge_adjacent: SPA keeps one column of each run of adjacent ones. Right for channels, not for peaks.
    svm_cost: the C of SPA's support vector machine.
    """

    method: Method = "sparse"
    loss: Loss = "logistic"
    constraint: Constraint = "l1"
    l1_ratio: float = 0.5
    radius: float | None = None
    sparsity: float | None = None
    epsilon: float | Literal["noise"] | None = None
    n_features: int | None = None
    backward: bool = False
    noise_risk: float = 0.05
    max_features: int = 50
    levels: int = 20
    smallest_penalty: float = 0.05
    spa_threshold: float = 1e-3
    merge_adjacent: bool = True
    svm_cost: float = 1.0

    def __post_init__(self) -> None:
        for name, kind in (("method", Method), ("loss", Loss), ("constraint", Constraint)):
            options = get_args(kind)
            self._require(name, getattr(self, name) in options, "one of " + ", ".join(map(repr, options)))
        self._check_numbers()
        self._check_combination()

    @property
    def tuned(self) -> bool:
        """Whether the sparsity is left open, so that a fit is a path of `levels` models."""
        return all(getattr(self, name) is None for name in _FIXING[self.method])

    @property
    def l1_share(self) -> float:
        """The weight of ‖β‖₁ in the constraint."""
        return float(self.l1_ratio) if self.constraint == "elastic_net" else 1.0

    def _check_numbers(self) -> None:
        for name in ("radius", "sparsity"):
            value = getattr(self, name)
            self._require(name, value is None or _between(value, 0, math.inf), "a positive number")
        for name in ("max_features", "levels", "n_features"):
            value = getattr(self, name)
            valid = isinstance(value, Integral) and _between(value, 0, math.inf)
            self._require(name, valid or (name == "n_features" and value is None), "a whole number from 1 up")
        for name in ("noise_risk", "smallest_penalty"):
            self._require(name, _between(getattr(self, name), 0, 1), "above 0 and below 1")
        for name in ("backward", "merge_adjacent"):
            self._require(name, getattr(self, name) in (True, False), "true or false")
        self._require("l1_ratio", self.l1_ratio == 1 or _between(self.l1_ratio, 0, 1), "above 0, at most 1")
        self._require("svm_cost", _between(self.svm_cost, 0, math.inf), "a positive number")
        valid = self.spa_threshold == 0 or _between(self.spa_threshold, 0, 1)
        self._require("spa_threshold", valid, "at least 0 and below 1")
        valid = self.epsilon in (None, "noise", 0) or _between(self.epsilon, 0, math.inf)
        self._require("epsilon", valid, "a number from 0 up, or 'noise'")

    def _check_combination(self) -> None:
        usable = _FIXING[self.method]
        for name in ("radius", "sparsity", "epsilon", "n_features"):
            if getattr(self, name) is not None and name not in usable:
                raise InputError(
                    f"Model setting {name} does not apply to method {self.method!r}. "
                    f"Remove it, or set {' or '.join(usable)}."
                )
        if self.radius is not None and self.sparsity is not None:
            raise InputError("Model settings radius and sparsity both set the radius. Give one of them.")
        if self.method == "spa" and self.sparsity is not None:
            self._require("sparsity", self.sparsity >= 1, "at least 1 for SPA")

    def _require(self, name: str, valid: bool, expected: str) -> None:
        if not valid:
            raise InputError(f"Model setting {name} is {getattr(self, name)!r}. It must be {expected}.")


def _between(value: Any, low: float, high: float) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and low < float(value) < high
