"""Which solver a plan's method and kernel get."""

from functools import partial
from typing import Any, NamedTuple

from ridgeserve.modeling.plan import Plan
from ridgeserve.numerics.kernels import Kernel
from ridgeserve.numerics.problem import Fitter, Validator
from ridgeserve.numerics.solvers import absolute, logistic, perceptron, primal, ridge, ridge_path, svm
from ridgeserve.numerics.workers import Step, unwatched

# Up to this many rows, one factorisation for a whole grid of λ costs less than walking to the best one.
MOST_ROWS_FOR_GRID = 2_500
MOST_CENTERS_FOR_GRID = 1_000
# Past this many expanded features, a linear fit with fewer rows than that is solved in the dual.
MOST_PRIMAL_COLUMNS = 4_000

ITERATIVE: dict[str, Any] = {"absolute": absolute, "svm": svm, "logistic": logistic, "perceptron": perceptron}


class Engine(NamedTuple):
    """`whole_grid` says that scoring many λ costs little more than scoring one. `by_blocks` is Nyström."""

    fit: Fitter
    validate: Validator
    whole_grid: bool
    by_blocks: bool = False


def method_options(plan: Plan) -> dict[str, Any]:
    """The settings that only the plan's method has, as resolved."""
    spec = plan.spec
    options = {"quantile": spec.quantile or 0.5, "max_epochs": spec.max_epochs or perceptron.DEFAULT_MAX_EPOCHS}
    return {name: value for name, value in options.items() if name in plan.method.settings}


def engine_for(plan: Plan, kernel: Kernel, rows: int, step: Step = unwatched) -> Engine:
    """Only Nyström takes steps of its own: one for each pass over the rows."""
    if not plan.method.closed_form:
        solver, options = ITERATIVE[plan.spec.method], method_options(plan)
        return Engine(partial(solver.fit, **options), partial(solver.validate, **options), whole_grid=False)
    # Centres that are all the rows, or span all the features, give the exact solution: that has cheaper ways.
    nystrom, linear = plan.nystrom, kernel.is_plain_linear
    if nystrom and nystrom.centers < rows and (not linear or nystrom.centers < expanded_width(kernel.levels)):
        whole_grid = nystrom.centers <= MOST_CENTERS_FOR_GRID or plan.scheme == "loo"
        return Engine(partial(nystrom.fit, step=step), partial(nystrom.validate, step=step), whole_grid, by_blocks=True)
    if linear and solves_primal(kernel.levels, rows):
        return Engine(primal.fit, primal.validate, whole_grid=True)
    return Engine(ridge.fit, ridge_path.validate, whole_grid=rows <= MOST_ROWS_FOR_GRID)


def solves_primal(levels: tuple[int, ...], rows: int) -> bool:
    return expanded_width(levels) <= max(rows, MOST_PRIMAL_COLUMNS)


def expanded_width(levels: tuple[int, ...]) -> int:
    return sum(max(count, 1) for count in levels)
