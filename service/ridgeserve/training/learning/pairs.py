"""One term's matrix on a block of rows, and its derivatives. The values equal those of `numerics`, with γ = 1."""

from collections.abc import Iterator
from ctypes import c_int64, c_void_p
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ridgeserve.numerics import native
from ridgeserve.numerics.kernels.fused import Fused
from ridgeserve.numerics.kernels.kernel import Term
from ridgeserve.numerics.native import address
from ridgeserve.training.learning.axes import Axis
from ridgeserve.training.learning.blocks import Block, Matrix
from ridgeserve.training.learning.candidates import Part

# For a run of parameters, with D the derivative of K by each: the sums of `outer` ∘ D, and the columns D α.
Derivatives = tuple[Matrix, Matrix]

# Beyond this exponent a value is as good as 0, and subnormal numbers would slow everything down.
FARTHEST = 25.0

_SIGNED_SUMS: dict[type, Any] = {
    dtype: native.function(
        f"signed_sums_{dtype.__name__}", None, *[c_int64] * 2, *[c_void_p] * 4, c_int64, *[c_void_p] * 3
    )
    for dtype in (np.float32, np.float64)
}


class Pairs:
    """`values` are a function of `sums`, which add up a distance or a product over the axes; `slopes` is its slope."""

    def __init__(self, part: Part, block: Block, dtype: type) -> None:
        self._part, self._block, self._dtype = part, block, dtype
        self._coordinates = {axis: block.coordinates(part, axis) for axis in part.tuned}
        self.sums: NDArray[Any] = np.zeros((len(block),) * 2, dtype)
        if part.tuned:
            rows = np.column_stack(list(self._coordinates.values()))
            scales = np.array([part.scale_of(axis) if axis.coded else 1.0 for axis in part.tuned])
            term = Term(part.family, scales=scales * part.family.factor ** (-1 / part.power))
            Fused([term], tuple(int(axis.coded) for axis in part.tuned), rows, plain=True).fill(self.sums, rows)
        if part.others:
            self.sums += _sums_of_others(part, block) * part.scale**part.power
        self.values, self._slopes = _profile(part, self.sums)

    def derivatives(self, outer: Matrix, alpha: Matrix) -> Iterator[Derivatives]:
        """In the order of the part's parameters."""
        part = self._part
        inner, weighted = outer * self._slopes, self._slopes * alpha
        yield whole_matrix(self.values, outer, alpha)
        yield part.power * np.array([np.vdot(inner, self.sums)]), part.power * np.vecdot(weighted, self.sums)[:, None]
        by_sign = part.power == 1
        numbers = self._by_products(outer, alpha) if part.family.additive else self._by_differences(inner, weighted)
        for axis in part.tuned:
            if axis.coded:
                yield self._by_codes(axis, inner, weighted)
            else:
                yield self._by_signs(axis, inner, weighted) if by_sign else next(numbers)

    def _moving(self) -> Iterator[tuple[Matrix, Matrix]]:
        """For each tuned number, its coordinates and their derivatives by its parameters."""
        for axis in (axis for axis in self._part.tuned if not axis.coded):
            yield self._coordinates[axis].astype(self._dtype), self._block.shifts(self._part, axis).astype(self._dtype)

    def _by_products(self, outer: Matrix, alpha: Matrix) -> Iterator[Derivatives]:
        """A linear term has no warps, so each axis has one parameter."""
        x, shifts = (np.column_stack(each) for each in zip(*self._moving(), strict=True))
        x *= 2 * self._part.weight
        sums, columns = (outer @ x * shifts).sum(axis=0), shifts * (alpha @ x)
        yield from zip(sums[:, None], columns.T[:, :, None], strict=True)

    def _by_differences(self, inner: Matrix, weighted: Matrix) -> Iterator[Derivatives]:
        """D is 2 · slope · (xᵢ − xⱼ)(sᵢ − sⱼ) for shifts s, which multiplies out into matrix products."""
        coordinates, shifts = zip(*self._moving(), strict=True)
        owners = np.repeat(np.arange(len(shifts)), [own.shape[1] for own in shifts])
        x, s = np.column_stack(coordinates), np.hstack(shifts)
        sums = 4 * ((inner.sum(axis=1, keepdims=True) * x - inner @ x)[:, owners] * s).sum(axis=0)
        columns = s * (weighted.sum(axis=1, keepdims=True) * x - weighted @ x)[:, owners]
        columns += weighted @ (x[:, owners] * s) - x[:, owners] * (weighted @ s)
        cuts = np.flatnonzero(np.diff(owners)) + 1
        yield from zip(np.split(sums, cuts), np.split(2 * columns, cuts, axis=1), strict=True)

    def _by_signs(self, axis: Axis, inner: Matrix, weighted: Matrix) -> Derivatives:
        """D is slope · sign(xᵢ − xⱼ)(sᵢ − sⱼ) for shifts s."""
        shifts: Matrix = self._block.shifts(self._part, axis).astype(self._dtype)
        totals, products = self._signed_sums(axis, inner, weighted, shifts)
        return 2 * totals @ shifts, shifts * products[:, :1] - products[:, 1:]

    def _by_codes(self, axis: Axis, inner: Matrix, weighted: Matrix) -> Derivatives:
        """A distance counts unequal codes, and a product equal ones."""
        part = self._part
        totals, products = self._signed_sums(axis, inner, weighted, inner[:, :0])
        if part.family.additive:
            totals, products = inner.sum(axis=1) - totals, weighted.sum(axis=1, keepdims=True) - products
        size = part.power * part.family.measure.category * part.scale_of(axis) ** part.power
        return size * totals.sum(keepdims=True), size * products

    def _signed_sums(self, axis: Axis, inner: Matrix, weighted: Matrix, columns: Matrix) -> tuple[Matrix, Matrix]:
        """As in pairs.c, for a column of ones and then `columns`."""
        rows, x = len(inner), self._coordinates[axis].astype(inner.dtype)
        lines = np.ones((1 + columns.shape[1], rows), self._dtype)
        lines[1:] = columns.T
        spare, totals, products = np.zeros((4, rows), inner.dtype), np.empty_like(x), np.empty_like(lines)
        given, results = map(address, (x, inner, weighted, lines)), map(address, (spare, totals, products))
        _SIGNED_SUMS[self._dtype](rows, axis.coded, *given, len(lines), *results)
        return totals, products.T


