"""The kernel and λ that a dataset gets: by cross-validation, or by default where that cannot run."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.errors import UnusableError
from ridgeserve.model.model import Model
from ridgeserve.model.target import Target, chosen_classes
from ridgeserve.notes import Note
from ridgeserve.numerics.folds import kfold
from ridgeserve.numerics.kernels.families.distances import Matern
from ridgeserve.numerics.kernels.kernel import Kernel, Term
from ridgeserve.numerics.problem import NoSolutionError, Problem
from ridgeserve.numerics.solvers.piecewise_linear import Quantile
from ridgeserve.progress import Progress, stepper, within
from ridgeserve.settings.plan import AUTO, Plan, Shape
from ridgeserve.training.blending import Blender
from ridgeserve.training.blending.members import Task
from ridgeserve.training.copies import find_copies
from ridgeserve.training.dataset import Dataset, View
from ridgeserve.training.learning import Learnt, learn_kernel
from ridgeserve.training.learning.centers import trial_rows, widened, with_fine_term
from ridgeserve.training.reuse import inherited_kernel, inherited_terms
from ridgeserve.training.sizing import with_fewer_centers
from ridgeserve.training.tuning import grids
from ridgeserve.training.tuning.scoring import Score, Scorer, make_folds
from ridgeserve.training.tuning.search import Search, Sweep, best_of

LEAST_ROWS_TO_LEARN = 3
OUTLIER_PILOT_ROWS = 1_000
# Where the trees' squared error is below this multiple of the kernel's, more centres gained the blend nothing. For
# classes the kernel's error is the less sure, and each centre costs more.
MINOR_KERNEL = {"regression": 1.03, "classification": 1.5}
MINOR_CENTERS = {"fast": 1_000, "normal": 2_000, "best": 6_000}


@dataclass(frozen=True)
class Validation:
    """Every kernel that was scored, and the winner with its outputs for the `scorer`'s held-out rows."""

    scorer: Scorer
    sweeps: list[Sweep]
    best: Score
    predicted: Floats


@dataclass(frozen=True)
class Choice:
    """`plan` is the one that was followed: it has `cv: none` if the rows were too few."""

    plan: Plan
    winner: Sweep
    penalty: float
    validation: Validation | None
    notes: list[Note]


def choose(plan: Plan, dataset: Dataset, progress: Progress) -> Choice:
    if plan.scheme == "none":
        return _by_default(plan, dataset, progress, "`cv` is none")
    if not plan.insists and len(dataset) < (LEAST_ROWS_TO_LEARN if plan.scheme == "loo" else plan.folds):
        return _by_default(replace(plan, scheme="none"), dataset, progress, "there are too few rows to validate on")

    copies, notes = _copies(plan, dataset)
    spread = dataset.classifies and not plan.structured and any(shape.name == AUTO for shape in plan.shapes)
    classes = chosen_classes(dataset.targets) if spread else None
    folds = make_folds(plan, len(dataset), dataset.groups if copies is None else copies, dataset.times, classes)
    scorer = Scorer(plan, dataset.target, len(dataset), folds, copies)
    sweeps: list[Sweep] = []
    done = 0
    for _, run in groupby(plan.shapes, key=lambda shape: shape.name):
        shapes = list(run)
        share = within(progress, done / len(plan.shapes), (done + len(shapes)) / len(plan.shapes))
        sweeps += _search(shapes, dataset, scorer, share)
        done += len(shapes)
    found = best_of(plan, sweeps)
    if found is None:
        raise _failure(plan, dataset, sweeps[0])
    winner, best = found
    assert best.predicted is not None
    return Choice(plan, winner, best.penalty, Validation(scorer, sweeps, best, best.predicted), notes)


