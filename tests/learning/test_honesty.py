"""The error that a tuned model reports, against its error on rows that it never saw."""

import numpy as np
import pandas as pd
import pytest

from ridgeserve.answers.predict import predict
from ridgeserve.settings.spec import parse_spec
from ridgeserve.tables import read_file
from ridgeserve.training import train


def table(values):
    return read_file(pd.DataFrame(values).add_prefix("c").to_csv(index=False).encode())


def test_the_reported_error_does_not_flatter_where_there_is_much_to_overfit():
    reported, uncorrected, true = [], [], []
    for seed in range(3):
        random = np.random.default_rng(seed)
        features = random.normal(size=(2090, 25))
        targets = np.sin(2 * features[:, 0]) + random.normal(size=2090)
        model = train(table(np.column_stack([features, targets])[:90]), parse_spec({"effort": "fast"}))
        reported.append(model.info.metrics.rmse)
        uncorrected.append(model.info.metrics.rmse / model.info.metrics.optimism)
        true.append(np.sqrt(np.mean(np.square(predict(model, table(features[90:])).predictions - targets[90:]))))
    assert np.mean(uncorrected) < 0.85 * np.mean(true)
    assert 0.9 < np.mean(reported) / np.mean(true) < 1.1


def test_classes_that_can_be_parted_get_a_margin_and_an_error_rate_near_zero():
    classes = np.arange(500) % 2
    features = np.random.default_rng(0).normal(size=(500, 3)) + 6 * classes[:, None] * [1, 0, 0]
    model = train(table(np.column_stack([features, classes])[:150]), parse_spec({"task": "classification"}))
    assert np.mean(np.array(predict(model, table(features[150:])).predictions) != classes[150:]) < 0.01
    assert model.info.metrics.error_rate < 0.02


@pytest.mark.parametrize("rows", [3, 4, 5, 8])
def test_a_few_rows_report_an_error_on_the_scale_of_the_target(rows):
    random = np.random.default_rng(rows)
    features = random.normal(size=(304, 2))
    targets = 2 * features[:, 0] + 1 + 0.2 * random.normal(size=304)
    model = train(table(np.column_stack([features, targets])[:rows]), parse_spec({}))
    assert 0 < model.info.metrics.rmse < 3 * targets[:rows].std()


def test_copies_of_rows_neither_flatter_the_error_nor_pass_for_a_leak():
    random = np.random.default_rng(0)
    features = random.normal(size=(100, 3))
    rows = np.column_stack([features, np.sin(2 * features[:, 0]) + 0.5 * random.normal(size=100)])
    model = train(table(np.tile(rows, (4, 1))), parse_spec({"target": "c3", "effort": "fast"}))
    assert 0.42 < model.info.metrics.rmse < 0.65
    assert [note.code for note in model.info.notes] == ["duplicate_rows"]


def test_only_the_best_effort_tries_other_penalties_on_a_large_table(monkeypatch):
    monkeypatch.setattr("ridgeserve.numerics.solvers.ridge.MOST_ROWS_FOR_GRID", 50)
    random = np.random.default_rng(0)
    features = random.normal(size=(120, 2))
    rows = table(np.column_stack([features, np.sin(2 * features[:, 0]) + 0.3 * random.normal(size=120)]))
    normal, best = (train(rows, parse_spec({"effort": effort})).info.cv for effort in ("normal", "best"))
    assert len(normal.candidates) == 1 < len(best.candidates)
    assert normal.best.mse < 1.05 * best.best.mse
