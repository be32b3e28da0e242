"""Tables that are read in blocks, from an upload or a `source`, with a sample small enough to be quick."""

import subprocess
import uuid

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from scipy.special import expit
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, Ridge

from ridgeserve.config import Config
from ridgeserve.numerics.solvers.nystrom import direct
from ridgeserve.training import streaming
from ridgeserve.training.streaming import pieces
from tests.scale.dask_processes import DaskProcesses
from tests.services import COMMAND, clean_environment, in_process, ok, refused
from tests.store.places import BLOBS, needs_servers, s3

ROWS = 6_000
random = np.random.default_rng(0)
X = np.sort(random.normal(size=(ROWS, 2)), axis=0)
X[:, 1] = random.permutation(X[:, 1])
Y, WEIGHTS = np.sin(X.sum(axis=1)) + random.normal(0, 0.3, ROWS), random.uniform(0.5, 2, ROWS)
COLUMNS = {"a": X[:, 0], "b": X[:, 1], "w": WEIGHTS, "y": Y}
FIXED = {"target": "y", "weights": "w", "gamma": 0.5, "lambda": 0.5, "centers": 25, "standardize": False}


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(streaming, "FEWEST_SAMPLE_ROWS", 600)
    monkeypatch.setattr(streaming, "MOST_SAMPLE_ROWS", 600)
    monkeypatch.setattr(pieces, "PIECE_CELLS", 4_000)


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


@pytest.fixture
def api(root):
    with in_process(Config(home=root.parent / "home", source_root=str(root))) as client:
        yield client


