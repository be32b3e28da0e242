"""Inference by the Open Inference Protocol (V2), as Triton, MLServer and KServe speak it."""

import re
from typing import Annotated, Any, get_args

import msgspec
import numpy as np
from flask import Request, Response
from msgspec import Meta

from ridgeserve.errors import UnreadableError, UnusableError
from ridgeserve.model.model import Model
from ridgeserve.model.reports import Prediction
from ridgeserve.operations.service import Service
from ridgeserve.settings.spec import PredictOptions
from ridgeserve.tables import ReadOptions, Table
from ridgeserve.tables.wording import quoted
from ridgeserve.web.protocols import outputs
from ridgeserve.web.protocols.common import (
    PlainError,
    decode_object,
    note_codes,
    plain_error,
    read_whole,
    settings_among,
    with_notes,
)
from ridgeserve.web.protocols.frames import Names, from_columns, from_rows, with_numbered_columns_named
from ridgeserve.web.protocols.tensors import Datatype, InputTensor, read_elements, to_binary
from ridgeserve.web.replies import json_reply
from ridgeserve.web.routes import Routes

JSON_LENGTH = "Inference-Header-Content-Length"
BINARY = "application/octet-stream"
# Each output is a copy of the answer, so their number bounds the reply's size.
MOST_OUTPUTS = 16


class OutputParameters(msgspec.Struct, frozen=True):
    """`classification` and `shared_memory_region` are Triton's, and are refused."""

    binary_data: bool | None = None
    classification: int | None = None
    shared_memory_region: str | None = None


class RequestedOutput(msgspec.Struct):
    name: str
    parameters: OutputParameters | None = None


class InferenceRequest(msgspec.Struct):
    """`inputs` is one matrix, or one tensor for each column. `parameters` may hold the settings of predict."""

    inputs: Annotated[list[InputTensor], Meta(min_length=1)]
    id: str | None = None
    parameters: dict[str, Any] | None = None
    outputs: Annotated[list[RequestedOutput], Meta(max_length=MOST_OUTPUTS)] | None = None


class OutputTensor(msgspec.Struct, omit_defaults=True):
    name: str
    shape: list[int]
    datatype: Datatype
    parameters: dict[str, str | int]
    data: list[Any] | None = None


class InferenceResponse(msgspec.Struct, omit_defaults=True):
    """`parameters.notes` repeats the Ridgeserve-Notes header, for clients that hide headers."""

    model_name: str
    model_version: str
    outputs: list[OutputTensor]
    id: str | None = None
    parameters: dict[str, str] | None = None


routes = Routes(
    tag="Open Inference Protocol",
    query=(PredictOptions,),
    body=InferenceRequest,
    replies={200: InferenceResponse},
    also_answers=(BINARY,),
    error_body=plain_error,
    error_type=PlainError,
)


@routes.add_versioned("POST", "/v2/models/{ref}/infer", "predict", direct=True)
def infer(service: Service, request: Request, ref: str) -> Response:
    """Predict from tensors. Binary ones follow the JSON, whose length is in Inference-Header-Content-Length."""
    served = service.models.get(ref)
    asked, binary = read_request(read_whole(request), request.headers.get(JSON_LENGTH))
    options, notes = settings_among(PredictOptions, request, asked.parameters or {})
    if options.keep:
        raise UnusableError("unsupported", "This protocol has no place for `keep`. Rows come back in their order.")
    if options.gradient:
        raise UnusableError("unsupported", "This protocol has no place for `gradient`. Use /models/{ref}/predict.")
    if any(output.name == "std" for output in asked.outputs or ()):
        options = msgspec.structs.replace(options, std=True)
    prediction = service.predict(served, table_of(asked, binary, served.model.encoder.names, options), options)
    notes += prediction.notes
    tensors, blocks = _output_tensors(asked, prediction, served.model, with_gaps=options.on_error == "skip")
    noted = {"notes": note_codes(notes)} if notes else None
    answer = InferenceResponse(served.name, str(served.version), tensors, asked.id, noted)
    if not blocks:
        return with_notes(json_reply(answer), notes)
    head = msgspec.json.encode(answer)
    reply = Response(b"".join([head, *blocks]), content_type=BINARY, headers={JSON_LENGTH: str(len(head))})
    return with_notes(reply, notes)


