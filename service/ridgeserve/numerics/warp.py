"""Monotone maps that reshape each feature before a kernel sees it."""

from dataclasses import dataclass

import numpy as np

from ridgeserve.arrays import Floats


@dataclass(frozen=True, eq=False)
class Warp:
    """Feature j goes piecewise linearly from `knots[j]` to `values[j]`; with no knots it stays as it is.

    Past the end knots it carries on at its mean slope, so that a row far from the data stays far.
    """

    knots: tuple[Floats, ...]
    values: tuple[Floats, ...]

    def __call__(self, rows: Floats) -> Floats:
        warped = rows.copy()
        for feature, (knots, values) in enumerate(zip(self.knots, self.values, strict=True)):
            if len(knots):
                column = rows[:, feature]
                inside = np.minimum(np.maximum(column, knots[0]), knots[-1])
                slope = (values[-1] - values[0]) / (knots[-1] - knots[0])
                warped[:, feature] = np.interp(inside, knots, values) + slope * (column - inside)
        return warped
