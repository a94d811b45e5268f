"""The k nearest points of each centre."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

from numpy.typing import ArrayLike

from geomops._core.nearest_neighbors import run
from geomops._ops._arrays import any_tensor, on_arrays
from geomops._runtime.arrays import Array
from geomops._runtime.backends import Backend

if TYPE_CHECKING:
    from torch import Tensor


# fmt: off
@overload
def nearest_neighbors(
    xyz: Tensor, center_xyz: Tensor | ArrayLike, k: int, xyz_batch_cnt: Tensor | ArrayLike | None = ...,
    center_xyz_batch_cnt: Tensor | ArrayLike | None = ..., *,
    squared: bool = ..., backend: Backend = ...) -> tuple[Tensor, Tensor]: ...
@overload
def nearest_neighbors(
    xyz: ArrayLike, center_xyz: ArrayLike, k: int, xyz_batch_cnt: ArrayLike | None = ...,
    center_xyz_batch_cnt: ArrayLike | None = ..., *,
    squared: bool = ..., backend: Backend = ...) -> tuple[Array, Array]: ...
# fmt: on
def nearest_neighbors(
    xyz: Any,
    center_xyz: Any,
    k: int,
    xyz_batch_cnt: Any = None,
    center_xyz_batch_cnt: Any = None,
    *,
    squared: bool = False,
    backend: Backend = None,
) -> Any:
    """For each centre, the k nearest points of its cloud.

    Args:
        xyz: (N, 3) for one cloud, or (B, N, 3). With the counts, (N, 3): the clouds one after another.
        center_xyz: (M, 3) or (B, M, 3) likewise.
        k: from 1 to 256.
        xyz_batch_cnt: (B,) integers, the number of points in each cloud.
        center_xyz_batch_cnt: (B,) integers, the number of centres in each cloud.
        squared: gives squared distances.
        backend: as for `iou`.

    Returns:
        float32 distances and int32 indices, each (M, k) or (B, M, k). The nearest point comes first, and the lower
        index in a tie. Indices count from the start of their cloud. A missing neighbour is inf and -1. A point that
        is not finite is no neighbour, and such a centre has none. The distances have gradients, which are
        0 at a distance of 0 or inf.
    """
    if any_tensor(xyz, center_xyz, xyz_batch_cnt, center_xyz_batch_cnt):
        from geomops.torch._ops import nearest_neighbors as ops

        return ops.search_with_gradient(xyz, center_xyz, k, xyz_batch_cnt, center_xyz_batch_cnt, squared, backend)
    return on_arrays(run, backend, xyz, center_xyz, k, xyz_batch_cnt, center_xyz_batch_cnt, squared)
