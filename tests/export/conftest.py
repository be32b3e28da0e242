"""Models of every make, trained once, each with rows that it has and has not seen."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from ridgeserve.settings.spec import parse_spec
from ridgeserve.tables import read_file
from ridgeserve.training import train

KNOWN = 300
QUICK = {"lambda": 0.1, "cv": "kfold"}
FAMILIES = ("linear", "polynomial", "rbf", "laplacian", "matern", "cosine", "chi2", "sigmoid", "tanimoto")
# By name: the target, and the settings.
MAKES = {
    "blend": ("amount", {}),
    "blend of two classes": ("flag", {"costs": [1, 4], "positive": False}),
    "blend of three classes": ("grade", {}),
    **{name: ("amount", {"kernel": name, **QUICK}) for name in FAMILIES},
    "rough matern": ("amount", {"kernel": "matern", "nu": 0.5, "gamma": 0.3, **QUICK}),
    "smooth matern": ("amount", {"kernel": "matern", "nu": 2.5, "gamma": 0.3, **QUICK}),
    "log and bounds": ("price", {"kernel": "rbf", "transform": "log", "bounds": [2, 30], **QUICK}),
    "two targets": (["amount", "price"], {"kernel": "rbf", "solver": "nystrom", "centers": 40, **QUICK}),
    "calibrated": ("grade", {"kernel": "rbf", "gamma": 0.1, **QUICK}),
    "calibrated with a threshold": ("flag", {"kernel": "rbf", "gamma": 0.1, "costs": [5, 1], **QUICK}),
    "labels only": ("digit", {"kernel": "rbf", "gamma": 0.1, "method": "svm", "lambda": 0.1, "cv": "none"}),
}


def shops(rows, seed):
    """Whole numbers and tenths make ties in their differences and ratios, where a tree's border may lie."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"area": random.gamma(4, 20, rows), "opened": 1.7e9 + random.integers(0, 10**6, rows)})
    frame["bought"], frame["sold"] = random.integers(0, 30, (2, rows)) / 10
    frame["town"] = random.choice(["Århus", "Bonn", "Cork", "Derby", "7", "Évry"], rows)
    frame["size"] = random.choice(["S", "M", "L"], rows)
    frame["open late"], frame["parking"] = random.random((2, rows)) < 0.4
    level = np.log(frame.area) + 3 * ((frame.sold - frame.bought > 0.3) & (frame.town > "C")) + frame["open late"]
    level += 2 * (frame.sold > 2 * frame.bought) + 0.3 * random.normal(size=rows)
    frame = frame.astype(object)
    for name in ("area", "town", "parking"):
        frame.loc[random.random(rows) < 0.1, name] = None
    frame.loc[random.random(rows) < 0.05, "area"] = -999.0
    targets = {"amount": level, "price": np.exp(level - 4), "flag": level > 5.5, "digit": (level > 5.5) + 3}
    return frame, pd.DataFrame(targets | {"grade": np.array(["low", "fair", "top"])[np.searchsorted([5, 7], level)]})


@cache
def trained(make):
    target, settings = MAKES[make]
    frame, targets = shops(KNOWN, 0)
    known = frame.join(targets[target])
    known = known if "kernel" in settings else pd.concat([known, known[:150]])
    settings = settings | ({} if "kernel" in settings else {"effort": "fast"})
    settings |= {"task": "classification"} if target == "digit" else {}
    table = read_file(
        known.to_csv(index=False).encode(), spec := parse_spec({"target": target, "missing": [-999], **settings})
    )
    new = pd.concat([frame, shops(700, 1)[0]], ignore_index=True)
    new.loc[400:409, "town"], new.loc[405:415, "size"] = "Zug", "XL"
    new.loc[420:429, "size"], new.loc[425:435, "sold"], new.loc[430:440, "open late"] = None, None, None
    new.loc[450:455, "area"], new.loc[456:460, "area"] = 5_000.0, 0.0
    return train(table, spec), new


@pytest.fixture(params=MAKES)
def case(request):
    return trained(request.param)


@pytest.fixture
def blend():
    return trained("blend")
