"""OpenPCDet's `pointnet2_stack`, for clouds that lie one after another in rows."""

# mypy: allow-untyped-calls
from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from geomops._runtime import checks
from geomops._runtime.untraced import untraced
from geomops.torch import _ops
from geomops.torch._compat._arguments import require_shapes
from geomops.torch._compat._features import at_a_time
from geomops.torch._compat._gathering import cloud_spans, first_flags, take
from geomops.torch._compat._searching import stacked_query, three_nearest
from geomops.torch._tensors import require_tensors, type_name, widened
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

        tables = [table for table in (xyz if self.use_xyz else None, features) if table is not None]
        groups = take(torch.cat(tables, dim=1), rows, axis=1)
        if self.use_xyz:
            groups = groups.to(torch.promote_types(groups.dtype, new_xyz.dtype))
            groups[:, :3] -= new_xyz.masked_fill(empty, 0)[:, :, None]
        return groups, indices.clamp(min=0)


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


def voxel_query(
    max_range: Sequence[int],
    radius: float,
    nsample: int,
    xyz: Tensor,
    new_xyz: Tensor,
    new_coords: Tensor,
    point_indices: Tensor,
) -> tuple[Tensor, Tensor]:
    """As `ball_query`, but of the cells within `max_range` (z, y, x) of each centre's, and giving rows of `xyz`.

    `point_indices` holds each cell's row, or -1. The first are those of the first cells, and the radius is included.
    """
    require_shapes(
        xyz=(xyz, "N, 3"),
        new_xyz=(new_xyz, "M, 3"),
        new_coords=(new_coords, "M, 4"),
        point_indices=(point_indices, "B, Z, Y, X"),
    )
    checks.index_type("new_coords", type_name(new_coords))
    checks.index_type("point_indices", type_name(point_indices))
    reach = checks.integers("max_range", max_range)
    if len(reach) != 3 or min(reach) < 0 or checks.integer("nsample", nsample) < 1:
        raise ValueError(f"max_range must be three sizes and nsample positive, got {max_range} and {nsample}")
    rows: Tensor = untraced(_scan, reach, radius, nsample, xyz.detach(), new_xyz.detach(), new_coords, point_indices)
    return torch.where(rows < 0, rows[:, :1], rows).clamp(min=0), rows[:, 0] < 0


def _scan(
    reach: Sequence[int], radius: float, samples: int, xyz: Tensor, centers: Tensor, cells: Tensor, grid: Tensor
) -> Tensor:
    """int32 (M, samples), with -1 after the rows that were found."""
    if not len(xyz) or not grid.numel():
        return cells.new_full((len(cells), samples), -1, dtype=torch.int32)
    xyz, centers = widened(xyz).T.contiguous(), widened(centers)
    limit = xyz.new_full((), radius, dtype=torch.promote_types(xyz.dtype, torch.float32)).square()
    steps = [torch.arange(-side, side + 1, device=cells.device) for side in (0, *reach)]
    found, step = [], at_a_time(16 * math.prod(map(len, steps)))
    for its_cells, its_centers in zip(cells.split(step), centers.split(step)):
        places, on_grid = its_cells.new_zeros((len(its_cells), 1)), its_cells.new_ones((1, 1), dtype=torch.bool)
        for middle, offsets, size in zip(its_cells.unbind(1), steps, grid.shape):
            line = (middle[:, None] + offsets)[:, None]
            places = (places[..., None].long() * size + line.clamp(0, size - 1)).flatten(1)
            on_grid = (on_grid[..., None] & (line >= 0) & (line < size)).flatten(1)
        rows = grid.flatten().index_select(0, places.flatten()).view_as(places).int()
        present = on_grid & (rows >= 0) & (rows < xyz.shape[1])
        read = rows.where(present, 0).flatten()
        x, y, z = (axis.index_select(0, read).view_as(rows) - at[:, None] for axis, at in zip(xyz, its_centers.T))
        columns = first_flags(present & (x * x + y * y + z * z <= limit), samples)
        found.append(rows.gather(1, columns.clamp(min=0).long()).where(columns >= 0, -1))
    return torch.cat(found)
