"""Solvers by conjugate gradients, against factorisations of the same problems."""

import numpy as np
import pytest

from ridgeserve.numerics.folds import forward, kfold
from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.numerics.kernels.kernel import Kernel, named_term
from ridgeserve.numerics.kernels.symmetric import Symmetric
from ridgeserve.numerics.problem import Problem
from ridgeserve.numerics.solvers import nystrom
from ridgeserve.numerics.solvers.losses import ABSENT_SCORE
from ridgeserve.numerics.solvers.newton.crossfit import CrossFit
from ridgeserve.numerics.solvers.nystrom import Nystrom
from tests.solvers import logistic, ridge

KERNEL = Kernel((named_term("matern", 0.7),), (0, 0, 0))


def draw(rows, classes=0):
    random = np.random.default_rng(0)
    features = random.normal(size=(rows, 3))
    targets = np.sin(2 * features[:, : max(classes, 2)]) + 0.3 * random.normal(size=(rows, max(classes, 2)))
    if classes:
        targets = np.where(targets == targets.max(axis=1, keepdims=True), 1.0, -1.0)[:, classes == 2 :]
    return Problem(features, targets if classes else 5 + targets * [1, 100], random.uniform(0.5, 2, rows), True)


@pytest.mark.parametrize("rows", [1, 37, 512, 1_101])
def test_a_packed_triangle_multiplies_as_the_whole_matrix(rows):
    points, columns = draw(rows).features, np.random.default_rng(1).normal(size=(rows, 7))
    np.testing.assert_allclose(
        Symmetric(KERNEL, points) @ columns, Gram(KERNEL, points).block(points) @ columns, atol=1e-4
    )


@pytest.mark.parametrize(
    ("rows", "classes", "penalty", "tolerance"),
    [(90, 0, 0.1, 1e-9), (90, 0, 0.0, 1e-5), (800, 0, 0.3, 0.01), (300, 2, 0.1, 0.02), (300, 3, 0.1, 0.02)],
)
def test_every_fold_and_the_whole_match_fits_of_their_own(rows, classes, penalty, tolerance):
    problem = draw(rows, classes)
    folds = [*kfold(np.arange(rows), 2, 0), *forward(np.arange(rows), 2)]
    scores, fit = CrossFit(problem, KERNEL, folds, logistic=classes > 0)(penalty)
    found = [*np.moveaxis(scores, 1, 0), fit.expansion(problem.features)]
    for outputs, known in zip(found, [*(fold.train for fold in folds), np.arange(rows)], strict=True):
        expected = (
            (logistic if classes else ridge).fit(problem.take(known), KERNEL, penalty).expansion(problem.features)
        )
        assert ((outputs - expected).std(axis=0) < tolerance * expected.std(axis=0)).all()


@pytest.mark.parametrize("penalty", [1, 0.03])
def test_a_fold_of_one_class_keeps_its_constant_and_does_not_stall_the_others(penalty):
    problem = draw(200, 2)
    problem.targets[:80] = -1
    scores, fit = CrossFit(problem, KERNEL, forward(np.arange(200), 5), logistic=True)(penalty)
    expected = logistic.fit(problem, KERNEL, penalty).expansion(problem.features)
    assert scores[:, 0] == pytest.approx(ABSENT_SCORE)
    assert not fit.notes
    assert (fit.expansion(problem.features) - expected).std() < 0.03 * expected.std()


def test_falkon_finds_the_direct_solution(monkeypatch):
    problem, outputs = draw(3_000), []
    for iterates in (False, True):
        monkeypatch.setattr(nystrom, "_iterating_pays", lambda *_, iterates=iterates: iterates)
        outputs.append(Nystrom(400, seed=0).fit(problem, KERNEL, 0.05).expansion(problem.features))
    gaps = (outputs[0] - outputs[1]).std(axis=0) / outputs[0].std(axis=0)
    assert 0 < gaps.max() < 0.01


@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_nystrom_zeroes_the_gradient_within_its_centres(classes):
    problem = draw(600, classes)
    expansion = Nystrom(50, seed=0, logistic=True).fit(problem, KERNEL, 0.1).expansion
    odds = np.exp(expansion(problem.features))
    pulls = problem.weights[:, None] * (
        (problem.targets > 0) - odds / (odds.sum(axis=1, keepdims=True) + (classes == 2))
    )
    np.testing.assert_allclose(pulls.sum(axis=0), 0, atol=1e-3)
    gram = expansion.gram
    np.testing.assert_allclose(
        gram.block(problem.features).T @ pulls, 0.1 * gram.block(gram.points) @ expansion.alpha, atol=1e-3
    )
