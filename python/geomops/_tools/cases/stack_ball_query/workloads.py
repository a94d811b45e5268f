"""What `geomops bench` times of ball query, and other packages' ways to do it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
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
    unit_balls,
)


@dataclass(frozen=True)
class BallQuery(Workload):
    points: Array  # (B, N, 3)
    centers: Array  # (B, M, 3)
    radius: float
    samples: int
    map_axes: ClassVar = {"points": "xy", "centers": "xy"}

    def stacked(self) -> tuple[Array, Array, Array, Array]:
        sizes, center_sizes = (np.full(len(a), a.shape[1], np.int32) for a in (self.points, self.centers))
        return self.points.reshape(-1, 3).T, self.centers.reshape(-1, 3), sizes, center_sizes

    def call(self, backend: Any, convert: Convert = np.asarray) -> Call:
        xyz, centers, sizes, center_sizes = map(convert, self.stacked())
        arguments = xyz, centers, sizes, center_sizes, self.radius, self.samples
        return lambda: geomops.stack_ball_query(*arguments, backend=backend)

    def enlarged(self, times: int) -> BallQuery:
        step = np.array([2 * np.ptp(self.points[..., 0]), 0, 0])
        points, centers = (side_by_side(array, times, step) for array in (self.points, self.centers))
        return replace(self, points=points, centers=centers)

    def peers(self) -> dict[str, Peer]:
        return {"SciPy": _scipy, "Open3D": _open3d}

    def disagreement(self, peer: str, theirs: Any, ours: Any) -> str | None:
        rows = (np.concatenate(theirs) != ours).any(axis=1).sum()
        return f"in {rows} rows" if rows else None


def _clouds(source: Source) -> Iterator[BallQuery]:
    rng = np.random.default_rng(2)
    street = street_scan()
    clouds = [
        ("unit ball B=8", unit_balls(rng, 8, 4096), 1024, 0.2, 32),
        ("street M=2048", street, 2048, 0.8, 16),
        ("unit ball of 256, M=16", unit_balls(np.random.default_rng(2), 1, 256), 16, 0.4, 16),
    ]
    if source.folder:
        nuscenes, kitti, room = scans(source)
        clouds += [
            ("nuScenes M=2048", nuscenes, 2048, 0.8, 16),
            ("KITTI M=2048", kitti, 2048, 0.8, 16),
            ("KITTI M=16384", kitti, 16384, 0.4, 32),
            ("KITTI M=16384 farthest", kitti, 16384, 0.8, 16),
            ("room M=2048", room, 2048, 0.2, 64),
            ("KITTI B=16, M=128", np.broadcast_to(kitti, (16, *kitti.shape[1:])), 128, 0.8, 16),
            ("KITTI B=48, M=64", np.broadcast_to(kitti, (48, *kitti.shape[1:])), 64, 0.8, 16),
            # The worst that distorted scans gave.
            ("KITTI M=2048 K=512", kitti, 2048, 4, 512),
            ("KITTI M=2048, half at the origin", half_at_origin(kitti), 2048, 0.8, 16),
            ("KITTI in 1000 pieces", kitti[0, :120_000].reshape(1000, 120, 3), 4, 0.8, 16),
        ]
    for label, batches, count, radius, samples in clouds:
        name = f"ball query {label}"
        if not source.wants(name) and not source.wants(f"{name}, shuffled"):
            continue  # sampling the centres takes a second
        if count <= 2048 or "farthest" in label:
            centers = farthest_points(batches, count)
        else:
            centers = batches[:, rng.choice(batches.shape[1], count, replace=False)]
        yield BallQuery(name, batches, centers, radius, samples)


def workloads(source: Source) -> Iterator[Workload]:
    for scan in _clouds(source):
        yield scan
        yield replace(scan, name=f"{scan.name}, shuffled", points=shuffled(scan.points))


def awkward(rng: Generator) -> Iterator[tuple[str, dict[float, Workload]]]:
    for name, make in CLOUDS.items():
        points = make(rng, 20_000).astype(np.float32)[None]
        radii = 1e-20, 0.01, 0.5, 2, 3, 5, 1e6
        yield f"ball query, {name}", {r: BallQuery(name, points, points[:, ::10], r, 32) for r in radii}


def _scipy(work: BallQuery) -> Call:
    make_tree, samples = import_module("scipy.spatial").cKDTree, work.samples

    def query(points: Array, centers: Array) -> Array:
        tree = make_tree(points, balanced_tree=False, compact_nodes=False)
        balls = tree.query_ball_point(centers, work.radius, return_sorted=True)
        return np.array([ball[:samples] + ball[:1] * (samples - len(ball)) for ball in balls], np.int32)

    return lambda: list(map(query, work.points, work.centers))


def _open3d(work: BallQuery) -> Call:
    open3d = import_module("open3d")
    tensor, column = open3d.core.Tensor.from_numpy, np.arange(work.samples)

    def query(points: Array, centers: Array) -> Array:
        search = open3d.core.nns.NearestNeighborSearch(tensor(points))
        search.fixed_radius_index(work.radius)
        found, _, starts = (part.numpy() for part in search.fixed_radius_search(tensor(centers), work.radius, False))
        sizes = np.diff(starts)
        ordered = np.sort(np.repeat(np.arange(len(centers)) << 32, sizes) | found).astype(np.int32)
        return np.asarray(ordered[starts[:-1, None] + np.where(column < sizes[:, None], column, 0)])

    return lambda: list(map(query, work.points, work.centers))