def _search(shapes: list[Shape], dataset: Dataset, scorer: Scorer, progress: Progress) -> list[Sweep]:
    """The shapes are of one family."""
    plan, first, view = scorer.plan, shapes[0], dataset.view(shapes[0].family)
    if _negative_feature(first, view):
        levels = view.encoder.levels
        return [Sweep(shape, shape.kernel(levels), skipped=[0.0]) for shape in shapes]

    learnt = blender = None
    if first.name == AUTO and plan.blends:
        share = 0.8 if plan.nystrom is None else 0.5
        learnt, blender = _blend(view, dataset, scorer, within(progress, 0, share))
        progress = within(progress, share, 1)
    elif first.name == AUTO and len(dataset) >= LEAST_ROWS_TO_LEARN:
        share = 0.6 if plan.nystrom is None else 0.25
        learnt = _learn_alone(plan, view, dataset, within(progress, 0, share))
        progress = within(progress, share, 1)
    elif first.name == AUTO:
        shapes = [Shape("rbf", {"gamma": None})] * len(shapes)
    step = stepper(progress, "validating", len(shapes) * (8 if shapes[0].tunes_gamma else 1))
    pilot_scorer = partial(_pilot_scorer, plan, dataset.target)
    search = Search(plan, view.problem, view.encoder.levels, scorer, pilot_scorer, step)
    if learnt is not None:
        return search.learnt_kernel(first, learnt, blender) * len(shapes)
    return [sweep for sweeps in search.each(Search.named_kernel, [(shape,) for shape in shapes]) for sweep in sweeps]


def _blend(view: View, dataset: Dataset, scorer: Scorer, progress: Progress) -> tuple[Learnt, Blender]:
    """The trees go first, since they tell the kernels which features matter."""
    plan, spec, problem, parent = scorer.plan, scorer.plan.spec, view.problem, dataset.parent
    assert scorer.folds is not None
    inherited = inherited_terms(parent)
    task = Task(problem, view.encoder, scorer.folds, plan.method.log_odds, spec.effort, spec.seed, inherited)
    by_centers = plan.nystrom if plan.nystrom and plan.nystrom.centers < len(problem) else None
    blender = Blender(task, scorer.copies, by_centers, stepper(within(progress, 0, 0.3), "growing trees", 1))
    learnt = _learn(plan, view, dataset.groups, parent, within(progress, 0.3, 0.65), blender.gains)
    if by_centers and not spec.centers:
        minor = blender.tree_error < MINOR_KERNEL[dataset.target.task] * learnt.error
        wanted = parent.info.settings["centers"] if parent else MINOR_CENTERS[spec.effort] if minor else len(problem)
        dataset.notes = with_fewer_centers(plan, wanted, len(problem), dataset.notes)
    if not parent:
        learnt = _for_centers(plan, problem, learnt, within(progress, 0.65, 0.75))
    blender.add_kernels(learnt, stepper(within(progress, 0.75, 1), "fitting the gain kernels", 2))
    return learnt, blender


def _learn_alone(plan: Plan, view: View, dataset: Dataset, progress: Progress) -> Learnt:
    learnt = _learn(plan, view, dataset.groups, dataset.parent, within(progress, 0, 0.7 if plan.nystrom else 1))
    return learnt if dataset.parent else _for_centers(plan, view.problem, learnt, within(progress, 0.7, 1))


def _pilot_scorer(plan: Plan, target: Target, rows: int) -> Scorer:
    folds = None if plan.method.squared else kfold(np.arange(rows), 5, plan.spec.seed)
    return Scorer(plan, target, rows, folds)


def _by_default(plan: Plan, dataset: Dataset, progress: Progress, reason: str) -> Choice:
    (shape,) = plan.shapes
    view, guessed = dataset.view(shape.family), []
    if error := _negative_feature(shape, view):
        raise error
    if shape.name == AUTO and len(dataset) >= LEAST_ROWS_TO_LEARN:
        learnt = _learn_alone(plan, view, dataset, progress)
        winner = Sweep(shape, learnt.kernel, learnt)
    else:
        shape = Shape("rbf", {"gamma": None}) if shape.name == AUTO else shape
        if shape.tunes_gamma:
            shape = shape.with_gamma(grids.usual_gamma(view.problem, shape.family, view.encoder.levels))
            guessed.append(f"`gamma` {shape.parameters['gamma']:g}")
        winner = Sweep(shape, shape.kernel(view.encoder.levels))
    if plan.penalties:
        penalty = plan.penalties[0]
    elif winner.learnt and plan.method.squared:
        penalty = winner.learnt.penalty
    else:
        penalty = _usual_penalty(plan, view.problem, winner.kernel)
        guessed.append(f"`lambda` {penalty:g}")
    notes = []
    if guessed or plan.spec.cv != "none":
        values = f" and has the default {' and '.join(guessed)}" if guessed else ""
        notes.append(Note("not_validated", f"As {reason}, the model has no error estimate{values}."))
    return Choice(plan, winner, penalty, None, notes)


