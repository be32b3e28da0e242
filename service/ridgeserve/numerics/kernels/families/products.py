"""The families that are a function of the inner product."""

from dataclasses import dataclass

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics.kernels.families.base import PLAIN, Family, Formula, Shape
from ridgeserve.numerics.kernels.measures import InnerProduct


@dataclass(frozen=True)
class Linear(Family):
    """x·z"""

    name = "linear"
    measure = InnerProduct
    additive = True

    @property
    def formula(self) -> Formula:
        return PLAIN


@dataclass(frozen=True)
class Polynomial(Family):
    """(γ x·z + coef0)^degree"""

    name = "polynomial"
    measure = InnerProduct
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 1.0

    @property
    def semidefinite(self) -> bool:
        return self.coef0 >= 0

    @property
    def formula(self) -> Formula:
        return Formula(Shape.POWER, self.coef0, self.degree)


@dataclass(frozen=True)
class Sigmoid(Family):
    """tanh(γ x·z + coef0)"""

    name = "sigmoid"
    measure = InnerProduct
    gamma: float = 1.0
    coef0: float = 1.0

    @property
    def semidefinite(self) -> bool:
        return False

    def apply(self, values: Floats, row_norms: Floats, point_norms: Floats) -> None:
        values += self.coef0
        np.tanh(values, out=values)


@dataclass(frozen=True)
class Cosine(Family):
    """x·z / (‖x‖ ‖z‖), and 0 for a row of zeros."""

    name = "cosine"
    measure = InnerProduct
    uses_norms = True

    def apply(self, values: Floats, row_norms: Floats, point_norms: Floats) -> None:
        for squares in (row_norms, point_norms):
            # A norm that overflowed must show as a failure, not as a similarity of 0.
            ones = np.where(np.isinf(squares), np.nan, 1.0)
            values *= np.divide(ones, np.sqrt(squares), out=np.zeros_like(squares), where=squares > 0)
