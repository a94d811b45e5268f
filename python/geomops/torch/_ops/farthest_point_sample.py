from __future__ import annotations

import torch
from geomops._core.farthest_point_sample import run, run_repeating
from geomops.torch._operator import Operator
from torch import Tensor


def _empty(xyz: Tensor, samples: int, counts: Tensor | None) -> Tensor:
    return xyz.new_empty((*(xyz.shape[:-2] if counts is None else counts.shape), samples), dtype=torch.int32)


_ARGUMENTS = "Tensor xyz, SymInt sample_num, Tensor? xyz_batch_cnt"
sample = Operator("distinct_farthest_point_sample", _ARGUMENTS, run, _empty)
# For the drop-ins, which saved programs know by this name.
sample_repeating = Operator("farthest_point_sample", _ARGUMENTS, run_repeating, _empty)
