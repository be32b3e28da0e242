"""The similarity that chemists use for fingerprints."""

from dataclasses import dataclass

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics.kernels.families.base import Family
from ridgeserve.numerics.kernels.measures import InnerProduct


@dataclass(frozen=True)
class Tanimoto(Family):
    """x·z / (‖x‖² + ‖z‖² − x·z), and 0 for a row of zeros. On bits it is the Jaccard index."""

    name = "tanimoto"
    measure = InnerProduct
    centered = scaled = False
    uses_norms = True

    def apply(self, values: Floats, row_norms: Floats, point_norms: Floats) -> None:
        union = row_norms + point_norms - values
        np.divide(values, union, out=values, where=union > 0)
        values[np.isinf(union)] = np.nan  # an overflow must show as a failure, not as a similarity of 0
