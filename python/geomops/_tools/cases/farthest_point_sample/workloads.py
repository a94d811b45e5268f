"""What `geomops bench` times of farthest point sampling, and other packages' ways to do it."""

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
from geomops._tools.cases.clouds import CLOUDS, scans, shuffled, street_scan, thinned, unit_balls


@dataclass(frozen=True)
class Sampling(Workload):
    points: Array  # (B, N, 3)
    samples: int
    map_axes: ClassVar = {"points": "xy"}

    def call(self, backend: Any, convert: Convert = np.asarray) -> Call:
        points = convert(self.points)
        return lambda: geomops.farthest_point_sample(points, self.samples, backend=backend)

    def enlarged(self, times: int) -> Sampling:
        points = side_by_side(self.points, times, np.array([2 * np.ptp(self.points[..., 0]), 0, 0]))
        return replace(self, points=points, samples=times * self.samples)

    def peers(self) -> dict[str, Peer]:
        return {"fpsample": _fpsample, "torch-quickfps": _quickfps}

    def disagreement(self, peer: str, theirs: Any, ours: Any) -> str | None:
        """By coordinates, as the others break ties between duplicates in another way."""
        their_points, our_points = (np.take_along_axis(self.points, each[..., None], 1) for each in (theirs, ours))
        clouds = (their_points != our_points).any(axis=(1, 2)).sum()
        return f"in {clouds} clouds" if clouds else None

    def tree_height(self) -> int:
        """For both peers: the fastest of 3, 5 and 7 on our rows."""
        count = self.points.shape[1]
        return 3 if count < 2048 else 5 if count < 32768 else 7


@dataclass(frozen=True)
class StackSampling(Sampling):
    counts: tuple[int, ...]  # of the clouds in `points[0]`

    def call(self, backend: Any, convert: Convert = np.asarray) -> Call:
        points, counts = convert(self.points[0]), convert(np.array(self.counts, np.int32))
        return lambda: geomops.farthest_point_sample(points, self.samples, counts, backend=backend)

    def enlarged(self, times: int) -> StackSampling:
        return replace(self, points=np.tile(self.points, (times, 1)), counts=times * self.counts)

    def peers(self) -> dict[str, Peer]:
        return {}


def _clouds(source: Source) -> Iterator[tuple[str, Array, int]]:
    yield "unit ball B=8, 4096 to 1024", unit_balls(np.random.default_rng(2), 8, 4096), 1024
    yield "street to 2048", street_scan(), 2048
    if source.folder:
        nuscenes, kitti, room = scans(source)
        yield "KITTI B=1, 16384 to 4096", thinned(kitti, 1, 16384), 4096
        yield "KITTI B=8, 16384 to 4096", thinned(kitti, 8, 16384), 4096
        yield "KITTI to 2048", kitti, 2048
        yield "KITTI B=128, 512 to 128", kitti[0, : 128 * 512].reshape(128, 512, 3), 128
        yield "nuScenes to 2048", nuscenes, 2048
        yield "room B=8, 40000 to 2048", thinned(room, 8, 40000), 2048


def workloads(source: Source) -> Iterator[Workload]:
    for name, points, samples in _clouds(source):
        yield Sampling(f"sampling {name}", points, samples)
        yield Sampling(f"sampling {name}, shuffled", shuffled(points), samples)
    yield from _distorted(street_scan()[0])


def _distorted(scan: Array) -> Iterator[Workload]:
    """Each after the usual input that it is to be compared with."""
    rng, name = np.random.default_rng(5), "sampling street to 512"
    repeated, clumps = (rng.choice(rng.choice(scan, places), len(scan)) for places in (500, 300))
    yield Sampling(name, scan[None], 512)
    yield Sampling(f"{name}, 500 points repeated", repeated[None], 512)
    yield Sampling(
        f"{name}, 300 tight clumps", (clumps + rng.normal(0, 0.01, scan.shape)).astype(np.float32)[None], 512
    )
    yield StackSampling(f"{name}, stacked with 15 clouds of 100", scan[None], 512, (len(scan) - 1500, *[100] * 15))
    yield StackSampling(f"{name}, stacked with 47 empty clouds", scan[None], 512, (len(scan), *[0] * 47))
    yield Sampling("sampling street B=48, 2000 to 512", scan[:96_000].reshape(48, 2000, 3), 512)
    yield StackSampling("sampling street B=48, 2000 to 512, stacked", scan[None, :96_000], 512, (2000,) * 48)


def awkward(rng: Generator) -> Iterator[tuple[str, dict[float, Workload]]]:
    for name, make in CLOUDS.items():
        points = make(rng, 20_000).astype(np.float32)[None]
        yield f"sampling, {name}", {samples: Sampling(name, points, samples) for samples in (64, 1024)}


def _fpsample(work: Sampling) -> Call:
    sample = import_module("fpsample").bucket_fps_kdline_sampling
    return lambda: np.array([sample(cloud, work.samples, work.tree_height(), 0) for cloud in work.points], np.int64)


def _quickfps(work: Sampling) -> Call:
    sample, points = import_module("torch_quickfps").sample, import_module("torch").from_numpy(work.points)
    return lambda: sample(points, work.samples, h=work.tree_height(), start_idx=0, return_points=False).numpy()
