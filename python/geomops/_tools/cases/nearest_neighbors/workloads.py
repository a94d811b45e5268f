"""What `geomops bench` times of the search for nearest neighbours, and other packages' ways to do it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

import geomops
from geomops._runtime.arrays import Array
from geomops._tools.bench.workload import Call, Convert, Peer, Source, Workload, side_by_side
from geomops._tools.cases.clouds import (
    CLOUDS,
    farthest_points,
    half_at_origin,
    scans,
    shuffled,
    street_scan,
    thinned,
    unit_balls,
)


@dataclass(frozen=True)
class Neighbors(Workload):
    points: Array  # (B, N, 3)
    centers: Array  # (B, M, 3)
    k: int
    map_axes: ClassVar = {"points": "xy", "centers": "xy"}

    def call(self, backend: Any, convert: Convert = np.asarray) -> Call:
        points, centers = convert(self.points), convert(self.centers)
        return lambda: geomops.nearest_neighbors(points, centers, self.k, backend=backend)

    def enlarged(self, times: int) -> Neighbors:
        step = np.array([2 * np.ptp(self.points[..., 0]), 0, 0])
        points, centers = (side_by_side(array, times, step) for array in (self.points, self.centers))
        return replace(self, points=points, centers=centers)

    def peers(self) -> dict[str, Peer]:
        return {"pykdtree": _pykdtree, "SciPy": _scipy}

    def disagreement(self, peer: str, theirs: Any, ours: Any) -> str | None:
        """By distances, as the others break ties in another way."""
        rows = (~np.isclose([distances for distances, _ in theirs], ours[0], rtol=1e-5, atol=0)).any(axis=2).sum()
        return f"in {rows} rows" if rows else None


def _clouds(source: Source) -> Iterator[tuple[str, Array, Array, int]]:
    balls = unit_balls(np.random.default_rng(2), 8, 1024)
    yield "unit ball B=8, 1024 among themselves", balls, balls, 20
    street = thinned(street_scan(), 1, 16384)
    yield "street, 16384 among 4096", farthest_points(street, 4096), street, 3
    if source.folder:
        _, kitti, room = scans(source)
        part, keypoints = thinned(kitti, 1, 16384), farthest_points(kitti, 2048)
        yield "KITTI, 16384 among 4096", farthest_points(part, 4096), part, 3
        padded = half_at_origin(part)
        yield "KITTI, 16384 among 4096, half at the origin", padded[:, ::3][:, :4096], padded, 3
        yield "KITTI, 16384 among themselves", part, part, 16
        yield "KITTI, 2048 among all", kitti, keypoints, 16
        yield "KITTI, 2048 among all", kitti, keypoints, 128
        padded, strays = keypoints.copy(), keypoints.copy()
        padded[:, 1024:] = 1e10
        strays[:, ::33] = np.random.default_rng(5).normal(0, 1000, strays[:, ::33].shape)
        yield "KITTI, 2048 among all, half of them padding at 1e10", kitti, padded, 16
        yield "KITTI, 2048 among all, 3% of them astray", kitti, strays, 16
        yield "room, 2048 among all", room, thinned(room, 1, 2048), 16


def workloads(source: Source) -> Iterator[Workload]:
    for label, points, centers, k in _clouds(source):
        yield Neighbors(f"{k} neighbours {label}", points, centers, k)
        yield Neighbors(f"{k} neighbours {label}, shuffled", shuffled(points), shuffled(centers), k)


def awkward(rng: Generator) -> Iterator[tuple[str, dict[float, Workload]]]:
    for name, make in CLOUDS.items():
        points = make(rng, 20_000).astype(np.float32)[None]
        yield f"neighbours, {name}", {k: Neighbors(name, points, points[:, ::50], k) for k in (3, 32)}


def distorted(rng: Generator) -> Iterator[tuple[Workload, Workload]]:
    """Every other centre is replaced."""
    ball = rng.normal(size=(1, 120_000, 3)).astype(np.float32)
    sphere = ball / np.linalg.norm(ball, axis=2, keepdims=True)
    for points, centers in (120_000, 2048), (16_384, 16_384):
        for label, cloud, padding in (
            ("padding at 1e10", 10 * ball, 1e10),
            ("padding at 1e9", 10 * ball, 1e9),
            ("strays about 1e10 away", 10 * ball, rng.normal(0, 1e10, (centers // 2, 3))),
            ("padding in the middle of a sphere", sphere, 0),
            ("strays near the middle of a sphere", sphere, rng.normal(0, 1e-3, (centers // 2, 3))),
        ):
            usual = Neighbors(
                f"16 neighbours, {centers} among {points}, {label}", cloud[:, :points], cloud[:, :centers], 16
            )
            padded = usual.centers.copy()
            padded[:, ::2] = padding
            yield usual, replace(usual, centers=padded)


def _each_cloud(make_tree: Any, work: Neighbors) -> Call:
    return lambda: [make_tree(points).query(centers, work.k) for points, centers in zip(work.points, work.centers)]


def _pykdtree(work: Neighbors) -> Call:
    return _each_cloud(import_module("pykdtree.kdtree").KDTree, work)


def _scipy(work: Neighbors) -> Call:
    return _each_cloud(partial(import_module("scipy.spatial").cKDTree, balanced_tree=False, compact_nodes=False), work)
