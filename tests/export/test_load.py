"""An export that is opened in Python answers as the service does."""

import io

import msgspec
import numpy as np
import pandas as pd
import pytest

import ridgeserve
from tests.services import PENGUINS

FRAME = pd.read_csv(PENGUINS).dropna(subset="body_mass_g")


@pytest.fixture(scope="module")
def client(served):
    with ridgeserve.Client(served.url) as client:
        for name, target in {"load-mass": "body_mass_g", "load-kind": "species"}.items():
            client.train(name, PENGUINS, target=target, kernel="rbf", gamma=0.1, penalty=0.1)
        yield client


def outcome(predict, *arguments, **options):
    try:
        return msgspec.structs.replace(predict(*arguments, **options), model="", version=0)
    except ridgeserve.RidgeserveError as error:
        return type(error), error.code, error.message


@pytest.mark.parametrize("name", ["load-mass", "load-kind"])
@pytest.mark.parametrize(
    ("data", "options"),
    [
        (FRAME, {"interval": 0.9}),
        (FRAME.assign(island="Mars"), {"keep": ["sex", "year"], "gradient": True}),
        (FRAME.iloc[0].to_dict(), {"probabilities": False}),
        (FRAME[:0], {}),
        (PENGUINS, {"keep": "island,sex", "on_error": "skip"}),
        (FRAME.to_csv(sep=";", decimal=",").encode(), {"decimal": ","}),
        (FRAME.drop(columns="sex"), {}),
        (FRAME, {"intervall": 0.9}),
        ("absent.csv", {}),
    ],
    ids=["frame", "unseen", "record", "no rows", "path", "bytes", "lacks a column", "misspelt", "no file"],
)
def test_it_takes_and_gives_what_the_client_does(client, name, data, options):
    model = ridgeserve.load(client.export(name))
    assert outcome(model.predict, data, **options) == outcome(client.predict, name, data, **options)


def test_a_file_is_named_in_the_reply(client, tmp_path):
    client.export("load-mass", tmp_path / "mass.json")
    model = ridgeserve.load(tmp_path / "mass.json")
    assert model.features == client.model("load-mass").features
    assert (model.predict(FRAME).model, len(model.predict(FRAME).predictions)) == ("mass", len(FRAME))


def test_a_long_table_is_joined_from_its_parts():
    model = ridgeserve.load({"kernel": "linear", "points": [[1]], "alpha": [2], "features": ["x"]})
    values = np.arange(210_000) % 7
    text = "x,id\nbad,a\n" + "".join(f"{value},b\n" for value in values) + "bad,c\n"
    answer = model.predict(io.StringIO(text), keep="id", on_error="skip")
    assert answer.predictions == [None, *(2 * values), None]
    assert answer.keep == {"id": ["a", *"b" * len(values), "c"]}
    assert [row for note in answer.notes if note.code == "rows_skipped" for row in note.rows] == [0, len(values) + 1]


def test_what_is_no_json_export_is_refused(client):
    with pytest.raises(ridgeserve.UnreadableError, match="not a JSON export"):
        ridgeserve.load(client.export("load-mass", format="onnx"))
    with pytest.raises(ridgeserve.UnusableError, match="cannot be imported"):
        ridgeserve.load(b"[1, 2]")
