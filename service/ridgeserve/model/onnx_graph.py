"""ONNX graphs, written as arithmetic."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from ridgeserve.errors import UnusableError

DOUBLE, INTEGER, TEXT = TensorProto.DOUBLE, TensorProto.INT64, TensorProto.STRING
# Old enough for most runtimes.
OPSETS, IR_VERSION = {"": 17, "ai.onnx.ml": 2}, 8
# Protocol buffers end at 2 GiB.
MOST_BYTES = 2 * 10**9


@dataclass(frozen=True)
class Value:
    """A tensor. Operands may be arrays, or Python's numbers: a float is a double, and an int an int64."""

    graph: "Graph"
    name: str

    def op(self, kind: str, *others: Any, **attributes: Any) -> "Value":
        return self.graph.op(kind, self, *others, **attributes)

    def __add__(self, other: Any) -> "Value":
        return self.op("Add", other)

    def __sub__(self, other: Any) -> "Value":
        return self.op("Sub", other)

    def __mul__(self, other: Any) -> "Value":
        return self.op("Mul", other)

    def __truediv__(self, other: Any) -> "Value":
        return self.op("Div", other)

    def __matmul__(self, other: Any) -> "Value":
        return self.op("MatMul", other)

    def __gt__(self, other: Any) -> "Value":
        return self.op("Greater", other)

    def cast(self, kind: int = DOUBLE) -> "Value":
        return self.op("Cast", to=kind)

    def columns(self, indices: Any) -> "Value":
        return self.op("Gather", indices, axis=1)

    def with_axis(self, axis: int) -> "Value":
        return self.op("Unsqueeze", [axis])

    def sum(self, axis: int) -> "Value":
        return self.op("ReduceSum", [axis], keepdims=0)

    def over(self, divisor: "Value") -> "Value":
        """0 where the divisor is."""
        return divisor.op("Equal", 0.0).op("Where", 0.0, self / divisor)


class Graph:
    """`taken` are the names of the inputs, which no other tensor may have."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken, self._numbers, self._bytes = set(taken), count(), 0
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: list[ValueInfoProto] = []
        self._outputs: list[ValueInfoProto] = []

    def input(self, name: str, kind: int) -> Value:
        self._inputs.append(helper.make_tensor_value_info(name, kind, ["rows"]))
        return Value(self, name)

    def output(self, name: str, value: Value, kind: int, *shape: int) -> None:
        self._nodes.append(helper.make_node("Identity", [value.name], [name := self._free(name)]))
        self._outputs.append(helper.make_tensor_value_info(name, kind, ["rows", *shape]))

    def op(self, kind: str, *operands: Any, **attributes: Any) -> Value:
        names = [each.name if isinstance(each, Value) else self._constant(each) for each in operands]
        self._nodes.append(helper.make_node(kind, names, [name := self._free(f"_{next(self._numbers)}")], **attributes))
        return Value(self, name)

    def in_blocks(self, rows: Value, most: int, function: Callable[[Value], Value], width: int) -> Value:
        """`function`, which gives `width` columns, of at most `most` rows at a time. Rows of zeros even blocks out."""
        length, features = rows.op("Shape", end=1), rows.op("Shape", start=1)
        blocks = (length.op("Max", 1) + (most - 1)) / most
        height = (length.op("Max", 1) + blocks - 1) / blocks
        padded = rows.op("Pad", self.op("Concat", [0, 0], blocks * height - length, [0], axis=0))
        stacked = padded.op("Reshape", blocks.op("Concat", height, features, axis=0))
        results = stacked.op("Scan", body=self._body(function), num_scan_inputs=1)
        return results.op("Reshape", [-1, width]).op("Slice", [0], length, [0])

    def model(self, **fields: Any) -> ModelProto:
        graph = helper.make_graph(self._nodes, "model", self._inputs, self._outputs, self._constants)
        opsets = [helper.make_opsetid(*each) for each in OPSETS.items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, **fields)

    def _body(self, function: Callable[[Value], Value]) -> GraphProto:
        outer, self._nodes = self._nodes, []
        result = function(block := Value(self, self._free("block")))
        inner, self._nodes = self._nodes, outer
        taken, given = ([helper.make_tensor_value_info(each.name, DOUBLE, [None, None])] for each in (block, result))
        return helper.make_graph(inner, "block", taken, given)

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        self._bytes += array.nbytes
        if self._bytes > MOST_BYTES:
            message = (
                "The model is larger than the 2 GB of an ONNX file. Export it as JSON, or train with fewer `centers`."
            )
            raise UnusableError("not_exportable", message)
        self._constants.append(numpy_helper.from_array(array, name := self._free(f"_{next(self._numbers)}")))
        return name

    def _free(self, name: str) -> str:
        return self._free(f"{name}_") if name in self._taken else name
