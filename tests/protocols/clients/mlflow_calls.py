"""MLflow's scoring client, and the pandas forms that its documentation shows."""

import pandas as pd
from case import FRAME, MATRIX, NULLABLE, TYPED, URL, http, report
from mlflow.deployments import PredictionsResponse
from mlflow.exceptions import RestException
from mlflow.pyfunc.scoring_server.client import ScoringServerClient
from mlflow.utils.proto_json_utils import dump_input_data


def client_of(model):
    client = ScoringServerClient("127.0.0.1", 0)
    client.url_prefix = f"{URL}/models/{model}"
    client.ping()
    return client


def answer(model, data, **params):
    """The client cannot send a key, so where there is one it only writes the request and reads the reply."""
    if "Authorization" not in http.headers:
        return client_of(model).invoke(data, params or None).get_predictions("ndarray")
    reply = http.post(f"{URL}/models/{model}/invocations", dump_input_data(data, params=params or None))
    return PredictionsResponse.from_json(reply.text).get_predictions("ndarray")


def from_csv(model, frame):
    reply = http.post(
        f"{URL}/models/{model}/invocations", frame.to_csv().encode(), headers={"Content-Type": "text/csv"}
    )
    return reply.json()["predictions"]


failure = RestException(http.post(f"{URL}/models/absent/invocations", json={"inputs": [[1]]}).json())
report(
    {
        "failure": failure.error_code,
        "version": None if "Authorization" in http.headers else client_of("sum").get_version(),
        "sum": [answer("sum", MATRIX), answer("sum", pd.DataFrame(MATRIX)), from_csv("sum", pd.DataFrame(MATRIX))],
        "sum@2": [answer("sum@staging", MATRIX)],
        "price": [
            answer("price", FRAME),
            answer("price", TYPED),
            answer("price", NULLABLE),
            from_csv("price", TYPED),
            answer("price", {name: FRAME[name].to_numpy() for name in FRAME}),
            answer("price", FRAME.to_dict("records")),
            from_csv("price", FRAME),
        ],
        **{model: [answer(model, FRAME)] for model in ("pair", "size", "grade", "cheap")},
        "probabilities": answer("size", FRAME, output="predict_proba"),
    }
)
