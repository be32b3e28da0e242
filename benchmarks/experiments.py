"""Suggestions on Branin and Hartmann-6, beside random search and Optuna's samplers, from the same first rows."""

import numpy as np
import optuna

from ridgeserve.answers.suggest import suggest
from ridgeserve.settings.spec import Spec, SuggestOptions
from ridgeserve.tables import from_matrix
from ridgeserve.training import train

FIRST_ROWS, SUGGESTIONS, SEEDS = 10, 30, 10
DEPTHS = np.array([1, 1.2, 3, 3.2])
WIDTHS = np.array(
    [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14], [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]]
)
CENTERS = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


def branin(point: np.ndarray) -> float:
    a, b = 15 * point[0] - 5, 15 * point[1]
    return (b - 5.1 * (a / 2 / np.pi) ** 2 + 5 * a / np.pi - 6) ** 2 + 10 * (1 - 1 / 8 / np.pi) * np.cos(a) + 10


def hartmann(point: np.ndarray) -> float:
    return -DEPTHS @ np.exp(-(WIDTHS * (point - CENTERS) ** 2).sum(axis=1))


# Each on the unit cube, with its number of columns and its least value.
PROBLEMS = {"Branin": (branin, 2, 0.397887), "Hartmann-6": (hartmann, 6, -3.32237)}


def by_ridgeserve(function, X: np.ndarray, seed: int) -> float:
    options = SuggestOptions(goal="minimize", ranges={f"x{column}": [0, 1] for column in range(X.shape[1])})
    for _ in range(SUGGESTIONS):
        model = train(from_matrix(X).with_column("y", np.array([function(row) for row in X])), Spec())
        X = np.vstack([X, [*suggest(model, None, options).rows[0].values()]])
    return min(map(function, X))


def by_optuna(sampler):
    def search(function, X: np.ndarray, seed: int) -> float:
        study, names = optuna.create_study(sampler=sampler(seed=seed + SEEDS)), [f"x{at}" for at in range(X.shape[1])]
        for row in X:
            study.enqueue_trial(dict(zip(names, row, strict=True)))
        trials = FIRST_ROWS + SUGGESTIONS
        study.optimize(lambda trial: function(np.array([trial.suggest_float(name, 0, 1) for name in names])), trials)
        return study.best_value

    return search


def main() -> None:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    samplers = (optuna.samplers.RandomSampler, optuna.samplers.TPESampler, optuna.samplers.GPSampler)
    searches = {sampler.__name__: by_optuna(sampler) for sampler in samplers} | {"ridgeserve": by_ridgeserve}
    for name, search in searches.items():
        for problem, (function, width, least) in PROBLEMS.items():
            starts = (np.random.default_rng(seed).random((FIRST_ROWS, width)) for seed in range(SEEDS))
            regrets = [search(function, X, seed) - least for seed, X in enumerate(starts)]
            print(f"{name:15}{problem:12}median regret {np.median(regrets):.4f}, worst {max(regrets):.4f}", flush=True)


if __name__ == "__main__":
    main()
