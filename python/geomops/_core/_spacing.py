"""Whether rounding wide points to float32 would spoil a search among them. Each cloud is judged by itself."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from geomops._core import _clouds
from geomops._runtime import wide
from geomops._runtime.arrays import Array
from geomops._runtime.place import Judge, Place

SAMPLE = 63  # of a cloud's distinct points, whose median spacing stands for the cloud's


def judge(place: Place, *counts: Any) -> Judge:
    """For the points, or the points and the centres. Stacked clouds have `counts`."""

    def spoils(*arrays: Array) -> bool:
        clouds: list[Iterable[Array]] = [array if array.ndim == 3 else array[None] for array in arrays]
        if counts:
            clouds = [_clouds.split(array, place.read(each).clip(0)) for array, each in zip(arrays, counts)]
        return any(map(_blurs, *clouds))

    return spoils


def _blurs(cloud: Array, *centers: Array) -> bool:
    everything = _finite(np.concatenate([cloud, *centers]))
    if np.abs(everything).max(initial=0) > wide.LENGTH_RANGE:
        return True
    needed = max(wide.rounding(everything).max(initial=0) / wide.TOLERANCE, 1 / wide.LENGTH_RANGE)
    points = _distinct(_finite(cloud))
    # A single point has no spacing but its distance from the centres.
    return _is_finer(needed, points if len(points) > 1 else _distinct(everything))


def _finite(points: Array) -> Array:
    return points.compress(np.isfinite(points).all(axis=1), axis=0)


def _distinct(points: Array) -> Array:
    """Sorted along their longest axis, which comes first."""
    if not len(points):
        return points
    points = points[:, np.argsort(-np.ptp(points, axis=0))]
    points = points[np.lexsort(points.T[::-1])]
    return points.compress(np.r_[True, (points[1:] != points[:-1]).any(axis=1)], axis=0)


def _is_finer(length: float, points: Array) -> bool:
    """Whether most of a sample of these sorted points have another within `length`."""
    sample = points[np.linspace(0, len(points), min(SAMPLE, len(points)), endpoint=False).astype(int)]
    first = points[:, 0].searchsorted(sample[:, 0] - length)
    last = points[:, 0].searchsorted(sample[:, 0] + length, "right")
    crowded = sum(
        np.count_nonzero(_clouds.squared_distances(points[first[row] : last[row]].T, sample[row]) < length**2) > 1
        for row in np.flatnonzero(last - first > 1)
    )
    return bool(2 * crowded > len(sample))
