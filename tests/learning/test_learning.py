"""What `auto` finds in tables whose truth is known, and that no table trips it."""

from dataclasses import replace

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from ridgeserve.numerics.problem import Problem
from ridgeserve.progress import silent
from ridgeserve.training.learning import learn_kernel
from tests.solvers import ridge


def problem_of(features, targets):
    return Problem(features, targets.reshape(len(features), -1), np.ones(len(features)), True)


def learn(problem, levels=None, effort="fast", progress=silent, **options):
    levels = levels or (0,) * problem.features.shape[1]
    learnt = learn_kernel(problem, levels, effort=effort, seed=0, progress=progress, **options)
    return learnt, ridge.fit(problem, learnt.kernel, learnt.penalty).expansion


def rmse(predicted, truth):
    return np.sqrt(np.mean(np.square(predicted.ravel() - truth.ravel())))


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_finds_the_features_and_the_category_that_matter(random):
    features = np.column_stack([random.normal(size=(700, 4)), random.integers(4, size=(700, 2))])
    truth = np.sin(2 * features[:, 0]) * (1 + (features[:, 4] == 2))
    learnt, model = learn(problem_of(features[:360], truth[:360] + 0.1 * random.normal(size=360)), (0, 0, 0, 0, 4, 4))
    assert rmse(model(features[360:]), truth[360:]) < 0.07
    main = learnt.kernel.terms[0]
    assert main.family.by_distance
    assert main.weight == 1
    assert main.scales[1:4].max() < main.scales[0] / 20
    assert main.scales[5] < main.scales[4] / 5


def test_warps_only_the_feature_that_needs_it(random):
    plain = random.uniform(-2, 2, size=(700, 2))
    features, truth = np.column_stack([np.exp(3 * plain[:, 0]), plain[:, 1]]), np.sin(2 * plain).sum(axis=1)
    learnt, model = learn(problem_of(features[:360], truth[:360] + 0.1 * random.normal(size=360)))
    assert rmse(model(features[360:]), truth[360:]) < 0.07
    assert [len(knots) > 0 for knots in learnt.kernel.terms[0].warp.knots] == [True, False]


def test_many_skewed_features_go_by_their_ranks(random):
    plain = random.normal(size=(700, 20))
    features, truth = np.exp(3 * plain), plain.sum(axis=1) / 20**0.5
    _, model = learn(problem_of(features[:200], truth[:200] + 0.3 * random.normal(size=200)))
    assert rmse(model(features[200:]), truth[200:]) < 0.37  # by their values, 0.40


def test_a_bending_trend_carries_on_beneath_fast_wiggles(random):
    years = np.arange(600) / 12
    truth = years + 0.02 * years**2 + 3 * np.sin(2 * np.pi * years)
    _, model = learn(problem_of(years[:540, None], truth[:540] + 0.2 * random.normal(size=540)), effort="normal")
    assert rmse(model(years[540:, None]), truth[540:]) < 0.5 * rmse(truth[539], truth[540:])


def test_a_linear_term_is_kept_for_dates_and_where_it_pays(random):
    features = random.uniform(-2, 2, size=(360, 2))
    waves = np.cos(5 * features[:, 0]) + 0.1 * random.normal(size=360)
    assert "linear" not in learn(problem_of(features, waves))[0].kernel.name
    assert "linear" in learn(problem_of(features, waves), trends=(1,))[0].kernel.name
    _, model = learn(problem_of(features, waves + 3 * features[:, 1]))
    assert model(np.array([[0.0, 10.0]])).item() == pytest.approx(31, abs=3)


def test_a_large_table_is_learnt_on_cells_and_polished(random):
    features = random.uniform(size=(4000, 2))
    truth = np.sin(3 * features[:, 0]) + 0.3 * np.sin(300 * features[:, 1])
    problem, fractions = problem_of(features[:3000], truth[:3000] + 0.1 * random.normal(size=3000)), []
    learnt, model = learn(problem, progress=lambda stage, fraction: fractions.append(fraction))
    assert rmse(model(features[3000:]), truth[3000:]) < 0.08  # without the fast wave, 0.21
    assert learnt.error < 0.25  # without the fast wave, 0.39
    assert fractions == sorted(fractions)
    assert 0.5 < fractions[-1] < 1


def test_a_wide_table_keeps_the_few_features_that_matter(random):
    features = random.normal(size=(600, 300))
    truth = 2 * features[:, 250] + np.square(features[:, 100])
    _, model = learn(problem_of(features[:360], truth[:360] + 0.2 * random.normal(size=360)))
    assert rmse(model(features[360:]), truth[360:]) < 0.5


