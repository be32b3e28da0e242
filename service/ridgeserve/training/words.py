"""Weighs a text column's n-grams against the targets, by ridge or logistic regression on their TF-IDF vectors.

The other terms then see each training text by its held-out scores, which are no better than a new text's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ridgeserve.arrays import Floats, Indices
from ridgeserve.numerics.folds import kfold, sample_rows
from ridgeserve.numerics.problem import Problem
from ridgeserve.numerics.solvers.losses import LogisticLoss, Loss, SquaredLoss
from ridgeserve.numerics.solvers.newton.steps import Newton
from ridgeserve.tables.columns.ngrams import StoredWeights, Vocabulary

FOLDS, FEWEST_TEXTS = 5, 20
# The vocabulary comes from so many texts at most, and all the scores share so many weights.
VOCABULARY_TEXTS, MOST_NGRAMS, FEWEST_NGRAMS, MOST_WEIGHTS = 20_000, 60_000, 2_000, 400_000
# λ goes down from the first of these while that gains. The words must lower a constant's loss by so many nats.
PENALTIES, LEAST_GAIN = 10.0 / 3.0 ** np.arange(8), 3.0


class _Vectors:
    """The space of Newton's method: an intercept, and a weight for each n-gram. Equal texts share a vector."""

    def __init__(self, vectors: Any, codes: Indices) -> None:
        self._vectors, self._codes, rows = vectors, codes, np.arange(len(codes))
        self._by_text = sparse.csr_array((np.ones(len(codes)), (codes, rows)), (vectors.shape[0], len(codes)))
        self.head: Floats = np.ones((len(codes), 1))
        self.tail_size: float = 2 / max(min(vectors.shape), 1)

    def penalties(self, penalty: float) -> Floats:
        return np.append(0.0, np.full(self._vectors.shape[1], penalty))

    def image(self, coefficients: Floats) -> Floats:
        return coefficients

    def outputs(self, image: Floats) -> Floats:
        return (self._vectors @ image[1:] + image[0])[self._codes]

    def gather(self, pulls: Floats) -> Floats:
        return np.vstack([pulls.sum(axis=0), self._vectors.T @ (self._by_text @ pulls)])


@dataclass(frozen=True, eq=False)
class WordWeigher:
    """The problem's features are not used. Rows with equal `groups` are held out together, as equal texts are."""

    problem: Problem
    classifies: bool
    groups: Indices | None
    seed: int

    def __call__(self, texts: Sequence[str], codes: Indices, insists: bool) -> tuple[StoredWeights, Floats] | None:
        problem, outputs = self.problem, self.problem.targets.shape[1]
        if len(texts) < FEWEST_TEXTS and not insists:
            return None
        some = [texts[index] for index in np.sort(sample_rows(len(texts), VOCABULARY_TEXTS, self.seed))]
        vocabulary = Vocabulary.of(some, min(max(MOST_WEIGHTS // outputs, FEWEST_NGRAMS), MOST_NGRAMS))
        indices, values = zip(*map(vocabulary.vector, texts), strict=True)
        parts = np.concatenate(values), np.concatenate(indices), np.cumsum([0, *map(len, indices)])
        space = _Vectors(sparse.csr_array(parts, (len(texts), len(vocabulary.ngrams))), codes)

        shares, own = problem.weights / problem.weights.mean(), self._folds(len(texts), codes)[codes]
        weights = shares[:, None] * ((own[:, None] != np.arange(FOLDS + 1)) | (own == own[0]).all())
        loss: Loss = LogisticLoss() if self.classifies else SquaredLoss(np.ones(1))
        targets = problem.targets if self.classifies else (problem.targets - problem.offset) / problem.spreads
        newton = Newton(space, loss, targets, weights)

        def held_out() -> tuple[float, Floats, Floats]:
            scores = np.clip(newton.scores[np.arange(len(codes)), own], -15, 15)
            return float(shares @ loss.values(scores, targets).sum(axis=1)), scores, newton.coefficients[:, -1].copy()

        best = constant = held_out()
        for index, penalty in enumerate(PENALTIES):
            newton.solve(space.penalties(penalty), 0.1, 5e-3)
            if (found := held_out())[0] >= best[0] and index:
                break
            best = found
        if not insists and not constant[0] - best[0] > LEAST_GAIN:
            return None
        _, by_row, coefficients = best
        scores, (intercepts, *_) = np.tile(coefficients[0], (len(texts), 1)), coefficients[:1].tolist()
        scores[codes] = by_row
        lines = tuple(map(tuple, np.round(coefficients[1:], 5).T.tolist()))
        return StoredWeights(vocabulary.ngrams, tuple(vocabulary.idf.tolist()), lines, tuple(intercepts)), scores

    def _folds(self, count: int, codes: Indices) -> Indices:
        """For each text. It goes with the group of its first row."""
        units = np.arange(count)
        if self.groups is not None:
            units[codes[::-1]] = count + self.groups[::-1]
        units, folds = np.unique(units, return_inverse=True)[1], np.zeros(count, np.intp)
        for index, fold in enumerate(kfold(units, FOLDS, self.seed)):
            folds[fold.test] = index
        return folds
