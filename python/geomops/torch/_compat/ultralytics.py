"""What `register_ultralytics` puts in the place of ultralytics' post-processing and box losses."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

import torch
from geomops._ops.multiclass_nms import Detections, multiclass_nms
from geomops._ops.rotated_iou import rotated_iou
from geomops._ops.rotated_nms import rotated_nms
from geomops._runtime import arrays, checks
from geomops.torch import _gradients
from geomops.torch._compat import _losses
from geomops.torch._compat._replacing import Declined, replace
from geomops.torch._compat._rotated import paired_iou
from geomops.torch._tensors import NARROW_TYPES, type_name, widened
from torch import Tensor

_EPS = 1e-7
_END_TO_END_COLUMNS = 6  # ultralytics takes any prediction of that width for an end-to-end model's


def register_ultralytics() -> None:
    """Makes `model.predict` and `model.val` post-process each batch with one wait, and serves training's overlaps."""
    replace(
        {
            "ultralytics.utils.nms:non_max_suppression": non_max_suppression,
            "ultralytics.utils.metrics:batch_probiou": batch_probiou,
            "ultralytics.utils.metrics:bbox_iou": bbox_iou,
            "ultralytics.utils.metrics:probiou": probiou,
        }
    )


def bbox_iou(
    box1: Tensor,
    box2: Tensor,
    xywh: bool = True,
    GIoU: bool = False,
    DIoU: bool = False,
    CIoU: bool = False,
    eps: float = _EPS,
) -> Any:
    if not (GIoU or DIoU or CIoU):
        return Declined("plain IoU")
    if declined := _refusal(4, box1, box2, eps):
        return declined
    if xywh:
        box1, box2 = _corners(box1), _corners(box2)
    return 1 - _losses.box_loss(box1, box2, "yolo_ciou" if CIoU else "diou" if DIoU else "giou", eps)[..., None]


def probiou(obb1: Tensor, obb2: Tensor, CIoU: bool = False, eps: float = _EPS, floor: float = 0.0) -> Any:
    if CIoU:
        return Declined("with CIoU's penalty")
    if declined := _refusal(5, obb1, obb2, eps):
        return declined
    is_side = torch.arange(5, device=obb1.device) // 2 == 1
    first, second = (_with_floor(widened(boxes), is_side, floor) for boxes in (obb1, obb2))
    return paired_iou(first, second, 5, "probiou")[..., None]


def batch_probiou(obb1: Any, obb2: Any, eps: float = _EPS) -> Any:
    first, second = (torch.from_numpy(boxes) if isinstance(boxes, np.ndarray) else boxes for boxes in (obb1, obb2))
    if declined := _refusal(5, first, second, eps):
        return declined
    if first.dtype not in NARROW_TYPES or second.dtype not in NARROW_TYPES:
        return Declined("float64")
    return rotated_iou(first.float(), second.float(), "probiou")


def _refusal(columns: int, first: Any, second: Any, eps: float) -> Declined | None:
    if torch.jit.is_tracing() or torch.onnx.is_in_onnx_export():  # type: ignore[no-untyped-call]
        return Declined("an exported model must not need geomops")
    return Declined("another eps") if eps != _EPS else _losses.refusal(columns, first, second)


def _corners(boxes: Tensor) -> Tensor:
    centers, sides = widened(boxes).chunk(2, -1)
    return torch.cat([centers.sub(sides, alpha=0.5), centers.add(sides, alpha=0.5)], -1)


def _with_floor(boxes: Tensor, is_side: Tensor, floor: float) -> Tensor:
    """Only the square of a side counts there, to which `floor` adds a variance."""
    return torch.where(is_side, (boxes.square() + 12 * floor).sqrt() if floor else boxes.abs(), boxes)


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
    if end2end or head.shape[-1] == _END_TO_END_COLUMNS:
        return Declined("an end-to-end model")
    if type_name(head) not in checks.FLOAT_TYPES:
        return Declined(type_name(head))
    if torch.jit.is_tracing():  # type: ignore[no-untyped-call]
        return Declined("a trace would keep the counts as constants")
    if _gradients.are_wanted([head]):
        return Declined("needs a gradient")
    if rotated and 0 in head.shape:
        return Declined("nothing to select from")
    if unknown or not 0 <= conf_thres <= 1:
        return Declined("an unknown argument, or a threshold out of range")
    _, channels, anchors = head.shape
    class_count = nc or channels - 4
    boxes, scores, extras = head.split([4, class_count, channels - 4 - class_count], 1)
    rows = min(max_det, max_nms, anchors * (class_count if multi_label else 1))
    options: dict[str, Any] = {
        "score_threshold": _rounded(conf_thres, type_name(head)),
        "iou_threshold": iou_thres,
        "max_output": rows,
        "multi_label": multi_label,
        "class_agnostic": agnostic,
        "classes": None if classes is None else _present(classes, class_count),
        "max_candidates": max_nms,
    }
    if rotated:
        found = _oriented_nms(torch.cat([boxes, head[:, -1:]], 1).mT, scores, **options)
    else:
        found = multiclass_nms(boxes.mT, scores, center_point_box=1, **options)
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


def _oriented_nms(
    boxes: Tensor,
    scores: Tensor,
    *,
    score_threshold: float,
    iou_threshold: float,
    max_output: int,
    multi_label: bool,
    class_agnostic: bool,
    classes: list[int] | None,
    max_candidates: int,
) -> Detections:
    """`multiclass_nms` for (B, N, 5) boxes, as Fast NMS by ProbIoU. Its boxes are the first four columns."""
    per_anchor = scores.shape[1] if multi_label else 1
    scores, labels = _candidates(scores.float(), score_threshold, multi_label, classes)
    chosen = torch.arange(scores.shape[1], device=scores.device).expand_as(scores)
    if scores.shape[1] > max_candidates:
        scores, chosen = scores.topk(max_candidates, sorted=False)
        labels = labels.gather(1, chosen)
    # In int32, for the AI cores.
    anchors = chosen.int().div(per_anchor, rounding_mode="floor").long()
    candidates = boxes.take_along_dim(anchors[..., None], 1)
    rule: dict[str, Any] = {"max_output": max_output, "padded": True, "overlap": "probiou", "greedy": False}
    kept, counts = zip(
        *(
            rotated_nms(rows, ranks, iou_threshold, labels=None if class_agnostic else parts, **rule)
            for rows, ranks, parts in zip(candidates, scores.where(scores > score_threshold, torch.nan), labels)
        )
    )
    keep = torch.stack(kept).clamp(min=0)
    found = candidates[..., :4].take_along_dim(keep[..., None], 1).float()
    return Detections(found, scores.gather(1, keep), labels.gather(1, keep), anchors.gather(1, keep), torch.cat(counts))


def _candidates(
    scores: Tensor, threshold: float, multi_label: bool, classes: list[int] | None
) -> tuple[Tensor, Tensor]:
    """Scores and labels, anchor after anchor. Those that are left out have a score of -1."""
    batch, class_count, anchors = scores.shape
    if multi_label:
        labels = torch.arange(class_count, dtype=torch.int32, device=scores.device).repeat(anchors).expand(batch, -1)
        scores = scores.mT.flatten(1)
    else:
        scores, labels = scores.max(1)
    passes = scores > threshold
    if classes is not None:
        passes &= functools.reduce(torch.logical_or, (labels == each for each in classes), torch.zeros_like(passes))
    return scores.where(passes, -1), labels.int()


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
