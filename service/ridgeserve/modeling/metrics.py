"""Error figures of predictions against the truth."""

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.modeling.reports import Metrics


def regression_metrics(names: tuple[str, ...], targets: Floats, residuals: Floats, weights: Floats) -> Metrics:
    """Averaged over targets, with each one's own figures as well if there are several."""
    shifted = targets - targets[0]
    deviations = shifted - np.average(shifted, axis=0, weights=weights)
    mse, mae, baseline_mse, baseline_mae = (
        np.average(errors, axis=0, weights=weights)
        for errors in (residuals**2, np.abs(residuals), deviations**2, np.abs(deviations))
    )
    each = {
        name: regression_metrics((name,), targets[:, [column]], residuals[:, [column]], weights)
        for column, name in enumerate(names)
        if len(names) > 1
    }
    return Metrics(
        rows=len(targets),
        mse=float(mse.mean()),
        rmse=float(np.sqrt(mse.mean())),
        mae=float(mae.mean()),
        r2=float(np.mean(1 - mse / baseline_mse)) if baseline_mse.all() else None,
        baseline_rmse=float(np.sqrt(baseline_mse.mean())),
        baseline_mae=float(baseline_mae.mean()),
        targets=each or None,
    )


def classification_metrics(classes: Indices, error_rate: float, weights: Floats) -> Metrics:
    baseline = 1 - np.bincount(classes, weights).max() / weights.sum()
    return Metrics(
        rows=len(classes), error_rate=error_rate, accuracy=1 - error_rate, baseline_error_rate=max(float(baseline), 0.0)
    )
