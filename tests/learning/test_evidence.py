"""The losses that a kernel is learnt by, and their gradients, against slow and independent ways to the same."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.numerics.problem import Problem
from ridgeserve.training.learning import solving
from ridgeserve.training.learning.axes import find_axes
from ridgeserve.training.learning.blocks import Block, neighbourhoods
from ridgeserve.training.learning.candidates import Candidate, Part, to_kernel
from ridgeserve.training.learning.objective import Objective
from ridgeserve.training.learning.sample import draw_sample
from ridgeserve.training.learning.stages import LAPLACIAN, LINEAR, SMOOTH
from tests.solvers import ridge

FAMILIES = (LAPLACIAN, SMOOTH)
LEVELS = (0, 0, 0, 3, 0, 4)
ROWS = 32


@pytest.fixture
def double_precision(monkeypatch):
    monkeypatch.setattr(solving, "SINGLE_PRECISION_NOISE", np.inf)


def setting(family, *, intercept=True, groups=None):
    """A sample with every kind of axis, and a candidate with every kind of parameter away from 0."""
    random = np.random.default_rng(0)
    numbers = [random.lognormal(size=ROWS), 50 + random.normal(size=ROWS), random.integers(5, size=ROWS)]
    features = np.column_stack([*numbers, *(random.integers(count or 2, size=ROWS) for count in LEVELS[3:])])
    problem = Problem(features, random.normal(size=(ROWS, 2)), random.uniform(0.5, 2, ROWS), intercept)
    sample = draw_sample(problem, LEVELS, groups, ROWS, random)
    axes = find_axes(sample.features, LEVELS)
    tuned = (replace(axes[0], ranked=True), *axes[1:4])
    main = Part.start(family, tuned, axes[4:]).with_moves(dict.fromkeys(tuned, 99))
    candidate = Candidate((main, Part.start(LINEAR, axes[:4], axes[4:])), np.zeros(2))
    candidate = candidate.at(0.3 * random.normal(size=len(candidate.vector)))
    return sample, Objective([Block(sample, np.arange(ROWS))], lambda rows: None), candidate


def assert_gradient(objective, candidate):
    def loss(move):
        return objective.evaluate(candidate.at(candidate.vector + move)).loss

    slopes = [(loss(move) - loss(-move)) / 2e-5 for move in 1e-5 * np.eye(len(candidate.vector))]
    np.testing.assert_allclose(objective.evaluate(candidate, derive=True).gradient, slopes, rtol=1e-4, atol=1e-4)


@pytest.mark.usefixtures("double_precision")
@pytest.mark.parametrize("family", FAMILIES)
def test_likelihood_gradient_matches_differences(family):
    _, objective, candidate = setting(family, groups=np.arange(ROWS) // 3)
    assert_gradient(objective, candidate)


@pytest.mark.usefixtures("double_precision")
@pytest.mark.parametrize("intercept", [True, False])
def test_leave_one_out_gradient_matches_differences(intercept):
    _, objective, candidate = setting(SMOOTH, intercept=intercept)
    anchor = objective.evaluate(candidate.at(candidate.vector / 2))
    assert_gradient(replace(objective, anchor=anchor), candidate)


@pytest.mark.usefixtures("double_precision")
@pytest.mark.parametrize("family", [LAPLACIAN, SMOOTH])
def test_information_matches_differences_of_the_exported_kernel(family):
    sample, objective, candidate = setting(family, intercept=False)
    sample = replace(sample, targets=sample.targets[:, :1])
    objective = replace(objective, blocks=[Block(sample, np.arange(ROWS))])

    def moved(move):
        return covariance(candidate.at(candidate.vector + move), sample)

    alpha = np.linalg.solve(moved(0), sample.targets[:, 0])
    columns = np.array([(moved(move) - moved(-move)) @ alpha / 2e-5 for move in 1e-5 * np.eye(len(candidate.vector))])
    expected = columns @ np.linalg.solve(moved(0), columns.T) / 2
    np.testing.assert_allclose(objective.evaluate(candidate, derive=True).information, expected, rtol=1e-3, atol=1e-3)


def covariance(candidate, sample):
    matrix = Gram(to_kernel(candidate, LEVELS, sample.intercept), sample.features).block(sample.features)
    return candidate.parts[0].weight * matrix + np.diag(candidate.variances[0] / sample.weights)


@pytest.mark.usefixtures("double_precision")
@pytest.mark.parametrize("family", FAMILIES)
def test_loss_is_the_gaussian_density_under_the_exported_kernel(family):
    sample, objective, candidate = setting(family, intercept=False)
    density = multivariate_normal(cov=covariance(candidate, sample)).logpdf(sample.targets.T).mean()
    prior = np.square(candidate.vector / candidate.spreads).sum() / 2
    assert objective.evaluate(candidate).loss == pytest.approx(prior - density - ROWS / 2 * np.log(2 * np.pi))


@pytest.mark.parametrize("family", FAMILIES)
def test_errors_are_those_of_refitting_the_exported_kernel(family):
    sample, objective, candidate = setting(family)
    problem = Problem(sample.features, sample.targets, sample.weights, True)
    kernel, penalty = to_kernel(candidate, LEVELS, True), candidate.variances[0] / candidate.parts[0].weight
    errors = objective.evaluate(candidate).errors
    for row in (0, 7, ROWS - 1):
        fit = ridge.fit(problem.take(np.delete(np.arange(ROWS), row)), kernel, penalty)
        residuals = sample.targets[row] - fit.expansion(sample.features[[row]])
        assert errors[row] == pytest.approx(sample.weights[row] * np.square(residuals).mean(), rel=1e-3)


def test_neighbourhoods_are_narrow_along_the_axis_that_counts():
    random = np.random.default_rng(0)
    problem = Problem(random.uniform(size=(1000, 2)), random.normal(size=(1000, 1)), np.ones(1000), True)
    sample = draw_sample(problem, (0, 0), None, 1000, random)
    idle, telling = axes = find_axes(sample.features, (0, 0))
    part = replace(Part.start(SMOOTH, axes), tuned={idle: np.array([-5.0]), telling: np.zeros(1)})
    cells = neighbourhoods(sample, np.arange(1000), 100, 99, part, random)
    assert sorted(np.concatenate(cells)) == list(range(1000))
    assert max(np.ptp(sample.features[cell, 1]) for cell in cells) < 0.15
    assert [len(cell) for cell in neighbourhoods(sample, np.arange(1000), 100, 3, part, random)] == [100] * 3
