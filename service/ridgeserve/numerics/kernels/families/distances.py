"""The families whose value falls with a distance."""

from dataclasses import dataclass

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics.kernels.families.base import Exponential, Family, decay
from ridgeserve.numerics.kernels.measures import ChiSquared, Manhattan, SquaredEuclidean


@dataclass(frozen=True)
class RBF(Exponential):
    """exp(−γ ‖x−z‖²)"""

    name = "rbf"
    measure = SquaredEuclidean
    gamma_ratio = 4.0


@dataclass(frozen=True)
class Laplacian(Exponential):
    """exp(−γ ‖x−z‖₁)"""

    name = "laplacian"
    measure = Manhattan

    @property
    def cusped(self) -> bool:
        return True


@dataclass(frozen=True)
class Chi2(Exponential):
    """exp(−γ Σ (xⱼ−zⱼ)² / (xⱼ+zⱼ))"""

    name = "chi2"
    measure = ChiSquared
    centered = signed = False


@dataclass(frozen=True)
class Matern(Family):
    """p(r) exp(−r), with r = √(2ν) γ ‖x−z‖ and p of degree ν − ½."""

    name = "matern"
    measure = SquaredEuclidean
    by_distance = True
    gamma_power = 2
    gamma: float = 1.0
    nu: float = 1.5

    @property
    def factor(self) -> float:
        return 2 * self.nu * self.gamma**2

    @property
    def cusped(self) -> bool:
        return self.nu == 0.5

    def apply(self, values: Floats, row_norms: Floats, point_norms: Floats) -> None:
        np.abs(values, out=values)
        np.minimum(values, 1e300, out=values)  # an infinite r would give ∞ · 0
        minus_r = np.negative(np.sqrt(values, out=values), out=values)
        if self.nu == 0.5:
            np.exp(minus_r, out=values)
            return
        polynomial = 1 - minus_r if self.nu == 1.5 else 1 - minus_r * (1 - minus_r / 3)
        np.exp(minus_r, out=values)
        values *= polynomial

    def profile(self, sums: Floats) -> tuple[Floats, Floats]:
        r = np.sqrt(sums * (2 * self.nu))
        falling = decay(r)
        first = (1 + r) * falling
        return (first, -1.5 * falling) if self.nu == 1.5 else (first + r * r * falling / 3, -5 / 6 * first)