def read_request(body: bytes, json_length: str | None) -> tuple[InferenceRequest, memoryview]:
    """The request, and the bytes that follow it."""
    end = len(body) if json_length is None else int(json_length) if re.fullmatch("[0-9]{1,18}", json_length) else 0
    if json_length is not None and not 0 < end <= len(body):
        raise UnreadableError(
            "invalid_tensor",
            f"{JSON_LENGTH} is {quoted(json_length)}, and the body has {len(body):,} bytes. Give the length of the "
            "JSON that starts the body, before any compression.",
        )
    try:
        return msgspec.convert(decode_object(body[:end]), InferenceRequest), memoryview(body)[end:]
    except msgspec.ValidationError as error:
        remedy = f"a `datatype` of {', '.join(get_args(Datatype))}" if "datatype" in str(error) else "a `datatype`"
        raise UnreadableError(
            "invalid_tensor",
            f"The request is not valid: {str(error)[:200]}. Each of `inputs` needs a `name`, a `shape`, {remedy}, "
            "and `data`.",
        ) from None


def table_of(asked: InferenceRequest, binary: memoryview, needed: Names, options: ReadOptions) -> Table:
    tensors, elements = asked.inputs, read_elements(asked.inputs, binary)
    first, values = tensors[0], elements[0]
    # One column of a wider model must be reported as that, and not be taken for a row.
    is_column = first.shape[1:] in ([], [1]) and (
        first.name in needed or (asked.parameters or {}).get("content_type") == "pd"
    )
    if len(tensors) == 1 and not is_column:
        if len(first.shape) == 2 and isinstance(values, list) and values:
            values = [values[start : start + first.shape[1]] for start in range(0, len(values), first.shape[1])]
        elif len(first.shape) == 2:
            values = np.reshape(values, first.shape)
        return from_rows("inputs", values, len(needed), options)
    for tensor in tensors:
        if tensor.shape[1:] not in ([], [1]):
            raise UnusableError(
                "invalid_shape",
                f"The input {quoted(tensor.name)} has the shape {tensor.shape}. Send one matrix alone, or one input "
                "for each column, of shape [rows] or [rows, 1].",
            )
    return with_numbered_columns_named(
        from_columns(tuple(tensor.name for tensor in tensors), elements, options), needed
    )


def _output_tensors(
    asked: InferenceRequest, prediction: Prediction, model: Model, with_gaps: bool
) -> tuple[list[OutputTensor], list[bytes]]:
    all_binary = (asked.parameters or {}).get("binary_data_output") is True
    tensors, blocks = [], []
    for output in asked.outputs or map(RequestedOutput, outputs.by_default(prediction)):
        wishes = output.parameters or OutputParameters()
        if wishes.classification or wishes.shared_memory_region:
            raise UnusableError(
                "unsupported",
                f"The output {quoted(output.name)} asks for Triton's classification or shared memory, which this "
                "service lacks. Ask for 'predict' or 'predict_proba' as a plain output.",
            )
        rows, layout = outputs.rows_of(output.name, prediction, model), outputs.layout_of(output.name, model, with_gaps)
        are_labels = prediction.classes is not None and rows is prediction.predictions
        data = outputs.flattened(rows, layout, are_labels)
        parameters: dict[str, str | int] = {"content_type": "str" if layout.datatype == "BYTES" else "np"}
        if prediction.classes is not None and not are_labels:
            parameters["classes"] = msgspec.json.encode(prediction.classes).decode()
        tensor = OutputTensor(output.name, [len(rows), layout.width], layout.datatype, parameters, data)
        if all_binary if wishes.binary_data is None else wishes.binary_data:
            blocks.append(to_binary(layout.datatype, data))
            tensor.data, parameters["binary_data_size"] = None, len(blocks[-1])
        tensors.append(tensor)
    return tensors, blocks
