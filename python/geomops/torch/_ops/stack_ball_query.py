from __future__ import annotations

import torch
from geomops._ops.stack_ball_query import run
from geomops.torch._operator import Operator
from torch import Tensor

_ARGUMENTS = (
    "Tensor xyz, Tensor center_xyz, Tensor xyz_batch_cnt, Tensor center_xyz_batch_cnt, float max_radius, "
    "SymInt sample_num"
)


def _empty(xyz: Tensor, centers: Tensor, counts: Tensor, center_counts: Tensor, radius: float, samples: int) -> Tensor:
    return xyz.new_empty((centers.shape[0], samples), dtype=torch.int32)


stack_ball_query = Operator("stack_ball_query", _ARGUMENTS, run, _empty, widened=("xyz", "center_xyz"))
