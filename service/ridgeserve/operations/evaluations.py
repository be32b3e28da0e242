"""Evaluations that were recorded, which show a version's true error over time."""

import msgspec

from ridgeserve.model.reports import Evaluation, Metrics
from ridgeserve.operations.catalog import get_model
from ridgeserve.operations.storage import translated
from ridgeserve_store import Store


class RecordedEvaluation(Metrics, kw_only=True, omit_defaults=True):
    version: int
    created_at: float


class Evaluations(msgspec.Struct):
    """The oldest first. `promised` is the error that training reported."""

    model: str
    version: int
    promised: Metrics | None
    evaluations: list[RecordedEvaluation]


def record(store: Store, name: str, version: int, evaluation: Evaluation) -> None:
    """Without its notes, which may quote the rows."""
    figures = {key: value for key, value in msgspec.to_builtins(evaluation).items() if key in Metrics.__struct_fields__}
    with translated():
        store.monitor.add_evaluation(name, version, figures)


def list_evaluations(store: Store, reference: str) -> Evaluations:
    model = get_model(store, reference)
    with translated():
        kept = store.monitor.evaluations(model.name, model.version)
    entries = [figures | {"version": model.version, "created_at": moment} for moment, figures in kept]
    return Evaluations(model.name, model.version, model.metrics, msgspec.convert(entries, list[RecordedEvaluation]))
