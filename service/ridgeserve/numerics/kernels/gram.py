"""A kernel bound to points: its matrix and its products, computed in tiles that stay in cache."""

from collections.abc import Iterator

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics.kernels.kernel import Kernel, Term
from ridgeserve.numerics.kernels.measures import Side
from ridgeserve.numerics.parallel import thread_map

TILE_VALUES = 65_536
TILE_ROWS = 64
# Rows are handed to threads in bands of about this many kernel values, and at most this many rows.
BAND_VALUES = 2_000_000
BAND_ROWS = 8_192
# Finding out how many threads there are takes about as long as a band does.
BANDS_WORTH_THREADS = 8

# Overflow is left to show as ∞ or NaN in the result, which callers check.
_quietly = np.errstate(over="ignore", invalid="ignore")


class BoundTerm:
    """One term bound to points. Values leave out `term.weight`, which is cheaper to apply after a sum."""

    def __init__(self, term: Term, levels: tuple[int, ...], points: Floats) -> None:
        self.term, family, points = term, term.family, _warped(term, points)
        scales = np.ones(len(levels)) if term.scales is None else term.scales
        self.measure = family.measure(points, levels, family.factor * scales**family.measure.power)
        self._points = self._with_norms(self.measure.points, points)

    def prepare(self, rows: Floats) -> Side:
        rows = _warped(self.term, rows)
        return self._with_norms(self.measure.prepare(rows), rows)

    def fill(self, out: Floats, rows: Side, columns: slice | None = None) -> None:
        """Write the values between prepared rows and a run of the points into `out`."""
        points = self._points if columns is None else self._points.take(columns)
        self.measure.fill(out, rows, points)
        if self.term.family.cusped:
            self.measure.refine_near_zero(out, rows, points)
        self.term.family.apply(out, rows.direct, points.direct.T)

    def diagonal(self, rows: Floats) -> Floats:
        """k(x, x) for each row."""
        return self.term.family.diagonal(self.measure.with_itself(_warped(self.term, rows)))

    def _with_norms(self, side: Side, rows: Floats) -> Side:
        """An inner product has no use for direct differences, so the norms travel in their place."""
        return side._replace(direct=self.measure.with_itself(rows)[:, None]) if self.term.family.uses_norms else side


def _warped(term: Term, rows: Floats) -> Floats:
    return rows if term.warp is None else term.warp(rows)


class Gram:
    def __init__(self, kernel: Kernel, points: Floats) -> None:
        self.kernel = kernel
        self.points = points
        with np.errstate(over="ignore", invalid="ignore"):
            self._terms = [BoundTerm(term, kernel.levels, points) for term in kernel.terms]
        self._band_rows = min(max(BAND_VALUES // len(points), 8), BAND_ROWS)

    @property
    def rounding(self) -> float:
        """A bound on one value's error, relative to the diagonal."""
        return max(bound.measure.rounding for bound in self._terms)

    @_quietly
    def diagonal(self, rows: Floats) -> Floats:
        """k(x, x) for each row."""
        return np.sum([bound.term.weight * bound.diagonal(rows) for bound in self._terms], axis=0)

    def block(self, rows: Floats, out: Floats | None = None) -> Floats:
        """k(x, z) for every row x and point z."""
        matrix = np.empty((len(rows), len(self.points))) if out is None else out
        thread_map(lambda band: self._write(matrix[band], rows[band], None), self._bands(len(rows)))
        return matrix

    def triangle(self, dtype: type = np.float64) -> Floats:
        """The points' own matrix in Fortran order, for LAPACK. Only the lower triangle is to be read."""
        matrix: Floats = np.zeros((len(self.points),) * 2, dtype)
        thread_map(lambda band: self._write(matrix[band], self.points[band], band.start), self._bands(len(matrix)))
        return matrix.T

    def dot(self, rows: Floats, coefficients: Floats, closest: Floats | None = None) -> Floats:
        """`block(rows) @ coefficients`, in working memory that does not grow with the rows.

        `closest`, if given, is raised to each row's largest value of the first term.
        """
        if len(rows) <= min(BANDS_WORTH_THREADS * self._band_rows, BAND_ROWS):
            return self._dot(rows, coefficients, closest)
        result = np.empty((len(rows), coefficients.shape[1]))

        def compute(band: slice) -> None:
            result[band] = self._dot(rows[band], coefficients, None if closest is None else closest[band])

        thread_map(compute, self._bands(len(rows)))
        return result

    @_quietly
    def _dot(self, rows: Floats, coefficients: Floats, closest: Floats | None) -> Floats:
        result = np.zeros((len(rows), coefficients.shape[1]))
        for bound in self._terms:
            for tile_rows, columns, tile in self._tiles(bound, rows, None):
                result[tile_rows] += bound.term.weight * np.dot(tile, coefficients[columns])
                if closest is not None:
                    np.maximum(closest[tile_rows], tile.max(axis=1), out=closest[tile_rows])
            closest = None
        return result

    @_quietly
    def _write(self, matrix: Floats, rows: Floats, diagonal_at: int | None) -> None:
        for bound in self._terms:
            for tile_rows, columns, tile in self._tiles(bound, rows, diagonal_at):
                if bound.term.weight != 1:
                    tile *= bound.term.weight
                if bound is self._terms[0]:
                    matrix[tile_rows, columns] = tile
                else:
                    matrix[tile_rows, columns] += tile

    def _tiles(self, bound: BoundTerm, rows: Floats, diagonal_at: int | None) -> Iterator[tuple[slice, slice, Floats]]:
        """One term's values, in a buffer that is reused. With `diagonal_at`, only from the diagonal onwards."""
        side, count = bound.prepare(rows), len(self.points)
        if len(rows) * count <= TILE_VALUES:
            tile = np.empty((len(rows), count))
            bound.fill(tile, side)
            yield slice(None), slice(None), tile
            return
        width = min(count, TILE_VALUES // min(len(rows), TILE_ROWS))
        height = TILE_VALUES // width
        buffer = np.empty(height * width + 8)
        buffer = buffer[-buffer.ctypes.data % 64 // 8 :]  # vector instructions are faster on whole cache lines
        for top in range(0, len(rows), height):
            tile_rows = slice(top, min(top + height, len(rows)))
            part = side.take(tile_rows)
            for left in range(0 if diagonal_at is None else diagonal_at + top, count, width):
                columns = slice(left, min(left + width, count))
                shape = (tile_rows.stop - top, columns.stop - left)
                tile = buffer[: shape[0] * shape[1]].reshape(shape)
                bound.fill(tile, part, columns)
                yield tile_rows, columns, tile

    def _bands(self, count: int) -> list[slice]:
        return [slice(top, top + self._band_rows) for top in range(0, count, self._band_rows)]
