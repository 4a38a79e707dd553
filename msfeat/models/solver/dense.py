"""Small dense algebra on chosen rows of a matrix, and a Cholesky factor that can lose a row."""

import numpy as np

from msfeat.arrays import Floats, Ints
from msfeat.jit import kernel


@kernel
def dot(a: Floats, b: Floats, length: int) -> float:
    total = 0.0
    for i in range(length):
        total += a[i] * b[i]
    return total


@kernel
def mean_products(z: Floats, chosen: Ints, vector: Floats, length: int, out: Floats) -> None:
    """out[p] = mean of z[chosen[p]] · vector. Four rows at a time share the loads of `vector`."""
    last, share = chosen.size - 1, 1.0 / length
    for p in range(0, chosen.size, 4):
        q, r, s = min(p + 1, last), min(p + 2, last), min(p + 3, last)
        a, b, c, d = z[chosen[p]], z[chosen[q]], z[chosen[r]], z[chosen[s]]
        sum_a = sum_b = sum_c = sum_d = 0.0
        for i in range(length):
            value = vector[i]
            sum_a += a[i] * value
            sum_b += b[i] * value
            sum_c += c[i] * value
            sum_d += d[i] * value
        out[p], out[q], out[r], out[s] = sum_a * share, sum_b * share, sum_c * share, sum_d * share


@kernel
def combine_rows(z: Floats, chosen: Ints, weights: Floats, length: int, out: Floats) -> None:
    """out = Σ weights[p] · z[chosen[p]]."""
    for i in range(length):
        out[i] = 0.0
    for p in range(0, chosen.size, 2):
        q = min(p + 1, chosen.size - 1)
        a, b = z[chosen[p]], z[chosen[q]]
        weight_a, weight_b = weights[p], weights[q] if q > p else 0.0
        for i in range(length):
            out[i] += weight_a * a[i] + weight_b * b[i]


@kernel
def solve_lower(factor: Floats, size: int, vector: Floats) -> None:
    """Replace `vector` by L⁻¹·vector."""
    for p in range(size):
        vector[p] = (vector[p] - dot(factor[p], vector, p)) * (1.0 / factor[p, p])


@kernel
def solve_upper(factor: Floats, size: int, vector: Floats) -> None:
    """Replace `vector` by L⁻ᵀ·vector."""
    for p in range(size - 1, -1, -1):
        row = factor[p]
        value = vector[p] * (1.0 / row[p])
        vector[p] = value
        for q in range(p):
            vector[q] -= value * row[q]


@kernel
def delete_row(factor: Floats, size: int, place: int) -> None:
    """Take one variable out of LLᵀ, and restore the triangle by Givens rotations."""
    for p in range(place, size - 1):
        for q in range(p + 2):
            factor[p, q] = factor[p + 1, q]
    for p in range(place, size - 1):
        length = np.sqrt(factor[p, p] * factor[p, p] + factor[p, p + 1] * factor[p, p + 1])
        cos, sin = factor[p, p] / length, factor[p, p + 1] / length
        for q in range(p, size - 1):
            left, right = factor[q, p], factor[q, p + 1]
            factor[q, p], factor[q, p + 1] = cos * left + sin * right, cos * right - sin * left
