"""Each feature cut into segments. A length for every segment gives the feature both its scale and its warp."""

from typing import NamedTuple

import numpy as np

from ridgeserve.arrays import Floats, Indices, Mask
from ridgeserve.numerics.warp import Warp

SEGMENTS = 24


class Places(NamedTuple):
    """Rows × numeric features: the flat index of each value's segment, and how far along it the value lies."""

    segments: Indices
    fractions: Floats

    def coordinates(self, lengths: Floats) -> Floats:
        """Where the values lie once the segments have these lengths, features × SEGMENTS."""
        starts = np.cumsum(lengths, axis=1) - lengths
        coordinates = starts.ravel()[self.segments] + self.fractions * lengths.ravel()[self.segments]
        return coordinates - coordinates.mean(axis=0)

    def pull_back(self, gradient: Floats) -> Floats:
        """From a gradient by coordinates to one by lengths."""
        width = gradient.shape[1]
        whole, partial = (
            np.bincount(self.segments.ravel(), values.ravel(), width * SEGMENTS).reshape(width, SEGMENTS)
            for values in (gradient, gradient * self.fractions)
        )
        return whole.sum(axis=1, keepdims=True) - np.cumsum(whole, axis=1) + partial


class Axes:
    """The features in use, numbers first and then categories. None may be constant."""

    def __init__(self, features: Floats, levels: tuple[int, ...], used: Indices, centered: bool) -> None:
        self.levels = levels
        coded = np.array(levels)[used] > 0
        self.numbers, self.categories = used[~coded], used[coded]
        self.used = np.concatenate([self.numbers, self.categories])
        columns = features[:, self.numbers]
        self.deviation = deviations(columns)
        self.center = columns.mean(axis=0) if centered else np.zeros(len(self.numbers))
        # Without an intercept the origin matters, and a linear term must measure from there.
        self.reach = np.hypot(self.deviation, columns.mean(axis=0) - self.center)
        self.knots = [_knots(column) for column in columns.T]
        # Segment lengths that leave a feature as it is, and that turn it into ranks; both standardised.
        self.plain, self.ranked = np.zeros((2, len(self.numbers), SEGMENTS))
        for axis, (knots, column) in enumerate(zip(self.knots, np.sort(columns.T), strict=True)):
            ranks = np.searchsorted(column, knots, "left") + np.searchsorted(column, knots, "right")
            self.plain[axis, : len(knots) - 1] = np.diff(knots) / self.deviation[axis]
            self.ranked[axis, : len(knots) - 1] = np.diff(ranks) / np.interp(column, knots, ranks).std()

    def __len__(self) -> int:
        return len(self.used)

    def place(self, features: Floats) -> Places:
        segments = np.empty((len(features), len(self.numbers)), dtype=np.intp)
        fractions = np.empty(segments.shape)
        for axis, (knots, column) in enumerate(zip(self.knots, features[:, self.numbers].T, strict=True)):
            segment = np.searchsorted(knots[1:-1], column)
            segments[:, axis] = axis * SEGMENTS + segment
            fractions[:, axis] = (column - knots[segment]) / np.diff(knots)[segment]
        return Places(segments, fractions)

    def standardize(self, features: Floats) -> Floats:
        return (features[:, self.numbers] - self.center) / self.reach

    def spread(self, values: Floats) -> Floats:
        """One value an axis to one a feature, with 0 for those not in use."""
        spread = np.zeros(len(self.levels))
        spread[self.used] = values
        return spread

    def warp(self, lengths: Floats, warped: Mask) -> Warp | None:
        """The map that gives the `warped` numeric axes these lengths."""
        if not warped.any():
            return None
        knots, values = [np.empty(0)] * len(self.levels), [np.empty(0)] * len(self.levels)
        for axis in np.flatnonzero(warped):
            feature, own = self.numbers[axis], self.knots[axis]
            knots[feature] = own
            values[feature] = np.append(0.0, np.cumsum(lengths[axis, : len(own) - 1]))
        return Warp(tuple(knots), tuple(values))


def deviations(columns: Floats) -> Floats:
    """Standard deviations whose squares neither overflow nor vanish; exactly 0 for a constant."""
    shifted = columns - columns[0]
    sizes = np.abs(shifted).max(axis=0)
    return sizes * (shifted / np.where(sizes > 0, sizes, 1.0)).std(axis=0)


def _knots(column: Floats) -> Floats:
    """Every value if there are few. Else quantiles, a little denser in the tails, where values lie far apart."""
    distinct = np.unique(column)
    if len(distinct) <= SEGMENTS + 1:
        return distinct
    even = np.linspace(0, 1, SEGMENTS + 1)
    shares = (even + (1 - np.cos(np.pi * even)) / 2) / 2
    return np.unique(np.quantile(np.concatenate([column, distinct]), shares, method="nearest"))
