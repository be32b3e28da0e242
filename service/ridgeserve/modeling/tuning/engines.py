"""Which solver a plan's method and kernel get, and how much memory it takes."""

from functools import partial
from typing import Any, NamedTuple

from ridgeserve.errors import UnusableError
from ridgeserve.modeling.plan import AUTO, Plan
from ridgeserve.numerics.kernels import Kernel
from ridgeserve.numerics.problem import Fitter, Validator
from ridgeserve.numerics.solvers import absolute, logistic, perceptron, primal, ridge, ridge_path, svm

# Up to this many rows, one factorisation for a whole grid of λ costs less than walking to the best one.
MOST_ROWS_FOR_GRID = 2_500
# Past this many expanded features, a linear fit with fewer rows than that is solved in the dual.
MOST_PRIMAL_COLUMNS = 4_000
EIGENSYSTEM_MATRICES = 4.0
BASE_BYTES = 200 * 2**20

_ITERATIVE: dict[str, Any] = {"absolute": absolute, "svm": svm, "logistic": logistic, "perceptron": perceptron}


class Engine(NamedTuple):
    """`whole_grid` says that scoring many λ costs little more than scoring one."""

    fit: Fitter
    validate: Validator
    whole_grid: bool


def method_options(plan: Plan) -> dict[str, Any]:
    """The settings that only the plan's method has, as resolved."""
    spec = plan.spec
    options = {"quantile": spec.quantile or 0.5, "max_epochs": spec.max_epochs or perceptron.DEFAULT_MAX_EPOCHS}
    return {name: value for name, value in options.items() if name in plan.method.settings}


def engine_for(plan: Plan, kernel: Kernel, rows: int) -> Engine:
    if not plan.method.closed_form:
        solver, options = _ITERATIVE[plan.spec.method], method_options(plan)
        return Engine(partial(solver.fit, **options), partial(solver.validate, **options), whole_grid=False)
    if kernel.is_plain_linear and _solves_primal(kernel.levels, rows):
        return Engine(primal.fit, primal.validate, whole_grid=True)
    return Engine(ridge.fit, ridge_path.validate, whole_grid=rows <= MOST_ROWS_FOR_GRID)


def check_memory(plan: Plan, rows: int, levels: tuple[int, ...], outputs: int, limit: int) -> None:
    """Refuse a fit that would be killed for its memory."""
    needed = _bytes_needed(plan, rows, levels, outputs)
    if needed <= limit:
        return
    fitting = rows
    while fitting > 1 and _bytes_needed(plan, fitting, levels, outputs) > limit:
        fitting = int(fitting * 0.97)
    remedies = [f"train on at most {fitting:,} rows"] if fitting > 1 else []
    if _needs_eigensystem(plan):
        remedies.append("leave `lambda` to be tuned")
    if plan.spec.std:
        remedies.append("leave `std` out")
    if any(shape.name != "linear" for shape in plan.shapes) or not plan.method.closed_form:
        remedies.append("use ridge with `kernel: linear`, whose memory grows only with the rows")
    raise UnusableError(
        "not_enough_memory",
        f"Fitting {rows:,} rows needs about {needed / 2**20:,.0f} MB of memory, and the limit is "
        f"{limit / 2**20:,.0f} MB. Raise the container's memory or `--memory-limit-mb`, or {', or '.join(remedies)}.",
    )


def _bytes_needed(plan: Plan, rows: int, levels: tuple[int, ...], outputs: int) -> float:
    held_out_copies = 0 if plan.scheme == "none" else 5 * len(plan.penalties or range(30))
    linear_in_rows = BASE_BYTES + 8 * rows * (4 * len(levels) + outputs * (4 + held_out_copies))
    if plan.method.closed_form:
        if all(shape.name == "linear" for shape in plan.shapes) and _solves_primal(levels, rows):
            return linear_in_rows + 8 * 15 * _width(levels) * min(rows, _width(levels))
        matrices = EIGENSYSTEM_MATRICES if _needs_eigensystem(plan) else 2.1 if plan.spec.std else 1.05
    else:
        matrices = _ITERATIVE[plan.spec.method].MATRICES
    needed = 8 * matrices * rows**2
    if plan.penalties is None or any(shape.tunes_gamma or shape.name == AUTO for shape in plan.shapes):
        needed = max(needed, 8 * EIGENSYSTEM_MATRICES * min(rows, MOST_ROWS_FOR_GRID) ** 2)
    return linear_in_rows + needed


def _needs_eigensystem(plan: Plan) -> bool:
    penalties = plan.penalties or ()
    many = plan.scheme == "loo" and len(penalties) > ridge_path.MOST_CHOLESKY_FACTORS
    return plan.method.closed_form and (many or 0 in penalties)


def _solves_primal(levels: tuple[int, ...], rows: int) -> bool:
    return _width(levels) <= max(rows, MOST_PRIMAL_COLUMNS)


def _width(levels: tuple[int, ...]) -> int:
    return sum(max(count, 1) for count in levels)
