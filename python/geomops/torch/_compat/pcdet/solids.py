"""OpenPCDet's functions of boxes in space, whose z is their centre."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

import torch
from geomops._ops.voxels import Reduction
from geomops._runtime import checks
from geomops.torch import _ops
from geomops.torch._compat import _gathering, _rotated, _voxels
from geomops.torch._compat._arguments import as_boxes, as_tensor, require_shapes
from geomops.torch._tensors import type_name, widened
from torch import Tensor

_GPU_MARGIN, _CPU_MARGIN = 1e-5, 1e-2  # by which OpenPCDet's two searches move a box's sides outwards


def boxes_iou_bev(boxes_a: Tensor, boxes_b: Tensor) -> Tensor:
    return _rotated.overlap_of_solids(boxes_a, boxes_b, from_above=True)


def boxes_bev_iou_cpu(boxes_a: Any, boxes_b: Any) -> Any:
    """Takes arrays too, and gives one if `boxes_b` is one."""
    overlap = boxes_iou_bev(as_tensor(boxes_a), as_tensor(boxes_b))
    return overlap.float().numpy() if isinstance(boxes_b, np.ndarray) else overlap


def boxes_overlap_bev_gpu(boxes_a: Tensor, boxes_b: Tensor, ans_overlap: Tensor) -> None:
    """Fills `ans_overlap` with the shared areas, seen from above."""
    require_shapes(boxes_a=(boxes_a, "N, 7"), boxes_b=(boxes_b, "M, 7"), ans_overlap=(ans_overlap, "N, M"))
    if ans_overlap.dtype not in (torch.float32, torch.float64):
        raise TypeError(f"ans_overlap must be float32 or float64 to hold any area, got {type_name(ans_overlap)}")
    ans_overlap.copy_(_rotated.overlap_of_solids(boxes_a, boxes_b, "overlap", from_above=True))


def boxes_iou3d_gpu(boxes_a: Tensor, boxes_b: Tensor) -> Tensor:
    return _rotated.overlap_of_solids(boxes_a, boxes_b)


def boxes_aligned_iou3d_gpu(boxes_a: Tensor, boxes_b: Tensor) -> Tensor:
    return _rotated.overlap_of_solids(boxes_a, boxes_b, aligned=True)


def paired_boxes_iou3d_gpu(boxes_a: Tensor, boxes_b: Tensor) -> Tensor:
    return boxes_aligned_iou3d_gpu(boxes_a, boxes_b).squeeze(1)


def nms_gpu(
    boxes: Tensor, scores: Tensor, thresh: float, pre_maxsize: int | None = None, **config: Any
) -> tuple[Tensor, None]:
    boxes = as_boxes("boxes", boxes, 7)
    require_shapes(boxes=(boxes, "N, 7"), scores=(scores, "N"))
    if pre_maxsize is None or pre_maxsize >= len(boxes):
        return _rotated.select(boxes, scores, thresh, _limit(config)), None
    best = scores.argsort(descending=True, stable=True)[:pre_maxsize]
    return best[_rotated.select(boxes[best], scores[best], thresh, _limit(config))], None


def nms_normal_gpu(boxes: Tensor, scores: Tensor, thresh: float, **config: Any) -> tuple[Tensor, None]:
    return _rotated.select_unturned(as_boxes("boxes", boxes, 7), scores, thresh, _limit(config)), None


def points_in_boxes_gpu(points: Tensor, boxes: Tensor) -> Tensor:
    """(B, N) int32: the lowest box that holds each point, or -1."""
    return _search(points, boxes, "first", _GPU_MARGIN)


def points_in_boxes_cpu(points: Any, boxes: Any) -> Any:
    """(N, 3) and (T, 7) give (T, N) int32 flags, as an array if `boxes` is one."""
    cloud, solids = as_tensor(points), as_tensor(boxes)
    require_shapes(points=(cloud, "N, 3"), boxes=(solids, "T, 7"))
    flags = _search(cloud[None], solids[None], "all", _CPU_MARGIN)[0].T.contiguous().int()
    return flags.numpy() if isinstance(boxes, np.ndarray) else flags


def roipoint_pool3d(
    points: Tensor,
    point_features: Tensor,
    boxes3d: Tensor,
    pool_extra_width: float | Sequence[float],
    num_sampled_points: int = 512,
) -> tuple[Tensor, Tensor]:
    """`pool_extra_width` is added to dx, dy and dz."""
    require_shapes(boxes3d=(boxes3d, "B, T, 7"))
    if np.shape(pool_extra_width) not in ((), (3,)):
        raise ValueError(f"pool_extra_width must be one number or three, got {pool_extra_width}")
    columns = list(widened(boxes3d.detach()).unbind(2))
    columns[3:6] = (side + extra for side, extra in zip(columns[3:6], np.broadcast_to(pool_extra_width, 3).tolist()))
    inside = _search(points, torch.stack(columns, dim=2), "all", _GPU_MARGIN)
    return _gathering.pool(points, point_features, inside, num_sampled_points)


def roiaware_pool3d(
    rois: Tensor, pts: Tensor, pts_feature: Tensor, out_size: int | Sequence[int], max_pts_each_voxel: int, method: str
) -> Tensor:
    require_shapes(rois=(rois, "T, 7"), pts=(pts, "N, 3"))
    how: Reduction = "max" if checks.choice("pool_method", method, ("max", "avg")) == "max" else "mean"
    inside = _search(pts[None], rois[None], "all", _GPU_MARGIN)[0]
    return _voxels.pool_by_box(rois, pts, pts_feature, inside, out_size, max_pts_each_voxel, how)


def _search(points: Tensor, boxes: Tensor, mode: str, margin: float) -> Tensor:
    require_shapes(boxes=(boxes, "B, T, 7"), points=(points, "B, N, 3"))
    found: Tensor = _ops.points_in_boxes.points_in_boxes(widened(points), widened(boxes), mode, margin, None)
    return found


def _limit(config: dict[str, Any]) -> int | None:
    """OpenPCDet's callers pass their whole configuration, and cut the result to this length. The kernel stops there."""
    return config.get("NMS_POST_MAXSIZE")
