"""The exact spectrum of a linear fit, in time linear in the rows."""

from dataclasses import replace

import numpy as np

from ridgeserve.numerics.design import Design
from ridgeserve.numerics.kernels import Kernel
from ridgeserve.numerics.posterior import observations
from ridgeserve.numerics.problem import Problem
from ridgeserve.numerics.spectrum import Spectrum


def linear_spectrum(problem: Problem, kernel: Kernel) -> Spectrum:
    # A power of two costs no digits, and keeps the targets' squares in range.
    unit = np.ldexp(0.5, np.frexp(np.abs(problem.targets).max())[1])
    design = Design(replace(problem, targets=problem.targets / unit), kernel)
    left, values, _ = design.svd
    missing = (0, design.width - len(values))
    return Spectrum(
        eigenvalues=np.pad(np.square(values), missing),
        projections=np.pad(unit * np.sqrt(np.square(left.T @ design.projected).mean(axis=1)), missing),
        remainder=float(unit * np.sqrt(design.unexplained().mean())),
        freedom=observations(problem.weights) - problem.intercept,
        rows=len(problem),
        sampled_rows=len(problem),
    )
