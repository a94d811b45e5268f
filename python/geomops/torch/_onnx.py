"""NMS as a graph of standard ONNX nodes, for both of torch's exporters."""

# mypy: allow-untyped-calls, disable-error-code=attr-defined
from __future__ import annotations

import math
from functools import partial
from typing import Any, Callable

import torch
from geomops.torch._operator import Operator
from torch import Tensor, float32, float64, int64

# Takes a node's type, its results' element types and their rank, its inputs, and its integer attributes.
Node = Callable[..., Any]

_FIRST_OPSET = 11  # with Unique
_ONNX_FLOAT, _ONNX_DOUBLE = 1, 11


def export_as_nms(operator: Operator) -> None:
    def traced(boxes: Tensor, scores: Tensor, labels: Tensor | None, threshold: float, limit: int | None) -> Any:
        if torch.jit.is_tracing():
            return operator.op(boxes, scores, labels, threshold, limit, None)  # which comes to `_translate`
        bound = None if limit is None else torch.full((), limit)
        keep = _nms(partial(_dynamo_node, boxes), boxes, scores, labels, torch.tensor(threshold), bound)
        return torch.onnx.ops.symbolic("Identity", [keep], dtype=int64, shape=[_size(keep)])

    operator.export_as(traced)
    torch.onnx.register_custom_op_symbolic(operator.op.name(), _translate, _FIRST_OPSET)


def _nms(node: Node, boxes: Any, scores: Any, labels: Any, threshold: Any, limit: Any) -> Any:
    def floats(value: Any, rank: int, *shape: int) -> Any:
        cast = node("Cast", float32, rank, value, to=_ONNX_FLOAT)
        return node("Reshape", float32, len(shape), cast, torch.tensor(shape))

    def select(table: Any, *floor: Tensor) -> Any:
        inputs = floats(boxes, 2, 1, -1, 4), table, most, floats(threshold, 0, 1), *floor
        return node("Gather", int64, 1, node("NonMaxSuppression", int64, 2, *inputs), torch.tensor(2), axis=1)

    most = node("Reshape", int64, 1, torch.tensor(2**63 - 1) if limit is None else limit, torch.tensor([1]))
    if labels is None:
        return select(floats(scores, 1, 1, 1, -1))

    # Each label becomes a class in which only its own boxes have a score, so that no coordinate need be shifted.
    absent = torch.tensor([-math.inf])
    scores = node("Max", float32, 1, floats(scores, 1, -1), torch.tensor([torch.finfo(float32).min]))
    labels = node("Cast", float64, 1, labels, to=_ONNX_DOUBLE)
    classes = node("Reshape", float64, 3, node("Unique", float64, 1, labels), torch.tensor([1, -1, 1]))
    table = node("Where", float32, 3, node("Equal", torch.bool, 3, classes, labels), scores, absent)
    # Unique sorts, and TopK gives ties to the lower index.
    keep = node("Unique", int64, 1, select(table, absent))
    _, order = node(
        "TopK", (float32, int64), 1, node("Gather", float32, 1, scores, keep), node("Shape", int64, 1, keep)
    )
    return node("Slice", int64, 1, node("Gather", int64, 1, keep, order), torch.tensor([0]), most)


def _translate(graph: object, *arguments: Any) -> Any:
    """For the TorchScript exporter. torch 2.4 needs the first annotation to be a class."""
    given = [None if value.node().mustBeNone() else value for value in arguments[:-1]]
    return _nms(partial(_script_node, graph), *given)


def _script_node(graph: Any, kind: str, dtypes: Any, rank: int, *inputs: Any, **attributes: int) -> Any:
    values = [graph.op("Constant", value_t=each) if isinstance(each, Tensor) else each for each in inputs]
    results = len(dtypes) if isinstance(dtypes, tuple) else 1
    return graph.op(kind, *values, outputs=results, **{f"{name}_i": value for name, value in attributes.items()})


def _dynamo_node(variable: Tensor, kind: str, dtypes: Any, rank: int, *inputs: Tensor, **attributes: Any) -> Any:
    """This exporter wants each result's shape. Every length gets a symbol of its own, whose value nothing reads."""
    shape = [_size(variable) for _ in range(rank)]
    if isinstance(dtypes, tuple):
        return torch.onnx.ops.symbolic_multi_out(kind, inputs, attributes, dtypes=dtypes, shapes=[shape] * len(dtypes))
    return torch.onnx.ops.symbolic(kind, inputs, attributes, dtype=dtypes, shape=shape)


def _size(tensor: Tensor) -> Any:
    """The number of elements, as a new symbol."""
    return torch.onnx.ops.symbolic("Size", [tensor], dtype=int64, shape=[]).item()
