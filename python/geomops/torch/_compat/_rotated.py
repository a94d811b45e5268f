"""Overlaps and NMS of rotated boxes, for mmcv and OpenPCDet, whose boxes in space are the same."""

from __future__ import annotations

import torch
from geomops._runtime import checks
from geomops._runtime.arrays import Array
from geomops.torch import _ops
from geomops.torch._compat import torchvision
from geomops.torch._compat._arguments import as_boxes, as_tensor, as_threshold, in_type_of
from geomops.torch._promotion import promoted_type
from geomops.torch._tensors import require_tensors, widened
from torch import Tensor


def overlap(first: Tensor, second: Tensor, mode: str, aligned: bool) -> Tensor:
    """`geomops.rotated_iou` for any mix of types. As upstream, the result is a constant."""
    result: Tensor = _ops.rotated.rotated_iou(widened(first), widened(second), mode, aligned, None)
    return result


def paired_iou(box1: Tensor, box2: Tensor, columns: int, mode: str = "iou") -> Tensor:
    """Of two (..., columns) that broadcast, with gradients. It has their leading shape, and is float32 at least."""
    require_tensors(box1=box1, box2=box2)
    for name, boxes in ("box1", box1), ("box2", box2):
        if boxes.shape[-1:] != (columns,):
            raise checks.misshaped(name, f"(..., {columns})", boxes.shape)
    first, second = torch.broadcast_tensors(widened(box1), widened(box2))  # type: ignore[no-untyped-call]
    rows = first.reshape(-1, columns), second.reshape(-1, columns)
    result: Tensor = _ops.rotated.rotated_iou_with_gradient(*rows, mode, True, None)
    return result.view(first.shape[:-1]).to(promoted_type(box1, box2))


def diff_iou_rotated_2d(box1: Tensor, box2: Tensor) -> Tensor:
    return paired_iou(box1, box2, 5)


def diff_iou_rotated_3d(box3d1: Tensor, box3d2: Tensor) -> Tensor:
    return paired_iou(box3d1, box3d2, 7)


def overlap_of_solids(
    boxes_a: Tensor, boxes_b: Tensor, mode: str = "iou", *, aligned: bool = False, from_above: bool = False
) -> Tensor:
    """For rows [x, y, z, dx, dy, dz, heading] with z at the centre."""
    sets = [as_boxes("boxes_a", boxes_a, 7), as_boxes("boxes_b", boxes_b, 7)]
    if from_above:
        sets = [torch.cat([boxes[:, :2], boxes[:, 3:5], boxes[:, 6:]], dim=1) for boxes in sets]
    result = overlap(sets[0], sets[1], mode, aligned)
    overflows = mode == "overlap" and boxes_a.dtype == torch.float16  # from an area of 256 x 256
    return result if overflows else in_type_of(boxes_a, result)


def select(
    boxes: Tensor, scores: Tensor, threshold: float, limit: int | None = None, labels: Tensor | None = None
) -> Tensor:
    """`geomops.rotated_nms` for any threshold."""
    require_tensors(scores=scores)
    threshold = as_threshold(threshold)
    if threshold < 0:  # even boxes that do not meet suppress each other
        boxes, threshold = torch.ones_like(boxes), 0.0
    keep: Tensor = _ops.rotated.rotated_nms(boxes, scores, labels, min(threshold, 1.0), limit, None)
    return keep


def select_unturned(boxes: Tensor, scores: Tensor, threshold: float, limit: int | None = None) -> Tensor:
    """NMS of boxes in space, seen from above and with their headings ignored."""
    require_tensors(scores=scores)
    centers, reach = widened(boxes[:, :2]), widened(boxes[:, 3:5]) / 2
    corners = torch.cat([centers - reach, centers + reach], dim=1)
    return torchvision.select(corners, scores, None, as_threshold(threshold), limit)


def rotate_iou_gpu_eval(boxes: Array, query_boxes: Array, criterion: int = -1, device_id: int = 0) -> Array:
    """For KITTI's evaluation: float32 (N, K), of arrays with rows [cx, cy, w, h, radians] that turn the other way.

    Criterion -1 is the IoU, 0 divides by the query's area, 1 by the box's, and any other gives the shared area.
    """
    first, second = (
        as_boxes(name, as_tensor(rows), 5) for name, rows in (("boxes", boxes), ("query_boxes", query_boxes))
    )
    first, second = (torch.cat([rows[:, :4], -rows[:, 4:]], dim=1) for rows in (first, second))
    if criterion == 1:
        return overlap(second, first, "iof", False).T.float().contiguous().numpy()
    return overlap(first, second, {-1: "iou", 0: "iof"}.get(criterion, "overlap"), False).float().numpy()
