"""From a table with `time` and `horizon` to a forecaster."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.errors import UnusableError
from ridgeserve.model.extent import Extent
from ridgeserve.model.forecaster import Forecaster
from ridgeserve.model.model import Model
from ridgeserve.model.reports import ForecastInfo, ModelInfo, StepError
from ridgeserve.model.target import Numbers
from ridgeserve.notes import Note
from ridgeserve.numerics.expansion import Expansion
from ridgeserve.numerics.kernels.kernel import Kernel, named_term
from ridgeserve.progress import Progress
from ridgeserve.settings.spec import Spec
from ridgeserve.tables import ReadOptions, Table
from ridgeserve.tables.wording import counted, listed
from ridgeserve.training import shapes
from ridgeserve.training.forecasting.history import History
from ridgeserve.training.forecasting.series import Backtest, Fitted, fit_series

# The latest rows of each series that are fitted, in time that grows as their cube. It holds some 70 matrices.
WINDOW, BYTES_PER_PAIR = {"fast": 400, "normal": 1_100, "best": 2_200}, 600
_TAKES = {"target", "features", "ignore", "time", "horizon", "series", "effort", "seed", "transform", "bounds"}
_IMPLIED = {"task": "regression", "method": "ridge", "kernel": "auto"}


def train_forecaster(table: Table, spec: Spec, progress: Progress, memory: int) -> Model:
    _check(spec)
    assert spec.horizon is not None
    progress("encoding", 0.0)
    history = History(table, spec, min(WINDOW[spec.effort], int((memory / BYTES_PER_PAIR) ** 0.5)))
    encoder, calendar, name = history.encoder, history.clock.calendar(), history.target
    target, notes = shapes.bounded(Numbers((name,)), spec, history.values[:, None])
    full, blind = [], []
    for done, (label, points, values) in enumerate(history.series):
        progress("fitting", 0.95 * done / len(history.series))
        full.append(fit_series(label, points, values, calendar, spec.horizon, spec.transform))
        if points.levels:
            blind.append(fit_series(label, points.times_alone(), values, calendar, spec.horizon, spec.transform))
    forecaster = Forecaster(history.clock, spec.horizon, *(tuple(each.series for each in way) for way in (full, blind)))

    tested = _pooled(full, target)
    report = ForecastInfo(
        horizon=spec.horizon,
        step=str(history.clock),
        series=len(full),
        periods=sorted({round(period, 2) for each in full for period in each.periods}),
        seasonal_naive_mae=_mae(tested.actual, tested.naive),
        by_step=_by_step(tested),
    )
    metrics = target.metrics(tested.actual[:, None], tested.forecasts[:, None], np.ones(len(tested.rows)))
    metrics.rows = sum(len(np.unique(each.backtest.rows)) for each in full)
    notes += _validation_notes(report, metrics.mae or 0)
    if blind:
        notes.append(_columns_note(encoder.names[1 + forecaster.is_labelled :], _pooled(blind, target)))
    settings: dict[str, Any] = {"target": name, "task": "regression", "time": encoder.names[0]}
    settings |= {key: value for key in ("horizon", "series", "effort", "transform") if (value := getattr(spec, key))}
    info = ModelInfo(
        rows=len(history.values),
        points=sum(len(each.series.steps) for each in full),
        features=list(encoder.names),
        target=name,
        settings=settings | target.settings,
        kernel=[],
        forecast=report,
        metrics=metrics,
        columns=encoder.describe(),
        example={"rows": [encoder.example()]},
        notes=history.notes + notes,
    )
    # The forecaster answers in place of this empty sum, whose scales tell `Extent` to watch only the other columns.
    watched = (np.array(encoder.sources) > forecaster.is_labelled).astype(np.float64)
    kernel = Kernel((named_term("linear", scales=watched),), encoder.levels)
    empty = Expansion(kernel, history.features[-1:], np.zeros((1, 1)), np.zeros(1))
    return Model(encoder, empty, target, info, Extent.measure(empty, history.features, 0), forecaster=forecaster)


def _check(spec: Spec) -> None:
    if spec.horizon is None:
        raise UnusableError("unused_setting", "`series` has no effect without `horizon`. Give both, or neither.")
    for name, value in msgspec.to_builtins(spec).items():
        is_general = name in ReadOptions.__struct_fields__ or name in ("promote", "tags")
        if not (is_general or name in _TAKES or value in (_IMPLIED.get(name), [_IMPLIED.get(name)])):
            message = f"A forecaster does not take this `{name}`. Leave it out, or train without `horizon`."
            raise UnusableError("unused_setting", message)


def _pooled(fits: Sequence[Fitted], target: Numbers) -> Backtest:
    pooled = Backtest(*map(np.concatenate, zip(*(each.backtest for each in fits), strict=True)))
    return pooled._replace(forecasts=target.in_units(pooled.forecasts))


def _mae(actual: Floats, forecasts: Floats) -> float:
    return float(np.abs(actual - forecasts).mean())


def _by_step(tested: Backtest) -> list[StepError]:
    steps, groups, counts = np.unique(tested.leads, return_inverse=True, return_counts=True)
    own, naive = np.abs(tested.actual - tested.forecasts), np.abs(tested.actual - tested.naive)
    mae, mse, naive_mae = (np.bincount(groups, errors) / counts for errors in (own, own**2, naive))
    columns = (column.tolist() for column in (steps, counts, mae, np.sqrt(mse), naive_mae))
    return [StepError(*row) for row in zip(*columns, strict=True)]


def _validation_notes(report: ForecastInfo, mae: float) -> list[Note]:
    notes = []
    if (reach := report.by_step[-1].step) < report.horizon:
        message = (
            f"The history is long enough to validate only {counted(reach, 'step')} ahead, not {report.horizon:,}. "
            "Later intervals are extrapolated. Send more history, or lower `horizon`."
        )
        notes.append(Note("short_history", message))
    if mae > report.seasonal_naive_mae > 0:
        message = (
            f"In validation its mean absolute error was {mae:.4g}, and repeating the last season or value gave "
            f"{report.seasonal_naive_mae:.4g}. The past says little more about this series."
        )
        notes.append(Note("no_better_than_naive", message))
    return notes


def _columns_note(names: Sequence[str], blind: Backtest) -> Note:
    message = (
        f"The reported error takes {listed(names)} as known ahead, so send /forecast their future values. Without "
        f"them the mean absolute error is {_mae(blind.actual, blind.forecasts):.4g}. List in `ignore` any that is not "
        "known ahead."
    )
    return Note("known_ahead", message)
