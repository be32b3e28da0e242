"""Regression in scikit-learn's manner."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_array

from ridgeserve.arrays import Floats
from ridgeserve.estimator.base import Columns, KernelEstimator, Numbers, as_value_errors
from ridgeserve.tables.formats.frames import Frame, target_frame


class KernelRegressor(MultiOutputMixin, RegressorMixin, KernelEstimator):  # type: ignore[misc]
    """Kernel regression that tunes itself: `method` is ridge or absolute.

    The parameters are the service's settings, with λ called `penalty`, and `transform` called `target_transform`, as
    scikit-learn takes that name for a method. Those left as None are tuned or take the
    service's default, and a list gives candidates. `cv` may also be a number of folds, or a splitter. X may be a data
    frame with categories, dates and gaps.

    After `fit`, `settings_` holds the values that were chosen, `metrics_` the out-of-sample error, `cv_report_` every
    candidate, `notes_` what was decided on your behalf, and `feature_importances_` a figure for each column.
    """

    def __init__(
        self,
        *,
        method: str = "ridge",
        kernel: str | Sequence[str] | None = None,
        penalty: Numbers = None,
        gamma: Numbers = None,
        degree: int | Sequence[int] | None = None,
        coef0: float | None = None,
        nu: float | None = None,
        standardize: bool = True,
        intercept: bool = True,
        cv: Any = None,
        folds: int | None = None,
        test_size: float | None = None,
        shuffle: bool = True,
        seed: int = 0,
        effort: str = "normal",
        solver: str = "auto",
        centers: int | None = None,
        features: Columns = None,
        ignore: Columns = None,
        categorical: Columns = None,
        text: Columns = None,
        time: str | int | None = None,
        quantile: float | None = None,
        std: bool = False,
        metric: str | None = None,
        target_transform: str | None = None,
        bounds: Sequence[float | None] | None = None,
    ) -> None:
        self.method = method
        self.kernel = kernel
        self.penalty = penalty
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.nu = nu
        self.standardize = standardize
        self.intercept = intercept
        self.cv = cv
        self.folds = folds
        self.test_size = test_size
        self.shuffle = shuffle
        self.seed = seed
        self.effort = effort
        self.solver = solver
        self.centers = centers
        self.features = features
        self.ignore = ignore
        self.categorical = categorical
        self.text = text
        self.time = time
        self.quantile = quantile
        self.std = std
        self.metric = metric
        self.target_transform = target_transform
        self.bounds = bounds

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """`y` may have several columns. Rows with equal `groups` stay in one fold."""
        if y is None:
            raise ValueError("KernelRegressor requires y to be passed, but the target y is None.")
        values = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
        with as_value_errors():
            names = target_frame(y).columns
            targets = Frame(dict(zip(names, values.reshape(len(values), -1).T, strict=True)))
            self._fit(X, targets, "regression", sample_weight, groups)
        self._row_shape = values.shape[1:]
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """With `return_std`, also the Gaussian-process deviation of the function, which needs `std=True`."""
        prediction = self._predict(X, std=return_std)
        values = self._shaped(prediction.predictions)
        return (values, self._shaped(prediction.std)) if return_std else values

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[Floats, Floats]:
        """The lower and upper bounds that hold a new row's target with probability `level`."""
        if not 0 < level < 1:
            raise ValueError(f"`level` cannot be {level}. Give a share between 0 and 1, such as 0.9.")
        prediction = self._predict(X, interval=float(level))
        return self._shaped(prediction.lower), self._shaped(prediction.upper)

    def _shaped(self, rows: list[Any] | None) -> Floats:
        return np.array(rows).reshape(-1, *self._row_shape)
