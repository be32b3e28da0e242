"""The slopes of a model's outputs along its numeric columns."""

from typing import Any

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.model.forecaster import refuse
from ridgeserve.model.model import Model
from ridgeserve.model.target import per_row
from ridgeserve.numerics.expansion import REPEATS, Blend, Expansion

# As a share of a feature's spread, this balances the errors of rounding and of curvature.
STEP = 1e-5


def gradients(model: Model, features: Floats, sums: Floats) -> list[dict[str, Any]]:
    refuse(model.forecaster, "`gradient`")
    """By central differences around the rows whose `sums` these are. A slope that overflows is NaN.

    Trees and repeated rows add only steps, and no slope.
    """
    smooth = (each for each in model.others if isinstance(each.function, Expansion) and each.name != REPEATS)
    encoder, slopes, function = model.encoder, {}, Blend(model.expansion, tuple(smooth))
    steps = sums - function(features) if model.others else 0.0

    def outputs(rows: Floats) -> Floats:
        return model.target.in_units(function(rows) + steps)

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
