"""From logistic regression's scores to probabilities."""

import numpy as np

from ridgeserve.arrays import Floats


@np.errstate(over="ignore", invalid="ignore")
def probabilities(scores: Floats) -> Floats:
    """The last axis goes from outputs to classes. A single output is the log-odds of the second class."""
    if scores.shape[-1] == 1:
        scores = np.concatenate([np.zeros_like(scores), scores], axis=-1)
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)
