"""A model's diagnostics, put together from its spectrum, its residuals and its weights."""

import threading
from typing import Any

import msgspec
import numpy as np

from ridgeserve.modeling.diagnostics import spectrum_report
from ridgeserve.modeling.model import Model
from ridgeserve.modeling.outputs import per_row
from ridgeserve.modeling.reports import Diagnostics
from ridgeserve.notes import Note
from ridgeserve.numerics.categories import expand_categories

# The log likelihood by which Laplacian noise must win before it is worth a retraining.
CLEAR_LEAD = 2.0
_NEEDS_TARGETS = ("noise_variance", "least_squares_mse", "ridge_variance", "ridge_bias_squared", "ridge_mse")

# One decomposition at a time bounds the memory and the cores that diagnostics can take from predictions.
_decomposing = threading.Lock()


def diagnose(model: Model, noise_variance: float | None) -> Diagnostics:
    with _decomposing:
        spectrum = model.spectrum
    settings = model.info.settings
    fields: dict[str, Any] = msgspec.structs.asdict(spectrum_report(spectrum, _penalty(model), noise_variance))
    notes = []
    if model.sample is None:
        fields |= dict.fromkeys(_NEEDS_TARGETS if noise_variance is None else ())
        fields["summary"] = "This is the spectrum of the imported points. Their targets and λ are not known."
    elif settings.get("method") != "ridge":
        message = (
            f"The error figures describe ridge with this kernel and λ; the model itself is {settings.get('method')}."
        )
        notes.append(Note("ridge_theory", message))
    if model.expansion.kernel.is_plain_linear:
        fields |= _linear_weights(model)
    if residuals := model.residuals:
        fields |= {"worst_rows": residuals.worst_rows, "held_out": residuals.held_out}
    if residuals and (likelihood := residuals.likelihood):
        gaussian, laplacian = likelihood.gaussian_log_likelihood, likelihood.laplacian_log_likelihood
        fields |= {"gaussian_log_likelihood": gaussian, "laplacian_log_likelihood": laplacian}
        if settings.get("method") == "ridge" and (laplacian or 0) > (gaussian or 0):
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
