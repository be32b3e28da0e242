"""Chooses by leave-one-out between one finalist and a weighted mean of two."""

from collections.abc import Sequence

import numpy as np

from ridgeserve.modeling.auto.candidates import Candidate
from ridgeserve.modeling.auto.evidence import Evidence, Judged

# A second finalist must lower the squared error by this share, from this many rows on; with fewer, by less.
PRICE, PRICE_ROWS = 0.01, 2_000
# Choosing is noisy and an even mean is the safest choice, so it is let off the squared errors of this many rows.
EVEN_ALLOWANCE = 10
MINOR_SHARE = 0.15
# A finalist that adds nothing, and has this many times the other's squared error, is not worth refitting.
HOPELESS = 1.15


def blend(evidence: Evidence, finalists: Sequence[Candidate], even_bonus: float) -> tuple[list[Candidate], Judged]:
    """The finalists that are still in the running, and the choice."""
    better, *others = sorted(map(evidence.judge, finalists), key=lambda judged: judged.error)
    if not others:
        return list(finalists), better
    (worse,), rows = others, len(evidence.rows)
    price = PRICE * min(rows / PRICE_ROWS, 1.0)
    even, uneven = (evidence.judge(_mean(better.candidate, worse.candidate, share)) for share in (0.5, MINOR_SHARE))
    handicaps = ((better, 0.0), (even, price - even_bonus - EVEN_ALLOWANCE / rows), (uneven, price))
    chosen = min(handicaps, key=lambda pair: pair[0].error * np.exp(pair[1]))[0]
    hopeless = chosen is better and worse.error > HOPELESS * better.error
    return [better.candidate] if hopeless else list(finalists), chosen


def _mean(main: Candidate, other: Candidate, share: float) -> Candidate:
    """With this share of `other`'s first term. Their linear and fine terms are much alike, so `main`'s do for both."""
    parts = (main.parts[0].weighted(1 - share), other.parts[0].weighted(share), *main.parts[1:])
    return Candidate(parts, np.logaddexp(main.noise + np.log(1 - share), other.noise + np.log(share)))
