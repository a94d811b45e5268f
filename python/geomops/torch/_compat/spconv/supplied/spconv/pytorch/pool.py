from __future__ import annotations

from typing import Any

from geomops._ops.voxels import Sizes
from geomops.torch._compat.spconv import layers

from .core import expand_nd
from .modules import SparseModule


class SparseMaxPool(SparseModule):
    ndim: int
    subm = False

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        indice_key: str | None = None,
        algo: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        self.indice_key = indice_key
        self.kernel_size, self.stride, self.padding, self.dilation = (
            expand_nd(self.ndim, sizes) for sizes in (kernel_size, stride or kernel_size, padding, dilation)
        )

    def forward(self, input: Any) -> Any:
        return layers.served(layers.max_pool(self, input))


class SparseMaxPool2d(SparseMaxPool):
    ndim = 2


class SparseMaxPool3d(SparseMaxPool):
    ndim = 3
