import gzip
import json
import math
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.protocols.catalogue import FIXED, MATRIX, RECORDS, SUMS, TRAINED, native
from tests.protocols.wire import FORMATS, JSON_LENGTH, failure, infer, outputs, pack, request, tensor
from tests.services import ok

ROWS = tensor("FP64", [2, 3], MATRIX)
DATATYPES = {"area": "FP64", "rooms": "INT32", "town": "BYTES", "garden": "BOOL", "sold": "BYTES"}


def columns(records=RECORDS, binary=False):
    tensors = []
    for name, datatype in reversed(DATATYPES.items()):
        values = [record[name] for record in records]
        data = pack(datatype, [math.nan if value is None else value for value in values]) if binary else values
        tensors.append(tensor(datatype, [len(records), 1], data, name))
    return tensors


def flat(rows):
    return np.ravel(np.array(rows, object)).tolist()


def test_reply_in_full(http):
    reply = infer(http, "sum", ROWS, id="NaN 7")
    output = {"name": "predict", "shape": [2, 1], "datatype": "FP64", "parameters": {"content_type": "np"}}
    assert ok(reply) == {"model_name": "sum", "model_version": "1", "id": "NaN 7", "outputs": [output | {"data": SUMS}]}
    assert "Ridgeserve-Notes" not in reply.headers


@pytest.mark.parametrize(
    "path", ["sum@2", "sum@staging", "sum/versions/2", "sum/versions/staging", "sum/versions/latest"]
)
def test_versions_and_aliases(http, path):
    assert outputs(infer(http, path, ROWS)) == {"predict": [[642.0], [381.0]]}
    assert ok(http.get(f"/v2/models/{path}/ready")) == {"name": "sum", "ready": True}
    assert ok(http.get(f"/v2/models/{path}"))["versions"] == ["1", "2"]
    assert ok(http.get(f"/v2/models/{path}/config"))["name"] == "sum"


@pytest.mark.parametrize("datatype", sorted(FORMATS.keys() - {"BOOL"}))
def test_every_datatype_of_numbers(http, datatype):
    values = [1, 2, 3, 4, 5, 100] if datatype.startswith("U") else [1, 2, 3, -4, 5, -100]
    for data in (values, pack(datatype, values)):
        assert flat(outputs(infer(http, "sum", tensor(datatype, [2, 3], data)))["predict"]) == [
            321,
            values[3] + 50 + 100 * values[5],
        ]


@pytest.mark.parametrize(
    ("tensors", "expected"),
    [
        ([tensor("BF16", [1, 3], bytes.fromhex("803f 0040 4040"))], [321]),
        ([tensor("FP32", [3], [1, 2, 3])], [321]),
        ([tensor("FP32", [3], pack("FP32", [1, 2, 3]))], [321]),
        ([tensor("BYTES", [1, 3], pack("BYTES", ["1", "2", "3e0"]))], [321]),
        ([tensor("BYTES", [1, 3], ["MQ==", "Mg==", "Mw=="], content_type="base64")], [321]),
        ([tensor("FP64", [0, 3], [])], []),
        ([tensor("FP64", [0, 3], b"")], []),
        ([tensor("FP64", [0], [], name) for name in ("x0", "x1", "x2")], []),
        ([tensor("FP64", [], 3, "x2"), tensor("INT8", [1], b"\1", "x0"), tensor("FP32", [1, 1], [[2]], "x1")], [321]),
        ([tensor("FP64", [1], [value], name) for name, value in {"2": 3, "0": 1, "1": 2}.items()], [321]),
        ([tensor("FP64", [1], [value], name) for name, value in {"id": 9, "x0": 1, "x1": 2, "x2": 3}.items()], [321]),
    ],
)
def test_layouts(http, tensors, expected):
    assert flat(outputs(infer(http, "sum", *tensors))["predict"]) == expected


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("model", TRAINED)
@pytest.mark.parametrize("repeats", [1, 7])
def test_mixed_columns_give_the_native_answer(http, model, binary, repeats):
    reply = infer(http, model, *columns(RECORDS * repeats, binary), parameters={"binary_data_output": binary})
    assert (JSON_LENGTH in reply.headers) == binary
    found, expected = flat(outputs(reply)["predict"]), flat(native(http, model)["predictions"]) * repeats
    assert found == pytest.approx(expected)
    assert list(map(type, found)) == list(map(type, expected))


