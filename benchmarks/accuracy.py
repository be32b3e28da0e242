"""Accuracy with no settings, beside CatBoost's defaults on the same splits; with --timing, the time that it takes."""

import argparse
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import scale

from benchmarks.datasets import DATASETS, SEED, Dataset
from ridgeserve.answers.predict import predict
from ridgeserve.model.model import Model
from ridgeserve.settings.spec import parse_spec
from ridgeserve.tables import read_file
from ridgeserve.training import train

LEVEL = 0.9
FEW_SECONDS = 5.0
TIMED = {1_000: ("concrete", "power", "california_housing"), 10_000: ("protein", "california_housing", "bike_hourly")}


class Result(NamedTuple):
    """Errors are RMSEs or error rates, as means over the splits. `covered` counts the `rows` inside their interval."""

    dataset: Dataset
    ours: float
    peer: float
    reported: float
    seconds: float
    covered: int
    rows: int

    @property
    def ratio(self) -> float:
        return self.ours / self.peer if self.peer else np.nan

    def __str__(self) -> str:
        honesty = f"{self.reported / self.ours:10.2f}" if self.ours else f"{'':10}"
        coverage = f"{self.covered / self.rows:10.1%}" if self.rows else ""
        figures = f"{self.ours:11.4g}{self.peer:11.4g}{self.ratio:7.3f}{self.seconds:9.1f}"
        return f"{self.dataset.name:20}{figures}{honesty}{coverage}"


def fit(frame: pd.DataFrame, **settings: str) -> tuple[Model, float]:
    """The model for the last column, and the seconds from the file's bytes to it."""
    data, started = frame.to_csv(index=False).encode(), time.perf_counter()
    model = train(read_file(data), parse_spec({"target": frame.columns[-1], **settings}))
    return model, time.perf_counter() - started


def error(dataset: Dataset, predicted: np.ndarray, test: pd.DataFrame) -> float:
    truth = test.iloc[:, -1].to_numpy()
    return float(np.mean(predicted != truth) if dataset.classifies else np.sqrt(np.mean((predicted - truth) ** 2)))


def peer_error(dataset: Dataset, training: pd.DataFrame, test: pd.DataFrame) -> float:
    """CatBoost's, with text columns declared as categories. For a forecast, that of repeating the last value."""
    if dataset.suite == "forecast":
        return error(dataset, training.iloc[-1, -1], test)
    texts = list(training.iloc[:, :-1].select_dtypes(exclude="number"))
    known, asked = (frame.iloc[:, :-1].fillna(dict.fromkeys(texts, "missing")) for frame in (training, test))
    kind = CatBoostClassifier if dataset.classifies else CatBoostRegressor
    model = kind(cat_features=texts, verbose=False, allow_writing_files=False).fit(known, training.iloc[:, -1])
    return error(dataset, model.predict(asked).ravel(), test)


def measure(dataset: Dataset, folder: Path, effort: str | None) -> Result:
    figures, covered, rows = [], 0, 0
    for training, test in dataset.splits(folder):
        # Classes coded as numbers mean regression unless `task` says otherwise.
        settings = {"task": "classification"} if dataset.classifies else {}
        model, seconds = fit(training, **settings, **({"effort": effort} if effort else {}))
        asked = read_file(test.iloc[:, :-1].to_csv(index=False).encode())
        answer = predict(model, asked, interval=None if dataset.classifies else LEVEL)
        ours = error(dataset, np.array(answer.predictions), test)
        figures.append((ours, peer_error(dataset, training, test), model.info.metrics.error, seconds))
        if not dataset.classifies:
            covered += int(test.iloc[:, -1].between(answer.lower, answer.upper).sum())
            rows += len(test)
    return Result(dataset, *np.mean(figures, axis=0), covered, rows)


