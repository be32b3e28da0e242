"""Ridge with the linear kernel, solved for the weights in time linear in the rows.

It equals the dual solution, but stays accurate far from the origin, where even the exact α does not survive
rounding. The expansion's points are the unit vectors and its α the weights.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics.expansion import Expansion
from ridgeserve.numerics.folds import Fold
from ridgeserve.numerics.kernels.categories import expand_categories, unit_vectors
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.problem import Fit, Problem, Trial, least_norm_note, overflow_error
from ridgeserve.numerics.solvers import Solver, Workload
from ridgeserve.numerics.solvers.design import Design, design_bytes

# A linear model of more values than this keeps its weights alone, and stays small.
MOST_DUAL_VALUES = 1_000_000

# Past this many expanded features, a fit with fewer rows than that is solved in the dual.
MOST_COLUMNS_BEYOND_ROWS = 4_000

# Closer to a leverage of 1 than this, r/(1 − h) is mostly rounding, and the row is refitted instead.
LEAST_LEVERAGE_GAP = 1e-7


class PrimalRidge(Solver):
    def suits(self, kernel: Kernel, rows: int) -> bool:
        return kernel.is_plain_linear and kernel.width <= max(rows, MOST_COLUMNS_BEYOND_ROWS)

    def is_quadratic(self, kernel: Kernel, rows: int) -> bool:
        return False

    def sweeps_cheaply(self, rows: int, leave_one_out: bool) -> bool:
        return True

    def memory(self, kernel: Kernel, workload: Workload) -> float:
        return design_bytes(kernel, workload.rows)

    @np.errstate(over="ignore", invalid="ignore")
    def fit(self, problem: Problem, kernel: Kernel, penalty: float) -> Fit:
        design = Design(problem, kernel)
        weights = design.coefficients(np.array([penalty]))[0]
        intercept = problem.offset - design.center @ weights
        if not (np.isfinite(weights).all() and np.isfinite(intercept).all()):
            raise overflow_error(kernel)
        undetermined = penalty == 0 and len(design.svd[1]) < design.width
        expansion = Expansion(kernel, unit_vectors(kernel.levels), weights, intercept)
        return Fit(expansion, None, (least_norm_note(penalty),) if undetermined else ())

    def validate(
        self, problem: Problem, kernel: Kernel, penalties: Floats, folds: Sequence[Fold] | None
    ) -> Iterator[Trial]:
        for fold in [None] if folds is None else folds:
            with np.errstate(all="ignore"):
                if fold is None:
                    trial = _leave_one_out(problem, kernel, penalties)
                else:
                    outputs = _outputs(Design(problem.take(fold.train), kernel), penalties, problem.features)
                    trial = Trial(fold, outputs[:, fold.train], outputs[:, fold.test])
            yield trial


def _outputs(design: Design, penalties: Floats, features: Floats) -> Floats:
    weights = design.coefficients(penalties)
    outputs = np.empty((len(penalties), len(features), weights.shape[2]))
    height = design.blocks[0].stop
    for top in range(0, len(features), height):
        block = np.tensordot(weights, design.centered(features[top : top + height]), axes=(1, 1))
        outputs[:, top : top + height] = block.transpose(0, 2, 1) + design.problem.offset
    return outputs


def _leave_one_out(problem: Problem, kernel: Kernel, penalties: Floats) -> Trial:
    """Row i's held-out residual is rᵢ/(1 − hᵢ), where hᵢ is its leverage."""
    design = Design(problem, kernel)
    _, values, right = design.svd
    fitted = _outputs(design, penalties, problem.features)
    rows = np.arange(len(problem))
    inverse = 1 / (values**2 + penalties[:, None])
    if len(values) == len(problem) - problem.intercept:
        # Every row can be interpolated, so r and 1 − h both vanish with λ. Their ratio is the dual αᵢ/Gᵢᵢ.
        roots = np.sqrt(problem.weights)[:, None]
        left = roots * design.centered(problem.features) @ right / values
        alpha = left @ (inverse[:, :, None] * (left.T @ (roots * (problem.targets - problem.offset))))
        residuals = alpha / (inverse @ np.square(left).T)[..., None] / roots
        return Trial(Fold(rows, rows), fitted, problem.targets - residuals)

    predicted = np.empty_like(fitted)
    constant = problem.intercept / problem.weights.sum()
    for block in design.blocks:
        spread = inverse @ np.square(design.centered(problem.features[block]) @ right).T
        gap = 1 - problem.weights[block] * (spread + constant)
        targets = problem.targets[block]
        predicted[:, block] = targets - (targets - fitted[:, block]) / gap[..., None]
        for row in rows[block][gap.min(axis=0) < LEAST_LEVERAGE_GAP]:
            without = Design(problem.take(np.delete(rows, row)), kernel)
            predicted[:, [row]] = _outputs(without, penalties, problem.features[[row]])
    return Trial(Fold(rows, rows), fitted, predicted)


@np.errstate(over="ignore", invalid="ignore")
def dual_form(primal: Expansion, problem: Problem, ridge_penalty: float) -> Expansion | None:
    """Linear weights as a sum over training rows: ridge's own α where λ > 0, else the least-norm α."""
    if len(problem) * len(primal.points) > MOST_DUAL_VALUES:
        return None
    if ridge_penalty > 0:
        alpha = problem.weights[:, None] * (problem.targets - primal(problem.features)) / ridge_penalty
    else:
        columns = expand_categories(problem.features, primal.kernel.levels)
        alpha = np.linalg.lstsq((columns - problem.intercept * columns.mean(axis=0)).T, primal.alpha)[0]
    return Expansion(primal.kernel, problem.features, alpha, primal.intercept) if np.isfinite(alpha).all() else None
