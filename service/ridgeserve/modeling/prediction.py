"""Predictions for a table, with whatever else was asked for beside them."""

from typing import Any

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.errors import TooLargeError, UnusableError
from ridgeserve.modeling.insight.intervals import rows_needed
from ridgeserve.modeling.model import Model
from ridgeserve.modeling.outcomes import compute, without_unusable
from ridgeserve.modeling.outputs import per_row
from ridgeserve.modeling.reports import Prediction
from ridgeserve.modeling.roles import find_columns
from ridgeserve.numerics.probabilities import probabilities
from ridgeserve.tables import Table

# Multiply-adds of `std` in one request: a few seconds on one core.
MOST_STD_WORK = 10**11
ROW_FIELDS = ("predictions", "lower", "upper", "std", "scores", "probabilities")


def predict(
    model: Model,
    table: Table,
    *,
    interval: float | None = None,
    std: bool = False,
    keep: str | list[str] | None = None,
    skip: bool = False,
) -> Prediction:
    if interval is not None:
        _check_interval(model, interval)
    if std:
        _check_std(model, table.n_rows)
    outcomes = compute(model, table, skip)
    extras: dict[str, Floats] = {}
    if interval is not None or std:
        extras = _uncertainty(model, outcomes.features, outcomes.values, interval, std)
        usable = np.logical_and.reduce(np.isfinite(np.hstack(list(extras.values()))), axis=1)
        outcomes = without_unusable(model, table, outcomes, usable, skip)
        extras = {name: values[usable] for name, values in extras.items()}
    prediction = Prediction(predictions=model.outputs.decode(outcomes.values), notes=outcomes.notes)
    if model.outputs.classes is not None:
        prediction.classes = list(model.outputs.classes)
        extras = {"scores": outcomes.values, **_probabilities(model, outcomes.values)}
    for name, values in extras.items():
        setattr(prediction, name, per_row(values))
    if outcomes.kept is not None:
        _leave_gaps(prediction, outcomes.kept, table.n_rows)
    if keep and table.n_rows:
        prediction.keep = {name: table.cells(name) for name in find_columns(table, keep, "keep")}
    return prediction


def _check_interval(model: Model, level: float) -> None:
    if model.outputs.classes is not None:
        raise UnusableError("unsupported", "`interval` is for regression. A classifier gives `probabilities` instead.")
    needed, count = rows_needed(level), model.intervals.count if model.intervals else 0
    if count >= needed:
        return
    if model.intervals:
        more = "on more rows" if model.info.rows < needed else "with a `cv` that holds out more rows, such as kfold"
        remedy = f"this model has {count}. Lower `interval`, or train {more}"
    elif model.records and model.info.rows < max(needed, 2):
        remedy = f"this model has none. Train on {max(needed, 2)} rows or more"
    else:
        remedy = "this model has none, as it was imported bare or not validated. Train it with a `cv` other than none"
    raise UnusableError(
        "too_few_rows",
        f"An `interval` of {level} needs {needed} training rows with an out-of-sample error, and {remedy}.",
    )


def _check_std(model: Model, rows: int) -> None:
    if model.posterior is None:
        raise UnusableError(
            "std_not_stored",
            "This model cannot give `std`. Train a ridge regression with `std: true`, or ask for an `interval`.",
        )
    most = max(MOST_STD_WORK // max(model.posterior.cost, 1), 1)
    if rows > most:
        raise TooLargeError(
            "too_many_rows", f"With `std`, this model takes {most:,} rows a request, not {rows:,}. Send them in parts."
        )


@np.errstate(over="ignore", invalid="ignore")
def _uncertainty(model: Model, features: Floats, values: Floats, level: float | None, std: bool) -> dict[str, Floats]:
    extras = {}
    if level is not None and model.intervals is not None:
        widths = model.intervals.half_widths(model.expansion.kernel, features, level)
        extras = {"lower": values - widths, "upper": values + widths}
    if std and model.posterior is not None:
        extras["std"] = model.posterior.std(model.expansion, features)
    return extras


def _probabilities(model: Model, scores: Floats) -> dict[str, Floats]:
    if model.calibration is not None:
        return {"probabilities": model.calibration(scores)}
    return {"probabilities": probabilities(scores)} if model.info.settings.get("method") == "logistic" else {}


def _leave_gaps(prediction: Prediction, kept: Indices, rows: int) -> None:
    for name in ROW_FIELDS:
        if (values := getattr(prediction, name)) is not None:
            by_row: dict[int, Any] = dict(zip(kept.tolist(), values, strict=True))
            setattr(prediction, name, [by_row.get(row) for row in range(rows)])
