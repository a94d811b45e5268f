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
from geomops._core.rotated_iou import Mode, run_backward
from geomops._runtime.arrays import Array
from geomops._runtime.backends import host_place
from geomops._tools.bench.workload import Call, Convert, Peer, Source, Workload, side_by_side
from geomops._tools.cases.rotated.scenes import cars, detections, needles, parked


@dataclass(frozen=True)
class RotatedIou(Workload):
    boxes: Array
    others: Array
    aligned: bool = False
    mode: Mode = "iou"
    map_axes: ClassVar = {"boxes": "xy", "others": "xy"}

    def call(self, backend: Any, convert: Convert = np.asarray) -> Call:
        boxes, others = convert(self.boxes), convert(self.others)
        return lambda: geomops.rotated_iou(boxes, others, self.mode, self.aligned, backend=backend)

    def enlarged(self, times: int) -> RotatedIou:
        others = np.tile(self.others, (times if self.aligned else 1, 1))
        return replace(self, boxes=np.tile(self.boxes, (times, 1)), others=others)

    def peers(self) -> dict[str, Peer]:
        if self.mode == "probiou":
            return {"ultralytics": _ultralytics_probiou}
        if self.aligned or self.boxes.shape[1] == 7:
            return {}  # neither has these
        return {"powerboxes": _powerboxes_iou, "torchvision": _torchvision_iou}

    def disagreement(self, peer: str, theirs: Any, ours: Any) -> str | None:
        error = np.abs((1 - theirs if peer == "powerboxes" else np.asarray(theirs)) - ours).max()
        return None if error < 1e-4 else f"by {error:.2g}"

    def torchvision_call(self, torch: Any, ops: Any) -> Call | None:
        if "torchvision" not in self.peers():
            return None
        a, b = (torch.from_numpy(in_degrees(boxes, -1).astype(boxes.dtype)) for boxes in (self.boxes, self.others))
        return lambda: ops.box_iou(a, b, "cxcywhr")


@dataclass(frozen=True)
class RotatedLoss(RotatedIou):
    """A training step's share: aligned IoUs, and the gradient of their sum in the first set."""

    aligned: bool = True
    map_axes: ClassVar = {}  # no row in float64, whose gradients come from the torch formula

    def call(self, backend: Any, convert: Convert = np.asarray) -> Call:
        if convert is not np.asarray:
            return self._step(partial(geomops.rotated_iou, aligned=True), convert)
        place, ones = host_place(backend), np.broadcast_to(np.float32(1), (len(self.boxes), 1))

        def step() -> tuple[Array, Array]:
            result = geomops.rotated_iou(self.boxes, self.others, aligned=True, backend=backend)
            return result, run_backward(place, ones, result, self.boxes, self.others, "iou", True, False)[0]

        return step

    def peers(self) -> dict[str, Peer]:
        def plain(_: Any) -> Call:
            from_numpy = import_module("torch").from_numpy
            return self._step(
                partial(import_module("geomops.torch._ops._rotated_formula").measure, mode="iou"), from_numpy
            )

        return {"plain torch": plain}

    def disagreement(self, peer: str, theirs: Any, ours: Any) -> str | None:
        error = max(np.abs(got.numpy().reshape(mine.shape) - mine).max() for got, mine in zip(theirs, ours))
        return None if error < 1e-3 else f"by {error:.2g}"

    def _step(self, measure: Any, convert: Convert) -> Call:
        boxes, others = convert(self.boxes), convert(self.others)

        def step() -> tuple[Any, Any]:
            leaf = boxes.detach().requires_grad_()
            result = measure(leaf, others)
            result.sum().backward()
            return result.detach(), leaf.grad

        return step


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


