"""What a user would otherwise write: scikit-learn behind Flask. Without PEER_MODEL, a route that computes nothing."""

import os

from flask import Flask, request

app = Flask(__name__)

if path := os.environ.get("PEER_MODEL"):
    import joblib
    import numpy as np

    model = joblib.load(path)

    @app.post("/predict")
    def predict():
        return {"predictions": model.predict(np.array(request.get_json()["X"])).tolist()}

else:

    @app.post("/predict")
    def nothing():
        request.get_json()
        return {"predictions": [0.0]}
