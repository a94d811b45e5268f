"""mmcv's functions of boxes in a plane, upright and rotated."""

from __future__ import annotations

from typing import Any

import numpy as np
from torch.nn.functional import pad

import torch
from geomops._runtime import checks
from geomops.torch import _ops
from geomops.torch._compat import _rotated, torchvision
from geomops.torch._compat._arguments import (
    as_boxes,
    as_tensor,
    as_threshold,
    in_type_of,
    require_offset,
    require_shapes,
)
from geomops.torch._compat._replacing import Declined, Function
from geomops.torch._compat.mmcv import soft
from geomops.torch._tensors import HALF_TYPES, as_labels, require_tensors, widened
from torch import Tensor


def nms(boxes: Any, scores: Any, *options: Any, **keywords: Any) -> tuple[Any, Any]:
    """The kept rows [x0, y0, x1, y1, score] and their indices, as NumPy arrays if `boxes` is one."""
    rows, keep = _select(as_tensor(boxes), as_tensor(scores), None, *options, **keywords)
    return (rows.numpy(), keep.numpy()) if isinstance(boxes, np.ndarray) else (rows, keep)


def batched_nms(
    boxes: Tensor, scores: Tensor, idxs: Tensor, nms_cfg: dict[str, Any] | None, class_agnostic: bool = False
) -> Any:
    """One call for all classes. Other kinds of NMS are left to mmcv."""
    if nms_cfg is None:
        return Declined("only sorting")
    kinds: dict[Any, Function] = {"nms": _select, "nms_rotated": _select_rotated, "soft_nms": soft.select}
    if (kind := nms_cfg.get("type", "nms")) not in kinds:
        return Declined("another type of NMS")
    options = {name: value for name, value in nms_cfg.items() if name != "type"}
    agnostic = options.pop("class_agnostic", class_agnostic)
    options.pop("split_thr", None)  # from which size on mmcv goes class by class, to save memory
    labels = None if agnostic else idxs.to(boxes.device)
    return kinds[kind](boxes, scores, labels, **options)


def nms_rotated(
    dets: Tensor, scores: Tensor, iou_threshold: float, labels: Tensor | None = None, clockwise: bool = True
) -> tuple[Tensor, Tensor | None]:
    """The kept rows [cx, cy, w, h, radians, score] and their indices. Different labels never suppress each other."""
    require_tensors(dets=dets, **({} if labels is None else {"labels": labels}))
    return _select_rotated(dets, scores, labels, iou_threshold, clockwise) if len(dets) else (dets, None)


def _select(
    boxes: Tensor,
    scores: Tensor,
    labels: Tensor | None,
    iou_threshold: float | None = None,
    offset: int = 0,
    score_threshold: float = 0,
    max_num: int = -1,
    *,
    iou_thr: float | None = None,  # the name in older configurations
) -> tuple[Tensor, Tensor]:
    require_tensors(boxes=boxes, scores=scores)
    require_offset(offset)
    threshold = as_threshold(iou_thr if iou_threshold is None else iou_threshold)
    corners = torch.cat([boxes[:, :2], widened(boxes[:, 2:]) + 1], dim=1) if offset else boxes
    limit = max_num if max_num > 0 else None
    if score_threshold > 0:
        keep = _select_wanted(scores > score_threshold, corners, scores, labels, threshold, limit)
    else:
        keep = torchvision.select(corners, scores, labels, threshold, limit)
    return torch.cat([boxes[keep], scores[keep, None]], dim=1), keep


def _select_wanted(
    wanted: Tensor, boxes: Tensor, scores: Tensor, labels: Tensor | None, threshold: float, limit: int | None
) -> Tensor:
    """NMS of the `wanted` boxes, which outscore the others. To leave those out first would take a second wait.

    They all become one box instead, of which little is kept, and that last.
    """
    require_shapes(boxes=(boxes, "N, 4"), scores=(scores, "N"))
    boxes = torch.where(wanted[:, None], boxes, torch.arange(4, device=boxes.device) > 1)
    if boxes.is_cpu:  # ONNX has no padded form
        keep = torchvision.select(boxes, scores, labels, threshold, limit)
        return keep[wanted[keep]]
    boxes, threshold = torchvision.within_range(boxes, threshold)
    padded: Tensor = _ops.nms.nms_padded(boxes, scores, labels, threshold, limit, None)[0]
    return padded[: pad(wanted.int(), (0, 1))[padded].sum()]


def _select_rotated(
    boxes: Tensor,
    scores: Tensor,
    labels: Tensor | None,
    iou_threshold: float,
    clockwise: bool = True,
    max_num: int = -1,
) -> tuple[Tensor, Tensor]:
    boxes, classes = as_boxes("dets", boxes, 5), None if labels is None else as_labels(labels)
    keep = _rotated.select(_turned(boxes, clockwise), scores, iou_threshold, max_num if max_num > 0 else None, classes)
    return torch.cat([boxes[keep], scores[keep, None]], dim=1), keep


def _turned(boxes: Tensor, clockwise: bool) -> Tensor:
    """Clockwise in an image, whose y points down, is our direction."""
    return boxes if clockwise else torch.cat([boxes[:, :4], -widened(boxes[:, 4:])], dim=1)


def bbox_overlaps(
    bboxes1: Tensor, bboxes2: Tensor, mode: str = "iou", aligned: bool = False, offset: int = 0
) -> Tensor:
    """The overlaps (m, n) of `bboxes1` (m, 4) with `bboxes2` (n, 4), or (m,) if `aligned`.

    Mode "iof" divides by the area of `bboxes1`. `offset`, 0 or 1, is added to every width and height. The result
    has the type of `bboxes1`; integers, and half types under autocast, give float32.
    """
    require_offset(offset)
    first, second = as_boxes("bboxes1", bboxes1, 4), as_boxes("bboxes2", bboxes2, 4)
    checks.choice("mode", mode, ("iou", "iof"))
    if mode == "iof":  # ours divides by the second set's area
        first, second = second, first
    in_halves = first.dtype == second.dtype and first.dtype in HALF_TYPES
    overlap: Tensor = (_ops.iou.iou if in_halves else _ops.iou.box_iou)(first, second, mode, offset, aligned, None)
    autocast = bboxes1.dtype in HALF_TYPES and torch.is_autocast_enabled(bboxes1.device.type)
    overlap = overlap.to(bboxes1.dtype if bboxes1.is_floating_point() and not autocast else torch.float32)
    return _as_in_mmcv(overlap, mode, aligned)


def box_iou_rotated(
    bboxes1: Tensor, bboxes2: Tensor, mode: str = "iou", aligned: bool = False, clockwise: bool = True
) -> Tensor:
    """As `bbox_overlaps`, for rows [cx, cy, w, h, radians]."""
    checks.choice("mode", mode, ("iou", "iof"))
    sets = [
        _turned(as_boxes(name, boxes, 5), clockwise) for name, boxes in (("bboxes1", bboxes1), ("bboxes2", bboxes2))
    ]
    first, second = reversed(sets) if mode == "iof" else sets
    return _as_in_mmcv(in_type_of(bboxes1, _rotated.overlap(first, second, mode, aligned)), mode, aligned)


def _as_in_mmcv(overlap: Tensor, mode: str, aligned: bool) -> Tensor:
    if aligned:
        return overlap.squeeze(1)
    return overlap.T.contiguous() if mode == "iof" else overlap
