"""One kernel term bound to points: its measure, and the formula applied to that in place."""

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics.kernels import Term
from ridgeserve.numerics.measures import ChiSquared, InnerProduct, Manhattan, Measure, Side, SquaredEuclidean

# exp(−r) is 0 long before this distance; the cap keeps an infinite r from giving ∞ · 0.
FARTHEST_SQUARED = 1e300


class BoundTerm:
    """Values leave out `term.weight`, which is cheaper to apply after a sum."""

    def __init__(self, term: Term, levels: tuple[int, ...], points: Floats) -> None:
        self.term = term
        points = self._warped(points)
        self.measure = _measure(term, levels, points)
        self._points = self.measure.points
        if term.family == "cosine":
            self._inverse_norms = self._inverse_norm(points)

    def prepare(self, rows: Floats) -> Side:
        rows = self._warped(rows)
        side = self.measure.prepare(rows)
        return side._replace(direct=self._inverse_norm(rows)[:, None]) if self.term.family == "cosine" else side

    def fill(self, out: Floats, rows: Side, columns: slice | None = None) -> None:
        """Write the values between prepared rows and a run of the points into `out`."""
        points = self._points if columns is None else self._points.take(columns)
        self.measure.fill(out, rows, points)
        if self.term.family == "cosine":
            out *= rows.direct
            out *= self._inverse_norms[columns or slice(None)]
            return
        if self.term.family == "matern" and self.term.nu == 0.5:
            assert isinstance(self.measure, SquaredEuclidean)
            self.measure.refine_near_zero(out, rows, points)
        self._apply_formula(out)

    def diagonal(self, rows: Floats) -> Floats:
        """k(x, x) for each row."""
        if not isinstance(self.measure, InnerProduct):
            return np.ones(len(rows))
        values = self.measure.squared_norms(self._warped(rows))
        if self.term.family == "cosine":
            return (values > 0).astype(np.float64)
        self._apply_formula(values)
        return values

    def _apply_formula(self, values: Floats) -> None:
        match self.term.family:
            case "rbf" | "laplacian" | "chi2":
                np.exp(values, out=values)
            case "matern":
                _matern(values, self.term.nu)
            case "polynomial":
                values += self.term.coef0
                _power(values, self.term.degree)
            case "sigmoid":
                values += self.term.coef0
                np.tanh(values, out=values)

    def _warped(self, rows: Floats) -> Floats:
        return rows if self.term.warp is None else self.term.warp(rows)

    def _inverse_norm(self, rows: Floats) -> Floats:
        assert isinstance(self.measure, InnerProduct)
        norms = np.sqrt(self.measure.squared_norms(rows))
        # A norm that overflowed must show as a failure, not as a similarity of 0.
        return np.divide(np.where(np.isinf(norms), np.nan, 1.0), norms, out=np.zeros_like(norms), where=norms > 0)


def _measure(term: Term, levels: tuple[int, ...], points: Floats) -> Measure:
    scales = np.ones(len(levels)) if term.scales is None else term.scales
    match term.family:
        case "rbf":
            return SquaredEuclidean(points, levels, term.gamma * scales**2)
        case "matern":
            return SquaredEuclidean(points, levels, 2 * term.nu * (term.gamma * scales) ** 2)
        case "laplacian":
            return Manhattan(points, levels, term.gamma * scales)
        case "chi2":
            return ChiSquared(points, levels, term.gamma * scales)
        case _:
            return InnerProduct(points, levels, term.parameters.get("gamma", 1.0) * scales**2)


def _matern(values: Floats, nu: float) -> None:
    """From −r² to the Matérn value."""
    np.abs(values, out=values)
    np.minimum(values, FARTHEST_SQUARED, out=values)
    minus_r = np.negative(np.sqrt(values, out=values), out=values)
    if nu == 0.5:
        np.exp(minus_r, out=values)
        return
    polynomial = 1 - minus_r if nu == 1.5 else 1 - minus_r * (1 - minus_r / 3)
    np.exp(minus_r, out=values)
    values *= polynomial


def _power(values: Floats, degree: int) -> None:
    """By repeated squaring: `np.power` is many times slower on negative numbers."""
    base = values.copy() if degree.bit_count() > 1 else values
    for bit in f"{degree:b}"[1:]:
        np.square(values, out=values)
        if bit == "1":
            values *= base