def write(folder, kind="parquet", rows=ROWS, **columns):
    folder.mkdir(exist_ok=True)
    (folder / "_SUCCESS").write_text("done")
    table = pa.table(COLUMNS | columns)[:rows]
    for number in range(3):
        part, path = table[number * rows // 3 : (number + 1) * rows // 3], folder / f"{number}.{kind}"
        pq.write_table(part, path, row_group_size=500) if kind == "parquet" else pyarrow.csv.write_csv(part, path)


def trained(api, content=None, **settings):
    return ok(api.post("/models/m/train", params=settings, content=content))["result"]


def predicted(api):
    return ok(api.post("/models/m/predict", json={"X": X[::20].tolist()}))


def reference_features(api):
    """scikit-learn's, on the centres that the model explains itself by."""
    (explanation,) = ok(api.post("/models/m/explain", json={"X": [[0, 0]], "top": 25}))["explanations"]
    points = explanation["points"]
    assert [point["values"]["a"] for point in points] == [X[point["index"], 0] for point in points]
    return Nystroem(gamma=0.5, n_components=25).fit(X[[point["index"] for point in points]]).transform(X)


def notes_of(model):
    return {note["code"]: note["message"] for note in model["notes"]}


@pytest.mark.parametrize(("kind", "flops"), [("parquet", 0), ("csv", np.inf)], ids=["direct", "falkon"])
def test_every_row_of_a_sorted_folder_is_fitted(api, root, monkeypatch, kind, flops):
    monkeypatch.setattr(direct, "ridge_flops", lambda *_: flops)
    write(root / "table", kind)
    model = trained(api, source="table", **FIXED)
    assert model["rows"] == ROWS
    assert 500 < model["cv"]["rows"] < 700
    assert model["columns"][0]["min"] < -2 < 2 < model["columns"][0]["max"]
    features = reference_features(api)
    expected = Ridge(0.5).fit(features, Y, WEIGHTS).predict(features[::20])
    np.testing.assert_allclose(predicted(api)["predictions"], expected, atol=1e-4)


def test_logistic_regression_is_fitted_to_every_row_of_an_upload(api, root):
    pyarrow.csv.write_csv(pa.table(COLUMNS | {"y": Y > 0}), root / "t.csv")
    assert "streamed" in notes_of(trained(api, (root / "t.csv").read_bytes(), method="logistic", **FIXED))
    features = reference_features(api)
    expected = LogisticRegression(C=2, tol=1e-10, solver="newton-cholesky").fit(features, Y > 0, WEIGHTS)
    chances = np.array(predicted(api)["probabilities"])[:, 1]
    np.testing.assert_allclose(chances, expit(expected.decision_function(features[::20])), atol=1e-3)


def test_the_default_model_leaves_out_a_wild_target_and_counts_what_the_sample_missed(api, root):
    y, b, colours = Y.copy(), X[:, 1].copy(), ["red", "blue"] * (ROWS // 2)
    y[-1], y[:7], b[-2], colours[-3] = 1e9, np.nan, np.nan, "green"
    write(root / "table", y=y, b=b, w=colours)
    model = trained(api, source="table", centers=60, effort="fast")
    assert model["rows"] == ROWS - 8
    assert {"streamed", "wild_target", "missing_filled", "unseen_category"} <= notes_of(model).keys()
    assert "7 had no target" in notes_of(model)["rows_dropped"]
    rows = [{"a": a, "b": b, "w": "red"} for a, b in X[::20].tolist()]
    errors = ok(api.post("/models/m/predict", json={"rows": rows}))["predictions"] - np.sin(X[::20].sum(axis=1))
    assert np.sqrt(np.mean(errors**2)) < 0.1


def test_a_class_of_one_row_is_not_missed(api, root):
    write(root / "table", "csv", y=["common"] * (ROWS - 1) + ["rare"])
    assert trained(api, source="table", **FIXED)["classes"] == ["common", "rare"]


def test_a_linear_kernel_is_least_squares_on_every_row(api, root):
    write(root / "table")
    trained(api, source="table", kernel="linear", ignore="w", standardize=False, **{"lambda": 1})
    np.testing.assert_allclose(predicted(api)["predictions"], Ridge(1).fit(X, Y).predict(X[::20]), atol=1e-8)


@pytest.mark.parametrize("rows", [ROWS, 300], ids=["streamed", "held"])
def test_a_bad_cell_in_the_last_row_is_named(api, root, rows):
    write(root / "table", "csv", rows, b=[*map(str, X[: rows - 1, 1]), *["oops"] * (ROWS - rows + 1)])
    reply = api.post("/models/m/train", json={"source": "table", **FIXED})
    refused(reply, 422, "'b'", "oops", f"row {rows // 3} (line {rows // 3 + 1})", "2.csv")


def test_files_with_other_columns_are_refused(api, root):
    write(root / "table")
    pq.write_table(pa.table({"a": [1.0], "w": [1.0], "y": [1.0]}), root / "table" / "3.parquet")
    refused(api.post("/models/m/train", params={"source": "table", **FIXED}), 422, "3.parquet", "'b'")


def test_a_held_source_is_kept_for_appending_and_a_streamed_one_is_not(api, root):
    write(root / "short", "csv", 300)
    write(root / "long")
    more = {"rows": [{"a": 0, "b": 0, "w": 1, "y": 0}]}
    assert trained(api, source="short", **FIXED)["rows"] == 300
    assert ok(api.post("/models/m/append", json=more))["result"]["rows"] == 301
    assert trained(api, source="long", promote="if_better", **FIXED)["promotion"]["promoted"]
    assert refused(api.post("/models/m/append", json=more), 422, "streamed")["code"] == "table_not_kept"
    assert "streamed" in trained(api, source="short", promote="if_better", **FIXED)["promotion"]["reason"]
    assert ok(api.post("/models/m/compare?versions=1,3", content=(root / "long/1.parquet").read_bytes()))["best"] == 3
    assert "sample" in notes_of(ok(api.post("/cv", json={"source": "long", **FIXED}))["result"])["streamed"]


def test_a_source_stays_within_the_root(api, root):
    write(outside := root.parent / "root2", rows=30)
    (root / "link").symlink_to(outside)
    (root / "folder").mkdir()
    (root / "folder" / "0.parquet").symlink_to(outside / "0.parquet")
    for source in ("../root2", str(outside), "link", "link/0.parquet", "folder"):
        assert refused(api.post("/models/m/train", params={"source": source}), 403)["code"] == "outside_source_root"
    refused(api.post("/models/m/train", params={"source": "absent"}), 422, "absent")
    refused(api.post("/models/m/train", params={"source": "folder"}, content=b"x,y\n1,2\n"), 422, "one of them")
    with in_process(Config(home=root.parent / "other"), worker=False) as rootless:
        refused(rootless.post("/models/m/train", params={"source": str(outside)}), 403, "--source-root")


def test_the_command_line_takes_any_folder(root):
    write(root / "table", rows=90)
    command = [*COMMAND, "train", "m", "table", "--home", "home", "--gamma", "1", "--json"]
    done = subprocess.run(command, cwd=root, env=clean_environment(), capture_output=True, text=True, check=True)
    assert '"rows":90' in "".join(done.stdout.split())


def test_dask_workers_read_a_source_and_are_handed_an_upload(root):
    write(root / "table")
    pq.write_table(pa.table(COLUMNS), root / "t.parquet")
    with (
        DaskProcesses(workers=1) as dask,
        in_process(Config(home=root.parent / "home", source_root=str(root), scheduler=dask.address)) as api,
    ):
        for table in ({"source": "table"}, {"content": (root / "t.parquet").read_bytes()}):
            assert "streamed" in notes_of(trained(api, **table, **FIXED))
            features = reference_features(api)
            expected = Ridge(0.5).fit(features, Y, WEIGHTS).predict(features[::20])
            np.testing.assert_allclose(predicted(api)["predictions"], expected, atol=1e-6)


@needs_servers
@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_source_in_a_bucket(root, kind):
    write(root / "table", kind)
    prefix = f"{BLOBS}/{uuid.uuid4().hex}"
    for path in (root / "table").iterdir():
        s3().pipe_file(f"{prefix}/table/{path.name}", path.read_bytes())
    with in_process(Config(home=root / "home", source_root=prefix)) as api:
        assert trained(api, source="table/", **FIXED)["rows"] == ROWS
        assert trained(api, source=f"{prefix}/table/1.{kind}", **FIXED)["rows"] == ROWS // 3
        refused(api.post("/models/m/train", params={"source": "table/../.."}), 403)
        refused(api.post("/models/m/train", params={"source": "tab"}), 422, "no file")
