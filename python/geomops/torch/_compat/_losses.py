"""What the drop-ins for other packages' box losses share."""

from __future__ import annotations

import torch
from geomops.torch import _ops
from geomops.torch._compat._replacing import Declined
from geomops.torch._tensors import widened
from torch import Tensor

_POINT_HEIGHT = 2.0**-10  # the least that float32 can add to any coordinate below 16,384


def refusal(columns: int, first: object, second: object) -> Declined | None:
    """Why two sets are left to the original, if they are."""
    if not all(isinstance(boxes, Tensor) and boxes.is_floating_point() for boxes in (first, second)):
        return Declined("not tensors of floats")
    if any(getattr(boxes, "shape", ())[-1:] != (columns,) for boxes in (first, second)):
        return Declined("not two sets of boxes")
    return None


def box_loss(first: Tensor, second: Tensor, mode: str, eps: float) -> Tensor:
    """1 less the GIoU, DIoU or CIoU of corners (..., 4) that broadcast. It is float32 at least."""
    if mode == "ciou":
        height = torch.arange(4, device=first.device) == 3
        first, second = _without_points(first, height), _without_points(second, height)
    loss: Tensor = _ops.iou_loss.iou_loss(first, second, mode, eps, None)
    return loss


def _without_points(boxes: Tensor, height: Tensor) -> Tensor:
    """Upstream adds eps to heights, which gives a point the shape of an upright line. Ours would be 0 / 0.

    So a box without width grows a little taller, which leaves it without area.
    """
    left, _, right, _ = boxes.chunk(4, -1)
    return widened(boxes).addcmul(left == right, height, value=_POINT_HEIGHT)
