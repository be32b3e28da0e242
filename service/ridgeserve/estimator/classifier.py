"""Classification in scikit-learn's manner."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from ridgeserve.arrays import Floats
from ridgeserve.estimator.base import Columns, KernelEstimator, Numbers, as_value_errors
from ridgeserve.model.truth import class_numbers
from ridgeserve.tables.formats.frames import Frame, plain, target_frame


def _has_probabilities(classifier: "KernelClassifier") -> bool:
    """Ridge's are calibrated on held-out scores, so it needs validation."""
    validates = not (isinstance(classifier.cv, str) and classifier.cv == "none")
    return classifier.method == "logistic" or (classifier.method in ("ridge", None) and validates)


class KernelClassifier(ClassifierMixin, KernelEstimator):  # type: ignore[misc]
    """Kernel classification that tunes itself: `method` is logistic, ridge, svm or perceptron.

    The parameters and the fitted attributes are those of KernelRegressor, with `classes_` besides.
    """

    def __init__(
        self,
        *,
        method: str | None = None,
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
        max_epochs: int | None = None,
        metric: str | None = None,
        positive: Any = None,
        costs: Sequence[float] | None = None,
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
        self.max_epochs = max_epochs
        self.metric = metric
        self.positive = positive
        self.costs = costs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows with equal `groups` stay in one fold."""
        if y is None:
            raise ValueError("KernelClassifier requires y to be passed, but the target y is None.")
        labels = column_or_1d(y, warn=True)
        with as_value_errors():
            ((name, column),) = target_frame(y).columns.items()
            if isinstance(column, list) and (gaps := [row for row, label in enumerate(column) if label in (None, "")]):
                raise ValueError(f"y has no label, or NaN, at index {gaps[0]}. Drop the row, or label it.")
            assert_all_finite(labels, input_name="y")
            check_classification_targets(labels)
            classes, first = np.unique(labels, return_index=True)
            if len(classes) == 1:
                raise ValueError(f"y has only one class, {classes[0]}. Add rows of a second class.")
            model = self._fit(X, Frame({name: column}), "classification", sample_weight, groups)
        # A class whose rows all have weight 0 is not among the model's.
        index_of = {plain(column[row]): index for index, row in enumerate(first)}
        self.classes_ = classes[[index_of[label] for label in model.target.classes]]
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        labels = self._predict(X).predictions
        return self.classes_[class_numbers(labels, self._model.target.classes)]

    def decision_function(self, X: Any) -> Floats:
        """A score for each class; with two classes one a row, positive for the second."""
        return np.array(self._predict(X).scores)

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        probabilities = self._predict(X).probabilities
        if probabilities is None:
            raise ValueError("There were too few rows to calibrate probabilities on. Use method='logistic'.")
        return np.array(probabilities)
