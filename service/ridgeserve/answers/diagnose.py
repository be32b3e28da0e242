"""What a model's spectrum, residuals and weights say about it, in figures and in plain words."""

import threading
from typing import Any

import msgspec
import numpy as np

from ridgeserve.arrays import Floats, finite
from ridgeserve.model.forecaster import refuse
from ridgeserve.model.model import Model
from ridgeserve.model.reports import Diagnostics, SpectrumReport
from ridgeserve.model.target import per_row
from ridgeserve.notes import Note
from ridgeserve.numerics.kernels.categories import expand_categories
from ridgeserve.numerics.spectrum import Spectrum

# The log likelihood by which Laplacian noise must win before it is worth a retraining.
CLEAR_LEAD = 2.0
_NEEDS_TARGETS = ("noise_variance", "least_squares_mse", "ridge_variance", "ridge_bias_squared", "ridge_mse")

# One decomposition at a time bounds the memory and the cores that diagnostics can take from predictions.
_decomposing = threading.Lock()
# Past this condition number, the summary warns that least squares magnifies noise.
ILL_CONDITIONED = 1e4


def diagnose(model: Model, noise_variance: float | None) -> Diagnostics:
    refuse(model.forecaster, "diagnostics")
    with _decomposing:
        spectrum = model.spectrum
    fields: dict[str, Any] = msgspec.structs.asdict(spectrum_report(spectrum, _penalty(model), noise_variance))
    notes = []
    if model.sample is None:
        fields |= dict.fromkeys(_NEEDS_TARGETS if noise_variance is None else ())
        fields["summary"] = "This is the spectrum of the imported points. Their targets and λ are not known."
    elif not model.method.squared:
        message = f"The error figures describe ridge with this kernel and λ; the model itself is {model.method.name}."
        notes.append(Note("ridge_theory", message))
    if model.expansion.kernel.is_plain_linear:
        fields |= _linear_weights(model)
    if residuals := model.residuals:
        fields |= {"worst_rows": residuals.worst_rows, "held_out": residuals.held_out}
    if residuals and (likelihood := residuals.likelihood):
        gaussian, laplacian = likelihood.gaussian_log_likelihood, likelihood.laplacian_log_likelihood
        fields |= {"gaussian_log_likelihood": gaussian, "laplacian_log_likelihood": laplacian}
        if model.method.squared and (laplacian or 0) > (gaussian or 0):
            how = "fits the residuals better than" if (laplacian or 0) > (gaussian or 0) + CLEAR_LEAD else "just beats"
            message = f"Laplacian noise {how} Gaussian. Try `method: absolute`, which outliers sway less."
            notes.append(Note("heavy_tails", message))
    return Diagnostics(**fields, notes=notes)


def _penalty(model: Model) -> float:
    penalty = model.info.settings.get("lambda")
    return float(penalty) if isinstance(penalty, int | float) and 0 <= penalty <= 1e300 else 0.0


@np.errstate(over="ignore", invalid="ignore")
def _linear_weights(model: Model) -> dict[str, Any]:
    encoder, expansion = model.encoder, model.expansion
    widths = np.maximum(encoder.levels, 1)
    weights = expand_categories(expansion.points, encoder.levels).T @ expansion.alpha
    weights /= np.repeat(encoder.scale, widths)[:, None]
    intercept = expansion.intercept - np.repeat(encoder.center, widths) @ weights
    if not np.isfinite(weights).all() or not np.isfinite(intercept).all():
        return {}
    names = [
        column
        for feature, name in enumerate(encoder.feature_names)
        for column in [f"{name}={level}" for level in encoder.level_names(feature)] or [name]
    ]
    return {"weights": dict(zip(names, per_row(weights), strict=True)), "intercept": per_row(intercept[None])[0]}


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
        trace_inverse=finite(trace_inverse),
        trace_inverse_ridge=finite(np.sum(1 / shifted)),
        noise_variance=finite(noise),
        least_squares_mse=finite(noise * trace_inverse) if (values > 0).all() else None,
        ridge_variance=finite(variance),
        ridge_bias_squared=finite(bias),
        ridge_mse=finite(variance + bias),
        effective_dof=finite(np.sum(values / shifted)),
        condition=_condition(values),
        condition_ridge=_condition(shifted),
    )
    sentences = [_on_freedom(report, penalty), _on_error(report, penalty), _on_sample(spectrum)]
    return msgspec.structs.replace(report, summary=" ".join(filter(None, sentences)))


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
    return finite(np.abs(values).max() / np.abs(values).min()) if len(values) else None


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
