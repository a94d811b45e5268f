"""Reads features by index, in plain torch, so on any device and with gradients. Nothing here waits for the device.

An index outside its cloud is refused on the CPU. On a device, where that would take a wait, it reads zeros and passes
no gradient on.
"""

# mypy: allow-untyped-calls
from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from torch.nn.functional import pad

import torch
from geomops._runtime import checks
from geomops.torch._compat._arguments import require_counts, require_indices, require_shapes
from geomops.torch._tensors import type_name
from torch import Tensor

EXACT_IN_FLOAT32 = 2**24  # an NPU sorts floats on its AI cores, but integers on its slow AI CPU
_SMALL = 2**18  # elements of temporaries that are not worth cutting up


def take(table: Tensor, rows: Tensor, axis: int = -1) -> Tensor:
    """(N, C) and rows (M, ...) give (M, ...) with the channels at `axis`, and zeros for a row that is not there."""
    return _read(table[None], rows[None], None, axis if axis < 0 else axis + 1).squeeze(0)


def first_flags(flags: Tensor, count: int) -> Tensor:
    """int32 (..., count): the columns of each row's first set flags, and then -1."""
    size = flags.shape[-1]
    countdown = torch.arange(size, 0, -1, device=flags.device)
    keys = torch.where(flags, countdown.float() if size <= EXACT_IN_FLOAT32 else countdown, 0)
    firsts = pad(keys.topk(min(count, size)).values, (0, max(count - size, 0))).int()
    return torch.where(firsts > 0, size - firsts, -1)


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
    return _read_points(features, indices)


def group(features: Tensor, indices: Tensor) -> Tensor:
    """(B, C, N) and (B, M, S) give (B, C, M, S)."""
    require_shapes(features=(features, "B, C, N"), indices=(indices, "B, M, S"))
    return _read_points(features, indices)


def group_stacked(features: Tensor, feature_counts: Tensor, indices: Tensor, index_counts: Tensor) -> Tensor:
    """(N, C) and (M, S), which count from the start of their cloud, give (M, C, S).

    As in mmcv, an index outside its cloud reads zeros on the CPU too: that is how an empty ball's -1 is read.
    """
    require_shapes(features=(features, "N, C"), indices=(indices, "M, S"))
    require_counts(features_batch_cnt=(feature_counts, len(features)), indices_batch_cnt=(index_counts, len(indices)))
    checks.index_type("indices", type_name(indices))
    starts, sizes = cloud_spans(feature_counts, index_counts, len(indices))
    indices = _as_wide_as_int32(indices)
    return take(features, torch.where((indices >= 0) & (indices < sizes), indices + starts, -1), axis=1)


def interpolate(features: Tensor, indices: Tensor, weight: Tensor) -> Tensor:
    """(B, C, N), and (B, M, 3) twice, give (B, C, M)."""
    require_shapes(features=(features, "B, C, N"), indices=(indices, "B, M, 3"), weight=(weight, "B, M, 3"))
    return _read_points(features, indices, weight)


def interpolate_stacked(features: Tensor, indices: Tensor, weight: Tensor) -> Tensor:
    """(N, C), and (M, 3) twice, give (M, C). The indices count from the start of all clouds."""
    require_shapes(features=(features, "N, C"), indices=(indices, "M, 3"), weight=(weight, "M, 3"))
    require_indices("indices", indices, max(len(features), 1))
    return _read(features[None], indices[None], weight[None], -1).squeeze(0)


def pool(points: Tensor, features: Tensor, inside: Tensor, samples: int) -> tuple[Tensor, Tensor]:
    """Each box's first points by the flags `inside` (B, N, T), repeated in a cycle, as (B, T, samples, 3 + C).

    Also gives int32 (B, T): 1 for a box without points, whose samples are zeros.
    """
    require_shapes(points=(points, "B, N, 3"), point_features=(features, "B, N, C"))
    if checks.integer("num_sampled_points", samples) < 0:
        raise ValueError(f"num_sampled_points must not be negative, got {samples}")
    firsts = first_flags(inside.mT.contiguous(), samples)
    counts = (firsts >= 0).sum(2, keepdim=True, dtype=torch.int32)
    ranks = torch.arange(samples, dtype=torch.int32, device=inside.device) % counts.clamp(min=1)
    pooled = _read(torch.cat([points, features], dim=2), firsts.gather(2, ranks.long()), None, -1)
    return pooled, (~inside.any(1)).int()


