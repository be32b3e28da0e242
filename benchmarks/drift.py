"""How often the drift test raises its alarm, without a shift and with one, and what live drift costs."""

import io
import json
import tempfile
import time
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
from werkzeug.test import EnvironBuilder

from ridgeserve.answers.drift import drift_of_tables
from ridgeserve.config import Config
from ridgeserve.operations.service import Service, traffic
from ridgeserve.settings.spec import Spec
from ridgeserve.tables import Table, from_matrix
from ridgeserve.training import train
from ridgeserve.web.app import app_for
from tests.services import in_process, ok

TURNS, REQUESTS, REQUESTS_A_SECOND = 800, 100, 4_000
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


def cost_of_watching() -> float:
    """The CPU time of one-row requests with their summaries, over that without. Leaving HTTP out overstates it."""
    with tempfile.TemporaryDirectory() as home:
        X, config, seconds = draw(np.random.default_rng(0), 1_000), Config(home=Path(home)), defaultdict(float)
        with in_process(config) as api:
            ok(api.post("/models/m/train", json={"X": X.tolist(), "y": X[:, 0].tolist(), "gamma": 0.1, "lambda": 1}))
        services = {"with": Service(config), "without": Service(config)}
        services["without"].traffic.note = lambda served, features: None
        apps, body = {name: app_for(each) for name, each in services.items()}, json.dumps({"X": X[:1].tolist()})
        environ = EnvironBuilder("/models/m/predict", method="POST", data=body).get_environ()
        # Short turns even out other load. Flushing here, and not by the clock, charges it to the right side.
        traffic.FLUSH_SECONDS = 3_600
        for turn, name in product(range(1, TURNS + 1), apps):
            started = time.process_time()
            for _ in range(REQUESTS):
                apps[name](environ | {"wsgi.input": io.BytesIO(body.encode())}, lambda *_: None)
            if turn * REQUESTS % REQUESTS_A_SECOND == 0:
                services[name].traffic.flush()
            seconds[name] += time.process_time() - started
        assert services["with"].traffic.drift(services["with"].models.get("m"), 0).rows == TURNS * REQUESTS
    return seconds["with"] / seconds["without"]


def main() -> None:
    print(f"One-row requests take {cost_of_watching():.3f} times the CPU time with live drift.", flush=True)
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