def test_fp32_keeps_missing_marks_and_categories(api):
    X = [[[0.1, 0.7][index % 2], -999.9 if index % 5 == 0 else index] for index in range(20)]
    settings = {"missing": [-999.9, 99_999_999], "categorical": ["x0"], **FIXED}
    ok(api.post("/models/m/train", json={"X": X, "y": list(range(20)), **settings}))
    expected = ok(api.post("/models/m/predict", json={"X": X}))["predictions"]
    for data in (pack("FP32", flat(X)), np.float32(X).tolist()):
        assert flat(outputs(infer(api, "m", tensor("FP32", [20, 2], data)))["predict"]) == pytest.approx(expected)
    # FP32 makes this of the second mark, but it is also a number that people mean.
    assert infer(api, "m", tensor("FP32", [1, 2], [0.1, 1e8])).headers["Ridgeserve-Notes"] == "far_from_data"


def test_mixed_columns_as_one_matrix(http):
    matrix = tensor("BYTES", [3, 5], [list(record.values()) for record in RECORDS])
    assert flat(outputs(infer(http, "price", matrix))["predict"]) == pytest.approx(native(http, "price")["predictions"])


@pytest.mark.parametrize("model", TRAINED)
def test_metadata_is_true_of_requests_and_replies(http, model):
    described, config = ok(http.get(f"/v2/models/{model}")), ok(http.get(f"/v2/models/{model}/config"))
    assert {each["name"]: each["datatype"] for each in described["inputs"]} == DATATYPES | {"rooms": "FP64"}
    assert config["input"][2] == {"name": "town", "data_type": "TYPE_STRING", "dims": [-1, 1]}
    reply = ok(infer(http, model, *columns(), outputs=[{"name": each["name"]} for each in described["outputs"]]))
    fields = {"predict": "predictions", "predict_proba": "probabilities", "decision_function": "scores", "std": "std"}
    expected = native(http, model, std=model == "price")
    assert {each["name"] for each in reply["outputs"]} == {name for name in fields if fields[name] in expected}
    for promised, output in zip(described["outputs"], reply["outputs"], strict=True):
        assert (output["datatype"], output["shape"]) == (promised["datatype"], [3, promised["shape"][1]])
        assert output["data"] == pytest.approx(flat(expected[fields[output["name"]]]))


def test_requested_outputs_keep_their_names_order_and_encoding(http):
    asked = [{"name": "probabilities"}, {"name": "output__0", "parameters": {"binary_data": False}}, {"name": "label"}]
    reply = infer(http, "size", *columns(), outputs=asked, parameters={"binary_data_output": True})
    head, expected = json.loads(reply.content[: int(reply.headers[JSON_LENGTH])]), native(http, "size")
    assert ["data" in output for output in head["outputs"]] == [False, True, False]
    assert json.loads(head["outputs"][0]["parameters"]["classes"]) == expected["classes"]
    labels = [[label] for label in expected["predictions"]]
    assert outputs(reply)["output__0"] == outputs(reply)["label"] == labels


def test_the_answer_may_be_asked_for_by_the_name_of_the_target(http):
    found = outputs(infer(http, "price", *columns(), outputs=[{"name": "price"}]))
    assert flat(found["price"]) == pytest.approx(native(http, "price")["predictions"])
    assert "no output" in failure(infer(http, "pair", *columns(), outputs=[{"name": "price"}]), 422)


def test_settings_come_as_parameters_or_in_the_query(http):
    expected = native(http, "pair", interval=0.8)
    by_query = http.post("/v2/models/pair/infer?interval=0.8", json={"inputs": columns()})
    for reply in (by_query, infer(http, "pair", *columns(), parameters={"interval": 0.8})):
        assert list(outputs(reply)) == ["predict", "lower", "upper"]
        np.testing.assert_allclose(outputs(reply)["lower"], expected["lower"])


@pytest.mark.parametrize(("model", "gap"), [("pair", math.nan), ("size", ""), ("grade", math.nan), ("cheap", math.nan)])
def test_a_skipped_row_cannot_pass_for_an_answer(http, model, gap):
    tensors = columns([RECORDS[0], RECORDS[0] | {"sold": "soon"}])
    as_json = outputs(infer(http, model, *tensors, parameters={"on_error": "skip"}))["predict"]
    reply = infer(http, model, *tensors, parameters={"on_error": "skip", "binary_data_output": True})
    assert set(as_json[1]) == {None}
    assert outputs(reply)["predict"][0] == as_json[0]
    assert outputs(reply)["predict"][1] == pytest.approx([gap] * len(as_json[0]), nan_ok=True)
    assert reply.headers["Ridgeserve-Notes"] == "rows_skipped"