def _sums_of_others(part: Part, block: Block) -> Matrix:
    """At a scale of 1. These never change, so any number of such axes costs no more than one."""
    if (key := (part.family.measure, part.others)) not in block.fixed_sums:
        plain = replace(Part.start(part.family, part.others), typical_scale=1.0)
        block.fixed_sums[key] = Pairs(plain, block, np.float64).sums
    return block.fixed_sums[key]


def whole_matrix(derivative: Matrix, outer: Matrix, alpha: Matrix) -> Derivatives:
    return np.vecdot(outer, derivative).sum(keepdims=True), (derivative @ alpha)[:, None]


def _profile(part: Part, sums: Matrix) -> tuple[Matrix, Matrix]:
    """The term's values and slopes. A row never moves from itself, so the diagonal is spared its rounding."""
    family, level = part.family, float(np.log(part.weight))
    if family.additive:
        return part.weight * sums, np.broadcast_to(sums.dtype.type(part.weight), sums.shape)
    # Matérn's ν is 3/2.
    r = sums if part.power == 1 else np.sqrt(np.abs(sums) * family.factor)
    values = np.subtract(sums.dtype.type(level), r)
    np.exp(np.maximum(values, level - FARTHEST, out=values), out=values)
    if part.power == 1:
        slopes = -values
    else:
        slopes = values * (-family.factor / 2)
        r += 1
        values *= r
    np.fill_diagonal(slopes, 0)
    return values, slopes
