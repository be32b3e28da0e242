"""A piecewise linear loss on a kernel matrix, by a primal-dual active-set method with a proximal term.

At the minimum, each αᵢ is wᵢ/λ times a slope of the loss. Most slopes are held at a limit; the rows of the others,
the free ones, are fitted exactly. A step guesses which rows are free and solves for those alone. Rounding the kink
off over a `width` about the last slopes keeps the guesses steady, and the width shrinks as they settle.
"""

import numpy as np
from scipy.linalg import lapack

from ridgeserve.arrays import EPSILON, Floats, Indices
from ridgeserve.numerics import tiled
from ridgeserve.numerics.solvers.piecewise_linear.kernel_rows import KernelRows
from ridgeserve.numerics.solvers.piecewise_linear.loss import PiecewiseLinearLoss

MOST_STEPS = 250
# In factorisations of all the rows. The interior-point method, which takes over, needs about half as many.
MOST_WORK = 30
# Widths are in units of a typical target.
COLD_WIDTH = 0.3
WARM_WIDTH = 0.1
NARROWING = 0.5
WIDENING = 2.0
# The guess has settled once the rows that change sides are at most this share of the free ones.
SETTLED_SHARE = 0.25
STRICTER = 0.5
# With more rows than this, the first guess comes from a fit to every few rows.
MOST_COLD_ROWS = 600
THINNING = 3


