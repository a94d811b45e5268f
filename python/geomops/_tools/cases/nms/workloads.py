"""What `geomops bench` times of NMS."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

import geomops
from geomops._runtime.arrays import Array
from geomops._tools.bench.workload import Call, Convert, Peer, Source, Workload, side_by_side
from geomops._tools.cases.nms import peers
from geomops._tools.cases.nms.awkward import SCENES
from geomops._tools.scenes import random_boxes


@dataclass(frozen=True)
class Nms(peers.Problem):
    """One image. With labels there is one row of scores, and the call is `geomops.nms`."""

    map_axes: ClassVar = {"boxes": "xyxy"}

    def call(self, backend: Any, convert: Convert = np.asarray) -> Call:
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

    def peers(self) -> dict[str, Peer]:
        return peers.PEERS

    def disagreement(self, peer: str, theirs: Any, ours: Any) -> str | None:
        boxes = len(_selection(theirs) ^ _selection(ours))
        return f"in {boxes} boxes" if boxes else None

    def torchvision_call(self, torch: Any, ops: Any) -> Call | None:
        plain = len(self.scores) == 1 and not (self.score_threshold or self.max_output) and self.labels is None
        boxes, scores = torch.from_numpy(self.boxes), torch.from_numpy(self.scores[0])
        return (lambda: ops.nms(boxes, scores, self.iou_threshold)) if plain and len(boxes) <= 12_000 else None

    def device_peers(self, torch: Any, torch_npu: Any) -> dict[str, Call]:
        if len(self.scores) > 1 or self.labels is not None:
            return {}  # its NMS takes one class
        values = self.boxes, self.scores[0], self.iou_threshold, self.score_threshold
        boxes, scores, overlap, floor = (torch.tensor(value).npu() for value in values)
        return {"npu_nms_v4": lambda: torch_npu.npu_nms_v4(boxes, scores, self.limit, overlap, floor)}


def _selection(result: Any) -> set[tuple[int, int]]:
    """The (class, box) pairs in ONNX's rows, in plain indices, or in a dict of indices by class."""
    if isinstance(result, dict):
        return {(label, int(box)) for label, kept in result.items() for box in kept}
    rows = np.asarray(result)
    return _selection({0: rows}) if rows.ndim == 1 else {(label, box) for _, label, box in rows.tolist()}


def _detector(model: str, output: dict[str, Array], thresholds: list[float], limits: list[int]) -> Iterator[Workload]:
    boxes, scores = output["boxes"][0], output["scores"][0]
    for threshold in thresholds:
        yield Nms(f"NMS {model} > {threshold}", boxes, scores, 0.5, threshold)
    for limit in limits:
        yield Nms(f"NMS {model} > 0.001, limit {limit}", boxes, scores, 0.5, 0.001, limit)


def _by_class(model: str, output: dict[str, Array], threshold: float) -> Workload:
    """Each score above the threshold as a box of its own, as `batched_nms` gets them."""
    boxes, scores = output["boxes"][0], output["scores"][0].T
    box, label = np.nonzero(scores > threshold)
    return Nms(f"NMS {model} > {threshold}, labelled", boxes[box], scores[box, label][None], 0.5, labels=label)


def _randomly_labelled(model: str, output: dict[str, Array], label_count: int) -> Workload:
    boxes, scores = output["boxes"][0], output["scores"][0]
    labels = np.random.default_rng(2).integers(label_count, size=len(boxes))
    return Nms(f"NMS {model}, {label_count} labels", boxes, scores, 0.5, labels=labels)


