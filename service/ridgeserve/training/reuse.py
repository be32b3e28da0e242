"""A parent model's learnt kernel, carried over to a table that has grown a little."""

from dataclasses import replace

import numpy as np

from ridgeserve.model.model import Model
from ridgeserve.numerics.kernels.kernel import Kernel, Term
from ridgeserve.numerics.kernels.warp import Warp
from ridgeserve.numerics.trees.forest import Operation
from ridgeserve.settings.plan import AUTO, DEFAULT_FOLDS, Plan
from ridgeserve.tables import Encoder
from ridgeserve.training.blending.members import Inherited
from ridgeserve.training.dataset import Dataset
from ridgeserve.training.learning import Learnt

# Counted from the rows that the kernel was learnt on, so that many small appends add up.
MOST_GROWTH = 1.2


def learnt_rows(model: Model) -> int:
    return model.info.learnt_rows or model.info.rows


def is_reusable(parent: Model, plan: Plan, dataset: Dataset) -> bool:
    shape, settings = plan.shapes[0], parent.info.settings
    return (
        {shape.name for shape in plan.shapes} == {AUTO} == {settings["kernel"]}
        and learnt_rows(parent) <= len(dataset) <= MOST_GROWTH * learnt_rows(parent)
        and settings.get("method") == plan.method.name
        and settings.get("transform") == dataset.target.settings.get("transform", plan.spec.transform)
        and (settings.get("solver") == "nystrom") == (plan.nystrom is not None)
        and dataset.view(shape.family).encoder.feature_names == parent.encoder.feature_names
    )


def inherited_kernel(parent: Model, encoder: Encoder) -> Learnt:
    """The same function of the columns, on features that are centred and scaled anew."""
    stretch, shift = encoder.scale / parent.encoder.scale, (parent.encoder.center - encoder.center) / encoder.scale

    def carried(term: Term) -> Term:
        scales = stretch if term.scales is None else term.scales * stretch
        if term.warp is None:
            return replace(term, scales=scales)
        knots = tuple(own / stretch[at] + shift[at] for at, own in enumerate(term.warp.knots))
        values = tuple(own / stretch[at] for at, own in enumerate(term.warp.values))
        return replace(term, scales=scales, warp=Warp(knots, values))

    kernel = Kernel(tuple(map(carried, parent.expansion.kernel.terms)), encoder.levels)
    penalty = parent.info.settings.get("lambda", 0.0)
    freedom = parent.info.terms[0].get("parameters", 0.0) if parent.info.terms else 0.0
    return Learnt(kernel, penalty, 0.0, freedom, np.inf)


def inherited_terms(parent: Model | None) -> Inherited | None:
    if parent is None or not parent.info.terms:
        return None
    recipes = np.vstack([np.empty((0, 3), np.intp), *(each.coordinates.recipes for each in parent.function.forests)])
    return Inherited({term["name"]: term for term in parent.info.terms}, recipes[recipes[:, 0] >= Operation.DIFFERENCE])


def inherited_plan(parent: Model, plan: Plan) -> Plan:
    """A blend keeps its λ, and needs no more than the usual folds, since it has nothing left to tune."""
    if not (plan.blends and parent.info.terms):
        return plan
    folds = plan.spec.folds or DEFAULT_FOLDS
    return replace(plan, penalties=plan.penalties or (parent.info.settings["lambda"],), folds=folds)
