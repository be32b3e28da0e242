"""The folds that a plan asks for, and the scores of one kernel on them at several penalties."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ridgeserve.arrays import Floats, Indices, Mask
from ridgeserve.errors import UnusableError
from ridgeserve.model.target import GAINS, Target, as_loss
from ridgeserve.numerics.folds import Fold, forward, holdout, kfold
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.parallel import Step
from ridgeserve.numerics.problem import NoSolutionError, Problem, Trial
from ridgeserve.numerics.solvers import Solver
from ridgeserve.settings.plan import Plan
from ridgeserve.training.blending import Blender
from ridgeserve.training.copies import merge_copies

Validator = Solver | Blender

JACKKNIFE_PARTS = 10


@dataclass(eq=False)
class Score:
    """`figures` are named as in the report. `value` is the one that chooses, as a loss, and `margin` parts ties.

    `predicted` holds the outputs for the scorer's `held_out` rows; it is dropped once the score cannot win.
    """

    penalty: float
    value: float
    margin: float
    figures: dict[str, float]
    predicted: Floats | None


class Scorer:
    """`copies` numbers rows that leave-one-out must hold out together."""

    def __init__(
        self, plan: Plan, target: Target, rows: int, folds: list[Fold] | None, copies: Indices | None = None
    ) -> None:
        self.plan, self.target, self.scoring = plan, target, target.scoring(plan.method)
        self._usual = target.usual_figures(plan.method)
        self._of_training = tuple(dict.fromkeys((*self._usual, self.scoring)))
        self._of_held_out = tuple(dict.fromkeys((*self._of_training, *target.further_figures())))
        self.held_out = np.arange(rows) if folds is None else np.concatenate([fold.test for fold in folds])
        self.folds, self.copies = folds, copies

    @np.errstate(over="ignore", invalid="ignore")
    def score(self, problem: Problem, kernel: Kernel, penalties: Floats, solver: Validator, step: Step) -> list[Score]:
        """In the order given, leaving out the penalties that have no solution."""
        fits: list[list[dict[str, float]]] = [[] for _ in penalties]
        predictions = []
        try:
            for trial in self._trials(solver.reporting(step), problem, kernel, penalties, step):
                for by_fold, figures in zip(fits, self._training_figures(problem, trial), strict=True):
                    by_fold.append(figures)
                predictions.append(trial.predicted)
        except NoSolutionError:
            return []
        joined = predictions[0] if len(predictions) == 1 else np.concatenate(predictions, axis=1)
        scores = [
            self._summary(problem, float(penalty), predicted, by_fold)
            for penalty, predicted, by_fold in zip(penalties, joined, fits, strict=True)
            if all(by_fold)
        ]
        return [score for score in scores if np.isfinite([score.value, score.margin, *score.figures.values()]).all()]

    def _training_figures(self, problem: Problem, trial: Trial) -> Iterator[dict[str, float]]:
        """For each penalty; empty for one that has no solution."""
        (train, test), method = trial.fold, self.plan.method
        targets, weights = problem.targets[train], problem.weights[train]
        for fitted, predicted in zip(trial.fitted, trial.predicted, strict=True):
            if not math.isfinite(np.abs(fitted).sum() + np.abs(predicted).sum()):
                yield {}
                continue
            target = self.target.calibrated(method, problem.targets[test], predicted, problem.weights[test])
            yield target.figures(self._of_training, method, targets, fitted, weights)

    def _trials(
        self, solver: Validator, problem: Problem, kernel: Kernel, penalties: Floats, step: Step
    ) -> Iterator[Trial]:
        """All the folds together are a step of 1."""
        folds = self.folds
        if self.plan.spreads_candidates and isinstance(solver, Solver) and folds is not None and len(folds) > 1:
            kept = self.plan.workers.keep(problem)
            calls = [(solver, kept, kernel, penalties, fold) for fold in folds]
            yield from self.plan.workers.map(_one_fold, calls, step)
            return
        for trial in self._own_trials(solver, problem, kernel, penalties):
            step(0.0 if solver.by_blocks else 1 / len(folds or [None]))
            yield trial

    def _own_trials(self, solver: Validator, problem: Problem, kernel: Kernel, penalties: Floats) -> Iterator[Trial]:
        if self.folds is not None or self.copies is None:
            yield from solver.validate(problem, kernel, penalties, self.folds)
            return
        (merged,) = solver.validate(merge_copies(problem, self.copies), kernel, penalties, None)
        everything = Fold(self.held_out, self.held_out)
        yield Trial(everything, merged.fitted[:, self.copies], merged.predicted[:, self.copies])

    def _summary(self, problem: Problem, penalty: float, predicted: Floats, fits: list[dict[str, float]]) -> Score:
        rows, method = slice(None) if self.folds is None else self.held_out, self.plan.method
        targets, weights = problem.targets[rows], problem.weights[rows]
        target = self.target.calibrated(method, targets, predicted, weights)

        def measure(part: slice | Mask, names: Sequence[str] = self._of_held_out) -> dict[str, float]:
            return target.figures(names, method, targets[part], predicted[part], weights[part])

        edges = np.cumsum([0, *(len(fold.test) for fold in self.folds)]) if self.folds else [0, len(targets)]
        by_fold = _by_name([measure(slice(*ends)) for ends in pairwise(edges)])
        # A fold without one of the classes has no AUC, but all the held-out rows together may.
        if gaps := [name for name, values in by_fold.items() if np.isnan(values).any()]:
            by_fold |= _by_name([measure(slice(None), gaps)])
        if np.isnan(by_fold[self.scoring]).any() and self.scoring in GAINS:
            raise _too_few(
                f"`metric: {self.scoring}` needs both classes among the held-out rows. Choose another `cv` or "
                "`metric`, or send more rows of the rarer class."
            )
        by_fold |= {f"train_{name}": values[~np.isnan(values)] for name, values in _by_name(fits).items()}
        figures = {name: float(each.mean()) for name, each in by_fold.items() if not np.isnan(each).all()}
        losses, chosen = target.losses(method, targets, predicted), by_fold[self.scoring]
        if len(chosen) > 1:
            figures["std_error"] = _standard_error(chosen, np.ones(len(chosen)))
        elif self.scoring in losses:
            figures["std_error"] = _standard_error(losses[self.scoring], weights)
        else:
            figures["std_error"] = _jackknife(lambda part: measure(part, [self.scoring])[self.scoring], len(targets))
        value = as_loss(self.scoring, float(chosen.mean()))
        return Score(penalty, value, target.margin(targets, predicted, weights), figures, predicted)


def _by_name(figures: list[dict[str, float]]) -> dict[str, Floats]:
    return {name: np.array([each[name] for each in figures]) for name in figures[0]}


def _jackknife(figure: Callable[[Mask], float], rows: int) -> float:
    """The standard error of a figure that is no mean over rows, from leaving out each of a few parts of them."""
    parts = np.arange(rows) % JACKKNIFE_PARTS
    values = np.array([figure(parts != part) for part in range(min(rows, JACKKNIFE_PARTS)) if rows > 1])
    values = values[~np.isnan(values)]
    return _standard_error(values, np.ones(len(values))) * (len(values) - 1) if len(values) else 0.0


def _one_fold(solver: Solver, problem: Problem, kernel: Kernel, penalties: Floats, fold: Fold) -> Trial:
    (trial,) = solver.validate(problem, kernel, penalties, [fold])
    return trial


def _standard_error(values: Floats, weights: Floats) -> float:
    """Of the mean over folds, or over rows where there is only one trial."""
    shares = weights / weights.sum()
    deviations = shares * (values - shares @ values)
    size = float(np.abs(deviations).max())  # divided out, as squares of squared errors can overflow
    if len(values) == 1 or size == 0:
        return 0.0
    return size * float(np.linalg.norm(deviations / size)) * (len(values) / (len(values) - 1)) ** 0.5


def make_folds(
    plan: Plan, rows: int, groups: Indices | None, times: Floats | None, classes: Indices | None
) -> list[Fold] | None:
    """None means leave-one-out. Folds spread `classes` evenly."""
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
    return kfold(units, plan.folds, seed, classes) if times is None else forward(times, plan.folds)


def _too_few(message: str) -> UnusableError:
    return UnusableError("too_few_rows", message)
