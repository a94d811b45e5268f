"""The clouds that the operators on points are checked and timed with."""

from __future__ import annotations

from functools import cache
from typing import Callable

import numpy as np
from numpy.random import Generator

from geomops import farthest_point_sample
from geomops._runtime.arrays import Array
from geomops._tools.bench.workload import Source
from geomops._tools.scenes import spoiled, with_first_row


def scans(source: Source) -> list[Array]:
    """nuScenes, KITTI and a room, each (1, N, 3) in its scanner's order. The source must have a folder."""
    return [source.load(f"points_{name}")["xyz"][None] for name in ("nuscenes_sweep", "kitti_000001", "pcl_room_scan1")]


def unit_balls(rng: Generator, clouds: int, count: int) -> Array:
    points = rng.normal(size=(clouds, count, 3))
    points = points / np.linalg.norm(points, axis=2, keepdims=True) * rng.random((clouds, count, 1)) ** (1 / 3)
    return np.asarray(points, np.float32)


@cache
def street_scan() -> Array:
    """(1, N, 3), about as KITTI's scanner would see a street: 64 beams, each a full turn after the one above it."""
    rng = np.random.default_rng(6)
    pitch, turn = np.meshgrid(np.radians(np.linspace(2, -24, 64)), np.linspace(0, 2 * np.pi, 1920), indexing="ij")
    rays = np.stack([np.cos(pitch) * np.cos(turn), np.cos(pitch) * np.sin(turn), np.sin(pitch)], -1).reshape(-1, 3)
    ranges = 1.7 / np.maximum(-rays[:, 2], 1e-3)  # to the road
    for _ in range(120):  # cars and bushes by the road, and trees and houses behind them, as upright cylinders
        aside = rng.uniform(4, 45)
        place = np.array([rng.uniform(-70, 70), aside * rng.choice([-1, 1])])
        along = rays[:, :2] @ place / np.hypot(*rays[:, :2].T)
        depth = (0.6 + aside / 12) ** 2 - (place @ place - along**2)
        hit = along - np.sqrt(np.abs(depth))
        struck = (along > 0) & (depth > 0) & (hit * rays[:, 2] < aside / 8 - 1)
        ranges = np.where(struck, np.minimum(ranges, hit + rng.exponential(0.2, len(rays))), ranges)
    points = rays * (ranges + rng.normal(0, 0.02, len(rays)))[:, None]
    return np.asarray(points[None, ranges < 80], np.float32)


def thinned(scan: Array, clouds: int, count: int) -> Array:
    """Random parts of one scan, each still in order."""
    rng = np.random.default_rng(4)
    return np.stack([scan[0, np.sort(rng.choice(scan.shape[1], count, replace=False))] for _ in range(clouds)])


def shuffled(clouds: Array) -> Array:
    return np.random.default_rng(3).permutation(clouds, axis=1)


def half_at_origin(clouds: Array) -> Array:
    """Every other point is 0, as padding would be."""
    return np.where(np.arange(clouds.shape[1])[:, None] % 2, clouds, np.float32(0))


def farthest_points(clouds: Array, count: int) -> Array:
    return np.take_along_axis(clouds, farthest_point_sample(clouds, count, backend="cpu")[..., None], axis=1)


def _cube(rng: Generator, count: int) -> Array:
    half_side = 0.28 * count ** (1 / 3)
    return rng.uniform(-half_side, half_side, (count, 3))


# Meant to mislead a spatial search. Each takes a generator and a count; the space grows with the count.
CLOUDS: dict[str, Callable[[Generator, int], Array]] = {
    "uniform": _cube,
    "sorted": lambda rng, n: np.sort(_cube(rng, n), axis=0),
    "lattice": lambda rng, n: np.round(2 * _cube(rng, n)) / 2,
    "duplicated": lambda rng, n: np.repeat(_cube(rng, n)[: n // 20], 20, axis=0),
    "collinear": lambda rng, n: _cube(rng, n) * [0, 25, 0],
    "identical": lambda rng, n: np.ones((n, 3)),
    "ever denser": lambda rng, n: _cube(rng, n) * np.linspace(9, 0, n)[:, None],
    "map coordinates": lambda rng, n: _cube(rng, n) + np.array([512e3, 5.4e6, 300]),
    "very far": lambda rng, n: _cube(rng, n) + np.array([0, 1e12, -1e12]),
    "outlier": lambda rng, n: with_first_row(_cube(rng, n), [1e30] * 3),
    "not finite": lambda rng, n: spoiled(rng, _cube(rng, n)),
}
