"""MLflow's scoring client, and the pandas forms that its documentation shows."""

import pandas as pd
import requests
from case import FRAME, MATRIX, URL, report
from mlflow.exceptions import RestException
from mlflow.pyfunc.scoring_server.client import ScoringServerClient


def answer(model, data, **params):
    client = ScoringServerClient("127.0.0.1", 0)
    client.url_prefix = f"{URL}/models/{model}"
    client.ping()
    return client.invoke(data, params or None).get_predictions("ndarray")


def from_csv(model, frame):
    reply = requests.post(
        f"{URL}/models/{model}/invocations", frame.to_csv().encode(), headers={"Content-Type": "text/csv"}
    )
    return reply.json()["predictions"]


failure = RestException(requests.post(f"{URL}/models/absent/invocations", json={"inputs": [[1]]}).json())
report(
    {
        "failure": failure.error_code,
        "sum": [answer("sum", MATRIX), answer("sum", pd.DataFrame(MATRIX)), from_csv("sum", pd.DataFrame(MATRIX))],
        "sum@2": [answer("sum@staging", MATRIX)],
        "price": [
            answer("price", FRAME),
            answer("price", FRAME.assign(sold=pd.to_datetime(FRAME["sold"]))),
            answer("price", {name: FRAME[name].to_numpy() for name in FRAME}),
            answer("price", FRAME.to_dict("records")),
            from_csv("price", FRAME),
        ],
        **{model: [answer(model, FRAME)] for model in ("pair", "size", "grade", "cheap")},
        "probabilities": answer("size", FRAME, output="predict_proba"),
    }
)
