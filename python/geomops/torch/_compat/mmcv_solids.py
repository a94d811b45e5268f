"""What `register_mmcv` puts in the place of mmcv's functions of boxes in space."""

from __future__ import annotations

import torch
from geomops.torch import _ops
from geomops.torch._tensors import require_tensors, widened
from torch import Tensor


def points_in_boxes_part(points: Tensor, boxes: Tensor) -> Tensor:
    """(B, N) int32: the lowest box that holds each point, or -1."""
    return _search(points, boxes, "first")


def points_in_boxes_all(points: Tensor, boxes: Tensor) -> Tensor:
    """(B, N, T) int32: 1 where the box holds the point."""
    return _search(points, boxes, "all").int()


def _search(points: Tensor, boxes: Tensor, mode: str) -> Tensor:
    """mmcv's z is that of the bottom face."""
    require_tensors(points=points, boxes=boxes)
    if boxes.shape[2:] != (7,):
        raise ValueError(f"boxes must have shape (B, T, 7), got {tuple(boxes.shape)}")
    boxes = widened(boxes)
    centered = torch.cat([boxes[..., :2], boxes[..., 2:3] + boxes[..., 5:6] / 2, boxes[..., 3:]], dim=-1)
    found: Tensor = _ops.points_in_boxes.points_in_boxes(widened(points), centered, mode, 0.0, None)
    return found
