"""What every method ends in: f(x) = Σ αᵢ k(xᵢ, x) + b."""

from dataclasses import dataclass
from functools import cached_property

from ridgeserve.arrays import Floats
from ridgeserve.numerics.gram import Gram
from ridgeserve.numerics.kernels import Kernel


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

    def __call__(self, rows: Floats, closest: Floats | None = None) -> Floats:
        """rows × outputs. An overflow shows as ∞ or NaN. For `closest`, see `Gram.dot`."""
        return self.gram.dot(rows, self.alpha, closest) + self.intercept
