"""Rows that are copies of each other. Held out one at a time, each would be predicted from its twin."""

import numpy as np

from ridgeserve.arrays import Indices
from ridgeserve.numerics.folds import distinct_rows
from ridgeserve.numerics.problem import Problem

LEAST_DISTINCT_ROWS = 10
# Repeated measurements differ in their targets; copies do not.
LEAST_SHARE_WITH_EQUAL_TARGETS = 0.8


def find_copies(problem: Problem, levels: tuple[int, ...]) -> Indices | None:
    """Numbers the distinct feature rows, if the repeats among them look like copies.

    Where the features take few combinations, as when all are categories, new rows will be repeats too, and
    learning from a twin is fair.
    """
    groups = distinct_rows(problem.features)[1]
    distinct = int(groups.max()) + 1
    repeats = len(problem) - distinct
    if not repeats or distinct < LEAST_DISTINCT_ROWS:
        return None
    whole_repeats = len(problem) - len(distinct_rows(np.column_stack([groups, problem.targets]))[0])
    values = [len(np.unique(column)) for column, count in zip(problem.features.T, levels, strict=True) if not count]
    has_room = np.log(values).sum() >= np.log(distinct) - 1e-9 and max(values, default=0) > 2
    return groups if has_room and whole_repeats >= LEAST_SHARE_WITH_EQUAL_TARGETS * repeats else None


def merge_copies(problem: Problem, groups: Indices) -> Problem:
    """One row a group, with its total weight and mean target. Ridge fits both problems alike."""
    weights = np.bincount(groups, problem.weights).astype(np.float64)
    sums = np.column_stack([np.bincount(groups, problem.weights * column) for column in problem.targets.T])
    first = np.unique(groups, return_index=True)[1]
    return Problem(problem.features[first], sums / weights[:, None], weights, problem.intercept)
