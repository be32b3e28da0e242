"""The SVM against scikit-learn's SVC on spambase, and linear ridge against its Ridge on a million rows."""

import argparse
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.svm import SVC

from ridgeserve.numerics.kernels.kernel import Kernel, named_term
from ridgeserve.numerics.problem import Problem
from ridgeserve.numerics.solvers.piecewise_linear import SupportVectors
from ridgeserve.numerics.solvers.primal import PrimalRidge

REPEATS = 3


class Race(NamedTuple):
    """`most` is the target for our time over the peer's, and `difference` the largest between their answers."""

    name: str
    ours: float
    peer: float
    most: float
    difference: float


def best_times(*contenders: Callable[[], object]) -> list[float]:
    """They take turns, so that a busy moment slows them alike."""
    times = np.empty((REPEATS, len(contenders)))
    for repeat, index in np.ndindex(times.shape):
        started = time.perf_counter()
        contenders[index]()
        times[repeat, index] = time.perf_counter() - started
    return times.min(axis=0).tolist()


def svm_races(folder: Path, penalty: float) -> list[Race]:
    table = np.loadtxt(folder / "spambase.csv", delimiter=",", skiprows=1)
    features, labels = (table[:, :-1] - table[:, :-1].mean(axis=0)) / table[:, :-1].std(axis=0), 2 * table[:, -1] - 1
    gamma = 1 / features.shape[1]
    problem = Problem(features, labels[:, None], np.ones(len(labels)), intercept=True)
    kernel, peer = Kernel((named_term("rbf", gamma),), (0,) * features.shape[1]), SVC(C=1 / penalty, gamma=gamma)
    fits = []
    fitting = best_times(
        lambda: fits.append(SupportVectors().fit(problem, kernel, penalty)), lambda: peer.fit(features, labels)
    )
    model = fits[0].expansion
    predicting = best_times(lambda: model(features), lambda: peer.decision_function(features))
    difference = np.abs(model(features)[:, 0] - peer.decision_function(features)).max()
    return [
        Race(f"svm fit, λ = {penalty:g}", *fitting, 1.2, difference),
        Race(f"svm predict {len(features):,} rows", *predicting, 1 / 3, difference),
    ]


def linear_race(rows: int = 1_000_000, columns: int = 20) -> Race:
    rng = np.random.default_rng(0)
    features = rng.normal(size=(rows, columns))
    targets = features @ rng.normal(size=columns) + rng.normal(size=rows)
    problem = Problem(features, targets[:, None], np.ones(rows), intercept=True)
    kernel, peer, fits = Kernel((named_term("linear"),), (0,) * columns), Ridge(1.0, solver="svd"), []
    times = best_times(
        lambda: fits.append(PrimalRidge().fit(problem, kernel, 1.0)), lambda: peer.fit(features, targets)
    )
    difference = np.abs(fits[0].expansion.alpha[:, 0] - peer.coef_).max()
    return Race(f"linear ridge, {rows:,} × {columns}", *times, 1.0, difference)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds spambase.csv")
    folder = parser.parse_args().folder
    races = [*svm_races(folder, 1.0), *svm_races(folder, 0.1), linear_race()]
    print(f"{'':30}ours, s  peer, s  ratio  target  difference")
    for name, ours, peer, most, difference in races:
        print(f"{name:30}{ours:7.3f}{peer:9.3f}{ours / peer:7.2f}{most:8.2f}{difference:12.1e}")
    sys.exit(any(race.ours > race.most * race.peer for race in races))


if __name__ == "__main__":
    main()
