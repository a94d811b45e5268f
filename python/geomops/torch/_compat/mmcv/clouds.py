"""mmcv's functions of point clouds."""

# mypy: allow-untyped-calls
from __future__ import annotations

import torch
from geomops._runtime import checks
from geomops._runtime.untraced import untraced
from geomops.torch import _ops
from geomops.torch._compat import _gathering, _searching
from geomops.torch._compat._arguments import require_shapes
from geomops.torch._compat._features import require_floats
from geomops.torch._tensors import require_tensors, widened
from torch import Tensor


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

    With counts, `xyz` (N, 3) and `center_xyz` (M, 3) give (M, sample_num); an empty ball is [-1, 0, ...].
    Without, (B, N, 3) and (B, M, 3) give (B, M, sample_num); an empty ball is all 0. Points closer than `min_radius`
    are left out, unless they lie on the centre itself.
    """
    if not min_radius < max_radius:
        raise ValueError(f"min_radius must be below max_radius, got {min_radius} and {max_radius}")
    require_tensors(xyz=xyz, center_xyz=center_xyz)
    if xyz_batch_cnt is not None and center_xyz_batch_cnt is not None:
        counts = xyz_batch_cnt, center_xyz_batch_cnt
        return _searching.stacked_query(xyz, center_xyz, *counts, max_radius, sample_num, max(min_radius, 0.0))
    if any(cloud.shape[2:] != (3,) for cloud in (xyz, center_xyz)) or xyz.shape[0] != center_xyz.shape[0]:
        shapes = f"{tuple(xyz.shape)} and {tuple(center_xyz.shape)}"
        raise ValueError(f"without both counts, xyz and center_xyz must be (B, N, 3) and (B, M, 3), got {shapes}")
    return _searching.dense_query(xyz, center_xyz, max_radius, sample_num, abs(min_radius))  # mmcv only squares it


def grouping_operation(
    features: Tensor, indices: Tensor, features_batch_cnt: Tensor | None = None, indices_batch_cnt: Tensor | None = None
) -> Tensor:
    if features_batch_cnt is None or indices_batch_cnt is None:
        return _gathering.group(features, indices)
    return _gathering.group_stacked(features, features_batch_cnt, indices, indices_batch_cnt)


def three_nn(target: Tensor, source: Tensor) -> tuple[Tensor, Tensor]:
    """SA-SSD passes four columns."""
    require_shapes(target=(target, "B, M, C"), source=(source, "B, N, C"))
    if target.shape[2] == 3:
        return _searching.three_nearest(target, source)
    distances, indices = untraced(_searching.nearest_features, widened(source.detach()), widened(target.detach()), 3)
    return distances.to(target.dtype), indices


def knn(k: int, xyz: Tensor, center_xyz: Tensor | None = None, transposed: bool = False) -> Tensor:
    """int32 (B, k, M), the nearest first. A missing neighbour is 0. Points may have any number of columns."""
    centers = xyz if center_xyz is None else center_xyz
    layout = "B, C, {}" if transposed else "B, {}, C"
    require_shapes(xyz=(xyz, layout.format("N")), center_xyz=(centers, layout.format("M")))
    points, centers = (widened(cloud.mT if transposed else cloud) for cloud in (xyz, centers))
    if points.shape[2] == 3:
        indices: Tensor = _ops.nearest_neighbors.search(points, centers, k, None, None, True, None)[1].clamp(min=0)
    else:
        indices = untraced(_searching.nearest_features, points.detach(), centers.detach(), k)[1]
    return indices.mT.contiguous()


def furthest_point_sample_with_dist(points_dist: Tensor, num_points: int) -> Tensor:
    """int32 (B, num_points): farthest point sampling from point 0, by any distances (B, N, N)."""
    require_shapes(points_dist=(points_dist, "B, N, N"))
    require_floats(points_dist=points_dist)
    if points_dist.shape[1] != points_dist.shape[2]:
        raise checks.misshaped("points_dist", "(B, N, N)", points_dist.shape)
    if checks.integer("num_points", num_points) < 0:
        raise ValueError(f"num_points must not be negative, got {num_points}")
    indices: Tensor = untraced(_farthest, points_dist.detach(), num_points)
    return indices


def _farthest(distances: Tensor, samples: int) -> Tensor:
    clouds, size, _ = distances.shape
    if not distances.numel() or not samples:
        return distances.new_zeros((clouds, samples), dtype=torch.int32)
    rows, starts = distances.flatten(0, 1), torch.arange(clouds, device=distances.device) * size
    # No distance would ever lower the gap of a point that is not a number, so it starts below all others.
    gaps = rows.new_full((clouds, size), torch.finfo(rows.dtype).max).where(~distances.diagonal(0, 1, 2).isnan(), -1)
    picks = [torch.zeros_like(starts)]
    while len(picks) < samples:
        row = rows.index_select(0, starts + picks[-1])
        gaps = row.where(row < gaps, gaps)
        picks.append(gaps.argmax(1))
    return torch.stack(picks, dim=1).int()
