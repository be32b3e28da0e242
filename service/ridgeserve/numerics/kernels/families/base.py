"""What the rest of the package may ask of a family of kernels."""

from dataclasses import dataclass, fields
from typing import ClassVar

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics.kernels.measures import Measure


@dataclass(frozen=True)
class Family:
    """A formula of one `measure` between two rows. A subclass's fields are its parameters, with their defaults."""

    name: ClassVar[str]
    measure: ClassVar[type[Measure]]
    # Whether the value falls from 1 to 0 as two rows move apart.
    by_distance: ClassVar[bool] = False
    # Whether f is a sum of one amount for each feature, so that it can be solved for those weights.
    additive: ClassVar[bool] = False
    # What `standardize` may do to the features, and whether they may be negative.
    centered: ClassVar[bool] = True
    scaled: ClassVar[bool] = True
    signed: ClassVar[bool] = True
    # Whether `apply` needs the rows' squared norms.
    uses_norms: ClassVar[bool] = False
    # The measure is multiplied by this power of γ, and a tuned γ steps by this ratio.
    gamma_power: ClassVar[int] = 1
    gamma_ratio: ClassVar[float] = 3.0

    @classmethod
    def parameter_names(cls) -> tuple[str, ...]:
        return tuple(field.name for field in fields(cls))

    @property
    def parameters(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in self.parameter_names()}

    @property
    def factor(self) -> float:
        """What the measure is multiplied by before `apply` gets it."""
        return self.parameters.get("gamma", 1.0) ** self.gamma_power

    @property
    def semidefinite(self) -> bool:
        """Whether every matrix is sure to have no negative eigenvalue."""
        return True

    @property
    def cusped(self) -> bool:
        """Whether the value falls in step with the distance itself, near 0, and not with its square."""
        return False

    def apply(self, values: Floats, row_norms: Floats, point_norms: Floats) -> None:
        """From the measure to the kernel's values, in place. Distances come negated; the norms broadcast."""

    def diagonal(self, norms: Floats) -> Floats:
        """k(x, x), from what the measure gives for a row with itself."""
        values = norms.copy()
        self.apply(values, norms, norms)
        return values

    def profile(self, sums: Floats) -> tuple[Floats, Floats]:
        """Values and their derivative by the plain measure, at γ = 1. Only the families that are learnt have it."""
        raise NotImplementedError


@dataclass(frozen=True)
class Exponential(Family):
    """exp(−γ · distance)"""

    by_distance = True
    gamma: float = 1.0

    def apply(self, values: Floats, row_norms: Floats, point_norms: Floats) -> None:
        np.exp(values, out=values)

    def profile(self, sums: Floats) -> tuple[Floats, Floats]:
        values = decay(sums)
        return values, -values


def decay(distances: Floats) -> Floats:
    """exp(−distance), held above e⁻²⁵: that is as good as 0, and subnormal numbers would slow everything down."""
    values = np.negative(distances)
    return np.exp(np.maximum(values, -25.0, out=values), out=values)
