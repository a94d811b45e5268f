"""Drop-ins for `mmcv.ops`."""

from __future__ import annotations

import torch
from geomops._runtime import checks
from geomops.torch import _ops
from geomops.torch._tensors import HALF_TYPES, require_tensors, with_four_columns
from torch import Tensor

_ONLY_THE_CENTRE = 2.0**-63  # the smallest radius whose square is a normal float32


def bbox_overlaps(
    bboxes1: Tensor, bboxes2: Tensor, mode: str = "iou", aligned: bool = False, offset: int = 0
) -> Tensor:
    """The overlaps (m, n) of `bboxes1` (m, 4) with `bboxes2` (n, 4), or (m,) if `aligned`.

    Mode "iof" divides by the area of `bboxes1`. `offset`, 0 or 1, is added to every width and height. The result
    has the type of `bboxes1`; integers, and half types under autocast, give float32.
    """
    if offset not in (0, 1):
        raise ValueError(f"offset must be 0 or 1, got {offset!r}")
    require_tensors(bboxes1=bboxes1, bboxes2=bboxes2)
    first, second = with_four_columns(bboxes1), with_four_columns(bboxes2)
    for name, boxes in ("bboxes1", first), ("bboxes2", second):
        if boxes.shape[1:] != (4,):
            raise ValueError(f"{name} must have shape (n, 4), got {tuple(boxes.shape)}")
    checks.choice("mode", mode, ("iou", "iof"))
    if mode == "iof":  # ours divides by the second set's area
        first, second = second, first
    in_halves = first.dtype == second.dtype and first.dtype in HALF_TYPES
    overlap: Tensor = (_ops.iou.iou if in_halves else _ops.iou.box_iou)(first, second, mode, offset, aligned, None)
    widened = bboxes1.dtype in HALF_TYPES and torch.is_autocast_enabled(bboxes1.device.type)
    overlap = overlap.to(bboxes1.dtype if bboxes1.is_floating_point() and not widened else torch.float32)
    if aligned:
        return overlap.squeeze(1)
    return overlap.T.contiguous() if mode == "iof" else overlap


def ball_query(
    min_radius: float,
    max_radius: float,
    sample_num: int,
    xyz: Tensor,
    center_xyz: Tensor,
    xyz_batch_cnt: Tensor | None = None,
    center_xyz_batch_cnt: Tensor | None = None,
) -> Tensor:
    """The int32 indices, within its batch, of the first `sample_num` points closer than `max_radius` to each centre.

    With counts, `xyz` (N, 3) and `center_xyz` (M, 3) give (M, sample_num); an empty ball is [-1, 0, ...], and
    `min_radius` is ignored. Without, (B, N, 3) and (B, M, 3) give (B, M, sample_num); an empty ball is all 0, and
    points closer than `min_radius` are left out, unless they lie on the centre itself.
    """
    if not min_radius < max_radius:
        raise ValueError(f"min_radius must be below max_radius, got {min_radius} and {max_radius}")
    require_tensors(xyz=xyz, center_xyz=center_xyz)
    if xyz_batch_cnt is not None and center_xyz_batch_cnt is not None:
        return stacked_query(xyz, center_xyz, xyz_batch_cnt, center_xyz_batch_cnt, max_radius, sample_num)

    if any(cloud.shape[2:] != (3,) for cloud in (xyz, center_xyz)) or xyz.shape[0] != center_xyz.shape[0]:
        shapes = f"{tuple(xyz.shape)} and {tuple(center_xyz.shape)}"
        raise ValueError(f"without both counts, xyz and center_xyz must be (B, N, 3) and (B, M, 3), got {shapes}")
    batches, centers, _ = center_xyz.shape
    point_counts = xyz.new_full((batches,), xyz.shape[1], dtype=torch.int32)
    center_counts = xyz.new_full((batches,), centers, dtype=torch.int32)
    hollow = abs(min_radius)  # mmcv only ever squares it
    indices = stacked_query(
        xyz.flatten(0, 1), center_xyz.flatten(0, 1), point_counts, center_counts, max_radius, sample_num, hollow
    )
    return indices.clamp(min=0).view(batches, centers, indices.shape[1])


def stacked_query(
    xyz: Tensor,
    centers: Tensor,
    point_counts: Tensor,
    center_counts: Tensor,
    radius: float,
    samples: int,
    hollow: float = 0.0,
) -> Tensor:
    """`geomops.stack_ball_query` for points in rows, and for any radius."""
    require_tensors(xyz_batch_cnt=point_counts, center_xyz_batch_cnt=center_counts)
    if xyz.shape[1:] != (3,):
        raise ValueError(f"xyz must have shape (N, 3) where counts are given, got {tuple(xyz.shape)}")
    radius = abs(radius)  # upstream only ever squares it
    if hollow > 0 and hollow >= radius:
        radius, hollow = _ONLY_THE_CENTRE, 0.0
    if radius == 0 or samples == 0:
        empty_balls = xyz.new_zeros((centers.shape[0], samples), dtype=torch.int32)
        empty_balls[:, :1] = -1
        return empty_balls
    arrays = xyz.T, centers, point_counts, center_counts
    indices: Tensor = _ops.stack_ball_query.query(arrays, radius, samples, hollow, None)
    return indices
