from __future__ import annotations

from functools import partial
from typing import Any

import torch
from geomops._core.rotated_iou import result_type, run_backward
from geomops._core.rotated_iou import run as run_iou
from geomops._core.rotated_nms import run as run_nms
from geomops.torch._operator import Operator
from geomops.torch._ops import nms
from geomops.torch._ops._rotated_formula import measure
from geomops.torch._tensors import NARROW_TYPES, float_type
from torch import Tensor


def _result_type(boxes1: Tensor, boxes2: Tensor, mode: str) -> torch.dtype:
    dtype = str(float_type("boxes1", boxes1, boxes2)).removeprefix("torch.")
    return getattr(torch, result_type(dtype, mode))  # type: ignore[no-any-return]


def _empty(boxes1: Tensor, boxes2: Tensor, mode: str, aligned: bool) -> Tensor:
    shape = boxes1.shape[0], 1 if aligned else boxes2.shape[0]
    return boxes1.new_empty(shape, dtype=_result_type(boxes1, boxes2, mode))


def _plain(boxes1: Tensor, boxes2: Tensor, mode: str, aligned: bool) -> Tensor:
    columns = boxes1.shape[1] if boxes1.dim() == 2 else boxes2.shape[1]  # an empty list has none
    first, second = (boxes.reshape(boxes.shape[0], columns) for boxes in (boxes1, boxes2))
    return measure(first[:, None], second[:, None] if aligned else second, mode).to(_result_type(boxes1, boxes2, mode))


def _empty_gradients(gradient: Tensor, result: Tensor, boxes1: Tensor, boxes2: Tensor, mode: str, *wanted: bool) -> Any:
    dtype = float_type("boxes1", boxes1, boxes2)
    return tuple(boxes1.new_empty((boxes1.shape[0] if each else 0, boxes1.shape[1]), dtype=dtype) for each in wanted)


def _backward(wanted: Any, gradient: Tensor, boxes1: Tensor, boxes2: Tensor, *options: Any, result: Tensor) -> Any:
    """By the kernel, unless the types are wider than its own. Autograd converts to each set's type."""
    mode, aligned, backend = options
    if any(boxes.dtype not in NARROW_TYPES or boxes.dim() != 2 for boxes in (boxes1, boxes2)):
        return None
    if aligned and boxes1.dtype == boxes2.dtype:
        found = rotated_iou_backward.op(gradient, result, boxes1, boxes2, mode, *wanted[:2], backend)
        return [each if needed else None for each, needed in zip(found, wanted)]
    sets = boxes1.float()[:, None], boxes2.float()[:, None] if aligned else boxes2.float()
    pairs = (boxes.expand(*result.shape, boxes1.shape[1]).flatten(0, 1) for boxes in sets)
    values = (each.float().reshape(-1, 1) for each in (gradient, result))
    found = rotated_iou_backward.op(*values, *pairs, mode, *wanted[:2], backend)
    axes = 1, 1 if aligned else 0
    shape = *result.shape, boxes1.shape[1]
    return [each.view(shape).sum(axis) if needed else None for each, needed, axis in zip(found, wanted, axes)]


def _empty_with_count(boxes: Tensor, scores: Tensor, labels: Any, threshold: float, limit: Any, *_: Any) -> Any:
    return nms.empty_with_count(boxes, scores, labels, threshold, limit)


_ARGUMENTS = "Tensor boxes1, Tensor boxes2, str mode, bool aligned"
rotated_iou, rotated_iou_with_gradient = (
    Operator(name, _ARGUMENTS, run_iou, _empty, coordinates=("boxes1", "boxes2"))
    for name in ("rotated_iou", "rotated_iou_with_gradient")
)
rotated_iou.without_gradient()
rotated_iou.export_as(_plain)
rotated_iou_with_gradient.differentiate(_plain, _backward, takes_result=True)
rotated_iou_backward = Operator(
    "rotated_iou_backward",
    "Tensor gradient, Tensor result, Tensor boxes1, Tensor boxes2, str mode, bool first, bool second",
    run_backward,
    _empty_gradients,
    result="(Tensor, Tensor)",
)

_NMS_ARGUMENTS = f"{nms.ARGUMENTS}, str overlap, bool greedy"
rotated_nms_v2 = Operator("rotated_nms_v2", _NMS_ARGUMENTS, run_nms, nms.empty)
rotated_nms_v2_padded = Operator(
    "rotated_nms_v2_padded", _NMS_ARGUMENTS, partial(run_nms, padded=True), _empty_with_count, result="(Tensor, Tensor)"
)
# These two are for the default rule, so that a saved program that needs no more loads in any release.
rotated_nms = Operator("rotated_nms", nms.ARGUMENTS, run_nms, nms.empty)
rotated_nms_padded = Operator(
    "rotated_nms_padded", nms.ARGUMENTS, partial(run_nms, padded=True), nms.empty_with_count, result="(Tensor, Tensor)"
)
