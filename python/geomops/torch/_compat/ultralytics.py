"""What `register_ultralytics` puts in the place of ultralytics' post-processing."""

from __future__ import annotations

from typing import Any

import numpy as np

import torch
from geomops._ops.multiclass_nms import multiclass_nms
from geomops._runtime import arrays, checks
from geomops.torch import _gradients
from geomops.torch._compat._replacing import Declined, replace
from geomops.torch._tensors import type_name
from torch import Tensor

_END_TO_END_COLUMNS = 6  # ultralytics takes any prediction of that width for an end-to-end model's


def register_ultralytics() -> None:
    """Makes `model.predict` and `model.val` post-process each batch in one call of `multiclass_nms`."""
    replace({"ultralytics.utils.nms:non_max_suppression": non_max_suppression})


def non_max_suppression(
    prediction: Any,
    conf_thres: float = 0.25,
    iou_thres: float = 0.45,
    classes: Any = None,
    agnostic: bool = False,
    multi_label: bool = False,
    max_det: int = 300,
    nc: int = 0,
    max_time_img: float = 0.05,
    max_nms: int = 30000,
    max_wh: int = 7680,
    rotated: bool = False,
    end2end: bool = False,
    return_idxs: bool = False,
    **unknown: Any,
) -> Any:
    """Waits for the device once, for the counts. There is no time limit, and no shift by `max_wh`."""
    head = prediction[0] if isinstance(prediction, (list, tuple)) else prediction
    if rotated:
        return Declined("rotated boxes")
    if end2end or head.shape[-1] == _END_TO_END_COLUMNS:
        return Declined("an end-to-end model")
    if type_name(head) not in checks.FLOAT_TYPES:
        return Declined(type_name(head))
    if torch.jit.is_tracing():  # type: ignore[no-untyped-call]
        return Declined("a trace would keep the counts as constants")
    if _gradients.are_wanted([head]):
        return Declined("needs a gradient")
    if unknown or not 0 <= conf_thres <= 1:
        return Declined("an unknown argument, or a threshold out of range")
    _, channels, anchors = head.shape
    class_count = nc or channels - 4
    boxes, scores, extras = head.split([4, class_count, channels - 4 - class_count], 1)
    rows = min(max_det, max_nms, anchors * (class_count if multi_label else 1))
    found = multiclass_nms(
        boxes.mT,
        scores,
        score_threshold=_rounded(conf_thres, type_name(head)),
        iou_threshold=iou_thres,
        max_output=rows,
        multi_label=multi_label,
        class_agnostic=agnostic,
        classes=None if classes is None else _present(classes, class_count),
        max_candidates=max_nms,
        center_point_box=1,
    )
    columns = [found.boxes, found.scores[..., None], found.labels[..., None].float()]
    if extras.shape[1]:
        columns.append(extras.mT.take_along_dim(found.indices.clamp(min=0)[..., None], 1).float())
    table = torch.cat(columns, 2)

    counts = found.counts.tolist()
    detections = _without_padding(table, counts)
    if not return_idxs:
        return detections
    none = table.new_empty(0, 1)  # what ultralytics gives for an image without detections
    return detections, [each if len(each) else none for each in _without_padding(found.indices, counts)]


def _rounded(threshold: float, dtype: str) -> float:
    """ultralytics compares scores in their own type."""
    return float(np.array(threshold).astype(arrays.bfloat16() if dtype == "bfloat16" else dtype))


def _present(classes: Any, class_count: int) -> list[int]:
    """ultralytics lets a number be one that the model does not have."""
    numbers = np.ravel(classes.tolist() if isinstance(classes, Tensor) else classes).tolist()
    return [int(number) for number in numbers if number in range(class_count)]


def _without_padding(table: Tensor, counts: list[int]) -> list[Tensor]:
    """A view for each image, from one torch call."""
    sizes = [size for count in counts for size in (count, table.shape[1] - count)]
    return list(table.flatten(0, 1).split_with_sizes(sizes)[::2])
