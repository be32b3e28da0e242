"""Requests that can be read in more than one way."""

import numpy as np
import pytest

from tests.services import ok, refused

EXACT = {"kernel": "linear", "lambda": 0}
SHARP = {"gamma": 5, "lambda": 0.01}


def train(api, **request):
    return ok(api.post("/models/m/train", **request))["result"]


def predict(api, **request):
    return ok(api.post("/models/m/predict", **request))


def codes(reply):
    return [note["code"] for note in reply["notes"]]


@pytest.mark.parametrize("categorical", ["zone, old,floor", "floor,zone, old", ["zone, old", "floor"]])
@pytest.mark.parametrize("form", [False, True])
def test_categorical_names_a_column_that_has_a_comma(api, categorical, form):
    table = '"zone, old",floor,area,y\n' + "".join(f"{row % 3},{row % 2},{row},{row * row}\n" for row in range(8))
    settings = SHARP | {"categorical": categorical}
    model = train(api, files={"file": table}, data=settings) if form else train(api, content=table, params=settings)
    assert [column["type"] for column in model["columns"]] == ["category", "category", "number"]


def test_whole_numbers_may_be_written_as_floats(api):
    body = {"X": [0, 1, 2, 3], "y": [0, 1, 4, 9], "kernel": "poly", "gamma": 1, "lambda": 0, "folds": 2.0}
    assert [entry["degree"] for entry in train(api, json=body | {"degree": [1.0, 2.0]})["cv"]["candidates"]] == [1, 2]
    refused(api.post("/cv", json=body | {"degree": 2.5}), 422, "degree", "2.5")
    bare = {"kernel": "poly", "degree": 2.0, "gamma": 1, "points": [[1], [-1]], "alpha": [2, -1]}
    ok(api.post("/models/m/import", json=bare), 201)
    assert predict(api, json={"X": [0.5]})["predictions"] == pytest.approx([4.25])


def test_quoted_codes_are_labels_and_quoted_quantities_are_numbers(api):
    assert "text_target" in codes(train(api, json={"X": list(range(6)), "y": ["1", "2", "10"] * 2, **SHARP}))
    assert predict(api, json={"X": [0, 2]})["predictions"] == ["1", "10"]
    for targets, task in (["2", "4", "6", "8"], {}), (["2", "2", "8", "8"], {"task": "regression"}):
        model = train(api, json={"X": [0, 1, 2, 3], "y": targets, **EXACT, **task})
        assert ("text_target" in codes(model)) == (not task)
        assert predict(api, json={"X": [1.5]})["predictions"] == pytest.approx([5])


def test_spellings_of_a_label_are_merged_if_truth_values_and_else_noted(api):
    model = train(api, content="a,y\n1,TRUE\n2,true\n3,False\n4,FALSE\n", params=SHARP)
    assert [label.lower() for label in model["classes"]] == ["false", "true"]
    assert "similar_categories" not in codes(model)
    assert "similar_categories" in codes(train(api, content="a,y\n1,Cat\n2,cat\n3,dog\n4,dog\n", params=SHARP))
    assert "similar_categories" in codes(train(api, json={"X": [1, 2, 3], "y": [1, "1", 2], "method": "svm"}))


def test_a_lone_column_of_decimal_commas_is_not_split_silently(api):
    train(api, content="a;y\n1,5;3\n2,5;5\n3,5;7\n", params=EXACT)
    refused(api.post("/models/m/predict", content="1,5\n2,5\n"), 422, "delimiter")
    for delimiter, expected in ("semicolon", [3, 5]), ("comma", [2, 4]):
        reply = predict(api, content="1,5\n2,5\n", params={"delimiter": delimiter})
        assert reply["predictions"] == pytest.approx(expected)


def test_the_header_of_a_numbered_frame_is_not_a_row_beside_whole_columns(api):
    table = "0,1,2\n" + "".join(f"{row},{row % 3}.5,{2 * row}\n" for row in range(12))
    model = train(api, content=table, params=EXACT)
    assert (model["rows"], model["features"]) == (12, ["0", "1"])
    assert "header_guessed" in codes(model)


def test_leave_one_out_under_a_huge_penalty_predicts_the_mean_of_the_others(api):
    targets = np.arange(6.0) ** 2
    report = ok(api.post("/cv", json={"X": list(range(6)), "y": targets.tolist(), "gamma": 1, "lambda": 1e200}))
    assert report["result"]["best"]["mse"] == pytest.approx(targets.var() * (6 / 5) ** 2)


def test_too_few_errors_for_an_interval_names_the_remedy_that_applies(api):
    asked = {"X": [1], "interval": 0.9}
    for rows, settings, remedy in (12, {"cv": "holdout"}, "kfold"), (5, {}, "more rows"), (1, {}, "9 rows or more"):
        train(api, json={"X": list(range(rows)), "y": list(range(rows)), **SHARP, **settings})
        refused(api.post("/models/m/predict", json=asked), 422, "needs 9", remedy)
    ok(api.post("/models/m/import", json={"kernel": "linear", "points": [1], "alpha": [1]}), 201)
    refused(api.post("/models/m/predict", json=asked), 422, "imported")
