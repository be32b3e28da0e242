"""KServe's REST client, over both of its protocols."""

import asyncio

import httpx
from case import FRAME, HEADERS, MATRIX, URL, report
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig
from kserve.protocol.infer_type import RequestedOutput
from kserve.utils.numpy_codec import from_np_dtype


def with_key(request):
    request.headers.update(HEADERS)
    return request


v1, v2 = (InferenceRESTClient(RESTConfig(protocol=protocol, auth=with_key)) for protocol in ("v1", "v2"))


def tensor(name, array, **options):
    built = InferInput(name, list(array.shape), from_np_dtype(array.dtype))
    built.set_data_from_numpy(array, **options)
    return built


def columns(**options):
    return [tensor(name, FRAME[name].to_numpy(), **options) for name in FRAME]


async def by_v1(model, instances):
    return (await v1.infer(URL, {"instances": instances}, model))["predictions"]


async def by_v2(model, inputs, **options):
    return (await v2.infer(URL, InferRequest(model, inputs, **options), model)).outputs[0].as_numpy()


async def findings():
    records, matrix = FRAME.to_dict("records"), [tensor("input-0", MATRIX)]
    try:
        failure = await by_v1("sum", [[1, 2]])
    except httpx.HTTPStatusError as error:
        failure = str(error)
    up = [v1.is_server_live(URL), v2.is_server_live(URL), v2.is_server_ready(URL)]
    headers = {}
    await v1.infer(URL, {"instances": [[1e9, 0, 0]], "unknown": 1}, "sum", response_headers=headers)
    explained = await v1.explain(URL, "sum", {"instances": MATRIX.tolist()})
    found = {
        "notes": headers["ridgeserve-notes"],
        "up": await asyncio.gather(*up, v1.is_model_ready(URL, "sum"), v2.is_model_ready(URL, "sum")),
        "down": [await v2.is_model_ready(URL, "absent")],
        "failure": failure,
        "sum": [
            await by_v1("sum", MATRIX.tolist()),
            await by_v2("sum", matrix),
            await by_v2("sum", [tensor("input-0", MATRIX.astype("float32"), binary_data=False)], request_id="r-1"),
            [explanation["prediction"] for explanation in explained["explanations"]],
            await by_v2("sum", matrix, request_outputs=[RequestedOutput("output-0", {"binary_data": True})]),
        ],
        "sum@2": [await by_v1("sum@2", MATRIX.tolist()), await by_v2("sum@staging", matrix)],
        "probabilities": await by_v2("size", columns(), request_outputs=[RequestedOutput("predict_proba")]),
    }
    for model in ("price", "pair", "size", "grade", "cheap"):
        found[model] = [
            await by_v1(model, records),
            await by_v1(model, [FRAME.to_dict("list")]),
            await by_v2(model, columns(), parameters={"content_type": "pd", "binary_data_output": True}),
            await by_v2(model, columns(binary_data=False)),
        ]
    return found


report(asyncio.run(findings()))
