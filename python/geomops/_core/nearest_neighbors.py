"""The k nearest points of each centre."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from geomops._core import _clouds, _spacing
from geomops._runtime import checks, wide
from geomops._runtime.aclnn import Entry
from geomops._runtime.arrays import Array
from geomops._runtime.place import Place

MAX_K = 256
BEYOND = 2.0**126  # a neighbour's squared distance is below this
BEYOND_IN_FLOAT64 = 2.0**1022


def run(place: Place, xyz: Any, centers: Any, k: Any, point_counts: Any, center_counts: Any, squared: Any) -> Any:
    stacked = point_counts is not None
    if stacked != (center_counts is not None):
        raise ValueError("xyz_batch_cnt and center_xyz_batch_cnt must be given together, got only one")
    xyz, point_counts = _clouds.take(place, "xyz", xyz, point_counts)
    centers, center_counts = _clouds.take(place, "center_xyz", centers, center_counts)
    if centers.shape[:-2] != xyz.shape[:-2]:
        expected = "(M, 3)" if xyz.ndim == 2 else f"({len(xyz)}, M, 3)"
        raise checks.misshaped("center_xyz", f"{expected}, like xyz", centers.shape)
    if stacked and center_counts.shape != point_counts.shape:
        expected = f"({len(point_counts)},), like xyz_batch_cnt"
        raise checks.misshaped("center_xyz_batch_cnt", expected, center_counts.shape)
    k, squared = checks.integer("k", k), checks.flag("squared", squared)
    if not 1 <= k <= MAX_K:
        raise ValueError(f"k must be from 1 to {MAX_K}, got {k}")

    totals = len(xyz), len(centers)
    counts = place.counts(totals, xyz_batch_cnt=point_counts, center_xyz_batch_cnt=center_counts) if stacked else ()
    clouds = place.coordinates(_spacing.judge(place, *counts), xyz=xyz, center_xyz=centers)
    shape = *centers.shape[:-1], k
    results = place.empty(shape, "float32"), place.empty(shape, "int32")
    if stacked:
        place.call(STACKED, (*clouds, *counts), (k, squared), results)
    elif xyz.ndim == 3:
        place.call(DENSE, clouds, (k, squared), results)
    else:
        place.call(DENSE, [cloud[None] for cloud in clouds], (k, squared), [result[None] for result in results])
    return results


def statement(
    clouds: Iterable[Array],
    centers: Iterable[Array],
    k: int,
    squared: bool,
    distances: Iterable[Array],
    indices: Iterable[Array],
) -> None:
    for cloud, its_centers, its_distances, its_indices in zip(clouds, centers, distances, indices):
        planes = np.ascontiguousarray(cloud.T, wide.working_type(cloud))
        its_distances[:], its_indices[:] = np.inf, -1
        for row, center in enumerate(its_centers.astype(planes.dtype)):
            squares = _clouds.squared_distances(planes, center)
            near = np.flatnonzero(squares < (BEYOND_IN_FLOAT64 if planes.dtype == np.float64 else BEYOND))
            if len(near) > k:  # leaves little to sort
                near = np.flatnonzero(squares <= np.partition(squares[near], k - 1)[k - 1])
            near = near[np.argsort(squares[near], kind="stable")[:k]]
            its_distances[row, : len(near)] = squares[near] if squared else np.sqrt(squares[near])
            its_indices[row, : len(near)] = near


def _stacked_statement(
    xyz: Array, centers: Array, point_counts: Array, center_counts: Array, k: int, squared: bool, *results: Array
) -> None:
    its_centers, distances, indices = (_clouds.split(rows, center_counts) for rows in (centers, *results))
    statement(_clouds.split(xyz, point_counts), its_centers, k, squared, distances, indices)


DENSE = Entry("aclnnGeomNearestNeighbors", inputs=(3, 3), scalars=(int, bool), outputs=(3, 3), statement=statement)
STACKED = Entry(
    "aclnnGeomStackNearestNeighbors",
    inputs=(2, 2, 1, 1),
    scalars=(int, bool),
    outputs=(2, 2),
    statement=_stacked_statement,
)
