"""Sparse convolution and pooling, for mmcv and spconv: a gather by the tables of `voxel_neighbors`, then plain torch.

A table has a row for each output and a column for each position of the kernel, and holds an input's row or -1.
"""

# mypy: allow-untyped-calls
from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from torch.autograd.function import once_differentiable
from torch.nn.functional import pad

import torch
from geomops._ops.voxels import voxel_neighbors
from geomops._runtime import checks
from geomops._runtime.untraced import untraced
from geomops.torch._compat._arguments import require_shapes
from geomops.torch._compat._features import require_floats
from geomops.torch._tensors import widened
from torch import Tensor

# Gathered elements at a time. A CPU wants them in its cache, and a device wants few launches.
_PART_ON_CPU, _PART_ON_DEVICE = 2**19, 2**25


class Window(NamedTuple):
    """A layer's sizes, with one for each axis."""

    kernel_size: Sequence[int]
    stride: Sequence[int]
    padding: Sequence[int]
    dilation: Sequence[int]

    def output_shape(self, shape: Sequence[int]) -> list[int]:
        return [(size + 2 * p - d * (k - 1) - 1) // s + 1 for size, k, s, p, d in zip(shape, *self)]

    def transposed_shape(self, shape: Sequence[int], extra: Sequence[int]) -> list[int]:
        """Upstream leaves the dilation out, and so cuts off the far side."""
        return [(size - 1) * s - 2 * p + k + more for size, more, k, s, p, _ in zip(shape, extra, *self)]


def neighbours(cells: Tensor, shape: Sequence[int], window: Window, submanifold: bool) -> tuple[Tensor, Tensor]:
    """The output cells and the table, in up to three dimensions. Unless `submanifold`, it waits for their number."""
    require_shapes(indices=(cells, f"N, {len(shape) + 1}"))
    flat = 3 - len(shape)
    if flat:
        cells = torch.cat([cells[:, :1], cells.new_zeros((len(cells), flat)), cells[:, 1:]], dim=1)
    size, kernel, stride, padding, dilation = (
        [neutral] * flat + [int(each) for each in sizes] for sizes, neutral in zip((shape, *window), (1, 1, 1, 0, 1))
    )
    outputs, table = voxel_neighbors(
        cells, size, kernel, stride=stride, padding=padding, dilation=dilation, submanifold=submanifold
    )
    return torch.cat([outputs[:, :1], outputs[:, 1 + flat :]], dim=1) if flat else outputs, table


def transposed_neighbours(cells: Tensor, output_shape: Sequence[int], window: Window) -> tuple[Tensor, Tensor]:
    """A transposed convolution is a plain one over cells that are spread out, with the kernel reversed."""
    require_shapes(indices=(cells, f"N, {len(output_shape) + 1}"))
    columns, shape = [cells[:, 0]], []
    for column, size, kernel, stride, padding, dilation in zip(cells[:, 1:].unbind(1), output_shape, *window):
        reach = dilation * (kernel - 1)
        spread = column * stride + (reach - padding)
        columns.append(spread.where((column >= 0) & (spread < size + reach), -1))
        shape.append(size + reach)
    plain = window._replace(stride=[1] * len(shape), padding=[0] * len(shape))
    outputs, table = neighbours(torch.stack(columns, dim=1), shape, plain, submanifold=False)
    return outputs, table.flip(1)


def reverse(table: Tensor, inputs: int) -> Tensor:
    """(inputs, K): the output that reads each input at each position. No two outputs do."""
    outputs = torch.arange(len(table), dtype=table.dtype, device=table.device)[:, None].expand_as(table)
    readers = table.new_full((inputs + 1, table.shape[1]), -1)
    return readers.scatter_(0, table.where(table >= 0, inputs).long(), outputs)[:inputs]


def convolve(features: Tensor, kernel: Tensor, table: Tensor) -> Tensor:
    """(N, in), (K, in, out) and (M, K) give (M, out), in autocast's type where that is on."""
    require_shapes(weight=(kernel, "K, in, out"), features=(features, "N, in"))
    require_floats(features=features)
    if table.shape[1] != len(kernel):
        raise checks.misshaped("the table of this indice_key", f"(M, {len(kernel)}) to match weight", table.shape)
    device = features.device.type
    autocast = torch.is_autocast_enabled(device) and features.dtype != torch.float64
    dtype = torch.get_autocast_dtype(device) if autocast else features.dtype
    result: Tensor = untraced(_Convolution.apply, features.to(dtype), kernel.to(dtype), table)
    return result


def max_pool(features: Tensor, table: Tensor) -> Tensor:
    """As upstream, it is never negative, and every input that equals it gets the whole gradient."""
    require_shapes(features=(features, "N, C"))
    result: Tensor = untraced(_MaxPool.apply, features, table)
    return result


def _gathered(features: Tensor, table: Tensor) -> Iterator[tuple[slice, Tensor]]:
    """Some outputs at a time, with their inputs as (m, K, C)."""
    size, channels = features.shape
    source = pad(features, (0, 0, 0, 1))
    step = (_PART_ON_CPU if features.is_cpu else _PART_ON_DEVICE) // max(table.shape[1] * channels, 1) + 1
    for start in range(0, len(table), step):
        rows = table[start : start + step]
        values = source.index_select(0, rows.where(rows >= 0, size).flatten())
        yield slice(start, start + step), values.view(*rows.shape, channels)


class _Convolution(torch.autograd.Function):
    """Keeps no gathered rows. Its backward pass gathers too, so that it repeats bit for bit."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, kernel: Tensor, table: Tensor) -> Tensor:
        ctx.save_for_backward(features, kernel, table)
        result, matrix = features.new_empty((len(table), kernel.shape[2])), kernel.flatten(0, 1)
        for part, inputs in _gathered(features, table):
            torch.mm(inputs.flatten(1), matrix, out=result[part])
        return result

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        features, kernel, table = ctx.saved_tensors
        matrix = kernel.mT.flatten(0, 1)
        of_features = features.new_empty(features.shape) if ctx.needs_input_grad[0] else None
        of_matrix = torch.zeros_like(widened(matrix)) if ctx.needs_input_grad[1] else None
        with torch.autocast(gradient.device.type, enabled=False):
            for part, shares in _gathered(gradient, reverse(table, len(features))):
                if of_features is not None:
                    torch.mm(shares.flatten(1), matrix, out=of_features[part])
                if of_matrix is not None:
                    of_matrix += shares.flatten(1).T @ features[part]
        return of_features, None if of_matrix is None else of_matrix.reshape(kernel.mT.shape).mT, None


class _MaxPool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, table: Tensor) -> Tensor:
        result = features.new_empty((len(table), features.shape[1]))
        for part, inputs in _gathered(features, table):
            result[part] = inputs.amax(1).clamp(min=0)
        ctx.save_for_backward(features, table, result)
        return result

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        features, table, result = ctx.saved_tensors
        total = torch.empty_like(features)
        for part, both in _gathered(torch.cat([result, gradient], dim=1), reverse(table, len(features))):
            largest, shares = both.tensor_split(2, dim=2)
            total[part] = shares.where(largest == features[part, None], 0).sum(1)
        return total, None
