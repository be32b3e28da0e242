"""MLServer's codecs and types, with requests to carry them, as its documentation shows."""

import pandas as pd
from case import FRAME, MATRIX, URL, http, report
from mlserver.codecs import DatetimeCodec, NumpyCodec, NumpyRequestCodec, PandasCodec, StringCodec
from mlserver.types import (
    InferenceRequest,
    InferenceResponse,
    MetadataModelResponse,
    RepositoryIndexResponse,
    RequestOutput,
)


def infer(path, request):
    reply = http.post(f"{URL}/v2/models/{path}/infer", json=request.model_dump(mode="json"))
    reply.raise_for_status()
    return InferenceResponse.model_validate_json(reply.text)


def answer(path, request):
    return NumpyRequestCodec.decode_response(infer(path, request))


matrix, frame = NumpyRequestCodec.encode_request(MATRIX), PandasCodec.encode_request(FRAME)
dates = DatetimeCodec.encode_input("sold", list(pd.to_datetime(FRAME["sold"])), use_bytes=False)
probabilities = InferenceRequest(inputs=frame.inputs, outputs=[RequestOutput(name="predict_proba")])
metadata = MetadataModelResponse.model_validate_json(http.get(f"{URL}/v2/models/price").text)
index = RepositoryIndexResponse.model_validate_json(http.post(f"{URL}/v2/repository/index", json={}).text)
report(
    {
        "inputs": [tensor.name for tensor in metadata.inputs],
        "index": [entry.version for entry in index if entry.name == "sum"],
        "sum": [answer("sum", matrix), answer("sum", InferenceRequest(inputs=[NumpyCodec.encode_input("x", MATRIX)]))],
        "sum@2": [answer("sum/versions/2", matrix)],
        "price": [
            answer("price", frame),
            PandasCodec.decode_response(infer("price", frame)).to_numpy(),
            answer("price", InferenceRequest(inputs=[*frame.inputs[:-1], dates])),
            answer("price", PandasCodec.encode_request(FRAME, use_bytes=False)),
            answer("price", PandasCodec.encode_request(FRAME.astype({"area": "float32", "rooms": "uint8"}))),
            # A column of objects that are not all strings is packed as JSON.
            answer("price", PandasCodec.encode_request(FRAME.astype({"rooms": object}), use_bytes=False)),
        ],
        "size": [answer("size", frame), StringCodec.decode_output(infer("size", frame).outputs[0])],
        **{model: [answer(model, frame)] for model in ("pair", "grade", "cheap")},
        "probabilities": answer("size", probabilities),
    }
)
