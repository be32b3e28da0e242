"""Terms bound to points for fused.c, which computes their weighted sum without leaving the processor's cache."""

from collections.abc import Sequence
from ctypes import c_int, c_int64, c_void_p
from typing import Any

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics import native
from ridgeserve.numerics.kernels.families.base import PLAIN
from ridgeserve.numerics.kernels.kernel import Term
from ridgeserve.numerics.native import address

FEATURE = np.dtype("i8,i8,u8,f8,f8,f8")
TERM = np.dtype("i8,i8,i8,u8,u8,i8,f8,f8,f8")
# Points lie in panels of a size that divides this.
WIDEST_PANEL = 32

_bind = native.function("bind", None, c_void_p, c_void_p)
_fill = native.function("fill", c_int, c_void_p, c_void_p, c_int64, c_void_p, c_int64, c_int64, c_int64)
_dot = native.function("dot", c_int, c_void_p, c_void_p, c_int64, c_void_p, c_int64, c_void_p, c_void_p)


class Fused:
    """With `plain`, each term stands for its measure, before the family's formula. Overflow shows as ∞ or NaN."""

    @np.errstate(over="ignore", invalid="ignore")
    def __init__(self, terms: Sequence[Term], levels: tuple[int, ...], points: Floats, plain: bool = False) -> None:
        self._arguments, self._width, self._count = (terms, levels, points, plain), len(levels), len(points)
        self._kept: list[Any] = []  # what the structures point to
        self.rounding = 0.0
        points = self._checked(points)
        described = np.array([self._describe(term, np.array(levels) > 0, points, plain) for term in terms], TERM)
        self._kernel = self._keep(np.array([len(terms), len(points), len(levels), self._keep(described)], np.uint64))
        _bind(self._kernel, address(points))

    def __reduce__(self) -> tuple[Any, ...]:
        return Fused, self._arguments  # addresses mean nothing in a copy

    def fill(self, out: Floats, rows: Floats, diagonal: int = -1) -> None:
        """Write rows × points in either precision. With `diagonal`, row i may skip the points before diagonal + i."""
        rows = self._checked(rows)
        if out.shape != (len(rows), self._count):
            raise ValueError(f"{out.shape} is not the shape of {len(rows)} rows by {self._count} points")
        if out.dtype not in (np.float32, np.float64) or out.strides[1] != out.itemsize:
            self.fill(values := np.zeros(out.shape), rows, diagonal)
            out[...] = values
            return
        stride, single = out.strides[0] // out.itemsize, out.itemsize == 4
        if not _fill(self._kernel, address(rows), len(rows), out.ctypes.data, stride, single, diagonal):
            raise MemoryError

    def dot(self, rows: Floats, coefficients: Floats, closest: Floats | None = None) -> Floats:
        """As `Gram.dot`. Coefficients in Fortran order are not copied."""
        rows, lines = self._checked(rows), np.ascontiguousarray(coefficients.T, np.float64)
        if lines.shape[1:] != (self._count,):
            raise ValueError(f"coefficients of shape {coefficients.shape} do not fit {self._count} points")
        if closest is not None and (closest.shape != rows.shape[:1] or closest.strides not in ((8,), (0,))):
            raise ValueError("`closest` must be a run of one double for each row")
        out, largest = np.zeros((len(rows), len(lines))), None if closest is None else address(closest)
        if not _dot(self._kernel, address(rows), len(rows), address(out), len(lines), address(lines), largest):
            raise MemoryError
        return out

    def _checked(self, rows: Floats) -> Floats:
        if rows.shape[1:] != (self._width,):
            raise ValueError(f"rows of shape {rows.shape} do not have the kernel's {self._width} features")
        return np.ascontiguousarray(rows, np.float64)

    def _keep(self, array: Any) -> int:
        self._kept.append(array)
        return address(array)

    def _describe(self, term: Term, categories: Any, points: Floats, plain: bool) -> tuple[Any, ...]:
        """Features of weight 0 cost nothing."""
        family, weights = term.family, term.feature_weights(self._width)
        numbers, codes = (np.flatnonzero((weights != 0) & kind) for kind in (~categories, categories))
        plan = family.measure.plan(term.warped(points)[:, numbers], weights[numbers], family.cusped)
        self.rounding = max(self.rounding, plan.rounding)

        features = np.zeros(len(numbers) + len(codes), FEATURE)
        column, pieces, warp, center, scale, weight = (features[name] for name in FEATURE.names or ())
        column[:], weight[:] = np.append(numbers, codes), np.append(weights[numbers], weights[codes])
        center[: len(numbers)], scale[: len(numbers)] = plan.center, plan.scales
        weight[len(numbers) :] *= family.measure.category
        for index, feature in enumerate(numbers.tolist() if term.warp else ()):
            if term.warp and (own := term.warp.pieces.get(feature)) is not None:
                pieces[index], warp[index] = len(own), self._keep(own)

        panels = native.aligned(-(-len(points) // WIDEST_PANEL) * WIDEST_PANEL * (len(features) + 1))
        formula = PLAIN if plain else family.formula
        assert formula is not None
        return plan.pairing, len(numbers), len(codes), self._keep(features), self._keep(panels), *formula, term.weight
