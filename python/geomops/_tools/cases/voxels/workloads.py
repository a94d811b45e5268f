"""What `geomops bench` times of the operators on voxels, and other packages' ways to do it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

import geomops
from geomops._runtime.arrays import Array
from geomops._tools.bench.workload import Call, Convert, Peer, Source, Workload
from geomops._tools.cases.clouds import shuffled, street_scan
from geomops._tools.cases.voxels.scenes import PILLARS, SECOND, SECOND_SHAPE

MAX_VOXELS = 40_000


@dataclass(frozen=True)
class Voxelize(Workload):
    points: Array
    grid: tuple[Any, Any]
    max_points: int
    clouds: int = 1
    map_axes: ClassVar = {"points": "xy"}

    def call(self, backend: Any, convert: Convert = np.asarray) -> Call:
        points, counts = convert(self.points), convert(np.full(self.clouds, len(self.points) // self.clouds))
        return lambda: geomops.voxelize(points, *self.grid, self.max_points, MAX_VOXELS, counts, backend=backend)

    def enlarged(self, times: int) -> Voxelize:
        return replace(self, points=np.tile(self.points, (times, 1)), clouds=self.clouds * times)

    def in_float64(self, origin: tuple[float, float]) -> Voxelize:
        size, bounds = self.grid
        corner = np.array([*origin, 0.0])
        return replace(self, points=self.points + corner, grid=(size, (bounds + np.tile(corner, 2)).tolist()))

    def peers(self) -> dict[str, Peer]:
        return {"spconv": _spconv_voxels}

    def disagreement(self, peer: str, theirs: Any, ours: Any) -> str | None:
        _, cells, counts = (each.numpy() for each in theirs)
        return None if np.array_equal(cells, ours[0][:, 1:]) and np.array_equal(counts, ours[2]) else "in the voxels"


@dataclass(frozen=True)
class Reduce(Workload):
    features: Array
    cells: Array
    reduce: Any
    map_axes: ClassVar = {"features": "xy"}  # as a point's features begin

    def call(self, backend: Any, convert: Convert = np.asarray) -> Call:
        features, cells = convert(self.features), convert(self.cells)
        return lambda: geomops.voxel_reduce(features, cells, self.reduce, backend=backend)

    def enlarged(self, times: int) -> Reduce:
        return replace(self, features=np.concatenate([self.features] * times), cells=_in_clouds(self.cells, times))

    def peers(self) -> dict[str, Peer]:
        return {"torch": _torch_reduce}

    def disagreement(self, peer: str, theirs: Any, ours: Any) -> str | None:
        return None if np.allclose(theirs.numpy(), ours[0], atol=1e-5) else "in the features"


@dataclass(frozen=True)
class Table(Workload):
    cells: Array
    stride: int  # 1 stands for a submanifold

    def call(self, backend: Any, convert: Convert = np.asarray) -> Call:
        cells = convert(self.cells)
        options: dict[str, Any] = {"stride": self.stride, "padding": 1, "submanifold": self.stride == 1}
        return lambda: geomops.voxel_neighbors(cells, SECOND_SHAPE, 3, **options, backend=backend)

    def enlarged(self, times: int) -> Table:
        return replace(self, cells=_in_clouds(self.cells, times))

    def peers(self) -> dict[str, Peer]:
        return {"spconv": _spconv_pairs}

    def disagreement(self, peer: str, theirs: Any, ours: Any) -> str | None:
        """By the numbers of outputs and of pairs, as spconv lists them in another order."""
        cells, pairs, _ = theirs
        found = len(cells), int((pairs[0] >= 0).sum())
        return None if found == (len(ours[0]), (ours[1] >= 0).sum()) else f"with {found} outputs and pairs"


def _in_clouds(cells: Array, clouds: int) -> Array:
    return np.concatenate([cells + np.array([cloud, 0, 0, 0], np.int32) for cloud in range(clouds)])


def _cells_of_points(points: Array, size: Any, bounds: Any) -> Array:
    """Of those that are on the grid."""
    inside = points[((points >= bounds[:3]) & (points < bounds[3:])).all(axis=1)]
    steps = np.floor((inside - bounds[:3]) / size).astype(np.int32)
    return np.pad(steps[:, ::-1], ((0, 0), (1, 0)))


def _scans(source: Source) -> Iterator[tuple[str, Array]]:
    yield "street", street_scan()[0]
    if source.folder:
        kitti = source.load("points_kitti_000001")["xyz"]
        yield "KITTI", kitti
        yield "KITTI, shuffled", shuffled(kitti[None])[0]


def _usual(scan: str, points: Array) -> Iterator[Any]:
    yield Voxelize(f"voxelize pillars {scan}", points, PILLARS, 32)
    yield Voxelize(f"voxelize SECOND {scan}", points, SECOND, 5)
    for reduce, channels, grid in ("mean", 4, SECOND), ("max", 64, PILLARS):
        cells = _cells_of_points(points, *grid)
        features = np.random.default_rng(0).random((len(cells), channels), np.float32)
        yield Reduce(f"voxel {reduce} of {channels} {scan}", features, cells, reduce)
    cells = geomops.voxelize(points, *SECOND, 1, MAX_VOXELS, backend="cpu")[0]
    yield Table(f"voxel table submanifold {scan}", cells, 1)
    yield Table(f"voxel table stride 2 {scan}", cells, 2)


def workloads(source: Source) -> Iterator[Workload]:
    for scan, points in _scans(source):
        yield from _usual(scan, points)
    yield from (odd for _, odd in distorted(np.random.default_rng(0)))


def distorted(rng: Generator) -> Iterator[tuple[Workload, Workload]]:
    """The simulator estimates these too, since a device's slow cases differ from the processor's."""
    _, second, mean, maximum, *tables = _usual("street", street_scan()[0])

    def changed(usual: Any, how: str, **fields: Any) -> tuple[Workload, Workload]:
        return usual, replace(usual, name=f"{usual.name}, {how}", **fields)

    def padded(rows: Array) -> Array:
        return np.where(np.arange(len(rows))[:, None] % 2, rows, 0)

    yield changed(second, "half padding at 0", points=padded(second.points))
    yield changed(second, "8000 clouds", points=second.points[: len(second.points) // 8000 * 8000], clouds=8000)
    for usual in mean, *tables:
        yield changed(usual, "half padding at 0", cells=padded(usual.cells))
    yield changed(mean, "one cell at 1e9", cells=np.vstack([mean.cells[1:], np.full(4, 10**9, np.int32)]))
    yield changed(maximum, "transposed", features=np.asfortranarray(maximum.features))


def _spconv_voxels(work: Voxelize) -> Call | None:
    generator = import_module("spconv.utils").Point2VoxelCPU3d(*map(list, work.grid), 3, MAX_VOXELS, work.max_points)
    # A view does not keep its array alive.
    points, view = np.ascontiguousarray(work.points, np.float32), import_module("cumm.tensorview").from_numpy
    return (lambda: generator.point_to_voxel(view(points))) if work.clouds == 1 else None


def _torch_reduce(work: Reduce) -> Call:
    """As OpenPCDet does it: one number for each cell, and `unique` of those."""
    torch = import_module("torch")
    features, cells = torch.from_numpy(work.features), torch.from_numpy(work.cells)
    how = {"max": "amax"}.get(work.reduce, work.reduce)

    def call() -> Any:
        cloud, z, y, x = cells.long().unbind(1)
        depth, height, width = SECOND_SHAPE
        voxels, inverse = torch.unique(((cloud * depth + z) * height + y) * width + x, return_inverse=True)
        blank = features.new_zeros((len(voxels), features.shape[1]))
        return blank.scatter_reduce_(0, inverse[:, None].expand_as(features), features, how, include_self=False)

    return call


def _spconv_pairs(work: Table) -> Call | None:
    ops, cells = import_module("spconv.pytorch.ops"), import_module("torch").from_numpy(work.cells)
    if len(np.unique(work.cells, axis=0)) < len(cells):  # spconv wants distinct cells
        return None
    sizes = [[size] * 3 for size in (3, work.stride, 1, 1, 0)]
    clouds, native = int(work.cells[:, 0].max()) + 1, ops.ConvAlgo.Native
    return lambda: ops.get_indice_pairs(cells, clouds, list(SECOND_SHAPE), native, *sizes, work.stride == 1)
