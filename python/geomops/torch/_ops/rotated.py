from __future__ import annotations

from functools import partial

import torch
from geomops._core.rotated_iou import result_type
from geomops._core.rotated_iou import run as run_iou
from geomops._core.rotated_nms import run as run_nms
from geomops.torch._operator import Operator
from geomops.torch._ops import nms
from geomops.torch._ops._rotated_formula import measure
from geomops.torch._tensors import float_type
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


_ARGUMENTS = "Tensor boxes1, Tensor boxes2, str mode, bool aligned"
rotated_iou, rotated_iou_with_gradient = (
    Operator(name, _ARGUMENTS, run_iou, _empty, coordinates=("boxes1", "boxes2"))
    for name in ("rotated_iou", "rotated_iou_with_gradient")
)
rotated_iou.without_gradient()
rotated_iou.export_as(_plain)
rotated_iou_with_gradient.differentiate(_plain)
rotated_nms = Operator("rotated_nms", nms.ARGUMENTS, run_nms, nms.empty)
rotated_nms_padded = Operator(
    "rotated_nms_padded", nms.ARGUMENTS, partial(run_nms, padded=True), nms.empty_with_count, result="(Tensor, Tensor)"
)
