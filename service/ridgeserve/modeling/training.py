"""From a table and settings to a model, or to a report on the settings."""

from dataclasses import replace

import msgspec
import numpy as np

from ridgeserve.modeling import assessment
from ridgeserve.modeling.dataset import Dataset, View
from ridgeserve.modeling.description import describe_kernel
from ridgeserve.modeling.honesty import Unseen
from ridgeserve.modeling.insight.effects import column_importances
from ridgeserve.modeling.insight.extent import Extent
from ridgeserve.modeling.insight.intervals import Intervals
from ridgeserve.modeling.insight.probabilities import Calibration
from ridgeserve.modeling.insight.sampling import sample_rows
from ridgeserve.modeling.model import Model, Sample, sample_size
from ridgeserve.modeling.outputs import chosen_classes, per_row
from ridgeserve.modeling.plan import make_plan
from ridgeserve.modeling.progress import Progress, silent, stepper, within
from ridgeserve.modeling.records import dual_form, records_of
from ridgeserve.modeling.reports import CvReport, ModelInfo
from ridgeserve.modeling.spec import Spec
from ridgeserve.modeling.tuning.choice import Choice, choose
from ridgeserve.modeling.tuning.engines import engine_for
from ridgeserve.modeling.tuning.report import cv_report, resolved_settings
from ridgeserve.modeling.tuning.sizing import Size, sized
from ridgeserve.numerics.expansion import Expansion
from ridgeserve.numerics.linear_spectrum import linear_spectrum
from ridgeserve.numerics.posterior import Posterior
from ridgeserve.numerics.posterior_fit import fit_posterior
from ridgeserve.numerics.workers import THIS_PROCESS, Workers
from ridgeserve.resources import usable_memory
from ridgeserve.tables import Table


def cross_validate(
    table: Table, spec: Spec, progress: Progress = silent, memory: int | None = None, workers: Workers = THIS_PROCESS
) -> CvReport:
    """`memory` is the limit in bytes; by default the container's or the machine's."""
    dataset, choice = _tune(table, spec, progress, memory, workers, report_only=True)
    assert choice.validation is not None
    report = cv_report(choice, choice.validation, dataset)
    report.notes[:0] = [*dataset.notes, *dataset.view(choice.winner.shape.name).notes]
    return report


def train(
    table: Table, spec: Spec, progress: Progress = silent, memory: int | None = None, workers: Workers = THIS_PROCESS
) -> Model:
    dataset, choice = _tune(table, spec, within(progress, 0, 0.8), memory, workers, report_only=False)
    view, kernel = dataset.view(choice.winner.shape.name), choice.winner.kernel
    encoder, problem = view.encoder, view.problem

    step = stepper(within(progress, 0.8, 0.92), "fitting", 1)
    fit = engine_for(choice.plan, kernel, len(problem), step).fit(problem, kernel, choice.penalty)
    posterior = fit_posterior(problem, kernel, choice.penalty) if spec.std else None
    dual, rows = None, fit.rows
    if rows is None:
        dual = dual_form(fit.expansion, problem, choice.penalty if choice.plan.method.closed_form else 0.0)
        rows = None if dual is None else np.arange(len(problem))

    progress("measuring", 0.92)
    unseen = assessment.unseen_predictions(choice, problem)
    info = _info(choice, dataset, view, fit.expansion, unseen, posterior)
    info.notes += fit.notes
    sampled = sample_rows(len(problem), sample_size(len(encoder.levels)), spec.seed)
    return Model(
        encoder=encoder,
        expansion=fit.expansion,
        outputs=dataset.outputs,
        info=info,
        extent=Extent.measure(fit.expansion, problem.features, spec.seed),
        dual=dual,
        records=None if rows is None else records_of(dataset, encoder, rows),
        sample=Sample(problem.take(sampled), float(problem.weights.sum())),
        residuals=unseen and assessment.describe_residuals(dataset, view, unseen, spec.seed),
        intervals=_intervals(choice, view, unseen) if unseen and not dataset.classifies else None,
        calibration=_calibration(dataset, unseen) if unseen and dataset.classifies and spec.method == "ridge" else None,
        posterior=posterior,
        linear_spectrum=linear_spectrum(problem, kernel) if kernel.is_plain_linear else None,
    )


def _tune(
    table: Table, spec: Spec, progress: Progress, memory: int | None, workers: Workers, *, report_only: bool
) -> tuple[Dataset, Choice]:
    progress("encoding", 0.0)
    dataset = Dataset(table, spec)
    plan = make_plan(spec, report_only=report_only, structured=dataset.groups is not None or dataset.times is not None)
    size = Size(len(dataset), dataset.view(plan.shapes[0].name).encoder.levels, dataset.outputs.width)
    plan, notes = sized(replace(plan, workers=workers), size, memory or usable_memory())
    choice = choose(plan, dataset, progress)
    return dataset, replace(choice, notes=[*notes, *choice.notes])


def _info(
    choice: Choice,
    dataset: Dataset,
    view: View,
    expansion: Expansion,
    unseen: Unseen | None,
    posterior: Posterior | None,
) -> ModelInfo:
    encoder, seed = view.encoder, choice.plan.spec.seed
    settings = resolved_settings(choice, dataset)
    importances = column_importances(expansion, view.problem.features, dataset.weights, encoder.sources, seed)
    info = ModelInfo(
        rows=len(dataset),
        points=len(expansion.points),
        features=list(encoder.names),
        target=settings["target"],
        classes=list(dataset.outputs.classes or ()) or None,
        settings=settings,
        kernel=describe_kernel(expansion.kernel, encoder),
        columns=encoder.describe(),
        importances=dict(zip(encoder.names, importances.tolist(), strict=True)),
        prior_variance=None if posterior is None else per_row(posterior.prior_variance[None])[0],
        example={"rows": [encoder.example()]},
        notes=[*dataset.notes, *view.notes, *assessment.leak_notes(dataset, view, seed)],
    )
    if choice.validation is None or unseen is None:
        return msgspec.structs.replace(info, notes=[*info.notes, *choice.notes])
    report = cv_report(choice, choice.validation, dataset)
    metrics, notes = assessment.measure(choice, dataset, view, unseen)
    return msgspec.structs.replace(info, cv=report, metrics=metrics, notes=[*info.notes, *report.notes, *notes])


def _intervals(choice: Choice, view: View, unseen: Unseen) -> Intervals:
    held_out = view.problem.take(unseen.rows)
    return Intervals.calibrate(
        choice.winner.kernel,
        held_out.features,
        held_out.targets - unseen.corrected,
        held_out.weights,
        spread=view.problem.targets.std(axis=0),
        seed=choice.plan.spec.seed,
    )


def _calibration(dataset: Dataset, unseen: Unseen) -> Calibration:
    classes = chosen_classes(dataset.targets[unseen.rows])
    return Calibration.fit(unseen.corrected, classes, dataset.weights[unseen.rows], len(dataset.outputs.classes or ()))
