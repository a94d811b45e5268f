"""What `geomops bench` times of points in boxes, and other packages' ways to do it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

import geomops
from geomops._core.points_in_boxes import Mode
from geomops._runtime.arrays import Array
from geomops._tools.bench.workload import Call, Convert, Peer, Source, Workload, side_by_side
from geomops._tools.cases.clouds import CLOUDS, farthest_points, street_scan, thinned
from geomops._tools.cases.points_in_boxes.scenes import CAR, Size, boxes_at, scene

FURNITURE = 1.0, 0.7, 0.8
MOST_PEER_BOXES = 1000  # Open3D would take many seconds over more


@dataclass(frozen=True)
class PointsInBoxes(Workload):
    points: Array  # (1, N, 3)
    boxes: Array  # (1, T, 7)
    mode: Mode
    map_axes: ClassVar = {"points": "xy", "boxes": "xy"}

    def call(self, backend: Any, convert: Convert = np.asarray) -> Call:
        points, boxes = convert(self.points), convert(self.boxes)
        return lambda: geomops.points_in_boxes(points, boxes, self.mode, backend=backend)

    def enlarged(self, times: int) -> PointsInBoxes:
        return replace(self, points=side_by_side(self.points, times, np.zeros(3)))

    def peers(self) -> dict[str, Peer]:
        return {"plain NumPy": _numpy, "Open3D": _open3d}

    def disagreement(self, peer: str, theirs: Any, ours: Any) -> str | None:
        points = (theirs != ours[0]).reshape(len(theirs), -1).any(axis=1).sum()
        return f"in {points} points" if points else None


def _scans(source: Source) -> Iterator[PointsInBoxes]:
    rng = np.random.default_rng(4)

    def among(label: str, points: Array, places: Array, mode: Mode, size: Size = CAR) -> PointsInBoxes:
        name = f"points in boxes {label} {len(points)} x {len(places)}" + (" all" if mode == "all" else "")
        return PointsInBoxes(name, points[None], boxes_at(rng, places, size)[None], mode)

    def some_of(points: Array, count: int) -> Array:
        return points[np.sort(rng.choice(len(points), count, replace=False))]

    kitti, room = (source.load(name)["xyz"] for name in ("points_kitti_000001", "points_pcl_room_scan1"))
    ahead = some_of(kitti[kitti[:, 0] > np.abs(kitti[:, 1])], 16384)  # what the camera sees, as PointRCNN takes it
    # Proposals pile up where the points are dense, and objects lie apart.
    proposals = among("KITTI proposals", ahead, some_of(ahead, 50), "first")
    spread = farthest_points(ahead[None], 50)[0]
    yield proposals
    yield replace(proposals, name=f"{proposals.name} all", mode="all")
    yield among("KITTI objects", ahead, spread, "first")
    yield among("KITTI proposals", ahead, ahead, "first")
    yield among("KITTI objects", kitti, spread[:15], "all")
    yield among("room proposals", some_of(room, 40000), some_of(room, 256), "all", FURNITURE)


def workloads(source: Source) -> Iterator[Workload]:
    rng = np.random.default_rng(5)
    yield PointsInBoxes("points in boxes crowded 16384 x 50", *scene(rng, 1, 16384, 50), "first")
    # The worst case: every box reaches around every point, so that none can be skipped, and none holds any.
    points, boxes = scene(rng, 1, 16384, 16384)
    points, boxes[..., :6] = points / points.max(), np.array([0, 30, 0, 200, 1, 4]) + rng.random((1, 16384, 6))
    boxes[..., 6] = np.pi / 4
    yield PointsInBoxes("points in boxes near misses 16384 x 16384", points, boxes, "first")
    street = street_scan()
    ahead = thinned(street[:, street[0, :, 0] > np.abs(street[0, :, 1])], 1, 16384)
    proposals = boxes_at(rng, thinned(ahead, 1, 50)[0], CAR)[None]
    yield PointsInBoxes("points in boxes street proposals 16384 x 50", ahead, proposals, "first")
    for scan in _scans(source) if source.folder else ():
        yield scan
        points, boxes = (rng.permutation(array, axis=1) for array in (scan.points, scan.boxes))
        yield replace(scan, name=f"{scan.name}, shuffled", points=points, boxes=boxes)


def awkward(rng: Generator) -> Iterator[tuple[str, dict[float, Workload]]]:
    for name, make in CLOUDS.items():
        points = make(rng, 20_000).astype(np.float32)[None]
        boxes = {side: boxes_at(rng, points[:, ::40], (side, side, side)) for side in (1e-20, 0.01, 0.5, 2, 5, 1e6)}
        yield f"points in boxes, {name}", {side: PointsInBoxes(name, points, boxes[side], "first") for side in boxes}


def _filled(work: PointsInBoxes, holds: Any) -> Array:
    """`holds(box)` picks the points in a box."""
    count, boxes = work.points.shape[1], work.boxes[0]
    found = np.zeros((len(boxes), count), bool) if work.mode == "all" else np.full(count, -1, np.int32)
    for index in reversed(range(len(boxes))):
        if work.mode == "all":
            found[index][holds(boxes[index])] = True
        else:
            found[holds(boxes[index])] = index
    return found.T


def _numpy(work: PointsInBoxes) -> Call:
    """A box at a time, which keeps the arrays in cache and so beats broadcasting."""

    def search() -> Array:
        x, y, z = work.points[0].T.copy()

        def holds(box: Array) -> Array:
            dx, dy, cosine, sine = x - box[0], y - box[1], np.cos(box[6]), np.sin(box[6])
            level, along = np.abs(z - box[2]) <= box[5] / 2, np.abs(dx * cosine + dy * sine) < box[3] / 2
            return np.asarray(level & along & (np.abs(dy * cosine - dx * sine) < box[4] / 2))

        return _filled(work, holds)

    return search


def _open3d(work: PointsInBoxes) -> Call | None:
    if work.boxes.shape[1] > MOST_PEER_BOXES:
        return None
    open3d = import_module("open3d")
    points, geometry = open3d.utility.Vector3dVector(work.points[0].astype(np.float64)), open3d.geometry

    def holds(box: Array) -> Any:
        turn = geometry.get_rotation_matrix_from_xyz([0, 0, box[6]])
        return geometry.OrientedBoundingBox(box[:3], turn, box[3:6]).get_point_indices_within_bounding_box(points)

    return lambda: _filled(work, holds)
