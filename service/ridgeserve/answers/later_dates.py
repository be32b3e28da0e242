"""An ordinary model's intervals for dates past its training data, where it can only extrapolate."""

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.model.model import Model
from ridgeserve.model.reports import Metrics
from ridgeserve.model.target import Numbers
from ridgeserve.notes import Note
from ridgeserve.tables import Table, from_records
from ridgeserve.tables.columns.date import DateColumn
from ridgeserve.tables.columns.date_spelling import DAY

# Of the usual squared error, the least that is added over one fifth of the training's span.
LEAST_GROWTH = 0.03


def _fifths_ahead(model: Model, features: Floats) -> Floats:
    """How far each row's first date is past the last in training, in fifths of the training's span; else 0."""
    encoder = model.encoder
    if model.forecaster or not encoder.trend_features:
        return np.zeros(len(features))
    column = encoder.columns[encoder.sources[at := encoder.trend_features[0]]]
    assert isinstance(column, DateColumn)
    span = ((column.high or 0) - (column.low or 0)) / DAY
    days = features[:, at] * encoder.scale[at] + encoder.center[at] - span
    return np.where(days > 1e-6, 5 * days / (span or np.inf), 0)


def widened(model: Model, features: Floats, values: Floats, widths: Floats, level: float) -> Floats:
    """Half-widths, with the error that later dates had in training added as a random walk would gather it."""
    if not (ahead := _fifths_ahead(model, features)[:, None]).any():
        return widths
    assert model.intervals is not None
    assert isinstance(model.target, Numbers)
    if len(model.encoder.names) == 1:
        # The nearest rows change with the weekday or season, and must not make a later interval narrower.
        last = model.encoder.encode(from_records([model.encoder.example()])).matrix
        widths = np.where(ahead > 0, model.intervals.half_widths(model.expansion.kernel, last, level), widths)
    # One trial says little, so the quantile is Student's with 2 degrees of freedom. In it, 2 × ahead averages 1.
    reach, metrics = level * np.sqrt(2 / (1 - level**2) * 2 * ahead), model.info.metrics
    if metrics is None or metrics.latest_fifth is None:
        return np.hypot(widths, reach * model.intervals.spread)
    usual = _mse(metrics, model)
    extra = reach * np.sqrt(np.maximum(_mse(metrics.latest_fifth, model) - usual, LEAST_GROWTH * usual))
    return np.hypot(widths, extra if model.target.log_shift is None else np.log1p(extra / values))


def _mse(metrics: Metrics, model: Model) -> Floats:
    return np.array([(metrics.targets or {}).get(name, metrics).mse or 0 for name in model.target.names])


def later_notes(model: Model, table: Table, rows: Indices, features: Floats) -> list[Note]:
    if not (late := rows[_fifths_ahead(model, features) > 0]).size:
        return []
    name = model.encoder.names[model.encoder.sources[model.encoder.trend_features[0]]]
    message = (
        f"In {table.place(int(late[0]))}, {name!r} is later than in any training row. Intervals for such rows allow "
        f"for the error of extrapolating. To forecast a series, train with `time` set to {name!r} and a `horizon`."
    )
    return [Note("later_dates", message, table.positions[late].tolist())]
