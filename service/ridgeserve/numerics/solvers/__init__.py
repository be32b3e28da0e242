"""Ways of fitting, one file or folder each, behind one interface. Each ends in the same Expansion."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics.folds import Fold
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.parallel import Step
from ridgeserve.numerics.problem import Fit, NoSolutionError, Problem, Trial

Fitter = Callable[[Problem, Kernel, float], Fit]


class Workload(NamedTuple):
    """What a solver will be asked to do. `penalties` is None where they are left to tuning."""

    rows: int
    outputs: int
    penalties: tuple[float, ...] | None
    scheme: str
    posterior: bool


class Solver(ABC):
    # Whether it goes over the rows in blocks, which it spreads over the workers and reports as steps.
    by_blocks = False

    def suits(self, kernel: Kernel, rows: int) -> bool:
        return True

    def is_quadratic(self, kernel: Kernel, rows: int) -> bool:
        """Whether it needs an n × n matrix."""
        return True

    def sweeps_cheaply(self, rows: int, leave_one_out: bool) -> bool:
        """Whether scoring many λ costs little more than scoring one."""
        return False

    def reporting(self, step: Step) -> Self:
        """From now on, a solver that goes by blocks takes a `step` of 1 for each pass over the rows."""
        return self

    @abstractmethod
    def memory(self, kernel: Kernel, workload: Workload) -> float:
        """The most bytes that it needs beside the rows themselves."""

    @abstractmethod
    def fit(self, problem: Problem, kernel: Kernel, penalty: float) -> Fit: ...

    @abstractmethod
    def validate(
        self, problem: Problem, kernel: Kernel, penalties: Floats, folds: Sequence[Fold] | None
    ) -> Iterator[Trial]:
        """A trial for each fold. None means leave-one-out, which only ridge's solvers are asked for."""


def refit(fit: Fitter, problem: Problem, kernel: Kernel, penalties: Floats, fold: Fold) -> Trial:
    """Validate the plain way: fit afresh for each penalty."""
    outputs = np.full((len(penalties), len(problem), problem.targets.shape[1]), np.nan)
    training = problem.take(fold.train)
    for index, penalty in enumerate(penalties):
        try:
            outputs[index] = fit(training, kernel, float(penalty)).expansion(problem.features)
        except NoSolutionError:
            continue
    return Trial(fold, outputs[:, fold.train], outputs[:, fold.test])
