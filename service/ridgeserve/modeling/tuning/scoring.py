"""Scoring one kernel at several penalties on fixed folds."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.modeling.outputs import chosen_classes
from ridgeserve.modeling.plan import Plan
from ridgeserve.modeling.reports import Scoring
from ridgeserve.modeling.tuning.copies import merge_copies
from ridgeserve.modeling.tuning.engines import engine_for, method_options
from ridgeserve.numerics.folds import Fold
from ridgeserve.numerics.kernels import Kernel
from ridgeserve.numerics.problem import NoSolutionError, Problem, Trial, Validator
from ridgeserve.numerics.workers import Step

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
        self, plan: Plan, classifies: bool, rows: int, folds: list[Fold] | None, copies: Indices | None = None
    ) -> None:
        self.plan = plan
        self.scoring: Scoring = "error_rate" if classifies else "mse" if plan.method.closed_form else "loss"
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
        engine, folds = engine_for(self.plan, kernel, len(problem), step), self._folds
        if self.plan.spreads_candidates and folds is not None and len(folds) > 1:
            kept = self.plan.workers.keep(problem)
            calls = [(engine.validate, kept, kernel, penalties, fold) for fold in folds]
            yield from self.plan.workers.map(_one_fold, calls, step)
            return
        for trial in self._own_trials(engine.validate, problem, kernel, penalties):
            step(0.0 if engine.by_blocks else 1 / len(folds or [None]))
            yield trial

    def _own_trials(self, validate: Validator, problem: Problem, kernel: Kernel, penalties: Floats) -> Iterator[Trial]:
        if self._folds is not None or self._copies is None:
            yield from validate(problem, kernel, penalties, self._folds)
            return
        (merged,) = validate(merge_copies(problem, self._copies), kernel, penalties, None)
        everything = Fold(self.held_out, self.held_out)
        yield Trial(everything, merged.fitted[:, self._copies], merged.predicted[:, self._copies])

    def _losses(self, targets: Floats, outputs: Floats) -> dict[str, Floats]:
        """Each row's loss, by each measure that is reported."""
        if self.scoring == "error_rate":
            return {"error_rate": (chosen_classes(outputs) != chosen_classes(targets)).astype(np.float64)}
        residuals = targets - outputs
        losses = {"mse": np.einsum("...t,...t->...", residuals, residuals) / targets.shape[1]}
        if self.scoring == "loss":
            quantile = method_options(self.plan)["quantile"]
            losses["loss"] = 2 * np.maximum(quantile * residuals, (quantile - 1) * residuals).mean(axis=-1)
        return losses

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


def _one_fold(validate: Validator, problem: Problem, kernel: Kernel, penalties: Floats, fold: Fold) -> Trial:
    (trial,) = validate(problem, kernel, penalties, [fold])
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
