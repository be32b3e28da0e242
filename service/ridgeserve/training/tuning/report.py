"""A choice, told to the user: the settings as resolved, and the CV report."""

from collections import Counter
from dataclasses import asdict
from typing import Any

import msgspec

from ridgeserve.model.reports import Candidate, CvReport
from ridgeserve.notes import Note
from ridgeserve.numerics.kernels.families.base import Family
from ridgeserve.settings.plan import AUTO, is_auto
from ridgeserve.training.dataset import Dataset
from ridgeserve.training.tuning.choice import Choice, Validation
from ridgeserve.training.tuning.grids import winning_edge
from ridgeserve.training.tuning.scoring import Score
from ridgeserve.training.tuning.search import Sweep

# A tuned grid stops widening when the gain is this small, which is then not worth a note.
NEGLIGIBLE_GAIN = 5e-3


def resolved_settings(choice: Choice, dataset: Dataset) -> dict[str, Any]:
    """Posted to train with the same data, these give the same model."""
    plan, spec, names = choice.plan, choice.plan.spec, dataset.target.names
    searched = ("kernel", "lambda", "gamma", "degree", "coef0", "nu", "solver", "centers")
    given = {name: value for name, value in msgspec.to_builtins(spec).items() if name not in searched}
    by_scheme: dict[str, dict[str, Any]] = {"kfold": {"folds": plan.folds}, "holdout": {"test_size": plan.test_size}}
    solver = {"solver": "nystrom", "centers": plan.nystrom.centers} if plan.nystrom else {"solver": "exact"}
    # Alone, `auto` would shape a numeric target, as it did not beside other kernels.
    among_others = choice.winner.shape.name == AUTO and not is_auto(spec) and not dataset.classifies
    return {
        "method": plan.method.name,
        "task": dataset.target.task,
        **_parameters(choice, choice.winner, choice.penalty),
        **asdict(plan.method),
        "standardize": spec.standardize,
        "intercept": spec.intercept,
        **solver,
        "effort": spec.effort,
        "cv": plan.scheme,
        **by_scheme.get(plan.scheme, {}),
        "shuffle": spec.shuffle,
        "seed": spec.seed,
        **({"metric": dataset.target.metric} if dataset.target.metric and choice.validation else {}),
        **({"transform": "none", "bounds": [None, None]} if among_others else {}),
        **given,
        **dataset.target.settings,
        "target": names[0] if len(names) == 1 else list(names),
    }


def cv_report(choice: Choice, validation: Validation, dataset: Dataset) -> CvReport:
    rows = validation.scorer.held_out
    held_out = (dataset.targets[rows], validation.predicted, dataset.weights[rows])
    confusion = (
        dataset.target.calibrated(choice.plan.method, *held_out).metrics(*held_out).confusion
        if dataset.classifies
        else None
    )

    def candidate(sweep: Sweep, score: Score) -> Candidate:
        figures = {**score.figures, "confusion": confusion if score is validation.best else None}
        return msgspec.convert(_parameters(choice, sweep, score.penalty) | figures, Candidate)

    return CvReport(
        best=candidate(choice.winner, validation.best),
        candidates=[candidate(sweep, score) for sweep in validation.sweeps for score in sweep.scores],
        scoring=validation.scorer.scoring,
        rows=len(dataset),
        settings=resolved_settings(choice, dataset),
        notes=[*choice.notes, *_skipped_notes(validation), *_edge_notes(choice, validation)],
    )


def _parameters(choice: Choice, sweep: Sweep, penalty: float) -> dict[str, Any]:
    return {
        "kernel": sweep.shape.name,
        **({"lambda": penalty} if choice.plan.has_penalty else {}),
        **sweep.shape.parameters,
    }


def _skipped_notes(validation: Validation) -> list[Note]:
    skipped = Counter(
        (sweep.shape.name, _likely_cause(sweep.shape.family)) for sweep in validation.sweeps for _ in sweep.skipped
    )
    return [
        Note("candidates_skipped", f"Skipped {count} of the {name} kernel's candidates: {cause}.")
        for (name, cause), count in skipped.items()
    ]


def _likely_cause(family: Family) -> str:
    if not family.signed:
        return "a feature is negative"
    return (
        "the values overflow, or the method needs a larger λ"
        if family.semidefinite
        else "K + λI has a negative eigenvalue"
    )


def _edge_notes(choice: Choice, validation: Validation) -> list[Note]:
    winner, spec = choice.winner, choice.plan.spec
    by_gamma = {
        sweep.shape.parameters["gamma"]: min(score.value for score in sweep.scores)
        for sweep in validation.sweeps
        if sweep.scores and "gamma" in sweep.shape.parameters and _without_gamma(sweep) == _without_gamma(winner)
    }
    by_penalty = {score.penalty: score.value for score in winner.scores}
    notes = []
    for name, scores, listed in (("lambda", by_penalty, spec.penalty), ("gamma", by_gamma, spec.gamma)):
        edge = winning_edge(scores, NEGLIGIBLE_GAIN if listed is None else 0.0)
        best = min(scores, key=scores.__getitem__, default=0)
        if edge and best > 0:
            which = "smallest" if edge < 0 else "largest"
            advice = "Tuning goes no further" if listed is None else f"Extend the list, or leave `{name}` to be tuned"
            notes.append(Note("grid_edge", f"The best `{name}`, {best:g}, is the {which} that was tried. {advice}."))
    return notes


def _without_gamma(sweep: Sweep) -> tuple[str, dict[str, Any]]:
    return sweep.shape.name, {**sweep.shape.parameters, "gamma": None}
