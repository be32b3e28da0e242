"""How often the drift test raises its alarm, without a shift and with one. Every table is trained on afresh."""

from collections import defaultdict

import numpy as np

from ridgeserve.answers.drift import drift_of_tables
from ridgeserve.settings.spec import Spec
from ridgeserve.tables import Table, from_matrix
from ridgeserve.training import train

TABLES, TRIALS = 60, 3
TRAINING_ROWS = (100, 300)
SAMPLE_ROWS = (1, 5, 30, 500, 20_000)
COLUMNS = {"normal": 0, "skewed": 2, "count": 3, "unused": 5}


def draw(random: np.random.Generator, rows: int, correlation: float = 0.7) -> np.ndarray:
    first, second = random.normal(size=(2, rows))
    second = correlation * first + (1 - correlation**2) ** 0.5 * second
    others = [random.lognormal(size=rows), random.poisson(2, rows), random.random(rows) < 0.02, random.random(rows)]
    return np.column_stack([first, second, *others, random.zipf(1.5, rows) % 500, random.integers(4, size=rows)])


def table(X: np.ndarray) -> Table:
    return from_matrix(X, options=Spec(categorical=["x6", "x7"]))


def main() -> None:
    random = np.random.default_rng(0)
    for training_rows in TRAINING_ROWS:
        alarms = defaultdict(list)
        for _ in range(TABLES):
            X = draw(random, training_rows)
            y = np.sin(X[:, 0]) * X[:, 1] + np.log(X[:, 2]) + X[:, 3] / 2 + X[:, 7] + random.normal(0, 0.3, len(X))
            model = train(table(X).with_column("y", y), Spec(effort="fast"))
            half_deviations = np.diag(draw(random, 100_000).std(axis=0) / 2)
            for _ in range(TRIALS):
                samples = {f"no shift, {rows:,} rows": draw(random, rows) for rows in SAMPLE_ROWS}
                for name, column in COLUMNS.items():
                    samples[f"half a deviation in the {name} column"] = draw(random, 500) + half_deviations[column]
                samples["correlation 0.7 to 0"] = draw(random, 500, 0)
                for name, sample in samples.items():
                    alarms[name].append(drift_of_tables(model, [table(sample)], skip=False).drifted)
        for name, raised in alarms.items():
            print(f"{training_rows:5,} training rows; {name:40}{np.mean(raised):6.1%}", flush=True)


if __name__ == "__main__":
    main()
