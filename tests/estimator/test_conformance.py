"""scikit-learn's own checks, with no expected failures.

At the defaults each of their 200 fits learns a kernel, which takes most of a minute. So those that tuning could break
run at the defaults, and the rest with a fixed kernel, unless RIDGESERVE_TEST_ALL_CHECKS is set.
"""

import os

import pytest
from sklearn.utils import estimator_checks

from ridgeserve import KernelClassifier, KernelRegressor

pytestmark = pytest.mark.filterwarnings("ignore:far_from_data")

FIXED = {} if os.environ.get("RIDGESERVE_TEST_ALL_CHECKS") else {"gamma": 0.1, "penalty": 0.1}


@estimator_checks.parametrize_with_checks([KernelRegressor(**FIXED), KernelClassifier(**FIXED)])
def test_every_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [KernelRegressor, KernelClassifier])
@pytest.mark.parametrize("check", ["check_sample_weight_equivalence_on_dense_data", "check_fit_idempotent"])
def test_tuning_at_the_defaults(kind, check):
    getattr(estimator_checks, check)(kind.__name__, kind())


@pytest.mark.parametrize("kind", [KernelRegressor, KernelClassifier])
def test_column_names(kind):
    estimator_checks.check_dataframe_column_names_consistency(kind.__name__, kind(**FIXED))
