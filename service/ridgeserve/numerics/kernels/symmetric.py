"""A kernel matrix kept as one triangle in single precision, for solvers that only multiply by it."""

from ctypes import c_int64, c_void_p
from functools import reduce

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics import native
from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.native import address
from ridgeserve.numerics.parallel import thread_map

PANEL, TILE_ROWS = 512, 4
# Groups of panels are summed apart and then in order, so the result is the same on any number of threads.
PANELS_A_GROUP, MOST_GROUPS = 4, 8
# Smaller values are raised to this, since subnormal numbers would slow every product down.
LEAST_VALUE = np.float32(1e-15)

_product = native.function("panel_product", None, c_void_p, c_int64, c_int64, c_void_p, c_int64, c_int64, c_void_p)


class Symmetric:
    """K = U + Uᵀ, where U is cut into panels of columns that end with half of their diagonal block."""

    def __init__(self, kernel: Kernel, points: Floats) -> None:
        self._size, self._length = len(points), -(-len(points) // PANEL) * PANEL
        heights = [-(-min(left + PANEL, self._size) // TILE_ROWS) * TILE_ROWS for left in range(0, self._size, PANEL)]
        panels = np.split(native.aligned(sum(heights) * PANEL, np.float32).reshape(-1, PANEL), np.cumsum(heights)[:-1])

        def fill(index: int) -> None:
            left, stop, panel = index * PANEL, min((index + 1) * PANEL, self._size), panels[index]
            panel[stop:], panel[:, stop - left :] = 0.0, 0.0
            Gram(kernel, points[left:stop]).block(points[:stop], panel[:stop, : stop - left])
            panel += LEAST_VALUE
            panel[left:] /= 2

        thread_map(fill, range(len(panels)))
        groups = min(-(-len(panels) // PANELS_A_GROUP), MOST_GROUPS)
        self._groups = [list(enumerate(panels))[first::groups] for first in range(groups)]

    def __matmul__(self, columns: Floats) -> Floats:
        lines = self._zeros(columns.shape[1])
        lines[:, : self._size] = columns.T
        lines += LEAST_VALUE * np.abs(lines).max(axis=1, keepdims=True)

        def part(group: list[tuple[int, Floats]]) -> Floats:
            out = self._zeros(len(lines))
            for index, panel in group:
                _product(address(panel), len(panel), index * PANEL, address(lines), *lines.shape, address(out))
            return out

        return reduce(np.add, thread_map(part, self._groups))[:, : self._size].T

    def _zeros(self, count: int) -> Floats:
        # Lines that lie a multiple of the page size apart would evict each other from the cache.
        lines = native.aligned(count * (self._length + 80), np.float32).reshape(count, -1)
        lines.fill(0.0)
        return lines
