from __future__ import annotations

from functools import partial

from geomops._core.rotated_iou import run as run_iou
from geomops._core.rotated_nms import run as run_nms
from geomops.torch._operator import Operator
from geomops.torch._ops import nms
from geomops.torch._tensors import float_type
from torch import Tensor


def _empty(boxes1: Tensor, boxes2: Tensor, mode: str, aligned: bool) -> Tensor:
    return boxes1.new_empty((boxes1.shape[0], 1 if aligned else boxes2.shape[0]), dtype=float_type("boxes1", boxes1))


rotated_iou = Operator(
    "rotated_iou", "Tensor boxes1, Tensor boxes2, str mode, bool aligned", run_iou, _empty, widened=("boxes1", "boxes2")
)
rotated_iou.without_gradient()
rotated_nms = Operator("rotated_nms", nms.ARGUMENTS, run_nms, nms.empty)
rotated_nms_padded = Operator(
    "rotated_nms_padded", nms.ARGUMENTS, partial(run_nms, padded=True), nms.empty_with_count, result="(Tensor, Tensor)"
)
