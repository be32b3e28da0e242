"""Gradient boosting of oblivious trees on binned coordinates. Each level takes the best of a few random cuts."""

import ctypes
from ctypes import c_double, c_int, c_int64, c_uint64, c_void_p
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ridgeserve.arrays import Floats
from ridgeserve.numerics import native
from ridgeserve.numerics.native import address
from ridgeserve.numerics.problem import Problem
from ridgeserve.numerics.trees.forest import Coordinates, Forest

MOST_BORDERS = 254
# Random cuts lower the error of a blend more than the best cuts do, and take less time.
CUTS, SHARE_TRIED, MOST_TRIED = 3, 0.5, 32
# A leaf is shrunk as if it had this much more curvature.
RIDGE = 3.0
# Questions are chosen on about this many rows at most. Leaves are fitted to all.
ASKING_ROWS = 25_000

_boost = native.function("boost", c_int, c_void_p, c_int64, c_void_p, c_void_p, c_void_p)


class _State(ctypes.Structure):
    _fields_ = (
        *((name, c_int64) for name in ("rows", "training", "coordinates", "outputs", "logistic", "depth")),
        *((name, c_int64) for name in ("tried", "cuts")),
        *((name, c_double) for name in ("rate", "ridge", "share")),
        *((name, c_void_p) for name in ("bins", "borders", "targets", "weights", "scores", "gains")),
        ("random", c_uint64),
    )


class Binned(NamedTuple):
    """One coordinate: where it may be cut, and how many of those borders lie below each row."""

    borders: Floats
    bins: NDArray[np.uint8]

    @classmethod
    def of(cls, values: Floats) -> "Binned":
        """Borders lie halfway between values, at quantiles if there are many, and never within rounding of one."""
        ordered = np.sort(np.clip(values, -1e300, 1e300))
        typical = np.abs(ordered[[len(ordered) // 20, -1 - len(ordered) // 20]]).max()
        gaps = np.flatnonzero(np.diff(ordered) > 1e-9 * (typical + np.abs(ordered[1:])))
        if len(gaps) > MOST_BORDERS:
            quantiles = np.linspace(0, len(ordered), MOST_BORDERS + 2)[1:-1]
            gaps = np.unique(gaps[np.minimum(gaps.searchsorted(quantiles), len(gaps) - 1)])
        # Off the exact middle, where a new row's round value would often lie, and rounding would pick its side.
        borders = 0.5001 * ordered[gaps] + 0.4999 * ordered[gaps + 1]
        return cls(borders, borders.searchsorted(values).astype(np.uint8))


class Booster:
    """Fits the first `training` rows of a problem, from the scores `start`, and scores the others after each tree."""

    def __init__(
        self,
        problem: Problem,
        training: int,
        coordinates: Coordinates,
        binned: list[Binned],
        start: Floats,
        *,
        logistic: bool,
        depth: int,
        rate: float,
        seed: int,
    ) -> None:
        self.start, self.gains, self.losses = start, np.zeros(len(binned)), np.empty(0)
        self._coordinates, self._borders = coordinates, np.zeros((len(binned), MOST_BORDERS))
        for line, each in zip(self._borders, binned, strict=True):
            line[: len(each.borders)] = each.borders
        self._arrays: list[Any] = [
            np.ascontiguousarray(np.array([each.bins for each in binned]).T),
            np.array([len(each.borders) for each in binned], np.uint8),
            *(np.ascontiguousarray(each, np.float64) for each in (problem.targets, problem.weights)),
            np.tile(start, (len(problem), 1)),
            self.gains,
        ]
        tried = min(max(round(SHARE_TRIED * len(binned)), 1), MOST_TRIED)
        counts = len(problem), training, len(binned), len(start), logistic, depth, tried, CUTS
        self._state = _State(*counts, rate, RIDGE, ASKING_ROWS / training, *map(address, self._arrays), seed)
        self._questions: list[NDArray[np.int32]] = []
        self._leaves: list[Floats] = []

    def grow(self, count: int) -> None:
        depth, losses = self._state.depth, np.empty(count)
        questions, leaves = np.empty((count, depth, 2), np.int32), np.empty((count, 2**depth, len(self.start)))
        if not _boost(ctypes.addressof(self._state), count, *map(address, (questions, leaves, losses))):
            raise MemoryError
        self._questions.append(questions)
        self._leaves.append(leaves)
        self.losses = np.append(self.losses, losses)

    def forest(self, count: int) -> Forest:
        """The first trees, without `start`."""
        asked, cuts = np.moveaxis(np.concatenate(self._questions)[:count].astype(np.intp), 2, 0)
        return Forest(self._coordinates, asked, self._borders[asked, cuts], np.concatenate(self._leaves)[:count])
