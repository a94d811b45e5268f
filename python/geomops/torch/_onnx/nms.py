"""NMS of one image. It is written node by node, so that a module that is already scripted exports too."""

# mypy: allow-untyped-calls, disable-error-code=attr-defined
from __future__ import annotations

import math
from functools import partial
from typing import Any, Callable

import torch
from geomops.torch._onnx.nodes import at_most, floats, script_node, unknown_size
from geomops.torch._onnx.selection import padded, strict_threshold
from geomops.torch._operator import Operator
from torch import Tensor, float32, float64, int64

# Takes a node's type, its results' element types and their rank, its inputs, and its integer attributes.
Node = Callable[..., Any]

_FIRST_OPSET = 11  # with Unique
_ONNX_FLOAT, _ONNX_DOUBLE = 1, 11


def export_as_nms(operator: Operator, padded_form: Operator | None = None) -> None:
    def traced(boxes: Tensor, scores: Tensor, labels: Tensor | None, threshold: float, limit: int | None) -> Any:
        boxes, scores = floats("boxes", boxes), floats("scores", scores)
        threshold = strict_threshold(threshold)
        if torch.jit.is_tracing():
            return operator.op(boxes, scores, labels, threshold, limit, None)  # which comes to `_translate`
        bound = None if limit is None else torch.full((), limit)
        keep = _nms(partial(_dynamo_node, boxes), boxes, scores, labels, torch.tensor(threshold), bound)
        return torch.onnx.ops.symbolic("Identity", [keep], dtype=int64, shape=[unknown_size(keep)])

    def traced_padded(boxes: Tensor, scores: Tensor, labels: Tensor | None, threshold: float, limit: int | None) -> Any:
        rows = boxes.shape[0] if limit is None else at_most(boxes.shape[0], limit)
        return padded(traced(boxes, scores, labels, threshold, limit), rows)

    operator.export_as(traced)
    torch.onnx.register_custom_op_symbolic(operator.op.name(), _translate, _FIRST_OPSET)
    if padded_form is not None:
        padded_form.export_as(traced_padded)


def _nms(node: Node, boxes: Any, scores: Any, labels: Any, threshold: Any, limit: Any) -> Any:
    def reshaped(value: Any, rank: int, *shape: int) -> Any:
        cast = node("Cast", float32, rank, value, to=_ONNX_FLOAT)
        return node("Reshape", float32, len(shape), cast, torch.tensor(shape))

    # ONNX would put the corners of an inverted box in order. For us it meets nothing, like an empty one.
    boxes = reshaped(boxes, 2, 1, -1, 4)
    lowest = node("Gather", float32, 3, boxes, torch.tensor([0, 1, 0, 1]), axis=2)
    boxes = node("Max", float32, 3, boxes, lowest)
    # A score of -inf counts, and a NaN fails the comparison with `absent`.
    absent, least = torch.tensor([-math.inf]), torch.tensor([torch.finfo(float32).min])
    scores = reshaped(scores, 1, -1)
    scores = node("Where", float32, 1, node("Less", torch.bool, 1, scores, least), least, scores)
    most = node("Reshape", int64, 1, torch.tensor(2**63 - 1) if limit is None else limit, torch.tensor([1]))

    def select(table: Any) -> Any:
        inputs = boxes, table, most, reshaped(threshold, 0, 1), absent
        return node("Gather", int64, 1, node("NonMaxSuppression", int64, 2, *inputs), torch.tensor(2), axis=1)

    if labels is None:
        return select(reshaped(scores, 1, 1, 1, -1))

    # Each label becomes a class in which only its own boxes have a score, so that no coordinate need be shifted.
    labels = node("Cast", float64, 1, labels, to=_ONNX_DOUBLE)
    classes = node("Reshape", float64, 3, node("Unique", float64, 1, labels), torch.tensor([1, -1, 1]))
    table = node("Where", float32, 3, node("Equal", torch.bool, 3, classes, labels), scores, absent)
    # Unique sorts, and TopK gives ties to the lower index.
    keep = node("Unique", int64, 1, select(table))
    _, order = node(
        "TopK", (float32, int64), 1, node("Gather", float32, 1, scores, keep), node("Shape", int64, 1, keep)
    )
    return node("Slice", int64, 1, node("Gather", int64, 1, keep, order), torch.tensor([0]), most)


def _translate(graph: object, *arguments: Any) -> Any:
    """For the TorchScript exporter. torch 2.4 needs the first annotation to be a class."""
    given = [None if value.node().mustBeNone() else value for value in arguments[:-1]]
    return _nms(partial(_script_node, graph), *given)


def _script_node(graph: Any, kind: str, dtypes: Any, rank: int, *inputs: Any, **attributes: int) -> Any:
    return script_node(graph, *inputs, kind=kind, results=len(dtypes) if isinstance(dtypes, tuple) else 1, **attributes)


def _dynamo_node(variable: Tensor, kind: str, dtypes: Any, rank: int, *inputs: Tensor, **attributes: Any) -> Any:
    """This exporter wants each result's shape. Every length gets a symbol of its own, whose value nothing reads."""
    shape = [unknown_size(variable) for _ in range(rank)]
    if isinstance(dtypes, tuple):
        return torch.onnx.ops.symbolic_multi_out(kind, inputs, attributes, dtypes=dtypes, shapes=[shape] * len(dtypes))
    return torch.onnx.ops.symbolic(kind, inputs, attributes, dtype=dtypes, shape=shape)
