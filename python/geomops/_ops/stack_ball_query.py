"""Ball query over stacked batches of points."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

from numpy.typing import ArrayLike

from geomops._core.stack_ball_query import run
from geomops._ops._arrays import any_tensor, on_arrays
from geomops._runtime.arrays import Array
from geomops._runtime.backends import Backend

if TYPE_CHECKING:
    from torch import Tensor


# fmt: off
@overload
def stack_ball_query(
    xyz: Tensor, center_xyz: Tensor | ArrayLike, xyz_batch_cnt: Tensor | ArrayLike,
    center_xyz_batch_cnt: Tensor | ArrayLike, max_radius: float, sample_num: int, *,
    min_radius: float = ..., backend: Backend = ...) -> Tensor: ...
@overload
def stack_ball_query(
    xyz: ArrayLike, center_xyz: ArrayLike, xyz_batch_cnt: ArrayLike,
    center_xyz_batch_cnt: ArrayLike, max_radius: float, sample_num: int, *,
    min_radius: float = ..., backend: Backend = ...) -> Array: ...
# fmt: on
def stack_ball_query(
    xyz: Any,
    center_xyz: Any,
    xyz_batch_cnt: Any,
    center_xyz_batch_cnt: Any,
    max_radius: float,
    sample_num: int,
    *,
    min_radius: float = 0.0,
    backend: Backend = None,
) -> Any:
    """For each centre, the first points of its batch that lie within a radius, as CANN's aclnnStackBallQuery.

    Args:
        xyz: (3, N), the points of all batches, one batch after another. For points in rows pass `xyz.T`.
        center_xyz: (M, 3), the centres of all batches.
        xyz_batch_cnt: (B,) integers, the number of points in each batch.
        center_xyz_batch_cnt: (B,) integers, the number of centres in each batch.
        max_radius: a point at exactly this distance is outside.
        sample_num: K, the number of points to find.
        min_radius: makes the ball hollow, as in mmcv: closer points are left out, unless they lie on the centre itself.
        backend: as for `iou`.

    Returns:
        (M, K) int32: the K lowest indices, counted from the start of the batch. A short row is filled with its
        first index; an empty ball is [-1, 0, 0, ...].
    """
    arrays = xyz, center_xyz, xyz_batch_cnt, center_xyz_batch_cnt
    if any_tensor(*arrays):
        from geomops.torch._ops import stack_ball_query as ops

        return ops.query(arrays, max_radius, sample_num, min_radius, backend)
    return on_arrays(run, backend, *arrays, max_radius, sample_num, min_radius)
