"""The smooth losses that Newton's method minimises. Arrays end in rows × outputs, and rows are not yet weighted."""

from dataclasses import dataclass

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics.expansion import probabilities

# The intercept of a class that no training row has would be −∞. This one makes its probability round to 0.
ABSENT_SCORE = -40.0


@dataclass(frozen=True, eq=False)
class SquaredLoss:
    """½(score − y)², for each output alone. Targets count in multiples of `unit`, which keeps squares in range."""

    unit: Floats
    quadratic = True

    def values(self, scores: Floats, targets: Floats) -> Floats:
        return np.square(self.gradient(scores, targets)) / 2

    def gradient(self, scores: Floats, targets: Floats) -> Floats:
        return scores - targets / self.unit


class LogisticLoss:
    """−log p(y). Targets are positive for the row's class; several outputs share one softmax, and so one value."""

    quadratic, unit = False, 1.0

    def values(self, scores: Floats, targets: Floats) -> Floats:
        if scores.shape[-1] == 1:
            return np.logaddexp(0.0, np.where(targets > 0, -scores, scores))
        right = np.sum(scores * (targets > 0), axis=-1, keepdims=True)
        return np.logaddexp.reduce(scores - right, axis=-1, keepdims=True)

    def gradient(self, scores: Floats, targets: Floats) -> Floats:
        """p − y"""
        chances = probabilities(scores)
        if scores.shape[-1] == 1:
            return np.where(targets > 0, -chances[..., :1], chances[..., 1:])
        # 1 − p as the sum of the other classes keeps its digits when p is close to 1.
        wrong = chances * (targets <= 0)
        return wrong - (targets > 0) * wrong.sum(axis=-1, keepdims=True)

    def curvature(self, chances: Floats) -> Floats:
        """The Hessian's diagonal, where the classes have these probabilities."""
        return chances[..., :1] * chances[..., 1:] if chances.shape[-1] == 2 else chances * (1 - chances)

    def hessian_product(self, chances: Floats, change: Floats) -> Floats:
        if change.shape[-1] == 1:
            return self.curvature(chances) * change
        return chances * (change - np.vecdot(chances, change)[..., None])

    def best_constant(self, targets: Floats, weights: Floats) -> Floats:
        shares = np.average(targets > 0, axis=0, weights=weights)
        logs = np.log(np.maximum([shares, 1 - shares], np.exp(ABSENT_SCORE)))
        return logs[0] - logs[1] if len(shares) == 1 else logs[0]


Loss = SquaredLoss | LogisticLoss
