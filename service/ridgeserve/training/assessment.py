"""How well a fit predicts rows that it has not seen, and the warnings that follow from that."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np

from ridgeserve.arrays import Floats, Indices, finite
from ridgeserve.model.calibration import Calibration
from ridgeserve.model.intervals import Intervals
from ridgeserve.model.model import Model
from ridgeserve.model.reports import HeldOut, Metrics, ResidualReport, Residuals, WorstRow
from ridgeserve.model.target import Target, chosen_classes
from ridgeserve.notes import Note
from ridgeserve.numerics.folds import Fold, sample_rows
from ridgeserve.numerics.parallel import unwatched
from ridgeserve.numerics.problem import NoSolutionError, Problem
from ridgeserve.training.copies import find_copies
from ridgeserve.training.dataset import Dataset, View, records_of
from ridgeserve.training.leaks import MOST_ROWS as LEAK_ROWS
from ridgeserve.training.leaks import leaking_columns
from ridgeserve.training.tuning.choice import Choice
from ridgeserve.training.tuning.report import cv_report

# Without validation, intervals and probabilities still get leave-one-out residuals from this many rows.
UNVALIDATED_ROWS = 1_000
PLOTTED_ROWS = 1_000
PLOTTED_CLASSES = 100
WORST_ROWS = 10
FEWEST_ROWS_TO_FORECAST = 25
MUCH_WORSE = 1.5


class Unseen(NamedTuple):
    """`predicted` are the outputs for `rows` of fits that did not see them; `corrected` are those made no better than
    new rows' would be, since tuning did see them. `calibrating` leave the choice among candidates out of that, so that
    the winner's settings alone give the same answers.
    """

    rows: Indices
    predicted: Floats
    corrected: Floats
    calibrating: Floats


def assessed(model: Model, choice: Choice, dataset: Dataset) -> Model:
    """The model with its error, warnings, and intervals or probabilities, all from out-of-sample predictions."""
    view, seed, info = dataset.view(choice.winner.shape.family), choice.plan.spec.seed, model.info
    info.notes += _leak_notes(dataset, view, seed)
    unseen = _unseen_predictions(choice, dataset.target, view.problem)
    if unseen is not None:
        model = _calibrated(model, choice, view.problem, unseen)
        model = replace(model, residuals=_describe_residuals(model.target, dataset, view, unseen, seed))
    if choice.validation is None or unseen is None:
        info.notes += choice.notes
    else:
        info.cv = cv_report(choice, choice.validation, dataset)
        info.metrics, notes = _measure(model.target, choice, dataset, view, unseen)
        info.notes += info.cv.notes + notes
    return model


def _calibrated(model: Model, choice: Choice, problem: Problem, unseen: Unseen) -> Model:
    held_out, seed = problem.take(unseen.rows), choice.plan.spec.seed
    if not model.target.classes:
        residuals, spread = held_out.targets - unseen.corrected, problem.targets.std(axis=0)
        intervals = Intervals.calibrate(
            choice.winner.kernel, held_out.features, residuals, held_out.weights, spread=spread, seed=seed
        )
        target = model.target.calibrated(choice.plan.method, held_out.targets, unseen.calibrating, held_out.weights)
        return replace(model, intervals=intervals, target=target)
    if not choice.plan.method.squared:
        return model
    labels, count = chosen_classes(held_out.targets), len(model.target.classes)
    return replace(model, calibration=Calibration.fit(unseen.calibrating, labels, held_out.weights, count))


def _unseen_predictions(choice: Choice, target: Target, problem: Problem) -> Unseen | None:
    if choice.validation is not None:
        rows, predicted = choice.validation.scorer.held_out, choice.validation.predicted
        worsened = partial(target.worsened, choice.plan.method, problem.targets[rows], predicted)
        own, settings = _freedom(choice), (len(choice.winner.scores) > 1) + (len(choice.validation.sweeps) > 1)
        return Unseen(rows, predicted, *(worsened(each * len(rows) / len(problem)) for each in (own + settings, own)))
    if not choice.plan.method.squared or len(problem) < 3:
        return None
    rows = np.sort(sample_rows(len(problem), UNVALIDATED_ROWS, choice.plan.spec.seed))
    left_out = _trial(choice, problem.take(rows), None)
    return None if left_out is None else Unseen(rows, left_out, left_out, left_out)


def _freedom(choice: Choice) -> float:
    """About how many of the winner's own parameters were tuned on the rows that score it."""
    winner = choice.winner
    if winner.blender:
        return winner.blender.freedom(choice.penalty)
    return winner.learnt.freedom if winner.learnt else 0.0


def _measure(
    target: Target, choice: Choice, dataset: Dataset, view: View, unseen: Unseen
) -> tuple[Metrics, list[Note]]:
    metrics = _metrics(target, dataset, unseen.rows, unseen.corrected)
    uncorrected = _metrics(target, dataset, unseen.rows, unseen.predicted).error
    optimism = metrics.error / uncorrected if uncorrected else 1.0
    latest, notes = _latest_fifth(target, choice, dataset, view, metrics)
    return msgspec.structs.replace(metrics, latest_fifth=latest, optimism=optimism), notes


