"""Reads features by index, in plain torch, so on any device and with gradients. Nothing here waits for the device.

An index outside its cloud is refused on the CPU. On a device, where that would take a wait, it reads zeros and passes
no gradient on.
"""

from __future__ import annotations

from torch.nn.functional import pad

import torch
from geomops._runtime import checks
from geomops.torch._compat._arguments import require_counts, require_indices, require_shapes
from geomops.torch._tensors import type_name
from torch import Tensor

EXACT_IN_FLOAT32 = 2**24  # an NPU sorts floats on its AI cores, but integers on its slow AI CPU


def take(table: Tensor, rows: Tensor) -> Tensor:
    """(N, C) and rows (...) give (..., C), with zeros for a row that is not there. Moving whole rows suits a device."""
    rows = torch.where((rows >= 0) & (rows < table.shape[0]), rows, table.shape[0])
    return pad(table, (0, 0, 0, 1)).index_select(0, rows.flatten()).view(*rows.shape, table.shape[1])


def take_dense(tables: Tensor, indices: Tensor) -> Tensor:
    """(B, N, C) and indices (B, ...) give (B, ..., C)."""
    clouds, size, _ = tables.shape
    starts = torch.arange(clouds, device=indices.device).view(clouds, *[1] * (indices.dim() - 1)) * size
    return take(tables.flatten(0, 1), _rows(indices, starts, size))


def cloud_spans(point_counts: Tensor, center_counts: Tensor, centers: int) -> tuple[Tensor, Tensor]:
    """The first row and the size of each centre's cloud, each (M, 1). As in the kernels, a negative count is 0."""
    center_ends = center_counts.clamp(0, centers).int().cumsum(0, dtype=torch.int32).clamp(max=centers)
    ending_here = center_ends.new_zeros(centers + 1).index_add(0, center_ends, torch.ones_like(center_ends))
    clouds = ending_here[:centers].cumsum(0, dtype=torch.int32)
    sizes = pad(point_counts.clamp(0, checks.MAX_INDEX).int(), (0, 1))
    return (sizes.cumsum(0, dtype=torch.int32) - sizes)[clouds, None], sizes[clouds, None]


def gather(features: Tensor, indices: Tensor) -> Tensor:
    """(B, C, N) and (B, M) give (B, C, M)."""
    require_shapes(features=(features, "B, C, N"), indices=(indices, "B, M"))
    return _take_points(features, indices).mT.contiguous()


def group(features: Tensor, indices: Tensor) -> Tensor:
    """(B, C, N) and (B, M, S) give (B, C, M, S)."""
    require_shapes(features=(features, "B, C, N"), indices=(indices, "B, M, S"))
    return _take_points(features, indices).movedim(-1, 1).contiguous()


def group_stacked(features: Tensor, feature_counts: Tensor, indices: Tensor, index_counts: Tensor) -> Tensor:
    """(N, C) and (M, S), which count from the start of their cloud, give (M, C, S).

    As in mmcv, an index outside its cloud reads zeros on the CPU too: that is how an empty ball's -1 is read.
    """
    require_shapes(features=(features, "N, C"), indices=(indices, "M, S"))
    require_counts(features_batch_cnt=(feature_counts, len(features)), indices_batch_cnt=(index_counts, len(indices)))
    checks.index_type("indices", type_name(indices))
    rows = _rows(indices.long(), *cloud_spans(feature_counts, index_counts, len(indices)))
    return take(features, rows).mT.contiguous()


def interpolate(features: Tensor, indices: Tensor, weight: Tensor) -> Tensor:
    """(B, C, N), and (B, M, 3) twice, give (B, C, M)."""
    require_shapes(features=(features, "B, C, N"), indices=(indices, "B, M, 3"), weight=(weight, "B, M, 3"))
    return _weighted_sum(_take_points(features, indices), weight).mT.contiguous()


def interpolate_stacked(features: Tensor, indices: Tensor, weight: Tensor) -> Tensor:
    """(N, C), and (M, 3) twice, give (M, C). The indices count from the start of all clouds."""
    require_shapes(features=(features, "N, C"), indices=(indices, "M, 3"), weight=(weight, "M, 3"))
    return _weighted_sum(take(features, _as_indices(indices, len(features))), weight)


def pool(points: Tensor, features: Tensor, inside: Tensor, samples: int) -> tuple[Tensor, Tensor]:
    """Each box's first points by the flags `inside` (B, N, T), repeated in a cycle, as (B, T, samples, 3 + C).

    Also gives int32 (B, T): 1 for a box without points, whose samples are zeros.
    """
    require_shapes(points=(points, "B, N, 3"), point_features=(features, "B, N, C"))
    if checks.integer("num_sampled_points", samples) < 0:
        raise ValueError(f"num_sampled_points must not be negative, got {samples}")
    size = inside.shape[1]
    countdown = torch.arange(size, 0, -1, device=inside.device)
    keys = torch.where(inside.mT.contiguous(), countdown.float() if size <= EXACT_IN_FLOAT32 else countdown, 0)
    firsts = pad(keys.topk(min(samples, size)).values, (0, 1))  # 0 where there is no point
    counts = (firsts > 0).sum(2, keepdim=True, dtype=torch.int32)
    ranks = torch.arange(samples, dtype=torch.int32, device=inside.device) % counts.clamp(min=1)
    indices = size - firsts.gather(2, ranks.long()).long()
    return take_dense(torch.cat([points, features], dim=2), indices), (~inside.any(1)).int()


def _take_points(features: Tensor, indices: Tensor) -> Tensor:
    """(B, C, N) and (B, ...) give (B, ..., C)."""
    # Flattening makes the gradient contiguous, like upstream's. Its layout sets the order of the next layer's sums.
    return take_dense(features.flatten().view_as(features).mT, _as_indices(indices, features.shape[2]))


def _as_indices(indices: Tensor, size: int) -> Tensor:
    require_indices("indices", indices, max(size, 1))  # the searches answer 0 for an empty cloud
    return indices.long()


def _rows(indices: Tensor, starts: Tensor, sizes: Tensor | int) -> Tensor:
    return torch.where((indices >= 0) & (indices < sizes), indices + starts, -1)


def _weighted_sum(neighbours: Tensor, weight: Tensor) -> Tensor:
    """As upstream, from left to right, and the weights get no gradient."""
    first, second, third = (neighbours * weight.detach()[..., None]).unbind(-2)
    total = first + second + third
    return total.to(neighbours.dtype) if neighbours.is_floating_point() else total
