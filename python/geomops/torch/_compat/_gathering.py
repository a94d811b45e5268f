"""Reads features by index, in plain torch, so on any device and with gradients. Nothing here waits for the device.

An index outside its cloud reads zeros and passes no gradient on. To refuse it would take a look at the data.
"""

from __future__ import annotations

from torch.nn.functional import pad

import torch
from geomops._runtime import checks
from geomops.torch._compat._arguments import require_counts, require_shapes
from geomops.torch._tensors import type_name
from torch import Tensor


def take(table: Tensor, rows: Tensor) -> Tensor:
    """(N, C) and rows (...) give (..., C). Whole rows move, which suits a device in both directions."""
    rows = torch.where((rows >= 0) & (rows < table.shape[0]), rows, table.shape[0])
    return pad(table, (0, 0, 0, 1)).index_select(0, rows.flatten()).view(*rows.shape, table.shape[1])


def take_dense(tables: Tensor, indices: Tensor) -> Tensor:
    """(B, N, C) and indices (B, ...) give (B, ..., C)."""
    clouds, size, _ = tables.shape
    starts = torch.arange(clouds, device=indices.device).view(clouds, *[1] * (indices.dim() - 1)) * size
    return take(tables.flatten(0, 1), _rows(indices, starts, size))


def cloud_spans(point_counts: Tensor, center_counts: Tensor, centers: int) -> tuple[Tensor, Tensor]:
    """The first row and the size of each centre's cloud, each (M, 1). As in the kernels, a negative count is 0."""
    center_ends = center_counts.clamp(min=0).cumsum(0)
    clouds = torch.searchsorted(center_ends, torch.arange(centers, device=center_ends.device), right=True)
    sizes = pad(point_counts.clamp(min=0), (0, 1))
    return (sizes.cumsum(0) - sizes)[clouds, None], sizes[clouds, None]


def gather(features: Tensor, indices: Tensor) -> Tensor:
    """(B, C, N) and (B, M) give (B, C, M)."""
    require_shapes(features=(features, "B, C, N"), indices=(indices, "B, M"))
    return take_dense(_channels_last(features), _as_indices(indices)).mT.contiguous()


def group(features: Tensor, indices: Tensor) -> Tensor:
    """(B, C, N) and (B, M, S) give (B, C, M, S)."""
    require_shapes(features=(features, "B, C, N"), indices=(indices, "B, M, S"))
    return take_dense(_channels_last(features), _as_indices(indices)).movedim(-1, 1).contiguous()


def group_stacked(features: Tensor, feature_counts: Tensor, indices: Tensor, index_counts: Tensor) -> Tensor:
    """(N, C) and (M, S), which count from the start of their cloud, give (M, C, S)."""
    require_shapes(features=(features, "N, C"), indices=(indices, "M, S"))
    require_counts(features_batch_cnt=(feature_counts, len(features)), indices_batch_cnt=(index_counts, len(indices)))
    rows = _rows(_as_indices(indices), *cloud_spans(feature_counts, index_counts, len(indices)))
    return take(features, rows).mT.contiguous()


def interpolate(features: Tensor, indices: Tensor, weight: Tensor) -> Tensor:
    """(B, C, N), and (B, M, 3) twice, give (B, C, M)."""
    require_shapes(features=(features, "B, C, N"), indices=(indices, "B, M, 3"), weight=(weight, "B, M, 3"))
    return _weighted_sum(take_dense(_channels_last(features), _as_indices(indices)), weight).mT.contiguous()


def interpolate_stacked(features: Tensor, indices: Tensor, weight: Tensor) -> Tensor:
    """(N, C), and (M, 3) twice, give (M, C). The indices count from the start of all clouds."""
    require_shapes(features=(features, "N, C"), indices=(indices, "M, 3"), weight=(weight, "M, 3"))
    return _weighted_sum(take(features, _as_indices(indices)), weight)


def pool(points: Tensor, features: Tensor, inside: Tensor, samples: int) -> tuple[Tensor, Tensor]:
    """Each box's first points by the flags `inside` (B, N, T), repeated in a cycle, as (B, T, samples, 3 + C).

    Also gives int32 (B, T): 1 for a box without points, whose samples are zeros.
    """
    require_shapes(points=(points, "B, N, 3"), point_features=(features, "B, N, C"))
    if checks.integer("num_sampled_points", samples) < 0:
        raise ValueError(f"num_sampled_points must not be negative, got {samples}")
    flags = inside.mT.contiguous()
    counts = flags.sum(2, keepdim=True, dtype=torch.int32)
    ranks = torch.arange(samples, dtype=torch.int32, device=flags.device) % counts.clamp(min=1)
    indices = torch.searchsorted(flags.cumsum(2, dtype=torch.int32), ranks, right=True)  # N if there is none
    return take_dense(torch.cat([points, features], dim=2), indices), (counts[..., 0] == 0).int()


def _as_indices(indices: Tensor) -> Tensor:
    checks.index_type("indices", type_name(indices))
    return indices.long()


def _channels_last(features: Tensor) -> Tensor:
    """Flattening makes the gradient contiguous, like upstream's. Its layout sets the order of the next layer's sums."""
    return features.flatten().view_as(features).mT


def _rows(indices: Tensor, starts: Tensor, sizes: Tensor | int) -> Tensor:
    return torch.where((indices >= 0) & (indices < sizes), indices + starts, -1)


def _weighted_sum(neighbours: Tensor, weight: Tensor) -> Tensor:
    """As upstream, from left to right, and the weights get no gradient."""
    first, second, third = (neighbours * weight.detach()[..., None]).unbind(-2)
    total = first + second + third
    return total.to(neighbours.dtype) if neighbours.is_floating_point() else total
