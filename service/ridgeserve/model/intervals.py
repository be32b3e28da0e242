"""Prediction intervals by normalised conformal prediction: a quantile of |residual| / scale, times a row's scale."""

import math
from dataclasses import dataclass
from fractions import Fraction
from statistics import NormalDist
from typing import Self

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.errors import UnusableError
from ridgeserve.model.difficulty import Difficulty
from ridgeserve.numerics.folds import sample_rows
from ridgeserve.numerics.kernels.kernel import Kernel

MOST_SCORES = 4_000
BLOCK_ROWS = 1_024


def rows_needed(level: float) -> int:
    """⌈p / (1 − p)⌉, the fewest residuals that have a quantile at level p."""
    share = _as_written(level)
    return math.ceil(share / (1 - share))


@dataclass(frozen=True, eq=False)
class Intervals:
    """`count` residuals were seen. `scores` are |residual| / scale for a sample of them, ascending in each output.

    `extremes` are the largest |residuals| of all, descending, for levels too high for the sample.
    """

    count: int
    scores: Floats
    extremes: Floats
    spread: Floats
    difficulty: Difficulty

    def __post_init__(self) -> None:
        outputs = (self.difficulty.errors.shape[1],)
        if not self.scores.shape[1:] == self.extremes.shape[1:] == self.spread.shape == outputs:
            raise ValueError("scores, extremes and spread must each have one column for each output")
        if not 0 < len(self.scores) <= self.count or len(self.extremes) != _extremes(self.count, len(self.scores)):
            raise ValueError("count does not fit the number of scores and extremes")
        if any((values < 0).any() for values in (self.scores, np.diff(self.scores, axis=0), self.extremes)):
            raise ValueError("scores must ascend, and neither they nor extremes can be negative")

    @classmethod
    def calibrate(
        cls, kernel: Kernel, features: Floats, residuals: Floats, weights: Floats, *, spread: Floats, seed: int
    ) -> Self:
        """`residuals` are out of sample and finite, for at least one row. `spread` is each target's deviation."""
        errors, sample = np.abs(residuals), sample_rows(len(features), MOST_SCORES, seed)
        shares = weights[sample] / weights[sample].max()
        difficulty, scales = Difficulty.learn(kernel, features[sample], errors[sample], shares)
        scores = np.column_stack([_ranked(column, shares) for column in (errors[sample] / scales).T])
        kept = _extremes(len(errors), len(sample))
        extremes = -np.sort(np.partition(-errors, kept - 1, axis=0)[:kept], axis=0)
        return cls(len(errors), scores, extremes, spread, difficulty)

    def half_widths(self, kernel: Kernel, rows: Floats, level: float) -> Floats:
        """rows × outputs: the interval is the prediction ± this."""
        quantile, least = self._quantiles(level)
        unknown = -NormalDist().inv_cdf((1 - level) / 2) * self.spread
        widths = np.empty((len(rows), len(self.spread)))
        for top in range(0, len(rows), BLOCK_ROWS):
            scale, remoteness = self.difficulty.assess(kernel, rows[top : top + BLOCK_ROWS])
            widths[top : top + BLOCK_ROWS] = np.hypot(quantile * scale, remoteness[:, None] * unknown)
        return np.maximum(widths, least)

    def _quantiles(self, level: float) -> tuple[Floats, Floats | float]:
        """The score at this level, and a least half-width where the sample alone cannot vouch for it."""
        share = _as_written(level)
        rank = math.ceil(share * (len(self.scores) + 1))
        if rank <= len(self.scores):
            return self.scores[rank - 1], 0.0
        rank = math.ceil(share * (self.count + 1))
        if rank <= self.count:
            return self.scores[-1], self.extremes[self.count - rank]
        raise UnusableError(
            "too_few_rows",
            f"An interval at level {level} needs at least {rows_needed(level)} training rows with an out-of-sample "
            f"error, and this model has {self.count}. Lower `interval`, or train on more rows.",
        )


def _as_written(level: float) -> Fraction:
    """0.9 as nine tenths: its binary value is a little more, and would ask for one row too many."""
    return Fraction(str(level))


def _extremes(count: int, scores: int) -> int:
    return (count + 1) // (scores + 1)


def _ranked(scores: Floats, weights: Floats) -> Floats:
    """The weighted quantiles at 1/n, 2/n, … 1. With equal weights these are the sorted scores."""
    order = np.argsort(scores)
    ranks = np.cumsum(weights[order]) * (len(weights) / weights.sum())
    return scores[order[np.searchsorted(ranks, np.arange(1, len(scores) + 1) - 1e-6)]]
