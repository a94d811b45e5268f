"""What the drop-ins for other packages' box losses share."""

from __future__ import annotations

from geomops.torch import _ops
from geomops.torch._compat._replacing import Declined
from torch import Tensor


def refusal(columns: int, first: object, second: object) -> Declined | None:
    """Why two sets are left to the original, if they are."""
    if not all(isinstance(boxes, Tensor) and boxes.is_floating_point() for boxes in (first, second)):
        return Declined("not tensors of floats")
    if any(getattr(boxes, "shape", ())[-1:] != (columns,) for boxes in (first, second)):
        return Declined("not two sets of boxes")
    return None


def box_loss(first: Tensor, second: Tensor, mode: str, eps: float) -> Tensor:
    """A loss of `LOSS_MODES`, for corners (..., 4) that broadcast. It is float32 at least."""
    loss: Tensor = _ops.iou_loss.iou_loss(first, second, mode, eps, None)
    return loss
