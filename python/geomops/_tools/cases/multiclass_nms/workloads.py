"""What `geomops bench` times of multiclass NMS."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

import geomops
from geomops._runtime.arrays import Array
from geomops._tools.bench.workload import Call, Convert, Peer, Source, Workload
from geomops._tools.cases.multiclass_nms import heads, peers

# As ultralytics has them.
PREDICT: dict[str, Any] = {
    "score_threshold": 0.25,
    "iou_threshold": 0.7,
    "max_output": 300,
    "multi_label": False,
    "class_agnostic": False,
    "max_candidates": 30_000,
    "center_point_box": 1,
}
VALIDATE = PREDICT | {"score_threshold": 0.001, "multi_label": True}


@dataclass(frozen=True)
class Postprocess(peers.Problem):
    map_axes: ClassVar = {"boxes": "xy"}

    def call(self, backend: Any, convert: Convert = np.asarray) -> Call:
        boxes, scores = convert(self.boxes), convert(self.scores)
        return lambda: geomops.multiclass_nms(boxes, scores, **self.options, backend=backend)

    def enlarged(self, times: int) -> Postprocess:
        """More images, in the same layout."""
        return replace(self, boxes=np.concatenate([self.boxes] * times), scores=np.concatenate([self.scores] * times))

    def peers(self) -> dict[str, Peer]:
        return peers.PEERS

    def disagreement(self, peer: str, theirs: Any, ours: Any) -> str | None:
        kept = [
            (anchors[:count], labels[:count]) for anchors, labels, count in zip(ours.indices, ours.labels, ours.counts)
        ]
        boxes = len(_selection(theirs) ^ _selection(kept))
        return f"in {boxes} boxes" if boxes else None


def _selection(images: Any) -> set[tuple[int, ...]]:
    return {(image, *map(int, pair)) for image, kept in enumerate(images) for pair in zip(*kept)}


def _of(name: str, head: Array, options: dict[str, Any], beside_ultralytics: bool = False) -> Postprocess:
    return Postprocess(f"multiclass {name}", *heads.views(head), options, beside_ultralytics)


def _nanodet(output: dict[str, Array]) -> Iterator[Workload]:
    """Its three photographs, repeated to a batch of 32. Nearly all of its scores are above 0.001."""
    head = heads.joined(output["boxes"], output["scores"])[np.arange(32) % 3]
    variants = {"": head, ", batch 1": head[:1], ", classes last": heads.with_classes_last(head)}
    for variant, given in {**variants, ", float16": head.astype(np.float16)}.items():
        yield _of(f"NanoDet predict{variant}", given, PREDICT, beside_ultralytics=True)
        yield _of(f"NanoDet validate{variant}", given, VALIDATE, beside_ultralytics=variant in ("", ", batch 1"))
    yield _of("NanoDet predict, nothing passes", head, PREDICT | {"score_threshold": 1}, beside_ultralytics=True)
    yield _of("NanoDet predict, all anchors pass", head, PREDICT | {"score_threshold": 0})
    yield _of("NanoDet validate, no max_candidates", head, VALIDATE | {"max_candidates": None})
    yield _of("NanoDet validate, agnostic at 0.45", head, VALIDATE | {"class_agnostic": True, "iou_threshold": 0.45})
    equal = head.copy()
    equal[:, 4:] = 0.5
    yield _of("NanoDet validate, equal scores", equal, VALIDATE)
    copies = [head + np.float32(1000 * copy) * (np.arange(84) == 0)[:, None] for copy in range(3)]  # side by side
    yield _of("NanoDet validate, 8400 anchors", np.concatenate(copies, axis=2)[:, :, :8400].copy(), VALIDATE)


def workloads(source: Source) -> Iterator[Workload]:
    if nanodet := source.load("nms_nanodet_coco"):
        yield from _nanodet(nanodet)
    rng = np.random.default_rng(3)
    for name, shape in ("8400 anchors, batch 8", (8, 80, 8400)), ("1203 classes, batch 1", (1, 1203, 8400)):
        head = heads.trained(rng, *shape)
        yield _of(f"{name}, predict", head, PREDICT, beside_ultralytics=True)
        yield _of(f"{name}, validate", head, VALIDATE, beside_ultralytics=True)
    # A two-stage detector's second stage, with mmdetection's settings.
    boxes, scores = heads.views(heads.with_classes_last(heads.trained(rng, 2, 80, 1000)))
    refined = boxes[:, :, None] + rng.normal(0, 2, (2, 1000, 80, 4)).astype(np.float32)
    options = VALIDATE | {"score_threshold": 0.05, "iou_threshold": 0.5, "max_output": 100, "max_candidates": None}
    yield Postprocess("multiclass 1000 x 80 boxes, batch 2", refined, scores, options)
    yield _of("3549 anchors, batch 32, predict", heads.trained(rng, 32, 80, 3549), PREDICT, beside_ultralytics=True)
