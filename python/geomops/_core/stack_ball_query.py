"""Ball query over stacked batches of points."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from geomops._runtime import checks, wide
from geomops._runtime.aclnn import Entry
from geomops._runtime.arrays import Array
from geomops._runtime.place import Place


def run(
    place: Place,
    xyz: Any,
    centers: Any,
    point_counts: Any,
    center_counts: Any,
    radius: Any,
    samples: Any,
    hollow: Any = 0.0,
) -> Any:
    xyz, centers = place.array("xyz", xyz, (3, 0)), place.array("center_xyz", centers, (0, 3))
    point_counts = place.array("xyz_batch_cnt", point_counts)
    center_counts = place.array("center_xyz_batch_cnt", center_counts)
    if xyz.shape[:-1] != (3,):
        raise checks.misshaped("xyz", "(3, N) (pass xyz.T for points in rows)", xyz.shape)
    if centers.shape[1:] != (3,):
        raise checks.misshaped("center_xyz", "(M, 3)", centers.shape)
    if point_counts.ndim != 1:
        raise checks.misshaped("xyz_batch_cnt", "(B,)", point_counts.shape)
    if center_counts.shape != point_counts.shape:
        expected = f"({len(point_counts)},), like xyz_batch_cnt"
        raise checks.misshaped("center_xyz_batch_cnt", expected, center_counts.shape)
    radius, samples = checks.real("max_radius", radius), checks.integer("sample_num", samples)
    if not radius > 0:
        raise ValueError(f"max_radius must be above 0, got {radius}")
    hollow = checks.real("min_radius", hollow)
    if not 0 <= hollow < radius:
        raise ValueError(f"min_radius must be at least 0 and below max_radius, got {hollow} and {radius}")
    if samples < 1:
        raise ValueError(f"sample_num must be at least 1, got {samples}")
    totals = xyz.shape[1], len(centers)
    checks.at_most("sample_num", samples, checks.MAX_INDEX)
    checks.at_most("the number of points in xyz", totals[0], checks.MAX_INDEX)
    checks.at_most("the number of centres in center_xyz", totals[1], checks.MAX_INDEX)

    counts = place.counts(totals, xyz_batch_cnt=point_counts, center_xyz_batch_cnt=center_counts)
    clouds = place.coordinates(partial(_spoils, hollow or radius), xyz=xyz, center_xyz=centers)
    indices = place.empty((len(centers), samples), "int32")
    place.call(ENTRY, (*clouds, *counts), (hollow, radius, samples), (indices,))
    return indices


def statement(
    xyz: Array,
    centers: Array,
    point_counts: Array,
    center_counts: Array,
    hollow: float,
    radius: float,
    samples: int,
    indices: Array,
) -> None:
    real = wide.working_type(xyz)
    inner, outer = real(hollow) * real(hollow), real(radius) * real(radius)
    clouds = np.split(np.ascontiguousarray(xyz, real), np.cumsum(point_counts)[:-1], axis=1)
    batches = np.repeat(np.arange(len(center_counts)), center_counts)
    for row, (x, y, z), batch in zip(indices, centers.astype(real), batches):
        cloud = clouds[batch]
        dx, dy, dz = x - cloud[0], y - cloud[1], z - cloud[2]
        squared = (dx * dx + dy * dy) + dz * dz
        inside = np.flatnonzero(squared < outer)
        inside = inside[(squared[inside] >= inner) | (squared[inside] == 0)][:samples]
        if len(inside):
            row[: len(inside)], row[len(inside) :] = inside, inside[0]
        else:
            row[0], row[1:] = -1, 0


def _spoils(radius: float, *clouds: Array) -> bool:
    """Whether rounding moves any point too far beside the radius, or float32 cannot square the distances that count."""
    if any((wide.rounding(cloud) > wide.TOLERANCE * radius).any() for cloud in clouds):
        return True
    reach = max(np.abs(cloud).max(initial=0, where=np.isfinite(cloud)) for cloud in clouds)
    return bool(radius < 1 / wide.LENGTH_RANGE or min(radius, reach) > wide.LENGTH_RANGE)


ENTRY = Entry(
    "aclnnGeomStackBallQuery", inputs=(2, 2, 1, 1), scalars=(float, float, int), outputs=(2,), statement=statement
)
