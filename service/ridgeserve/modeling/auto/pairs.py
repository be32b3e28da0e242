"""Kernel matrices of a block of rows, each with the way back from a gradient by its values.

They equal the terms of `numerics`, with γ = 1. Coordinates are already warped and scaled, and a category adds
its `gap` to the distance between rows whose codes differ.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import pdist, squareform

from ridgeserve.arrays import Floats

Matrix = NDArray[np.floating[Any]]
Codes = NDArray[np.int32]
# From ∂loss/∂K to the gradients by coordinates and by gaps.
Backward = Callable[[Matrix], tuple[Floats, Floats]]

SMOOTHNESS = {"matern12": 0.5, "matern32": 1.5, "matern52": 2.5}
# Beyond this exponent a value is as good as 0, and subnormal numbers would slow everything down.
FARTHEST = 25.0
TILE_VALUES = 100_000


def distance_term(family: str, coordinates: Floats, codes: Codes, gaps: Floats, dtype: type) -> tuple[Matrix, Backward]:
    if family == "laplacian":
        return _laplacian(coordinates, codes, gaps, dtype)
    norms = np.vecdot(coordinates, coordinates)[:, None]
    ones = np.ones_like(norms)
    squared = (np.hstack([-2 * coordinates, norms, ones]) @ np.hstack([coordinates, ones, norms]).T).astype(
        dtype, copy=False
    )
    np.fill_diagonal(squared, 0)
    np.abs(squared, out=squared)
    _add_gaps(squared, codes, gaps)
    values, slopes, factor = _profile(family, squared)

    def backward(outer: Matrix) -> tuple[Floats, Floats]:
        inner = outer * slopes
        np.fill_diagonal(inner, 0)
        sums = inner @ np.hstack([coordinates, ones]).astype(dtype)
        return 4 * factor * (sums[:, -1:] * coordinates - sums[:, :-1]), factor * gap_sums(inner, codes)

    return values, backward


def gap_sums(matrix: Matrix, codes: Codes) -> Floats:
    """For each category, the sum of the matrix over the pairs of rows that differ in it."""
    return np.array([np.vecdot(matrix, (code[:, None] != code).astype(matrix.dtype)).sum() for code in codes], float)


def _add_gaps(matrix: Matrix, codes: Codes, gaps: Floats) -> None:
    for code, gap in zip(codes, gaps.astype(matrix.dtype), strict=True):
        matrix += (code[:, None] != code) * gap


def _profile(family: str, squared: Matrix) -> tuple[Matrix, Matrix, float]:
    """The values, and their derivatives by the squared distance as a matrix and a factor. Overwrites `squared`."""
    if family == "rbf":
        values = _decay(squared, out=squared)
        return values, values, -1.0
    squared *= 2 * SMOOTHNESS[family]
    r = np.sqrt(squared, out=squared)
    decay = _decay(r, out=np.empty_like(r))
    if family == "matern12":
        r += 1e-6
        return decay, np.divide(decay, r, out=r), -0.5
    first = r * decay
    if family == "matern32":
        first += decay
        return first, decay, -1.5
    decay += first
    r *= first
    r *= 1 / 3
    r += decay
    return r, decay, -5 / 6


def _decay(distances: Matrix, out: Matrix) -> Matrix:
    np.clip(distances, 0, FARTHEST, out=distances)
    return np.exp(np.negative(distances, out=out), out=out)


def _laplacian(coordinates: Floats, codes: Codes, gaps: Floats, dtype: type) -> tuple[Matrix, Backward]:
    count, width = coordinates.shape
    distances = squareform(pdist(coordinates, "cityblock").astype(dtype), checks=False)
    _add_gaps(distances, codes, gaps)
    values = _decay(distances, out=distances)

    def backward(outer: Matrix) -> tuple[Floats, Floats]:
        inner = outer * values
        np.fill_diagonal(inner, 0)
        # Ties may fall either way: equal values move together, so their shares cancel.
        ranks = np.ascontiguousarray(coordinates.T.argsort().argsort(), dtype=np.int16)
        below = np.empty((count, width))
        height = max(TILE_VALUES // (count * max(width, 1)), 1)
        for top in range(0, count, height):
            rows = slice(top, top + height)
            lower = (ranks[:, rows, None] > ranks[:, None, :]).astype(dtype)
            below[rows] = np.vecdot(lower, inner[rows]).T
        return 2 * inner.sum(axis=1, keepdims=True) - 4 * below, -gap_sums(inner, codes)

    return values, backward
