"""Farthest point sampling."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

from numpy.typing import ArrayLike

from geomops._core.farthest_point_sample import run
from geomops._ops._arrays import any_tensor, on_arrays
from geomops._runtime.arrays import Array
from geomops._runtime.backends import Backend

if TYPE_CHECKING:
    from torch import Tensor


# fmt: off
@overload
def farthest_point_sample(
    xyz: Tensor, sample_num: int, xyz_batch_cnt: Tensor | ArrayLike | None = ..., *,
    backend: Backend = ...) -> Tensor: ...
@overload
def farthest_point_sample(
    xyz: ArrayLike, sample_num: int, xyz_batch_cnt: ArrayLike | None = ..., *, backend: Backend = ...) -> Array: ...
# fmt: on
def farthest_point_sample(xyz: Any, sample_num: int, xyz_batch_cnt: Any = None, *, backend: Backend = None) -> Any:
    """Points that are spread evenly over a cloud: point 0, and then each time the farthest from all before it.

    Args:
        xyz: (N, 3) for one cloud, or (B, N, 3). With `xyz_batch_cnt`, (N, 3): the clouds one after another.
        sample_num: M, the number of samples from each cloud. A shorter sample is the start of a longer one.
        xyz_batch_cnt: (B,) integers, the number of points in each cloud.
        backend: as for `iou`.

    Returns:
        int32 indices, counted from the start of their cloud: (M,) for one cloud, and else (B, M). The lower index wins
        a tie. Every index comes once before the first sample repeats. Points that are not finite are left out, and a
        cloud without any other gives -1.
    """
    if any_tensor(xyz, xyz_batch_cnt):
        from geomops.torch._ops import farthest_point_sample as ops

        return ops.sample(xyz, sample_num, xyz_batch_cnt, backend)
    return on_arrays(run, backend, xyz, sample_num, xyz_batch_cnt)
