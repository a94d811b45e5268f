"""Like NMS, it passes through autocast as it is."""

from __future__ import annotations

from typing import Any

import torch
from geomops._core.multiclass_nms import run
from geomops.torch._onnx.multiclass_nms import multiclass_nms as in_onnx
from geomops.torch._operator import Operator
from geomops.torch._tensors import NARROW_TYPES
from torch import Tensor

_ARGUMENTS = (
    "Tensor boxes, Tensor scores, float score_threshold, float iou_threshold, SymInt max_output, bool multi_label, "
    "bool class_agnostic, int[]? classes, SymInt? max_candidates, int center_point_box"
)


def _empty(boxes: Tensor, scores: Tensor, score_threshold: float, iou_threshold: float, rows: int, *_: Any) -> Any:
    shape = boxes.shape[0], rows
    corners = boxes.new_empty((*shape, 4), dtype=torch.float32 if boxes.dtype in NARROW_TYPES else torch.float64)
    integers = (boxes.new_empty(each, dtype=torch.int64) for each in (shape, shape, shape[:1]))
    return corners, boxes.new_empty(shape, dtype=torch.float32), *integers


def _kept(results: Any, boxes: Tensor, scores: Tensor, *options: Any) -> list[Tensor]:
    corners, values, labels, anchors, _ = results
    if not scores.numel():
        return [corners + boxes.sum() * 0, values + scores.sum() * 0]
    images, kept = torch.arange(boxes.shape[0], device=boxes.device)[:, None].expand_as(labels), labels >= 0
    rows = boxes[images, anchors] if boxes.dim() == 3 else boxes[images, anchors, labels % boxes.shape[2]]
    rows = rows.to(corners.dtype)
    if options[-1]:  # center_point_box
        center, half = rows[..., :2], rows[..., 2:] / 2
        rows = torch.cat([center - half, center + half], -1)
    return [rows.where(kept[..., None], 0), scores[images, labels, anchors].float().where(kept, 0)]


multiclass_nms = Operator("multiclass_nms", _ARGUMENTS, run, _empty, result="(Tensor, Tensor, Tensor, Tensor, Tensor)")
multiclass_nms.differentiate_choice(_kept)
multiclass_nms.export_as(in_onnx)
