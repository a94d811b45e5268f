from __future__ import annotations

from functools import partial
from typing import Any

import torch
from geomops._core.non_max_suppression import run
from geomops.torch._onnx import selection
from geomops.torch._operator import Operator
from geomops.torch._tensors import empty_padded, empty_selection
from torch import Tensor

_ARGUMENTS = (
    "Tensor boxes, Tensor scores, SymInt max_output_boxes_per_class, float iou_threshold, float? score_threshold, "
    "int center_point_box"
)


def _empty_with_count(boxes: Tensor, scores: Tensor, limit: int, *_: Any) -> Any:
    batches, classes, size = scores.shape
    return empty_padded(boxes, batches * classes * torch.sym_min(torch.sym_max(limit, 0), size), 3)


non_max_suppression = Operator("non_max_suppression", _ARGUMENTS, run, lambda boxes, *_: empty_selection(boxes, 3))
non_max_suppression_padded = Operator(
    "non_max_suppression_padded", _ARGUMENTS, partial(run, padded=True), _empty_with_count, result="(Tensor, Tensor)"
)
non_max_suppression.export_as(selection.non_max_suppression)
non_max_suppression_padded.export_as(selection.padded_non_max_suppression)
