"""mmcv's functions of boxes in space. A box's z is its centre for overlaps, but its bottom where points are sought."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from geomops._ops.voxels import Reduction
from geomops.torch import _ops
from geomops.torch._compat import _gathering, _rotated, _voxels
from geomops.torch._compat._arguments import as_boxes, require_shapes
from geomops.torch._tensors import widened
from torch import Tensor


def boxes_overlap_bev(boxes_a: Tensor, boxes_b: Tensor) -> Tensor:
    """(m, n): the shared areas, seen from above."""
    return _rotated.overlap_of_solids(boxes_a, boxes_b, "overlap", from_above=True)


def boxes_iou3d(boxes_a: Tensor, boxes_b: Tensor) -> Tensor:
    return _rotated.overlap_of_solids(boxes_a, boxes_b)


def nms3d(boxes: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    return _rotated.select(as_boxes("boxes", boxes, 7), scores, iou_threshold)


def nms3d_normal(boxes: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    return _rotated.select_unturned(as_boxes("boxes", boxes, 7), scores, iou_threshold)


def points_in_boxes_part(points: Tensor, boxes: Tensor) -> Tensor:
    """(B, N) int32: the lowest box that holds each point, or -1."""
    return _search(points, boxes, "first")


def points_in_boxes_all(points: Tensor, boxes: Tensor) -> Tensor:
    """(B, N, T) int32: 1 where the box holds the point."""
    return _search(points, boxes, "all").int()


def roipoint_pool3d(
    points: Tensor, point_features: Tensor, boxes3d: Tensor, num_sampled_points: int = 512
) -> tuple[Tensor, Tensor]:
    return _gathering.pool(points, point_features, _search(points, boxes3d, "all"), num_sampled_points)


def roiaware_pool3d(
    rois: Tensor, pts: Tensor, pts_feature: Tensor, out_size: int | Sequence[int], max_pts_per_voxel: int, mode: int
) -> Tensor:
    """Mode 0 takes each cell's maximum, and 1 its mean."""
    require_shapes(rois=(rois, "T, 7"), pts=(pts, "N, 3"))
    inside = _search(pts[None], rois[None], "all")[0]
    how: Reduction = "mean" if mode else "max"
    return _voxels.pool_by_box(_centered(rois), pts, pts_feature, inside, out_size, max_pts_per_voxel, how)


def _search(points: Tensor, boxes: Tensor, mode: str) -> Tensor:
    require_shapes(boxes=(boxes, "B, T, 7"), points=(points, "B, N, 3"))
    found: Tensor = _ops.points_in_boxes.points_in_boxes(widened(points), _centered(boxes), mode, 0.0, None)
    return found


def _centered(boxes: Tensor) -> Tensor:
    boxes = widened(boxes)
    return torch.cat([boxes[..., :2], boxes[..., 2:3] + boxes[..., 5:6] / 2, boxes[..., 3:]], dim=-1)
