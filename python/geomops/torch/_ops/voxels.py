"""The operators on voxels. They pass through autocast as they are: each computes in float32."""

# mypy: allow-untyped-calls
from __future__ import annotations

import math
from functools import partial
from typing import Any

from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction

import torch
from geomops._core.voxel_neighbors import reach
from geomops._core.voxel_neighbors import run as run_neighbors
from geomops._core.voxel_reduce import run as run_reduce
from geomops._core.voxelize import run as run_voxelize
from geomops.torch import _gradients
from geomops.torch._operator import Operator
from geomops.torch._tensors import feature_type, working_type
from torch import Tensor


def _both_forms(name: str, arguments: str, run: Any, fake: Any, results: int) -> list[Operator]:
    """`fake` takes a function that gives an unknown size, or None for the padded form, and then the arguments."""

    def exact(*arguments: Any) -> Any:
        return fake(torch.library.get_ctx().new_dynamic_size, *arguments)

    def padded(*arguments: Any) -> Any:
        return *fake(None, *arguments), arguments[0].new_empty((1,), dtype=torch.int64)

    schemas = [f"({', '.join(['Tensor'] * count)})" for count in (results, results + 1)]
    return [
        Operator(name, arguments, run, exact, result=schemas[0]),
        Operator(f"{name}_padded", arguments, partial(run, padded=True), padded, result=schemas[1]),
    ]


def _integers(like: Tensor, *shapes: Any) -> tuple[Tensor, ...]:
    return tuple(like.new_empty(shape, dtype=torch.int32) for shape in shapes)


def _empty_voxels(unknown: Any, xyz: Tensor, counts: Any, size: Any, bounds: Any, points: int, voxels: int) -> Any:
    rows = unknown() if unknown else torch.sym_min(xyz.shape[0], voxels * (1 if counts is None else counts.shape[0]))
    return _integers(xyz, (rows, 4), (rows, points), (rows,))


def _empty_reduced(unknown: Any, features: Tensor, cells: Tensor, reduce: str) -> Any:
    rows, channels = unknown() if unknown else cells.shape[0], features.shape[-1]
    others = _integers(cells, (rows, 4), cells.shape[:1], (rows,), (rows, channels if reduce == "max" else 0))
    return features.new_empty((rows, channels), dtype=feature_type(features)), *others


def _empty_table(unknown: Any, cells: Tensor, shape: Any, *options: Any) -> Any:
    kernel, stride, _, dilation, submanifold, limit = options
    rows = cells.shape[0] * (1 if submanifold else reach(kernel, stride, dilation))
    if unknown and not submanifold:
        rows = unknown()
    elif not unknown and limit is not None:
        rows = torch.sym_min(rows, limit)
    return _integers(cells, (rows, 4), (rows, math.prod(kernel)))


voxelize, voxelize_padded = _both_forms(
    "voxelize",
    "Tensor xyz, Tensor? xyz_batch_cnt, float[] voxel_size, float[] bounds, SymInt max_points, SymInt max_voxels",
    run_voxelize,
    _empty_voxels,
    3,
)
voxel_reduce, voxel_reduce_padded = _both_forms(
    "voxel_reduce", "Tensor features, Tensor cells, str reduce", partial(run_reduce, traced=True), _empty_reduced, 5
)
voxel_neighbors, voxel_neighbors_padded = _both_forms(
    "voxel_neighbors",
    "Tensor cells, SymInt[] shape, int[] kernel_size, int[] stride, int[] padding, int[] dilation, bool submanifold, "
    "SymInt? max_output",
    run_neighbors,
    _empty_table,
    2,
)


def _rows_of(values: Tensor, inverse: Tensor) -> Tensor:
    """Each row's voxel's values, or zeros for a row that was left out."""
    return torch.cat([values.new_zeros((1, *values.shape[1:])), values]).index_select(0, inverse + 1)


def _weighted(ctx: Any, values: Tensor) -> Tensor:
    """The values of the rows, each times its share in its voxel's result."""
    inverse, sizes, sources = ctx.saved_tensors
    if ctx.reduce == "max":
        rows = torch.arange(inverse.shape[0], dtype=torch.int32, device=inverse.device)
        return values.where(_rows_of(sources, inverse) == rows[:, None], 0)
    return values / _rows_of(sizes, inverse).clamp(min=1)[:, None] if ctx.reduce == "mean" else values


class _Reduction(_SingleLevelFunction):
    """Saves only integers. Unlike a plain Function, `torch.func` can enter this kind from a kernel."""

    @staticmethod
    def forward(op: Any, *arguments: Any) -> Any:
        # The transforms further out must still see the call.
        with torch.enable_grad(), forward_ad._set_fwd_grad_enabled(True), torch._C._AutoDispatchBelowAutograd():
            return op(*arguments)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.reduce, ctx.others = inputs[3], len(output) - 1
        ctx.save_for_backward(*output[2:5])
        ctx.save_for_forward(*output[2:5])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor, *_: Any) -> tuple[Tensor | None, ...]:
        spread = _rows_of(gradient.to(working_type(gradient)), ctx.saved_tensors[0])
        return None, _weighted(ctx, spread).to(gradient.dtype), None, None, None

    @staticmethod
    def jvp(ctx: Any, _: None, tangent: Tensor, *others: Any) -> tuple[Tensor | None, ...]:
        inverse, sizes, _sources = ctx.saved_tensors
        shares = _weighted(ctx, tangent.to(working_type(tangent)))
        sums = shares.new_zeros((sizes.shape[0] + 1, shares.shape[1])).index_add(0, inverse + 1, shares)
        return sums[1:].to(tangent.dtype), *[None] * ctx.others


def _with_gradient(op: Any, *arguments: Any) -> Any:
    if not _gradients.are_wanted(arguments):
        with torch._C._AutoDispatchBelowAutograd():
            return op(*arguments)
    with enable_single_level_autograd_function():
        return _Reduction.apply(op, *arguments)  # type: ignore[attr-defined]


for _form in voxel_reduce, voxel_reduce_padded:
    _form.differentiate_by(partial(_with_gradient, _form.op))
