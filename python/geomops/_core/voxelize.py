"""Sorts points into the cells of a grid, and keeps the first voxels and the first points of each."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from geomops._core import _voxels
from geomops._runtime import checks, wide
from geomops._runtime.aclnn import Entry
from geomops._runtime.arrays import Array
from geomops._runtime.place import Place

MOST_CLOUDS = 2**20
SMALLEST_SIZE, FARTHEST_BOUND = 2.0**-40, 2.0**40


def run(
    place: Place,
    xyz: Any,
    point_counts: Any,
    voxel_size: Sequence[Any],
    bounds: Sequence[Any],
    max_points: Any,
    max_voxels: Any,
    padded: Any = False,
) -> Any:
    xyz = place.array("xyz", xyz, (0, 3))
    if xyz.shape[1:] != (3,):
        raise checks.misshaped("xyz", "(N, 3) (pass points[:, :3] for points with features)", xyz.shape)
    checks.at_most("the number of points in xyz", len(xyz), _voxels.MOST_ROWS)
    size = [checks.real("voxel_size", each) for each in voxel_size]
    bounds = [checks.real("bounds", each) for each in bounds]
    _check_grid(size, bounds)
    max_points, max_voxels = checks.integer("max_points", max_points), checks.integer("max_voxels", max_voxels)
    if not 1 <= max_points <= _voxels.MOST_ROWS:
        raise ValueError(f"max_points must be from 1 to {_voxels.MOST_ROWS}, got {max_points}")
    if max_voxels < 0:
        raise ValueError(f"max_voxels must be at least 0, got {max_voxels}")
    max_voxels, padded, clouds = min(max_voxels, len(xyz)), checks.flag("padded", padded), 1
    if point_counts is not None:
        point_counts = place.array("xyz_batch_cnt", point_counts)
        if point_counts.ndim != 1:
            raise checks.misshaped("xyz_batch_cnt", "(B,)", point_counts.shape)
        clouds = len(point_counts)
        checks.at_most("the number of clouds", clouds, MOST_CLOUDS)
        (point_counts,) = place.counts((len(xyz),), xyz_batch_cnt=point_counts)

    (xyz,) = place.coordinates(partial(_spoils, size, bounds), xyz=xyz)
    rows = min(len(xyz), clouds * max_voxels)
    results = [place.empty(shape, "int32") for shape in ((rows, 4), (rows, max_points), (rows,))]
    scalars = *size, *bounds, max_points, max_voxels
    results, count = _voxels.call(place, ENTRY, (xyz, point_counts), scalars, results, padded)
    return (*results, count) if padded else tuple(results)


def sides(size: Sequence[float], bounds: Sequence[float]) -> list[int]:
    """The grid's cells along x, y and z. The quotient is float32's, so that a half rounds as in mmcv and spconv."""
    spans = (np.float32(high - low) / np.float32(step) for step, low, high in zip(size, bounds, bounds[3:]))
    return [math.floor(float(span) + 0.5) for span in spans]


def _check_grid(size: Sequence[float], bounds: Sequence[float]) -> None:
    if len(size) != 3 or not all(SMALLEST_SIZE <= each <= FARTHEST_BOUND for each in size):
        raise ValueError(f"voxel_size must be 3 numbers from 2^-40 to 2^40, got {tuple(size)}")
    if len(bounds) != 6 or not all(abs(each) <= FARTHEST_BOUND for each in bounds):
        raise ValueError(f"bounds must be 6 numbers within 2^40 of zero, got {tuple(bounds)}")
    grid = sides(size, bounds)
    if not all(1 <= side <= _voxels.LONGEST_SIDE for side in grid):
        raise ValueError(
            f"bounds (x0, y0, z0, x1, y1, z1) must span 1 to {_voxels.LONGEST_SIDE} voxels along each axis, "
            f"got {tuple(grid)}"
        )


def _spoils(size: Sequence[float], bounds: Sequence[float], xyz: Array) -> bool:
    """Whether rounding moves the grid, or a point that is on it, too far beside a voxel."""
    low, high = np.array(bounds[:3]), np.array(bounds[3:])
    near = xyz[((xyz >= low - size) & (xyz <= high + size)).all(axis=1)]
    return bool((wide.rounding(np.vstack([near, low])) > wide.TOLERANCE * np.array(size)).any())


def statement(xyz: Array, point_counts: Array | None, *arguments: Any) -> None:
    size, bounds = arguments[:3], arguments[3:9]
    max_points, max_voxels, _, cells, indices, counts, count = arguments[9:]
    real = wide.working_type(xyz)
    offsets = xyz.astype(real) - np.array(bounds[:3], real)
    steps = np.floor(offsets / np.array(size, real))
    rows = np.flatnonzero(((offsets >= 0) & (steps < sides(size, bounds))).all(axis=1))
    clouds = np.searchsorted(np.cumsum([len(xyz)] if point_counts is None else point_counts), rows, side="right")
    found = np.column_stack([clouds, steps[rows, ::-1].astype(np.int64)])

    order, is_first = _voxels.runs(found)
    starts = np.flatnonzero(is_first)
    lengths = np.diff(starts, append=len(order))
    met = np.argsort(order[starts])
    its_cloud = clouds[order[starts[met]]]
    kept = met[np.arange(len(met)) - np.searchsorted(its_cloud, its_cloud) < max_voxels]

    slots = np.arange(max_points)
    members = rows[order].take(starts[kept, None] + slots, mode="clip")
    _voxels.fill(cells, found[order[starts[kept]]], -1)
    _voxels.fill(indices, np.where(slots < lengths[kept, None], members, -1), -1)
    _voxels.fill(counts, np.minimum(lengths[kept], max_points), 0)
    count[0] = len(kept)


ENTRY = Entry(
    "aclnnGeomVoxelize",
    inputs=(2, 1),
    scalars=(*[float] * 9, int, int, bool),
    outputs=(2, 2, 1, 1),
    statement=statement,
)
