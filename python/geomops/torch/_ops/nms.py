"""NMS passes through autocast as it is: it takes any mix of types and computes in float32."""

from __future__ import annotations

from functools import partial
from typing import Any

import torch
from geomops._ops.nms import run
from geomops.torch._operator import Operator
from geomops.torch._tensors import empty_padded, empty_selection
from torch import Tensor

ARGUMENTS = "Tensor boxes, Tensor scores, Tensor? labels, float iou_threshold, SymInt? max_output"


def empty(boxes: Tensor, *_: Any) -> Tensor:
    return empty_selection(boxes)


def empty_with_count(boxes: Tensor, scores: Tensor, labels: Any, threshold: float, limit: int | None) -> Any:
    return empty_padded(boxes, boxes.shape[0] if limit is None else torch.sym_min(limit, boxes.shape[0]))


nms = Operator("nms", ARGUMENTS, run, empty)
nms_padded = Operator("nms_padded", ARGUMENTS, partial(run, padded=True), empty_with_count, result="(Tensor, Tensor)")
