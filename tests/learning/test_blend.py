"""The default model, a blend of kernels and trees, from a table to its answers and its export."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from ridgeserve.answers.explain import explain
from ridgeserve.answers.predict import predict
from ridgeserve.errors import UnusableError
from ridgeserve.model import artifact
from ridgeserve.model.export import export_model, import_model
from ridgeserve.settings.spec import ExplainOptions, parse_spec
from ridgeserve.tables import read_file
from ridgeserve.training import cross_validate, train

KNOWN = 500


def table(frame):
    return read_file(frame.to_csv(index=False).encode())


def fit(frame, **settings):
    return train(table(frame), parse_spec({"target": "y", "effort": "fast", **settings}))


def names(model):
    return [term["name"] for term in model.info.terms]


def numbers(rows, columns="abcd", seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(random.normal(size=(rows, len(columns))), columns=list(columns)), random


@pytest.fixture(scope="module", params=["number", "two classes", "three classes"])
def ruled(request):
    """A smooth effect and a sharp rule on three columns, one of them a category."""
    frame, random = numbers(KNOWN + 1_000)
    frame["shop"] = random.choice(list("pqrstu"), len(frame))
    level = np.sin(frame.a) + 3 * ((frame.b > 0.3) & (frame.c < 0.5) & (frame.shop > "q"))
    level += 0.3 * random.normal(size=len(frame))
    cuts = {"two classes": [0.5], "three classes": [0, 1.5]}.get(request.param)
    frame["y"] = level if cuts is None else np.array(list("xyz"))[np.searchsorted(cuts, level)]
    return frame[:KNOWN], frame[KNOWN:], fit(frame[:KNOWN])


def error(model, frame):
    answer = predict(model, table(frame))
    if model.target.classes:
        return log_loss(frame.y, answer.probabilities)
    return np.mean(np.square(frame.y - answer.predictions)) ** 0.5


def test_it_beats_the_learnt_kernel_alone_on_sharp_rules_and_reports_its_error(ruled):
    known, new, model = ruled
    alone = fit(known, cv="loo")
    assert (model.info.settings["method"], alone.info.settings["method"]) == (
        "logistic" if model.target.classes else "ridge",
        "ridge",
    )
    assert "forest" in names(model)
    assert not alone.others
    assert error(model, new) < error(alone, new)
    reported = model.info.metrics.log_loss or model.info.metrics.rmse
    assert reported == pytest.approx(error(model, new), rel=0.3)


def test_the_settings_of_a_report_give_its_winner_again(ruled):
    known, new, model = ruled
    report = cross_validate(table(known), parse_spec({"target": "y", "effort": "fast"}))
    again = train(table(known), parse_spec(report.settings))
    assert predict(again, table(new)) == predict(model, table(new))


def test_an_explanation_adds_up_by_point_by_column_and_by_term(ruled):
    _, new, model = ruled
    answer = predict(model, table(new[:3]))
    for row, each in enumerate(explain(model, table(new[:3]), ExplainOptions(top=7)).explanations):
        assert each.prediction == pytest.approx(np.max((answer.scores or answer.predictions)[row]))
        assert each.prediction == pytest.approx(each.baseline + sum(each.features.values()))
        assert each.prediction == pytest.approx(each.intercept + each.rest + sum(p.contribution for p in each.points))
        assert each.prediction == pytest.approx(each.intercept + sum(each.terms.values()))
        assert all(point.term in each.terms and point.values for point in each.points)


def test_it_is_stored_and_exported_as_format_2(ruled, tmp_path):
    _, new, model = ruled
    with (tmp_path / "model").open("w+b") as file:
        artifact.dump(model, file)
        file.seek(0, io.SEEK_SET)
        loaded = artifact.load(file)
    document = json.loads(export_model(model))
    assert document["format"] == 2
    assert not {"kernel", "alpha"} & document.keys()
    for copy in (loaded, import_model(document)):
        assert predict(copy, table(new)) == predict(model, table(new))


def test_a_forest_answers_as_its_export_reads(ruled):
    _, new, model = ruled
    (stored,) = [term["forest"] for term in json.loads(export_model(model))["terms"] if term["type"] == "forest"]
    rows, lookup = model.encoder.encode(table(new[:40])).matrix, stored["coordinates"]

    def coordinate(row, operation, a, b):
        first, second = (
            row[at % len(row)] * lookup["scale"][at % len(row)] + lookup["center"][at % len(row)] for at in (a, b)
        )
        return [
            row[a],
            operation == 1 and lookup["table"][b + 1 + int(row[a])],
            first - second,
            second and first / second,
        ][operation]

    def leaves(row):
        values = np.array([coordinate(row, *recipe) for recipe in lookup["recipes"]])
        return (values[stored["asked"]] > stored["borders"]) @ 2 ** np.arange(len(stored["asked"][0]))

    alpha = np.array(stored["alpha"])
    expected = [alpha[np.arange(len(alpha)), leaves(row)].sum(axis=0) for row in rows]
    (forest,) = model.function.forests
    np.testing.assert_allclose(forest(rows), expected, atol=1e-12)
    np.testing.assert_allclose(forest(rows[:1]), expected[:1], atol=1e-12)


@pytest.mark.parametrize(
    ("part", "value"),
    [("asked", 10**6), ("asked", -1), ("asked", 0.5), ("borders", None), ("recipes", 99), ("recipes", -1)],
)
def test_an_export_whose_forest_points_nowhere_is_refused(ruled, part, value):
    document = json.loads(export_model(ruled[2]))
    (forest,) = [term["forest"] for term in document["terms"] if term["type"] == "forest"]
    (forest | forest["coordinates"])[part][0][1] = value
    with pytest.raises(UnusableError, match="cannot be imported"):
        import_model(document)


def test_terms_that_add_nothing_are_dropped_and_the_export_keeps_its_layout():
    frame, random = numbers(200, "ab")
    model = fit(frame.assign(y=np.sin(frame.a) + frame.b + 0.01 * random.normal(size=200)))
    assert names(model) == ["learnt"]
    assert {"kernel", "points", "alpha"} <= json.loads(export_model(model)).keys()


def test_a_list_of_penalties_and_of_kernels_is_scored(ruled):
    known, _, _ = ruled
    report = cross_validate(
        table(known[:150]), parse_spec({"kernel": ["auto", "rbf"], "lambda": [0.1, 1], "effort": "fast"})
    )
    assert {(each.kernel, each.penalty) for each in report.candidates} == {
        (kernel, penalty) for kernel in ("auto", "rbf") for penalty in (0.1, 1)
    }


def test_trees_find_a_ratio_of_two_columns():
    frame, random = numbers(1_600, "abcdef")
    frame = np.exp(2 * frame).assign(b=lambda own: own.a * np.exp(0.1 * random.normal(size=1_600)))
    frame["y"] = np.where(frame.b / frame.a + 0.02 * random.normal(size=1_600) > 1, "up", "down")
    assert error(fit(frame[:1_000]), frame[1_000:]) < 0.25  # 0.69 is a coin's


def test_a_new_row_that_repeats_a_training_row_gets_its_target():
    frame, random = numbers(300)
    frame["y"] = frame.a + random.normal(size=300)
    model = fit(pd.concat([frame[:200], frame[:100]]))
    assert model.info.metrics.rmse > 0.85
    assert error(model, frame[100:200]) < 0.1 < 0.85 < error(model, frame[200:]) < 1.3


def test_a_smooth_noisy_table_is_served_from_a_reduced_set():
    frame, random = numbers(5_000, "ab")
    frame["y"] = np.where(frame.a - frame.b + random.logistic(size=5_000) > 0, "up", "down")
    known, new = frame[:2_600], frame[2_600:]
    model, best = fit(known), LogisticRegression().fit(known[["a", "b"]], known.y)
    assert model.info.points < 600
    assert f"{model.info.points} of the 2,600" in next(n.message for n in model.info.notes if n.code == "reduced_set")
    assert error(model, new) < 1.01 * log_loss(new.y, best.predict_proba(new[["a", "b"]]))


def test_a_trend_in_a_date_carries_on_past_the_data():
    frame, random = numbers(500, "bc")
    frame["day"] = pd.date_range("2020-01-01", periods=500)
    frame["y"] = np.arange(500) / 50 + 3 * ((frame.b > 0) & (frame.c > 0)) + 0.3 * random.normal(size=500)
    model = fit(frame[:400])
    assert "forest" in names(model)
    assert abs(np.mean(predict(model, table(frame[450:])).predictions - frame.y[450:])) < 0.6  # 1.5 if it stopped


def test_a_class_of_one_row_does_not_spoil_the_others():
    frame, _ = numbers(400)
    frame["y"] = np.where(frame.a > 0, "up", "down")
    frame.loc[0, "y"] = "odd"
    answer = predict(fit(frame[:200]), table(frame[200:]))
    assert np.mean(answer.predictions == frame.y[200:]) > 0.95


def test_logistic_regression_on_a_table_too_large_for_an_exact_fit():
    frame, random = numbers(2_000, "ab")
    frame["y"] = np.where(4 * np.sin(2 * frame.a) + random.logistic(size=2_000) > 0, "up", "down")
    exact, few = (fit(frame[:1_000], **settings) for settings in ({}, {"centers": 80}))
    assert (few.info.points, few.info.settings["method"]) == (80, "logistic")
    assert error(few, frame[1_000:]) < 1.05 * error(exact, frame[1_000:])


def test_a_class_that_is_all_in_one_group_is_still_predicted():
    frame, _ = numbers(700, "ab")
    frame["y"] = np.array(list("xyz"))[np.searchsorted([-0.5, 0.5], frame.a)]
    known = frame[:200].assign(site=np.where(frame.y[:200] == "x", 8, np.arange(200) % 8))
    assert error(fit(known, groups="site"), frame[200:]) < 0.15


@pytest.mark.parametrize("settings", [{}, {"method": "ridge"}], ids=["logistic", "ridge"])
def test_features_that_tell_nothing_are_reported_as_chance_and_not_as_worse(settings):
    frame, random = numbers(150, seed=2)
    metrics = fit(frame.assign(y=random.permutation(["no", "yes"] * 75)), **settings).info.metrics
    assert (metrics.error_rate, metrics.auc) == pytest.approx((0.5, 0.5), abs=0.15)


@pytest.mark.parametrize("settings", [{}, {"kernel": ["auto", "linear"]}], ids=["alone", "among others"])
def test_the_settings_of_a_report_shape_the_target_as_it_did(settings):
    frame, random = numbers(120, "ab")
    rows = table(frame.assign(y=np.exp(2 * frame.a + 0.2 * random.normal(size=120))))
    spec = parse_spec({"effort": "fast", **settings})
    again = cross_validate(rows, spec).settings
    assert (again["kernel"], again["transform"]) == ("auto", "none" if settings else "log")
    assert predict(train(rows, parse_spec(again)), rows).predictions == predict(train(rows, spec), rows).predictions
