"""Losses made of two straight lines that meet where the residual is 0: absolute error, pinball and hinge."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ridgeserve.arrays import Floats, Mask


@dataclass(frozen=True, eq=False)
class PiecewiseLinearLoss:
    """Row i costs wᵢ·max(lowerᵢ·r, upperᵢ·r), with r its target less its output and lowerᵢ ≤ 0 ≤ upperᵢ."""

    targets: Floats
    lower: Floats
    upper: Floats
    weights: Floats

    def take(self, rows: Mask) -> Self:
        return type(self)(self.targets[rows], self.lower[rows], self.upper[rows], self.weights[rows])

    def reweighted(self, weights: Floats) -> Self:
        return replace(self, weights=weights)

    def __call__(self, residuals: Floats) -> float:
        return float(self.weights @ np.maximum(self.lower * residuals, self.upper * residuals))

    def centering(self, outputs: Floats) -> float:
        """Where a whole range of intercepts is equally good, the shift to its middle, as a median or libsvm takes."""
        rows = np.flatnonzero(self.weights)
        residuals = (self.targets - outputs)[rows]
        order = np.argsort(residuals)
        rises = np.cumsum((self.weights * (self.upper - self.lower))[rows[order]])
        flat = np.flatnonzero(np.abs(rises[:-1] - self.weights @ self.upper) <= 1e-12 * rises[-1])
        return float(residuals[order[flat[0]]] + residuals[order[flat[-1] + 1]]) / 2 if len(flat) else 0.0

    @cached_property
    def spread(self) -> float:
        """The size of a typical target, whatever the outliers."""
        sizes = np.abs(self.targets[(self.weights > 0) & (self.targets != 0)])
        return float(np.median(sizes)) if len(sizes) else 1.0

    def size(self, residuals: Floats, penalty_term: float) -> float:
        """What a duality gap is compared with: the objective, but neither inflated by outliers nor quite 0."""
        typical = self(np.clip(residuals, -self.spread, self.spread))
        return typical + penalty_term / 2 + 1e-6 * self.spread * float(self.weights.sum())
