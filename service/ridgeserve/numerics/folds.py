"""Ways of choosing rows: folds to fit and to score on, seeded samples, and the distinct ones."""

import heapq
import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ridgeserve.arrays import Floats, Indices


class Fold(NamedTuple):
    train: Indices
    test: Indices


def kfold(groups: Indices, count: int, seed: int | None, classes: Indices | None = None) -> list[Fold]:
    """`count` folds that keep each group whole. `groups` numbers them from 0; a seed of None keeps their order.

    With each row's `classes`, every class is spread evenly over the folds.
    """
    sizes = np.bincount(groups)
    order = _order(len(sizes), seed)
    fold_of_group = np.empty(len(sizes), dtype=np.intp)
    if classes is not None:
        class_of_group = classes[np.unique(groups, return_index=True)[1]]
        fold_of_group[order[np.lexsort((-sizes[order], class_of_group[order]))]] = np.arange(len(sizes)) % count
    elif sizes.max() == 1:
        for fold, members in enumerate(np.array_split(order, count)):
            fold_of_group[members] = fold
    else:
        loads = [(0, fold) for fold in range(count)]
        for group in order[np.argsort(-sizes[order], kind="stable")]:
            load, fold_of_group[group] = loads[0]
            heapq.heapreplace(loads, (load + sizes[group], loads[0][1]))
    fold_of_row = fold_of_group[groups]
    return [Fold(np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold)) for fold in range(count)]


def holdout(groups: Indices, test_size: float, seed: int | None) -> list[Fold]:
    """One fold that scores on the last groups, as few as hold ⌈n · test_size⌉ rows."""
    sizes = np.bincount(groups)
    last_first = _order(len(sizes), seed)[::-1]
    wanted = math.ceil(round(len(groups) * test_size, 9))  # 100 × 0.07 is 7.000000000000001
    held = np.isin(groups, last_first[: np.searchsorted(np.cumsum(sizes[last_first]), wanted) + 1])
    return [Fold(np.flatnonzero(~held), np.flatnonzero(held))]


def forward(times: Floats, count: int) -> list[Fold]:
    """`count` folds that each score a stretch of time from all that came before it. Equal times stay together."""
    moments = np.unique(times)
    length = len(moments) // (count + 1)
    edges = [*moments[len(moments) - count * length :: length], np.inf]
    return [
        Fold(np.flatnonzero(times < start), np.flatnonzero((times >= start) & (times < stop)))
        for start, stop in pairwise(edges)
    ]


def _order(count: int, seed: int | None) -> Indices:
    return np.arange(count) if seed is None else np.random.RandomState(seed).permutation(count)


def sample_rows(count: int, most: int, seed: int) -> Indices:
    """Up to `most` different rows of `count`, in random order."""
    return np.random.default_rng(seed).choice(count, min(count, most), replace=False)


def distinct_rows(rows: Floats) -> tuple[Indices, Indices]:
    """Where each distinct row first occurs, and each row's number among the distinct ones."""
    as_bytes = np.ascontiguousarray(rows + 0.0).view(f"V{rows.itemsize * rows.shape[1]}")  # −0.0 + 0.0 is 0.0
    _, first, numbers = np.unique(as_bytes.ravel(), return_index=True, return_inverse=True)
    return first, numbers
