"""Requests and replies of the Open Inference Protocol, written from its specification."""

import json
import struct

import numpy as np

JSON_LENGTH = "Inference-Header-Content-Length"
FORMATS = dict(
    zip(
        ["INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64", "FP16", "FP32", "FP64", "BOOL"],
        "bhiqBHIQefd?",
        strict=True,
    )
)


def pack(datatype, values):
    if datatype == "BYTES":
        return b"".join(struct.pack("<I", len(text.encode())) + text.encode() for text in values)
    return struct.pack(f"<{len(values)}{FORMATS[datatype]}", *values)


def unpack(datatype, raw):
    if datatype != "BYTES":
        return [value for (value,) in struct.iter_unpack(f"<{FORMATS[datatype]}", raw)]
    texts = []
    while raw:
        end = 4 + int.from_bytes(raw[:4], "little")
        texts, raw = [*texts, raw[4:end].decode()], raw[end:]
    return texts


def tensor(datatype, shape, data, name="input", **parameters):
    """`data` as bytes makes a binary tensor."""
    return {"name": name, "shape": shape, "datatype": datatype, "data": data, "parameters": parameters}


def request(*tensors, **fields):
    """The body, and its headers."""
    inputs, binary = [], b""
    for each in tensors:
        if isinstance(each["data"], bytes):
            binary += each["data"]
            each = each | {"data": None, "parameters": {"binary_data_size": len(each["data"])} | each["parameters"]}
        inputs.append(each)
    head = json.dumps({"inputs": inputs, **fields}).encode()
    return head + binary, {JSON_LENGTH: str(len(head))} if binary else {}


def infer(http, model, *tensors, **fields):
    body, headers = request(*tensors, **fields)
    return http.post(f"/v2/models/{model}/infer", content=body, headers=headers)


def outputs(reply):
    """Each output's rows, by its name."""
    assert reply.status_code == 200, reply.text
    end = int(reply.headers.get(JSON_LENGTH, len(reply.content)))
    found, binary = {}, reply.content[end:]
    for output in json.loads(reply.content[:end])["outputs"]:
        size = output["parameters"].get("binary_data_size")
        assert (size is None) == ("data" in output)
        data = output["data"] if size is None else unpack(output["datatype"], binary[:size])
        found[output["name"]], binary = np.array(data, object).reshape(output["shape"]).tolist(), binary[size or 0 :]
    assert not binary
    return found


def failure(reply, status):
    assert reply.status_code == status, reply.text
    assert list(reply.json()) == ["error"]
    return reply.json()["error"].lower()
