"""A kernel bound to points: its matrix and its products, on as many threads as BLAS may use."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics.kernels.families.precomputed import Lookup, Precomputed, nearest_columns
from ridgeserve.numerics.kernels.fused import Fused
from ridgeserve.numerics.kernels.kernel import Kernel, Term
from ridgeserve.numerics.parallel import thread_map

# What NumPy can work on without leaving the cache.
TILE_VALUES = 65_536
# Rows are handed to threads in bands of about this many kernel values, and at most this many rows.
BAND_VALUES = 2_000_000
BAND_ROWS = 8_192
# Finding out how many threads there are takes about as long as a band does.
BANDS_WORTH_THREADS = 4

# Overflow is left to show as ∞ or NaN in the result, which callers check.
_quietly = np.errstate(over="ignore", invalid="ignore")


class Gram:
    def __init__(self, kernel: Kernel, points: Floats) -> None:
        self.kernel = kernel
        self.points = points
        self._given = kernel.terms[0].scales if isinstance(kernel.terms[0].family, Precomputed) else None
        self._values: Fused | Lookup | _Tiled
        if self._given is not None:
            self._values = Lookup(points, self._given)
        elif all(term.family.formula for term in kernel.terms):
            self._values = Fused(kernel.terms, kernel.levels, points)
        else:
            self._values = _Tiled(kernel, points)
        self._band_rows = min(max(BAND_VALUES // len(points), 8), BAND_ROWS)

    @property
    def rounding(self) -> float:
        """A bound on one value's error, relative to the diagonal."""
        return self._values.rounding

    @_quietly
    def diagonal(self, rows: Floats) -> Floats:
        """k(x, x) for each row."""
        if self._given is not None:
            return self._given[nearest_columns(rows, self._given)]
        terms, levels = self.kernel.terms, self.kernel.levels
        return np.sum([term.weight * term.family.diagonal(term.norms(rows, levels)) for term in terms], axis=0)

    def block(self, rows: Floats, out: Floats | None = None) -> Floats:
        """k(x, z) for every row x and point z. `out` may be in single precision."""
        matrix = np.empty((len(rows), len(self.points))) if out is None else out
        thread_map(lambda band: self._values.fill(matrix[band], rows[band]), self._bands(len(rows)))
        return matrix

    def triangle(self, dtype: type = np.float64) -> Floats:
        """The points' own matrix in Fortran order, for LAPACK. Only the lower triangle is to be read."""
        matrix: Floats = np.zeros((len(self.points),) * 2, dtype)
        thread_map(
            lambda band: self._values.fill(matrix[band], self.points[band], band.start), self._bands(len(matrix))
        )
        return matrix.T

    def dot(self, rows: Floats, coefficients: Floats, closest: Floats | None = None) -> Floats:
        """`block(rows) @ coefficients`, in working memory that does not grow with the rows.

        `closest`, if given, is raised to each row's largest value of the first term.
        """
        if len(rows) <= self._band_rows:
            return self._values.dot(rows, coefficients, closest)
        result, coefficients = np.empty((len(rows), coefficients.shape[1])), np.asfortranarray(coefficients)

        def compute(band: slice) -> None:
            result[band] = self._values.dot(rows[band], coefficients, None if closest is None else closest[band])

        thread_map(compute, self._bands(len(rows)))
        return result

    def _bands(self, count: int) -> list[slice]:
        if count <= min(BANDS_WORTH_THREADS * self._band_rows, BAND_ROWS):
            return [slice(0, count)]
        return [slice(top, top + self._band_rows) for top in range(0, count, self._band_rows)]


class _Tiled:
    """Stands in for `Fused` where a family's formula is not compiled: its `apply` runs on tiles of the measure."""

    @_quietly
    def __init__(self, kernel: Kernel, points: Floats) -> None:
        self._kernel, self._count = kernel, len(points)
        self._fused = [
            Fused([replace(term, weight=1.0)], kernel.levels, points, plain=not term.family.formula)
            for term in kernel.terms
        ]
        self._norms = [self._norms_for(term, points) for term in kernel.terms]
        self.rounding = max(fused.rounding for fused in self._fused)

    @_quietly
    def fill(self, out: Floats, rows: Floats, diagonal: int = -1) -> None:
        for band, values in self._tiles(rows, None):
            first = 0 if diagonal < 0 else diagonal + band.start
            out[band, first:] = values[:, first:]

    @_quietly
    def dot(self, rows: Floats, coefficients: Floats, closest: Floats | None = None) -> Floats:
        result = np.empty((len(rows), coefficients.shape[1]))
        for band, values in self._tiles(rows, closest):
            result[band] = values @ coefficients
        return result

    def _tiles(self, rows: Floats, closest: Floats | None) -> Iterator[tuple[slice, Floats]]:
        height = max(TILE_VALUES // self._count, 8)
        buffers = np.empty((2, min(height, len(rows)), self._count))
        for top in range(0, len(rows), height):
            part = rows[band := slice(top, top + height)]
            total, other = buffers[:, : len(part)]
            for index, term in enumerate(self._kernel.terms):
                self._fused[index].fill(values := other if index else total, part)
                if not term.family.formula:
                    term.family.apply(values, self._norms_for(term, part)[:, None], self._norms[index])
                if closest is not None and not index:
                    np.maximum(closest[band], values.max(axis=1), out=closest[band])
                if term.weight != 1:
                    values *= term.weight
                if index:
                    total += other
            yield band, total

    def _norms_for(self, term: Term, rows: Floats) -> Floats:
        return term.norms(rows, self._kernel.levels) if term.family.uses_norms else np.empty(0)
