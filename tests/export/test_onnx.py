"""The ONNX export, run by onnxruntime."""

import json
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest

import ridgeserve
from ridgeserve.answers.predict import predict
from ridgeserve.model.export import import_model
from ridgeserve.model.onnx_export import export_onnx
from ridgeserve.tables import from_records
from tests.cli.running import fails, invoke, succeeds
from tests.services import PENGUINS, ok, refused


def opened(graph):
    onnx.checker.check_model(graph, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph, options)


def run(graph, rows):
    session, feed = opened(graph), {}
    for column in session.get_inputs():
        cells = [row[column.name] for row in rows]
        is_text = column.type == "tensor(string)"
        feed[column.name] = np.array([cell or "" for cell in cells], object) if is_text else np.array(cells, float)
    return dict(zip((each.name for each in session.get_outputs()), session.run(None, feed), strict=True))


def assert_agrees(model, rows):
    expected, found = predict(model, from_records(rows)), run(export_onnx(model), rows)
    assert list(found) == [name for name in ("predictions", "probabilities", "scores") if getattr(expected, name)]
    if model.target.classes:
        assert json.dumps(found.pop("predictions").tolist()) == json.dumps(expected.predictions)
    for name, values in found.items():
        np.testing.assert_allclose(values, getattr(expected, name), rtol=1e-9, atol=1e-8, strict=True)


def test_it_answers_as_the_service_does(case):
    model, frame = case
    assert_agrees(model, frame.to_dict("records"))


def test_the_blend_under_test_has_every_kind_of_term(blend):
    function = blend[0].function
    assert {"forest", "repeats"} <= {name for name, _ in function.others}
    assert any(term.warp for each in function.expansions for term in each.kernel.terms)
    assert {0, 1} < set(function.forests[0].coordinates.recipes[:, 0])


def test_one_row_and_no_rows(blend):
    model, frame = blend
    assert_agrees(model, frame[:1].to_dict("records"))
    assert run(export_onnx(model), [])["predictions"].shape == (0,)


def test_other_spellings_of_levels_and_gaps(blend):
    model, frame = blend
    towns = ["BONN", "cork", "7.0", "NA", "nan", "-999", "(missing)", "none"]
    assert_agrees(model, [frame.iloc[0].to_dict() | {"town": town} for town in towns])


def test_a_row_that_the_service_refuses_is_nan(blend):
    model, frame = blend
    good = frame.iloc[0].to_dict()
    found = run(export_onnx(model), [good, dict.fromkeys(good), good | {"sold": np.inf}])
    assert np.isnan(found["predictions"]).tolist() == [False, True, True]
    bare = import_model({"kernel": "chi2", "gamma": 1, "points": [[1], [2]], "alpha": [1, 2]})
    found = run(export_onnx(bare), [{"x0": 1}, {"x0": -3}, {"x0": None}])
    assert np.isnan(found["predictions"]).tolist() == [False, True, True]


def test_columns_keep_their_names_whatever_they_are():
    names = ["predictions", "_0", "_1", "block", "Größe (m²)", "rows"]
    model = import_model({"kernel": "linear", "points": [[1, 2, 3, 4, 5, 6]], "alpha": [2], "features": names})
    assert [each.name for each in opened(export_onnx(model)).get_inputs()] == names
    assert run(export_onnx(model), [dict.fromkeys(names, 1)]) == {"predictions_": [42]}


@pytest.mark.parametrize("cell", ["2024-01-{:02}", "10:{:02}"])
def test_a_date_or_a_time_is_refused_by_name(api, cell):
    rows = [{"a": day % 3, "sold on": cell.format(day), "y": day} for day in range(1, 20)]
    ok(api.post("/models/m/train", json={"rows": rows, "target": "y", "kernel": "linear", "lambda": 1}))
    assert refused(api.get("/models/m/export?format=onnx"), 422, "'sold on'", "JSON")["code"] == "not_exportable"


WORDS = [f"{mood} {thing}" for mood in ("very good", "awful") for thing in "abcdefghijklmnopqrst"]


@pytest.mark.parametrize(
    ("cell", "settings", "cause"),
    [
        (lambda row: [row % 40, 1.5, row % 3], {}, "vector"),
        (lambda row: f"{WORDS[row % 40]} number {row}", {"text": "seen"}, "text"),
        (lambda row: WORDS[row % 40], {}, "its words"),
    ],
)
def test_vectors_and_words_are_refused_by_name(api, cell, settings, cause):
    rows = [{"a": row % 3, "seen": cell(row), "y": row % 40 // 20 + row % 7 / 50} for row in range(160)]
    ok(api.post("/models/m/train", json={"rows": rows, "target": "y", "effort": "fast", **settings}))
    refused(api.get("/models/m/export?format=onnx"), 422, "'seen'", cause)
    if cause == "its words":
        ok(api.post("/models/m/train", json={"rows": rows, "target": "y", "effort": "fast", "categorical": "seen"}))
        assert api.get("/models/m/export?format=onnx").status_code == 200


def test_a_precomputed_kernel():
    x = np.random.default_rng(0).normal(size=(30, 3))
    matrix = (x @ x[:20].T + 1) ** 2
    fitted = ridgeserve.KernelRegressor(kernel="precomputed", penalty=0.1).fit(matrix[:20], x[:20, 0])
    rows = [{f"x{at}": value for at, value in enumerate(row)} for row in matrix.tolist()]
    assert_agrees(import_model(json.loads(fitted.export())), rows)


def test_a_forecaster_is_refused_by_the_name_of_its_time(api):
    rows = [{"step": step, "y": step % 4 + step / 10} for step in range(24)]
    ok(api.post("/models/m/train", json={"rows": rows, "target": "y", "time": "step", "horizon": 2}))
    refused(api.get("/models/m/export?format=onnx"), 422, "'step'", "JSON")


def test_the_client_and_the_command_give_the_same_graph(served, tmp_path):
    with ridgeserve.Client(served.url) as client:
        model = client.train("onnx", PENGUINS, target="species", kernel="rbf", gamma=0.1, penalty=0.1)
        graph, rows = client.export("onnx", format="onnx"), model.example["rows"]
        np.testing.assert_allclose(run(graph, rows)["probabilities"], client.predict("onnx", rows).probabilities)
        assert json.loads(opened(graph).get_modelmeta().custom_metadata_map["classes"]) == model.classes
        client.export("onnx", tmp_path / "client.onnx")
        with pytest.raises(ridgeserve.UnusableError, match="onnx"):
            client.export("onnx", tmp_path / "model", format="pmml")
    command = "export", "onnx", "--url", served.url
    succeeds(*command, "-o", tmp_path / "command.onnx")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [graph, graph]
    assert invoke(*command, "--format", "onnx").stdout_bytes == graph
    assert "pmml" in fails(*command, "--format", "pmml")


def test_a_web_worker_starts_without_onnx():
    program = "import sys, ridgeserve.web.app; sys.exit('onnx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
