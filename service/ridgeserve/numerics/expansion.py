"""What every method ends in: f(x) = Σ αᵢ k(xᵢ, x) + b."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.trees.forest import Forest

# The names of a blend's main term, and of the one that is 0 except at rows that repeat a training row.
LEARNT, REPEATS = "learnt", "repeats"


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

    def scaled(self, factors: Floats | float) -> Self:
        return replace(self, alpha=self.alpha * factors, intercept=self.intercept * factors)


class Member(NamedTuple):
    """One term of a blend. Its weight is already in its α, and its intercept is 0."""

    name: str
    function: Expansion | Forest


@dataclass(frozen=True, eq=False)
class Blend:
    """f as a sum of terms. `main` holds the intercept, and the other kernels have the same points."""

    main: Expansion
    others: tuple[Member, ...] = ()

    @cached_property
    def expansions(self) -> tuple[Expansion, ...]:
        return self.main, *(each.function for each in self.others if isinstance(each.function, Expansion))

    @cached_property
    def forests(self) -> tuple[Forest, ...]:
        return tuple(each.function for each in self.others if isinstance(each.function, Forest))

    def __call__(self, rows: Floats, closest: Floats | None = None) -> Floats:
        """As an expansion's. `closest` is by the main kernel."""
        values = self.main(rows, closest)
        for expansion in self.expansions[1:]:
            values += expansion(rows)
        for forest in self.forests:
            forest(rows, values)
        return values


@np.errstate(over="ignore", invalid="ignore")
def probabilities(scores: Floats) -> Floats:
    """The last axis goes from outputs to classes. A single output is the log-odds of the second class."""
    if scores.shape[-1] == 1:
        scores = np.concatenate([np.zeros_like(scores), scores], axis=-1)
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)
