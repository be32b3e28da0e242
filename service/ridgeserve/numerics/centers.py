"""Choosing the rows that serve as Nyström's centres. Targets play no part, so held-out errors stay honest."""

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.numerics.center_basis import CenterBasis
from ridgeserve.numerics.kernels import Kernel
from ridgeserve.numerics.problem import Problem

FIRST_SHARE = 0.25
CANDIDATES_A_CENTER = 8


def distinct_rows(rows: Floats) -> tuple[Indices, Indices]:
    """Where each distinct row first occurs, and each row's number among the distinct ones."""
    as_bytes = np.ascontiguousarray(rows + 0.0).view(f"V{rows.itemsize * rows.shape[1]}")  # −0.0 + 0.0 is 0.0
    _, first, numbers = np.unique(as_bytes.ravel(), return_index=True, return_inverse=True)
    return first, numbers


def choose_centers(problem: Problem, kernel: Kernel, count: int, seed: int) -> Indices:
    """At most `count` distinct rows, ascending: some drawn by weight, the rest by how badly those represent them."""
    first, numbers = distinct_rows(problem.features)
    if len(first) <= count:
        return np.sort(first)
    random, in_order = np.random.default_rng(seed), np.argsort(first)
    weights = np.bincount(numbers, problem.weights / problem.weights.max())[in_order].astype(np.float64)
    drawn = first[in_order][_draw(weights, CANDIDATES_A_CENTER * count, random)]
    start, candidates = np.split(drawn, [max(int(FIRST_SHARE * count), 1)])
    whitened, _ = CenterBasis.span(kernel, problem.features[start], spread=1.0)
    missed = whitened.missed(problem.features[candidates])
    return np.sort(np.concatenate([start, candidates[_draw(missed, count - len(start), random)]]))


def _draw(odds: Floats, count: int, random: np.random.Generator) -> Indices:
    """Without replacement, in the order drawn. Unlike `Generator.choice`, this takes odds of 0, last."""
    return np.argsort(-odds / random.exponential(size=len(odds)), kind="stable")[:count]
