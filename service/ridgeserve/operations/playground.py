"""Fits of a few points with the solvers that training uses, small enough to run while a request waits.

The solvers are imported on first use: they load SciPy, which a web worker that only predicts does without.
"""

from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta

from ridgeserve.arrays import Floats
from ridgeserve.errors import UnusableError
from ridgeserve.notes import Note
from ridgeserve.numerics.folds import Fold
from ridgeserve.numerics.kernels.kernel import Kernel, named_term
from ridgeserve.numerics.problem import NoSolutionError, Problem
from ridgeserve.numerics.solvers import Fitter
from ridgeserve.settings.methods import METHODS

MOST_POINTS = 200
CURVE_GRID = np.linspace(-1, 1, 201)
PLANE_GRID = np.linspace(-1, 1, 49)
PENALTIES = np.logspace(-6, 2, 41)
MARGIN_SLACK = 1e-5

_Place = Annotated[float, Meta(ge=-1, le=1)]
_CurvePoint = tuple[_Place, Annotated[float, Meta(ge=-1e6, le=1e6)]]
_SOME = Meta(min_length=3, max_length=MOST_POINTS)


class _Sketch(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    kernel: Literal["linear", "polynomial", "rbf"] = "rbf"
    gamma: Annotated[float, Meta(ge=1e-3, le=1e3)] = 1.0
    degree: Annotated[int, Meta(ge=1, le=12)] = 3

    def kernel_on(self, features: int) -> Kernel:
        return Kernel((named_term(self.kernel, self.gamma, degree=self.degree),), (0,) * features)


class CurveSketch(_Sketch, kw_only=True):
    """Points are [x, y], with x from −1 to 1. Those in `test` are only scored."""

    points: Annotated[list[_CurvePoint], _SOME]
    test: Annotated[list[_CurvePoint], Meta(min_length=1, max_length=MOST_POINTS)]
    penalty: Annotated[float, Meta(ge=0, le=1e6)] | None = msgspec.field(default=None, name="lambda")


class BoundarySketch(_Sketch, kw_only=True):
    """Points are [x₁, x₂, class], with both coordinates from −1 to 1."""

    points: Annotated[list[tuple[_Place, _Place, Literal[-1, 1]]], _SOME]
    penalty: Annotated[float, Meta(ge=1e-3, le=1e6)] = msgspec.field(default=0.1, name="lambda")


class Errors(msgspec.Struct):
    """Mean squared errors at one λ; null where rounding leaves none."""

    penalty: float = msgspec.field(name="lambda")
    train: float | None
    cv: float | None
    test: float | None


class Curve(msgspec.Struct):
    """Along `grid`, `fit` is `intercept` plus the `parts`, one αᵢk(xᵢ, x) a point. `path` has the errors of other λ."""

    grid: list[float]
    fit: list[float]
    std: list[float]
    intercept: float
    alpha: list[float]
    parts: list[list[float]]
    errors: Errors
    path: list[Errors]
    notes: list[Note]


class Boundary(msgspec.Struct):
    """`scores[j][i]` is f at (grid[i], grid[j]). `mistakes` and `support`, where α ≠ 0, are indices of points.

    A method that has no solution gives no scores, and says why in `notes`. One fitted by weights may give no `support`.
    """

    scores: list[list[float]]
    mistakes: list[int]
    support: list[int]
    notes: list[Note]


class Boundaries(msgspec.Struct):
    grid: list[float]
    perceptron: Boundary
    svm: Boundary
    logistic: Boundary


def fit_curve(sketch: CurveSketch) -> Curve:
    from ridgeserve.numerics.solvers.ridge import ExactRidge
    from ridgeserve.numerics.solvers.ridge.posterior import fit_posterior

    problem, kernel, grid = _problem(np.array(sketch.points)), sketch.kernel_on(1), CURVE_GRID[:, None]
    errors = _errors(sketch, PENALTIES if sketch.penalty is None else np.append(PENALTIES, sketch.penalty))
    path = errors[: len(PENALTIES)]
    chosen = errors[-1]
    if sketch.penalty is None:
        chosen = min(path, key=lambda each: np.inf if each.cv is None else each.cv)
    expansion, _, notes, _ = ExactRidge().fit(problem, kernel, chosen.penalty)
    return Curve(
        grid=CURVE_GRID.tolist(),
        fit=expansion(grid)[:, 0].tolist(),
        std=fit_posterior(problem, kernel, chosen.penalty).std(expansion, grid)[:, 0].tolist(),
        intercept=float(expansion.intercept[0]),
        alpha=expansion.alpha[:, 0].tolist(),
        parts=(expansion.alpha * expansion.gram.block(grid).T).tolist(),
        errors=chosen,
        path=path,
        notes=list(notes),
    )


def fit_boundaries(sketch: BoundarySketch) -> Boundaries:
    problem = _problem(np.array(sketch.points, dtype=np.float64))
    if not np.ptp(problem.targets):
        raise UnusableError("one_class", "All the `points` are of one class. Add a point of the other.")
    solvers = {name: METHODS[name]().solvers()[0] for name in ("perceptron", "svm", "logistic")}
    drawn = (_boundary(solver.fit, problem, sketch, name == "svm") for name, solver in solvers.items())
    return Boundaries(PLANE_GRID.tolist(), *drawn)


def _problem(points: Floats) -> Problem:
    return Problem(points[:, :-1].copy(), points[:, -1:].copy(), np.ones(len(points)), intercept=True)


def _errors(sketch: CurveSketch, penalties: Floats) -> list[Errors]:
    from ridgeserve.numerics.solvers.ridge import ExactRidge

    everything, kernel = _problem(np.array(sketch.points + sketch.test)), sketch.kernel_on(1)
    fold = Fold(*np.split(np.arange(len(everything)), [len(sketch.points)]))
    training, test = everything.take(fold.train), everything.take(fold.test)
    (left_out,) = ExactRidge().validate(training, kernel, penalties, None)
    (held_out,) = ExactRidge().validate(everything, kernel, penalties, [fold])
    columns = _mse(held_out.fitted, training), _mse(left_out.predicted, training), _mse(held_out.predicted, test)
    return [Errors(*row) for row in zip(penalties.tolist(), *columns, strict=True)]


@np.errstate(over="ignore", invalid="ignore")
def _mse(outputs: Floats, problem: Problem) -> list[float | None]:
    return [float(mse) if np.isfinite(mse) else None for mse in np.square(outputs - problem.targets).mean(axis=(1, 2))]


def _boundary(fit: Fitter, problem: Problem, sketch: BoundarySketch, has_margin: bool) -> Boundary:
    try:
        expansion, rows, notes, _ = fit(problem, sketch.kernel_on(2), sketch.penalty)
    except NoSolutionError as error:
        return Boundary([], [], [], [Note(error.code, error.message)])
    scores = expansion(np.stack(np.meshgrid(PLANE_GRID, PLANE_GRID), axis=-1).reshape(-1, 2))
    outputs = expansion(problem.features)
    wrong = (outputs > 0) != (problem.targets > 0)
    if rows is None and has_margin:
        # A linear fit keeps weights in place of α, but the margin still tells its support.
        rows = np.flatnonzero(outputs * problem.targets < 1 + MARGIN_SLACK)
    support = [] if rows is None else sorted(rows.tolist())
    return Boundary(scores.reshape(len(PLANE_GRID), -1).tolist(), np.flatnonzero(wrong).tolist(), support, list(notes))
