"""What `register_mmdet` puts in the place of mmdetection's own functions."""

from __future__ import annotations

from typing import Any

import torch
from geomops.torch import _gradients, _ops
from geomops.torch._compat._regions import mmdet_pyramid
from geomops.torch._compat._replacing import Declined, replace
from geomops.torch._compat.mmcv import register_mmcv
from torch import Tensor

_DEFAULT_EPS = 1e-6


def register_mmdet() -> None:
    """Does what `register_mmcv` does, and serves the assigners' IoU matrices, and `SingleRoIExtractor` in one call."""
    register_mmcv()
    replace(
        {
            "mmdet.models.roi_heads.roi_extractors:SingleRoIExtractor.forward": mmdet_pyramid,
            "mmdet.structures.bbox.bbox_overlaps:bbox_overlaps": bbox_overlaps,
        }
    )


def bbox_overlaps(
    bboxes1: Tensor, bboxes2: Tensor, mode: str = "iou", is_aligned: bool = False, eps: float = _DEFAULT_EPS
) -> Any:
    """Takes the matrices that need no gradient. The losses' calls, and odd shapes, are left to mmdetection."""
    if is_aligned:
        return Declined("aligned pairs")
    if _gradients.are_wanted((bboxes1, bboxes2)):
        return Declined("needs a gradient")
    if mode not in ("iou", "iof"):
        return Declined("GIoU")
    if eps != _DEFAULT_EPS:
        return Declined("another eps")
    if bboxes1.shape[:-2] != bboxes2.shape[:-2] or not bboxes1.shape[1:][-1:] == bboxes2.shape[1:][-1:] == (4,):
        return Declined("not two sets of boxes")
    first, second = _with_area(bboxes1), _with_area(bboxes2)
    if mode == "iou":
        overlap = _ops.iou.box_iou(first, second, mode, 0.0, False, None)
    else:  # ours divides by the second set's area
        overlap = _ops.iou.box_iou(second, first, mode, 0.0, False, None).mT.contiguous()
    dtype = torch.promote_types(bboxes1.dtype, bboxes2.dtype)
    return overlap.to(dtype) if dtype.is_floating_point else overlap


def _with_area(boxes: Tensor) -> Tensor:
    """mmdetection floors the divisor, so a box without area gives 0 and never 0/0.

    Such a box becomes [1, 1, 0, 0], which has an area of 1 and meets nothing. That costs no pass over the matrix.
    """
    x0, y0, x1, y1 = boxes.unbind(-1)
    width = x1 - x0
    flat = torch.minimum(width, width * (y1 - y0)) <= 0
    return torch.where(flat[..., None], torch.arange(4, device=boxes.device) < 2, boxes)
