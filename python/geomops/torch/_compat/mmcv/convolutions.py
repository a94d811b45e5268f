"""mmcv's convolutions whose taps move or are weighted for each pixel, in plain torch."""

# mypy: allow-untyped-calls
from __future__ import annotations

from collections.abc import Sequence
from typing import Union

from torch.nn.functional import conv2d, pad

import torch
from geomops._runtime import checks
from geomops.torch._compat import _features
from geomops.torch._compat._arguments import as_pair, require_shapes
from geomops.torch._tensors import widened
from torch import Tensor

Sizes = Union[int, Sequence[int]]


def deform_conv2d(
    input: Tensor,
    offset: Tensor,
    weight: Tensor,
    stride: Sizes = 1,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    deform_groups: int = 1,
    bias: bool = False,
    im2col_step: int = 32,
) -> Tensor:
    if bias is not False:
        raise ValueError("bias must be False: only modulated_deform_conv2d has one")
    if input.shape[0] > im2col_step and input.shape[0] % im2col_step:
        raise AssertionError("batch size must be divisible by im2col_step")  # mmcv's tests expect just this
    return modulated_deform_conv2d(input, offset, None, weight, None, stride, padding, dilation, groups, deform_groups)


def modulated_deform_conv2d(
    input: Tensor,
    offset: Tensor,
    mask: Tensor | None,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    deform_groups: int = 1,
) -> Tensor:
    """The channels of `offset` run over deform groups, kernel rows, columns, and then y and x.

    As in mmcv, the result has the type of `offset`, which is how it follows autocast.
    """
    require_shapes(input=(input, "B, C, H, W"), offset=(offset, "B, D, h, w"), weight=(weight, "O, I, rows, columns"))
    _features.require_floats(offset=offset)
    batch, channels, height, width = input.shape
    outputs, group_channels, rows, columns = weight.shape
    if min(groups, deform_groups) < 1 or outputs % groups or channels % deform_groups:
        raise ValueError(
            f"groups must divide the {outputs} output channels, and deform_groups the {channels} input channels, "
            f"got {groups} and {deform_groups}"
        )
    if channels != groups * group_channels:
        raise checks.misshaped("input", f"(B, {groups * group_channels}, H, W) to match weight", input.shape)
    if bias is not None and bias.shape != (outputs,):
        raise checks.misshaped("bias", f"({outputs},)", bias.shape)
    steps = as_pair("stride", stride), as_pair("padding", padding, least=0), as_pair("dilation", dilation)
    real = widened(offset[:0]).dtype
    ys, xs = (_taps(real, input.device, *axis) for axis in zip((height, width), (rows, columns), *steps))
    size = ys.shape[1], xs.shape[1]
    taps, pixels = rows * columns, ys.shape[1] * xs.shape[1]
    offset = _leading("offset", offset, (batch, deform_groups * taps * 2, *size), larger=mask is not None)
    masks = [] if mask is None else [_leading("mask", mask, (batch, deform_groups * taps, *size), larger=True)]

    def sample(maps: Tensor, moves: Tensor, factors: Tensor | None = None) -> Tensor:
        images, stacked = maps.shape[0], maps.shape[0] * deform_groups
        dy, dx = moves.to(real).reshape(stacked, rows, columns, 2, *size).unbind(3)
        y, x = dy + ys[:, None, :, None], dx + xs[:, None, :]
        inside = (y > -1) & (y < height) & (x > -1) & (x < width)  # so that, as in mmcv, -1 itself has no slope
        x, y = (each.where(inside, _features.OUTSIDE).reshape(stacked, taps, pixels) for each in (x, y))
        maps = maps.to(real).reshape(stacked, channels // deform_groups, height, width)
        samples = _features.read(_features.padded(maps), x, y)
        if factors is not None:
            samples = samples * factors.reshape(stacked, 1, taps, pixels)
        return samples.to(moves.dtype).reshape(images, groups, group_channels * taps, pixels)

    kernel = weight.to(offset.dtype).reshape(groups, outputs // groups, group_channels * taps)
    elements = channels * max(taps * pixels, 4 * height * width)
    result = _features.by_images(sample, elements, input, offset, *masks, kernel=kernel)
    if bias is not None:
        result += bias.to(offset.dtype).view(groups, outputs // groups, 1)
    return result.view(batch, outputs, *size)


def _taps(
    dtype: torch.dtype, device: torch.device, size: int, taps: int, stride: int, padding: int, dilation: int
) -> Tensor:
    """(taps, outputs): where a plain convolution reads along one axis."""
    outputs = (size + 2 * padding - dilation * (taps - 1) - 1) // stride + 1
    if outputs < 1:
        raise ValueError(f"a side of input is too small for the kernel, got {size}")
    starts = torch.arange(outputs, dtype=dtype, device=device) * stride - padding
    return starts + torch.arange(taps, dtype=dtype, device=device)[:, None] * dilation


def _leading(name: str, maps: Tensor, shape: tuple[int, ...], larger: bool) -> Tensor:
    """DyHead passes larger maps. mmcv reads the start of each image's memory, and trained weights depend on that."""
    if maps.shape == shape:
        return maps
    if (
        not larger
        or maps.dim() != 4
        or maps.shape[:2] != shape[:2]
        or maps.shape[2] < shape[2]
        or maps.shape[3] < shape[3]
    ):
        raise checks.misshaped(name, str(shape), maps.shape)
    return maps.flatten(1)[:, : shape[1] * shape[2] * shape[3]].reshape(shape)


def carafe(features: Tensor, masks: Tensor, kernel_size: int, group_size: int, scale_factor: int) -> Tensor:
    """Each pixel of the enlarged map is the window around its source, weighted by that pixel's own mask."""
    require_shapes(features=(features, "B, C, H, W"))
    _features.require_floats(features=features)
    batch, channels, height, width = features.shape
    if min(kernel_size, group_size, scale_factor) < 1 or kernel_size % 2 == 0 or channels % group_size:
        raise ValueError(
            f"kernel_size must be odd, group_size divide the {channels} channels, and scale_factor be positive, "
            f"got {kernel_size}, {group_size} and {scale_factor}"
        )
    taps, large = kernel_size**2, (height * scale_factor, width * scale_factor)
    if masks.shape != (batch, group_size * taps, *large):
        raise checks.misshaped("masks", str((batch, group_size * taps, *large)), masks.shape)

    maps = pad(widened(features), [kernel_size // 2] * 4)
    maps = maps.reshape(batch * group_size, channels // group_size, 1, 1, *maps.shape[2:])
    weights = masks.to(maps.dtype).reshape(batch * group_size, taps, 1, height, scale_factor, width, scale_factor)
    weights = weights.permute(1, 0, 2, 4, 6, 3, 5).contiguous()  # so that whole rows of the source are multiplied
    total = maps.new_zeros(())
    for tap, weight in enumerate(weights.unbind()):
        row, column = tap // kernel_size, tap % kernel_size
        total = total + maps[..., row : row + height, column : column + width] * weight
    return total.permute(0, 1, 4, 2, 5, 3).reshape(batch, channels, *large).to(features.dtype)


def masked_conv2d(
    features: Tensor, mask: Tensor, weight: Tensor, bias: Tensor | None, padding: Sizes = 0, stride: Sizes = 1
) -> Tensor:
    """A convolution where `mask` is positive, and 0 elsewhere. As in mmcv, it is for inference, and has no gradient."""
    require_shapes(features=(features, "B, C, H, W"), mask=(mask, "B, H, W"), weight=(weight, "O, C, rows, columns"))
    if as_pair("stride", stride) != (1, 1):
        raise ValueError(f"stride must be 1, got {stride}")
    with torch.no_grad():
        result = conv2d(features, weight, bias, padding=as_pair("padding", padding, least=0))
    if result.shape[2:] != mask.shape[1:]:
        raise ValueError(f"padding must keep the size of the maps, got {padding}")
    return result.where(mask[:, None] > 0, 0)
