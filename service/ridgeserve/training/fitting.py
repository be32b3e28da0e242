"""The chosen kernel and λ fitted to every row, as a model that can predict and describe itself."""

import numpy as np
from msgspec import UNSET

from ridgeserve.model.description import describe_kernel, describe_terms
from ridgeserve.model.effects import column_importances
from ridgeserve.model.extent import Extent
from ridgeserve.model.model import Model, Sample, sample_size
from ridgeserve.model.reports import ModelInfo
from ridgeserve.model.target import per_row
from ridgeserve.numerics.expansion import Blend
from ridgeserve.numerics.folds import sample_rows
from ridgeserve.numerics.solvers.design import linear_spectrum
from ridgeserve.numerics.solvers.primal import dual_form
from ridgeserve.numerics.solvers.ridge.posterior import fit_posterior
from ridgeserve.progress import Progress, stepper
from ridgeserve.training.dataset import Dataset, records_of
from ridgeserve.training.tuning.choice import Choice
from ridgeserve.training.tuning.report import resolved_settings


def fit_model(choice: Choice, dataset: Dataset, progress: Progress) -> Model:
    plan, kernel, seed = choice.plan, choice.winner.kernel, choice.plan.spec.seed
    encoder, problem, notes = dataset.view(choice.winner.shape.family)
    blender = choice.winner.blender
    solver = (blender or plan.solver_for(kernel, len(problem))).reporting(stepper(progress, "fitting", 1))
    expansion, rows, fit_notes, others = solver.fit(problem, kernel, choice.penalty)
    posterior = fit_posterior(problem, kernel, choice.penalty) if plan.spec.std else None
    dual = None
    if rows is None:
        dual = dual_form(expansion, problem, choice.penalty if plan.method.squared else 0.0)
        rows = None if dual is None else np.arange(len(problem))

    settings = resolved_settings(choice, dataset)
    importances = column_importances(Blend(expansion, others), problem.features, dataset.weights, encoder.sources, seed)
    info = ModelInfo(
        rows=len(dataset),
        points=len(expansion.points),
        features=list(encoder.names),
        target=settings["target"],
        classes=list(dataset.target.classes) or None,
        **dataset.target.facts,
        settings=settings,
        kernel=describe_kernel(expansion.kernel, encoder),
        terms=describe_terms(others, blender.shares(choice.penalty), encoder) if blender else UNSET,
        columns=encoder.describe(),
        importances=dict(zip(encoder.names, importances.tolist(), strict=True)),
        prior_variance=None if posterior is None else per_row(posterior.prior_variance[None])[0],
        example={"rows": [encoder.example()]},
        notes=[*dataset.notes, *notes, *fit_notes],
    )
    sampled = sample_rows(len(problem), sample_size(len(encoder.levels)), seed)
    return Model(
        encoder=encoder,
        expansion=expansion,
        target=dataset.target,
        info=info,
        extent=Extent.measure(expansion, problem.features, seed),
        dual=dual,
        records=None if rows is None else records_of(dataset, encoder, rows),
        sample=Sample(problem.take(sampled), float(problem.weights.sum())),
        posterior=posterior,
        linear_spectrum=linear_spectrum(problem, kernel) if kernel.is_plain_linear else None,
        others=others,
    )
