"""Large tables: accuracy beside CatBoost's defaults, growth to a million rows, and scikit-learn's Nystroem."""

import argparse
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.datasets import SEED, Dataset, Split
from ridgeserve.answers.predict import predict
from ridgeserve.settings.spec import parse_spec
from ridgeserve.tables import Table, from_matrix, read_file
from ridgeserve.training import train

CENTERS, GAMMA, PENALTY = 2_000, 0.05, 0.1
FIXED = {"kernel": "rbf", "gamma": GAMMA, "lambda": PENALTY, "centers": CENTERS}
TEST_ROWS = 20_000

Verdicts = list[tuple[bool, str]]


class Run(NamedTuple):
    rmse: float
    seconds: float
    gigabytes: float


def synthetic(rows: int, seed: int = SEED) -> tuple[np.ndarray, np.ndarray]:
    """Ten normal features, and a smooth target with noise of deviation 0.1."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 10))
    return X, np.sin(X[:, 0] + X[:, 1]) + X[:, 2] * X[:, 3] / 2 + np.tanh(X[:, 4:].sum(axis=1) / 3) + random.normal(
        0, 0.1, rows
    )


def synthetic_table(rows: int) -> Table:
    X, y = synthetic(rows)
    return from_matrix(X).with_column("y", y)


def ours_on_synthetic(rows: int) -> tuple[np.ndarray, float]:
    table, (X, y), started = synthetic_table(rows), synthetic(TEST_ROWS, SEED + 1), time.perf_counter()
    model = train(table, parse_spec({"target": "y", **FIXED}))
    seconds = time.perf_counter() - started
    return predict(model, from_matrix(X)).predictions - y, seconds


def sklearn_on_synthetic(rows: int) -> tuple[np.ndarray, float]:
    from sklearn.kernel_approximation import Nystroem
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline

    known, (X, y), started = synthetic(rows), synthetic(TEST_ROWS, SEED + 1), time.perf_counter()
    model = make_pipeline(Nystroem(gamma=GAMMA, n_components=CENTERS, random_state=SEED), Ridge(PENALTY)).fit(*known)
    seconds = time.perf_counter() - started
    return model.predict(X) - y, seconds


def split(folder: Path, name: str) -> Split:
    return Dataset(name, "published" if name == "protein" else "other").splits(folder)[0]


def ours_on_table(folder: Path, name: str) -> tuple[np.ndarray, float]:
    training, test = split(folder, name)
    data, started = training.to_csv(index=False).encode(), time.perf_counter()
    model = train(read_file(data), parse_spec({}))
    seconds = time.perf_counter() - started
    terms = model.expansion.kernel.name
    print(f"  ({model.info.points:,} centres, kernel {terms}, own estimate {model.info.metrics.error_text})")
    asked = read_file(test.iloc[:, :-1].to_csv(index=False).encode())
    return predict(model, asked).predictions - test.iloc[:, -1].to_numpy(), seconds


def catboost_on_table(folder: Path, name: str) -> tuple[np.ndarray, float]:
    from catboost import CatBoostRegressor

    (training, test), started = split(folder, name), time.perf_counter()
    texts = list(training.select_dtypes(exclude="number"))
    model = CatBoostRegressor(cat_features=texts, verbose=False, allow_writing_files=False)
    model.fit(training.iloc[:, :-1], training.iloc[:, -1])
    seconds = time.perf_counter() - started
    return model.predict(test.iloc[:, :-1]) - test.iloc[:, -1].to_numpy(), seconds


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def _with_peak(fit: Callable[..., tuple[np.ndarray, float]], *arguments: Any) -> Run:
    errors, seconds = fit(*arguments)
    return Run(float(np.sqrt(np.mean(errors**2))), seconds, peak_gigabytes())


def measure(label: str, fit: Callable[..., tuple[np.ndarray, float]], *arguments: Any) -> Run:
    """In a process of its own, whose peak memory is then this fit's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        run = pool.submit(_with_peak, fit, *arguments).result()
    print(f"{label:34}{run.rmse:10.4f}{run.seconds:10.1f}{run.gigabytes:8.2f}", flush=True)
    return run


def beside_catboost(name: str, most_ratio: float, most_minutes: int, folder: Path) -> Verdicts:
    ours = measure(f"{name}, no settings", ours_on_table, folder, name)
    ratio = ours.rmse / measure(f"{name}, CatBoost", catboost_on_table, folder, name).rmse
    return [
        (ratio <= most_ratio, f"{name}: {ratio:.3f} of CatBoost's RMSE (at most {most_ratio})"),
        (ours.seconds < 60 * most_minutes, f"{name}: {ours.seconds / 60:.1f} minutes (under {most_minutes})"),
        (ours.gigabytes < 6, f"{name}: {ours.gigabytes:.1f} GB (under 6)"),
    ]


def million(_: Path) -> Verdicts:
    small, large = (measure(f"{rows:,} rows", ours_on_synthetic, rows) for rows in (100_000, 1_000_000))
    growth = large.seconds / small.seconds
    return [
        (large.gigabytes < 2, f"a million rows: {large.gigabytes:.2f} GB (under 2)"),
        (growth <= 12, f"a million rows: {growth:.1f} times the time of 100,000 (at most 12)"),
    ]


def beside_sklearn(_: Path) -> Verdicts:
    ours = measure("200,000 rows", ours_on_synthetic, 200_000)
    peer = measure("200,000 rows, Nystroem + Ridge", sklearn_on_synthetic, 200_000)
    error, seconds, memory = np.divide(ours, peer)
    return [
        (1 / seconds >= 1.5, f"200,000 rows: {1 / seconds:.2f} times as fast as scikit-learn (at least 1.5)"),
        (error <= 1, f"200,000 rows: {error:.3f} of its RMSE (at most 1)"),
        (memory <= 0.25, f"200,000 rows: {memory:.2f} of its memory (at most 0.25)"),
    ]


PARTS: dict[str, Callable[[Path], Verdicts]] = {
    "protein": partial(beside_catboost, "protein", 0.95, 5),
    "flights": partial(beside_catboost, "flights", 1.05, 10),
    "million": million,
    "sklearn": beside_sklearn,
}


def conclude(verdicts: Verdicts) -> None:
    for met, text in verdicts:
        print("met   " if met else "MISSED", text)
    sys.exit(not all(met for met, _ in verdicts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds protein.csv.gz, protein.splits.json and flights.csv.gz")
    parser.add_argument("part", nargs="?", choices=PARTS, help="by default all of them")
    arguments = parser.parse_args()
    print(f"{'':34}{'test RMSE':>10}{'seconds':>10}{'GB':>8}", flush=True)
    names = [arguments.part] if arguments.part else PARTS
    conclude([verdict for name in names for verdict in PARTS[name](arguments.folder)])


if __name__ == "__main__":
    main()
