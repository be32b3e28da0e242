"""Runs the search with a quarter of the rows kept back until its last stage.

What those rows' leave-one-out error gains once they take part is the measure of how much tuning flatters it.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ridgeserve.arrays import Indices, Mask
from ridgeserve.training.learning.blocks import Block, neighbourhoods
from ridgeserve.training.learning.candidates import Candidate
from ridgeserve.training.learning.objective import Evaluated, Objective
from ridgeserve.training.learning.sample import Sample
from ridgeserve.training.learning.stages import Stages, blend, without_idle_axes

FOLDS = 4
# A small table is rehearsed on further folds, until about this many rows have been kept back.
ENOUGH_KEPT_BACK = 90
# Fine terms are tried on this many cells at most.
TRIAL_CELLS = 4
# With fewer rows, polishing fits the noise.
LEAST_ROWS_TO_POLISH = 1_500


class Optimism(NamedTuple):
    """How much tuning flatters the squared leave-one-out error: as a factor, and as a share of the variance."""

    factor: float = 1.0
    excess: float = 0.0


class Outcome(NamedTuple):
    """`rows` are those of the sample that the candidate was tuned on."""

    candidate: Candidate
    optimism: Optimism
    rows: Indices


class Draft(NamedTuple):
    """What the search found without the rows kept back. `seen` is `whole` less those rows.

    `wide` is `whole` with a block of scattered rows, if its cells are too many to say much about long distances.
    """

    finalists: list[Candidate]
    blended: Evaluated
    seen: Objective
    whole: Objective
    wide: Objective


class Holdout:
    def __init__(
        self, sample: Sample, search: Stages, random: np.random.Generator, tick: Callable[[int], None]
    ) -> None:
        self._sample, self._search, self._random, self._tick = sample, search, random, tick
        self._order = random.permutation(len(sample))
        groups = np.unique(sample.groups, return_inverse=True)[1]
        units = groups if groups.max() >= 2 * FOLDS else np.arange(len(sample))
        self._folds = random.permutation(units.max() + 1)[units] % FOLDS

    def run(self) -> Outcome:
        draft = self._draft(self._folds == 0)
        whole = draft.whole
        before, after, final = self._finish(draft)

        folds, unseen = self._folds[whole.rows], np.zeros(len(self._sample))
        unseen[whole.rows] = before.errors
        rehearsed = min(-(-FOLDS * ENOUGH_KEPT_BACK // len(self._sample)), FOLDS, int(folds.max()) + 1)
        for fold in range(1, rehearsed):
            errors = whole.evaluate(self._draft(self._folds == fold).blended.candidate).errors
            unseen[whole.rows[folds == fold]] = errors[folds == fold]
        tried = folds < max(rehearsed, int(folds.min()) + 1)
        honest, flattered = float(unseen[whole.rows][tried].mean()), float(after.errors[tried].mean())
        optimism = Optimism(honest / flattered, honest - flattered) if 0 < flattered < honest < np.inf else Optimism()
        return Outcome(final, optimism, whole.rows)

    def _draft(self, kept_back: Mask) -> Draft:
        search, budget = self._search, self._search.budget
        scattered = self._order[~kept_back[self._order]][: budget.race_rows]
        finalists = search.race(self._objective([scattered]))
        size, count = budget.cells(len(self._sample), len(search.tuned))
        cells = neighbourhoods(self._sample, self._order, size, count, finalists[0].parts[0], self._random)
        seen = [rows for cell in cells if len(rows := cell[~kept_back[cell]]) > 1] or [scattered]
        far = [scattered] if len(seen) > TRIAL_CELLS else []
        trial = self._objective(seen[:: -(-len(seen) // TRIAL_CELLS)])
        finalists = search.add_fine_term(trial, search.grow(self._objective([*seen, *far]), finalists))
        objective = self._objective(seen)
        finalists, blended = blend(objective, finalists, self._sample.priors.even_bonus)
        return Draft(finalists, blended, objective, self._objective(cells), self._objective([*cells, *far]))

    def _finish(self, draft: Draft) -> tuple[Evaluated, Evaluated, Candidate]:
        """The draft as evaluated on all rows, what it becomes when tuned on them in the same way, and that pruned."""
        search, whole = self._search, draft.whole
        before = whole.evaluate(draft.blended.candidate)
        independent = all(block.groups is None for block in whole.blocks)
        if len(whole.rows) >= LEAST_ROWS_TO_POLISH and independent and self._sample.priors.polishes:
            polished = whole.evaluate(search.polish(draft.seen, draft.blended).candidate)
            new = self._folds[whole.rows] == 0
            if polished.errors[new].sum() < before.errors[new].sum():
                after = search.polish(whole, polished)
                return polished, after, without_idle_axes(whole, after)
        _, blended = blend(whole, search.refit(draft.wide, draft.finalists), self._sample.priors.even_bonus)
        return before, blended, without_idle_axes(draft.wide, draft.wide.evaluate(blended.candidate, derive=True))

    def _objective(self, cells: Sequence[Indices]) -> Objective:
        return Objective([Block(self._sample, rows) for rows in cells], self._tick)
