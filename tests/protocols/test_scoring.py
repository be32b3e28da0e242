"""KServe V1 and MLflow, which take the same JSON forms."""

import gzip
import json
import math

import numpy as np
import pandas as pd
import pytest

from tests.protocols.catalogue import MATRIX, RECORDS, SUMS, TRAINED, native
from tests.services import ok

FRAME = pd.DataFrame(RECORDS)
SHUFFLED = FRAME[FRAME.columns[::-1]].assign(id=[7, 8, 9])
COLUMNS = SHUFFLED.to_dict("list")


@pytest.fixture(params=["/v1/models/{}:predict", "/models/{}/invocations"], ids=["kserve", "mlflow"])
def score(request, http):
    """Posts as Python's `json` writes, with a bare NaN for a missing number."""
    return lambda model, body: http.post(request.param.format(model), content=json.dumps(body))


@pytest.mark.parametrize(
    "body",
    [
        {"instances": MATRIX},
        {"instances": MATRIX, "signature_name": "serving_default", "parameters": None},
        {"inputs": MATRIX},
        {"inputs": {"features": MATRIX}},
        {"inputs": {f"x{index}": np.array(MATRIX)[:, [index]].tolist() for index in range(3)}},
        {"dataframe_split": {"data": MATRIX}},
        {"dataframe_split": pd.DataFrame(MATRIX).to_dict("split")},
        {"dataframe_records": pd.DataFrame(MATRIX)[[2, 0, 1]].to_dict("records")},
    ],
)
def test_arrays(score, body):
    reply = score("sum", body)
    assert ok(reply) == {"predictions": SUMS}
    assert "Ridgeserve-Notes" not in reply.headers
    assert ok(score("sum@staging", body)) == {"predictions": [642, 381]}


@pytest.mark.parametrize(
    "body",
    [
        {"instances": FRAME.to_numpy().tolist()},
        {"instances": SHUFFLED.to_dict("records")},
        {"instances": [[record] for record in RECORDS]},
        {"instances": [SHUFFLED[:2].to_dict("list"), FRAME[2:].to_dict("list")]},
        {"inputs": COLUMNS},
        {"dataframe_split": SHUFFLED.to_dict("split")},
        {"dataframe_records": SHUFFLED.to_dict("records")},
    ],
)
@pytest.mark.parametrize("model", ["pair", "size"])
def test_mixed_columns_give_the_native_answer(http, score, model, body):
    found, expected = ok(score(model, body))["predictions"], native(http, model)["predictions"]
    assert np.shape(found) == np.shape(expected)
    assert np.ravel(found).tolist() == pytest.approx(np.ravel(expected).tolist())


def test_one_row_and_none(score):
    assert ok(score("sum", {"inputs": {"x0": 1, "x1": 2, "x2": 3}})) == {"predictions": [321]}
    for body in ({"instances": []}, {"dataframe_records": []}, {"dataframe_split": {"columns": ["x0"], "data": []}}):
        assert ok(score("sum", body)) == {"predictions": []}


def test_settings_and_notes(http, score):
    expected = native(http, "price", interval=0.8)
    for settings in ({"params": {"interval": 0.8}}, {"parameters": {"interval": 0.8}}, {"interval": 0.8}):
        assert ok(score("price", {"inputs": COLUMNS, **settings}))["upper"] == pytest.approx(expected["upper"])
    reply = ok(score("size", {"inputs": COLUMNS, "params": {"output": "predict_proba", "keep": "id"}}))
    np.testing.assert_allclose(reply["predictions"], native(http, "size")["probabilities"])
    assert reply["keep"] == {"id": [7, 8, 9]}
    noted = score(
        "price", {"instances": [RECORDS[0] | {"town": 'a "NaN" \\'}, RECORDS[1] | {"area": math.nan}], "k": 1}
    )
    assert noted.headers["Ridgeserve-Notes"].startswith("parameters_ignored, unseen_category")


