"""The next steps of a forecaster's series."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.errors import TooLargeError, UnusableError
from ridgeserve.model.forecaster import Forecaster, Series
from ridgeserve.model.model import Model
from ridgeserve.model.reports import Label
from ridgeserve.model.truth import spelling
from ridgeserve.notes import Note
from ridgeserve.numerics.temporal import Points
from ridgeserve.settings.spec import ForecastOptions
from ridgeserve.tables import Table
from ridgeserve.tables.columns.date import DateColumn
from ridgeserve.tables.columns.date_spelling import DAY, LATEST, format_date
from ridgeserve.tables.table import folded, split_names
from ridgeserve.tables.wording import counted, listed, quoted

# Pairs of a step and a past row in one request: a few seconds on one core.
MOST_PAIRS = 3 * 10**7


class Past(msgspec.Struct, kw_only=True, omit_defaults=True):
    series: list[Label] | None = None
    times: list[str | float]
    values: list[float]


class Forecast(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Each list has an entry for every step of every series, one series after another."""

    model: str | None = None
    version: int | None = None
    series: list[Label] | None = None
    times: list[str | float]
    predictions: list[float]
    lower: list[float]
    upper: list[float]
    history: Past | None = None
    notes: list[Note]


def forecast(model: Model, rows: Table | None, options: ForecastOptions) -> Forecast:
    """`rows` have the future values of the other columns."""
    if (forecaster := model.forecaster) is None:
        raise UnusableError("unsupported", "This model is no forecaster. Train it with `time` and `horizon`.")
    wanted, notes = _wanted(forecaster, options.series), list[Note]()
    if rows is not None and rows.n_rows:
        asked = [each for each in _from_rows(model, forecaster, rows, options, notes) if each[0].label in wanted]
    else:
        ahead = np.arange(1, (options.horizon or forecaster.horizon) + 1)
        blank = np.empty((len(ahead), 0))
        each_series = (each for each in forecaster.blind or forecaster.series if each.label in wanted)
        asked = [(each, Points(each.steps[-1] + ahead, blank, ())) for each in each_series]
        if forecaster.blind:
            names = listed(model.encoder.names[1 + forecaster.is_labelled :])
            notes.append(Note("columns_not_sent", f"This forecast does without {names}. Send future values in `rows`."))
    if not asked:
        raise UnusableError("invalid_setting", "None of the rows is of a series that `series` names. Leave it out.")
    if sum(len(series.steps) * len(points.steps) for series, points in asked) > MOST_PAIRS:
        raise TooLargeError("too_many_rows", "That is too much at once. Lower `horizon`, or name some `series`.")
    if max(series.leads(points.steps).max() for series, points in asked) > forecaster.horizon + 1e-6:
        message = f"This model was validated up to {counted(forecaster.horizon, 'step')} ahead. Trust later ones less."
        notes.append(Note("past_horizon", message))

    parts = []
    for series, points in asked:
        means = model.target.in_units(series(points))
        parts.append(np.column_stack([means, series.interval(points.steps, means, options.interval)]))
    if not np.isfinite(figures := model.target.in_units(np.concatenate(parts))).all():
        raise UnusableError("overflow", "The forecast overflows. Lower `horizon`, or check the values in `rows`.")
    predictions, lower, upper = figures.T.tolist()
    when = _when(model, forecaster, [(series, points.steps) for series, points in asked])
    reply = Forecast(**when, predictions=predictions, lower=lower, upper=upper, notes=notes)
    if options.history:
        when = _when(model, forecaster, [(series, series.steps[-options.history :]) for series, _ in asked])
        reply.history = Past(**when, values=[x for each, _ in asked for x in each.values[-options.history :].tolist()])
    return reply


def _wanted(forecaster: Forecaster, names: str | list[Label] | None) -> set[Label | None]:
    labels = [each.label for each in forecaster.series]
    known = {spelling(label): label for label in labels if label is not None}
    given = split_names(names, list(map(str, labels))) if isinstance(names, str) else names or []
    for name in given:
        if spelling(name) not in known:
            remedy = f"Name some of {listed(list(map(str, labels)))}" if known else "It has only one, so leave it out"
            raise UnusableError("invalid_setting", f"`series` names {quoted(name)}, which this model lacks. {remedy}.")
    return {name if name in labels else known[spelling(name)] for name in given} or set(labels)


def _from_rows(
    model: Model, forecaster: Forecaster, rows: Table, options: ForecastOptions, notes: list[Note]
) -> Iterator[tuple[Series, Points]]:
    """Rows without a time are the next steps of their series, in order."""
    encoder, time = model.encoder, model.encoder.columns[0]
    is_timed = not rows.origin.named or folded(time.name) in map(folded, rows.names)
    if not is_timed:
        rows = rows.with_column(time.name, [time.example()] * rows.n_rows)
    features, _, told = encoder.encode(rows)
    notes += rows.notes + told
    for row in np.flatnonzero(forecaster.is_unknown(encoder, features))[:1]:
        raise unknown_series(rows.place(row))
    for series, _, points in forecaster.split(encoder, features):
        count = len(points.steps)
        if count < (options.horizon or 0):
            own = "" if series.label is None else f" for {quoted(series.label)}"
            message = f"`horizon` is {options.horizon}, and `rows` has {count}{own}. Send a row for each step."
            raise UnusableError("length_mismatch", message)
        if not is_timed:
            points = points._replace(steps=series.steps[-1] + np.arange(1, count + 1))
        yield series, points.take(np.argsort(points.steps, kind="stable")[: options.horizon])


def unknown_series(place: str) -> UnusableError:
    return UnusableError("unknown_series", f"The model has no history of the series in {place}. Append some first.")


def _when(model: Model, forecaster: Forecaster, parts: list[tuple[Series, Floats]]) -> dict[str, Any]:
    times, column = forecaster.clock.times(np.concatenate([steps for _, steps in parts])), model.encoder.columns[0]
    labels = [series.label for series, steps in parts for _ in steps] if forecaster.is_labelled else None
    if not isinstance(column, DateColumn):
        numbers = (float(f"{time:.14g}") for time in times.tolist())
        return {"series": labels, "times": [int(x) if x.is_integer() else x for x in numbers]}
    if not np.abs(times).max() < LATEST - DAY:
        raise UnusableError("overflow", "The forecast would pass the year 9999. Lower `horizon`.")
    texts = [format_date(time - (column.offset or 0), column.offset) for time in np.round(times, 3).tolist()]
    # Midnight is spelt like the other hours.
    ending = "T00:00:00" * (forecaster.clock.unit == "second" and bool(forecaster.clock.size % DAY))
    return {"series": labels, "times": [text if "T" in text else text + ending for text in texts]}
