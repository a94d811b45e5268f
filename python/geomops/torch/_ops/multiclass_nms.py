"""Like NMS, it passes through autocast as it is."""

from __future__ import annotations

from typing import Any

import torch
from geomops._core.multiclass_nms import run
from geomops.torch._operator import Operator
from torch import Tensor

_ARGUMENTS = (
    "Tensor boxes, Tensor scores, float score_threshold, float iou_threshold, SymInt max_output, bool multi_label, "
    "bool class_agnostic, int[]? classes, SymInt? max_candidates, int center_point_box"
)


def _empty(boxes: Tensor, scores: Tensor, score_threshold: float, iou_threshold: float, rows: int, *_: Any) -> Any:
    shape = boxes.shape[0], rows
    floats = (boxes.new_empty(each, dtype=torch.float32) for each in ((*shape, 4), shape))
    return *floats, *(boxes.new_empty(each, dtype=torch.int64) for each in (shape, shape, shape[:1]))


multiclass_nms = Operator("multiclass_nms", _ARGUMENTS, run, _empty, result="(Tensor, Tensor, Tensor, Tensor, Tensor)")
multiclass_nms.without_gradient()
