"""A prediction's parts as named outputs."""

import re
from itertools import chain
from typing import Any, NamedTuple

import msgspec

from ridgeserve.answers.predict import predict
from ridgeserve.errors import UnusableError
from ridgeserve.model.model import Model
from ridgeserve.model.reports import Label, Prediction
from ridgeserve.tables import from_records
from ridgeserve.tables.wording import listed, quoted
from ridgeserve.web.protocols.tensors import Datatype

# The field of Prediction behind each output. The first three have scikit-learn's names, as in MLServer.
_FIELDS = {
    "predict": "predictions",
    "predict_proba": "probabilities",
    "decision_function": "scores",
    "lower": "lower",
    "upper": "upper",
    "std": "std",
}
# What KServe, Triton and ONNX call a model's answer.
_ANSWER = re.compile(r"output[-_]{0,2}0?|prediction|label|variable", re.IGNORECASE)


class Layout(NamedTuple):
    datatype: Datatype
    width: int


def field_for(name: str, model: Model) -> str | None:
    if name in _FIELDS or name in _FIELDS.values():
        return _FIELDS.get(name, name)
    return "predictions" if _ANSWER.fullmatch(name) or model.target.names == (name,) else None


def offered(model: Model) -> list[str]:
    """The outputs that need no setting."""
    empty = predict(model, from_records([]))
    names = [name for name, field in _FIELDS.items() if getattr(empty, field) is not None]
    return names + ["std"] * (model.posterior is not None)


def by_default(prediction: Prediction) -> list[str]:
    """Only what was asked for, since MLServer's codecs refuse a reply of several outputs."""
    return [name for name in ("predict", "lower", "upper", "std") if getattr(prediction, _FIELDS[name]) is not None]


def rows_of(name: str, prediction: Prediction, model: Model) -> list[Any]:
    field = field_for(name, model)
    if field is not None and (rows := getattr(prediction, field)) is not None:
        return rows
    remedy = " For `lower` and `upper`, set `interval`." if not model.target.classes else ""
    raise UnusableError(
        "unknown_output", f"This model has no output {quoted(name)}. Ask for {listed(offered(model))}.{remedy}"
    )


def layout_of(name: str, model: Model, with_gaps: bool = False) -> Layout:
    """BOOL and INT64 have no value for a row that was skipped."""
    field, classes = field_for(name, model), model.target.classes
    if not classes or field == "scores":
        return Layout("FP64", model.target.width)
    if field == "probabilities":
        return Layout("FP64", len(classes))
    kinds = {str if type(label) is int and abs(label) > 2**53 else type(label) for label in classes}
    if kinds != {bool} and not kinds <= {int, float}:
        return Layout("BYTES", 1)
    return Layout("FP64" if with_gaps or float in kinds else "BOOL" if bool in kinds else "INT64", 1)


def flattened(rows: list[Any], layout: Layout, are_labels: bool) -> list[Any]:
    if layout.width > 1:
        return list(chain.from_iterable(row or [None] * layout.width for row in rows))
    if are_labels and layout.datatype in ("BYTES", "FP64"):
        convert = _as_text if layout.datatype == "BYTES" else float
        return [None if label is None else convert(label) for label in rows]
    return rows


def _as_text(label: Label) -> str:
    return label if isinstance(label, str) else msgspec.json.encode(label).decode()
