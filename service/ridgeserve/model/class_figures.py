"""A classifier's error figures, weighted, as scikit-learn defines them. A figure that the rows cannot give is NaN."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ridgeserve.arrays import EPSILON, Floats, Indices, Mask


@dataclass(frozen=True, eq=False)
class ClassFigures:
    """`actual` and `chosen` are class numbers; one past the last class is a label that training never saw.

    Figures of one class are those of `positive`, or without it the plain mean over the classes that occur.
    """

    actual: Indices
    chosen: Indices
    weights: Floats
    scores: Floats
    probabilities: Floats | None
    positive: int | None

    @property
    def error_rate(self) -> float:
        return float(self.weights @ (self.chosen != self.actual) / self.weights.sum())

    @property
    def log_loss(self) -> float:
        return float(self.weights @ self.surprises / self.weights.sum())

    @property
    def surprises(self) -> Floats:
        """Each row's log loss."""
        if self.probabilities is None:
            return np.full(len(self.actual), np.nan)
        known = self.actual < self._classes
        given = self.probabilities[np.arange(len(known)), self.actual * known] * known
        return -np.log(np.maximum(given, EPSILON))

    @property
    def balanced_accuracy(self) -> float:
        right, actual, _ = self._totals
        return _mean_ratio(right, actual)

    @property
    def f1(self) -> float:
        right, actual, chosen = self._totals[:, slice(None) if self.positive is None else [self.positive]]
        return _mean_ratio(2 * right, actual + chosen)

    @property
    def auc(self) -> float:
        return self._areas[0]

    @property
    def average_precision(self) -> float:
        return self._areas[1]

    @property
    def confusion(self) -> Floats:
        """The weight of each actual class (down) that was taken for each class (across)."""
        count = self._classes
        cells = np.bincount(self.actual * count + self.chosen, self.weights, count * count)
        return cells[: count * count].reshape(count, count).astype(np.float64)

    @property
    def _classes(self) -> int:
        return max(self.scores.shape[1], 2)

    @cached_property
    def _totals(self) -> Floats:
        """By class, the weight of the rows that were got right, that have it, and that were given it."""
        count, right = max(self._classes, int(self.actual.max()) + 1), self.weights * (self.chosen == self.actual)
        parts = ((self.actual, right), (self.actual, self.weights), (self.chosen, self.weights))
        return np.array([np.bincount(numbers, weights, count) for numbers, weights in parts])

    @property
    def rankings(self) -> dict[int, Floats]:
        """What orders the rows by how likely they are to have each class."""
        if self.positive is not None:  # scores still tell rows apart where probabilities have rounded to 0 or 1
            return {self.positive: self.scores[:, 0] * (1 if self.positive else -1)}
        return dict(enumerate((self.scores if self.probabilities is None else self.probabilities).T))

    @cached_property
    def _areas(self) -> tuple[float, float]:
        members = ((self.actual == number, ranking) for number, ranking in self.rankings.items())
        found = [areas([(own, ranking, self.weights)]) for own, ranking in members if own.any() and not own.all()]
        auc, precision = np.mean(found, axis=0).tolist() if found else (math.nan, math.nan)
        return auc, precision


def areas(ranges: Iterable[tuple[Mask, Floats, Floats]]) -> tuple[float, float]:
    """Under the ROC curve, and under the steps of precision over recall. Tied rows pass a threshold together.

    Each range holds which rows are positive, their ranking and their weights, and ranks below those before it.
    """
    hit = alarm = passed = precision = 0.0
    for positive, ranking, weights in ranges:
        order = np.argsort(-ranking)
        ends = np.append(np.flatnonzero(np.diff(ranking[order])), len(order) - 1)
        hits = hit + np.cumsum((weights * positive)[order])[ends]
        alarms = alarm + np.cumsum((weights * ~positive)[order])[ends]
        gains = np.diff(hits, prepend=hit)
        passed += float(gains @ (alarms - np.diff(alarms, prepend=alarm) / 2))
        precision += float(gains @ (hits / (hits + alarms)))
        hit, alarm = float(hits[-1]), float(alarms[-1])
    return max(1 - passed / hit / alarm, 0.0), min(precision / hit, 1.0)


def _mean_ratio(parts: Floats, wholes: Floats) -> float:
    return float((parts[wholes > 0] / wholes[wholes > 0]).mean()) if wholes.any() else math.nan
