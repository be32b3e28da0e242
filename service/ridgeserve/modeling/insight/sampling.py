"""Seeded samples, which bound the work on large tables."""

import numpy as np

from ridgeserve.arrays import Indices


def sample_rows(count: int, most: int, seed: int) -> Indices:
    """Up to `most` different rows of `count`, in random order."""
    return np.random.default_rng(seed).choice(count, min(count, most), replace=False)
