"""mmcv's voxelising and dynamic scatter. The functions of its extension fill the zeroed tensors that they are given."""

from __future__ import annotations

import math
from typing import Any

import torch
from geomops._ops.voxels import Reduction, voxelize
from geomops._runtime.aclnn import UnsupportedError
from geomops.torch._compat import _voxels
from geomops.torch._compat._arguments import require_shapes
from geomops.torch._compat._gathering import take
from geomops.torch._tensors import widened
from torch import Tensor


def dynamic_voxelize_forward(
    points: Tensor, voxel_size: Tensor, coors_range: Tensor, coors: Tensor, NDim: int = 3
) -> None:
    """Each point's cell as [z, y, x], or three times -1 outside the range."""
    grid, sides, bounds = _grid(points, voxel_size, coors_range), voxel_size.tolist(), coors_range.tolist()
    xyz, inside, columns = widened(points[:, :3]), points.new_ones(len(points), dtype=torch.bool), []
    for axis in 2, 1, 0:
        offsets = xyz[:, axis] - bounds[axis]
        # A device may divide by a Python number through its reciprocal, which moves points at a cell's edge.
        columns.append((offsets / offsets.new_full((1,), sides[axis])).floor())
        inside &= (columns[-1] >= 0) & (columns[-1] < grid[axis])
    coors.copy_(torch.where(inside[:, None], torch.stack(columns, dim=1), -1).int())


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
    _grid(points, voxel_size, coors_range)
    arguments = points[:, :3], voxel_size.tolist(), coors_range.tolist(), max(max_points, 1), max_voxels
    try:
        cells, rows, counts = voxelize(*arguments)
    except UnsupportedError:  # the 310P has no kernel
        cells, rows, counts = voxelize(*arguments, backend="cpu")
    count = len(cells)
    voxels[:count], coors[:count] = take(points, rows[:, :max_points]), cells[:, 1:]
    num_points_per_voxel[:count] = counts.clamp(max=max_points)
    voxel_num.fill_(count)


def dynamic_scatter(
    feats: Tensor, coors: Tensor, reduce_type: Reduction = "max", return_map: bool = False
) -> tuple[Tensor, ...]:
    """The features and cells of the voxels, sorted. mmdetection3d's copy can also return each point's voxel."""
    return _voxels.reduce(feats, coors, reduce_type)[: 3 if return_map else 2]


def scatter_layer(self: Any, points: Tensor, coors: Tensor) -> tuple[Tensor, ...]:
    """`DynamicScatter.forward`, in one call for all clouds."""
    return dynamic_scatter(points, coors, "mean" if self.average_points else "max")


def _grid(points: Tensor, voxel_size: Tensor, coors_range: Tensor) -> list[int]:
    """Its size along x, y and z. mmcv keeps `voxel_size` and `coors_range` on the host."""
    require_shapes(points=(points, "N, C"), voxel_size=(voxel_size, "3"), coors_range=(coors_range, "6"))
    if points.shape[1] < 3:
        raise ValueError(f"points must have at least 3 columns, got {tuple(points.shape)}")
    sides, bounds = voxel_size.tolist(), coors_range.tolist()
    spans = ((coors_range[3:] - coors_range[:3]) / voxel_size).tolist()
    if min(sides) <= 0 or not all(span > 0 for span in spans) or math.prod(span + 1 for span in spans) >= 2**63:
        raise ValueError(f"voxel_size and coors_range must make a grid of under 2**63 cells, got {sides} and {bounds}")
    return [int(span + 0.5) for span in spans]
