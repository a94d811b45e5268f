"""What the operators on point clouds share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from geomops._runtime import checks
from geomops._runtime.arrays import Array
from geomops._runtime.place import Place

MAX_POINTS = 2_000_000_000
MAX_CLOUDS = 2**28


def take(place: Place, name: str, xyz: Any, counts: Any) -> tuple[Any, Any]:
    """One cloud, a batch of clouds of one size, or a stack of clouds with the counts in `<name>_batch_cnt`."""
    xyz = place.array(name, xyz, (0, 3))
    if counts is None:
        if xyz.ndim not in (2, 3) or xyz.shape[-1] != 3:
            raise checks.misshaped(name, "(N, 3) or (B, N, 3)", xyz.shape)
        clouds = len(xyz) if xyz.ndim == 3 else 1
        points = clouds * xyz.shape[-2]
    else:
        counts = place.array(f"{name}_batch_cnt", counts)
        if xyz.shape[1:] != (3,):
            raise checks.misshaped(name, f"(N, 3) when {name}_batch_cnt is given", xyz.shape)
        if counts.ndim != 1:
            raise checks.misshaped(f"{name}_batch_cnt", "(B,)", counts.shape)
        clouds, points = len(counts), len(xyz)
    checks.at_most(f"the number of points in {name}", points, MAX_POINTS)
    checks.at_most(f"the number of clouds in {name}", clouds, MAX_CLOUDS)
    return xyz, counts


def split(stack: Array, counts: Array) -> Sequence[Array]:
    """A view for each cloud."""
    return np.split(stack, np.cumsum(counts))[:-1]


def squared_distances(planes: Array, center: Array) -> Array:
    """From a centre to points given as (3, N), each step rounded on its own."""
    dx, dy, dz = planes - center[:, None]
    squared: Array = (dx * dx + dy * dy) + dz * dz
    return squared
