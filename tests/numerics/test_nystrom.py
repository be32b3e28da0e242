import numpy as np
import pytest

from ridgeserve.numerics.folds import forward, holdout, kfold
from ridgeserve.numerics.kernels.kernel import Kernel, named_term
from ridgeserve.numerics.problem import NoSolutionError, Problem
from ridgeserve.numerics.solvers.centers import Centers
from ridgeserve.numerics.solvers.nystrom import Nystrom, direct
from ridgeserve.numerics.solvers.nystrom.choosing import LEAST_ROWS_A_CENTER_TO_AIM, choose_centers
from tests.reference import kernel_matrix, ridge_predictions

LEVELS = (0, 0, 3)
TERMS = {
    "rbf": (named_term("rbf", gamma=0.5),),
    "flat rbf": (named_term("rbf", gamma=0.003),),
    "laplacian": (named_term("laplacian", gamma=0.3),),
    "low rank": (named_term("polynomial", degree=2),),
    "sum": (named_term("matern", gamma=0.01), named_term("linear", weight=5.0)),
}
RBF = Kernel(TERMS["rbf"], LEVELS)


def draw(rows, intercept=True, seed=0):
    random = np.random.default_rng(seed)
    features = np.column_stack([random.normal(size=(rows, 2)), random.integers(3, size=rows)])
    targets = np.column_stack([np.sin(features.sum(axis=1)), 50 + features[:, 0] ** 2])
    return Problem(features, targets + random.normal(0, 0.1, (rows, 2)), random.uniform(0.5, 2, rows), intercept)


def within_span(problem, kernel, centers, penalty, rows):
    """The same minimum by least squares on the stacked system, with no normal equations."""
    values, vectors = np.linalg.eigh(kernel_matrix(kernel, centers, centers))
    whiten = vectors[:, values > 1e-12] / np.sqrt(values[values > 1e-12])

    def design(features):
        constant = np.ones((len(features), int(problem.intercept)))
        return np.hstack([kernel_matrix(kernel, features, centers) @ whiten, constant])

    roots, width = np.sqrt(problem.weights)[:, None], whiten.shape[1]
    stacked = np.vstack([roots * design(problem.features), penalty**0.5 * np.eye(width, width + problem.intercept)])
    return design(rows) @ np.linalg.lstsq(stacked, np.vstack([roots * problem.targets, np.zeros((width, 2))]))[0]


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("name", TERMS)
def test_with_every_row_a_centre_it_is_exact_ridge(name, intercept):
    problem, kernel, rows = draw(150, intercept), Kernel(TERMS[name], LEVELS), draw(20, seed=1).features
    fit = Nystrom(150, seed=0).fit(problem, kernel, 0.01)
    np.testing.assert_allclose(fit.expansion(rows), ridge_predictions(problem, kernel, 0.01, rows), rtol=0, atol=1e-6)


@pytest.mark.parametrize("penalty", [1e-5, 1.0])
@pytest.mark.parametrize("name", TERMS)
def test_it_finds_the_minimum_within_the_span_of_its_centres(name, penalty):
    problem, kernel, rows = draw(3000), Kernel(TERMS[name], LEVELS), draw(20, seed=1).features
    # What few centres span under a flat kernel depends on where rounding cuts their rank.
    fit = Nystrom(150 if name == "flat rbf" else 40, seed=0).fit(problem, kernel, penalty)
    np.testing.assert_array_equal(fit.expansion.points, problem.features[fit.rows])
    expected = within_span(problem, kernel, fit.expansion.points, penalty, rows)
    np.testing.assert_allclose(fit.expansion(rows), expected, rtol=0, atol=1e-3 if name == "flat rbf" else 1e-6)


