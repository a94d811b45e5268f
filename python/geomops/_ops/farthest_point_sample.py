"""Farthest point sampling."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import ArrayLike

from geomops._ops import _clouds
from geomops._runtime import checks, wide
from geomops._runtime.aclnn import Entry
from geomops._runtime.arrays import Array, any_tensor
from geomops._runtime.backends import Backend, host_place
from geomops._runtime.place import Place

if TYPE_CHECKING:
    from torch import Tensor

FIRST_GAP = 1e10  # as in mmcv and OpenPCDet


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
        a tie. Once the distinct points are used up, the first sample repeats. Points that are not finite are left out,
        and a cloud without any other gives -1.
    """
    if any_tensor(xyz, xyz_batch_cnt):
        from geomops.torch._ops import farthest_point_sample as ops

        return ops.sample(xyz, sample_num, xyz_batch_cnt, backend)
    return run(host_place(backend), xyz, sample_num, xyz_batch_cnt)


def run(place: Place, xyz: Any, samples: Any, counts: Any) -> Any:
    xyz, counts = _clouds.take(place, "xyz", xyz, counts)
    samples = checks.integer("sample_num", samples)
    if samples < 0:
        raise ValueError(f"sample_num must not be negative, got {samples}")
    checks.at_most("sample_num", samples, checks.MAX_INDEX)

    if counts is not None:
        (counts,) = place.counts((len(xyz),), xyz_batch_cnt=counts)
    (xyz,) = place.coordinates(wide.blurs_spacing, xyz=xyz)
    indices = place.empty((*(xyz.shape[:-2] if counts is None else counts.shape), samples), "int32")
    if counts is not None:
        place.call(STACKED, (xyz, counts), (samples,), (indices,))
    elif xyz.ndim == 3:
        place.call(DENSE, (xyz,), (samples,), (indices,))
    else:
        place.call(DENSE, (xyz[None],), (samples,), (indices[None],))
    return indices


def statement(clouds: Iterable[Array], samples: int, indices: Array) -> None:
    for cloud, row in zip(clouds, indices):
        planes = np.ascontiguousarray(cloud.T, wide.working_type(cloud))
        finite = np.flatnonzero(np.isfinite(planes).all(axis=0))
        row[:] = finite[0] if len(finite) else -1
        planes, gaps = planes.take(finite, axis=1), np.full(len(finite), FIRST_GAP, planes.dtype)
        for sample in range(min(samples, len(finite))):
            farthest = gaps.argmax()
            row[sample] = finite[farthest]
            np.minimum(gaps, _clouds.squared_distances(planes, planes[:, farthest]), out=gaps)


def _stacked_statement(xyz: Array, counts: Array, samples: int, indices: Array) -> None:
    statement(_clouds.split(xyz, counts), samples, indices)


DENSE = Entry("aclnnGeomFarthestPointSample", inputs=(3,), scalars=(int,), outputs=(2,), statement=statement)
STACKED = Entry(
    "aclnnGeomStackFarthestPointSample", inputs=(2, 1), scalars=(int,), outputs=(2,), statement=_stacked_statement
)
