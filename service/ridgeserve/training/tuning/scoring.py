"""The folds that a plan asks for, and the scores of one kernel on them at several penalties."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.errors import UnusableError
from ridgeserve.model.reports import Scoring
from ridgeserve.model.target import Target
from ridgeserve.numerics.folds import Fold, forward, holdout, kfold
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.parallel import Step
from ridgeserve.numerics.problem import NoSolutionError, Problem, Trial
from ridgeserve.numerics.solvers import Solver
from ridgeserve.settings.plan import Plan
from ridgeserve.training.copies import merge_copies

# How many held-out rows' losses each candidate keeps, to measure how much choosing among them flatters.
KEPT_LOSSES = 2_000


@dataclass(eq=False)
class Score:
    """`figures` are named as in the report. `margin` is a smooth loss that can part equal error rates.

    `predicted` holds the outputs for the scorer's `held_out` rows; it is dropped once the score cannot win.
    """

    penalty: float
    value: float
    margin: float
    figures: dict[str, float]
    losses: Floats
    predicted: Floats | None


class Scorer:
    """`copies` numbers rows that leave-one-out must hold out together."""

    def __init__(
        self, plan: Plan, target: Target, rows: int, folds: list[Fold] | None, copies: Indices | None = None
    ) -> None:
        self.plan, self._losses = plan, partial(target.losses, plan.method)
        self.scoring = cast(Scoring, [*self._losses(np.ones((1, 1)), np.ones((1, 1)))][-1])
        self.held_out = np.arange(rows) if folds is None else np.concatenate([fold.test for fold in folds])
        self.kept = np.linspace(0, len(self.held_out) - 1, min(len(self.held_out), KEPT_LOSSES)).astype(np.intp)
        self._folds, self._copies = folds, copies

    @np.errstate(over="ignore", invalid="ignore")
    def score(self, problem: Problem, kernel: Kernel, penalties: Floats, step: Step) -> list[Score]:
        """In the order given, leaving out the penalties that have no solution."""
        means: dict[str, list[Floats]] = {}
        predictions = []
        try:
            for fold, fitted, predicted in self._trials(problem, kernel, penalties, step):
                for prefix, rows, outputs in (("", fold.test, predicted), ("train_", fold.train, fitted)):
                    shares = problem.weights[rows] / problem.weights[rows].sum()
                    for name, losses in self._losses(problem.targets[rows], outputs).items():
                        means.setdefault(prefix + name, []).append(losses @ shares)
                predictions.append(predicted)
        except NoSolutionError:
            return []
        joined = predictions[0] if len(predictions) == 1 else np.concatenate(predictions, axis=1)
        scores = [
            self._summary(
                problem, float(penalty), joined[index], {name: np.array(means[name])[:, index] for name in means}
            )
            for index, penalty in enumerate(penalties)
        ]
        return [score for score in scores if np.isfinite([score.margin, *score.figures.values()]).all()]

    def _trials(self, problem: Problem, kernel: Kernel, penalties: Floats, step: Step) -> Iterator[Trial]:
        """All the folds together are a step of 1."""
        solver, folds = self.plan.solver_for(kernel, len(problem)).reporting(step), self._folds
        if self.plan.spreads_candidates and folds is not None and len(folds) > 1:
            kept = self.plan.workers.keep(problem)
            calls = [(solver, kept, kernel, penalties, fold) for fold in folds]
            yield from self.plan.workers.map(_one_fold, calls, step)
            return
        for trial in self._own_trials(solver, problem, kernel, penalties):
            step(0.0 if solver.by_blocks else 1 / len(folds or [None]))
            yield trial

    def _own_trials(self, solver: Solver, problem: Problem, kernel: Kernel, penalties: Floats) -> Iterator[Trial]:
        if self._folds is not None or self._copies is None:
            yield from solver.validate(problem, kernel, penalties, self._folds)
            return
        (merged,) = solver.validate(merge_copies(problem, self._copies), kernel, penalties, None)
        everything = Fold(self.held_out, self.held_out)
        yield Trial(everything, merged.fitted[:, self._copies], merged.predicted[:, self._copies])

    def _summary(self, problem: Problem, penalty: float, predicted: Floats, by_fold: dict[str, Floats]) -> Score:
        rows = slice(None) if self._folds is None else self.held_out
        targets, weights = problem.targets[rows], problem.weights[rows]
        losses = self._losses(targets, predicted)[self.scoring]
        figures = {name: float(values.mean()) for name, values in by_fold.items()}
        figures["std_error"] = _standard_error(by_fold[self.scoring], losses, weights)
        margin = 0.0
        if self.scoring == "error_rate":
            margin = float(np.average(np.square(np.maximum(1 - targets * predicted, 0)).mean(axis=1), weights=weights))
        return Score(penalty, figures[self.scoring], margin, figures, losses[self.kept], predicted)


def _one_fold(solver: Solver, problem: Problem, kernel: Kernel, penalties: Floats, fold: Fold) -> Trial:
    (trial,) = solver.validate(problem, kernel, penalties, [fold])
    return trial


def _standard_error(fold_scores: Floats, row_losses: Floats, weights: Floats) -> float:
    """From the spread over folds, or over rows where there is only one trial."""
    values, shares = (row_losses, weights) if len(fold_scores) == 1 else (fold_scores, np.ones(len(fold_scores)))
    shares = shares / shares.sum()
    deviations = shares * (values - shares @ values)
    size = float(np.abs(deviations).max())  # divided out, as squares of squared errors can overflow
    if len(values) == 1 or size == 0:
        return 0.0
    return size * float(np.linalg.norm(deviations / size)) * (len(values) / (len(values) - 1)) ** 0.5


def make_folds(plan: Plan, rows: int, groups: Indices | None, times: Floats | None) -> list[Fold] | None:
    """None means leave-one-out."""
    seed = plan.spec.seed if plan.spec.shuffle and times is None else None
    units, unit_name = np.arange(rows), "rows"
    if groups is not None:
        units, unit_name = groups, "different values of `groups`"
    elif times is not None:
        units, unit_name = np.unique(times, return_inverse=True)[1], "different values of `time`"
    count = int(units.max()) + 1

    if plan.scheme == "loo":
        if rows < 2:
            raise _too_few("`cv: loo` needs 2 rows, and there is 1. Send more rows.")
        return None
    if plan.scheme == "holdout":
        folds = holdout(units, plan.test_size, seed)
        if not len(folds[0].train):
            raise _too_few(
                f"A `test_size` of {plan.test_size:g} leaves none of the {count} {unit_name} to fit on. Lower it, "
                "or send more rows."
            )
        return folds
    needed = plan.folds + (times is not None)
    if count < needed:
        raise _too_few(
            f"{plan.folds} `folds` need {needed} {unit_name}, and there are {count}. Lower `folds`, or send more rows."
        )
    return kfold(units, plan.folds, seed) if times is None else forward(times, plan.folds)


def _too_few(message: str) -> UnusableError:
    return UnusableError("too_few_rows", message)
