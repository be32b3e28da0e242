import json
import sys

import pytest

from ridgeserve.cli.plot import cv_figure
from tests.cli.running import fails, succeeds
from tests.services import PENGUINS


def test_the_curve_is_the_reports(served, tmp_path):
    flags = ("--target", "body_mass_g", "--kernel", "linear", "--lambda", "10,0,1", "--url", served.url)
    report = json.loads(succeeds("cv", PENGUINS, *flags, "--json", "--plot", tmp_path / "cv.PNG"))["result"]
    assert (tmp_path / "cv.PNG").read_bytes().startswith(b"\x89PNG")
    lines = {line.get_label(): line.get_xydata().tolist() for line in cv_figure(report).axes[0].lines}
    assert lines["validation"] == sorted([c["lambda"], c["mse"]] for c in report["candidates"])
    assert lines["its training error"] == sorted([c["lambda"], c["train_mse"]] for c in report["candidates"])
    (best,) = (line for line in succeeds("cv", PENGUINS, *flags).splitlines() if line.endswith("best"))
    assert float(best.split()[1]) == report["best"]["lambda"]


@pytest.mark.parametrize(
    ("candidates", "axis"),
    [
        ([{"kernel": "rbf", "gamma": gamma} for gamma in (1, 2)], "γ"),
        ([{"kernel": "linear"}, {"kernel": "rbf", "gamma": 1}], "kernel"),
        ([{"kernel": "auto", "lambda": 0}], "kernel"),
    ],
)
def test_with_no_list_of_penalties_it_draws_what_varies(candidates, axis):
    scored = [candidate | {"error_rate": 0.0, "std_error": 0.0, "train_error_rate": 0.0} for candidate in candidates]
    report = {"candidates": scored, "best": scored[0], "scoring": "error_rate", "rows": 9, "settings": {"cv": "kfold"}}
    assert cv_figure(report).axes[0].get_xlabel() == axis


def test_a_missing_matplotlib_is_said_before_any_work(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "pip install" in fails("cv", PENGUINS, "--plot", tmp_path / "cv.png", "--home", tmp_path)
    assert "no jobs" in succeeds("jobs", "--home", tmp_path)
