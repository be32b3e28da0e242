"""What a fit's spectrum and residuals say about it, in figures and in plain words."""

import math
from typing import Literal

import msgspec
import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics.spectrum import Spectrum

# Past this condition number, the summary warns that least squares magnifies noise.
ILL_CONDITIONED = 1e4


class SpectrumReport(msgspec.Struct, frozen=True):
    """Sums and condition numbers run over the non-zero eigenvalues. A figure that is undefined or infinite is None."""

    eigenvalues: list[float]
    shifted_eigenvalues: list[float]
    rank: int
    estimated: bool
    trace_inverse: float | None
    trace_inverse_ridge: float | None
    noise_variance: float | None
    least_squares_mse: float | None
    ridge_variance: float | None
    ridge_bias_squared: float | None
    ridge_mse: float | None
    effective_dof: float | None
    condition: float | None
    condition_ridge: float | None
    summary: str = ""


class ResidualReport(msgspec.Struct, frozen=True):
    """Each likelihood is at its own best scale, summed over targets; None if the residuals are all 0."""

    gaussian_log_likelihood: float | None
    laplacian_log_likelihood: float | None
    better_fit: Literal["gaussian", "laplacian"]


@np.errstate(all="ignore")
def spectrum_report(spectrum: Spectrum, penalty: float, noise_variance: float | None) -> SpectrumReport:
    """The errors are those of the weights: E‖ŵ − w‖². The bias takes the fitted weights for the true ones."""
    kept = spectrum.eigenvalues != 0
    values, shifted = spectrum.eigenvalues[kept], spectrum.eigenvalues[kept] + penalty
    noise = _noise_variance(spectrum, penalty) if noise_variance is None else noise_variance
    # With a negative eigenvalue there is no feature space, and so there are no weights to be wrong about.
    roots = np.sqrt(values)
    trace_inverse = np.sum(1 / values)
    variance = noise * np.sum(np.square(roots / shifted))
    bias = spectrum.scale * np.sum(np.square(penalty / shifted * roots / shifted * spectrum.projections[kept]))
    report = SpectrumReport(
        eigenvalues=spectrum.eigenvalues.tolist(),
        shifted_eigenvalues=np.nan_to_num(spectrum.eigenvalues + penalty).tolist(),
        rank=len(values),
        estimated=spectrum.estimated,
        trace_inverse=_finite(trace_inverse),
        trace_inverse_ridge=_finite(np.sum(1 / shifted)),
        noise_variance=_finite(noise),
        least_squares_mse=_finite(noise * trace_inverse) if (values > 0).all() else None,
        ridge_variance=_finite(variance),
        ridge_bias_squared=_finite(bias),
        ridge_mse=_finite(variance + bias),
        effective_dof=_finite(np.sum(values / shifted)),
        condition=_condition(values),
        condition_ridge=_condition(shifted),
    )
    sentences = [_on_freedom(report, penalty), _on_error(report, penalty), _on_sample(spectrum)]
    return msgspec.structs.replace(report, summary=" ".join(filter(None, sentences)))


@np.errstate(all="ignore")
def residual_report(residuals: Floats, weights: Floats) -> ResidualReport:
    """`residuals` is rows × outputs. A row counts as many times as its weight says."""
    units = np.abs(residuals).max(axis=0, initial=0.0)
    varied = units > 0
    if not varied.any():
        return ResidualReport(None, None, "gaussian")
    sizes, log_units = np.abs(residuals[:, varied]) / units[varied], np.log(units[varied])
    variance, spread = (np.average(sizes**power, axis=0, weights=weights) for power in (2, 1))
    gaussian = -weights.sum() * np.sum(log_units + np.log(2 * math.pi * math.e * variance) / 2)
    laplacian = -weights.sum() * np.sum(log_units + np.log(2 * math.e * spread))
    return ResidualReport(_finite(gaussian), _finite(laplacian), "laplacian" if laplacian > gaussian else "gaussian")


def _noise_variance(spectrum: Spectrum, penalty: float) -> float:
    """Squared residuals over their degrees of freedom.

    Those of least squares are unbiased, and are used if it leaves at least half of the rows. Else they are ridge's.
    """
    kept = spectrum.eigenvalues != 0
    spare = max(spectrum.freedom - np.count_nonzero(kept), 0.0)
    outside = np.square(spectrum.remainder) if spare else 0.0
    plenty = np.count_nonzero(kept) <= spectrum.sampled_rows / 2 and spare > 0
    left_over = (0.0 if plenty else penalty) / (spectrum.eigenvalues[kept] + penalty)
    squares = outside + np.sum(np.square(left_over * spectrum.projections[kept]))
    return squares / (spare + np.sum(np.square(left_over)))


def _condition(values: Floats) -> float | None:
    return _finite(np.abs(values).max() / np.abs(values).min()) if len(values) else None


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _on_freedom(report: SpectrumReport, penalty: float) -> str:
    if not report.rank:
        return "The features do not vary, so the model can only predict a constant."
    if report.eigenvalues[-1] < 0 or report.effective_dof is None:
        return "The kernel has negative eigenvalues on these rows, so the error figures do not apply to it."
    directions = f"{report.rank} independent direction{'s' * (report.rank > 1)}"
    if report.rank < len(report.eigenvalues):
        directions += f" out of {len(report.eigenvalues)}"
    return f"The data vary in {directions}, and at λ = {penalty:.3g} the model uses about {report.effective_dof:.1f}."


def _on_error(report: SpectrumReport, penalty: float) -> str:
    if not report.rank or report.eigenvalues[-1] < 0:
        return ""
    if report.least_squares_mse is None or report.ridge_mse is None:
        return "The noise cannot be estimated from this fit; give `noise_variance` to see the weights' error."
    if penalty == 0:
        error = f"The weights' expected squared error is {report.least_squares_mse:.3g}"
        if report.condition is None or report.condition > ILL_CONDITIONED:
            return f"{error}, mostly from the smallest eigenvalues; a `lambda` above 0 would damp them."
        return f"{error}, and no eigenvalue is small enough to magnify the noise much."
    change = f"from {report.least_squares_mse:.3g} under least squares to about {report.ridge_mse:.3g}"
    if report.ridge_mse <= report.least_squares_mse:
        return f"λ lowers the weights' expected squared error {change}."
    return f"λ raises the weights' expected squared error {change}, so a smaller `lambda` would recover them better."


def _on_sample(spectrum: Spectrum) -> str:
    if not spectrum.estimated:
        return ""
    return (
        f"This is estimated from {spectrum.sampled_rows:,} of {spectrum.rows:,} rows, which miss the smallest "
        "eigenvalues, so the rank, the sums and the condition numbers tend to be too low."
    )
