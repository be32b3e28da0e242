"""Monotone maps that reshape each feature before a kernel sees it."""

from ctypes import c_int64, c_void_p
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics import native

_warp = native.function("warp", None, c_void_p, c_int64, c_void_p, c_int64)


@dataclass(frozen=True, eq=False)
class Warp:
    """Feature j goes piecewise linearly from `knots[j]` to `values[j]`; with no knots it stays as it is.

    Past the end knots it carries on at its mean slope, so that a row far from the data stays far.
    """

    knots: tuple[Floats, ...]
    values: tuple[Floats, ...]

    def __call__(self, rows: Floats) -> Floats:
        columns = np.array(rows.T, np.float64, order="C")
        for feature, pieces in self.pieces.items():
            _warp(native.address(pieces), len(pieces), native.address(columns[feature]), len(rows))
        return columns.T

    @cached_property
    def pieces(self) -> dict[int, Floats]:
        """For each feature with knots, its straight pieces: the start, the value there, and the slope."""
        found = {}
        for feature, (knots, values) in enumerate(zip(self.knots, self.values, strict=True)):
            if len(knots):
                mean = (values[-1] - values[0]) / (knots[-1] - knots[0])
                slopes = [mean, *(np.diff(values) / np.diff(knots)), mean]
                found[feature] = np.column_stack([[knots[0], *knots], [values[0], *values], slopes])
        return found
