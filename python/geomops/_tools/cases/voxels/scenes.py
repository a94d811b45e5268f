"""Grids, and points and cells on them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from geomops._runtime.arrays import Array

# The voxel's size and the bounds, of two networks on KITTI.
PILLARS = (0.16, 0.16, 4.0), (0.0, -39.68, -3.0, 69.12, 39.68, 1.0)
SECOND = (0.05, 0.05, 0.1), (0.0, -40.0, -3.0, 70.4, 40.0, 1.0)
SECOND_SHAPE = 41, 1600, 1408


def random_cells(rng: Generator, count: int, extents: Sequence[int]) -> Array:
    """With repeats, and a negative number in about one row of 16."""
    cells = rng.integers(extents, size=(count, 4))
    return np.where(rng.random((count, 4)) < 1 / 64, -1, cells).astype(np.int32)


def on_edges(rng: Generator, count: int, size: Sequence[float], bounds: Sequence[float]) -> Array:
    """Points within two floats of the edges of cells, the outermost too."""
    low, high = np.array(bounds[:3]), np.array(bounds[3:])
    edges = low + rng.integers(np.rint((high - low) / size).astype(int) + 1, size=(count, 3)) * np.array(size)
    points = edges.astype(np.float32)
    return np.asarray(points + np.spacing(points) * rng.integers(-2, 3, (count, 3)), np.float32)
