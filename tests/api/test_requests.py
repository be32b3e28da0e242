"""The forms that data and settings come in, and what bad ones get."""

import csv
import gzip
import io
import json

import numpy as np
import pytest
from openapi_spec_validator import validate

from ridgeserve.config import Config
from tests.services import in_process, ok, refused

TABLE = b"area,rooms,price\n50,1,110\n60,3,150\n70,2,160\n80,4,200\n90,1,190\n"
ROWS = [
    {"area": 50 + 10 * i, "rooms": rooms, "price": 100 + 20 * i + 10 * rooms} for i, rooms in enumerate([1, 3, 2, 4, 1])
]
EXACT = {"kernel": "linear", "lambda": 0}
FIVE = {"X": [0, 1, 2, 3, 4], "y": [0, 1, 2, 3, 4]}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.fixture
def houses(api):
    ok(api.post("/models/m/train", params=EXACT, content=TABLE))
    return api


@pytest.mark.parametrize(
    "sent",
    [
        {"content": TABLE, "params": EXACT, "headers": FORM},
        {"content": gzip.compress(TABLE), "params": EXACT | {"target": "price"}},
        {"files": {"file": TABLE}, "data": EXACT | {"target": "price", "weights": ""}},
        {"json": {"rows": ROWS, "target": "price", **EXACT}},
        {"json": {"rows": ROWS}, "params": EXACT},
        {"content": b"\xef\xbb\xbf " + json.dumps({"rows": ROWS, **EXACT}).encode(), "headers": FORM},
        {
            "content": gzip.compress(json.dumps({"rows": ROWS, **EXACT}).encode()),
            "headers": {"Content-Encoding": "gzip"},
        },
        {"content": "\n".join(map(json.dumps, ROWS)), "params": EXACT},
        {"json": {"X": [[row["area"], row["rooms"]] for row in ROWS], "y": [row["price"] for row in ROWS], **EXACT}},
    ],
)
def test_every_form_of_training_data_gives_the_same_model(api, sent):
    assert ok(api.post("/models/m/train", **sent))["result"]["rows"] == 5
    assert ok(api.post("/models/m/predict", json={"X": [[100, 2]]}))["predictions"] == pytest.approx([220])


@pytest.mark.parametrize(
    "sent",
    [
        {"json": {"X": [65, 2]}},
        {"json": {"rows": [{"rooms": 2, "area": 65, "other": [1]}]}},
        {"json": {"rooms": 2, "area": 65}},
        {"json": [{"rooms": 2, "area": 65}]},
        {"content": b"rooms;area\r\n2;65,0\r\n"},
        {"content": b"65,2\n", "headers": FORM},
        {"files": {"file": b"price,rooms,area\n,2,65"}},
    ],
)
def test_every_form_of_a_row_gives_the_same_prediction(houses, sent):
    assert ok(houses.post("/models/m/predict", **sent))["predictions"] == pytest.approx([150])


@pytest.mark.parametrize(
    ("sent", "status", "words"),
    [
        ({"content": b""}, 400, ["no data"]),
        ({"content": b'{"X": [1, NaN], "y": [1, 2]}'}, 400, ["NaN"]),
        ({"content": b'{"X": [1, 1e999], "y": [1, 2]}'}, 400, ["range"]),
        ({"content": b'{"X": [1, 2], "y": [1, 2]} x'}, 400, ["JSON"]),
        ({"content": b"nonsense", "headers": {"Content-Type": "application/json"}}, 400, ["JSON"]),
        ({"content": b"houses.csv", "headers": FORM}, 400, ["--data-binary"]),
        ({"content": TABLE.replace(b"\n", b""), "headers": FORM}, 400, ["--data-binary"]),
        ({"files": {"file": TABLE, "another": TABLE}}, 400, ["2 files"]),
        ({"content": b"\x80\x04K\x01."}, 400, ["pickle"]),
        ({"json": {"y": [1, 2]}}, 422, ["`X`", "`rows`"]),
        ({"json": {"X": [], "y": []}}, 422, ["no rows"]),
        ({"content": b"a,b\n"}, 422, ["no rows"]),
        ({"json": {"X": [[1, 2], [3]], "y": [1, 2]}}, 422, ["row 2"]),
        ({"json": {"X": [1, 2], "y": [[1, 2], [3]]}}, 422, ["`y`", "row 2"]),
        ({"json": {"X": [1, 2], "y": 3}}, 422, ["`y`"]),
        ({"json": FIVE | {"X": [0, 1, "two", 3, 4]}}, 422, ["two", "row 3"]),
        ({"json": FIVE | {"y": [0, 1, 2, 3, 1e200]}}, 422, ["overflow"]),
        ({"json": FIVE | {"weights": [1, 1, -1, 1, 1]}}, 422, ["weights", "row 3"]),
        ({"content": TABLE, "params": {"target": "prize"}}, 422, ["prize", "price"]),
        ({"content": TABLE, "params": {"lamda": 1}}, 422, ["lamda", "lambda"]),
        ({"content": TABLE, "params": {"lambda": "nan"}}, 422, ["lambda"]),
        ({"content": TABLE, "params": {"wait": -1}}, 422, ["wait"]),
        ({"json": FIVE | {"kernel": "linear", "gamma": 1}}, 422, ["gamma"]),
        ({"json": FIVE | {"lambda": 1}, "params": {"lambda": 2}}, 422, ["lambda", "once"]),
        ({"json": FIVE | {"method": "svm", "task": "regression"}}, 422, ["ridge", "absolute"]),
    ],
)
def test_bad_training_input_is_explained_and_stores_nothing(api, tmp_path, sent, status, words):
    refused(api.post("/models/m/train", **sent), status, *words)
    assert ok(api.get("/models")) == {"models": []}
    assert not [path for path in (tmp_path / "home" / "blobs").rglob("?" * 32) if path.is_file()]


