"""How far the search trusts the targets. It takes their noise to be Gaussian, which that of class indicators is not."""

from typing import NamedTuple

import numpy as np

from ridgeserve.numerics.problem import Problem


class Trust(NamedTuple):
    """`least_noise` is a share of the targets' variance, and `freedom` multiplies the spread of every axis's priors.

    Validation may lower the learnt λ to `least_penalty_share` of it. With `polishes`, a large table's kernel is
    tuned last on its squared leave-one-out error. An even mean of the finalists is let off `even_bonus` of that.
    """

    least_noise: float
    freedom: float
    least_penalty_share: float
    even_bonus: float
    polishes: bool


# A λ far below the one learnt can only look better through rows that are nearly copies of each other.
QUANTITIES = Trust(0.0, 1.0, 1 / 30, 0.0, polishes=True)
# Classes would pass for a noiseless step, and be parted with no margin by warps that follow a few rows.
CLASSES = Trust(0.1, 0.45, 1 / 3, 0.05, polishes=False)


def has_classes(problem: Problem) -> bool:
    return bool((np.abs(problem.targets) == 1).all())
