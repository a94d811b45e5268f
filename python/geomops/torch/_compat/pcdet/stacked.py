"""OpenPCDet's `pointnet2_stack.pointnet2_utils`, for clouds that lie one after another in rows."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from geomops._runtime import checks
from geomops.torch import _ops
from geomops.torch._compat._gathering import cloud_spans, take
from geomops.torch._compat._searching import stacked_query, three_nearest
from geomops.torch._tensors import require_tensors
from torch import Tensor


class QueryAndGroup(torch.nn.Module):
    """Gathers, for each centre, the first `nsample` points of its batch that are closer than `radius`."""

    def __init__(self, radius: float, nsample: int, use_xyz: bool = True) -> None:
        super().__init__()
        self.radius, self.nsample, self.use_xyz = radius, nsample, use_xyz

    def forward(
        self,
        xyz: Tensor,
        xyz_batch_cnt: Tensor,
        new_xyz: Tensor,
        new_xyz_batch_cnt: Tensor,
        features: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Takes stacked points (N, 3), centres (M, 3) and features (N, C).

        Returns the groups (M, 3 + C, nsample), whose first three channels are offsets from the centre (left out
        unless `use_xyz`), and the int32 indices (M, nsample) within each batch. Both are 0 for an empty ball.
        """
        require_tensors(xyz=xyz, new_xyz=new_xyz)
        if features is None and not self.use_xyz:
            raise ValueError("features must be given where use_xyz is False")
        if features is not None and (features.dim() != 2 or features.shape[0] != xyz.shape[0]):
            raise ValueError(f"features must have shape ({xyz.shape[0]}, C) to match xyz, got {tuple(features.shape)}")

        indices = stacked_query(xyz, new_xyz, xyz_batch_cnt, new_xyz_batch_cnt, self.radius, self.nsample)
        empty = indices[:, :1] < 0
        starts, _ = cloud_spans(xyz_batch_cnt, new_xyz_batch_cnt, new_xyz.shape[0])
        rows = (indices + starts).masked_fill(empty, -1)

        groups = []
        if self.use_xyz:
            groups.append(take(xyz, rows).transpose(1, 2) - new_xyz.masked_fill(empty, 0)[:, :, None])
        if features is not None:
            groups.append(take(features, rows).transpose(1, 2))
        return torch.cat(groups, dim=1), indices.clamp(min=0)


def ball_query(
    radius: float, nsample: int, xyz: Tensor, xyz_batch_cnt: Tensor, new_xyz: Tensor, new_xyz_batch_cnt: Tensor
) -> tuple[Tensor, Tensor]:
    """int32 (M, nsample), all 0 for an empty ball, and bool (M,), which marks those."""
    require_tensors(xyz=xyz, new_xyz=new_xyz)
    indices = stacked_query(xyz, new_xyz, xyz_batch_cnt, new_xyz_batch_cnt, radius, nsample)
    return indices.clamp(min=0), (indices[:, :1] < 0).any(1)


def stack_farthest_point_sample(xyz: Tensor, xyz_batch_cnt: Tensor, npoint: int | Sequence[int] | Tensor) -> Tensor:
    """Each cloud's samples in turn, as int32 rows of `xyz`. A tensor `npoint` is read, since it sets the length."""
    require_tensors(xyz=xyz, xyz_batch_cnt=xyz_batch_cnt)
    given = npoint.tolist() if isinstance(npoint, Tensor) else npoint
    wanted = checks.integers("npoint", given if isinstance(given, Sequence) else [given] * len(xyz_batch_cnt))
    if len(wanted) != len(xyz_batch_cnt) or min(wanted, default=0) < 0:
        raise ValueError(f"npoint must be a count, or one for each of the {len(xyz_batch_cnt)} clouds, got {given}")
    indices: Tensor = _ops.farthest_point_sample.sample_repeating(xyz, max(wanted, default=0), xyz_batch_cnt, None)
    sizes = xyz_batch_cnt.clamp(min=0).int()
    rows = indices.clamp(min=0) + (sizes.cumsum(0, dtype=torch.int32) - sizes)[:, None]
    return rows.flatten() if len(set(wanted)) < 2 else torch.cat([row[:count] for row, count in zip(rows, wanted)])


def three_nn(
    unknown: Tensor, unknown_batch_cnt: Tensor, known: Tensor, known_batch_cnt: Tensor
) -> tuple[Tensor, Tensor]:
    """Distances (M, 3), and int32 rows of `known`."""
    require_tensors(unknown_batch_cnt=unknown_batch_cnt, known_batch_cnt=known_batch_cnt)
    distances, indices = three_nearest(unknown, known, unknown_batch_cnt, known_batch_cnt)
    starts, _ = cloud_spans(known_batch_cnt, unknown_batch_cnt, len(unknown))
    return distances, (indices + starts).clamp(max=max(len(known) - 1, 0))  # the last cloud may be empty
