"""How well a fit predicts rows that it has not seen, and the warnings that follow from that."""

import msgspec
import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.modeling.dataset import Dataset, View
from ridgeserve.modeling.diagnostics import residual_report
from ridgeserve.modeling.honesty import Unseen, corrected_for_tuning
from ridgeserve.modeling.insight.leaks import MOST_ROWS as LEAK_ROWS
from ridgeserve.modeling.insight.leaks import leaking_columns
from ridgeserve.modeling.insight.sampling import sample_rows
from ridgeserve.modeling.metrics import classification_metrics, regression_metrics
from ridgeserve.modeling.outputs import chosen_classes
from ridgeserve.modeling.records import records_of
from ridgeserve.modeling.reports import HeldOut, Metrics, Residuals, WorstRow
from ridgeserve.modeling.tuning.choice import Choice
from ridgeserve.modeling.tuning.copies import find_copies
from ridgeserve.modeling.tuning.engines import engine_for
from ridgeserve.notes import Note
from ridgeserve.numerics.folds import Fold
from ridgeserve.numerics.problem import NoSolutionError, Problem

# Without validation, intervals and probabilities still get leave-one-out residuals from this many rows.
UNVALIDATED_ROWS = 1_000
PLOTTED_ROWS = 1_000
WORST_ROWS = 10
FEWEST_ROWS_TO_FORECAST = 25
MUCH_WORSE = 1.5


def unseen_predictions(choice: Choice, problem: Problem) -> Unseen | None:
    if choice.validation is not None:
        return corrected_for_tuning(choice, choice.validation, problem)
    if not choice.plan.method.closed_form or len(problem) < 3:
        return None
    rows = np.sort(sample_rows(len(problem), UNVALIDATED_ROWS, choice.plan.spec.seed))
    predicted = _trial(choice, problem.take(rows), None)
    return None if predicted is None else Unseen(rows, predicted, predicted)


def measure(choice: Choice, dataset: Dataset, view: View, unseen: Unseen) -> tuple[Metrics, list[Note]]:
    metrics = _metrics(dataset, unseen.rows, unseen.corrected, unseen.extra_error_rate)
    uncorrected = _metrics(dataset, unseen.rows, unseen.predicted).error
    optimism = metrics.error / uncorrected if uncorrected else 1.0
    latest, notes = _latest_fifth(choice, dataset, view, metrics)
    return msgspec.structs.replace(metrics, latest_fifth=latest, optimism=optimism), notes


def describe_residuals(dataset: Dataset, view: View, unseen: Unseen, seed: int) -> Residuals:
    targets, decode = dataset.targets[unseen.rows], dataset.outputs.decode
    residuals = targets - unseen.predicted
    if dataset.classifies:
        # A score beyond the margin on the right side is no error.
        residuals = targets * np.maximum(targets * residuals, 0)
    in_own_units = np.abs(residuals) / np.maximum(np.abs(residuals).mean(axis=0), np.finfo(float).tiny)
    worst = np.argsort(-in_own_units.max(axis=1), kind="stable")[:WORST_ROWS]
    records = records_of(dataset, view.encoder, unseen.rows[worst])
    worst_rows = [
        WorstRow(
            index=records.positions[rank],
            target=decode(targets[[row]])[0],
            predicted=decode(unseen.predicted[[row]])[0],
            residual=float(residuals[row, in_own_units[row].argmax()]),
            values=records.values(rank, view.encoder.names),
        )
        for rank, row in enumerate(worst)
    ]
    shown = np.sort(sample_rows(len(targets), PLOTTED_ROWS, seed))
    positions = dataset.table.positions[unseen.rows[shown]].tolist()
    likelihood = None if dataset.classifies else residual_report(residuals, dataset.weights[unseen.rows])
    return Residuals(
        likelihood, worst_rows, HeldOut(positions, decode(targets[shown]), decode(unseen.predicted[shown]))
    )


def leak_notes(dataset: Dataset, view: View, seed: int) -> list[Note]:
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


def _metrics(dataset: Dataset, rows: Indices, predicted: Floats, extra_error_rate: float = 0.0) -> Metrics:
    targets, weights = dataset.targets[rows], dataset.weights[rows]
    if not dataset.classifies:
        return regression_metrics(dataset.outputs.names, targets, targets - predicted, weights)
    classes = chosen_classes(targets)
    error_rate = float(np.average(chosen_classes(predicted) != classes, weights=weights))
    return classification_metrics(classes, min(error_rate + extra_error_rate, 1.0), weights)


def _latest_fifth(choice: Choice, dataset: Dataset, view: View, usual: Metrics) -> tuple[Metrics | None, list[Note]]:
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
    latest = _metrics(dataset, fold.test, predicted)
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
    validate = engine_for(choice.plan, kernel, len(problem)).validate
    try:
        (trial,) = validate(problem, kernel, np.array([choice.penalty]), folds)
    except NoSolutionError:
        return None
    return trial.predicted[0] if (np.abs(trial.predicted) < 1e150).all() else None
