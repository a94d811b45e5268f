"""RoIAlign and its backward kernel. Both are linear, and each is the other's gradient."""

# mypy: allow-untyped-calls
from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Callable

from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction

import torch
from geomops._core.roi_align import run, run_backward
from geomops.torch import _gradients
from geomops.torch._onnx.roi_align import roi_align as in_onnx
from geomops.torch._operator import Operator
from geomops.torch._tensors import feature_type
from torch import Tensor

# Takes the regions, the levels and then tensors, and is linear in those.
Linear = Callable[..., Sequence[Tensor]]


def _empty(features: list[Tensor], rois: Tensor, levels: Tensor | None, output_size: list[int], *_: Any) -> Tensor:
    return features[0].new_empty((rois.shape[0], features[0].shape[1], *output_size), dtype=feature_type(features[0]))


def _empty_maps(
    gradient: Tensor, rois: Tensor, levels: Tensor | None, sizes: list[int], channels_last: bool, *_: Any
) -> list[Tensor]:
    images, channels, dtype = sizes[0], gradient.shape[1], feature_type(gradient)
    return [
        gradient.new_empty((images, *sides, channels), dtype=dtype).permute(0, 3, 1, 2)
        if channels_last
        else gradient.new_empty((images, channels, *sides), dtype=dtype)
        for sides in zip(sizes[1::2], sizes[2::2])
    ]


_OPTIONS = "float[] spatial_scale, int sampling_ratio, bool aligned"
roi_align = Operator(
    "roi_align", f"Tensor[] features, Tensor rois, Tensor? levels, SymInt[] output_size, {_OPTIONS}", run, _empty
)
roi_align_backward = Operator(
    "roi_align_backward",
    f"Tensor gradient, Tensor rois, Tensor? levels, SymInt[] sizes, bool channels_last, {_OPTIONS}",
    run_backward,
    _empty_maps,
    result="Tensor[]",
)


class _LinearFunction(_SingleLevelFunction):
    """Saves only the regions. Unlike a plain Function, `torch.func` can enter this kind from a kernel."""

    @staticmethod
    def forward(function: Linear, adjoint: Linear, *tensors: Any) -> tuple[Tensor, ...]:
        # The transforms further out must still see the call.
        with torch.enable_grad(), forward_ad._set_fwd_grad_enabled(True), torch._C._AutoDispatchBelowAutograd():
            return tuple(function(*tensors))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.function, ctx.adjoint, rois, levels, *_ = inputs
        ctx.save_for_backward(rois, levels)
        ctx.save_for_forward(rois, levels)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        if ctx.needs_input_grad[2]:
            raise _no_derivative()
        return None, None, None, None, *ctx.adjoint(*ctx.saved_tensors, *gradients)

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> tuple[Tensor, ...]:
        return tuple(ctx.function(*ctx.saved_tensors, *tangents[4:]))


def _no_derivative() -> Exception:
    return NotImplementedError("roi_align has no derivative for rois; pass rois.detach()")


def _apply(function: Linear, adjoint: Linear, rois: Tensor, levels: Tensor | None, *tensors: Tensor) -> Any:
    if not _gradients.are_wanted((rois, *tensors)):
        with torch._C._AutoDispatchBelowAutograd():
            return function(rois, levels, *tensors)
    if forward_ad.unpack_dual(rois).tangent is not None:
        raise _no_derivative()
    with enable_single_level_autograd_function():
        return _LinearFunction.apply(function, adjoint, rois, levels, *tensors)  # type: ignore[attr-defined]


def _directions(output_size: Sequence[int], sizes: Sequence[int], channels_last: bool, *options: Any) -> Any:
    def pool(rois: Tensor, levels: Tensor | None, *maps: Tensor) -> Sequence[Tensor]:
        return [roi_align.op(maps, rois, levels, output_size, *options)]

    def spread(rois: Tensor, levels: Tensor | None, gradient: Tensor) -> Any:
        return roi_align_backward.op(gradient, rois, levels, sizes, channels_last, *options)

    return pool, spread


def _forward(maps: list[Tensor], rois: Tensor, levels: Tensor | None, output_size: list[int], *options: Any) -> Any:
    """The gradients get the maps' layout. Maps of a wrong shape are left for `run` to refuse."""
    sound = bool(maps) and all(each.dim() == 4 for each in maps)
    sizes = [maps[0].shape[0], *(side for each in maps for side in each.shape[2:])] if sound else []
    channels_last = sound and bool(maps[0].stride(1) == 1 and maps[0].stride(3) != 1)
    pool, spread = _directions(output_size, sizes, channels_last, *options)
    return _apply(pool, spread, rois, levels, *maps)[0]


def _backward(gradient: Tensor, rois: Tensor, levels: Tensor | None, *options: Any) -> Any:
    pool, spread = _directions(gradient.shape[2:], *options)
    return list(_apply(spread, pool, rois, levels, gradient))


roi_align.differentiate_by(_forward)
roi_align_backward.differentiate_by(_backward)
roi_align.export_as(in_onnx)
