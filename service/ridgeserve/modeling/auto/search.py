"""The stages that lead from nothing to two finalists, and that tune a kernel further.

A finalist's parts are its main term, then perhaps a linear term, then perhaps a fine term.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ridgeserve.modeling.auto.axes import SEGMENTS, Axis
from ridgeserve.modeling.auto.blocks import Block
from ridgeserve.modeling.auto.candidates import LAPLACIAN, LINEAR, Candidate, Part
from ridgeserve.modeling.auto.descent import descend
from ridgeserve.modeling.auto.effort import Budget
from ridgeserve.modeling.auto.evidence import Evidence, Judged
from ridgeserve.modeling.auto.pairs import Pairs
from ridgeserve.modeling.auto.pruning import without_weak_warps

SMOOTH = "matern32"
# A term's axes share about this many moves, so the wider the table, the simpler its warps.
MOST_MOVES = 360
# In nats: what ranks, a smoother family, the linear term and a fine term must each gain.
RANKS_PRICE, SMOOTHER_PRICE, LINEAR_PRICE, FINE_PRICE = 2.0, 6.0, 2.0, 10.0
# Fewer rows cannot show that there is no trend.
LEAST_ROWS_TO_DROP_LINEAR = 30
# A fine term must also bring the squared error down to this share.
FINE_ERROR = 0.98
# A fine term starts at the scale that puts a row's third nearest neighbour this far away.
FINE_REACH = 0.7


class Find(NamedTuple):
    """A candidate with a fine term, and the log evidence that this gains."""

    gain: float
    candidate: Candidate


@dataclass(frozen=True, eq=False)
class Search:
    """`others` are the axes of a wide table that share one scale. `trends` keep a linear term whatever the evidence."""

    tuned: tuple[Axis, ...]
    others: tuple[Axis, ...]
    trends: tuple[Axis, ...]
    budget: Budget

    def race(self, evidence: Evidence) -> list[Candidate]:
        """The best Euclidean kernel and the L1 kernel, each with its scales and warps."""
        smooth, rough = (self._first_fit(evidence, family) for family in (SMOOTH, LAPLACIAN))
        for family in self.budget.smoother:
            main, linear = smooth.candidate.parts
            rival = self._descend(evidence, replace(smooth.candidate, parts=(replace(main, family=family), linear)), 4)
            if rival.loss > smooth.loss - SMOOTHER_PRICE:
                break
            smooth = rival
        too_few = len(evidence.rows) < LEAST_ROWS_TO_DROP_LINEAR
        if too_few or any(_linear_gain(evidence, judged) > LINEAR_PRICE for judged in (smooth, rough)):
            return [smooth.candidate, rough.candidate]
        return [self._with_trends_only(judged.candidate) for judged in (smooth, rough)]

    def grow(self, evidence: Evidence, finalists: Sequence[Candidate]) -> list[Candidate]:
        """Fits the finalists to more rows, and keeps the warps that these bear out."""
        return [without_weak_warps(self._descend(evidence, candidate, 4)) for candidate in finalists]

    def add_fine_term(self, evidence: Evidence, finalists: Sequence[Candidate]) -> list[Candidate]:
        """Looks for short-ranged structure in what each finalist takes for noise. The best find goes to both.

        The term is first of the kind that the finalist lacks. A smooth finalist with a find then tries a smooth term.
        """
        bases = [self._descend(evidence, candidate, 2) for candidate in finalists]
        finds = [self._with_fine_term(evidence, base, rough=not _is_rough(base.candidate)) for base in bases]
        best = int(np.argmax([find.gain for find in finds]))
        if not finds[best].gain > FINE_PRICE:
            return list(finalists)
        found = finds[best]
        if not _is_rough(found.candidate):
            found = max(found, self._with_fine_term(evidence, bases[best], rough=False), key=lambda find: find.gain)
        grafted = Candidate((*finalists[1 - best].parts, found.candidate.parts[-1]), found.candidate.noise)
        return [found.candidate, self._descend(evidence, grafted, 4).candidate]

    def refit(self, evidence: Evidence, finalists: Sequence[Candidate]) -> list[Candidate]:
        return [self._descend(evidence, candidate, 3).candidate for candidate in finalists]

    def polish(self, evidence: Evidence, start: Judged) -> Judged:
        """Lowers the leave-one-out error itself, which the likelihood stands for only if the noise is even."""
        return self._descend(replace(evidence, anchor=start), start.candidate, 3)

    def _descend(self, evidence: Evidence, candidate: Candidate, steps: int) -> Judged:
        return descend(evidence, candidate, self.budget.steps(steps))

    def _start(self, family: str, *, ranked: bool = False) -> Part:
        tuned, others = ([axis.unskewed if ranked else axis for axis in axes] for axes in (self.tuned, self.others))
        # Axes that tell little do an L1 kernel more harm than good, and cost it much time.
        return Part.start(family, tuned, () if family == LAPLACIAN else others)

    def _first_fit(self, evidence: Evidence, family: str) -> Judged:
        """Skewed axes go by ranks all together or not at all: one by one, each might gain too little to show."""

        def fit(*, ranked: bool) -> Judged:
            parts = self._start(family, ranked=ranked), self._start(LINEAR).weighted(0.4)
            return self._descend(evidence, Candidate(parts, np.zeros(2)), 5)

        best = fit(ranked=False)
        if any(axis.unskewed.ranked for axis in self.tuned):
            by_ranks = fit(ranked=True)
            best = by_ranks if by_ranks.loss < best.loss - RANKS_PRICE else best
        plain, main = best.candidate, best.candidate.parts[0]
        moves = min(max(MOST_MOVES // len(self.tuned), 2), SEGMENTS + 1)
        return self._descend(evidence, plain.with_moves({main: dict.fromkeys(main.tuned, moves)}), 4)

    def _with_trends_only(self, candidate: Candidate) -> Candidate:
        main, linear = candidate.parts
        trends = replace(linear, tuned={axis: linear.tuned[axis] for axis in self.trends}, others=())
        return replace(candidate, parts=(main, trends) if self.trends else (main,))

    def _with_fine_term(self, evidence: Evidence, before: Judged, *, rough: bool) -> Find:
        """The term starts with half of the noise."""
        base = before.candidate
        fine = self._start(LAPLACIAN if rough else SMOOTH, ranked=any(axis.ranked for axis in base.parts[0].tuned))
        scale = FINE_REACH / _neighbour_distance(fine, evidence.blocks[0])
        fine = replace(fine, levels=np.log([base.variances[0] / 2, scale]))
        after = self._descend(evidence, Candidate((*base.parts, fine), base.noise - np.log([2, 1])), 7)
        pays = after.error < FINE_ERROR * before.error
        return Find(before.surprise - after.surprise if pays else 0.0, after.candidate)


def _is_rough(candidate: Candidate) -> bool:
    return candidate.parts[0].family == LAPLACIAN


def _linear_gain(evidence: Evidence, judged: Judged) -> float:
    return evidence.judge(replace(judged.candidate, parts=judged.candidate.parts[:1])).loss - judged.loss


def _neighbour_distance(part: Part, block: Block) -> float:
    sums = Pairs(part, block, np.float64).sums
    apart = np.sort(np.where(sums > 1e-9, sums, np.inf), axis=1)[:, min(2, len(block) - 1)]
    typical = float(np.quantile(apart, 0.5, method="lower"))
    return typical ** (1 / part.power) if np.isfinite(typical) else FINE_REACH
