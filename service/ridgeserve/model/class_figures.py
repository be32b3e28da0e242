"""A classifier's error figures, weighted, as scikit-learn defines them. A figure that the rows cannot give is NaN."""

import math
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

    @cached_property
    def _areas(self) -> tuple[float, float]:
        if self.positive is not None:  # scores still tell rows apart where probabilities have rounded to 0 or 1
            rankings = {self.positive: self.scores[:, 0] * (1 if self.positive else -1)}
        else:
            rankings = dict(enumerate((self.scores if self.probabilities is None else self.probabilities).T))
        members = ((self.actual == number, ranking) for number, ranking in rankings.items())
        areas = [_areas(own, ranking, self.weights) for own, ranking in members if own.any() and not own.all()]
        auc, precision = np.mean(areas, axis=0).tolist() if areas else (math.nan, math.nan)
        return auc, precision


def _areas(positive: Mask, ranking: Floats, weights: Floats) -> tuple[float, float]:
    """Under the ROC curve, and under the steps of precision over recall. Tied rows pass a threshold together."""
    order = np.argsort(-ranking)
    ends = np.append(np.flatnonzero(np.diff(ranking[order])), len(order) - 1)
    hits, alarms = (np.cumsum((weights * side)[order])[ends] for side in (positive, ~positive))
    gains = np.diff(hits, prepend=0) / hits[-1]
    passed = (alarms - np.diff(alarms, prepend=0) / 2) / alarms[-1]
    return float(gains @ (1 - passed)), float(gains @ (hits / (hits + alarms)))


def _mean_ratio(parts: Floats, wholes: Floats) -> float:
    return float((parts[wholes > 0] / wholes[wholes > 0]).mean()) if wholes.any() else math.nan
