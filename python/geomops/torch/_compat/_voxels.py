"""Reduces the features of points by voxel, for mmcv, mmdetection3d and OpenPCDet."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from geomops._ops.voxels import Reduction, voxel_reduce
from geomops._runtime import checks
from geomops._runtime.untraced import untraced
from geomops.torch._compat._arguments import require_shapes
from geomops.torch._compat._gathering import EXACT_IN_FLOAT32, take
from geomops.torch._tensors import widened
from torch import Tensor


def reduce(features: Tensor, cells: Tensor, how: Reduction) -> tuple[Tensor, Tensor, Tensor]:
    """`geomops.voxel_reduce` for cells of up to four columns."""
    require_shapes(features=(features, "N, C"), coors=(cells, "N, D"))
    if not 0 <= (missing := 4 - cells.shape[1]) < 4:
        raise checks.misshaped("coors", "(N, 1 to 4)", cells.shape)
    filled = torch.cat([cells.new_zeros((cells.shape[0], missing)), cells], dim=1) if missing else cells
    reduced, found, inverse = voxel_reduce(features, filled, how)
    return reduced, found[:, missing:].to(cells.dtype).contiguous(), inverse


def pool_by_box(
    boxes: Tensor,
    points: Tensor,
    features: Tensor,
    inside: Tensor,
    size: int | Sequence[int],
    room: int,
    how: Reduction,
) -> Tensor:
    """(T, x, y, z, C): each box is cut into a grid along its own axes, and each cell's first points are reduced.

    A box's z is its centre, and `inside` is (N, T). Of a cell's `room`, upstream takes one place for a count.
    """
    require_shapes(pts=(points, "N, 3"), pts_feature=(features, "N, C"))
    grid = checks.integers("out_size", size)
    if len(grid) not in (1, 3) or min(grid) < 1 or math.prod(grid := grid * (3 // len(grid))) > EXACT_IN_FLOAT32:
        raise ValueError(f"out_size must be one or three positive integers, for at most 2**24 cells, got {size}")
    if checks.integer("max_pts_per_voxel", room) < 2:
        raise ValueError(f"max_pts_per_voxel must be at least 2, got {room}")
    result: Tensor = untraced(_pool, boxes.detach(), points.detach(), features, inside, grid, room - 1, how)
    return result


def _pool(
    boxes: Tensor, points: Tensor, features: Tensor, inside: Tensor, grid: Sequence[int], most: int, how: Reduction
) -> Tensor:
    """Waits once, for the number of pairs of a box and a point."""
    owners, members = inside.T.nonzero().unbind(1)
    places = _places(widened(boxes).index_select(0, owners), widened(points).index_select(0, members), grid)
    order = places.float().argsort(stable=True)  # each cell's points now lie side by side, in their own order
    owners, members, places = (each.index_select(0, order).int() for each in (owners, members, places))
    late = (places[most:] == places[:-most]) & (owners[most:] == owners[:-most])
    places[most:] = places[most:].where(~late, -1)

    zeros = torch.zeros_like(owners)
    cells = torch.stack([zeros, zeros, owners, places], dim=1)
    reduced, cells, *_ = voxel_reduce(take(features, members), cells, how, padded=True)
    rows = (cells[:, 2].long() * math.prod(grid) + cells[:, 3]).clamp(min=0)  # padding adds zeros to the first
    pooled = reduced.new_zeros((len(boxes) * math.prod(grid), features.shape[1])).index_add_(0, rows, reduced)
    return pooled.view(len(boxes), *grid, features.shape[1]).to(features.dtype)


def _places(boxes: Tensor, points: Tensor, grid: Sequence[int]) -> Tensor:
    """The number of each point's cell in the box beside it."""
    x, y, z = (points - boxes[:, :3]).unbind(1)
    cos, sin = boxes[:, 6].cos(), boxes[:, 6].sin()
    places = torch.zeros_like(x, dtype=torch.int32)
    for offset, side, count in zip((x * cos + y * sin, y * cos - x * sin, z), boxes[:, 3:6].unbind(1), grid):
        place = ((offset + side / 2) / (side / count)).nan_to_num(0).clamp(0, count - 1)
        places = places * count + place.int()
    return places