@pytest.mark.parametrize("name", ["a b", "m@1", ".hidden", "é", "m%0A", "x" * 101])
def test_a_bad_name_is_refused(api, name):
    refused(api.post(f"/models/{name}/train", json=FIVE), 422, "name")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"X": [[1, 2, 3, 4]]}, ["4 values", "2"]),
        ({"X": [[None, None]]}, ["area", "row 1"]),
        ({"X": [[1, 2], [None, "NaN"]]}, ["area", "row 2"]),
        ({"X": [[1e308, 1e308]]}, ["overflow"]),
        ({"instances": [[1, 2]]}, ["`X`"]),
        ({"X": [[1, 2]], "intervall": 0.9}, ["interval"]),
        ({"X": [[1, 2]], "std": True}, ["std: true"]),
        ({"X": [[1, 2]], "keep": "id"}, ["keep", "id"]),
    ],
)
def test_bad_rows_to_predict_are_explained(houses, body, words):
    refused(houses.post("/models/m/predict", json=body), 422, *words)


def test_skipped_rows_keep_their_places(houses):
    rows = [[65, 2], ["?!", 2], [1e308, 1e308], [5000, 1]]
    reply = ok(houses.post("/models/m/predict?on_error=skip&interval=0.5", json={"X": rows}))
    assert reply["predictions"] == [pytest.approx(150), None, None, pytest.approx(10_010)]
    assert [bound is None for bound in reply["lower"]] == [False, True, True, False]
    marked = sorted((row, note["code"]) for note in reply["notes"] for row in note["rows"])
    assert marked == [(1, "rows_skipped"), (2, "rows_skipped"), (3, "far_from_data")]


def test_csv_replies_keep_text_as_text(houses):
    body = b'id,area,rooms\n=1+1,65,2\n"a,""b",x,2\n-7,9000,2\n'
    reply = houses.post("/models/m/predict?keep=id&on_error=skip", content=body, headers={"Accept": "text/csv"})
    rows = list(csv.DictReader(io.StringIO(reply.text)))
    assert [row["id"] for row in rows] == ["'=1+1", 'a,"b', "-7"]
    assert (float(rows[0]["prediction"]), rows[1]["prediction"]) == (pytest.approx(150), "")
    assert [row["note"].split(":")[0] for row in rows] == ["", "rows_skipped", "far_from_data"]


def test_a_large_file_is_scored_in_parts_with_the_same_reply(houses):
    areas = np.random.default_rng(0).uniform(50, 90, 130_000)
    areas[[5, 120_000]] = 9_000
    body = "id,area,rooms\n" + "".join(f"row number {row},{area},2\n" for row, area in enumerate(areas.tolist()))
    reply = ok(houses.post("/models/m/predict?keep=id", content=body))
    np.testing.assert_allclose(reply["predictions"], 2 * areas + 20)
    assert reply["keep"]["id"][-1] == "row number 129999"
    assert [row for note in reply["notes"] for row in note["rows"]] == [5, 120_000]
    lines = houses.post("/models/m/predict", content=body, headers={"Accept": "text/csv"}).text.splitlines()
    assert [row for row, line in enumerate(lines[1:]) if "far_from_data" in line] == [5, 120_000]
    assert len(lines) == 130_001
    refused(houses.post("/models/m/predict", content=body + "last,oops,2\n"), 422, "row 130001", "oops")


def test_a_fit_past_the_memory_limit_is_refused_with_the_remedy(tmp_path):
    body = {"X": list(range(9_000)), "y": list(range(9_000)), "gamma": 1, "lambda": 1, "solver": "exact"}
    with in_process(Config(home=tmp_path, memory_limit_mb=400)) as api:
        assert refused(api.post("/models/m/train", json=body), 422, "400 MB")["code"] == "not_enough_memory"


def test_unknown_routes_and_methods_get_json_errors(api):
    refused(api.get("/nothing"), 404, "/nothing")
    refused(api.get("/cv"), 405, "POST")


def test_the_openapi_document_is_valid_and_has_the_settings(api):
    document = ok(api.get("/openapi.json"))
    validate(document)
    names = {parameter["name"] for parameter in document["paths"]["/cv"]["post"]["parameters"]}
    assert {"lambda", "folds", "wait", "delimiter"} <= names


@pytest.mark.parametrize(("header", "target"), [("price,area,rooms\n", "price"), ("", "x0")])
def test_a_file_with_no_header_is_evaluated_in_the_training_files_order(api, header, target):
    rows = "7,1,2\n8,2,1\n15,3,3\n14,4,1\n"
    ok(api.post(f"/models/m/train?target={target}&kernel=linear&lambda=0", content=header + rows))
    reply = ok(api.post("/models/m/evaluate", content="10,2,2\n14,3,2\n"))
    assert (reply["rows"], reply["mae"]) == (2, pytest.approx(0.5))