def test_notes(http):
    reply = infer(http, "price", *columns([RECORDS[0] | {"town": "Chur", "area": 1e6}]), parameters={"intervall": 0.9})
    assert reply.headers["Ridgeserve-Notes"] == "parameters_ignored, unseen_category, far_from_data"
    assert ok(reply)["parameters"] == {"notes": reply.headers["Ridgeserve-Notes"]}


@pytest.mark.parametrize(("coding", "compress"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_compression(http, coding, compress):
    body, headers = request(tensor("FP64", [2, 3], pack("FP64", flat(MATRIX))))

    def post(content):
        return http.post("/v2/models/sum/infer", content=content, headers=headers | {"Content-Encoding": coding})

    assert flat(outputs(post(compress(body)))["predict"]) == SUMS
    assert coding in failure(post(compress(body)[:-3]), 400)
    assert coding in failure(post(body), 400)
    assert "1 mb" in failure(post(compress(bytes(2**21))), 413)


@pytest.mark.parametrize(
    ("tensors", "status", "words"),
    [
        ([], 400, "inputs"),
        ([{"name": "a", "datatype": "FP64", "data": [1]}], 400, "`shape`"),
        ([tensor("FP64", [2, 3], [1, 2, 3])], 400, "3 values"),
        ([tensor("FP64", [2, 3], [[1, 2], [3, 4], [5, 6]])], 400, "not every row"),
        ([tensor("FP64", [2, 3], [[1, 2, 3], 4, 5, 6])], 400, "not every row"),
        ([tensor("FP64", [3], [[1], [2], [3]])], 400, "a list at index 0"),
        ([tensor("FP64", [-1, 3], [1, 2, 3])], 400, "shape"),
        ([tensor("FP64", [1.5, 2], [1, 2, 3])], 400, "shape"),
        ([tensor("FP64", [1, 1, 3], [1, 2, 3])], 400, "3 dimensions"),
        ([tensor("FP64", [2**70, 0], [])], 400, "shape"),
        ([tensor("FP64", [2**61, 8], b"")], 413, "rows"),
        ([tensor("FP64", [0, 2**40], [])], 413, "columns"),
        ([tensor("FP64", [10**7, 0], [])], 422, "0 values"),
        ([tensor("BYTES", [10**7, 3], bytes(12))], 400, "too few"),
        ([tensor("FLOAT", [1, 3], [1, 2, 3])], 400, "fp32"),
        ([tensor("FP64", [1, 3], [1, "2", 3])], 400, "'2' at index 1"),
        ([tensor("FP64", [1, 3], [1, True, 3])], 400, "true at index 1"),
        ([tensor("FP64", [1, 3], [1, math.inf, 3])], 400, "infinity"),
        ([tensor("INT64", [1, 3], [1, 2.9, 3])], 400, "2.9 at index 1"),
        ([tensor("UINT8", [1, 3], [1, 2, 256])], 400, "256 at index 2"),
        ([tensor("BOOL", [1, 3], [1, 2, 0])], 400, "2 at index 1"),
        ([tensor("BOOL", [1, 3], b"\0\7\1")], 400, "byte 7 at index 1"),
        ([tensor("FP64", [1, 3], None)], 400, "either"),
        ([tensor("FP64", [1, 3], [1, 2, 3], binary_data_size=24)], 400, "not both"),
        ([tensor("FP64", [1, 3], pack("FP32", [1, 2, 3]))], 400, "takes 24"),
        ([tensor("FP64", [1, 3], bytes(16), binary_data_size=24)], 400, "only 16 bytes"),
        ([tensor("FP64", [1, 3], bytes(25), binary_data_size=24)], 400, "1 byte after"),
        ([tensor("FP64", [1, 3], bytes(24), binary_data_size=-24)], 400, "binary_data_size"),
        ([tensor("BYTES", [1, 3], pack("BYTES", ["1", "2", "30"])[:-1])], 400, "cut short in the string at index 2"),
        ([tensor("BYTES", [1, 3], pack("BYTES", ["1000", "2"]) + b"\0")], 400, "cut short in the string at index 2"),
        ([tensor("BYTES", [1, 3], b"\xff" * 12)], 400, "cut short in the string at index 0"),
        ([tensor("BYTES", [1, 3], pack("BYTES", "1234"))], 400, "5 bytes after"),
        ([tensor("BYTES", [1], b"\1\0\0\0\xff")], 400, "utf-8"),
        ([tensor("BYTES", [1], ["{"], content_type="pd_json")], 400, "pd_json"),
        ([tensor("BYTES", [1], ["é"], content_type="base64")], 400, "base64"),
        ([tensor("FP64", [3, 2], [1, 2, 3, 4, 5, 6])], 422, "the model takes 3"),
        ([tensor("FP64", [6], [1, 2, 3, 4, 5, 6])], 422, "the model takes 3"),
        ([tensor("FP64", [3], [1, 2, 3], "x0")], 422, "lacks 2 columns"),
        ([tensor("FP64", [1, 3], [1, None, 3])], 422, "'x1' is missing"),
        ([tensor("FP64", [1, 3], [1, math.nan, 3])], 422, "'x1' is missing"),
        ([tensor("FP32", [1, 3], bytes.fromhex("00000000 0100807f 00000000"))], 422, "'x1' is missing"),
        ([tensor("FP16", [1, 3], pack("FP16", [1, math.inf, 3]))], 422, "'x1'"),
        ([tensor("FP64", [1], [1], name) for name in ("x0", "x1", "x2", "x1")], 422, "named 'x1'"),
        ([tensor("FP64", [1], [1], name) for name in ("a", "b", "c")], 422, "lacks 3 columns"),
        ([tensor("FP64", [1], [1], "x0"), tensor("FP64", [2], [1, 2], "x1")], 422, "'x1' has 2 values"),
        ([tensor("FP64", [2], [1, 2], "x0"), tensor("FP64", [1, 2], [1, 2], "x1")], 422, "[1, 2]"),
    ],
)
def test_malformed_tensors(http, tensors, status, words):
    assert words in failure(infer(http, "sum", *tensors), status)


@pytest.mark.parametrize("length", ["0", "-1", "x", "7", "99999", "9" * 5000, None])
def test_wrong_json_length(http, length):
    body, _ = request(tensor("FP64", [1, 3], bytes(24)))
    reply = http.post("/v2/models/sum/infer", content=body, headers={JSON_LENGTH: length} if length else {})
    assert "json" in failure(reply, 400)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"outputs": [{"name": "predict_proba"}]}, "ask for 'predict'"),
        ({"outputs": [{"name": "output__1"}]}, "no output 'output__1'"),
        ({"outputs": [{"name": "lower"}]}, "set `interval`"),
        ({"outputs": [{"name": "std"}]}, "`std: true`"),
        ({"outputs": [{"name": "predict", "parameters": {"classification": 2}}]}, "classification"),
        ({"parameters": {"interval": 90}}, "`interval` cannot be 90"),
        ({"parameters": {"keep": "x0"}}, "`keep`"),
    ],
)
def test_what_cannot_be_given(http, fields, words):
    assert words in failure(infer(http, "sum", ROWS, **fields), 422)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.lists(st.tuples(st.integers(0, 10**4), st.binary(max_size=3)), min_size=1, max_size=3))
