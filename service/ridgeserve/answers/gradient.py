"""The slopes of a model's outputs along its numeric columns."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.model.model import Model
from ridgeserve.model.target import per_row

# As a share of a feature's spread, this balances the errors of rounding and of curvature.
STEP = 1e-5


def gradients(model: Model, outputs: Callable[[Floats], Floats], features: Floats) -> list[dict[str, Any]]:
    """By central differences of `outputs`, a smooth function of the features. A slope that overflows is NaN."""
    encoder, slopes = model.encoder, {}
    spreads = (model.sample.problem.features[:200] if model.sample else model.expansion.points[:200]).std(axis=0)
    least = -np.inf if model.expansion.kernel.terms[0].family.signed else 0.0
    for at in (encoder.sources.index(at) for at, column in enumerate(model.info.columns) if column.type == "number"):
        above, below = features.copy(), features.copy()
        step = np.maximum(STEP * (spreads[at] or 1.0), 1e-12 * np.abs(features[:, at]))
        above[:, at], below[:, at] = features[:, at] + step, np.maximum(features[:, at] - step, least)
        with np.errstate(all="ignore"):
            rise = (outputs(above) - outputs(below)) / (above - below)[:, [at]] / encoder.scale[at]
        slopes[encoder.names[encoder.sources[at]]] = per_row(rise)
    return [{name: values[row] for name, values in slopes.items()} for row in range(len(features))]
