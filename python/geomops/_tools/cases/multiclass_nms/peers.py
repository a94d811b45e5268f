"""Other packages' post-processing, on one thread. Each call gives the anchors and the classes kept in every image."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from geomops._runtime.arrays import Array
from geomops._tools.bench.workload import Call, Peer, Workload

MOST_SECONDS = 1e6  # for an image: ultralytics drops the rest of a batch that takes longer


@dataclass(frozen=True)
class Problem(Workload):
    boxes: Array
    scores: Array
    options: dict[str, Any]
    beside_ultralytics: bool = False
    """It can take a second for an image, so only some rows have it."""


def _ultralytics(work: Problem) -> Call | None:
    if not work.beside_ultralytics:
        return None
    import_module("torchvision")  # whose NMS it then uses
    function = import_module("ultralytics.utils.nms").non_max_suppression
    head = import_module("torch").from_numpy(np.concatenate([work.boxes.swapaxes(1, 2), work.scores], axis=1))
    options = work.options
    arguments = options["score_threshold"], options["iou_threshold"], None, False, options["multi_label"]

    def call() -> list[tuple[Any, Any]]:
        rows, anchors = function(head, *arguments, max_time_img=MOST_SECONDS, return_idxs=True)
        return [(anchor.view(-1), row[:, 5]) for anchor, row in zip(anchors, rows)]

    return call


def _torchvision(work: Problem) -> Call | None:
    """The steps that torchvision's own detectors take for each image."""
    torch, ops, options = import_module("torch"), import_module("torchvision.ops"), work.options
    if options["max_candidates"] is None and work.boxes.ndim == 3:
        return None  # seconds for each image

    real = torch.float64 if work.boxes.dtype == np.float64 else torch.float32

    def detect(boxes: Any, scores: Any) -> tuple[Any, Any]:
        if options["multi_label"]:
            anchors, labels = torch.nonzero(scores.t() > options["score_threshold"], as_tuple=True)
        else:
            (anchors,) = torch.nonzero(scores.amax(0) > options["score_threshold"], as_tuple=True)
            labels = scores[:, anchors].argmax(0)
        values, best = scores[labels, anchors].to(real).topk(min(len(anchors), options["max_candidates"] or 2**62))
        anchors, labels = anchors[best], labels[best]
        corners = (boxes[anchors] if boxes.ndim == 2 else boxes[anchors, labels]).to(real)
        corners = ops.box_convert(corners, "cxcywh", "xyxy")
        if options["class_agnostic"]:
            kept = ops.nms(corners, values, options["iou_threshold"])
        else:
            kept = ops.batched_nms(corners, values, labels, options["iou_threshold"])
        return anchors[kept[: options["max_output"]]], labels[kept[: options["max_output"]]]

    tensors = torch.from_numpy(work.boxes), torch.from_numpy(work.scores)
    return lambda: list(map(detect, *tensors))


PEERS: dict[str, Peer] = {"ultralytics": _ultralytics, "torchvision": _torchvision}