def test_nan_inside_text_stays_text(score):
    text = 'NaN \\" NaN \\'
    reply = score("price", {"instances": [RECORDS[1] | {"id": text, "area": math.nan}], "keep": ["id", "area"]})
    assert ok(reply)["keep"] == {"id": [text], "area": [None]}


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (MATRIX, 400, "JSON object"),
        ({"X": MATRIX}, 422, "exactly one"),
        ({"instances": MATRIX, "inputs": MATRIX}, 422, "exactly one"),
        ({"instances": "rows"}, 422, "`instances` is 'rows'"),
        ({"instances": [[1, 2, 3], [1]]}, 422, "In `instances`, row 2"),
        ({"instances": [[1, 2]]}, 422, "the model takes 3"),
        ({"instances": [[[1, 2, 3]]]}, 422, "single value"),
        ({"instances": [[1, "two", 3]]}, 422, "'two'"),
        ({"instances": [{"x0": 1}, 5]}, 422, "not an object"),
        ({"instances": [{"x0": [1]}, {"x0": 1}]}, 422, "each must be"),
        ({"instances": [{"x0": [1], "x1": [2], "x2": [3, 4]}]}, 422, "'x2' has 2 values"),
        ({"inputs": {"x0": [1, 2], "x1": [2], "x2": [3]}}, 422, "'x1' has 1 value"),
        ({"inputs": {"x0": [1, 2, 3]}}, 422, "lacks 2 columns"),
        ({"inputs": {}}, 422, "lacks 3 columns"),
        ({"dataframe_records": {"x0": 1}}, 422, "`dataframe_records` is an object"),
        ({"dataframe_split": MATRIX}, 422, "needs `data`"),
        ({"dataframe_split": {"colums": ["x2", "x1", "x0"], "data": MATRIX}}, 422, "takes `columns`"),
        ({"dataframe_split": {"columns": "abc", "data": MATRIX}}, 422, "list of names"),
        ({"dataframe_split": {"columns": ["x0", "x1"], "data": MATRIX}}, 422, "not a list of 2 values"),
        ({"dataframe_split": {"columns": ["x0", "x1", "x1"], "data": MATRIX}}, 422, "named 'x1'"),
        ({"dataframe_split": {"columns": ["a", "b", "c"], "data": MATRIX}}, 422, "lacks 3 columns"),
        ({"dataframe_split": {"columns": [0, 1, 2, 3], "data": [[1, 2, 3, 4]]}}, 422, "lacks 3 columns"),
        ({"instances": MATRIX, "params": [1]}, 422, "must be an object"),
        ({"instances": MATRIX, "std": False, "params": {"std": True}}, 422, "once"),
        ({"instances": MATRIX, "params": {"output": "predict_proba"}}, 422, "no output"),
    ],
)
def test_bad_bodies(score, body, status, words):
    error = ok(score("sum", body), status)
    assert words in error.get("error", error.get("message"))
    assert "`X`" not in str(error)


def test_each_protocol_has_its_own_error_shape(http):
    assert list(ok(http.post("/v1/models/absent:predict", json={}), 404)) == ["error"]
    assert isinstance(ok(http.get("/v1/models/absent"), 404)["error"], str)
    assert ok(http.get("/models/absent/ping"), 404)["error_code"] == "RESOURCE_DOES_NOT_EXIST"
    error = ok(http.post("/models/sum/invocations", content=b"{"), 400)
    assert (list(error), error["error_code"]) == (["error_code", "message"], "BAD_REQUEST")


def test_so_have_routes_that_do_not_exist(http):
    assert "no route" in ok(http.post("/v2/repository/models/sum/unload"), 404)["error"]
    assert "takes POST" in ok(http.get("/v2/models/sum/infer"), 405)["error"]
    assert "takes GET" in ok(http.post("/v1/models/sum:rank"), 405)["error"]
    assert ok(http.post("/invocations"), 404)["error_code"] == "RESOURCE_DOES_NOT_EXIST"
    assert ok(http.get("/v2000"), 404)["error"]["code"] == "route_not_found"


def test_kserve_explains_as_the_native_route_does(http):
    expected = ok(http.post("/models/price/explain", json={"rows": RECORDS, "top": 2}))
    assert ok(http.post("/v1/models/price:explain", json={"instances": RECORDS, "top": 2})) == expected


def test_probes(http):
    assert set(ok(http.get("/v1/models"))["models"]) == {"sum", *TRAINED}
    for path in ("/v1/models/sum", "/v1/models/sum@2", "/models/sum/ping", "/models/sum@staging/health"):
        assert ok(http.get(path)) == {"name": "sum", "ready": True}


def test_mlflow_files(http):
    def post(model, content, kind="text/csv; charset=utf-8", **headers):
        return http.post(f"/models/{model}/invocations", content=content, headers={"Content-Type": kind, **headers})

    expected = pytest.approx(native(http, "price")["predictions"])
    assert ok(post("price", SHUFFLED.to_csv()))["predictions"] == expected
    assert (
        ok(post("price", gzip.compress(FRAME.to_csv().encode()), **{"Content-Encoding": "gzip"}))["predictions"]
        == expected
    )
    assert ok(post("price", SHUFFLED.to_parquet(), "application/vnd.apache.parquet"))["predictions"] == expected
    for index in (True, False):
        assert ok(post("sum", pd.DataFrame(MATRIX).to_csv(index=index))) == {"predictions": SUMS}
    assert "lacks" in ok(post("sum", "1.5,2,3\n4,5,6\n"), 422)["message"]
    assert post("sum", "").status_code in (400, 422)
