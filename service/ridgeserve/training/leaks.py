"""Columns that give the target away. No test fits anything to the row that it judges."""

from collections.abc import Sequence

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.numerics.folds import sample_rows

FEWEST_ROWS = 20
MOST_ROWS, MOST_CELLS, FEWEST_SAMPLED = 10_000, 400_000, 1_000
# What a column may leave unexplained and still be a leak: of a number's variance, and of a guess's wrong classes.
VARIANCE_LEFT, MISTAKES_LEFT = 0.001, 0.02
# A target with no more values than this is also judged as classes.
MOST_DISCRETE_VALUES = 10
# Guessing must be expected to make this many mistakes, or making none proves nothing.
FEWEST_MISTAKES = 8
# A column with fewer rows a value than this may be an identifier of repeated rows.
FEWEST_ROWS_A_VALUE = 4
MOST_LONE_ROWS = 0.05


def leaking_columns(
    features: Floats,
    levels: Sequence[int],
    sources: Sequence[int],
    targets: Floats,
    weights: Floats,
    *,
    classification: bool,
    seed: int,
) -> list[int]:
    """`targets` is rows × outputs; classes come as their ±1 indicators, or as one column of codes."""
    if len(set(sources)) < 2 or len(features) < FEWEST_ROWS:
        return []
    most = max(min(MOST_ROWS, MOST_CELLS // (features.shape[1] * targets.shape[1])), FEWEST_SAMPLED)
    sample = sample_rows(len(features), most, seed)
    targets, shares = targets[sample], weights[sample] / weights[sample].max()
    if classification and targets.shape[1] > 1:
        targets = targets.argmax(axis=1)[:, None].astype(np.float64)
    judged = [_Target(values, shares, classification) for values in targets.T if (values != values[0]).any()]
    leaks = set()
    for values, count, source in zip(features[sample].T, levels, sources, strict=True):
        order = np.argsort(values, kind="stable")
        if any(target.follows(values[order], order, numeric=not count) for target in judged):
            leaks.add(source)
    return sorted(leaks)


class _Target:
    """Rows are sorted by a column, with ties in random order, and each is predicted by the one before it."""

    def __init__(self, values: Floats, weights: Floats, classification: bool) -> None:
        distinct, self._codes = np.unique(values, return_inverse=True)
        self._values, self._weights = values / np.abs(values).max(), weights / weights.mean()
        self._ranks = _ranks(self._codes)
        self._classes = len(distinct) if classification or len(distinct) <= MOST_DISCRETE_VALUES else 0
        self._guess_error = 1 - np.square(np.bincount(self._codes, weights) / weights.sum()).sum()

    def follows(self, column: Floats, order: Indices, *, numeric: bool) -> bool:
        """`column` is sorted, and `order` gives its rows."""
        codes = np.append(0, np.cumsum(column[1:] != column[:-1]))
        if self._classes and self._guess_error * len(order) < FEWEST_MISTAKES + self._classes - 1:
            return False
        if self._named_by_value(codes, order):
            return True
        if not numeric or not codes[-1]:
            return False
        return self._cut_by_thresholds(order) if self._classes else self._in_the_same_order(codes, order)

    def _named_by_value(self, codes: Indices, order: Indices) -> bool:
        """Rows with the same value have the same target."""
        sizes = np.bincount(codes)
        if len(sizes) * FEWEST_ROWS_A_VALUE > len(codes) or (sizes == 1).sum() > MOST_LONE_ROWS * len(codes):
            return False
        later = np.flatnonzero(codes[1:] == codes[:-1]) + 1
        row, previous = order[later], order[later - 1]
        if self._classes:
            wrong = np.average(self._codes[row] != self._codes[previous], weights=self._weights[row])
            return bool(wrong <= MISTAKES_LEFT * self._guess_error)
        # In ranks as well, or one level with a huge target would explain nearly all of the variance.
        return all(
            np.average(np.square(values[row] - values[previous]), weights=self._weights[row])
            <= 2 * VARIANCE_LEFT * values[row].var()
            for values in (self._values, self._ranks)
        )

    def _cut_by_thresholds(self, order: Indices) -> bool:
        """The class changes hardly more often than once between one class and the next."""
        changes = np.count_nonzero(np.diff(self._codes[order])) - (self._classes - 1)
        return bool(changes <= MISTAKES_LEFT * self._guess_error * len(order))

    def _in_the_same_order(self, codes: Indices, order: Indices) -> bool:
        """By rank correlation, without the column's commonest value, which may stand for missing cells."""
        kept = codes != np.bincount(codes).argmax()
        if kept.mean() < 0.5:
            kept[:] = True
        ranks = np.array([_ranks(codes[kept]), _ranks(self._codes[order[kept]])])
        if not np.ptp(ranks, axis=1).all():
            return False
        (first, shared), (_, second) = np.cov(ranks, aweights=self._weights[order[kept]], ddof=0)
        return bool(shared**2 >= (1 - VARIANCE_LEFT) * first * second)


def _ranks(codes: Indices) -> Floats:
    """Ties share their mean rank."""
    sizes = np.bincount(codes)
    return (np.cumsum(sizes) - sizes / 2)[codes]
