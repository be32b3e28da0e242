"""Category codes, treated as the one-hot vectors that they stand for."""

import numpy as np

from ridgeserve.arrays import Floats, Indices


def one_hot(codes: Floats, levels: Indices) -> Floats:
    """`levels[j]` columns for column j of `codes`. A negative code sets none of them."""
    level_of_column = np.concatenate([np.arange(count) for count in levels]) if len(levels) else levels
    return (np.repeat(codes, levels, axis=1) == level_of_column).astype(np.float64)


def expand_categories(rows: Floats, levels: tuple[int, ...]) -> Floats:
    """The rows with each category replaced, where it stands, by its one-hot columns."""
    if not any(levels):
        return rows
    return np.hstack(
        [one_hot(rows[:, [j]], np.array([count])) if count else rows[:, [j]] for j, count in enumerate(levels)]
    )


def unit_vectors(levels: tuple[int, ...]) -> Floats:
    """The rows that `expand_categories` turns into the identity matrix."""
    counts = np.array(levels)
    feature_of_row = np.repeat(np.arange(len(levels)), np.maximum(counts, 1))
    vectors = np.tile(np.where(counts > 0, -1.0, 0.0), (len(feature_of_row), 1))
    entries = np.concatenate([np.arange(count) if count else [1] for count in levels])
    vectors[np.arange(len(vectors)), feature_of_row] = entries
    return vectors
