"""A kernel that the caller has computed, as in scikit-learn."""

from dataclasses import dataclass

import numpy as np

from ridgeserve.arrays import EPSILON, Floats, Indices
from ridgeserve.numerics.kernels.families.base import Family
from ridgeserve.numerics.kernels.measures import InnerProduct


@dataclass(frozen=True)
class Precomputed(Family):
    """Feature j of a row is its kernel value with training row j. A term's `scales` hold the matrix's diagonal."""

    name = "precomputed"
    measure = InnerProduct
    centered = scaled = False

    @property
    def semidefinite(self) -> bool:
        return False


def nearest_columns(rows: Floats, diagonal: Floats) -> Indices:
    """For a training row that is its own column, or a copy's, as k(x, x) + k(z, z) − 2k(x, z) is least there."""
    return np.array([(diagonal - 2 * row).argmin() for row in rows], np.intp)


class Lookup:
    """Stands in for `Fused`."""

    rounding = EPSILON

    def __init__(self, points: Floats, diagonal: Floats) -> None:
        self._columns = nearest_columns(points, diagonal)

    def fill(self, out: Floats, rows: Floats, diagonal: int = -1) -> None:
        out[...] = rows[:, self._columns]

    @np.errstate(over="ignore", invalid="ignore")
    def dot(self, rows: Floats, coefficients: Floats, closest: Floats | None = None) -> Floats:
        return rows[:, self._columns] @ coefficients
