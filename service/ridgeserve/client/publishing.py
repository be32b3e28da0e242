"""A fitted estimator as the JSON that import takes. scikit-learn is never imported, and nothing is pickled."""

from typing import Any

from ridgeserve.client.connection import Json
from ridgeserve.errors import UnusableError

_SHARED_KERNELS = ("linear", "poly", "polynomial", "rbf", "laplacian", "sigmoid", "cosine", "chi2")


def document_for(estimator: Any) -> Json | bytes:
    estimator = getattr(estimator, "best_estimator_", estimator)
    # A subclass may predict in its own way, so only the classes themselves count.
    kind = (type(estimator).__module__.partition(".")[0], type(estimator).__name__)
    if kind in (("ridgeserve", "KernelRegressor"), ("ridgeserve", "KernelClassifier")):
        _require_fitted(estimator, "settings_")
        return estimator.export()
    if kind == ("sklearn", "KernelRidge"):
        _require_fitted(estimator, "dual_coef_")
        return _kernel_ridge(estimator)
    advice = "Use KernelRegressor or KernelClassifier alone: they scale and encode columns themselves."
    raise _refused(
        f"A {kind[1]} cannot be published, only a fitted KernelRegressor, KernelClassifier or scikit-learn "
        f"KernelRidge, or a search whose best is one. {advice if kind[1] == 'Pipeline' else 'Fit one of those.'}"
    )


def _kernel_ridge(ridge: Any) -> Json:
    points = ridge.X_fit_.toarray() if hasattr(ridge.X_fit_, "toarray") else ridge.X_fit_
    names = getattr(ridge, "feature_names_in_", None)
    return {
        **(_named_kernel(ridge, points.shape[1]) if isinstance(ridge.kernel, str) else _kernel_object(ridge.kernel)),
        "points": points.astype(float).tolist(),
        "alpha": ridge.dual_coef_.tolist(),
        "features": None if names is None else list(map(str, names)),
    }


def _named_kernel(ridge: Any, width: int) -> Json:
    if ridge.kernel not in _SHARED_KERNELS:
        raise _unshared(repr(ridge.kernel))
    if ridge.kernel.startswith("poly") and not (ridge.degree >= 1 and ridge.degree == int(ridge.degree)):
        raise _refused(f"The polynomial's degree is {ridge.degree}. Fit it with a whole degree of 1 or more.")
    usual_gamma = 1.0 if ridge.kernel == "chi2" else 1 / width
    gamma = usual_gamma if ridge.gamma is None else float(ridge.gamma)
    return {"kernel": ridge.kernel, "gamma": gamma, "degree": int(ridge.degree), "coef0": float(ridge.coef0)}


def _kernel_object(kernel: Any) -> Json:
    """Two of the Gaussian-process kernels are ours too, if they have one length scale."""
    kind = type(kernel).__name__
    if type(kernel).__module__.startswith("sklearn.") and kind in ("RBF", "Matern") and not kernel.anisotropic:
        scale = kernel.length_scale
        scale = float(scale[0] if getattr(scale, "ndim", isinstance(scale, list | tuple)) else scale)
        if kind == "RBF" or kernel.nu == float("inf"):
            return {"kernel": "rbf", "gamma": 0.5 / scale**2}
        if kernel.nu in (0.5, 1.5, 2.5):
            return {"kernel": "matern", "gamma": 1 / scale, "nu": float(kernel.nu)}
    raise _unshared(getattr(kernel, "__name__", None) or str(kernel)[:100])


def _require_fitted(estimator: Any, attribute: str) -> None:
    if not hasattr(estimator, attribute):
        raise _refused(f"This {type(estimator).__name__} is not fitted. Call `fit` before publishing it.")


def _unshared(kernel: str) -> UnusableError:
    return _refused(
        f"The service has no kernel {kernel}. Fit with one of {', '.join(_SHARED_KERNELS)}, or with RBF or Matern "
        "(nu 0.5, 1.5 or 2.5) and one length scale."
    )


def _refused(message: str) -> UnusableError:
    return UnusableError("unsupported_estimator", message)
