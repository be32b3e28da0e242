"""Monotone maps that reshape each feature before a kernel sees it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ridgeserve.arrays import Floats, Indices

FEW_ROWS = 16


@dataclass(frozen=True, eq=False)
class Warp:
    """Feature j goes piecewise linearly from `knots[j]` to `values[j]`; with no knots it stays as it is.

    Past the end knots it carries on at its mean slope, so that a row far from the data stays far.
    """

    knots: tuple[Floats, ...]
    values: tuple[Floats, ...]

    def __call__(self, rows: Floats) -> Floats:
        features, ends, starts, levels, slopes = self._pieces
        columns, warped = rows[:, features], rows.copy()
        if len(rows) <= FEW_ROWS:  # a loop over the features would cost a request more than its kernel does
            piece = (columns[:, :, None] < ends).argmax(axis=2)
        else:
            piece = np.empty(columns.shape, np.intp)
            for index, own in enumerate(ends):
                piece[:, index] = own[:-1].searchsorted(columns[:, index], "right")
        piece += np.arange(0, ends.size, ends.shape[1])
        warped[:, features] = levels.take(piece) + slopes.take(piece) * (columns - starts.take(piece))
        return warped

    @cached_property
    def _pieces(self) -> tuple[Indices, Floats, Floats, Floats, Floats]:
        """The features with knots, and for each of their straight pieces: end, start, value there, and slope."""
        features = np.flatnonzero([len(knots) for knots in self.knots])
        tables = np.full((4, len(features), max(map(len, self.knots)) + 1), np.inf)
        for index, feature in enumerate(features):
            knots, values = self.knots[feature], self.values[feature]
            mean = (values[-1] - values[0]) / (knots[-1] - knots[0])
            slopes = [mean, *(np.diff(values) / np.diff(knots)), mean]
            tables[:, index, : len(knots) + 1] = [*knots, np.inf], [knots[0], *knots], [values[0], *values], slopes
        return features, tables[0], tables[1], tables[2], tables[3]