def test_copies_of_rows_leave_the_fit_as_it_is(random):
    features = random.normal(size=(100, 2))
    problem = problem_of(features, features[:, 0] + random.normal(size=100))
    (_, once), (thrice, model) = learn(problem), learn(problem.take(np.tile(np.arange(100), 3)))
    assert rmse(model(features), once(features)) < 0.03
    assert thrice.freedom < 10


def test_what_a_group_shares_is_not_taken_for_signal(random):
    groups = np.arange(360) // 6
    features = random.normal(size=(60, 2))[groups] + 0.01 * random.normal(size=(360, 2))
    problem = problem_of(features, features[:, 0] + random.normal(size=60)[groups] + 0.05 * random.normal(size=360))
    new = random.normal(size=(500, 2))
    aware, unaware = (rmse(learn(problem, groups=given)[1](new), new[:, 0]) for given in (groups, None))
    assert aware < 0.4
    assert aware <= unaware


def test_light_rows_have_little_say(random):
    features = random.uniform(-2, 2, size=(360, 2))
    light = np.arange(360) % 2 == 0
    targets = np.where(
        light, 3 * np.sin(3 * features[:, 1]), np.sin(3 * features[:, 0]) + 0.1 * random.normal(size=360)
    )
    learnt, model = learn(replace(problem_of(features, targets), weights=np.where(light, 1e-1, 1e3)))
    new = random.uniform(-2, 2, size=(500, 2))
    assert rmse(model(new), np.sin(3 * new[:, 0])) < 0.06  # with equal weights, 1.1
    assert learnt.penalty > 0.1  # on the scale of the weights


def test_the_result_is_the_same_on_any_number_of_threads(random):
    features = random.normal(size=(360, 3))
    problem, found = problem_of(features, np.sin(features.sum(axis=1)) + 0.1 * random.normal(size=360)), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            learnt = learn_kernel(problem, (0, 0, 0), effort="fast", seed=3, progress=silent)
        found.append((learnt.penalty, learnt.freedom, [term.scales.tolist() for term in learnt.kernel.terms]))
    assert found[0] == found[1]


def awkward_problems():
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(40, 2)), random.normal(size=40)
    usual = problem_of(x, x[:, 0] + 0.1 * noise)
    return {
        "three rows": usual.take(np.arange(3)),
        "one row many times": usual.take(np.zeros(9, int)),
        "two rows many times": usual.take(np.arange(20) % 2),
        "constant target": problem_of(x, np.full(40, 7.0)),
        "one odd target": problem_of(x, np.eye(40)[0]),
        "constant features": problem_of(0 * x, noise),
        "one odd feature value": problem_of(np.eye(40)[:, :1], noise),
        "no noise": problem_of(x, x @ [2.0, -1.0]),
        "huge and tiny units": problem_of(x * [1e100, 1e-100], 1e90 * x[:, 0]),
        "far from the origin": problem_of(x + 1e9, usual.targets),
        "far, with no intercept": replace(problem_of(x + 1e3, usual.targets + 50), intercept=False),
        "a wild value": problem_of(np.vstack([x[1:], [1e12, 0]]), noise),
        "extreme weights": replace(usual, weights=10.0 ** random.uniform(-12, 12, 40)),
        "several targets": problem_of(x, np.column_stack([1e6 * x[:, 0], noise, np.ones(40)])),
        "three classes": problem_of(x, np.where(np.digitize(x[:, :1], [-1, 1]) == np.arange(3), 1.0, -1.0)),
    }


@pytest.mark.parametrize(("name", "problem"), awkward_problems().items(), ids=awkward_problems())
def test_awkward_tables_give_a_model_no_worse_than_the_mean(name, problem):
    learnt, model = learn(problem)
    assert 0 < learnt.least_penalty <= learnt.penalty < np.inf
    assert 0 <= learnt.freedom < np.inf
    fitted, plain = (
        np.average(np.square(problem.targets - guess), axis=0, weights=problem.weights)
        for guess in (model(problem.features), problem.offset)
    )
    assert (fitted <= plain * 1.001 + 1e-20).all()


def test_categories_alone_will_do(random):
    codes = random.integers(3, size=(360, 2)).astype(float)
    truth = np.where(codes[:, 0] == codes[:, 1], 1.0, 0.0)
    _, model = learn(problem_of(codes, truth + 0.3 * random.normal(size=360)), (3, 3))
    assert rmse(model(codes), truth) < 0.1
