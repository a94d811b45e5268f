from __future__ import annotations

from typing import Any

import torch
from geomops._core.nearest_neighbors import run
from geomops.torch._operator import Operator
from torch import Tensor

_ARGUMENTS = (
    "Tensor xyz, Tensor center_xyz, SymInt k, Tensor? xyz_batch_cnt, Tensor? center_xyz_batch_cnt, bool squared"
)


def _empty(xyz: Tensor, centers: Tensor, k: int, *_: Any) -> tuple[Tensor, Tensor]:
    shape = *centers.shape[:-1], k
    return xyz.new_empty(shape, dtype=torch.float32), xyz.new_empty(shape, dtype=torch.int32)


search = Operator(
    "nearest_neighbors", _ARGUMENTS, run, _empty, result="(Tensor, Tensor)", widened=("xyz", "center_xyz")
)
search.without_gradient()  # as upstream