@dataclass(frozen=True)
class FastNms(RotatedNms):
    """By ProbIoU, as in ultralytics' oriented models."""

    def call(self, backend: Any, convert: Convert = np.asarray) -> Call:
        arguments = convert(self.boxes), convert(self.scores), self.iou_threshold
        return lambda: geomops.rotated_nms(*arguments, overlap="probiou", greedy=False, backend=backend)

    def peers(self) -> dict[str, Peer]:
        return {name: _ultralytics_nms for name in ["ultralytics"] if name not in self.without}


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
    yield nms("scattered", cars(rng, 9000, extent=80), 0.8, None, "OpenCV", "powerboxes R-tree")

    for name, boxes in ("clustered", flat), ("all overlap", pile):
        yield RotatedIou(f"rotated IoU 1000 x 1000, ProbIoU, {name}", boxes[:1000], boxes[1000:2000], mode="probiou")
    predicted = anchors + rng.normal(0, 0.2, anchors.shape).astype(np.float32)
    yield RotatedLoss("rotated IoU aligned 100000, with backward", predicted, anchors)
    scores = (rng.permutation(30_000) + 1).astype(np.float32) / 30_000
    for name, boxes in ("clustered", flat), ("all overlap", pile):
        yield FastNms(f"rotated NMS 3000 at 0.7, Fast NMS, {name}", boxes[:3000], scores[:3000], 0.7)
    many = detections(rng, cars(rng, 1000, extent=250), 30_000)
    yield FastNms("rotated NMS 30000 at 0.7, Fast NMS, clustered", many, scores, 0.7, without=("ultralytics",))  # 21 GB
    padded = np.vstack([flat[:750], np.zeros_like(flat[:2250])])
    yield FastNms("rotated NMS 3000 at 0.7, Fast NMS, mostly zeros", padded, scores[:3000], 0.7, None, ("ultralytics",))


def awkward(rng: Generator) -> Iterator[tuple[str, dict[float, Workload]]]:
    scores = rng.random(2000, np.float32)
    for name, extent in ("a pile", 3), ("crowded", 30), ("scattered", 300):
        boxes = cars(rng, len(scores), extent)
        yield f"rotated NMS, {name}", {t: RotatedNms(name, boxes, scores, t) for t in (0, 0.5, 0.99)}


def distorted(rng: Generator) -> Iterator[tuple[Workload, Workload]]:
    """Cars, and other boxes in their places."""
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

    boxes = detections(rng, cars(rng, 300, 150), 5000)
    fast = FastNms("rotated NMS 5000 at 0.7, Fast NMS", boxes, scores[:5000], 0.7)
    for label, odd in {
        "600 x 1 at any angle": needles(boxes, boxes[:, 4]),
        "flat": boxes * [1, 1, 1, 1e-4, 1],
        "scaled into a unit square": boxes / [150, 150, 150, 150, 1],
        "piled": boxes * [0, 0, 1, 1, 1],
    }.items():
        yield fast, replace(fast, name=f"{fast.name}, {label}", boxes=odd.astype(np.float32))


def in_degrees(boxes: Array, sign: int = 1) -> Array:
    """Seen from above, in float64. torchvision's angles have the other sign."""
    return np.ascontiguousarray(from_above(boxes) * np.array([1, 1, 1, 1, sign * 180 / np.pi]))


def _powerboxes_iou(work: RotatedIou) -> Call:
    return partial(import_module("powerboxes").rotated_iou_distance, in_degrees(work.boxes), in_degrees(work.others))


def _torchvision_iou(work: RotatedIou) -> Call | None:
    return work.torchvision_call(import_module("torch"), import_module("torchvision.ops"))


def _ultralytics_probiou(work: RotatedIou) -> Call:
    return partial(import_module("ultralytics.utils.metrics").batch_probiou, work.boxes, work.others)


def _ultralytics_nms(work: RotatedNms) -> Call:
    nms, tensors = (
        import_module("ultralytics.utils.nms"),
        map(import_module("torch").from_numpy, (work.boxes, work.scores)),
    )
    return partial(nms.TorchNMS.fast_nms, *tensors, work.iou_threshold, iou_func=nms.batch_probiou)


def _powerboxes_nms(name: str, work: RotatedNms) -> Call:
    nms, boxes, scores = getattr(import_module("powerboxes"), name), in_degrees(work.boxes), work.scores.astype(float)
    return lambda: nms(boxes, scores, work.iou_threshold, 0.0)[: work.max_output]


def _opencv_nms(work: RotatedNms) -> Call:
    nms, scores = import_module("cv2").dnn.NMSBoxesRotated, work.scores.tolist()
    boxes = [((x, y), (w, h), angle) for x, y, w, h, angle in in_degrees(work.boxes).tolist()]
    return lambda: nms(boxes, scores, 0.0, work.iou_threshold)[: work.max_output]
