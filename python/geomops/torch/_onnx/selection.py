"""ONNX's NonMaxSuppression itself, and the padded form of any selection."""

from __future__ import annotations

from typing import Any

import numpy as np

import torch
from geomops._core import _greedy
from geomops._runtime import checks
from geomops.torch._onnx.nodes import at_most, floats, node
from torch import Tensor


def strict_threshold(threshold: float) -> float:
    """ONNX's threshold is a float32. This one decides as our labelled form does, which compares with a double."""
    return float(_greedy.at_or_below(_greedy.checked_threshold(threshold), np.float32))


def non_max_suppression(
    boxes: Tensor, scores: Tensor, limit: int, iou_threshold: float, score_threshold: float | None, center_size: int
) -> Tensor:
    boxes, scores = floats("boxes", boxes), floats("scores", scores)
    options = limit, _greedy.checked_threshold(iou_threshold)
    if score_threshold is None:  # a threshold is what keeps a NaN out
        scores, score_threshold = scores.clamp(min=-checks.MAX_FLOAT32).where(~scores.isnan(), -torch.inf), -torch.inf
    center_size = int(checks.flag("center_point_box", center_size))

    def value(boxes: Tensor, scores: Tensor, *_: Tensor) -> Any:
        return torch.ops.geomops.non_max_suppression(boxes, scores, *options, score_threshold, center_size, None)

    inputs = (
        boxes,
        scores,
        torch.tensor([limit]),
        *(torch.tensor([each]).float() for each in (options[1], score_threshold)),
    )
    return node("NonMaxSuppression", inputs, {"center_point_box": center_size}, value, torch.int64, (None, 3))


def padded_non_max_suppression(boxes: Tensor, scores: Tensor, limit: int, *options: Any) -> tuple[Tensor, Tensor]:
    rows = scores.shape[0] * scores.shape[1] * at_most(scores.shape[2], max(limit, 0))
    return padded(non_max_suppression(boxes, scores, limit, *options), rows)


def padded(selected: Tensor, rows: Any) -> tuple[Tensor, Tensor]:
    """Gathered and not sliced, so that the file can state the result's shape."""
    filled = torch.cat([selected, selected.new_full((rows, *selected.shape[1:]), -1)])
    result = filled.index_select(0, torch.arange(rows))
    return result, ((result if result.dim() == 1 else result[:, 0]) >= 0).long().sum(0, keepdim=True)
