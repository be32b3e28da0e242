"""The search for a kernel: two finalists, one Euclidean and one L1, are tuned on ever more rows and then mixed.

A finalist's parts are its main term, then perhaps a linear term, then perhaps a fine term.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ridgeserve.arrays import Indices
from ridgeserve.numerics.kernels.families.base import Family
from ridgeserve.numerics.kernels.families.distances import Laplacian, Matern
from ridgeserve.numerics.kernels.families.products import Linear
from ridgeserve.settings.spec import Effort
from ridgeserve.training.learning.axes import SEGMENTS, Axis
from ridgeserve.training.learning.blocks import Block, neighbourhoods
from ridgeserve.training.learning.candidates import Candidate, Part
from ridgeserve.training.learning.objective import Evaluated, Objective, descend
from ridgeserve.training.learning.pairs import Pairs
from ridgeserve.training.learning.sample import Sample

SMOOTH, LAPLACIAN, LINEAR = Matern(nu=1.5), Laplacian(), Linear()
# A term's axes share about this many moves, so the wider the table, the simpler its warps.
MOST_MOVES = 360
# In nats: what ranks, the linear term and a fine term must each gain.
RANKS_PRICE, LINEAR_PRICE, FINE_PRICE = 2.0, 2.0, 10.0
# Fewer rows on one side of the mean, as of a rare class, cannot show that there is no trend.
LEAST_ROWS_TO_DROP_LINEAR = 15
# A fine term must also bring the squared error down to this share.
FINE_ERROR = 0.98
# A fine term starts at the scale that puts a row's third nearest neighbour this far away.
FINE_REACH = 0.7
# A second finalist must lower the squared error by this share, from this many rows on; with fewer, by less.
PRICE, PRICE_ROWS = 0.01, 2_000
# Choosing is noisy and an even mean is the safest choice, so it is let off the squared errors of this many rows.
EVEN_ALLOWANCE = 10
MINOR_SHARE = 0.15
# A finalist that adds nothing, and has this many times the other's squared error, is not worth refitting.
HOPELESS = 1.15
# A warp must raise the log evidence by this much, and this much a row.
WARP_PRICE, WARP_PRICE_A_ROW = 1.0, 5e-4


class Budget(NamedTuple):
    """The finalists are first fitted to the `race_rows`. Up to `whole_rows` make one block; more are cut
    into cells of `cell_rows`, up to `rows` in all. `pace` multiplies the number of steps in every descent.
    """

    race_rows: int
    whole_rows: int
    cell_rows: int
    rows: int
    pace: float

    def steps(self, usual: int) -> int:
        return max(round(self.pace * usual), 1)

    def cells(self, rows: int, width: int) -> tuple[int, int]:
        """The size and the greatest number of cells. A row costs more in a wider table."""
        size = self.whole_rows if rows <= self.whole_rows else self.cell_rows
        return size, max(self.rows * 28 // (20 + max(width, 8)) // size, 2)


BUDGETS: dict[Effort, Budget] = {
    "fast": Budget(250, 400, 300, 2_000, 0.7),
    "normal": Budget(400, 720, 480, 8_000, 1.0),
    "best": Budget(700, 1_500, 800, 20_000, 1.7),
}


# Fine terms are tried on this many cells at most.
TRIAL_CELLS = 4
# With fewer rows, polishing fits the noise.
LEAST_ROWS_TO_POLISH = 1_500


class Find(NamedTuple):
    """A candidate with a fine term, and the log evidence that this gains."""

    gain: float
    candidate: Candidate


@dataclass(frozen=True, eq=False)
class Stages:
    """`others` are the axes of a wide table that share one scale. `trends` keep a linear term whatever the evidence."""

    tuned: tuple[Axis, ...]
    others: tuple[Axis, ...]
    trends: tuple[Axis, ...]
    budget: Budget

    def run(self, sample: Sample, random: np.random.Generator, tick: Callable[[int], None]) -> Evaluated:
        def objective(cells: Sequence[Indices]) -> Objective:
            return Objective([Block(sample, rows) for rows in cells], tick)

        order, families = random.permutation(len(sample)), (SMOOTH, LAPLACIAN) if self.tuned else (SMOOTH,)
        scattered = order[: self.budget.race_rows]
        finalists = [self._first_fit(objective([scattered]), family) for family in families]
        candidates = self._with_linear_if_useful(objective([scattered]), finalists)
        size, count = self.budget.cells(len(sample), len(self.tuned))
        cells = neighbourhoods(sample, order, size, count, candidates[0].parts[0], random)
        # Many small cells say little about long distances.
        near, wide = objective(cells), objective([*cells, scattered] if len(cells) > TRIAL_CELLS else cells)
        candidates = [without_weak_warps(self._descend(wide, candidate, 4)) for candidate in candidates]
        if sample.priors.seeks_detail and self.tuned:
            candidates = self._add_fine_term(objective(cells[:: -(-len(cells) // TRIAL_CELLS)]), candidates)
        candidates, best = mix(near, candidates, sample.priors.even_bonus)
        independent = all(block.groups is None for block in near.blocks)
        if sample.priors.seeks_detail and independent and len(near.rows) >= LEAST_ROWS_TO_POLISH:
            # The likelihood stands for the leave-one-out error only if the noise is even, so that is lowered last.
            best = self._descend(replace(near, anchor=best), best.candidate, 3)
        else:
            refitted = [self._descend(wide, candidate, 3).candidate for candidate in candidates]
            best = mix(near, refitted, sample.priors.even_bonus)[1]
        return near.evaluate(best.candidate, derive=True)

    def _with_linear_if_useful(self, objective: Objective, finalists: Sequence[Evaluated]) -> list[Candidate]:
        above = np.count_nonzero(objective.blocks[0].targets > 0, axis=0)
        too_few = np.minimum(above, len(objective.rows) - above).max() < LEAST_ROWS_TO_DROP_LINEAR
        if too_few or any(_linear_gain(objective, evaluated) > LINEAR_PRICE for evaluated in finalists):
            return [evaluated.candidate for evaluated in finalists]
        return [self._with_trends_only(evaluated.candidate) for evaluated in finalists]

    def _add_fine_term(self, objective: Objective, finalists: Sequence[Candidate]) -> list[Candidate]:
        """Looks for short-ranged structure in what each finalist takes for noise. The best find goes to both.

        The term is first of the kind that the finalist lacks. A smooth finalist with a find then tries a smooth term.
        """
        bases = [self._descend(objective, candidate, 2) for candidate in finalists]
        finds = [self._with_fine_term(objective, base, rough=not _is_rough(base.candidate)) for base in bases]
        best = int(np.argmax([find.gain for find in finds]))
        if not finds[best].gain > FINE_PRICE:
            return list(finalists)
        found = finds[best]
        if not _is_rough(found.candidate):
            found = max(found, self._with_fine_term(objective, bases[best], rough=False), key=lambda find: find.gain)
        grafted = Candidate((*finalists[1 - best].parts, found.candidate.parts[-1]), found.candidate.noise)
        return [found.candidate, self._descend(objective, grafted, 4).candidate]

    def _descend(self, objective: Objective, candidate: Candidate, steps: int) -> Evaluated:
        return descend(objective, candidate, self.budget.steps(steps))

    def _start(self, family: Family, *, ranked: bool = False) -> Part:
        tuned, others = (
            [axis.unskewed if ranked and axis not in self.trends else axis for axis in axes]
            for axes in (self.tuned, self.others)
        )
        # Axes that tell little do an L1 kernel more harm than good, and cost it much time.
        return Part.start(family, tuned, () if family == LAPLACIAN else others)

    def _first_fit(self, objective: Objective, family: Family) -> Evaluated:
        """Skewed axes go by ranks all together or not at all: one by one, each might gain too little to show."""

        def fit(*, ranked: bool) -> Evaluated:
            # Ranks have no natural 0, which only an intercept makes up for.
            linear = self._start(LINEAR, ranked=ranked and objective.blocks[0].intercept)
            parts = self._start(family, ranked=ranked), linear.weighted(0.4)
            return self._descend(objective, Candidate(parts, np.zeros(2)), 5)

        best = fit(ranked=False)
        if any(axis.unskewed.ranked for axis in self.tuned):
            by_ranks = fit(ranked=True)
            best = by_ranks if by_ranks.loss < best.loss - RANKS_PRICE else best
        plain, main = best.candidate, best.candidate.parts[0]
        moves = min(max(MOST_MOVES // (len(self.tuned) or 1), 2), SEGMENTS + 1)
        return self._descend(objective, plain.with_moves({main: dict.fromkeys(main.tuned, moves)}), 4)

    def _with_trends_only(self, candidate: Candidate) -> Candidate:
        main, linear = candidate.parts
        trends = replace(linear, tuned={axis: linear.tuned[axis] for axis in self.trends}, others=())
        return replace(candidate, parts=(main, trends) if self.trends else (main,))

    def _with_fine_term(self, objective: Objective, before: Evaluated, *, rough: bool) -> Find:
        """The term starts with half of the noise."""
        base = before.candidate
        fine = self._start(LAPLACIAN if rough else SMOOTH, ranked=any(axis.ranked for axis in base.parts[0].tuned))
        scale = FINE_REACH / _neighbour_distance(fine, objective.blocks[0])
        fine = replace(fine, levels=np.log([base.variances[0] / 2, scale]))
        after = self._descend(objective, Candidate((*base.parts, fine), base.noise - np.log([2, 1])), 7)
        pays = after.error < FINE_ERROR * before.error
        return Find(before.negative_log_evidence - after.negative_log_evidence if pays else 0.0, after.candidate)


def _is_rough(candidate: Candidate) -> bool:
    return candidate.parts[0].family == LAPLACIAN


def _linear_gain(objective: Objective, evaluated: Evaluated) -> float:
    return objective.evaluate(replace(evaluated.candidate, parts=evaluated.candidate.parts[:1])).loss - evaluated.loss


def _neighbour_distance(part: Part, block: Block) -> float:
    sums = Pairs(part, block, np.float64).sums
    apart = np.sort(np.where(sums > 1e-9, sums, np.inf), axis=1)[:, min(2, len(block) - 1)]
    typical = float(np.quantile(apart, 0.5, method="lower"))
    return typical ** (1 / part.power) if np.isfinite(typical) else FINE_REACH


def mix(objective: Objective, finalists: Sequence[Candidate], even_bonus: float) -> tuple[list[Candidate], Evaluated]:
    """The finalists that are still in the running, and the choice."""
    better, *others = sorted(map(objective.evaluate, finalists), key=lambda evaluated: evaluated.error)
    if not others:
        return list(finalists), better
    (worse,), rows = others, len(objective.rows)
    price = PRICE * min(rows / PRICE_ROWS, 1.0)
    even, uneven = (objective.evaluate(_mean(better.candidate, worse.candidate, share)) for share in (0.5, MINOR_SHARE))
    handicaps = ((better, 0.0), (even, price - even_bonus - EVEN_ALLOWANCE / rows), (uneven, price))
    chosen = min(handicaps, key=lambda pair: pair[0].error * np.exp(pair[1]))[0]
    hopeless = chosen is better and worse.error > HOPELESS * better.error
    return [better.candidate] if hopeless else list(finalists), chosen


def _mean(main: Candidate, other: Candidate, share: float) -> Candidate:
    """With this share of `other`'s first term. Their linear and fine terms are much alike, so `main`'s do for both."""
    parts = (main.parts[0].weighted(1 - share), other.parts[0].weighted(share), *main.parts[1:])
    return Candidate(parts, np.logaddexp(main.noise + np.log(1 - share), other.noise + np.log(share)))


def without_weak_warps(evaluated: Evaluated) -> Candidate:
    """By each warp's Bayes factor: the prior's density at no warp over the posterior's (Savage and Dickey)."""
    candidate, price = evaluated.candidate, WARP_PRICE + WARP_PRICE_A_ROW * len(evaluated.errors)
    spreads = candidate.spreads
    covariance = np.linalg.inv(evaluated.curvature * spreads * spreads[:, None])
    counts: dict[Part, dict[Axis, int]] = {part: {} for part in candidate.parts}
    for part, axis, places in candidate.places():
        if axis and len(bends := places[1:]):
            own, amounts = covariance[np.ix_(bends, bends)], candidate.vector[bends] / spreads[bends]
            if (amounts @ np.linalg.solve(own, amounts) + np.linalg.slogdet(own)[1]) / 2 < price:
                counts[part][axis] = 1
    return candidate.with_moves(counts)
