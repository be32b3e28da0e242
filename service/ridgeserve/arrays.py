"""Names for the array types that every layer passes around."""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

EPSILON = float(np.finfo(np.float64).eps)


def finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
