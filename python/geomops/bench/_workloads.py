"""The inputs that every benchmark shares. Synthetic ones are seeded; real ones come from a folder, if one is given."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Callable, Union

import numpy as np

import geomops
from geomops._arrays import Array

Call = Callable[[], Any]
Convert = Callable[[Array], Any]

TRACKS = "iou_mot15_tud_stadtmitte"
NANODET, ULTRAFACE = "nms_nanodet_coco", "nms_ultraface"
SCANS = "points_nuscenes_sweep", "points_kitti_000001", "points_pcl_room_scan1"
DATA_FILES = TRACKS, NANODET, ULTRAFACE, *SCANS


@dataclass(frozen=True)
class Iou:
    name: str
    boxes: Array
    others: Array
    aligned: bool = False

    def call(self, backend: str, convert: Convert = np.asarray) -> Call:
        boxes, others = convert(self.boxes), convert(self.others)
        return lambda: geomops.iou(boxes, others, aligned=self.aligned, backend=backend)

    def enlarged(self, times: int) -> Iou:
        others = np.tile(self.others, (times if self.aligned else 1, 1))
        return replace(self, boxes=np.tile(self.boxes, (times, 1)), others=others)


@dataclass(frozen=True)
class Nms:
    """One image. With labels there is one row of scores, and the call is `geomops.nms`."""

    name: str
    boxes: Array  # (N, 4)
    scores: Array  # (C, N)
    iou_threshold: float
    score_threshold: float = 0.0
    max_output: int | None = None
    labels: Array | None = None

    @property
    def limit(self) -> int:
        return self.max_output or len(self.boxes)

    def call(self, backend: str, convert: Convert = np.asarray) -> Call:
        limit, threshold = self.limit, self.iou_threshold
        if self.labels is not None:
            boxes, scores, labels = convert(self.boxes), convert(self.scores[0]), convert(self.labels)
            return lambda: geomops.nms(boxes, scores, threshold, labels=labels, max_output=limit, backend=backend)
        arguments = convert(self.boxes[None]), convert(self.scores[None]), limit, threshold, self.score_threshold
        return lambda: geomops.non_max_suppression(*arguments, backend=backend)

    def enlarged(self, times: int) -> Nms:
        boxes = side_by_side(self.boxes, times, np.ptp(self.boxes) * np.array([1, 0, 1, 0]))
        labels = None if self.labels is None else np.tile(self.labels, times)
        return replace(self, boxes=boxes, scores=np.tile(self.scores, times), labels=labels)


@dataclass(frozen=True)
class BallQuery:
    name: str
    points: Array  # (B, N, 3)
    centers: Array  # (B, M, 3)
    radius: float
    samples: int

    def stacked(self) -> tuple[Array, Array, Array, Array]:
        sizes, center_sizes = (np.full(len(a), a.shape[1], np.int32) for a in (self.points, self.centers))
        return self.points.reshape(-1, 3).T.copy(), self.centers.reshape(-1, 3), sizes, center_sizes

    def call(self, backend: str, convert: Convert = np.asarray) -> Call:
        xyz, centers, sizes, center_sizes = map(convert, self.stacked())
        arguments = xyz, centers, sizes, center_sizes, self.radius, self.samples
        return lambda: geomops.stack_ball_query(*arguments, backend=backend)

    def enlarged(self, times: int) -> BallQuery:
        step = np.array([2 * np.ptp(self.points[..., 0]), 0, 0])
        points, centers = (side_by_side(array, times, step) for array in (self.points, self.centers))
        return replace(self, points=points, centers=centers)


Workload = Union[Iou, Nms, BallQuery]


def side_by_side(rows: Array, times: int, step: Array) -> Array:
    """Shifted copies, so that a larger scene has the same density."""
    return np.asarray(np.concatenate([rows + copy * step for copy in range(times)], axis=-2), np.float32)


def workloads(pattern: str, data: Path | None) -> Iterator[Workload]:
    """Those whose names hold the regular expression, whatever the case."""

    def wanted(name: str) -> bool:
        return re.search(pattern, name, re.IGNORECASE) is not None

    for group in (_iou(data), _nms(data), _ball_query(data, wanted)):
        yield from (workload for workload in group if wanted(workload.name))


def _random_boxes(rng: np.random.Generator, count: int, extent: float, shortest: float, longest: float) -> Array:
    corners = rng.uniform(0, extent, (count, 2))
    return np.hstack([corners, corners + rng.uniform(shortest, longest, (count, 2))]).astype(np.float32)


def _iou(data: Path | None) -> Iterator[Workload]:
    rng = np.random.default_rng(0)

    def boxes(count: int) -> Array:
        return _random_boxes(rng, count, 1000, 10, 200)

    for rows, columns in ((100, 100), (1000, 1000), (200_000, 100), (4096, 4096)):
        workload = Iou(f"IoU {rows} x {columns}", boxes(rows), boxes(columns))
        yield workload
        if rows > columns:
            yield Iou(f"IoU {columns} x {rows}", workload.others, workload.boxes)
    many = boxes(1_000_000)
    yield Iou("IoU aligned 1M", many, many + rng.uniform(-4, 4, many.shape).astype(np.float32), aligned=True)
    if data:
        with np.load(data / f"{TRACKS}.npz") as tracks:
            yield Iou("IoU MOT15 951 x 1156", tracks["det_boxes"], tracks["gt_boxes"])


def _detector(model: str, path: Path, thresholds: list[float], limits: list[int]) -> Iterator[Workload]:
    with np.load(path) as output:
        boxes, scores = output["boxes"][0], output["scores"][0]
    for threshold in thresholds:
        yield Nms(f"NMS {model} > {threshold}", boxes, scores, 0.5, threshold)
    for limit in limits:
        yield Nms(f"NMS {model} > 0.001, limit {limit}", boxes, scores, 0.5, 0.001, limit)


def _nms(data: Path | None) -> Iterator[Workload]:
    if data:
        yield from _detector("NanoDet", data / f"{NANODET}.npz", [0.25, 0.05, 0.001], [100])
        yield from _detector("UltraFace", data / f"{ULTRAFACE}.npz", [0.25, 0.001], [100, 300])
    rng = np.random.default_rng(1)

    def proposals(count: int, objects: int) -> Array:
        """Clusters of boxes, as a region proposal network gives."""
        boxes = _random_boxes(rng, objects, 800, 32, 300)[rng.integers(objects, size=count)]
        sides = np.tile(boxes[:, 2:] - boxes[:, :2], 2)
        return np.asarray(boxes + rng.normal(0, 0.1, (count, 4)) * sides, np.float32)

    def distinct_scores(count: int) -> Array:
        return ((rng.permutation(count) + 1) / (count + 1)).astype(np.float32)[None]

    rpn = Nms("NMS RPN 12000", proposals(12_000, 100), distinct_scores(12_000), 0.7)
    yield rpn
    yield replace(rpn, name="NMS RPN 12000, limit 1000", max_output=1000)
    yield Nms("NMS 100 boxes", proposals(100, 10), distinct_scores(100), 0.5)
    yield Nms("NMS sparse 100000", _random_boxes(rng, 100_000, 10_000, 10, 50), distinct_scores(100_000), 0.5)
    boxes, scores, labels = proposals(30_000, 100), distinct_scores(30_000), rng.integers(80, size=30_000)
    yield Nms("NMS RPN 30000, 80 labels, limit 300", boxes, scores, 0.7, max_output=300, labels=labels)


def _farthest_points(points: Array, count: int) -> Array:
    planes, distance, picks = points.T.copy(), np.full(len(points), np.inf, np.float32), [0]
    while len(picks) < count:
        np.minimum(distance, np.square(planes - planes[:, picks[-1], None]).sum(0), out=distance)
        picks.append(int(distance.argmax()))
    return points[picks]


def _clouds(data: Path | None, wanted: Callable[[str], bool]) -> Iterator[BallQuery]:
    rng = np.random.default_rng(2)
    points = rng.normal(size=(8, 4096, 3))
    points = points / np.linalg.norm(points, axis=2, keepdims=True) * rng.random((8, 4096, 1)) ** (1 / 3)
    clouds = [("unit ball B=8", points.astype(np.float32), 1024, 0.2, 32)]
    if data:
        nuscenes, kitti, room = (np.load(data / f"{name}.npz")["xyz"][None] for name in SCANS)
        clouds += [
            ("nuScenes M=2048", nuscenes, 2048, 0.8, 16),
            ("KITTI M=2048", kitti, 2048, 0.8, 16),
            ("KITTI M=16384", kitti, 16384, 0.4, 32),
            ("room M=2048", room, 2048, 0.2, 64),
        ]
    for label, batches, count, radius, samples in clouds:
        name = f"ball query {label}"
        if not wanted(name) and not wanted(f"{name}, shuffled"):
            continue  # sampling the centres takes seconds
        if count <= 2048:
            centers = np.stack([_farthest_points(cloud, count) for cloud in batches])
        else:
            centers = batches[:, rng.choice(batches.shape[1], count, replace=False)]
        yield BallQuery(name, batches, centers, radius, samples)


def _ball_query(data: Path | None, wanted: Callable[[str], bool]) -> Iterator[Workload]:
    for cloud in _clouds(data, wanted):
        yield cloud
        shuffled = np.random.default_rng(3).permutation(cloud.points, axis=1)
        yield replace(cloud, name=f"{cloud.name}, shuffled", points=shuffled)
