"""Triton's HTTP client, at its defaults unless a call says otherwise."""

import asyncio

import numpy as np
from case import FRAME, HEADERS, MATRIX, URL, report
from tritonclient.http import InferenceServerClient, InferenceServerClientPlugin, InferInput, InferRequestedOutput, aio
from tritonclient.utils import InferenceServerException, np_to_triton_dtype, triton_to_np_dtype


class Key(InferenceServerClientPlugin):
    def __call__(self, request):
        request.headers.update(HEADERS)


def failure(call, *arguments):
    try:
        call(*arguments)
    except InferenceServerException as error:
        return [error.status(), error.message()]


client, keyless = (InferenceServerClient(URL.removeprefix("http://")) for _ in range(2))
client.register_plugin(Key())


async def without_blocking(model, inputs):
    async with aio.InferenceServerClient(URL.removeprefix("http://")) as other:
        return (await other.infer(model, inputs, headers=dict(HEADERS))).as_numpy("predict")


def tensor(name, array, **options):
    return InferInput(name, array.shape, np_to_triton_dtype(array.dtype)).set_data_from_numpy(array, **options)


def columns(**options):
    return [tensor(name, FRAME[name].to_numpy().reshape(-1, 1), **options) for name in FRAME]


def answer(model, inputs, output="predict", **options):
    return client.infer(model, inputs, **options).as_numpy(output)


def as_described(model):
    """What a generic client does: it builds the inputs from the metadata."""
    inputs = client.get_model_metadata(model)["inputs"]
    return [
        tensor(each["name"], FRAME[[each["name"]]].to_numpy(triton_to_np_dtype(each["datatype"]))) for each in inputs
    ]


matrix = [tensor("input__0", MATRIX.astype(np.float32))]
client.load_model("sum")
probabilities = [InferRequestedOutput("predict", binary_data=False), InferRequestedOutput("predict_proba")]
report(
    {
        "up": [keyless.is_server_live(), keyless.is_server_ready(), client.is_model_ready("sum", "2")],
        "down": [client.is_model_ready("absent"), client.is_model_ready("sum", "9")],
        "server": client.get_server_metadata()["name"],
        "dims": client.get_model_config("sum")["input"][0]["dims"],
        "index": [entry["version"] for entry in client.get_model_repository_index() if entry["name"] == "sum"],
        "id": client.infer("sum", matrix, request_id="r-1").get_response()["id"],
        "failure": failure(client.infer, "price", columns()[1:]),
        "unload": failure(client.unload_model, "sum"),
        "statistics": failure(client.get_inference_statistics, "sum"),
        "keyless": failure(keyless.infer, "sum", matrix),
        "notes": client.infer("sum", matrix, sequence_id=1).get_response()["parameters"]["notes"],
        "sum": [
            answer("sum", matrix),
            answer("sum", [tensor("input", MATRIX, binary_data=False)]),
            answer("sum", matrix, "output__0", outputs=[InferRequestedOutput("output__0")]),
            answer("sum", matrix, request_compression_algorithm="gzip", response_compression_algorithm="gzip"),
            answer("sum", matrix, request_compression_algorithm="deflate", priority=1, timeout=10**6),
            client.async_infer("sum", matrix).get_result().as_numpy("predict"),
            asyncio.run(without_blocking("sum", matrix)),
            answer("sum", [tensor("input", MATRIX.astype(np.float16))]),
        ],
        "sum@2": [answer("sum", matrix, model_version="2"), answer("sum@staging", matrix)],
        "price": [answer("price", inputs) for inputs in (columns(), columns(binary_data=False), as_described("price"))],
        **{model: [answer(model, columns())] for model in ("pair", "size", "grade", "cheap")},
        "probabilities": answer("size", columns(), "predict_proba", outputs=probabilities),
        "upper": answer("price", columns(), "upper", parameters={"interval": 0.8}),
    }
)
