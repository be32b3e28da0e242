"""The families whose value falls with a distance."""

from dataclasses import dataclass

from ridgeserve.numerics.kernels.families.base import Exponential, Family, Formula, Shape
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

    @property
    def formula(self) -> Formula:
        return Formula(Shape.MATERN, float(self.nu > 1), (self.nu > 2) / 3)
