"""mmcv's batch normalisation across processes, `MMSyncBN`, in plain torch."""

# mypy: allow-untyped-calls
from __future__ import annotations

import math
from typing import Any

import torch
from geomops._runtime import checks
from geomops.torch._compat._features import require_floats
from geomops.torch._tensors import widened
from torch import Tensor


def sync_batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None,
    bias: Tensor | None,
    momentum: float,
    eps: float,
    group: Any,
    group_size: int,
    stats_mode: str,
) -> Tensor:
    """Each process's statistics count alike, or with `stats_mode="N"` by the size of its batch, which may be 0."""
    require_floats(input=input)
    by_batch = checks.choice("stats_mode", stats_mode, ("default", "N")) == "N"
    batch, channels, *sides = input.shape
    values = widened(input).reshape(batch, channels, math.prod(sides))
    share, count = batch if by_batch else 1, batch * math.prod(sides)

    def weighted_mean(terms: Tensor) -> Tensor:
        return terms.sum((0, 2)) * (share / max(count, 1))

    def summed(part: Tensor) -> Tensor:
        return _SumOverProcesses.apply(part, group) if group_size > 1 else part

    sizes = [values.new_full((1,), size) for size in (share, count)]
    sums, shares, total = summed(torch.cat([weighted_mean(values), *sizes])).split([channels, 1, 1])
    shares, total = shares.detach().clamp(min=1), total.detach()
    mean = sums / shares
    centered = values - mean[:, None]
    variance = summed(weighted_mean(centered.square())) / shares

    with torch.no_grad():
        step = total.clamp(max=1) * momentum
        for running, new in (running_mean, mean), (running_var, variance * total / (total - 1).clamp(min=1)):
            if running is not None:
                running.copy_(running + step * (new - running))

    scale = (variance + eps).rsqrt()
    result = centered * (scale if weight is None else scale * weight)[:, None]
    shifted: Tensor = result if bias is None else result + bias[:, None]
    return shifted.to(input.dtype).view(input.shape)


class _SumOverProcesses(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, part: Tensor, group: Any) -> Tensor:
        context.group, total = group, part.clone(memory_format=torch.contiguous_format)
        torch.distributed.all_reduce(total, group=group)
        return total

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _SumOverProcesses.apply(gradient, context.group), None