class ActiveSet:
    """Each `solve` starts from the last. Rows of weight 0 take no part, but get their `outputs`."""

    def __init__(self, matrix: KernelRows, loss: PiecewiseLinearLoss, intercept: bool) -> None:
        self.matrix, self.loss, self.has_intercept = matrix, loss, intercept
        self.alpha, self.intercept = np.zeros(len(matrix)), 0.0
        self.outputs = np.zeros(len(matrix))
        self._slopes: Floats | None = None
        self._held, self._held_sums, self._largest_held = np.zeros(len(matrix)), np.zeros(len(matrix)), 0.0

    def solve(self, penalty: float, tolerance: float, exact_sides: bool = False) -> bool:
        """Whether the duality gap came within `tolerance` of the objective. The guesses can go round in circles."""
        loss = self.loss
        narrowest = 100 * EPSILON * float(loss.weights @ self.matrix.diagonal) / penalty
        center, width = self._start(penalty)
        width, share, last_changes = max(width, narrowest), SETTLED_SHARE, np.inf
        sides = self._sides(center, width)
        work = 0.0
        for _ in range(MOST_STEPS):
            work += (np.count_nonzero(sides == 0) / np.count_nonzero(loss.weights)) ** 3
            if work > MOST_WORK or not self._step(sides, center, width, loss.weights / penalty):
                break
            self._slopes = np.clip(self._unclipped(center, width), loss.lower, loss.upper)
            wanted = self._sides(center, width)
            wanted[(wanted * sides < 0) & (loss.weights > 0)] = 0  # a row crosses over by way of being free
            changes = int(np.count_nonzero(wanted != sides))
            if not (exact_sides and changes) and self._gap(penalty, sides) <= tolerance:
                return True
            if changes <= share * np.count_nonzero(sides == 0):
                center, width, last_changes = self._slopes, max(width * NARROWING, narrowest), np.inf
            elif changes >= last_changes:
                width, share, last_changes = width * WIDENING, share * STRICTER, np.inf
            else:
                last_changes = changes
            sides = wanted
        return False

    def adopt(self, alpha: Floats, intercept: float, penalty: float) -> None:
        """Take over a solution from the interior of the limits, where no α is quite 0 but many have no effect."""
        lengths = np.sqrt(self.matrix.diagonal)
        idle = np.abs(alpha) * lengths * lengths.max() <= 1e-8 * self.loss.spread
        self.alpha, self.intercept = np.where(idle, 0.0, alpha), float(intercept)
        self.outputs = self.matrix.product(self.alpha) + intercept
        slopes = np.divide(penalty * self.alpha, self.loss.weights, out=np.zeros(len(alpha)), where=~idle)
        self._slopes = np.clip(slopes, self.loss.lower, self.loss.upper)

    def _start(self, penalty: float) -> tuple[Floats, float]:
        """The first slopes and width, with `outputs` set to match."""
        loss, rows = self.loss, np.flatnonzero(self.loss.weights)
        if self._slopes is not None:
            return self._slopes, WARM_WIDTH * loss.spread
        self.outputs, self.intercept = np.zeros(len(self.matrix)), 0.0
        if len(rows) > MOST_COLD_ROWS:
            sample = np.random.default_rng(0).permutation(rows)[::THINNING]
            weights = np.zeros(len(self.matrix))
            weights[sample] = loss.weights[sample]
            rough = ActiveSet(self.matrix, loss.reweighted(weights), self.has_intercept)
            if rough.solve(penalty, 0.1):
                self.outputs, self.intercept = rough.outputs, rough.intercept
        return np.zeros(len(self.matrix)), COLD_WIDTH * loss.spread

    def _unclipped(self, center: Floats, width: float) -> Floats:
        return center + (self.loss.targets - self.outputs) / width

    def _sides(self, center: Floats, width: float) -> Indices:
        """−1 for a row at its lower slope, 1 at its upper, and 0 if it is free."""
        slopes = self._unclipped(center, width)
        sides = (slopes >= self.loss.upper).astype(np.intp) - (slopes <= self.loss.lower)
        return np.where(self.loss.weights > 0, sides, 1)

    def _step(self, sides: Indices, center: Floats, width: float, scale: Floats) -> bool:
        """Move to the minimum that holds if every row is on the side given. False if rounding prevents that."""
        loss = self.loss
        if not (sides == 0).any():
            sides[self._pivot(center, width, scale)] = 0
        free = np.flatnonzero(sides == 0)
        held = scale * np.where(sides > 0, loss.upper, loss.lower)
        held[free] = 0.0
        self._hold(held)
        block = self.matrix.lower_block(free)
        block[np.diag_indices(len(free))] += width / scale[free]
        factor, failed = tiled.cholesky(block)
        wanted = (loss.targets + width * center - self._held_sums)[free]
        solved, constant = lapack.dpotrs(factor, np.column_stack([wanted, np.ones(len(free))]), lower=True)[0].T
        self.intercept = float((solved.sum() + held.sum()) / constant.sum()) if self.has_intercept else 0.0
        alpha = np.zeros(len(held))
        alpha[free] = solved - self.intercept * constant
        self.alpha, self.outputs = held + alpha, self._held_sums + self.matrix.product(alpha) + self.intercept
        return not failed and bool(np.isfinite(self.outputs).all())

    def _hold(self, held: Floats) -> None:
        """Bring K·held up to date from the rows that changed, unless that would keep the rounding of far larger α."""
        largest = float(np.abs(held).max())
        if largest < self._largest_held / 100:
            self._held_sums, self._largest_held = self.matrix.product(held), largest
        else:
            self._held_sums += self.matrix.product(held - self._held)
        self._held, self._largest_held = held, max(self._largest_held, largest)

    def _pivot(self, center: Floats, width: float, scale: Floats) -> int:
        """With no row free, the one to free: where moving b alone would bring Σα to 0."""
        loss, rows = self.loss, np.flatnonzero(self.loss.weights)
        order = rows[np.argsort(-(self._unclipped(center, width) - (loss.lower + loss.upper) / 2)[rows])]
        totals = scale @ loss.lower + np.cumsum((scale * (loss.upper - loss.lower))[order])
        return int(order[min(int(np.searchsorted(totals, 0.0)), len(order) - 1)])

    def _gap(self, penalty: float, sides: Indices) -> float:
        """Between the objective here and the dual objective at α brought within its limits, relative."""
        loss, residuals = self.loss, self.loss.targets - self.outputs
        alpha = np.clip(self.alpha, loss.lower * loss.weights / penalty, loss.upper * loss.weights / penalty)
        beyond = np.flatnonzero((alpha != self.alpha) & (sides == 0))
        excess = (self.alpha - alpha)[beyond]
        slack = loss.weights * np.maximum(loss.lower * residuals, loss.upper * residuals) - penalty * alpha * residuals
        slack[sides * residuals > 0] = 0.0  # exactly so, where rounding would leave a share of an outlier
        gap = slack.sum() + penalty * excess @ self.matrix.block(beyond) @ excess / 2
        return gap / loss.size(residuals, penalty * float(self.alpha @ (self.outputs - self.intercept)))
