"""Suggestions and gradients."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF as Smooth
from sklearn.gaussian_process.kernels import ConstantKernel

from tests.lifecycle.rows import RBF, codes, trained, wavy
from tests.services import PENGUINS, ok, refused


def suggested(api, **body):
    return ok(api.post("/models/m/suggest", json=body))


@pytest.mark.parametrize(("goal", "sign"), [("maximize", 1), ("minimize", -1)])
def test_the_first_pick_has_the_greatest_expected_improvement(api, goal, sign):
    rows, candidates = wavy(12, 0), wavy(300, 1)["X"]
    scale = trained(api, json=rows | RBF | {"standardize": False, "std": True})["prior_variance"]
    kernel = ConstantKernel(scale) * (Smooth(1.0) + ConstantKernel(1e6))
    process = GaussianProcessRegressor(kernel, alpha=0.1 * scale, optimizer=None).fit(
        rows["X"], sign * np.array(rows["y"])
    )
    mean, deviation = process.predict(candidates, return_std=True)
    z = (mean - process.predict(rows["X"]).max()) / deviation
    best = int(np.argmax(deviation * (z * norm.cdf(z) + norm.pdf(z))))
    reply = suggested(api, X=candidates, goal=goal, count=3)
    assert (reply["index"][0], reply["rows"][0]) == (best, dict(zip(("x0", "x1"), candidates[best], strict=True)))
    assert reply["predictions"][0] == pytest.approx(sign * mean[best], abs=1e-4)
    assert len(set(reply["index"])) == 3


def test_a_few_rounds_find_the_bottom_of_a_bowl(api):
    def depth(X):
        return np.square(np.array(X) - [0.3, 70]) @ [1, 1e-4]

    X = np.random.default_rng(0).random((5, 2)) * [1, 100]
    trained(api, json={"X": X.tolist(), "y": depth(X).tolist(), "kernel": "rbf"})
    for _ in range(5):
        reply = suggested(api, goal="minimize", count=2, ranges={"x0": [0, 1], "x1": [0, 100]})
        assert np.all(np.diff([reply["lower"], reply["predictions"], reply["upper"]], axis=0) >= 0)
        new = [list(row.values()) for row in reply["rows"]]
        trained(api, "m/append", json={"X": new, "y": depth(new).tolist()})
        X = np.vstack([X, new])
    assert depth(X).min() < 1e-3 < depth(X[:5]).min()


def test_suggestions_keep_to_their_ranges_and_differ(api):
    trained(api, params={"target": "body_mass_g", "kernel": "linear"}, content=PENGUINS.read_bytes())
    ranges = {"bill_length_mm": [40, 45], "year": [2007, 2008, 2009], "island": ["Dream", "Biscoe"], "sex": "female"}
    rows = pd.DataFrame(suggested(api, count=8, ranges=ranges)["rows"])
    assert rows["bill_length_mm"].between(40, 45).all()
    assert rows["flipper_length_mm"].between(172, 231).all()
    assert all(rows[name].isin(np.ravel(ranges[name])).all() for name in ("year", "island", "sex"))
    assert len(rows.round(1).drop_duplicates()) == 8
    fixed = suggested(api, count=5, ranges=rows.iloc[0].to_dict() | {"sex": ["male", "female"]})
    assert (len(fixed["rows"]), codes(fixed)) == (2, ["fewer_suggestions"])
    picked = ok(api.post("/models/m/suggest?on_error=skip", content=PENGUINS.read_bytes()))
    assert picked["rows"][0]["year"] == pd.read_csv(PENGUINS)["year"][picked["index"][0]]


def test_what_cannot_be_suggested_is_refused(api):
    trained(api, json=wavy(20, 0) | RBF)
    for body, word in [
        ({"ranges": {"x9": [0, 1]}}, "x9"),
        ({"ranges": {"x0": [1, 0]}}, "least and greatest"),
        ({"ranges": {"x0": ["low", "high"]}}, "least and greatest"),
        ({"ranges": {"x0": []}}, "ranges"),
        ({"goal": "max"}, "maximize"),
        ({"output": "z"}, "targets"),
        ({"rows": []}, "candidate"),
        ({"X": [[0, 0]], "ranges": {"x0": 1}}, "one or the other"),
    ]:
        refused(api.post("/models/m/suggest", json=body), 422, word)
    assert api.post("/models/m/suggest", json={"ranges": {"x0": [-1e308, 1e308]}}).status_code in (200, 422)
    trained(api, json={"X": [1, 2, 3, 4], "y": ["a", "a", "b", "b"], **RBF})
    refused(api.post("/models/m/suggest", json={}), 422, "ridge regression")


def test_gradients_are_the_derivative_of_the_kernel_sum(api):
    points, alpha, rows = (np.random.default_rng(seed).normal(size=(9, 2)) for seed in range(3))
    bare = {"kernel": "rbf", "gamma": 0.5, "points": points.tolist(), "alpha": alpha.tolist()}
    ok(api.post("/models/m/import", json=bare), 201)
    offsets = points - rows[:, None]
    expected = np.einsum("rp,rpc,pt->rct", np.exp(-0.5 * np.square(offsets).sum(axis=2)), offsets, alpha)
    found = ok(api.post("/models/m/predict?gradient=true", json={"X": rows.tolist()}))["gradients"]
    assert np.array([list(row.values()) for row in found]) == pytest.approx(expected, abs=1e-8)


def test_gradients_are_in_the_columns_own_units_and_reach_csv(api):
    trained(api, params=RBF | {"target": "body_mass_g"}, content=PENGUINS.read_bytes())
    frame = pd.read_csv(PENGUINS).head(3)

    def answer(rows):
        text = rows.to_csv(index=False)
        reply = api.post("/models/m/predict?gradient=true", content=text, headers={"Accept": "text/csv"})
        return pd.read_csv(io.BytesIO(reply.content))

    found = answer(frame)
    assert "gradient_island" not in found
    for name in ("bill_depth_mm", "year"):
        above, below = (answer(frame.assign(**{name: frame[name] + step}))["prediction"] for step in (1e-3, -1e-3))
        assert found[f"gradient_{name}"].tolist() == pytest.approx(((above - below) / 2e-3).tolist(), rel=1e-4)