def _read_points(features: Tensor, indices: Tensor, weight: Tensor | None = None) -> Tensor:
    """(B, C, N) and (B, M, ...) give (B, C, M, ...)."""
    require_indices("indices", indices, max(features.shape[2], 1))  # the searches answer 0 for an empty cloud
    # Flattening makes the gradient contiguous, like upstream's. Its layout sets the order of the next layer's sums.
    return _read(features.flatten().view_as(features).mT, indices, weight, 1)


def _read(tables: Tensor, indices: Tensor, weight: Tensor | None, axis: int) -> Tensor:
    """(B, N, C) and (B, M, ...) give (B, M, ...), with the channels at `axis`. Moving whole rows suits a device.

    With `weight`, the last axis of `indices` is summed. As upstream, the weights get no gradient.
    """
    weight = None if weight is None else weight.detach()
    if torch.compiler.is_compiling() or torch.jit.is_tracing():  # a graph should not depend on the number of parts
        table = pad(tables.flatten(0, 1), (0, 0, 0, 1))
        return _mixed(table, _rows(indices, tables.shape), weight).movedim(-1, axis).contiguous()
    result: Tensor = _InParts.apply(tables, indices, weight, axis)
    return result


class _InParts(torch.autograd.Function):
    """Reads some of the centres at a time, so that the temporaries stay well below the result's size."""

    generate_vmap_rule = True

    @staticmethod
    def forward(tables: Tensor, indices: Tensor, weight: Tensor | None, axis: int) -> Tensor:
        table, result = _one_table(tables), None
        shape = list(indices.shape if weight is None else indices.shape[:-1])
        shape.insert(axis % (len(shape) + 1), tables.shape[2])
        for part, rows, factors in _parts(indices, weight, tables.shape):
            values = _mixed(table, rows, factors)
            result = values.new_empty(shape) if result is None else result
            result.movedim(axis, -1)[:, part] = values
            del values
        assert result is not None
        return result

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        tables, indices, weight, ctx.axis = inputs
        ctx.shape = tables.shape
        ctx.save_for_backward(indices, weight)
        ctx.save_for_forward(indices, weight)

    @staticmethod
    def jvp(ctx: Any, tangent: Tensor, *_: Any) -> Tensor:
        indices, weight = ctx.saved_tensors
        return _read(tangent, indices, weight, ctx.axis)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (clouds, size, channels), (indices, weight) = ctx.shape, ctx.saved_tensors
        total = gradient.new_zeros((clouds * size + 1, channels))
        for part, rows, factors in _parts(indices, weight, ctx.shape):
            shares = gradient.movedim(ctx.axis, -1).narrow(1, part.start, rows.shape[1])
            shares = shares if factors is None else (shares.unsqueeze(-2) * factors[..., None]).to(total.dtype)
            total.index_add_(0, rows.flatten(), shares.reshape(rows.numel(), channels))
        return total[:-1].view(ctx.shape), None, None, None


def _parts(indices: Tensor, weight: Tensor | None, shape: torch.Size) -> Iterator[tuple[slice, Tensor, Tensor | None]]:
    centers = max(indices.shape[1], 1)
    count = min(4 if weight is None else 24, indices.numel() * shape[2] // _SMALL + 1)
    step = -(-centers // count)
    for start in range(0, centers, step):
        part = slice(start, start + step)
        yield part, _rows(indices[:, part], shape), None if weight is None else weight[:, part]


def _one_table(tables: Tensor) -> Tensor:
    """All clouds' rows, and then one of zeros, in a single copy."""
    clouds, size, channels = tables.shape
    table = tables.new_zeros((clouds * size + 1, channels))
    table[:-1].view(tables.shape).copy_(tables)
    return table


def _rows(indices: Tensor, shape: torch.Size) -> Tensor:
    """In `_one_table`."""
    (clouds, size, _), indices = shape, _as_wide_as_int32(indices)
    starts = torch.arange(clouds, dtype=indices.dtype, device=indices.device) * size
    rows = indices + starts.view(clouds, *[1] * (indices.dim() - 1))
    return torch.where((indices >= 0) & (indices < size), rows, clouds * size)


def _as_wide_as_int32(indices: Tensor) -> Tensor:
    return indices if indices.dtype == torch.int32 else indices.long()


def _mixed(table: Tensor, rows: Tensor, weight: Tensor | None) -> Tensor:
    values = table.index_select(0, rows.flatten()).view(*rows.shape, table.shape[1])
    if weight is None:
        return values
    first, second, third = (values * weight[..., None]).unbind(-2)
    total = first + second + third  # as upstream, from left to right
    return total.to(table.dtype) if table.is_floating_point() else total
