"""The drop-in for OpenPCDet's `pointnet2_stack.pointnet2_utils`."""

from __future__ import annotations

from torch.nn.functional import pad

import torch
from geomops.torch._compat.mmcv import stacked_query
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
        starts = _batch_starts(xyz_batch_cnt, new_xyz_batch_cnt, new_xyz.shape[0])
        rows = (indices + starts[:, None]).masked_fill(empty, xyz.shape[0])

        groups = []
        if self.use_xyz:
            groups.append(_gather(xyz, rows) - new_xyz.masked_fill(empty, 0)[:, :, None])
        if features is not None:
            groups.append(_gather(features, rows))
        return torch.cat(groups, dim=1), indices.clamp(min=0)


def _batch_starts(point_counts: Tensor, center_counts: Tensor, centers: int) -> Tensor:
    """For each centre, its batch's first row of points. Like the kernel, this takes a negative count as 0."""
    center_ends = center_counts.clamp(min=0).cumsum(0)
    batches = torch.searchsorted(center_ends, torch.arange(centers, device=center_ends.device), right=True)
    return pad(point_counts.clamp(min=0).cumsum(0), (1, 0))[batches]


def _gather(table: Tensor, rows: Tensor) -> Tensor:
    """(N, C) and (M, K) give (M, C, K). Row N, which empty balls point to, reads as zeros."""
    picked = pad(table, (0, 0, 0, 1)).index_select(0, rows.flatten())
    return picked.view(*rows.shape, table.shape[1]).transpose(1, 2)
