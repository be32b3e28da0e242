"""The default model: the learnt kernel, a forest and the gain kernels, each fitted alone and then averaged.

Every term is scored on the same folds, and weighted by how much it lowers the held-out loss.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.notes import Note
from ridgeserve.numerics.expansion import LEARNT, REPEATS, Blend, Expansion, Member, probabilities
from ridgeserve.numerics.folds import Fold, distinct_rows, sample_rows
from ridgeserve.numerics.kernels.families.products import Linear
from ridgeserve.numerics.kernels.kernel import Kernel, Term
from ridgeserve.numerics.parallel import Step
from ridgeserve.numerics.problem import Fit, NoSolutionError, Problem, Trial
from ridgeserve.numerics.solvers import Solver
from ridgeserve.numerics.solvers.losses import ABSENT_SCORE
from ridgeserve.numerics.solvers.newton.crossfit import CrossFit
from ridgeserve.training.blending.forest import grow_forest
from ridgeserve.training.blending.gain import GAIN_KERNELS, fit_gain_kernel, gain_kernel
from ridgeserve.training.blending.members import Fitted, Task
from ridgeserve.training.blending.repeats import repeats_term
from ridgeserve.training.blending.weights import blend_weights
from ridgeserve.training.learning import Learnt
from ridgeserve.training.learning.sample import has_classes, target_sizes

# The gain kernels do about as well as the trees, and got no weight where those had this many times the squared error.
HOPELESS = 1.2
# A reduced set has these shares of the rows, up to so many points. The second is tried only if the first came close.
REDUCTIONS, FEWEST_ROWS_TO_REDUCE = ((1 / 16, 1_000), (1 / 5, 3_000)), 2_500
MOST_RISE, HOPEFUL_RISE = 0.002, 0.008


class Weighted(NamedTuple):
    """The blend at one λ of the learnt kernel. That one's `fit` is None until a solver by blocks is asked for it."""

    weights: Floats
    held_out: Floats
    fit: Fit | None


