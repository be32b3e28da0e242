"""What the rest of the package may ask of a family of kernels."""

from dataclasses import dataclass, fields
from enum import IntEnum
from typing import ClassVar, NamedTuple

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics.kernels.measures import Measure


class Shape(IntEnum):
    """The formulas of a measure s that formulas.h compiles, with two parameters a and b."""

    POWER = 0  # (s + a)^b, for a whole b of at least 1
    DECAY = 1  # exp(−s)
    MATERN = 2  # (1 + a r + b r²) exp(−r), with r = √s


class Formula(NamedTuple):
    shape: Shape
    a: float = 0.0
    b: float = 0.0


PLAIN = Formula(Shape.POWER, 0, 1)


@dataclass(frozen=True)
class Family:
    """A formula of one `measure` between two rows. A subclass's fields are its parameters, with their defaults.

    A subclass either names a compiled `formula`, or computes its own in `apply`.
    """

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
        """What the measure is multiplied by before the formula gets it."""
        return self.parameters.get("gamma", 1.0) ** self.gamma_power

    @property
    def semidefinite(self) -> bool:
        """Whether every matrix is sure to have no negative eigenvalue."""
        return True

    @property
    def cusped(self) -> bool:
        """Whether the value falls in step with the distance itself, near 0, and not with its square."""
        return False

    @property
    def formula(self) -> Formula | None:
        return None

    def apply(self, values: Floats, row_norms: Floats, point_norms: Floats) -> None:
        """From the measure to the kernel's values, in place. The norms broadcast."""
        raise NotImplementedError

    def diagonal(self, norms: Floats) -> Floats:
        """k(x, x), from what the measure gives for a row with itself."""
        if self.by_distance:
            return np.ones_like(norms)
        if (formula := self.formula) and formula.shape == Shape.POWER:
            return (norms + formula.a) ** formula.b
        values = norms.copy()
        self.apply(values, norms, norms)
        return values


@dataclass(frozen=True)
class Exponential(Family):
    """exp(−γ · distance)"""

    by_distance = True
    gamma: float = 1.0

    @property
    def formula(self) -> Formula:
        return Formula(Shape.DECAY)
