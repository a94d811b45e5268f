from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from geomops._core.stack_ball_query import run
from geomops._runtime import checks
from geomops.torch._operator import Operator
from torch import Tensor

_ARGUMENTS = (
    "Tensor xyz, Tensor center_xyz, Tensor xyz_batch_cnt, Tensor center_xyz_batch_cnt, float max_radius, "
    "SymInt sample_num"
)


def _empty(
    xyz: Tensor, centers: Tensor, counts: Tensor, center_counts: Tensor, radius: float, samples: int, *_: float
) -> Tensor:
    return xyz.new_empty((centers.shape[0], samples), dtype=torch.int32)


_CLOUDS = "xyz", "center_xyz"
_solid = Operator("stack_ball_query", _ARGUMENTS, run, _empty, coordinates=_CLOUDS)
_hollow = Operator("stack_ball_query_hollow", f"{_ARGUMENTS}, float min_radius", run, _empty, coordinates=_CLOUDS)


def query(arrays: Sequence[Any], max_radius: float, sample_num: int, min_radius: float, backend: str | None) -> Any:
    if checks.real("min_radius", min_radius) == 0:
        return _solid(*arrays, max_radius, sample_num, backend)
    return _hollow(*arrays, max_radius, sample_num, min_radius, backend)
