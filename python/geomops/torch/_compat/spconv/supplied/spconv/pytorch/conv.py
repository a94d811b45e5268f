from __future__ import annotations

import math
from typing import Any

import torch
from geomops._ops.voxels import Sizes
from geomops.torch._compat.spconv import layers

from .core import expand_nd
from .modules import SparseModule


class SparseConvolution(SparseModule):
    """The weight is (out, *kernel_size, in). `algo` and what follows it only tune spconv's kernels."""

    ndim: int
    subm = transposed = inverse = False

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        indice_key: str | None = None,
        algo: Any = None,
        fp32_accum: bool | None = None,
        large_kernel_fast_algo: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        if groups != 1:
            raise ValueError(f"groups must be 1, got {groups}")
        self.in_channels, self.out_channels, self.indice_key = in_channels, out_channels, indice_key
        self.kernel_size, self.stride, self.padding, self.dilation, self.output_padding = (
            expand_nd(self.ndim, sizes) for sizes in (kernel_size, stride, padding, dilation, 0)
        )
        self.conv1x1 = math.prod(self.kernel_size) == 1 and (self.subm or math.prod(self.stride) == 1)
        if self.conv1x1 and any(self.padding) and not self.subm:
            raise ValueError(f"a kernel of size 1 and stride 1 takes no padding, got {padding}")
        self.weight = torch.nn.Parameter(torch.empty(out_channels, *self.kernel_size, in_channels))
        self.bias = torch.nn.Parameter(torch.empty(out_channels)) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        bound = (self.in_channels * math.prod(self.kernel_size)) ** -0.5
        for parameter in self.parameters():
            torch.nn.init.uniform_(parameter, -bound, bound)

    def extra_repr(self) -> str:
        return f"{self.in_channels}, {self.out_channels}, kernel_size={self.kernel_size}, stride={self.stride}"

    def forward(self, input: Any, add_input: Any = None) -> Any:
        return layers.served(layers.convolve(self, input, add_input))


class _Inverse(SparseConvolution):
    inverse = True

    def __init__(
        self, in_channels: int, out_channels: int, kernel_size: Sizes, indice_key: str, bias: bool = True, **more: Any
    ) -> None:
        super().__init__(in_channels, out_channels, kernel_size, bias=bias, indice_key=indice_key, **more)


class SparseConv2d(SparseConvolution):
    ndim = 2


class SparseConv3d(SparseConvolution):
    ndim = 3


class SubMConv2d(SparseConvolution):
    ndim, subm = 2, True


class SubMConv3d(SparseConvolution):
    ndim, subm = 3, True


class SparseConvTranspose2d(SparseConvolution):
    ndim, transposed = 2, True


class SparseConvTranspose3d(SparseConvolution):
    ndim, transposed = 3, True


class SparseInverseConv2d(_Inverse):
    ndim = 2


class SparseInverseConv3d(_Inverse):
    ndim = 3