def _describe_residuals(target: Target, dataset: Dataset, view: View, unseen: Unseen, seed: int) -> Residuals:
    targets, weights = dataset.targets[unseen.rows], dataset.weights[unseen.rows]
    unseen = unseen._replace(predicted=target.in_units(unseen.predicted))
    residuals = target.residuals(targets, unseen.predicted)
    in_own_units = np.abs(residuals) / np.maximum(np.abs(residuals).mean(axis=0), np.finfo(float).tiny)
    worst = np.argsort(-in_own_units.max(axis=1), kind="stable")[:WORST_ROWS]
    if dataset.classifies:
        worst = _surest_mistakes(dataset.target, targets, unseen.predicted)[:WORST_ROWS]
    records = records_of(dataset, view.encoder, unseen.rows[worst])
    worst_rows = [
        WorstRow(
            index=records.positions[rank],
            target=target.actual(targets[[row]])[0],
            predicted=target.decode(unseen.predicted[[row]])[0],
            residual=float(residuals[row, in_own_units[row].argmax()]),
            values=records.values(rank, view.encoder.names),
        )
        for rank, row in enumerate(worst)
    ]
    shown, stands_for = target.sample(targets, PLOTTED_ROWS, seed)
    chances, shares = target.probabilities(unseen.predicted[shown]), stands_for * weights[shown]
    held_out = HeldOut(
        index=dataset.table.positions[unseen.rows[shown]].tolist(),
        actual=target.actual(targets[shown]),
        predicted=target.decode(unseen.predicted[shown]),
        probabilities=None if chances is None or chances.shape[1] > PLOTTED_CLASSES else chances.tolist(),
        weights=shares.tolist() if np.ptp(shares) else None,
    )
    return Residuals(None if dataset.classifies else residual_report(residuals, weights), worst_rows, held_out)


def _surest_mistakes(target: Target, targets: Floats, scores: Floats) -> Indices:
    """The rows that got a wrong class, by how far its score is ahead of the right one's."""
    wrong = np.flatnonzero(np.not_equal(target.decode(targets), target.decode(scores)))
    lead = -(targets * scores)[:, 0] if target.width == 1 else scores.max(axis=1) - scores[targets > 0]
    return wrong[np.argsort(-lead[wrong], kind="stable")]


def _leak_notes(dataset: Dataset, view: View, seed: int) -> list[Note]:
    encoder, problem = view.encoder, view.problem.take(sample_rows(len(dataset), LEAK_ROWS, seed))
    if (copies := find_copies(problem, encoder.levels)) is not None:  # any column tells the target of a row's twin
        problem = problem.take(np.unique(copies, return_index=True)[1])
    leaks = leaking_columns(
        problem.features,
        encoder.levels,
        encoder.sources,
        problem.targets,
        problem.weights,
        classification=dataset.classifies,
        seed=seed,
    )
    advice = "If it will not be known when you predict, list it in `ignore`; the reported error relies on it."
    return [
        Note("target_leak", f"The column {encoder.names[leak]!r} alone all but gives the target away. {advice}")
        for leak in leaks
    ]


def _metrics(target: Target, dataset: Dataset, rows: Indices, predicted: Floats) -> Metrics:
    return target.metrics(dataset.targets[rows], target.in_units(predicted), dataset.weights[rows])


def _latest_fifth(
    target: Target, choice: Choice, dataset: Dataset, view: View, usual: Metrics
) -> tuple[Metrics | None, list[Note]]:
    """The error on the latest fifth of the rows, of a fit to the rows before them."""
    if not view.encoder.trend_features or len(dataset) < FEWEST_ROWS_TO_FORECAST:
        return None, []
    feature = view.encoder.trend_features[0]
    times = view.problem.features[:, feature]
    late = times > np.quantile(times, 0.8, method="lower")
    fold = Fold(np.flatnonzero(~late), np.flatnonzero(late))
    predicted = _trial(choice, view.problem, [fold]) if late.any() else None
    if predicted is None:
        return None, []
    latest = _metrics(target, dataset, fold.test, predicted)
    if latest.error <= MUCH_WORSE * usual.error + (2 / len(fold.test) if dataset.classifies else 0):
        return latest, []
    name = view.encoder.names[view.encoder.sources[feature]]
    message = (
        f"Predicting the latest fifth of the rows from the earlier ones gives {latest.error_text}, against "
        f"{usual.error_text} overall. Expect the first for later dates; to tune for them, set `time` to {name!r}."
    )
    return latest, [Note("worse_on_latest", message)]


def _trial(choice: Choice, problem: Problem, folds: list[Fold] | None) -> Floats | None:
    kernel = choice.winner.kernel
    validate = choice.plan.solver_for(kernel, len(problem)).reporting(unwatched).validate
    try:
        (trial,) = validate(problem, kernel, np.array([choice.penalty]), folds)
    except NoSolutionError:
        return None
    return trial.predicted[0] if (np.abs(trial.predicted) < 1e150).all() else None


@np.errstate(all="ignore")
def residual_report(residuals: Floats, weights: Floats) -> ResidualReport:
    """`residuals` is rows × outputs. A row counts as many times as its weight says."""
    units = np.abs(residuals).max(axis=0, initial=0.0)
    varied = units > 0
    if not varied.any():
        return ResidualReport(None, None, "gaussian")
    sizes, log_units = np.abs(residuals[:, varied]) / units[varied], np.log(units[varied])
    variance, spread = (np.average(sizes**power, axis=0, weights=weights) for power in (2, 1))
    gaussian = -weights.sum() * np.sum(log_units + np.log(2 * math.pi * math.e * variance) / 2)
    laplacian = -weights.sum() * np.sum(log_units + np.log(2 * math.e * spread))
    return ResidualReport(finite(gaussian), finite(laplacian), "laplacian" if laplacian > gaussian else "gaussian")
