"""Rows as they really arrive: in other shapes, with faults, or too many to hold at once."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from ridgeserve.answers import pooling, predict
from ridgeserve.operations import payloads
from ridgeserve.web import requests
from tests.services import WORKER_CLASS, ok, refused

EXACT = {"kernel": "linear", "lambda": 0}
RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(RANDOM.integers(0, 30, (300, 2)), columns=["a", "b"]).assign(y=lambda rows: 2 * rows.a + rows.b)


@pytest.fixture
def line(api):
    ok(api.post("/models/m/train", params=EXACT, content=FRAME.to_json()))
    return api


@pytest.fixture
def small_parts(monkeypatch):
    if WORKER_CLASS:
        pytest.skip("The smaller limits do not reach a server in another process.")
    monkeypatch.setattr(predict, "BLOCK_OUTPUTS", 70)
    monkeypatch.setattr(pooling, "RANKED_ROWS", 40)
    monkeypatch.setattr(pooling, "_SAMPLE_STEP", 4)
    monkeypatch.setattr(payloads, "PIECE_BYTES", 1000)
    monkeypatch.setattr(requests, "SMALL_BYTES", 0)
    monkeypatch.setattr(requests, "HELD_BYTES", 0)


def test_pandas_json_is_a_body(line):
    for orient in "columns", "split", "table":
        reply = ok(line.post("/models/m/predict", content=FRAME[::-1].to_json(orient=orient)))
        assert reply["predictions"] == pytest.approx(FRAME.y[::-1].tolist(), abs=1e-9)


def test_options_may_stand_in_a_lone_record_unless_they_are_columns(line):
    reply = ok(line.post("/models/m/predict", json={"a": 1, "b": 2, "id": 7, "interval": 0.9, "keep": ["id"]}))
    assert (reply["lower"], reply["keep"]) == (pytest.approx([4]), {"id": [7]})
    ok(line.post("/models/n/train", params=EXACT, content=FRAME.rename(columns={"b": "interval"}).to_csv(index=False)))
    reply = ok(line.post("/models/n/predict", json={"a": 1, "interval": 0.5}))
    assert (reply["predictions"], "lower" in reply) == (pytest.approx([2.5]), False)


def test_an_unknown_export_format_is_refused(line):
    refused(line.get("/models/m/export?format=nonsense"), 422, "`format`")
    assert ok(line.get("/models/m/export?format=json")) == ok(line.get("/models/m/export"))


@pytest.mark.parametrize(
    "body",
    [
        "a,b\n1,2\n,\n3,4\n",
        "a,b\n1,2\n\n3,4\n",
        "a,b\n1,2\n5,6,7\n3,4\n",
        '{"a": 1, "b": 2}\n{"a": 5, "b\n{"a": 3, "b": 4}\n',
        '{"rows": [{"a": 1, "b": 2}, null, {"a": 3, "b": 4}]}',
        '{"X": [[1, 2], [5], [3, 4]]}',
        '{"X": [[1, 2], [5, [6]], [3, 4]]}',
        '[{"a": 1, "b": 2}, {"a": -Infinity, "b": 1}, {"a": 3, "b": 4}]',
    ],
)
def test_with_skip_results_line_up_with_rows(line, body):
    reply = ok(line.post("/models/m/predict?on_error=skip", content=body))
    assert reply["predictions"] == pytest.approx([4, None, 10])
    assert [(note["code"], note["rows"]) for note in reply["notes"]] == [("rows_skipped", [1])]


def test_evaluate_tells_why_it_skips_a_row(line):
    reply = ok(line.post("/models/m/evaluate?on_error=skip", content="a,b,y\n1,2,4\n1,2,3,4\n3,4,10\n"))
    assert (reply["rows"], reply["notes"][0]["rows"], "4 fields" in reply["notes"][0]["message"]) == (2, [1], True)


def test_a_bad_target_and_bad_features_are_named_together(api):
    rows = [{"a": 1, "b": 1, "y": 1}, {"a": "x", "b": 2, "y": 2}, {"a": 3, "b": 3, "y": "z"}]
    refused(api.post("/models/m/train", json={"rows": rows}), 422, "'y' has 'z'", "'a' has 'x'")


def test_classes_are_matched_as_the_model_knows_them(api):
    table = "a,b,y\n" + "9,0,EU\n0,9,NA\n-9,-9,AS\n" * 4
    assert ok(api.post("/models/m/train", params=EXACT, content=table))["result"]["classes"] == ["AS", "EU", "NA"]
    reply = ok(api.post("/models/m/evaluate", content="a,b,y\n0,9,NA\n9,0,EU.\n"))
    assert (reply["rows"], reply["error_rate"]) == (2, 0)


def test_copies_of_rows_do_not_flatter_a_named_kernel(api):
    X, noise = RANDOM.normal(size=(60, 3)), RANDOM.normal(size=60)
    body = {"X": X.tolist() * 3, "y": (X[:, 0] + noise).tolist() * 3, "kernel": "rbf"}
    assert ok(api.post("/models/m/train", json=body))["result"]["metrics"]["rmse"] > 0.8 * noise.std()


def test_json_in_parts_gives_the_same_rows_and_places(line, small_parts):
    X, records = FRAME[["a", "b"]].to_numpy().tolist(), FRAME.to_dict("records")
    for body in {"X": X}, {"rows": records}, records, X:
        assert ok(line.post("/models/m/predict", json=body))["predictions"] == pytest.approx(list(FRAME.y), abs=1e-9)
    refused(line.post("/models/m/predict", json={"X": [*X, [1]]}), 422, "row 301")
    refused(line.post("/models/m/predict", json={"rows": [*records, {"a": "x"}]}), 422, "row 301")
    refused(line.post("/models/m/evaluate", json={"X": X, "y": [1] * 299}), 422, "300 rows", "299")
    assert len(ok(line.post("/models/m/explain?top=0", json={"X": X}))["explanations"]) == 300


def test_errors_in_parts_match_scikit_learn(line, small_parts):
    truth, weights = FRAME.y + RANDOM.normal(size=300), np.append(np.zeros(150), RANDOM.random(150))
    body = {"X": FRAME[["a", "b"]].to_numpy().tolist(), "y": list(truth), "weights": list(weights)}
    reply = ok(line.post("/models/m/evaluate", content=json.dumps(body)))
    peers = {"mse": metrics.mean_squared_error, "mae": metrics.mean_absolute_error, "r2": metrics.r2_score}
    assert reply["rows"] == 150
    for name, peer in peers.items():
        assert reply[name] == pytest.approx(peer(truth, FRAME.y, sample_weight=weights))


@pytest.mark.parametrize("classes", [2, 4])
def test_class_figures_in_parts_match_those_of_the_whole(api, request, classes):
    labels = (FRAME.y + RANDOM.normal(0, 15, 300)).rank() * classes // 301
    table = FRAME.assign(a=FRAME.a // 5, b=FRAME.b // 5, y="c" + labels.astype(str), w=RANDOM.random(300))
    ok(api.post("/models/m/train?target=y&weights=w&kernel=linear", content=table.to_csv(index=False)))
    table.loc[[5, 250], "y"] = "other"
    sent = {"url": "/models/m/evaluate?weights=w", "content": table.to_csv(index=False)}
    whole = ok(api.post(**sent))
    request.getfixturevalue("small_parts")
    pooled = ok(api.post(**sent))
    assert [note["rows"] for note in pooled.pop("notes")] == [[5], [250]]
    np.testing.assert_allclose(pooled.pop("confusion"), whole["confusion"])
    assert pooled == pytest.approx({name: whole[name] for name in whole.keys() - {"notes", "confusion"}})
