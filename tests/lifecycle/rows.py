import numpy as np

from tests.services import ok

RBF = {"gamma": 0.5, "lambda": 0.1}


def wavy(count, seed, noise=0.1):
    random = np.random.default_rng(seed)
    X = random.normal(size=(count, 2))
    return {"X": X.tolist(), "y": (np.sin(2 * X[:, 0]) + X[:, 1] + noise * random.normal(size=count)).tolist()}


def both(*tables):
    return {key: [cell for table in tables for cell in table[key]] for key in ("X", "y")}


def trained(api, path="m/train", **sent):
    return ok(api.post(f"/models/{path}", **sent))["result"]


def codes(reply):
    return [note["code"] for note in reply["notes"]]
