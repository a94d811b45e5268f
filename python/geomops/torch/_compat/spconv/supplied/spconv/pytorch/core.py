from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from typing import Any

from geomops._ops.voxels import Sizes
from geomops._runtime import checks
from geomops.torch._compat._arguments import require_shapes
from torch import Tensor


class SparseConvTensor:
    """Features (N, C) of the cells `indices` (N, 1 + axes), each of which starts with its cloud."""

    def __init__(self, features: Tensor, indices: Tensor, spatial_shape: Sequence[int], batch_size: int) -> None:
        require_shapes(features=(features, "N, C"), indices=(indices, f"N, {1 + len(spatial_shape)}"))
        self._features, self.indices, self.batch_size = features, indices, batch_size
        self.spatial_shape = [int(size) for size in spatial_shape]
        self.indice_dict: dict[str, Any] = {}

    @property
    def features(self) -> Tensor:
        return self._features

    @property
    def spatial_size(self) -> int:
        return math.prod(self.spatial_shape)

    def replace_feature(self, feature: Tensor) -> SparseConvTensor:
        result = copy.copy(self)
        result._features = feature
        return result

    def dense(self, channels_first: bool = True) -> Tensor:
        grid = self.features.new_zeros((int(self.batch_size), *self.spatial_shape, self.features.shape[1]))
        grid[self.indices.long().unbind(1)] = self.features
        return grid.movedim(-1, 1).contiguous() if channels_first else grid


def expand_nd(ndim: int, sizes: Sizes) -> list[int]:
    given = list(checks.integers("a layer's sizes", sizes))
    if len(given) not in (1, ndim):
        raise ValueError(f"a layer's sizes must be one integer or {ndim}, got {sizes}")
    return given * (ndim // len(given))
