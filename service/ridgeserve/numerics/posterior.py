"""Ridge as a Gaussian process: f has covariance s²k, row i has noise variance s²λ/wᵢ, and b has a flat prior."""

from dataclasses import dataclass

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics.expansion import Expansion
from ridgeserve.numerics.kernels.categories import expand_categories

BLOCK_VALUES = 1_000_000
# The triangular factor is multiplied in strips of this many rows, which skips most of its zeros.
STRIP_ROWS = 256


@dataclass(frozen=True, eq=False)
class Posterior:
    """What `std` needs beside the expansion. `prior_variance` is s², one value an output.

    For the plain linear kernel, `center` is what the features were centred on, the rows of `factor` are the
    eigenvectors of XᵀX, and `shrinkage` is λ/(e + λ) for each. For any other, with LLᵀ = W^½ K W^½ + λI, `factor`
    is L⁻¹W^½ and those two are None. `intercept_variance` is in units of s², and 0 without an intercept.
    """

    prior_variance: Floats
    factor: Floats
    intercept_variance: float
    center: Floats | None = None
    shrinkage: Floats | None = None

    def __post_init__(self) -> None:
        if self.prior_variance.ndim != 1 or (self.prior_variance < 0).any() or self.intercept_variance < 0:
            raise ValueError("`prior_variance` needs one value an output, and no variance may be negative")
        if self.center is None or self.shrinkage is None:
            if self.center is not self.shrinkage or self.factor.shape != self.factor.shape[:1] * 2:
                raise ValueError("`factor` must be square, or come with both `center` and `shrinkage`")
        elif self.center.ndim != 1 or self.factor.shape != (*self.shrinkage.shape, len(self.center)):
            raise ValueError("`factor` needs a row for each `shrinkage` and a column for each `center`")
        if self.factor.ndim != 2:
            raise ValueError("`factor` must be a matrix")

    @property
    def cost(self) -> int:
        """Multiply-adds for one row."""
        return self.factor.size // 2 if self.center is None else 3 * self.factor.size

    def check(self, expansion: Expansion) -> None:
        """Raise ValueError unless this posterior has the shape of one that was fitted with `expansion`."""
        width = expansion.kernel.width
        columns = len(expansion.points) if self.center is None else width
        if self.factor.shape[1] != columns or len(self.prior_variance) != expansion.alpha.shape[1]:
            raise ValueError("the posterior does not match the model's points, features or targets")

    @np.errstate(over="ignore", invalid="ignore")
    def std(self, expansion: Expansion, rows: Floats) -> Floats:
        """The deviation of f(x) + b, rows × outputs. An overflow shows as ∞ or NaN."""
        variance = np.empty(len(rows))
        height = max(BLOCK_VALUES // self.factor.shape[1], 64)
        for top in range(0, len(rows), height):
            variance[top : top + height] = self._variance(expansion, rows[top : top + height])
        return np.sqrt(np.maximum(variance, 0.0))[:, None] * np.sqrt(self.prior_variance)

    def _variance(self, expansion: Expansion, rows: Floats) -> Floats:
        if self.center is None or self.shrinkage is None:
            return self._kernel_variance(expansion, rows)
        centered = expand_categories(rows, expansion.kernel.levels) - self.center
        along = centered @ self.factor.T
        variance = np.square(along) @ self.shrinkage + self.intercept_variance
        if len(self.factor) < len(self.center):
            # Directions that the training rows never took keep their whole prior variance.
            unseen = np.square(centered - along @ self.factor).sum(axis=1)
            variance += np.where(unseen <= 1e-24 * np.vecdot(centered, centered), 0.0, unseen)
        return variance

    def _kernel_variance(self, expansion: Expansion, rows: Floats) -> Floats:
        """k(x, x) − ‖Fk‖² + (1 − F1·Fk)² var(b), with F the factor."""
        similarities = np.vstack([expansion.gram.block(rows), np.ones(len(self.factor))])
        variance, uncovered = expansion.gram.diagonal(rows), np.ones(len(rows))
        for top in range(0, len(self.factor), STRIP_ROWS):
            stop = top + STRIP_ROWS
            products = similarities[:, :stop] @ self.factor[top:stop, :stop].T
            variance -= np.vecdot(products[:-1], products[:-1])
            uncovered -= products[:-1] @ products[-1]
        return variance + self.intercept_variance * np.square(uncovered)


def observations(weights: Floats) -> float:
    """How many observations rows stand for: a weight of 2 is two, and a weight below 1 is a single noisier one."""
    return float(np.maximum(weights, 1.0).sum())
