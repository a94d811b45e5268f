"""NMS passes through autocast as it is: it takes any mix of types and computes in float32."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

import torch
from geomops._core.nms import run
from geomops._runtime.place import Place
from geomops.torch._onnx.nms import export_as_nms
from geomops.torch._operator import Operator
from geomops.torch._tensors import empty_padded, empty_selection
from torch import Tensor

ARGUMENTS = "Tensor boxes, Tensor scores, Tensor? labels, float iou_threshold, SymInt? max_output"


def empty(boxes: Tensor, *_: Any) -> Tensor:
    return empty_selection(boxes)


def empty_with_count(boxes: Tensor, scores: Tensor, labels: Any, threshold: float, limit: int | None) -> Any:
    return empty_padded(boxes, boxes.shape[0] if limit is None else torch.sym_min(limit, boxes.shape[0]))


def _run_as_torchvision(place: Place, boxes: Any, scores: Any, labels: Any, threshold: float, limit: Any) -> Any:
    """Labels may be any numbers, and no boxes go with anything."""
    if 0 in boxes.shape:
        return place.empty((0,), "int64")
    if place.type_name(boxes) == "float64":
        # An IoU that equals the threshold must not suppress, though float32 may round it up.
        threshold = max(threshold, float(np.float32(threshold)))
    if isinstance(labels, np.ndarray) and "float" in place.type_name(labels):
        labels = (labels.astype(np.float64) + 0.0).view(np.int64)  # as `as_labels` does on an NPU
    return run(place, boxes, scores, labels, threshold, limit)


nms = Operator("nms", ARGUMENTS, run, empty)
nms_padded = Operator("nms_padded", ARGUMENTS, partial(run, padded=True), empty_with_count, result="(Tensor, Tensor)")
torchvision_nms = Operator("torchvision_nms", ARGUMENTS, _run_as_torchvision, empty)
export_as_nms(nms, nms_padded)
export_as_nms(torchvision_nms)
