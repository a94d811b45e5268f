from __future__ import annotations

from typing import Any

import torch
from geomops._core.nearest_neighbors import run
from geomops.torch._operator import Operator
from geomops.torch._tensors import working_type
from torch import Tensor

_ARGUMENTS = (
    "Tensor xyz, Tensor center_xyz, SymInt k, Tensor? xyz_batch_cnt, Tensor? center_xyz_batch_cnt, bool squared"
)


def _empty(xyz: Tensor, centers: Tensor, k: int, *_: Any) -> tuple[Tensor, Tensor]:
    shape = *centers.shape[:-1], k
    return xyz.new_empty(shape, dtype=torch.float32), xyz.new_empty(shape, dtype=torch.int32)


def _distances(
    results: Any, xyz: Tensor, centers: Tensor, k: int, point_counts: Any, center_counts: Any, squared: bool
) -> list[Tensor]:
    found, indices = results
    real = working_type(xyz, centers)
    if point_counts is not None:
        starts = _starts(point_counts, center_counts, centers.shape[0])[:, None]
    elif xyz.dim() == 3:
        starts = torch.arange(xyz.shape[0], device=xyz.device)[:, None, None] * xyz.shape[1]
    else:
        starts = indices.new_zeros(())
    # One more row, so that a missing neighbour can be read even from an empty cloud.
    points = torch.nn.functional.pad(xyz.to(real).reshape(-1, 3), (0, 0, 0, 1))
    rows = (indices + starts).clamp(0, points.shape[0] - 1)
    offsets = points.index_select(0, rows.flatten()).view(*rows.shape, 3) - centers.to(real).unsqueeze(-2)
    apart = (found > 0) & (indices >= 0)
    # The root has no slope at 0, and 0 times that would be NaN.
    squares = offsets.where((indices >= 0 if squared else apart).unsqueeze(-1), 1).square().sum(-1)
    return [squares if squared else squares.sqrt()]


def _starts(point_counts: Tensor, center_counts: Tensor, centers: int) -> Tensor:
    """For each centre, the first row of its cloud."""
    ends = center_counts.int().cumsum(0, dtype=torch.int32).clamp(0, centers)
    steps = ends.new_zeros(centers + 1).index_add(0, ends, point_counts.int())
    return steps.cumsum(0, dtype=torch.int32)[:centers]


search, search_with_gradient = (
    Operator(name, _ARGUMENTS, run, _empty, result="(Tensor, Tensor)", coordinates=("xyz", "center_xyz"))
    for name in ("nearest_neighbors", "nearest_neighbors_with_gradient")
)
search.without_gradient()
search_with_gradient.differentiate_choice(_distances)
