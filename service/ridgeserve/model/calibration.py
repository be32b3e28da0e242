"""Class probabilities from scores: a softmax of one rising curve, so the best score stays the likeliest class."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.numerics.folds import sample_rows

MOST_SCORES = 40_000
MOST_SCORES_FOR_ONE_SLOPE = 10_000
FEWEST_ROWS = 200
SEGMENTS = 6
# The price, in log likelihood, of a change of 1 between neighbouring log slopes. Few rows give a straight line.
STIFFNESS = 1.0
LOG_SLOPE_RANGE = (-9.0, 9.0)
# No class is held to be less likely than e⁻²⁰ times the best.
LARGEST_LOG_ODDS = 20.0


@dataclass(frozen=True, eq=False)
class Calibration:
    """The curve is piecewise linear through 0, with `slopes` before, between and after the `knots`.

    With two classes there is one score, and the curve gives the second class's log odds.
    """

    n_classes: int
    knots: Floats
    slopes: Floats

    def __post_init__(self) -> None:
        if self.knots.ndim != 1 or self.slopes.shape != (len(self.knots) + 1,):
            raise ValueError("there must be one more slope than there are knots")
        if self.n_classes < 1 or (np.diff(self.knots) <= 0).any() or (self.slopes <= 0).any():
            raise ValueError("n_classes and slopes must be positive, and knots must ascend")

    @classmethod
    def fit(cls, scores: Floats, labels: Indices, weights: Floats, n_classes: int) -> Self:
        """`scores` are out of sample and finite, for at least one row."""
        scores, labels, weights = _sampled(scores, labels, weights, MOST_SCORES)
        unit = float(np.abs(scores).mean()) or 1.0
        knots = _knots(scores)
        runs = np.stack([_with_first_class(run / unit, n_classes) for run in _runs(scores, knots)])
        slopes = _likeliest_slopes(runs, _smoothed_targets(labels, n_classes), weights)
        return cls(n_classes, knots, slopes / unit)

    @classmethod
    def straight(cls, scores: Floats, labels: Indices, weights: Floats, n_classes: int) -> Self:
        """The likeliest curve of a single slope, which is much quicker to find."""
        from scipy.optimize import brentq  # only training needs SciPy

        scores, labels, weights = _sampled(scores, labels, weights, MOST_SCORES_FOR_ONE_SLOPE)
        unit = float(np.abs(scores).mean()) or 1.0
        logits = np.ascontiguousarray(_with_first_class(scores / unit, n_classes).T)
        logits -= logits.max(axis=0)
        wanted = (logits * _smoothed_targets(labels, n_classes).T).sum(axis=0) @ weights

        def gradient(log_slope: float) -> float:
            odds = np.exp(math.exp(log_slope) * logits)
            return ((odds * logits).sum(axis=0) / odds.sum(axis=0)) @ weights - wanted

        low, high = LOG_SLOPE_RANGE
        best = brentq(gradient, low, high) if gradient(low) < 0 < gradient(high) else high if gradient(low) < 0 else low
        return cls(n_classes, np.empty(0), np.array([math.exp(best) / unit]))

    def __call__(self, scores: Floats) -> Floats:
        """rows × classes"""
        curve = np.zeros(scores.shape)
        bounded = np.clip(scores, -1e100, 1e100)
        for slope, run in zip(self.slopes, _runs(bounded, self.knots), strict=True):
            curve += slope * run
        logits = _with_first_class(curve, self.n_classes)
        odds = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -LARGEST_LOG_ODDS))
        # Scores that differ by a hair can round to equal odds; the winner must still come out ahead.
        odds[np.arange(len(odds)), _with_first_class(scores, self.n_classes).argmax(axis=1)] += 1e-15
        return odds / odds.sum(axis=1, keepdims=True)


def _sampled(scores: Floats, labels: Indices, weights: Floats, most: int) -> tuple[Floats, Indices, Floats]:
    """The weights sum to the number of equal rows that would tell as much."""
    sample = sample_rows(len(scores), max(most // scores.shape[1], FEWEST_ROWS), seed=0)
    weights = weights[sample] / weights[sample].max()
    return scores[sample], labels[sample], weights * (weights.sum() / (weights @ weights))


def _with_first_class(values: Floats, n_classes: int) -> Floats:
    return np.hstack([np.zeros_like(values), values]) if n_classes == 2 else values


def _knots(scores: Floats) -> Floats:
    """0, where the sign changes, and even steps across the bulk of the scores."""
    low, high = np.quantile(scores, [0.01, 0.99])
    step = (high - low) / SEGMENTS
    if not step > 1e-9 * max(abs(low), abs(high)):
        return np.zeros(1)
    return np.unique(np.append(np.arange(np.ceil(low / step + 0.5), high / step - 0.5) * step, 0.0))


def _runs(scores: Floats, knots: Floats) -> Iterator[Floats]:
    """For each segment, how much of the way from 0 to each score lies in it."""
    for low, high in pairwise([-np.inf, *knots.tolist(), np.inf]):
        yield np.minimum(np.maximum(scores, low), high) - min(max(0.0, low), high)


def _smoothed_targets(labels: Indices, n_classes: int) -> Floats:
    """Platt's targets: a class seen n times is right with probability (n + 1) / (n + 2)."""
    doubt = 1 / (np.bincount(labels)[labels] + 2)
    targets = np.repeat(doubt[:, None] / max(n_classes - 1, 1), n_classes, axis=1)
    targets[np.arange(len(labels)), labels] = 1 - doubt
    return targets


def _likeliest_slopes(runs: Floats, targets: Floats, weights: Floats) -> Floats:
    """`runs` is segments × rows × classes."""
    from scipy.optimize import minimize  # only training needs SciPy

    # Classes go first, because NumPy is slow to reduce over a short last axis.
    runs, targets = runs.transpose(0, 2, 1).reshape(len(runs), -1), np.ascontiguousarray(targets.T)
    wanted = runs @ (targets * weights).ravel()

    def loss_and_gradient(log_slopes: Floats) -> tuple[float, Floats]:
        slopes, bends = np.exp(log_slopes), np.diff(log_slopes)
        logits = (slopes @ runs).reshape(targets.shape)
        best = logits.max(axis=0)
        odds = np.exp(logits - best)
        total = odds.sum(axis=0)
        loss = weights @ (np.log(total) + best) - slopes @ wanted + STIFFNESS * bends @ bends
        gradient = slopes * (runs @ (odds * (weights / total)).ravel() - wanted)
        gradient -= 2 * STIFFNESS * np.diff(bends, prepend=0, append=0)
        return loss / weights.sum(), gradient / weights.sum()

    bounds = [LOG_SLOPE_RANGE] * len(runs)
    options = {"maxfun": 200, "ftol": 1e-8}
    return np.exp(minimize(loss_and_gradient, np.zeros(len(runs)), jac=True, bounds=bounds, options=options).x)
