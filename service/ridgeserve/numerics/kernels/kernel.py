"""Kernels as small frozen values. `Gram` evaluates them."""

from dataclasses import dataclass

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics.kernels.families import named_family
from ridgeserve.numerics.kernels.families.base import Family
from ridgeserve.numerics.kernels.warp import Warp


@dataclass(frozen=True, eq=False)
class Term:
    """weight · k(s ∘ warp(x), s ∘ warp(z)), where k is the family's formula and s is `scales`."""

    family: Family
    weight: float = 1.0
    scales: Floats | None = None
    warp: Warp | None = None

    def warped(self, rows: Floats) -> Floats:
        return rows if self.warp is None else self.warp(rows)

    def feature_weights(self, width: int) -> Floats:
        """What each feature counts for in the family's measure."""
        scales = np.ones(width) if self.scales is None else np.abs(self.scales)
        return self.family.factor * scales**self.family.measure.power

    def norms(self, rows: Floats, levels: tuple[int, ...]) -> Floats:
        """The measure between each row and itself."""
        if self.family.by_distance:
            return np.zeros(len(rows))
        return self.family.measure.with_itself(
            self.warped(rows), self.feature_weights(len(levels)), np.array(levels) > 0
        )


@dataclass(frozen=True, eq=False)
class Kernel:
    """A sum of terms.

    `levels` has one entry a feature: 0 for a number, L for a category held as the codes 0 … L−1. A category
    counts as its one-hot encoding without being stored that way, and a negative code matches no code.
    """

    terms: tuple[Term, ...]
    levels: tuple[int, ...]

    @property
    def name(self) -> str:
        return " + ".join(term.family.name for term in self.terms)

    @property
    def semidefinite(self) -> bool:
        return all(term.family.semidefinite for term in self.terms)

    @property
    def width(self) -> int:
        """The number of features, were categories written one-hot."""
        return sum(max(count, 1) for count in self.levels)

    @property
    def is_plain_linear(self) -> bool:
        first, *others = self.terms
        unchanged = first.scales is None and first.warp is None and first.weight == 1
        return first.family.additive and unchanged and not others


def named_term(
    name: str,
    gamma: float | None = None,
    *,
    weight: float = 1.0,
    scales: Floats | None = None,
    warp: Warp | None = None,
    **parameters: float,
) -> Term:
    """Parameters that the family lacks are ignored."""
    return Term(named_family(name, {"gamma": gamma, **parameters}), weight, scales, warp)
