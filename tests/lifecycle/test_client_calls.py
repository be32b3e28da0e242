"""The Python client's calls for a model in use, against a real service."""

import numpy as np
import pandas as pd

from ridgeserve import Client
from tests.lifecycle.rows import wavy


def frame(count, seed):
    rows = wavy(count, seed)
    return pd.DataFrame(rows["X"], columns=["a", "b"]).assign(y=rows["y"])


def test_a_model_is_watched_refreshed_and_asked_what_to_try(served):
    with Client(served.url) as client:
        client.train("cycle", frame(10, 0), target="y", gamma=0.5, penalty=0.1, tags=["first"])
        later = frame(100, 1)
        assert client.drift("cycle", later.assign(a=later["a"] + 9)).columns["a"].drifted
        assert client.drift("cycle", since=0).rows == 0
        error = client.evaluate("cycle", later, record=True).rmse
        assert [each.rmse for each in client.evaluations("cycle")] == [error]

        model = client.append("cycle", later[["a", "b"]], later["y"], promote="if_better")
        assert (model.rows, model.lineage.parent, model.promotion.promoted) == (110, 1, True)
        assert client.compare("cycle", frame(50, 2), versions=[1, "prod"]).best == 2
        assert [each.version for each in client.versions("cycle", tag="first")] == [1]

        assert client.suggest("cycle", ranges={"a": np.array([0, 1]), "b": 2}).rows[0]["b"] == 2
        assert len(client.suggest("cycle", frame(20, 3), count=2).index) == 2
        assert client.predict("cycle", {"a": 0, "b": 0}, gradient=True).gradients[0]["b"] > 0.5
