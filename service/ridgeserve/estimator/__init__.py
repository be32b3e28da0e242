"""scikit-learn estimators that run the service's engine in this process."""

from ridgeserve.estimator.classifier import KernelClassifier
from ridgeserve.estimator.regressor import KernelRegressor

__all__ = ["KernelClassifier", "KernelRegressor"]