def _usual_penalty(plan: Plan, problem: Problem, kernel: Kernel) -> float:
    return float(f"{plan.method.usual_penalty * grids.penalty_scale(plan, problem, kernel):.3g}")


def _learn(
    plan: Plan,
    view: View,
    groups: Indices | None,
    parent: Model | None,
    progress: Progress,
    gains: Floats | None = None,
) -> Learnt:
    if parent is not None:
        return inherited_kernel(parent, view.encoder)
    problem, encoder, spec = view.problem, view.encoder, plan.spec
    if plan.method.robust:
        problem = _without_outliers(plan, problem, encoder.levels)
    return learn_kernel(
        problem,
        encoder.levels,
        effort=spec.effort,
        seed=spec.seed,
        trends=encoder.trend_features,
        groups=groups,
        gains=gains,
        vectors=encoder.vectors,
        progress=progress,
    )


def _for_centers(plan: Plan, problem: Problem, learnt: Learnt, progress: Progress) -> Learnt:
    # What is peculiar to a few rows says nothing of another group, or of a later time.
    if plan.nystrom is None or plan.structured or plan.method.log_odds:
        return learnt
    spec = plan.spec
    progress("fitting the kernel to its centres", 0.0)
    rows = trial_rows(problem, plan.nystrom.centers, spec.seed)
    if rows is None:
        return learnt
    kernel, penalty = widened(rows, learnt.kernel, learnt.penalty, plan.nystrom.centers, spec.seed)
    progress("looking for local effects", 0.5)
    kernel = with_fine_term(rows, kernel, penalty, plan.nystrom.centers, spec.seed)
    return learnt._replace(kernel=kernel, penalty=penalty)


def _without_outliers(plan: Plan, problem: Problem, levels: tuple[int, ...]) -> Problem:
    """Kernels are learnt under Gaussian noise, so targets far from a rough median fit are pulled in first."""
    rows = np.random.default_rng(plan.spec.seed).permutation(len(problem))[:OUTLIER_PILOT_ROWS]
    kernel = Kernel((Term(Matern(grids.usual_gamma(problem, Matern(), levels))),), levels)
    fit = Quantile().fit
    rough = fit(problem.take(rows), kernel, _usual_penalty(plan, problem, kernel)).expansion(problem.features)
    residuals = problem.targets - rough
    reach = 3 * np.quantile(np.abs(residuals), 0.7, axis=0)
    return replace(problem, targets=rough + np.clip(residuals, -reach, reach))


def _copies(plan: Plan, dataset: Dataset) -> tuple[Indices | None, list[Note]]:
    """Groups and times cut the folds by themselves."""
    if plan.structured:
        return None, []
    view = dataset.view(plan.shapes[0].family)
    copies = find_copies(view.problem, view.encoder.levels)
    if copies is None or copies.max() < plan.folds:
        return None, []
    message = (
        f"{len(dataset) - copies.max() - 1} rows repeat an earlier one. All were fitted, but copies were held out "
        "together, so that the error is that of new rows."
    )
    return copies, [Note("duplicate_rows", message)]


def _negative_feature(shape: Shape, view: View) -> NoSolutionError | None:
    if shape.family.signed or view.problem.features.min() >= 0:
        return None
    name = view.encoder.feature_names[int(view.problem.features.min(axis=0).argmin())]
    return NoSolutionError(
        "negative_feature",
        f"The {shape.name} kernel needs features of 0 or more, and {name!r} has negative values. "
        "Choose another `kernel`.",
    )


def _failure(plan: Plan, dataset: Dataset, sweep: Sweep) -> UnusableError:
    """Why no candidate could be scored. Fitting the first one gives the solver's own reason."""
    view = dataset.view(sweep.shape.family)
    if error := _negative_feature(sweep.shape, view):
        return error
    try:
        plan.solver_for(sweep.kernel, len(dataset)).fit(view.problem, sweep.kernel, sweep.skipped[0])
    except NoSolutionError as reason:
        return reason
    return UnusableError(
        "overflow",
        f"The validation errors of the {sweep.kernel.name} kernel overflow. Keep `standardize` on, raise `lambda`, "
        "or express the target in larger units.",
    )
