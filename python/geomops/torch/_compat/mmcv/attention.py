"""mmcv's multi-scale deformable attention, in plain torch."""

# mypy: allow-untyped-calls
from __future__ import annotations

from itertools import accumulate
from typing import Any

from torch.nn.functional import grid_sample

import torch
from geomops._runtime.untraced import untraced
from geomops.torch._compat import _features
from geomops.torch._compat._arguments import require_shapes
from geomops.torch._compat._replacing import Declined
from geomops.torch._tensors import widened
from torch import Tensor


def multi_scale_deformable_attn(
    value: Tensor,
    value_spatial_shapes: Tensor,
    value_level_start_index: Tensor | None,
    sampling_locations: Tensor,
    attention_weights: Tensor,
    im2col_step: int = 64,
) -> Tensor:
    """(B, queries, heads x channels): weighted sums of samples from all levels. Waits once, for the levels' shapes."""
    require_shapes(
        value=(value, "B, keys, heads, channels"),
        value_spatial_shapes=(value_spatial_shapes, "levels, 2"),
        sampling_locations=(sampling_locations, "B, queries, heads, levels, points, 2"),
        attention_weights=(attention_weights, "B, queries, heads, levels, points"),
    )
    _features.require_floats(value=value)
    result: Tensor = untraced(
        _attend, value, value_spatial_shapes, value_level_start_index, sampling_locations, attention_weights
    )
    return result


def multi_scale_deformable_attn_pytorch(
    value: Tensor, value_spatial_shapes: Any, sampling_locations: Tensor, attention_weights: Tensor
) -> Any:
    """mmcv's own form waits for each level's sides, and keeps every sample for the backward pass."""
    if torch.jit.is_tracing():
        return Declined("traced, where the levels' shapes must not become constants")
    shapes = torch.as_tensor(value_spatial_shapes)
    return multi_scale_deformable_attn(value, shapes, None, sampling_locations, attention_weights)


def _attend(value: Tensor, shapes: Tensor, level_starts: Tensor | None, locations: Tensor, weights: Tensor) -> Tensor:
    _, keys, heads, channels = value.shape
    _, queries, _, levels, points = weights.shape
    sides = shapes.tolist()
    sizes = [height * width for height, width in sides]
    starts = [0, *accumulate(sizes)][:-1] if level_starts is None else level_starts.tolist()
    fitting = (min(side) > 0 and 0 <= start <= keys - size for side, start, size in zip(sides, starts, sizes))
    if len(starts) != levels or not levels or not all(fitting):
        raise ValueError(f"the levels must lie within value's {keys} keys, got shapes {sides} that start at {starts}")

    def attend(tables: Tensor, places: Tensor, factors: Tensor) -> Tensor:
        images, maps = tables.shape[0], widened(tables).permute(0, 2, 3, 1).flatten(0, 1)
        grids = (2 * places.to(maps.dtype) - 1).permute(3, 0, 2, 4, 1, 5).flatten(1, 2)
        factors = factors.to(maps.dtype).permute(3, 0, 2, 4, 1).flatten(1, 2).contiguous()
        total = maps.new_zeros(())
        for side, start, size, grid, factor in zip(sides, starts, sizes, grids, factors):
            samples = grid_sample(maps[..., start : start + size].unflatten(2, side), grid, align_corners=False)
            total = total + (samples * factor[:, None]).sum(2)
        return total.reshape(images, heads * channels, queries).mT.to(tables.dtype).contiguous()

    return _features.by_images(attend, heads * channels * queries * levels * points, value, locations, weights)
