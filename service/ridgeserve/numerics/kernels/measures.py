"""The pairwise quantity inside a kernel's formula: an inner product or a distance, times a factor.

As much of it as is accurate comes from one matrix product of augmented rows. The rest is added from direct
differences and from comparing category codes.
"""

from typing import NamedTuple

import numpy as np

from ridgeserve.arrays import EPSILON, Floats, Mask
from ridgeserve.numerics.kernels.categories import MOST_EXPANDED_LEVELS, one_hot

# ‖x‖² + ‖z‖² − 2x·z loses about ε‖z‖². Past this squared norm, direct differences take over.
LARGEST_SAFE_NORM = 2e3


class Side(NamedTuple):
    """Rows made ready to be paired: for the matrix product, for direct differences, and as codes."""

    product: Floats
    direct: Floats
    codes: Floats

    def take(self, rows: slice) -> "Side":
        return Side(self.product[rows], self.direct[rows], self.codes[rows])


class Measure:
    """Σⱼ weightⱼ · mⱼ(xⱼ, zⱼ) between any rows and fixed points. Subclasses say what m is for numbers."""

    rounding = EPSILON  # a bound on the absolute error of one value, where values are of order 1
    match = 1.0  # equal codes of a category add this much of its weight
    power = 2  # the measure grows with this power of the features' scales

    def __init__(self, points: Floats, levels: tuple[int, ...], weights: Floats) -> None:
        """Features of weight 0 cost nothing."""
        counts, used, match = np.array(levels), weights != 0, self.match
        numbers = np.flatnonzero(used & (counts == 0))
        self._numbers = slice(None) if len(numbers) == len(levels) else numbers
        self._expanded = np.flatnonzero(used & (counts > 0) & (counts <= MOST_EXPANDED_LEVELS))
        self._compared = np.flatnonzero(used & (counts > MOST_EXPANDED_LEVELS))
        self._expanded_levels = counts[self._expanded]
        self._match_values = match * weights[self._compared]
        self._weights = weights[numbers]
        self._category_total = float(weights[counts > 0].sum())

        product, direct = self._bind(points[:, self._numbers])
        indicators = one_hot(points[:, self._expanded], self._expanded_levels)
        indicators *= np.repeat(match * weights[self._expanded], self._expanded_levels)
        codes = points[:, self._compared]
        self.points = Side(
            np.asfortranarray(np.hstack([product, indicators])),
            np.ascontiguousarray(direct),
            np.asfortranarray(np.where(codes < 0, np.nan, codes)),
        )

    def prepare(self, rows: Floats) -> Side:
        product, direct = self._prepare(rows[:, self._numbers])
        if len(self._expanded):
            product = np.hstack([product, one_hot(rows[:, self._expanded], self._expanded_levels)])
        return Side(product, direct, rows[:, self._compared] if len(self._compared) else rows[:, :0])

    def fill(self, out: Floats, rows: Side, points: Side) -> None:
        self._fill(out, rows, points)
        for column, value in enumerate(self._match_values):
            out += (rows.codes[:, column, None] == points.codes[:, column]) * value

    def with_itself(self, rows: Floats) -> Floats:
        return np.zeros(len(rows))

    def refine_near_zero(self, out: Floats, rows: Side, points: Side) -> None:
        """Recompute the values whose rounding a square root would magnify past about 1e-11."""

    @classmethod
    def sizes(cls, rows: Floats, others: Floats, categories: Mask) -> Floats:
        """How large the measure is between each row and the one beside it in `others`."""
        return np.where(categories, 2.0 * (rows != others), np.abs(rows - others) ** cls.power).sum(axis=1)

    def _fill(self, out: Floats, rows: Side, points: Side) -> None:
        np.matmul(rows.product, points.product.T, out=out)

    def _bind(self, numbers: Floats) -> tuple[Floats, Floats]:
        """The points' numeric features, for the product and for direct differences."""
        raise NotImplementedError

    def _prepare(self, numbers: Floats) -> tuple[Floats, Floats]:
        """The same for rows that will be paired with the points."""
        raise NotImplementedError


class InnerProduct(Measure):
    """Σ weightⱼ xⱼ zⱼ"""

    def with_itself(self, rows: Floats) -> Floats:
        return np.square(rows[:, self._numbers]) @ self._weights + self._category_total

    @classmethod
    def sizes(cls, rows: Floats, others: Floats, categories: Mask) -> Floats:
        return np.where(categories, 1.0, rows**2).sum(axis=1)

    def _bind(self, numbers: Floats) -> tuple[Floats, Floats]:
        return numbers * self._weights, numbers[:, :0]

    def _prepare(self, numbers: Floats) -> tuple[Floats, Floats]:
        return numbers, numbers[:, :0]