def workloads(source: Source) -> Iterator[Workload]:
    if nanodet := source.load("nms_nanodet_coco"):
        yield from _detector("NanoDet", nanodet, [0.25, 0.05, 0.01, 0.001], [100])
        yield from (_by_class("NanoDet", nanodet, threshold) for threshold in (0.01, 0.001))
    if ultraface := source.load("nms_ultraface"):
        yield from _detector("UltraFace", ultraface, [0.25, 0.001], [100, 300])
        yield from (_randomly_labelled("UltraFace", ultraface, label_count) for label_count in (80, 1203))
    rng = np.random.default_rng(1)

    def proposals(count: int, objects: int) -> Array:
        """Clusters of boxes, as a region proposal network gives."""
        boxes = random_boxes(rng, objects, 800, 32, 300)[rng.integers(objects, size=count)]
        sides = np.tile(boxes[:, 2:] - boxes[:, :2], 2)
        return np.asarray(boxes + rng.normal(0, 0.1, (count, 4)) * sides, np.float32)

    def distinct_scores(count: int) -> Array:
        return ((rng.permutation(count) + 1) / (count + 1)).astype(np.float32)[None]

    rpn = Nms("NMS RPN 12000", proposals(12_000, 100), distinct_scores(12_000), 0.7)
    yield rpn
    yield replace(rpn, name="NMS RPN 12000, limit 1000", max_output=1000)
    yield Nms("NMS 100 boxes", proposals(100, 10), distinct_scores(100), 0.5)
    sparse = Nms("NMS sparse 100000", random_boxes(rng, 100_000, 10_000, 10, 50), distinct_scores(100_000), 0.5)
    yield sparse
    sites = np.resize(np.array([[0], [3e6], [-2e6]], np.float32), (100_000, 1))
    yield replace(sparse, name="NMS sparse 100000, three distant sites", boxes=sparse.boxes + sites)
    boxes, scores, labels = proposals(30_000, 100), distinct_scores(30_000), rng.integers(80, size=30_000)
    yield Nms("NMS RPN 30000, 80 labels, limit 300", boxes, scores, 0.7, max_output=300, labels=labels)
    for count in 12_000, 30_000:
        boxes = random_boxes(rng, count, (1000 * count) ** 0.5, 10, 50)  # as dense as the 100,000
        yield Nms(f"NMS sparse {count}", boxes, distinct_scores(count), 0.5)
    for count in 30, 300:  # a two-stage detector on LVIS: each proposal is refined once for each class
        boxes = random_boxes(rng, count, 800, 30, 400).repeat(1203, axis=0) + rng.normal(0, 2, (count * 1203, 4))
        scores, labels = distinct_scores(len(boxes)), np.tile(np.arange(1203), count)
        yield Nms(f"NMS {count} boxes x 1203 labels", boxes.astype(np.float32), scores, 0.5, labels=labels)
    scores = rng.random((1203, 1000), np.float32)
    yield Nms("NMS 1203 classes > 0.99", proposals(1000, 30), scores, 0.5, 0.99)  # many short lists
    boxes = np.resize(np.array([[0, 0, 2, 2], [0, 0, 2, 1]], np.float32), (3000, 4))
    yield Nms("NMS 3000, half of all pairs at the threshold", boxes, distinct_scores(3000), 0.5)
    yield Nms("NMS 1000 boxes", proposals(1000, 30), distinct_scores(1000), 0.5)
    for objects in 20_000, 1000:  # an aerial image, with several boxes on each object
        boxes = random_boxes(rng, objects, 10_000, 10, 50)[rng.integers(objects, size=100_000)]
        boxes = np.asarray(boxes + rng.normal(0, 2, boxes.shape), np.float32)
        yield Nms(f"NMS 100000 on {objects} objects", boxes, distinct_scores(100_000), 0.5)


def awkward(rng: Generator) -> Iterator[tuple[str, dict[float, Workload]]]:
    for name, scene in SCENES.items():
        boxes, scores = scene(rng, 5000).astype(np.float32), rng.random((1, 5000), np.float32)
        yield f"NMS, {name}", {t: Nms(name, boxes, scores, t) for t in (0, 0.05, 0.2, 0.5, 0.9, 0.99, 1)}


def distorted(rng: Generator) -> Iterator[tuple[Workload, Workload]]:
    boxes, scores = random_boxes(rng, 20_000, 4000, 10, 50), rng.random((1, 20_000), np.float32)
    usual = Nms("NMS sparse 20000, half padding at 1e9", boxes, scores, 0.5)
    padded = boxes.copy()
    padded[::2] = 1e9, 1e9, 2e9, 2e9
    yield usual, replace(usual, boxes=padded)
