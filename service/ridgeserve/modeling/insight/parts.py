"""A model as the sum of two parts: linear terms, where each feature adds its own amount, and the rest."""

from dataclasses import replace

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics.expansion import Expansion
from ridgeserve.numerics.kernels import Term


def curved_part(expansion: Expansion) -> Expansion | None:
    """The expansion without its linear terms, and without b, whose size would cost differences their digits."""
    terms = tuple(term for term in expansion.kernel.terms if term.family != "linear")
    kernel = replace(expansion.kernel, terms=terms)
    return replace(expansion, kernel=kernel, intercept=np.zeros_like(expansion.intercept)) if terms else None


def linear_amounts(expansion: Expansion, rows: Floats, origin: Floats) -> Floats:
    """rows × features × outputs: what each feature adds through the linear terms, beyond what it adds at `origin`."""
    amounts = np.zeros((*rows.shape, expansion.alpha.shape[1]))
    for term in expansion.kernel.terms:
        if term.family == "linear":
            amounts += _term_amounts(term, expansion, rows, origin)
    return amounts


def _term_amounts(term: Term, expansion: Expansion, rows: Floats, origin: Floats) -> Floats:
    points, rows = expansion.points, np.vstack([origin, rows])
    if term.warp is not None:
        points, rows = term.warp(points), term.warp(rows)
    amounts = (rows - rows[0])[:, :, None] * (points.T @ expansion.alpha)
    for feature in np.flatnonzero(expansion.kernel.levels):
        # The last entry stays 0, for negative codes: they match nothing.
        by_level = np.zeros((expansion.kernel.levels[feature] + 1, expansion.alpha.shape[1]))
        known = points[:, feature] >= 0
        np.add.at(by_level, points[known, feature].astype(np.intp), expansion.alpha[known])
        values = by_level[np.maximum(rows[:, feature], -1).astype(np.intp)]
        amounts[:, feature] = values - values[0]
    return amounts[1:] * (term.weight if term.scales is None else term.weight * term.scales[:, None] ** 2)
