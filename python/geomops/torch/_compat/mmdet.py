"""What `register_mmdet` puts in the place of mmdetection's own functions."""

from __future__ import annotations

from typing import Any

import torch
from geomops.torch import _gradients, _ops
from geomops.torch._compat import _losses
from geomops.torch._compat._regions import mmdet_pyramid
from geomops.torch._compat._replacing import Declined, replace
from geomops.torch._compat.mmcv import register_mmcv
from torch import Tensor

_DEFAULT_EPS = 1e-6
_LOSS_EPS = 1e-7


def register_mmdet() -> None:
    """Does what `register_mmcv` does, and serves the assigners' overlaps, the box losses and `SingleRoIExtractor`."""
    register_mmcv()
    replace(
        {
            "mmdet.models.losses.iou_loss:ciou_loss": ciou_loss,
            "mmdet.models.losses.iou_loss:diou_loss": diou_loss,
            "mmdet.models.roi_heads.roi_extractors:SingleRoIExtractor.forward": mmdet_pyramid,
            "mmdet.structures.bbox.bbox_overlaps:bbox_overlaps": bbox_overlaps,
        }
    )


def bbox_overlaps(
    bboxes1: Tensor, bboxes2: Tensor, mode: str = "iou", is_aligned: bool = False, eps: float = _DEFAULT_EPS
) -> Any:
    """Takes aligned pairs, which the IoU and GIoU losses pass, and the matrices that need no gradient."""
    if not is_aligned and _gradients.are_wanted((bboxes1, bboxes2)):
        return Declined("a matrix that needs a gradient")
    if mode not in (("iou", "giou") if is_aligned else ("iou", "iof")):
        return Declined("aligned IoF, or a matrix of GIoU")
    if eps not in (_DEFAULT_EPS, _LOSS_EPS):
        return Declined("another eps")
    axis = -1 if is_aligned else -2
    if bboxes1.shape[:axis] != bboxes2.shape[:axis] or not bboxes1.shape[1:][-1:] == bboxes2.shape[1:][-1:] == (4,):
        return Declined("not two sets of boxes")
    if mode == "giou":
        overlap = 1 - _losses.box_loss(bboxes1, bboxes2, "mmdet_giou", eps)
    elif mode == "iof":  # ours divides by the second set's area
        overlap = _ops.iou.box_iou(_with_area(bboxes2), _with_area(bboxes1), mode, 0.0, False, None).mT.contiguous()
    else:
        overlap = _ops.iou.box_iou(_with_area(bboxes1), _with_area(bboxes2), mode, 0.0, is_aligned, None)
        overlap = overlap.squeeze(-1) if is_aligned else overlap
    dtype = torch.promote_types(bboxes1.dtype, bboxes2.dtype)
    return overlap.to(dtype) if dtype.is_floating_point else overlap


def diou_loss(*arguments: Any, **options: Any) -> Any:
    return _loss("mmdet_diou", *arguments, **options)


def ciou_loss(*arguments: Any, **options: Any) -> Any:
    return _loss("mmdet_ciou", *arguments, **options)


def _loss(
    mode: str,
    pred: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    avg_factor: Any = None,
    eps: float = _LOSS_EPS,
) -> Any:
    if reduction not in (("none", "mean", "sum") if avg_factor is None else ("none", "mean")):
        return Declined("an unknown reduction")
    if pred.dim() != 2 or pred.shape != target.shape:
        return Declined("not two sets of boxes")
    if declined := _losses.refusal(4, pred, target):
        return declined
    loss = _losses.box_loss(pred, target, mode, eps)
    loss = loss if weight is None else loss * weight
    if reduction == "none":
        return loss
    if avg_factor is not None:
        return loss.sum().div(avg_factor + torch.finfo(torch.float32).eps)
    return loss.mean() if reduction == "mean" else loss.sum()


def _with_area(boxes: Tensor) -> Tensor:
    """mmdetection floors the divisor, so a box without area gives 0 and never 0/0.

    Such a box becomes [1, 1, 0, 0], which has an area of 1 and meets nothing. That costs no pass over the matrix.
    """
    x0, y0, x1, y1 = boxes.detach().unbind(-1)
    width = x1 - x0
    flat = torch.minimum(width, width * (y1 - y0)) <= 0
    return torch.where(flat[..., None], torch.arange(4, device=boxes.device) < 2, boxes)