class Blender:
    """Stands in for the learnt kernel's solver, and gives the blend's outputs in place of that kernel's own."""

    def __init__(self, task: Task, copies: Indices | None, by_centers: Solver | None, step: Step) -> None:
        """`by_centers` fits the learnt kernel to a table that is too large for the other kernels."""
        self._task, self._copies, self._by_centers = task, copies, by_centers
        self.by_blocks = by_centers is not None
        self._trend = _trend(task)
        self._line = task.problem.features @ self._trend
        self._detrended = replace(task, problem=replace(task.problem, targets=task.problem.targets - self._line))
        self._grown = grow_forest(self._detrended, step)
        self._others = [self._grown.fitted] if self._grown else []
        self._weighted: dict[float, Weighted] = {}
        self._cross_fit: CrossFit | None = None
        self._flattery = 0.0

    @property
    def gains(self) -> Floats | None:
        return self._grown.gains if self._grown and self._grown.gains.any() else None

    @property
    def tree_error(self) -> float:
        """Their held-out squared error, as a share of the targets' variance."""
        if self._grown is None:
            return np.inf
        task, scores = self._task, self._scores(self._grown.fitted)[self._task.held_out]
        held_out, sizes = task.problem.take(task.held_out[0]), target_sizes(task.problem)
        outputs = 2 * probabilities(scores)[:, -scores.shape[1] :] - 1 if task.logistic else scores
        errors = np.square((outputs - held_out.targets) / sizes).mean(axis=1)
        return float(np.average(errors, weights=held_out.weights))

    def add_kernels(self, learnt: Learnt, step: Step) -> None:
        task, self._flattery = self._detrended, learnt.freedom
        if self._by_centers:
            return
        self._cross_fit = CrossFit(self._task.problem, learnt.kernel, task.folds, task.logistic)
        if self.gains is None or (not has_classes(self._task.problem) and self.tree_error > HOPELESS * learnt.error):
            return
        for name in [*GAIN_KERNELS][: 1 if task.effort == "fast" or not task.logistic else None]:
            try:
                if not task.inherited or name in task.inherited.terms:
                    self._others.append(fit_gain_kernel(task, gain_kernel(task, self.gains, name), name))
            except NoSolutionError:
                continue
            step(1)

    def reporting(self, step: Step) -> Self:
        if self._by_centers:
            self._by_centers.reporting(step)
        return self

    def sweeps_cheaply(self, rows: int, leave_one_out: bool) -> bool:
        return False

    def validate(
        self, problem: Problem, kernel: Kernel, penalties: Floats, folds: Sequence[Fold] | None
    ) -> Iterator[Trial]:
        task, others = self._task, [self._scores(each) for each in self._others]
        scores = np.full((len(penalties), len(problem), len(task.folds), problem.targets.shape[1]), np.nan)
        scored, fits = task.folds, dict[int, Fit]()
        if self._by_centers:
            trials = list(self._by_centers.validate(problem, kernel, penalties, task.folds))
            scored = [trial.fold for trial in trials]
            for index, (fold, fitted, predicted) in enumerate(trials):
                scores[:, fold.train, index], scores[:, fold.test, index] = fitted, predicted
        for index, (penalty, own) in enumerate(zip(penalties.tolist(), scores, strict=True)):
            if self._cross_fit:
                try:
                    own[:], fits[index] = self._cross_fit(penalty)
                except NoSolutionError:
                    continue
            if np.isfinite(own[task.held_out]).all():
                weights = blend_weights(task, [own, *others], self._flattery)
                own[:] = np.tensordot(weights, [own, *others], 1)
                _rule_out_untaught(task, own)
                self._weighted[penalty] = Weighted(weights, own[task.held_out], fits.get(index))
        for index, fold in enumerate(scored):
            yield Trial(fold, scores[:, fold.train, index], scores[:, fold.test, index])

    def freedom(self, penalty: float) -> float:
        """About how many parameters were tuned on the held-out rows, each counted by its weight in the blend."""
        weights = self._weighted[penalty].weights
        return float(self._flattery * weights[0] / weights.sum() + np.count_nonzero(weights) - 1)

    def shares(self, penalty: float) -> dict[str, dict[str, float]]:
        """By name, each term's weight and what it was fitted with."""
        own: list[dict[str, float]] = [
            {"rounds": self._grown.rounds} if self._grown and each.penalty is None else {"lambda": each.penalty or 0}
            for each in self._others
        ]
        names, weights = [LEARNT, *(each.name for each in self._others)], self._weighted[penalty].weights.tolist()
        terms = zip(names, weights, [{"lambda": penalty, "parameters": self._flattery}, *own], strict=True)
        return {name: {"weight": weight, **settings} for name, weight, settings in terms if weight}

    def fit(self, problem: Problem, kernel: Kernel, penalty: float) -> Fit:
        """For a λ that has been validated."""
        self._cross_fit, (weights, held_out, fit) = None, self._weighted[penalty]
        if fit is None:
            assert self._by_centers is not None
            fit = self._by_centers.fit(problem, kernel, penalty)
        terms = [Fitted(LEARNT, held_out, fit.expansion, penalty=penalty), *self._others]
        terms, weights = [term for term, weight in zip(terms, weights, strict=True) if weight], weights[weights > 0]
        blend = self._blend(terms, weights)
        if self._by_centers:
            return Fit(blend.main, fit.rows, fit.notes, blend.others)
        if self._copies is not None and (
            term := repeats_term(self._task, self._copies, held_out, blend(problem.features))
        ):
            return Fit(blend.main, fit.rows, fit.notes, (*blend.others, Member(REPEATS, term)))
        return self._reduced(terms, weights, held_out) or Fit(blend.main, fit.rows, fit.notes, blend.others)

    def _reduced(self, terms: list[Fitted], weights: Floats, held_out: Floats) -> Fit | None:
        """The same terms on fewer points, if that costs next to nothing."""
        task, distinct = self._task, distinct_rows(self._task.problem.features)[0]
        scores = np.zeros((len(task.problem), len(task.folds), held_out.shape[1]))
        scores[task.held_out] = held_out
        error = task.error(scores)
        for share, most in REDUCTIONS if len(distinct) >= FEWEST_ROWS_TO_REDUCE else ():
            centers = np.sort(distinct[sample_rows(len(distinct), min(int(share * len(distinct)), most), task.seed)])
            smaller = [self._on_centers(term, centers) for term in terms]
            rise = task.error(np.tensordot(weights, [self._scores(term) for term in smaller], 1)) / error - 1
            if rise <= MOST_RISE:
                message = (
                    f"Predictions use {len(centers):,} of the {len(task.problem):,} rows as points, which is faster "
                    f"and changes the held-out loss by {rise:+.2%}."
                )
                blend = self._blend(smaller, weights)
                return Fit(blend.main, centers, (Note("reduced_set", message),), blend.others)
            if not rise <= HOPEFUL_RISE:
                break
        return None

    def _on_centers(self, term: Fitted, centers: Indices) -> Fitted:
        if not isinstance(term.function, Expansion) or term.penalty is None:
            return term
        task = self._task if term.name == LEARNT else self._detrended
        scores, fit = CrossFit(task.problem, term.function.kernel, task.folds, task.logistic, centers=centers)(
            term.penalty
        )
        return term._replace(scores=scores, function=fit.expansion)

    def _scores(self, term: Fitted) -> Floats:
        return term.scores if term.name == LEARNT or not self._trend.any() else term.scores + self._line[:, None]

    def _blend(self, terms: list[Fitted], weights: Floats) -> Blend:
        main, *functions = (term.function.scaled(weight) for term, weight in zip(terms, weights, strict=True))
        assert isinstance(main, Expansion)
        intercept, others = main.intercept.copy(), []
        for term, function, weight in zip(terms[1:], functions, weights[1:], strict=True):
            intercept += weight * term.intercept
            if isinstance(function, Expansion):
                intercept += function.intercept
                others.append(Member(term.name, replace(function, points=main.points, intercept=0 * intercept)))
            else:
                others.append(Member(term.name, function))
        if others and (dated := self._trend.any(axis=1)).any():
            kernel = Kernel((Term(Linear(), scales=np.where(dated, 1.0, 0.0)),), main.kernel.levels)
            alpha = np.linalg.lstsq(main.points[:, dated].T, self._trend[dated] * weights[1:].sum())[0]
            others.append(Member("trend", Expansion(kernel, main.points, alpha, 0 * intercept)))
        return Blend(replace(main, intercept=intercept), tuple(others))


def _rule_out_untaught(task: Task, scores: Floats) -> None:
    """A row of a class that its fold lacks gets the greatest loss at every λ, so that it favours none."""
    rows, folds = (each[~task.is_taught] for each in task.held_out)
    targets = task.problem.targets[rows]
    scores[rows, folds] += ABSENT_SCORE * (targets if targets.shape[1] == 1 else targets > 0)


def _trend(task: Task) -> Floats:
    """features × outputs: the slopes along dates. Trees and ranks stop at the last date, so they fit the rest."""
    problem, dates = task.problem, list(task.encoder.trend_features)
    slopes = np.zeros((problem.features.shape[1], problem.targets.shape[1]))
    if dates and not task.logistic:
        times = problem.features[:, dates] - problem.features[:, dates].mean(axis=0)
        slopes[dates] = np.linalg.lstsq(times, problem.targets - problem.offset, rcond=1e-2)[0]
    return slopes
