"""Farthest point sampling."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from geomops._core import _clouds, _spacing
from geomops._runtime import checks, wide
from geomops._runtime.aclnn import Entry
from geomops._runtime.arrays import Array
from geomops._runtime.place import Place

FIRST_GAP = 1e10  # as in mmcv and OpenPCDet


def run(place: Place, xyz: Any, samples: Any, counts: Any) -> Any:
    xyz, counts = _clouds.take(place, "xyz", xyz, counts)
    samples = checks.integer("sample_num", samples)
    if samples < 0:
        raise ValueError(f"sample_num must not be negative, got {samples}")
    checks.at_most("sample_num", samples, checks.MAX_INDEX)

    stacks = () if counts is None else place.counts((len(xyz),), xyz_batch_cnt=counts)
    (xyz,) = place.coordinates(_spacing.judge(place, *stacks), xyz=xyz)
    indices = place.empty((*(xyz.shape[:-2] if counts is None else counts.shape), samples), "int32")
    if counts is not None:
        place.call(STACKED, (xyz, *stacks), (samples,), (indices,))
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
