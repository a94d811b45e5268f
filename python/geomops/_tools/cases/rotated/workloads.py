"""What `geomops bench` times of rotated IoU and rotated NMS, and other packages' ways to do it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

import geomops
from geomops._core._rotated import from_above
from geomops._runtime.arrays import Array
from geomops._tools.bench.workload import Call, Convert, Peer, Source, Workload, side_by_side
from geomops._tools.cases.rotated.scenes import cars, detections, needles, parked


@dataclass(frozen=True)
class RotatedIou(Workload):
    boxes: Array
    others: Array
    aligned: bool = False
    map_axes: ClassVar = {"boxes": "xy", "others": "xy"}

    def call(self, backend: Any, convert: Convert = np.asarray) -> Call:
        boxes, others = convert(self.boxes), convert(self.others)
        return lambda: geomops.rotated_iou(boxes, others, aligned=self.aligned, backend=backend)

    def enlarged(self, times: int) -> RotatedIou:
        others = np.tile(self.others, (times if self.aligned else 1, 1))
        return replace(self, boxes=np.tile(self.boxes, (times, 1)), others=others)

    def peers(self) -> dict[str, Peer]:
        if self.aligned or self.boxes.shape[1] == 7:
            return {}  # neither has these
        return {"powerboxes": _powerboxes_iou, "torchvision": _torchvision_iou}

    def disagreement(self, peer: str, theirs: Any, ours: Any) -> str | None:
        error = np.abs((1 - theirs if peer == "powerboxes" else np.asarray(theirs)) - ours).max()
        return None if error < 1e-4 else f"by {error:.2g}"

    def torchvision_call(self, torch: Any, ops: Any) -> Call | None:
        if not self.peers():
            return None
        a, b = (torch.from_numpy(in_degrees(boxes, -1).astype(boxes.dtype)) for boxes in (self.boxes, self.others))
        return lambda: ops.box_iou(a, b, "cxcywhr")


@dataclass(frozen=True)
class RotatedNms(Workload):
    boxes: Array
    scores: Array
    iou_threshold: float
    max_output: int | None = None
    without: tuple[str, ...] = ()  # peers that take minutes here, or that fail
    map_axes: ClassVar = {"boxes": "xy"}

    def call(self, backend: Any, convert: Convert = np.asarray) -> Call:
        arguments = convert(self.boxes), convert(self.scores), self.iou_threshold
        return lambda: geomops.rotated_nms(*arguments, max_output=self.max_output, backend=backend)

    def enlarged(self, times: int) -> RotatedNms:
        step = (np.ptp(self.boxes[:, 0]) + 10) * np.eye(self.boxes.shape[1])[0]
        return replace(self, boxes=side_by_side(self.boxes, times, step), scores=np.tile(self.scores, times))

    def peers(self) -> dict[str, Peer]:
        peers: dict[str, Peer] = {
            "powerboxes": partial(_powerboxes_nms, "rotated_nms"),
            "powerboxes R-tree": partial(_powerboxes_nms, "rtree_rotated_nms"),
            "OpenCV": _opencv_nms,
        }
        return {name: peer for name, peer in peers.items() if name not in self.without}

    def disagreement(self, peer: str, theirs: Any, ours: Any) -> str | None:
        boxes = len(np.setxor1d(theirs, ours))
        return f"in {boxes} boxes" if boxes else None


def workloads(source: Source) -> Iterator[Workload]:
    rng = np.random.default_rng(0)
    objects = cars(rng, 100, extent=80, columns=7)
    clustered, pile, apart = detections(rng, objects, 9000), cars(rng, 4096, extent=0.5), parked(rng, 4096)
    flat = np.ascontiguousarray(from_above(clustered))
    for name, boxes in ("clustered", flat), ("all overlap", pile), ("none overlap", apart), ("3-D", clustered):
        yield RotatedIou(f"rotated IoU 1000 x 1000, {name}", boxes[:1000], boxes[1000:2000])
    yield RotatedIou("rotated IoU 512 x 40, 3-D", clustered[:512], objects[:40])
    anchors = cars(rng, 100_000, extent=80)
    yield RotatedIou("rotated IoU 20 x 100000", flat[:20], anchors)
    yield RotatedIou("rotated IoU 100000 x 20", anchors, flat[:20])
    yield RotatedIou("rotated IoU aligned 100000", anchors, anchors + np.float32(0.1), aligned=True)

    def nms(name: str, boxes: Array, threshold: float, limit: int | None = None, *without: str) -> Workload:
        scores = (rng.permutation(len(boxes)) + 1).astype(np.float32) / len(boxes)
        return RotatedNms(f"rotated NMS {len(boxes)} at {threshold}, {name}", boxes, scores, threshold, limit, without)

    for count, threshold, limit in (4096, 0.1, 500), (4096, 0.7, 500), (9000, 0.8, 512):
        yield nms(f"limit {limit}", clustered[:count], threshold, limit)
    yield nms("no limit", clustered[:4096], 0.7)
    yield nms("all overlap", pile, 0.99, None, "OpenCV")
    yield nms("none overlap", apart, 0.1, None, "OpenCV", "powerboxes R-tree")  # which indexes out of bounds
    yield nms("none overlap", parked(rng, 30_000), 0.1, None, "OpenCV", "powerboxes R-tree", "powerboxes")
    yield nms("no limit", clustered, 0.8)  # as PointRCNN calls it
    yield nms("scattered", cars(rng, 9000, extent=80), 0.8, None, "OpenCV")


def awkward(rng: Generator) -> Iterator[tuple[str, dict[float, Workload]]]:
    scores = rng.random(2000, np.float32)
    for name, extent in ("a pile", 3), ("crowded", 30), ("scattered", 300):
        boxes = cars(rng, len(scores), extent)
        yield f"rotated NMS, {name}", {t: RotatedNms(name, boxes, scores, t) for t in (0, 0.5, 0.99)}


def distorted(rng: Generator) -> Iterator[tuple[Workload, Workload]]:
    """Cars, and boxes of 600 x 1 in their places."""
    scores = rng.random(10_000, np.float32)
    for extent, threshold in (1000, 0.5), (1000, 0.1), (1000, 0.01), (1000, 0), (5000, 0.5):
        usual = RotatedNms("", cars(rng, len(scores), extent), scores, threshold)
        for label, angles in ("diagonal", np.pi / 4), ("at any angle", usual.boxes[:, 4]):
            name = f"rotated NMS 10000 at {threshold}, 600 x 1 {label}, over {extent}"
            yield usual, replace(usual, name=name, boxes=needles(usual.boxes, angles))
    usual = RotatedNms(
        "rotated NMS 10000 at 0.5, half 600 x 1 at any angle, over 1000", cars(rng, 10_000, 1000), scores, 0.5
    )
    yield usual, replace(usual, boxes=np.vstack([usual.boxes[:5000], needles(usual.boxes, usual.boxes[:, 4])[5000:]]))


def in_degrees(boxes: Array, sign: int = 1) -> Array:
    """Seen from above, in float64. torchvision's angles have the other sign."""
    return np.ascontiguousarray(from_above(boxes) * np.array([1, 1, 1, 1, sign * 180 / np.pi]))


def _powerboxes_iou(work: RotatedIou) -> Call:
    return partial(import_module("powerboxes").rotated_iou_distance, in_degrees(work.boxes), in_degrees(work.others))


def _torchvision_iou(work: RotatedIou) -> Call | None:
    return work.torchvision_call(import_module("torch"), import_module("torchvision.ops"))


def _powerboxes_nms(name: str, work: RotatedNms) -> Call:
    nms, boxes, scores = getattr(import_module("powerboxes"), name), in_degrees(work.boxes), work.scores.astype(float)
    return lambda: nms(boxes, scores, work.iou_threshold, 0.0)[: work.max_output]


def _opencv_nms(work: RotatedNms) -> Call:
    nms, scores = import_module("cv2").dnn.NMSBoxesRotated, work.scores.tolist()
    boxes = [((x, y), (w, h), angle) for x, y, w, h, angle in in_degrees(work.boxes).tolist()]
    return lambda: nms(boxes, scores, 0.0, work.iou_threshold)[: work.max_output]
