"""The voxelising functions of mmcv's extension, in plain torch. They fill the zeroed tensors that they are given."""

from __future__ import annotations

import math

import torch
from geomops.torch._compat._arguments import require_shapes
from geomops.torch._compat._gathering import EXACT_IN_FLOAT32, take
from geomops.torch._tensors import widened
from torch import Tensor


def dynamic_voxelize_forward(
    points: Tensor, voxel_size: Tensor, coors_range: Tensor, coors: Tensor, NDim: int = 3
) -> None:
    """Each point's cell as [z, y, x], or three times -1 outside the range."""
    coors.copy_(_cells(points, voxel_size, coors_range)[0])


@torch.no_grad()
def hard_voxelize_forward(
    points: Tensor,
    voxel_size: Tensor,
    coors_range: Tensor,
    voxels: Tensor,
    coors: Tensor,
    num_points_per_voxel: Tensor,
    voxel_num: Tensor,
    max_points: int,
    max_voxels: int,
    NDim: int = 3,
    deterministic: bool = True,
) -> None:
    """The first points of the first cells that points fall into. Waits once, for the number of cells."""
    cells, (width, depth, height) = _cells(points, voxel_size, coors_range)
    size = len(points)
    keys = ((cells[:, 0] * depth + cells[:, 1]) * width + cells[:, 2]).clamp(min=-1) + 1  # 0 outside the range
    order = _stable_order(keys, width * depth * height)
    # The points of a cell now lie side by side, in their own order, between two keys that no cell has.
    fenced = torch.cat([keys.new_zeros(1), keys[order], keys.new_zeros(1)])
    sorted_keys = fenced[1:]
    opens_cell = sorted_keys[:-1] != fenced[:-2]
    starts = _stable_order(torch.where(opens_cell, order, size), size)
    count = min(int(opens_cell.sum()), max_voxels)

    starts = starts[:count]
    places = (starts[:, None] + torch.arange(max_points, device=keys.device)).clamp(max=size)
    members = sorted_keys[places] == sorted_keys[starts, None]
    voxels[:count] = take(points[order], torch.where(members, places, -1))
    coors[:count] = cells[order[starts]]
    num_points_per_voxel[:count] = members.sum(1)
    voxel_num.fill_(count)


def _stable_order(keys: Tensor, largest: int) -> Tensor:
    """Sorts whole numbers from 0 to `largest` by as many bits at a time as float32 holds, the lowest first."""
    order, reach = torch.arange(len(keys), device=keys.device), 1
    while reach <= largest:
        reach *= EXACT_IN_FLOAT32
        digits = keys % reach if reach <= largest else keys
        order, keys = order[digits.float()[order].argsort(stable=True)], keys - digits
    return order


def _cells(points: Tensor, voxel_size: Tensor, coors_range: Tensor) -> tuple[Tensor, list[int]]:
    """int64 (N, 3), and the grid's size along x, y and z. mmcv keeps `voxel_size` and `coors_range` on the host."""
    require_shapes(points=(points, "N, C"), voxel_size=(voxel_size, "3"), coors_range=(coors_range, "6"))
    if points.shape[1] < 3:
        raise ValueError(f"points must have at least 3 columns, got {tuple(points.shape)}")
    sides, bounds = voxel_size.tolist(), coors_range.tolist()
    spans = ((coors_range[3:] - coors_range[:3]) / voxel_size).tolist()
    if min(sides) <= 0 or not all(span > 0 for span in spans) or math.prod(span + 1 for span in spans) >= 2**63:
        raise ValueError(f"voxel_size and coors_range must make a grid of under 2**63 cells, got {sides} and {bounds}")
    grid = [int(span + 0.5) for span in spans]

    xyz, inside, columns = widened(points[:, :3]), points.new_ones(len(points), dtype=torch.bool), []
    for axis in 2, 1, 0:
        offsets = xyz[:, axis] - bounds[axis]
        # A device may divide by a Python number through its reciprocal, which moves points at a cell's edge.
        columns.append((offsets / offsets.new_full((1,), sides[axis])).floor())
        inside &= (columns[-1] >= 0) & (columns[-1] < grid[axis])
    return torch.where(inside[:, None], torch.stack(columns, dim=1), -1).long(), grid