def verdicts(results: list[Result]) -> list[tuple[bool, str]]:
    """On the targets whose tables have all been run."""

    def whole(*suites: str) -> list[Result]:
        found = [result for result in results if result.dataset.suite in suites]
        return found if len(found) == sum(dataset.suite in suites for dataset in DATASETS) else []

    found = []
    if ratios := [result.ratio for result in whole("published")]:
        wins = sum(ratio < 1 for ratio in ratios)
        found.append((wins >= 6, f"published splits: better than CatBoost on {wins} of {len(ratios)} (at least 6)"))
        found.append((max(ratios) <= 1.05, f"published splits: worst ratio {max(ratios):.3f} (at most 1.05)"))
    if ratios := [result.ratio for result in whole("mixed")]:
        mean = np.exp(np.log(ratios).mean())
        found.append((mean <= 0.95, f"mixed tables: geometric mean of the ratios {mean:.3f} (at most 0.95)"))
    if gaps := [100 * (result.ours - result.peer) for result in whole("classification")]:
        found.append((max(gaps) <= 1, f"classification: worst gap to CatBoost {max(gaps):+.2f} points (at most +1)"))
    for result in whole("forecast"):
        found.append((result.ratio < 1, f"forecast: {result.ratio:.2f} of the last value's RMSE (below 1)"))
    if pooled := whole("published", "mixed"):
        coverage = sum(result.covered for result in pooled) / sum(result.rows for result in pooled)
        found.append((0.88 <= coverage <= 0.93, f"90% intervals cover {coverage:.1%} of all test rows (88–93%)"))
        gap = np.median([abs(result.reported / result.ours - 1) for result in pooled])
        found.append((gap <= 0.15, f"reported RMSE is {gap:.1%} off the test RMSE on the median table (at most 15%)"))
    return found


def accuracy(folder: Path, names: list[str], effort: str | None) -> list[tuple[bool, str]]:
    print(f"{'table':20}{'ours':>11}{'CatBoost':>11}{'ratio':>7}{'seconds':>9}{'reported':>10}{'coverage':>10}")
    known, results = {dataset.name: dataset for dataset in DATASETS}, []
    for name in names or known:
        results.append(measure(known.get(name, Dataset(name, "other")), folder, effort))
        print(results[-1], flush=True)
    print("`reported` is the model's own error over the test error. A forecast's peer repeats the last value.")
    return verdicts(results)


def timing(folder: Path) -> list[tuple[bool, str]]:
    print(f"{'table':20}{'rows':>8}{'seconds':>9}{'scikit-learn':>14}{'ratio':>7}")
    found = []
    for rows, names in TIMED.items():
        pairs = []
        for name in names:
            frame = Dataset(name, "other").read(folder).sample(rows, random_state=SEED)
            numbers = scale(frame.iloc[:, :-1].select_dtypes("number").fillna(0).to_numpy(float))
            started = time.perf_counter()
            KernelRidge(kernel="rbf").fit(numbers, frame.iloc[:, -1].to_numpy(float))
            plain, seconds = time.perf_counter() - started, fit(frame)[1]
            pairs.append((seconds, seconds / plain))
            print(f"{name:20}{rows:8}{seconds:9.1f}{plain:14.2f}{seconds / plain:7.1f}", flush=True)
        seconds, ratio = np.max(pairs, axis=0)
        if rows == min(TIMED):
            found.append((seconds <= FEW_SECONDS, f"{rows:,} rows: {seconds:.1f} s at worst (at most {FEW_SECONDS:g})"))
        else:
            found.append((ratio <= 10, f"{rows:,} rows: {ratio:.1f} plain fits at worst (at most 10)"))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds NAME.csv or NAME.csv.gz, each with its target last")
    parser.add_argument("names", nargs="*", help="tables to run, by default the standard ones")
    parser.add_argument("--effort", choices=("fast", "normal", "best"))
    parser.add_argument("--timing", action="store_true", help="time training against plain scikit-learn fits")
    given = parser.parse_args()
    found = timing(given.folder) if given.timing else accuracy(given.folder, given.names, given.effort)
    for met, text in found:
        print(f"{'met' if met else 'MISSED':8}{text}")
    sys.exit(not all(met for met, _ in found))


if __name__ == "__main__":
    main()