@pytest.mark.parametrize("count", [2, direct.MOST_CHOLESKY_FACTORS + 1])
@pytest.mark.parametrize(
    "folds",
    [kfold(np.arange(300), 4, 0), holdout(np.arange(300), 0.2, 0), forward(np.arange(300.0), 3)],
    ids=["kfold", "holdout", "forward"],
)
def test_folds_equal_refits_on_their_own_rows_and_leave_the_fit_after_them_alone(folds, count):
    problem, solver, penalties = draw(300), Nystrom(30, seed=0), np.geomspace(0.01, 10, count)
    for fold, trial in zip(folds, solver.validate(problem, RBF, penalties, folds), strict=True):
        known = problem.take(fold.train)
        centers = Nystrom(30, seed=0).fit(known, RBF, 0.1).expansion.points
        expected = within_span(known, RBF, centers, penalties[-1], problem.features)
        np.testing.assert_allclose(trial.predicted[-1], expected[fold.test], atol=1e-8)
        np.testing.assert_allclose(trial.fitted[-1], expected[fold.train], atol=1e-8)
    after, alone = (each.fit(problem, RBF, 0.1).expansion(problem.features) for each in (solver, Nystrom(30, seed=0)))
    np.testing.assert_allclose(after, alone, atol=1e-10)


@pytest.mark.parametrize(("centers", "from_held_out_rows"), [(100, False), (270, True)])
def test_a_fit_extends_a_fold_to_all_rows_unless_that_had_too_few_for_the_centres(centers, from_held_out_rows):
    problem, kernel, folds = draw(300), Kernel(TERMS["laplacian"], LEVELS), holdout(np.arange(300), 0.2, 0)
    solver = Nystrom(centers, seed=0, extends_fold=True)
    list(solver.validate(problem, kernel, np.array([1.0]), folds))
    fit = solver.fit(problem, kernel, 0.1)
    assert (len(fit.rows), np.isin(fit.rows, folds[0].test).any()) == (centers, from_held_out_rows)
    expected = within_span(problem, kernel, fit.expansion.points, 0.1, problem.features)
    np.testing.assert_allclose(fit.expansion(problem.features), expected, atol=1e-8)


def test_the_held_out_error_of_a_sharp_kernel_and_a_small_penalty_is_that_of_new_rows():
    random, kernel = np.random.default_rng(0), Kernel((named_term("laplacian", gamma=1.0),), (0,) * 6)
    features = random.normal(size=(5_000, 6))
    table = Problem(features, np.sin(features[:, :1]) + random.normal(size=(5_000, 1)), np.ones(5_000), True)
    known, new, solver = table.take(slice(2_000)), table.take(slice(2_000, None)), Nystrom(400, seed=0)
    (trial,) = solver.validate(known, kernel, np.array([1e-4]), holdout(np.arange(2_000), 0.2, 0))
    held_out = np.mean((trial.predicted[0] - known.targets[trial.fold.test]) ** 2)
    on_new_rows = np.mean((solver.fit(known, kernel, 1e-4).expansion(new.features) - new.targets) ** 2)
    assert held_out == pytest.approx(on_new_rows, rel=0.2)


@pytest.mark.parametrize("intercept", [True, False])
def test_leave_one_out_equals_refits(intercept):
    problem, solver = draw(100, intercept), Nystrom(20, seed=0)
    (trial,) = solver.validate(problem, RBF, np.array([0.0, 0.3]), None)
    centers = solver.fit(problem, RBF, 0.3).expansion.points
    for row in (0, 41, 99):
        others = problem.take(np.delete(np.arange(100), row))
        for penalty, predicted in zip((0.0, 0.3), trial.predicted, strict=True):
            expected = within_span(others, RBF, centers, penalty, problem.features[[row]])
            np.testing.assert_allclose(predicted[[row]], expected, atol=1e-7)


def test_a_grid_and_the_final_fit_sum_each_row_once(monkeypatch):
    summed, block_sums = [], direct.block_sums

    def counting(basis, block, chosen):
        summed.append(chosen.sum())
        return block_sums(basis, block, chosen)

    monkeypatch.setattr(direct, "block_sums", counting)
    problem, solver, folds = draw(1000), Nystrom(20, seed=0, extends_fold=True), holdout(np.arange(1000), 0.2, 0)
    for penalties in (np.geomspace(1e-3, 1, 9), np.array([10.0])):
        list(solver.validate(problem, RBF, penalties, folds))
    solver.fit(problem, RBF, 0.1)
    assert sum(summed) == 1000


