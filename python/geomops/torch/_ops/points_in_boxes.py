from __future__ import annotations

import torch
from geomops._core.points_in_boxes import run
from geomops.torch._operator import Operator
from torch import Tensor


def _empty(points: Tensor, boxes: Tensor, mode: str, margin: float) -> Tensor:
    if mode == "all":
        return points.new_empty((*points.shape[:2], boxes.shape[1]), dtype=torch.bool)
    return points.new_empty(points.shape[:2], dtype=torch.int32)


points_in_boxes = Operator(
    "points_in_boxes",
    "Tensor points, Tensor boxes, str mode, float margin",
    run,
    _empty,
    coordinates=("points", "boxes"),
)
