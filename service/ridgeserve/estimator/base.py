"""What the two estimators share: parameters become a Spec, data a Table, and the engine does the rest."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import msgspec
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from ridgeserve import training
from ridgeserve.answers.predict import predict
from ridgeserve.arrays import Floats
from ridgeserve.errors import TooLargeError, UnusableError
from ridgeserve.estimator.inputs import distinct_rows, fold_numbers, is_splitter, read_features, read_weights
from ridgeserve.model.export import export_model
from ridgeserve.model.model import Model
from ridgeserve.model.reports import Prediction
from ridgeserve.settings.spec import Spec, parse_spec
from ridgeserve.tables import ReadOptions, Table
from ridgeserve.tables.formats.frames import Frame

Numbers = float | Sequence[float] | None
Columns = Sequence[str | int] | None

_OWN_NAMES = {"lambda": "penalty", "transform": "target_transform"}
_COLUMN_SETTINGS = ("features", "ignore", "categorical", "text", "time")


class KernelEstimator(BaseEstimator):  # type: ignore[misc]
    cv: Any
    kernel: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.input_tags.pairwise = isinstance(self.kernel, str) and self.kernel == "precomputed"
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "settings_")

    def export(self) -> bytes:
        """The fitted model as JSON, which the service's import takes."""
        check_is_fitted(self)
        return export_model(self._model)

    def _fit(self, X: Any, targets: Frame, task: str, sample_weight: Any, groups: Any) -> Model:
        # A fit that fails must not leave the last model behind, under the new data's column names.
        self.__dict__.pop("settings_", None)
        frame, named = read_features(self, X, reset=True)
        if targets.n_rows != frame.n_rows:
            raise ValueError(f"X has {frame.n_rows} rows and y has {targets.n_rows}. Give y one entry for each row.")
        self._names = tuple(frame.columns)
        settings = self._settings(frame, named) | {"task": task}
        settings["target"] = [frame.add(name, column) for name, column in targets.columns.items()]
        weights = None if sample_weight is None else read_weights(sample_weight, frame.n_rows)
        if is_splitter(self.cv):
            groups = fold_numbers(self.cv, X, next(iter(targets.columns.values())), groups, frame.n_rows)
            settings |= {"cv": "kfold", "folds": int(groups.max()) + 1}
            weights = np.ones(frame.n_rows) if weights is None else weights
        if groups is not None:
            settings["groups"] = frame.add("groups", groups)
        model = self._model = training.train(*self._table_and_spec(frame, weights, settings))
        self._describe(model)
        return model

    def _settings(self, frame: Frame, named: bool) -> dict[str, Any]:
        given = {name: _plain(value) for name, value in self.get_params(deep=False).items() if name != "cv"}
        for name in _COLUMN_SETTINGS:
            given[name] = _column_names(given[name], frame)
        given |= {name: given.pop(own, None) for name, own in _OWN_NAMES.items()}
        if isinstance(self.cv, Integral):
            if given["folds"] is not None:
                raise ValueError("A number as `cv` is the number of folds. Leave `folds` out.")
            given["folds"] = int(self.cv)
        elif isinstance(self.cv, str):
            given["cv"] = self.cv
        given["categorical"] = [*_listed(given["categorical"]), *frame.categorical] or None
        if not named and given["features"] is None:
            given["features"] = [name for name in frame.columns if name not in _listed(given["ignore"])]
        elif given["features"] is not None:
            # A published model takes an array's columns in this order, so it must be that of X.
            position = {name: index for index, name in enumerate(frame.columns)}
            given["features"] = sorted(_listed(given["features"]), key=lambda name: position.get(name, -1))
        return given

    def _table_and_spec(self, frame: Frame, weights: Floats | None, settings: dict[str, Any]) -> tuple[Table, Spec]:
        rows = None
        if weights is not None:
            if is_splitter(self.cv) and weights.min() >= 0:
                # Given the folds, scikit-learn promises that a weight of 2 is a repeated row, in tuning too.
                rows, totals = distinct_rows(frame, weights)
                weights = np.zeros(frame.n_rows)
                weights[rows] = totals
            settings["weights"] = frame.add("weights", weights)
        spec = parse_spec(settings)
        table = frame.table(spec)
        return table if rows is None else table.take(rows), spec

    def _describe(self, model: Model) -> None:
        info = msgspec.to_builtins(model.info)
        self.notes_ = list(model.info.notes)
        self.metrics_, self.cv_report_ = info["metrics"], info["cv"]
        self.feature_importances_ = np.array([(info["importances"] or {}).get(name, 0.0) for name in self._names])
        self.settings_ = {_OWN_NAMES.get(name, name): value for name, value in info["settings"].items()}
        for note in self.notes_:
            if note.code == "not_converged":
                warnings.warn(note.message, ConvergenceWarning, stacklevel=4)

    def _predict(self, X: Any, *, interval: float | None = None, std: bool = False) -> Prediction:
        check_is_fitted(self)
        with as_value_errors():
            frame, _ = read_features(self, X, reset=False)
            table = Frame(dict(zip(self._names, frame.columns.values(), strict=True))).table(ReadOptions())
            prediction = predict(self._model, table, interval=interval, std=std)
        for note in prediction.notes:
            warnings.warn(f"{note.code}: {note.message}", UserWarning, stacklevel=3)
        return prediction


@contextmanager
def as_value_errors() -> Iterator[None]:
    """scikit-learn's tools expect ValueError, and its users the names that they typed."""
    try:
        yield
    except (UnusableError, TooLargeError) as error:
        raise ValueError(
            error.message.replace("`lambda`", "`penalty`").replace("`weights`", "`sample_weight`")
        ) from None


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(map(_plain, value)) if isinstance(value, list | tuple | range) else value


def _column_names(value: Any, frame: Frame) -> Any:
    """A number is a position, as in ColumnTransformer."""
    if isinstance(value, list):
        return [_column_names(name, frame) for name in value]
    if type(value) is int and not -len(frame.columns) <= value < len(frame.columns):
        raise ValueError(f"X has no column at position {value}. It has {len(frame.columns)}, counted from 0.")
    return list(frame.columns)[value] if type(value) is int else value


def _listed(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]
