"""Widening a learnt kernel for Nyström. It was learnt on exact fits, and may be too sharp to reach between centres."""

from dataclasses import replace

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.modeling.tuning.local_trials import neighbourhood, trial_errors
from ridgeserve.numerics.kernels import Kernel
from ridgeserve.numerics.problem import Problem

NEIGHBOURHOODS, SHARE = 3, 0.25
FEWEST_CENTERS = 200
MOST_DOUBLINGS = 3
# Each doubling must cut the squared error by this share.
LEAST_GAIN = 0.01
# A wider kernel leaves more detail to count as noise.
PENALTY_FACTORS = np.geomspace(0.1, 1_000, 9)


def widened(rows: Problem, kernel: Kernel, penalty: float, centers: int, seed: int) -> tuple[Kernel, float]:
    """The kernel and λ as they are, unless longer length scales do better on these `trial_rows`."""
    if centers < FEWEST_CENTERS:
        return kernel, penalty
    main, penalties = Kernel(kernel.terms[:1], kernel.levels), penalty * PENALTY_FACTORS
    places = [neighbourhood(rows, main, SHARE, around) for around in range(NEIGHBOURHOODS)]

    def errors(candidate: Kernel) -> Floats:
        return np.sum([trial_errors(near, candidate, penalties, int(SHARE * centers), seed) for near in places], axis=0)

    least = errors(kernel).min()
    for _ in range(MOST_DOUBLINGS):
        found = errors(wider := _doubled(kernel))
        if not found.min() < (1 - LEAST_GAIN) * least:
            break
        kernel, penalty, least = wider, float(penalties[found.argmin()]), found.min()
    return kernel, penalty


def _doubled(kernel: Kernel) -> Kernel:
    terms = (
        replace(term, scales=term.scales / 2) if term.by_distance and term.scales is not None else term
        for term in kernel.terms
    )
    return replace(kernel, terms=tuple(terms))