@pytest.mark.parametrize("count", [25, 10], ids=["blind", "aimed"])
def test_a_weight_of_two_equals_a_doubled_row(count):
    problem = draw(600)
    weighted = Problem(problem.features, problem.targets, np.where(np.arange(600) < 50, 2.0, 1.0), True)
    rows = np.append(np.arange(600), np.arange(50))
    doubled = Problem(problem.features[rows], problem.targets[rows], np.ones(650), True)
    first, second = (
        Nystrom(count, seed=3).fit(each, RBF, 0.1).expansion(problem.features) for each in (weighted, doubled)
    )
    np.testing.assert_allclose(first, second, atol=1e-9)


def test_centres_reach_a_small_distant_cluster_that_a_plain_draw_would_often_miss():
    features = np.random.default_rng(0).normal(0, 0.1, (400, 1))
    features[:4] += 30
    problem, kernel = Problem(features, features, np.ones(400), True), Kernel((named_term("rbf"),), (0,))
    assert all(choose_centers(problem, kernel, 50, seed).min() < 4 for seed in range(20))


def test_on_a_long_table_centres_gather_where_the_target_has_detail():
    features = np.random.default_rng(0).uniform(0, 10, (5_000, 2))
    in_corner, kernel = (features < 3).all(axis=1), Kernel((named_term("rbf", gamma=2.0),), (0, 0))
    problem = Problem(features, (in_corner * np.sin(2 * features.sum(axis=1)))[:, None], np.ones(5_000), True)
    assert in_corner[choose_centers(problem, kernel, 100, seed=0)].mean() > 2 * in_corner.mean()


def test_centres_that_have_seen_targets_do_not_flatter_leave_one_out():
    random, ratios = np.random.default_rng(0), []
    kernel = Kernel((named_term("rbf", gamma=0.5),), (0,) * 5)
    for seed in range(10):
        noise = Problem(random.normal(size=(2_000, 5)), random.normal(size=(2_000, 1)), np.ones(2_000), True)
        solver = Nystrom(2_000 // LEAST_ROWS_A_CENTER_TO_AIM, seed)
        (trial,) = solver.validate(noise, kernel, np.array([1e-3]), None)
        on_new_rows = np.mean(solver.fit(noise, kernel, 1e-3).expansion(random.normal(size=(2_000, 5))) ** 2)
        ratios.append(np.mean((trial.predicted[0] - noise.targets) ** 2) / (noise.targets.var() + on_new_rows))
    assert 0.995 < np.mean(ratios) < 1.03


def test_a_well_conditioned_kernel_is_hardly_whitened():
    centers = Centers.factored(Kernel(TERMS["laplacian"], LEVELS), draw(200).features, np.arange(200))
    basis, _ = direct.CenterBasis.of(centers)
    assert len(basis.lead) < 10 < len(basis) == 200


@pytest.mark.parametrize(
    "term",
    [named_term("rbf"), named_term("rbf", gamma=1e-30), named_term("polynomial", degree=1), named_term("cosine")],
)
@pytest.mark.parametrize("scale", [0.0, 1e150])
def test_aiming_survives_flat_kernels_and_targets_of_any_size(term, scale):
    features = np.random.default_rng(0).normal(size=(600, 1))
    problem = Problem(features, scale * features, np.ones(600), True)
    assert len(set(choose_centers(problem, Kernel((term,), (0,)), 10, seed=0))) == 10


def test_a_kernel_of_zeros_leaves_the_mean():
    problem = Problem(np.zeros((30, 1)), np.arange(30.0)[:, None], np.ones(30), True)
    fit = Nystrom(5, seed=0).fit(problem, Kernel((named_term("cosine"),), (0,)), 0.0)
    assert fit.expansion(np.ones((1, 1))) == pytest.approx(14.5)


@pytest.mark.parametrize(("rows", "huge"), [(100, [7]), (400, slice(None, None, 9))])
def test_an_overflow_is_an_error(rows, huge):
    problem = draw(rows)
    problem.features[huge, 0] = 1e200
    with pytest.raises(NoSolutionError, match="overflows"):
        Nystrom(5, seed=0).fit(problem, Kernel(TERMS["low rank"], LEVELS), 1.0)
