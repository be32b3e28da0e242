"""Kernels over time, and the function that a sum of them fits to one series.

Times are counted in steps. The terms that never return to a mean are written as minus their variogram, which is a
kernel wherever the intercept is free (Σ α = 0), and does not depend on where time starts.
"""

from collections.abc import Callable
from typing import Annotated, Literal, NamedTuple

import msgspec
import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.numerics.kernels.kernel import Kernel, named_term

Shape = Literal["noise", "recent", "level", "slope", "drift", "season", "cycle", "constant"]
_Steps = Annotated[float, msgspec.Meta(ge=1e-3, le=1e12)]


class Points(NamedTuple):
    """Times, and the columns known ahead as rows × features. `levels` is as in `Kernel`."""

    steps: Floats
    features: Floats
    levels: tuple[int, ...]

    def take(self, rows: slice | Indices) -> "Points":
        return Points(self.steps[rows], self.features[rows], self.levels)

    def times_alone(self) -> "Points":
        return Points(self.steps, self.features[:, :0], ())


class TimeTerm(msgspec.Struct, frozen=True, omit_defaults=True):
    """A `shape` in the lag between two times, multiplied by a kernel of the `features` if it names any.

    `memory` is the lag at which all but 1/e is forgotten. `width` is that of a season's narrowest peak.
    """

    shape: Shape
    memory: _Steps = 1e12
    period: _Steps = 1.0
    width: _Steps = 1.0
    features: tuple[int, ...] = ()
    family: Literal["linear", "rbf"] = "linear"

    def __call__(self, rows: Points, points: Points) -> Floats:
        lags = np.abs(rows.steps[:, None] - points.steps)
        longest = lags.max(initial=0)
        if longest < lags.size / 4 and not (rows.steps % 1).any() and not (points.steps % 1).any():
            values = _SHAPES[self.shape](self, np.arange(longest + 1))[lags.astype(np.intp)]
        else:
            values = _SHAPES[self.shape](self, lags)
        if self.features:
            chosen, share = list(self.features), 1 / len(self.features)
            term = named_term(self.family, share / 2)
            kernel = Kernel((term,), tuple(points.levels[feature] for feature in chosen))
            values *= Gram(kernel, points.features[:, chosen]).block(rows.features[:, chosen])
        return values


def _fading(term: TimeTerm, lags: Floats) -> Floats:
    """Held above e⁻⁴⁰, as subnormal numbers would slow everything down."""
    return np.exp(-np.minimum(lags / term.memory, 40))


def _season(term: TimeTerm, lags: Floats) -> Floats:
    apart = term.period / np.pi * np.sin(np.pi * lags / term.period) / term.width
    return np.exp(-np.minimum(apart**2 / 2, 40)) * _fading(term, lags)


_SHAPES: dict[Shape, Callable[[TimeTerm, Floats], Floats]] = {
    "noise": lambda term, lags: (lags == 0).astype(np.float64),
    # A departure that dies away: an autoregression of order 1.
    "recent": _fading,
    # A random walk.
    "level": lambda term, lags: -lags / 2,
    # A damped trend: the integral of a slope that is itself such an autoregression.
    "slope": lambda term, lags: -(term.memory**2) * (lags / term.memory + np.expm1(-lags / term.memory)),
    # A straight line.
    "drift": lambda term, lags: -(lags**2) / 2,
    "season": _season,
    # Swings of roughly one length, which keep no phase for long.
    "cycle": lambda term, lags: np.cos(2 * np.pi * lags / term.period) * _fading(term, lags),
    "constant": lambda term, lags: np.ones_like(lags),
}
