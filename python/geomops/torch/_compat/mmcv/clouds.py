"""mmcv's functions of point clouds."""

from __future__ import annotations

from geomops.torch import _ops
from geomops.torch._compat import _gathering, _searching
from geomops.torch._compat._arguments import require_shapes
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


def knn(k: int, xyz: Tensor, center_xyz: Tensor | None = None, transposed: bool = False) -> Tensor:
    """int32 (B, k, M), the nearest first. A missing neighbour is 0."""
    centers = xyz if center_xyz is None else center_xyz
    layout = "B, 3, {}" if transposed else "B, {}, 3"
    require_shapes(xyz=(xyz, layout.format("N")), center_xyz=(centers, layout.format("M")))
    clouds = (widened(cloud.mT if transposed else cloud) for cloud in (xyz, centers))
    indices: Tensor = _ops.nearest_neighbors.search(*clouds, k, None, None, True, None)[1]
    return indices.clamp(min=0).mT.contiguous()
