"""One term's matrix on a block of rows, and its derivatives. The values equal those of `numerics`, with γ = 1."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import pdist, squareform

from ridgeserve.training.learning.axes import Axis
from ridgeserve.training.learning.blocks import Block, Matrix
from ridgeserve.training.learning.candidates import LAPLACIAN, LINEAR, SMOOTHNESS, Part

# For a run of parameters, with D the derivative of K by each: the sums of `outer` ∘ D, and the columns D α.
Derivatives = tuple[Matrix, Matrix]

# Beyond this exponent a value is as good as 0, and subnormal numbers would slow everything down.
FARTHEST = 25.0


class Pairs:
    """`values` are a function of `sums`, which add up a distance or a product over the axes; `slopes` is its slope."""

    def __init__(self, part: Part, block: Block, dtype: type) -> None:
        self._part, self._block, self._dtype = part, block, dtype
        self._coordinates = {axis: block.coordinates(part, axis) for axis in part.tuned if not axis.coded}
        self.sums = self._numeric_sums()
        for axis in (axis for axis in part.tuned if axis.coded):
            self.sums += self._category(axis)
        if part.others:
            self.sums += _sums_of_others(part, block) * part.scale**part.power
        self.values, self._slopes = _profile(part.family, self.sums, part.weight)

    def derivatives(self, outer: Matrix, alpha: Matrix) -> Iterator[Derivatives]:
        """In the order of the part's parameters."""
        part = self._part
        yield whole_matrix(self.values, outer, alpha)
        yield whole_matrix(self._slopes * self.sums, outer, alpha, part.power)
        numbers = self._by_signs if part.family == LAPLACIAN else self._by_differences
        by_axis = self._by_products(outer, alpha) if part.family == LINEAR else numbers(outer, alpha)
        for axis in part.tuned:
            if axis.coded:
                yield whole_matrix(self._slopes * self._category(axis), outer, alpha, part.power)
            else:
                yield next(by_axis)

    def _numeric_sums(self) -> Matrix:
        rows = np.array(list(self._coordinates.values())).reshape(-1, len(self._block)).T
        if self._part.family == LINEAR:
            return rows.astype(self._dtype) @ rows.T.astype(self._dtype)
        if self._part.family == LAPLACIAN:
            return squareform(pdist(rows, "cityblock").astype(self._dtype), checks=False)
        norms, ones = np.vecdot(rows, rows)[:, None], np.ones((len(rows), 1))
        squares: Matrix = (np.hstack([-2 * rows, norms, ones]) @ np.hstack([rows, ones, norms]).T).astype(self._dtype)
        np.fill_diagonal(squares, 0)
        return np.abs(squares, out=squares)

    def _category(self, axis: Axis) -> Matrix:
        codes, size = self._block.codes(axis), self._dtype(self._part.scale_of(axis) ** self._part.power)
        return (
            (codes[:, None] == codes) * size if self._part.family == LINEAR else (codes[:, None] != codes) * (2 * size)
        )

    def _moving(self) -> Iterator[tuple[Matrix, Matrix]]:
        """For each tuned number, its coordinates and their derivatives by its parameters."""
        for axis in (axis for axis in self._part.tuned if not axis.coded):
            yield self._coordinates[axis].astype(self._dtype), self._block.shifts(self._part, axis).astype(self._dtype)

    def _by_products(self, outer: Matrix, alpha: Matrix) -> Iterator[Derivatives]:
        for coordinates, shifts in self._moving():
            twice = 2 * self._part.weight * coordinates
            yield twice @ outer @ shifts, shifts * (twice @ alpha)

    def _by_differences(self, outer: Matrix, alpha: Matrix) -> Iterator[Derivatives]:
        """D is 2 · slope · (xᵢ − xⱼ)(sᵢ − sⱼ) for shifts s, which multiplies out into matrix products."""
        coordinates, shifts = zip(*self._moving(), strict=True)
        owners = np.repeat(np.arange(len(shifts)), [own.shape[1] for own in shifts])
        x, s, weighted = np.column_stack(coordinates), np.hstack(shifts), self._slopes * alpha
        inner = outer * self._slopes
        sums = 4 * ((inner.sum(axis=1, keepdims=True) * x - inner @ x)[:, owners] * s).sum(axis=0)
        columns = s * (weighted.sum(axis=1, keepdims=True) * x - weighted @ x)[:, owners]
        columns += weighted @ (x[:, owners] * s) - x[:, owners] * (weighted @ s)
        cuts = np.flatnonzero(np.diff(owners)) + 1
        yield from zip(np.split(sums, cuts), np.split(2 * columns, cuts, axis=1), strict=True)

    def _by_signs(self, outer: Matrix, alpha: Matrix) -> Iterator[Derivatives]:
        """D is slope · sign(xᵢ − xⱼ)(sᵢ − sⱼ) for shifts s."""
        signed = np.empty_like(self._slopes)
        for coordinates, shifts in self._moving():
            ranks = np.unique(coordinates, return_inverse=True)[1].astype(np.int16)
            signs = (ranks[:, None] > ranks).view(np.int8) - (ranks[:, None] < ranks).view(np.int8)
            np.copyto(signed, signs)
            signed *= self._slopes
            sums = signed @ np.column_stack([alpha[:, None] * shifts, alpha])
            yield 2 * np.vecdot(outer, signed) @ shifts, shifts * sums[:, -1:] - sums[:, :-1]


def _sums_of_others(part: Part, block: Block) -> Matrix:
    """At a scale of 1. These never change, so any number of such axes costs no more than one."""
    if (key := (part.family, part.others)) not in block.fixed_sums:
        plain = replace(Part.start(part.family, part.others), typical_scale=1.0)
        block.fixed_sums[key] = Pairs(plain, block, np.float64).sums
    return block.fixed_sums[key]


def whole_matrix(derivative: Matrix, outer: Matrix, alpha: Matrix, factor: float = 1.0) -> Derivatives:
    return factor * np.vecdot(outer, derivative).sum(keepdims=True), factor * (derivative @ alpha)[:, None]


def _profile(family: str, sums: Matrix, weight: float) -> tuple[Matrix, Matrix]:
    """The term's values and slopes. A row never moves from itself, so the diagonal is spared its rounding."""
    if family == LINEAR:
        return weight * sums, np.broadcast_to(sums.dtype.type(weight), sums.shape)
    r = np.sqrt(sums * (2 * SMOOTHNESS[family])) if family in SMOOTHNESS else sums
    values = np.subtract(sums.dtype.type(np.log(weight)), r)
    np.exp(np.maximum(values, float(np.log(weight)) - FARTHEST, out=values), out=values)
    if family == "matern32":
        slopes = -1.5 * values
        r += 1
        values *= r
    elif family == "matern52":
        slopes = (1 + r) * values
        values *= np.square(r, out=r)
        values *= 1 / 3
        values += slopes
        slopes *= -5 / 6
    else:
        slopes = -values
    np.fill_diagonal(slopes, 0)
    return values, slopes
