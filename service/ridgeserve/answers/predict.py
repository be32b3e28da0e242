"""Predictions for a table: rows encoded, summed and checked, with whatever else was asked for beside them."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ridgeserve.answers.forecast import unknown_series
from ridgeserve.answers.gradient import gradients
from ridgeserve.answers.later_dates import later_notes, widened
from ridgeserve.arrays import Floats, Indices, Mask
from ridgeserve.errors import TooLargeError, UnusableError
from ridgeserve.model.forecaster import refuse
from ridgeserve.model.intervals import rows_needed
from ridgeserve.model.model import Model
from ridgeserve.model.reports import Prediction
from ridgeserve.model.target import Numbers, per_row
from ridgeserve.notes import Note
from ridgeserve.settings.roles import find_columns
from ridgeserve.settings.spec import PredictOptions
from ridgeserve.tables import Table
from ridgeserve.tables.faults import skipped_note
from ridgeserve.tables.wording import counted

# Multiply-adds of `std` in one request: a few seconds on one core.
MOST_STD_WORK = 10**11
# As Python numbers and then as JSON, this many outputs take about 50 MB.
BLOCK_OUTPUTS = 400_000
ROW_FIELDS = ("predictions", "lower", "upper", "std", "scores", "probabilities", "gradients")


class Outcomes(NamedTuple):
    """`values` is rows × outputs, and finite; `sums` are the same before the target's transform and bounds.

    `kept` lists the table's rows that were usable; None means all.
    """

    features: Floats
    sums: Floats
    values: Floats
    kept: Indices | None
    notes: list[Note]

    def rows(self) -> Indices:
        return np.arange(len(self.values)) if self.kept is None else self.kept


def in_blocks(model: Model, tables: Iterable[Table], skip: bool) -> Iterator[Table]:
    """The tables, cut into as few rows as keep their outputs small."""
    step = max(BLOCK_OUTPUTS // model.target.width, 1)
    for table in tables:
        if table.n_rows <= step:
            yield table
            continue
        # Encoding all the rows first settles how their numbers and dates are spelt.
        table.origin = table.origin._replace(settled={} if table.origin.settled is None else table.origin.settled)
        model.encoder.encode(table, skip=skip)
        for start in range(0, table.n_rows, step):
            yield table.take(range(start, min(start + step, table.n_rows)))
            table.notes = []


def compute(model: Model, table: Table, skip: bool) -> Outcomes:
    features, kept, notes = model.encoder.encode(table, skip=skip)
    if not len(features):
        return Outcomes(features, nothing := np.empty((0, model.target.width)), nothing, kept, table.notes + notes)
    closest = np.zeros(len(features)) if model.extent.uses_closest else None
    sums = model.forecaster.predict(model.encoder, features) if model.forecaster else model.function(features, closest)
    outcomes = Outcomes(features, sums, model.target.in_units(sums), kept, table.notes + notes)
    far = model.extent.far(features, closest)
    if not model.expansion.kernel.terms[0].family.signed:
        outcomes.values[(features[:, np.array(model.encoder.levels) == 0] < 0).any(axis=1)] = np.nan
    # One number tells whether all are finite, and costs less than testing each.
    if not math.isfinite(np.vdot(outcomes.values, sums)):
        usable = np.logical_and.reduce(np.isfinite(outcomes.values) & np.isfinite(sums), axis=1)
        outcomes, far = without_unusable(model, table, outcomes, usable, skip), far[usable]
    if np.count_nonzero(far):
        outcomes.notes.append(_far_note(table, outcomes.rows()[far]))
    return outcomes


def without_unusable(model: Model, table: Table, outcomes: Outcomes, usable: Mask, skip: bool) -> Outcomes:
    if usable.all():
        return outcomes
    rows, first = outcomes.rows(), int(usable.argmin())
    error = _no_result(model, outcomes.features[first], table.place(int(rows[first])))
    if not skip:
        raise error
    skipped = np.isin(np.arange(table.n_rows), rows[~usable])
    notes = [*outcomes.notes, skipped_note(table, skipped, error)]
    return Outcomes(outcomes.features[usable], outcomes.sums[usable], outcomes.values[usable], rows[usable], notes)


def _no_result(model: Model, features: Floats, place: str) -> UnusableError:
    if model.forecaster and model.forecaster.is_unknown(model.encoder, features[None]).any():
        return unknown_series(place)
    numbers = np.where(np.array(model.encoder.levels) == 0, features, 0.0)
    if not model.expansion.kernel.terms[0].family.signed and numbers.min() < 0:
        name = model.encoder.feature_names[int(numbers.argmin())]
        needs = f"The {model.expansion.kernel.name} kernel needs values of 0 or more"
        message = f"{needs}, and {name!r} is negative in {place}. Correct the cell."
        return UnusableError("negative_feature", message)
    name = model.encoder.feature_names[int(np.abs(numbers).argmax())]
    return UnusableError("overflow", f"The result for {place} overflows. Check its values and units, {name!r} first.")


def _far_note(table: Table, rows: Indices) -> Note:
    others = f" and {counted(len(rows) - 1, 'later row')}" * (len(rows) > 1)
    message = (
        f"The training data has nothing like {table.place(int(rows[0]))}{others}, so the model can only guess there. "
        "Check the values and their units, or train on rows like them."
    )
    return Note("far_from_data", message, table.positions[rows].tolist())


def predict(
    model: Model,
    table: Table,
    *,
    interval: float | None = None,
    std: bool = False,
    keep: str | list[str] | None = None,
    skip: bool = False,
    threshold: float | None = None,
    probabilities: bool = True,
    gradient: bool = False,
    watch: Callable[[Floats], None] = lambda features: None,
) -> Prediction:
    """`watch` is shown the features of the rows that were predicted."""
    target = model.target.with_threshold(threshold)
    if interval is not None and not model.forecaster:
        _check_interval(model, interval)
    if std:
        _check_std(model, table.n_rows)
    outcomes = compute(model, table, skip)
    extras: dict[str, Floats] = {}
    if interval is not None or std:
        extras = _uncertainty(model, outcomes, interval, std)
        usable = np.logical_and.reduce(np.isfinite(np.hstack(list(extras.values()))), axis=1)
        outcomes = without_unusable(model, table, outcomes, usable, skip)
        extras = {name: values[usable] for name, values in extras.items()}
        outcomes.notes.extend(later_notes(model, table, outcomes.rows(), outcomes.features) if interval else ())
    prediction = Prediction(predictions=target.decode(outcomes.values), notes=outcomes.notes)
    if target.classes and probabilities:
        prediction.classes, extras = list(target.classes), {"scores": outcomes.values}
        if (chances := target.probabilities(outcomes.values)) is not None:
            extras["probabilities"] = chances
    for name, values in extras.items():
        setattr(prediction, name, per_row(values))
    if gradient:
        prediction.gradients = gradients(model, outcomes.features, outcomes.sums)
    if outcomes.kept is not None:
        _leave_gaps(prediction, outcomes.kept, table.n_rows)
    if keep and table.n_rows:
        prediction.keep = {name: table.cells(name) for name in find_columns(table, keep, "keep")}
    watch(outcomes.features)
    return prediction


def predict_as_asked(
    model: Model, table: Table, options: PredictOptions, watch: Callable[[Floats], None] = lambda features: None
) -> Prediction:
    return predict(
        model,
        table,
        interval=options.interval,
        std=options.std,
        keep=options.keep,
        skip=options.skips,
        threshold=options.threshold,
        probabilities=options.probabilities,
        gradient=options.gradient,
        watch=watch,
    )


def _check_interval(model: Model, level: float) -> None:
    if model.target.classes:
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
    refuse(model.forecaster, "`std`")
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
def _uncertainty(model: Model, outcomes: Outcomes, level: float | None, std: bool) -> dict[str, Floats]:
    (features, sums, values, *_), target, extras = outcomes, model.target, {}
    assert isinstance(target, Numbers)
    if level is not None and model.intervals is not None:
        widths = model.intervals.half_widths(model.expansion.kernel, features, level)
        widths = widened(model, features, values, widths, level)
        # Under a heavy tail, the mean can lie above a narrow interval.
        lower, upper = target.quantiles(sums - widths), target.quantiles(sums + widths)
        extras = {"lower": np.minimum(lower, values), "upper": np.maximum(upper, values)}
    if level is not None and model.forecaster:
        lower, upper = map(target.quantiles, model.forecaster.interval(model.encoder, features, values, level))
        extras = {"lower": lower, "upper": upper}
    if std and model.posterior is not None:
        extras["std"] = model.posterior.std(model.expansion, features) * (1 if target.log_shift is None else values)
    return extras


def _leave_gaps(prediction: Prediction, kept: Indices, rows: int) -> None:
    for name in ROW_FIELDS:
        if (values := getattr(prediction, name)) is not None:
            by_row: dict[int, Any] = dict(zip(kept.tolist(), values, strict=True))
            setattr(prediction, name, [by_row.get(row) for row in range(rows)])
