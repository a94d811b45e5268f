"""Drop-ins for `mmcv.ops`, and `register_mmcv`, which puts them in the place of mmcv's own."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import torch
from geomops._runtime import checks
from geomops.torch import _ops
from geomops.torch._compat import mmcv_solids, torchvision
from geomops.torch._compat._replacing import do_without, replace
from geomops.torch._tensors import HALF_TYPES, require_tensors, widened, with_four_columns
from torch import Tensor

_ONLY_THE_CENTRE = 2.0**-63  # the smallest radius whose square is a normal float32


def register_mmcv() -> None:
    """Makes the functions of `mmcv.ops` that geomops has run on it, for CPU and NPU tensors. mmcv-lite is enough.

    It may be called more than once, and before or after importing mmcv; but without mmcv's compiled extension,
    `mmcv.ops` can be imported only after it. The other operators then raise NotImplementedError when called.
    """
    do_without("mmcv._ext")
    # The wrappers are replaced, and not the extension's functions: they synchronise, hold back limits, and change
    # the arguments for NPU tensors in a different way in each version.
    replace(
        {
            "mmcv.ops.ball_query:ball_query": ball_query,
            "mmcv.ops.bbox:bbox_overlaps": bbox_overlaps,
            "mmcv.ops.nms:batched_nms": batched_nms,
            "mmcv.ops.nms:nms": nms,
            "mmcv.ops.points_in_boxes:points_in_boxes_all": mmcv_solids.points_in_boxes_all,
            "mmcv.ops.points_in_boxes:points_in_boxes_cpu": mmcv_solids.points_in_boxes_all,
            "mmcv.ops.points_in_boxes:points_in_boxes_part": mmcv_solids.points_in_boxes_part,
        }
    )


def nms(boxes: Any, scores: Any, *options: Any, **keywords: Any) -> tuple[Any, Any]:
    """The kept rows [x0, y0, x1, y1, score] and their indices, as NumPy arrays if `boxes` is one."""
    corners, ranks = (torch.from_numpy(each) if isinstance(each, np.ndarray) else each for each in (boxes, scores))
    rows, keep = _select(corners, ranks, None, *options, **keywords)
    return (rows.numpy(), keep.numpy()) if isinstance(boxes, np.ndarray) else (rows, keep)


def batched_nms(
    boxes: Tensor, scores: Tensor, idxs: Tensor, nms_cfg: dict[str, Any] | None, class_agnostic: bool = False
) -> Any:
    """One call for all classes. Other kinds of NMS, such as soft NMS, are left to mmcv."""
    if nms_cfg is None or nms_cfg.get("type", "nms") != "nms":
        return NotImplemented
    options = {name: value for name, value in nms_cfg.items() if name != "type"}
    agnostic = options.pop("class_agnostic", class_agnostic)
    split = len(boxes) >= options.pop("split_thr", 10000)  # mmcv then goes class by class, even if agnostic
    return _select(boxes, scores, idxs.to(boxes.device) if split or not agnostic else None, **options)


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
    _check_offset(offset)
    threshold = float(np.float32(checks.real("iou_threshold", iou_thr if iou_threshold is None else iou_threshold)))
    corners, ranks = boxes, scores
    if offset:
        corners = torch.cat([boxes[:, :2], widened(boxes[:, 2:]) + 1], dim=1)
    if score_threshold > 0:  # a NaN is never kept; leaving rows out would synchronise
        ranks = torch.where(scores > score_threshold, scores, math.nan)
    keep = torchvision.select(corners, ranks, labels, threshold, max_num if max_num > 0 else None)
    return torch.cat([boxes[keep], scores[keep, None]], dim=1), keep


def _check_offset(offset: int) -> None:
    if offset not in (0, 1):
        raise ValueError(f"offset must be 0 or 1, got {offset!r}")


def bbox_overlaps(
    bboxes1: Tensor, bboxes2: Tensor, mode: str = "iou", aligned: bool = False, offset: int = 0
) -> Tensor:
    """The overlaps (m, n) of `bboxes1` (m, 4) with `bboxes2` (n, 4), or (m,) if `aligned`.

    Mode "iof" divides by the area of `bboxes1`. `offset`, 0 or 1, is added to every width and height. The result
    has the type of `bboxes1`; integers, and half types under autocast, give float32.
    """
    _check_offset(offset)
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
    autocast = bboxes1.dtype in HALF_TYPES and torch.is_autocast_enabled(bboxes1.device.type)
    overlap = overlap.to(bboxes1.dtype if bboxes1.is_floating_point() and not autocast else torch.float32)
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
