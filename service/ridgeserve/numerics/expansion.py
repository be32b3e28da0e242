"""What every method ends in: f(x) = Σ αᵢ k(xᵢ, x) + b."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.numerics.kernels.kernel import Kernel


@dataclass(frozen=True, eq=False)
class Expansion:
    """`points` is points × features, `alpha` points × outputs, and `intercept` has one value an output."""

    kernel: Kernel
    points: Floats
    alpha: Floats
    intercept: Floats

    @cached_property
    def gram(self) -> Gram:
        return Gram(self.kernel, self.points)

    @cached_property
    def _alpha_by_output(self) -> Floats:
        return np.asfortranarray(self.alpha)

    def __call__(self, rows: Floats, closest: Floats | None = None) -> Floats:
        """rows × outputs. An overflow shows as ∞ or NaN. For `closest`, see `Gram.dot`."""
        return self.gram.dot(rows, self._alpha_by_output, closest) + self.intercept


@np.errstate(over="ignore", invalid="ignore")
def probabilities(scores: Floats) -> Floats:
    """The last axis goes from outputs to classes. A single output is the log-odds of the second class."""
    if scores.shape[-1] == 1:
        scores = np.concatenate([np.zeros_like(scores), scores], axis=-1)
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)
