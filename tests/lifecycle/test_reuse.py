"""A learnt kernel is carried over to a table that has grown a little."""

import numpy as np
import pytest

from ridgeserve.answers.predict import predict
from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.settings.spec import Spec
from ridgeserve.tables import fit_encoder, from_matrix
from ridgeserve.training import train
from ridgeserve.training.reuse import inherited_kernel

FAST = Spec(effort="fast")
RANDOM = np.random.default_rng(0)
X = np.column_stack([RANDOM.lognormal(size=900), RANDOM.normal(size=900)])
TRUTH = np.sin(3 * np.log(X[:, 0])) * X[:, 1]
Y = TRUTH + 0.1 * RANDOM.normal(size=900)


def first(count):
    return from_matrix(X[:count]).with_column("y", Y[:count])


@pytest.fixture(scope="module")
def parent():
    return train(first(300), FAST)


def test_the_kernel_stays_the_same_function_of_the_columns(parent):
    encoder, _ = fit_encoder(from_matrix(3 * X + 1), ["x0", "x1"], weights=np.ones(900), standardize=True)
    old, new = (each.encode(first(20)).matrix for each in (parent.encoder, encoder))
    kernels = parent.expansion.kernel, inherited_kernel(parent, encoder).kernel
    assert any(term.warp for term in kernels[0].terms)
    # A linear term's origin moves with the mean, which the intercept makes up for.
    centring = np.eye(20) - 1 / 20
    before, after = (centring @ Gram(k, x).block(x) @ centring for k, x in zip(kernels, (old, new), strict=True))
    assert after == pytest.approx(before)


def test_it_is_reused_until_the_table_has_grown_by_a_fifth(parent):
    child = train(first(330), FAST, parent=parent)
    errors = [np.std(predict(model, from_matrix(X[400:])).predictions - TRUTH[400:]) for model in (parent, child)]
    assert (child.info.rows, child.info.learnt_rows) == (330, 300)
    assert errors[1] < 1.02 * errors[0]
    assert not train(first(363), FAST, parent=child).info.learnt_rows
