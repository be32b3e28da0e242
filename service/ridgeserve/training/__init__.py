"""From a table and settings to a model, or to a report on the settings."""

from dataclasses import replace

from ridgeserve.errors import UnusableError
from ridgeserve.model.model import Model
from ridgeserve.model.reports import CvReport
from ridgeserve.numerics.parallel import THIS_PROCESS, Workers
from ridgeserve.progress import Progress, silent, within
from ridgeserve.resources import usable_memory
from ridgeserve.settings.plan import PRECOMPUTED, Outline, Plan, make_plan
from ridgeserve.settings.spec import Spec
from ridgeserve.tables import Table
from ridgeserve.training import assessment
from ridgeserve.training.dataset import Dataset
from ridgeserve.training.fitting import fit_model
from ridgeserve.training.forecasting import train_forecaster
from ridgeserve.training.reuse import inherited_plan, is_reusable, learnt_rows
from ridgeserve.training.sizing import Size, sized
from ridgeserve.training.streaming import Stream
from ridgeserve.training.tuning.choice import choose
from ridgeserve.training.tuning.report import cv_report


def train(
    table: Table,
    spec: Spec,
    progress: Progress = silent,
    memory: int | None = None,
    workers: Workers = THIS_PROCESS,
    *,
    parent: Model | None = None,
    stream: Stream | None = None,
) -> Model:
    """`memory` is the limit in bytes; by default the container's or the machine's.

    `parent` was trained with the same settings on most of these rows, and lends what it learnt. With a `stream`,
    `table` is its sample.
    """
    if spec.horizon or spec.series:
        return train_forecaster(table, spec, progress, memory or usable_memory())
    dataset, plan = _prepare(
        table, spec, progress, memory, workers, report_only=False, streamed=stream.rows if stream else 0
    )
    dataset.parent = parent if parent and is_reusable(parent, plan, dataset) else None
    plan = inherited_plan(dataset.parent, plan) if dataset.parent else plan
    checked, chosen = (0.15, 0.5) if stream else (0.0, 0.8)
    if stream:
        stream.attach(plan, dataset, within(progress, 0, checked))
    choice = choose(plan, dataset, within(progress, checked, chosen))
    model = fit_model(choice, dataset, within(progress, chosen, 0.92))
    if dataset.parent:
        model.info.learnt_rows = learnt_rows(dataset.parent)
    progress("measuring", 0.92)
    model = assessment.assessed(model, choice, dataset)
    return stream.described(model) if stream else model


def cross_validate(
    table: Table, spec: Spec, progress: Progress = silent, memory: int | None = None, workers: Workers = THIS_PROCESS
) -> CvReport:
    if spec.horizon or spec.series:
        message = "A forecaster has no candidates to score. Train it with these settings: the model holds its errors."
        raise UnusableError("unsupported", message)
    dataset, plan = _prepare(table, spec, progress, memory, workers, report_only=True)
    choice = choose(plan, dataset, progress)
    assert choice.validation is not None
    report = cv_report(choice, choice.validation, dataset)
    report.notes[:0] = [*dataset.notes, *dataset.view(choice.winner.shape.family).notes]
    return report


def _prepare(
    table: Table,
    spec: Spec,
    progress: Progress,
    memory: int | None,
    workers: Workers,
    *,
    report_only: bool,
    streamed: int = 0,
) -> tuple[Dataset, Plan]:
    """The rows as numbers, and a plan that fits their size."""
    progress("encoding", 0.0)
    dataset = Dataset(table, spec)
    structured = dataset.groups is not None or dataset.times is not None
    outline = Outline(len(dataset), dataset.target.width, dataset.classifies, structured)
    plan = make_plan(spec, outline, report_only=report_only)
    if plan.shapes[0].name == PRECOMPUTED:
        plan = replace(plan, shapes=(replace(plan.shapes[0], scales=dataset.kernel_diagonal()),))
    size = Size(len(dataset), dataset.view(plan.shapes[0].family).encoder.levels, dataset.target.width, streamed)
    plan, notes = sized(replace(plan, workers=workers), size, memory or usable_memory())
    dataset.notes += notes
    return dataset, plan
