"""What solvers take and what they give."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.errors import UnusableError
from ridgeserve.notes import Note
from ridgeserve.numerics.expansion import Expansion, Member
from ridgeserve.numerics.folds import Fold
from ridgeserve.numerics.kernels.kernel import Kernel


@dataclass(frozen=True, eq=False)
class Problem:
    """`targets` is rows × outputs; classes are ±1 indicators, in one column for two classes. Weights are positive."""

    features: Floats
    targets: Floats
    weights: Floats
    intercept: bool

    def __len__(self) -> int:
        return len(self.features)

    def take(self, rows: Indices | slice) -> Self:
        return replace(self, features=self.features[rows], targets=self.targets[rows], weights=self.weights[rows])

    @cached_property
    def offset(self) -> Floats:
        """What a solver takes from the targets first and adds to b after, so that their level costs no digits."""
        if not self.intercept:
            return np.zeros(self.targets.shape[1])
        return self.targets[0] + np.average(self.targets - self.targets[0], axis=0, weights=self.weights)

    @cached_property
    def spreads(self) -> Floats:
        """Each target's root mean square about the offset, or 1 for a constant one."""
        shifted = self.targets - self.offset
        sizes = np.abs(shifted).max(axis=0)
        sizes[sizes == 0] = 1.0  # divided out, as squares can overflow or vanish
        spreads = sizes * np.sqrt(np.average(np.square(shifted / sizes), axis=0, weights=self.weights))
        return np.where(spreads > 0, spreads, 1.0)


class Fit(NamedTuple):
    """`rows` gives each point's row in the problem; it is None where the points are not training rows.

    `others` are the further terms of a blend.
    """

    expansion: Expansion
    rows: Indices | None
    notes: tuple[Note, ...] = ()
    others: tuple[Member, ...] = ()


class Trial(NamedTuple):
    """One fold's outputs, penalties × rows × outputs. A penalty that has no solution gives NaN.

    Leave-one-out is a single trial whose fold has every row on both sides.
    """

    fold: Fold
    fitted: Floats
    predicted: Floats


class NoSolutionError(UnusableError):
    """This kernel and penalty cannot be fitted; a search skips them."""


def overflow_error(kernel: Kernel) -> NoSolutionError:
    return NoSolutionError(
        "overflow",
        f"Fitting the {kernel.name} kernel overflows on these values. Keep `standardize` on, lower `gamma` or "
        "`degree`, or express the columns in smaller units.",
    )


def indefinite_error(kernel: Kernel, penalty: float) -> NoSolutionError:
    return NoSolutionError(
        "indefinite_kernel",
        f"With the {kernel.name} kernel, K + λI has a negative eigenvalue at λ = {penalty:g}, so the fit has no "
        "minimum. Raise `lambda`, change `gamma` or `coef0`, or choose another `kernel`, such as rbf.",
    )


def least_norm_note(penalty: float) -> Note:
    cause = "λ is 0" if penalty == 0 else f"λ = {penalty:g} is lost in rounding"
    return Note(
        "least_norm",
        f"The kernel matrix is singular and {cause}, so this is the least-norm solution. "
        "A larger `lambda` usually predicts better.",
    )
