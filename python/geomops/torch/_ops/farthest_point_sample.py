from __future__ import annotations

import torch
from geomops._core.farthest_point_sample import run
from geomops.torch._operator import Operator
from torch import Tensor


def _empty(xyz: Tensor, samples: int, counts: Tensor | None) -> Tensor:
    return xyz.new_empty((*(xyz.shape[:-2] if counts is None else counts.shape), samples), dtype=torch.int32)


sample = Operator("farthest_point_sample", "Tensor xyz, SymInt sample_num, Tensor? xyz_batch_cnt", run, _empty)
