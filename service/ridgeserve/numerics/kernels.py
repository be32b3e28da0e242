"""Kernels as small frozen values. `Gram` evaluates them."""

from dataclasses import dataclass, replace
from typing import Self

from ridgeserve.arrays import Floats
from ridgeserve.numerics.warp import Warp

# The parameters that each family's formula uses.
PARAMETERS: dict[str, tuple[str, ...]] = {
    "linear": (),  # x·z
    "polynomial": ("gamma", "degree", "coef0"),  # (γ x·z + coef0)^degree
    "sigmoid": ("gamma", "coef0"),  # tanh(γ x·z + coef0)
    "cosine": (),  # x·z / (‖x‖ ‖z‖)
    "rbf": ("gamma",),  # exp(−γ ‖x−z‖²)
    "matern": ("gamma", "nu"),  # p(r) exp(−r), with r = √(2ν) γ ‖x−z‖ and p of degree ν − ½
    "laplacian": ("gamma",),  # exp(−γ ‖x−z‖₁)
    "chi2": ("gamma",),  # exp(−γ Σ (xⱼ−zⱼ)² / (xⱼ+zⱼ))
}
DISTANCE_FAMILIES = frozenset({"rbf", "matern", "laplacian", "chi2"})


@dataclass(frozen=True, eq=False)
class Term:
    """weight · k(s ∘ warp(x), s ∘ warp(z)), where k is the family's formula and s is `scales`."""

    family: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 1.0
    nu: float = 1.5
    weight: float = 1.0
    scales: Floats | None = None
    warp: Warp | None = None

    @property
    def parameters(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in PARAMETERS[self.family]}

    @property
    def by_distance(self) -> bool:
        """Whether the value falls from 1 to 0 as two rows move apart."""
        return self.family in DISTANCE_FAMILIES

    @property
    def semidefinite(self) -> bool:
        """Whether every matrix of this term is sure to have no negative eigenvalue."""
        return self.family != "sigmoid" and (self.family != "polynomial" or self.coef0 >= 0)


@dataclass(frozen=True, eq=False)
class Kernel:
    """A sum of terms.

    `levels` has one entry a feature: 0 for a number, L for a category held as the codes 0 … L−1. A category
    counts as its one-hot encoding without being stored that way, and a negative code is a level of its own.
    """

    terms: tuple[Term, ...]
    levels: tuple[int, ...]

    @property
    def name(self) -> str:
        return " + ".join(term.family for term in self.terms)

    @property
    def semidefinite(self) -> bool:
        return all(term.semidefinite for term in self.terms)

    @property
    def is_plain_linear(self) -> bool:
        first, *others = self.terms
        unchanged = first.scales is None and first.warp is None and first.weight == 1
        return first.family == "linear" and unchanged and not others

    def with_gamma(self, gamma: float) -> Self:
        return replace(self, terms=tuple(replace(term, gamma=gamma) for term in self.terms))
