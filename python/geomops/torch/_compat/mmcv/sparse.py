"""The functions below mmcv's sparse layers. Its "pairs" are opaque to them, and here are a table, transposed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

import torch
from geomops._ops.voxels import Sizes
from geomops.torch._compat import _sparse
from geomops.torch._compat._replacing import Declined
from torch import Tensor

_FOREIGN = Declined("pairs that mmcv's extension made")


def get_indice_pairs(
    indices: Tensor,
    batch_size: int,
    spatial_shape: Sequence[int],
    ksize: Sizes = 3,
    stride: Sizes = 1,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    out_padding: Sizes = 0,
    subm: bool = False,
    transpose: bool = False,
    grid: Tensor | None = None,
) -> Any:
    """The output cells, the pairs, and their number for each position of the kernel."""
    if (axes := len(spatial_shape)) > 3:
        return Declined("four dimensions")
    *sizes, extra = (np.broadcast_to(each, axes).tolist() for each in (ksize, stride, padding, dilation, out_padding))
    window = _sparse.Window(*sizes)
    if transpose and not subm:
        cells, table = _sparse.transposed_neighbours(indices, window.transposed_shape(spatial_shape, extra), window)
    else:
        cells, table = _sparse.neighbours(indices, spatial_shape, window, subm)
    return cells, table.T, (table >= 0).sum(0, dtype=torch.int32)


def indice_conv(features: Tensor, filters: Tensor, pairs: Tensor, counts: Tensor, outputs: int) -> Any:
    """Cylinder3D reuses the pairs of smaller kernels. mmcv then takes the first weights, and checkpoints follow."""
    return _FOREIGN if pairs.dim() != 2 else _sparse.convolve(features, filters.flatten(0, -3)[: len(pairs)], pairs.T)


def indice_inverse_conv(features: Tensor, filters: Tensor, pairs: Tensor, counts: Tensor, outputs: int) -> Any:
    if pairs.dim() != 2:
        return _FOREIGN
    if len(features) != pairs.shape[1]:
        raise ValueError(f"features must have the {pairs.shape[1]} rows that this indice_key gave, got {len(features)}")
    return _sparse.convolve(features, filters.flatten(0, -3), _sparse.reverse(pairs.T, outputs))


def indice_subm_conv(features: Tensor, filters: Tensor, pairs: Tensor, counts: Tensor, outputs: int) -> Any:
    if len(features) != outputs:
        raise ValueError(
            f"features must have the {outputs} rows that this indice_key was made for, got {len(features)}"
        )
    return indice_conv(features, filters, pairs, counts, outputs)


def indice_maxpool(features: Tensor, pairs: Tensor, counts: Tensor, outputs: int) -> Any:
    return _FOREIGN if pairs.dim() != 2 else _sparse.max_pool(features, pairs.T)