def test_damaged_requests_never_crash(http, edits):
    body, headers = request(*columns(binary=True))
    body = bytearray(body)
    for place, replacement in edits:
        start = -place % len(body)
        body[start : start + len(replacement)] = replacement
    assert http.post("/v2/models/price/infer", content=bytes(body), headers=headers).status_code < 500


def test_server_and_repository(http):
    assert ok(http.get("/v2/health/live")) == {"live": True}
    assert ok(http.get("/v2/health/ready")) == {"ready": True}
    assert "binary_tensor_data" in ok(http.get("/v2"))["extensions"]
    assert set(ok(http.get("/v2/models"))["models"]) == {"sum", *TRAINED}
    assert {"name": "sum", "version": "2", "state": "READY", "reason": ""} in ok(http.post("/v2/repository/index"))
    assert ok(http.get("/v2/models/sum"))["inputs"] == [{"name": "input-0", "datatype": "FP64", "shape": [-1, 3]}]
    assert ok(http.post("/v2/repository/models/sum/load", json={}))["ready"]
    assert "import" in failure(http.post("/v2/repository/models/sum/load", json={"parameters": {"config": "{}"}}), 422)


@pytest.mark.parametrize("path", ["absent", "sum/versions/9", "sum/versions/canary", "sum@1/versions/2"])
def test_absent_models(http, path):
    for reply in (infer(http, path, ROWS), *(http.get(f"/v2/models/{path}{end}") for end in ("", "/ready", "/config"))):
        assert failure(reply, 404)
