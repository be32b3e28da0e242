"""The eigenvalues of a fit, and how the targets lie along their eigenvectors."""

from dataclasses import dataclass

import numpy as np

from ridgeserve.arrays import EPSILON, Floats
from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.posterior import observations
from ridgeserve.numerics.problem import Problem, overflow_error


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Of XᵀX or K as fitted: weighted, and centred if there is an intercept.

    `eigenvalues` descend, and those lost in rounding are exactly 0. `projections` is the targets' size along each
    eigenvector and `remainder` their size outside all those of non-zero eigenvalue, both as root mean squares over
    the outputs. `freedom` is the observations, less one for an intercept. If only `sampled_rows` of the `rows` were
    used, the eigenvalues have been multiplied by `scale`, the ratio of their weights; the rest describes the sample.
    """

    eigenvalues: Floats
    projections: Floats
    remainder: float
    freedom: float
    rows: int
    sampled_rows: int
    scale: float = 1.0

    def __post_init__(self) -> None:
        if self.eigenvalues.ndim != 1 or self.projections.shape != self.eigenvalues.shape:
            raise ValueError("`eigenvalues` and `projections` must be lists of one length")
        if (np.diff(self.eigenvalues) > 0).any():
            raise ValueError("`eigenvalues` must come largest first")
        if min(self.remainder, self.freedom) < 0 or self.scale <= 0 or not 0 < self.sampled_rows <= self.rows:
            raise ValueError("a spectrum's sizes cannot be negative, nor its sample larger than its rows")

    @property
    def estimated(self) -> bool:
        return self.sampled_rows < self.rows


@np.errstate(over="ignore", invalid="ignore")
def kernel_spectrum(
    sample: Problem, kernel: Kernel, total_rows: int, total_weight: float, centers: Floats | None = None
) -> Spectrum:
    """Exact if the sample is every row. Else its eigenvalues, scaled up, estimate the largest of the whole.

    With `centers`, it is that of a Nyström fit, which is kept to their span.
    """
    gram, roots = Gram(kernel, sample.features), np.sqrt(sample.weights)
    matrix = gram.block(sample.features) if centers is None else _within_span(kernel, centers, sample.features)
    matrix *= roots
    matrix *= roots[:, None]
    diagonal = np.abs(matrix.diagonal())
    floor = 8 * (EPSILON * diagonal.sum() + gram.rounding * diagonal.max())
    if sample.intercept:
        constant = roots / np.linalg.norm(roots)
        matrix -= np.outer(constant, constant @ matrix)
        matrix -= np.outer(matrix @ constant, constant)
    scale = total_weight / float(sample.weights.sum()) if len(sample) < total_rows else 1.0
    if not np.isfinite(matrix.sum() + floor + scale * diagonal.sum()):
        raise overflow_error(kernel)
    values, vectors = np.linalg.eigh(matrix)
    null = (values if kernel.semidefinite else np.abs(values)) <= floor
    projected = vectors.T @ ((sample.targets - sample.offset) * roots[:, None])
    sizes = np.hypot.reduce(projected, axis=1, initial=0.0) / np.sqrt(projected.shape[1])
    return Spectrum(
        eigenvalues=np.where(null, 0.0, scale * values)[::-1].copy(),
        projections=np.where(null, 0.0, sizes)[::-1].copy(),
        remainder=float(np.hypot.reduce(sizes[null], initial=0.0)),
        freedom=observations(sample.weights) - sample.intercept,
        rows=max(total_rows, len(sample)),
        sampled_rows=len(sample),
        scale=scale,
    )


def _within_span(kernel: Kernel, centers: Floats, rows: Floats) -> Floats:
    """KₙₘKₘₘ⁺Kₘₙ"""
    gram = Gram(kernel, centers)
    values, vectors = np.linalg.eigh(gram.block(centers))
    kept = values > (len(centers) * EPSILON + 8 * gram.rounding) * values[-1]
    coordinates = gram.block(rows) @ (vectors[:, kept] / np.sqrt(values[kept]))
    return coordinates @ coordinates.T