class Distance(Measure):
    """−Σ weightⱼ d(xⱼ, zⱼ) from direct differences: negated, ready for `exp`. Unequal codes are 2 apart."""

    metric: str
    match = 2.0
    _scaled = False  # whether `_direct` has applied the weights

    def _bind(self, numbers: Floats) -> tuple[Floats, Floats]:
        self._center = np.median(numbers, axis=0)
        return np.full((len(numbers), 1), -2 * self._category_total), self._direct(numbers)

    def _prepare(self, numbers: Floats) -> tuple[Floats, Floats]:
        return np.ones((len(numbers), 1)), self._direct(numbers)

    def _fill(self, out: Floats, rows: Side, points: Side) -> None:
        self._distances(out, rows.direct, points.direct)
        if self._category_total:
            np.subtract(rows.product @ points.product.T, out, out=out)
        else:
            np.negative(out, out=out)

    def _direct(self, numbers: Floats) -> Floats:
        return numbers

    def _distances(self, out: Floats, rows: Floats, points: Floats) -> None:
        # Imported here, so that a process that serves only other kernels never loads SciPy.
        from scipy.spatial.distance import cdist

        cdist(rows, points, self.metric, out=out, w=None if self._scaled else self._weights)


class Manhattan(Distance):
    """−Σ weightⱼ |xⱼ − zⱼ|"""

    metric, power = "cityblock", 1

    def _bind(self, numbers: Floats) -> tuple[Floats, Floats]:
        # Scaling ahead is faster, but rounds each coordinate: too coarse for clusters far from each other.
        self._scaled = bool(np.ptp(numbers, axis=0) @ self._weights <= LARGEST_SAFE_NORM)
        self.rounding = EPSILON * (LARGEST_SAFE_NORM if self._scaled else 1) ** 0.5
        return super()._bind(numbers)

    def _direct(self, numbers: Floats) -> Floats:
        return (numbers - self._center) * self._weights if self._scaled else numbers


class ChiSquared(Distance):
    """−Σ weightⱼ (xⱼ − zⱼ)² / (xⱼ + zⱼ), for features that are not negative."""

    power = 1

    @classmethod
    def sizes(cls, rows: Floats, others: Floats, categories: Mask) -> Floats:
        numbers = np.nan_to_num(np.square(rows - others) / np.abs(rows + others))
        return np.where(categories, 2.0 * (rows != others), numbers).sum(axis=1)

    def _distances(self, out: Floats, rows: Floats, points: Floats) -> None:
        out.fill(0.0)
        for weight, x, z in zip(self._weights, rows.T, points.T, strict=True):
            total, difference = x[:, None] + z, x[:, None] - z
            out += weight * difference * np.divide(difference, total, out=np.zeros_like(out), where=total > 0)


class SquaredEuclidean(Distance):
    """−Σ weightⱼ (xⱼ − zⱼ)², by one matrix product where that is accurate."""

    metric = "sqeuclidean"

    def _bind(self, numbers: Floats) -> tuple[Floats, Floats]:
        direct_form = super()._bind(numbers)
        self._roots = np.sqrt(self._weights)
        scaled = (numbers - self._center) * self._roots
        norms = np.einsum("ij,ij->i", scaled, scaled) + 2 * self._category_total
        self._by_product = bool(norms.max() <= LARGEST_SAFE_NORM)
        self.rounding = 2 * EPSILON * (1 + (norms.max() if self._by_product else 2 * self._category_total))
        if not self._by_product:
            return direct_form
        return np.column_stack([2 * scaled, np.full(len(norms), -1.0), -norms]), numbers

    def _prepare(self, numbers: Floats) -> tuple[Floats, Floats]:
        if not self._by_product:
            return super()._prepare(numbers)
        product = np.empty((len(numbers), numbers.shape[1] + 2))
        scaled = np.multiply(numbers - self._center, self._roots, out=product[:, :-2])
        product[:, -2] = np.vecdot(scaled, scaled)
        product[:, -1] = 1.0
        return product, numbers

    def _fill(self, out: Floats, rows: Side, points: Side) -> None:
        if self._by_product:
            np.matmul(rows.product, points.product.T, out=out)
        else:
            super()._fill(out, rows, points)

    def refine_near_zero(self, out: Floats, rows: Side, points: Side) -> None:
        threshold = -((self.rounding * 5e10) ** 2)
        if not out.max() > threshold:
            return
        row, point = np.divmod(np.flatnonzero(out > threshold), out.shape[1])
        exact = np.square(rows.direct[row] - points.direct[point]) @ self._weights
        if self._category_total:
            first = points.product.shape[1] - self._expanded_levels.sum()
            exact += np.vecdot(1 - rows.product[row, first:], points.product[point, first:])
            exact += (rows.codes[row] != points.codes[point]) @ self._match_values
        out[row, point] = -exact
