"""What the drop-ins that mix feature maps share. They are plain torch, so they run on any device."""

# mypy: allow-untyped-calls
from __future__ import annotations

from itertools import compress
from typing import Any, Callable

from torch.autograd.function import once_differentiable
from torch.nn.functional import grid_sample, pad

import torch
from geomops.torch._tensors import type_name, widened
from torch import Tensor

_PART_ELEMENTS = 2**24  # the size of the temporaries at which work is cut into parts
_CACHED_CHANNELS = 8  # of one pixel, that the CPU's first cache holds at once
OUTSIDE = -2.0  # a position that reads 0, and has no slope


def require_floats(**tensors: Tensor) -> None:
    for name, tensor in tensors.items():
        if not tensor.is_floating_point():
            raise TypeError(f"{name} must hold floating-point numbers, got {type_name(tensor)}")


def padded(maps: Tensor) -> Tensor:
    """With zeros below and to the right, up to powers of two.

    `grid_sample` takes positions as shares of a side. Only for such sides is a whole position still whole after that,
    and does its slope come from the right cell. Training starts at whole positions.
    """
    height, width = maps.shape[-2:]
    return pad(maps, (0, _power_of_two(width) - width, 0, _power_of_two(height) - height))


def read(maps: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Reads (B, C, H, W) bilinearly at pixel positions (B, h, w), into (B, C, h, w). Around the maps lie zeros."""
    batch, channels, height, width = maps.shape
    grid = torch.stack([(x + 0.5) * (2 / width) - 1, (y + 0.5) * (2 / height) - 1], dim=-1)
    if maps.is_cpu and channels % _CACHED_CHANNELS == 0:  # as images of their own, which threads can share out too
        blocks = channels // _CACHED_CHANNELS
        maps = maps.reshape(batch * blocks, _CACHED_CHANNELS, height, width)
        grid = grid[:, None].expand(-1, blocks, -1, -1, -1).flatten(0, 1)
    return grid_sample(maps, grid, align_corners=False).view(batch, channels, *x.shape[1:])


def at_a_time(elements: int) -> int:
    """How many things to work on at once, if each needs temporaries of so many elements."""
    return max(_PART_ELEMENTS // max(elements, 1), 1)


def by_images(sample: Callable[..., Tensor], elements: int, *batches: Tensor, kernel: Tensor | None = None) -> Tensor:
    """`kernel @ sample(*batches)`, a few images at a time, where the samples of one image take so many elements.

    They are not kept for the backward pass, which takes them again. Autocast is off: the caller picks the types.
    """
    with torch.autocast(batches[0].device.type, enabled=False):
        if torch.compiler.is_compiling() or torch.jit.is_tracing():  # a graph should not depend on the batch's size
            return _times(kernel, sample(*batches))
        result: Tensor = _ByImages.apply(sample, at_a_time(elements), kernel, *batches)
        return result


class _ByImages(torch.autograd.Function):
    """Checkpoints and `cat` would do the same, but hold every result and gradient twice."""

    @staticmethod
    def forward(ctx: Any, sample: Callable[..., Tensor], step: int, kernel: Tensor | None, *batches: Tensor) -> Any:
        ctx.save_for_backward(kernel, *batches)
        images, result = len(batches[0]), None
        ctx.sample, ctx.parts = sample, [slice(start, start + step) for start in range(0, max(images, 1), step)]
        for part in ctx.parts:
            values = _times(kernel, sample(*(batch[part] for batch in batches)))
            result = values.new_empty((images, *values.shape[1:])) if result is None else result
            result[part] = values
        return result

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (kernel, *batches), (for_kernel, *wanted) = ctx.saved_tensors, ctx.needs_input_grad[2:]
        of_kernel = torch.zeros_like(widened(kernel)) if for_kernel else None
        of_batches = [torch.empty_like(batch) if needed else None for batch, needed in zip(batches, wanted)]

        def add_share(part: slice) -> None:
            inputs = [batch[part].detach().requires_grad_(needed) for batch, needed in zip(batches, wanted)]
            with torch.enable_grad():
                samples = ctx.sample(*inputs)
            if of_kernel is not None:
                of_kernel.add_((gradient[part] @ samples.mT).sum(0, dtype=of_kernel.dtype))
            if any(wanted):
                of_samples = _times(None if kernel is None else kernel.mT, gradient[part])
                shares = torch.autograd.grad(samples, list(compress(inputs, wanted)), of_samples)
                for total, share in zip((total for total in of_batches if total is not None), shares):
                    total[part] = share

        with torch.autocast(gradient.device.type, enabled=False):
            for part in ctx.parts:
                add_share(part)
        return None, None, of_kernel, *of_batches


def _times(kernel: Tensor | None, samples: Tensor) -> Tensor:
    return samples if kernel is None else kernel @ samples


def _power_of_two(size: int) -> int:
    power = 1
    while power < size:
        power *= 2
    return power
