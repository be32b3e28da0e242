"""Rows that are copies of each other. Held out one at a time, each would be predicted from its twin."""

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.numerics.problem import Problem

LEAST_DISTINCT_ROWS = 10
# Repeated measurements differ in their targets; copies do not.
LEAST_SHARE_WITH_EQUAL_TARGETS = 0.8


def find_copies(problem: Problem, levels: tuple[int, ...]) -> Indices | None:
    """Numbers the distinct feature rows, if the repeats among them look like copies.

    Where the features take few combinations, as when all are categories, new rows will be repeats too, and
    learning from a twin is fair.
    """
    groups = _distinct(problem.features)
    distinct = int(groups.max()) + 1
    repeats = len(problem) - distinct
    if not repeats or distinct < LEAST_DISTINCT_ROWS:
        return None
    whole_repeats = len(problem) - int(_distinct(np.column_stack([groups, problem.targets])).max()) - 1
    values = [len(np.unique(column)) for column, count in zip(problem.features.T, levels, strict=True) if not count]
    has_room = np.log(values).sum() >= np.log(distinct) - 1e-9 and max(values, default=0) > 2
    return groups if has_room and whole_repeats >= LEAST_SHARE_WITH_EQUAL_TARGETS * repeats else None


def merge_copies(problem: Problem, groups: Indices) -> Problem:
    """One row a group, with its total weight and mean target. Ridge fits both problems alike."""
    weights = np.bincount(groups, problem.weights)
    sums = np.column_stack([np.bincount(groups, problem.weights * column) for column in problem.targets.T])
    first = np.unique(groups, return_index=True)[1]
    return Problem(problem.features[first], sums / weights[:, None], weights, problem.intercept)


def _distinct(rows: Floats) -> Indices:
    as_bytes = np.ascontiguousarray(rows + 0.0).view(f"V{rows.itemsize * rows.shape[1]}")  # −0.0 + 0.0 is 0.0
    return np.unique(as_bytes.ravel(), return_inverse=True)[1]
