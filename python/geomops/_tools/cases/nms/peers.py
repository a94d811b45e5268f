"""Other packages' NMS, on one thread."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any, Callable

import numpy as np

from geomops._runtime.arrays import Array
from geomops._tools.bench.workload import Call, Peer, Workload
from geomops._tools.scenes import (
    corner_and_size,
)

# Above this many boxes, the peers that test all pairs need 8 s to a minute for a call, and are left out.
ALL_PAIRS_LIMIT = 50_000


@dataclass(frozen=True)
class Problem(Workload):
    boxes: Array  # (N, 4)
    scores: Array  # (C, N)
    iou_threshold: float
    score_threshold: float = 0.0
    max_output: int | None = None
    labels: Array | None = None

    @property
    def limit(self) -> int:
        return self.max_output or len(self.boxes)


def _fits_onnx(work: Problem) -> bool:
    return work.labels is None and work.boxes.dtype == np.float32


def _onnx_model(work: Problem) -> tuple[bytes, dict[str, Array]]:
    feed = {"boxes": work.boxes[None], "scores": work.scores[None]}
    classes, count = work.scores.shape
    text = f"""
        <ir_version: 8, opset_import: ["": 11]>
        nms (float[1, {count}, 4] boxes, float[1, {classes}, {count}] scores) => (int64[?, 3] selected)
        <int64[1] limit = {{{work.limit}}}, float[1] iou = {{{work.iou_threshold}}},
         float[1] floor = {{{work.score_threshold}}}>
        {{ selected = NonMaxSuppression(boxes, scores, limit, iou, floor) }}"""
    return import_module("onnx.parser").parse_model(text).SerializeToString(), feed


def _onnxruntime(work: Problem) -> Call | None:
    if not _fits_onnx(work) or len(work.boxes) > ALL_PAIRS_LIMIT:
        return None
    runtime = import_module("onnxruntime")
    runtime.disable_telemetry_events()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    model, feed = _onnx_model(work)
    session = runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return lambda: session.run(None, feed)[0]


def _openvino(work: Problem) -> Call | None:
    if not _fits_onnx(work):
        return None
    core = import_module("openvino").Core()
    model, feed = _onnx_model(work)
    options = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
    request = core.compile_model(core.read_model(model), "CPU", options).create_infer_request()
    return lambda: request.infer(feed, share_inputs=True)[0]


def _by_class(work: Problem, boxes: Array, nms: Callable[[Array, Array], Any], all_pairs: bool) -> Call | None:
    """For peers that know one class and no score threshold. The filtering is timed too."""
    if work.labels is not None or (all_pairs and len(boxes) > ALL_PAIRS_LIMIT):
        return None
    limit = work.limit
    if len(work.scores) == 1 and work.score_threshold == 0:
        return lambda: nms(boxes, work.scores[0])[:limit]

    def call() -> dict[int, Array]:
        kept, passed = {}, work.scores > work.score_threshold
        for label in np.flatnonzero(passed.any(axis=1)).tolist():
            chosen = np.flatnonzero(passed[label])
            kept[label] = chosen[nms(boxes.take(chosen, axis=0), work.scores[label].take(chosen))[:limit]]
        return kept

    return call


def _torchvision_nms(work: Problem) -> Call | None:
    tensor, ops = import_module("torch").from_numpy, import_module("torchvision.ops")
    if work.labels is not None:
        tensors = tensor(work.boxes), tensor(work.scores[0]), tensor(work.labels)
        return lambda: ops.batched_nms(*tensors, work.iou_threshold)[: work.limit]
    return _by_class(work, work.boxes, lambda b, s: ops.nms(tensor(b), tensor(s), work.iou_threshold).numpy(), True)


def _lsnms(work: Problem) -> Call | None:
    nms = import_module("lsnms").nms
    positive = work.boxes - np.minimum(work.boxes.min(), np.float32(0))  # it refuses negative coordinates
    return _by_class(work, positive, lambda b, s: nms(b, s, work.iou_threshold, 0.0), False)


def _powerboxes_nms(work: Problem, rtree: bool = False) -> Call | None:
    nms = getattr(import_module("powerboxes"), "rtree_nms" if rtree else "nms")
    return _by_class(work, work.boxes, lambda b, s: nms(b, s.astype(np.float64), work.iou_threshold, 0.0), not rtree)


def _opencv(work: Problem) -> Call | None:
    nms = import_module("cv2").dnn.NMSBoxes
    return _by_class(work, corner_and_size(work.boxes), lambda b, s: nms(b, s, 0.0, work.iou_threshold), True)


PEERS: dict[str, Peer] = {
    "onnxruntime": _onnxruntime,
    "OpenVINO": _openvino,
    "torchvision": _torchvision_nms,
    "lsnms": _lsnms,
    "powerboxes": _powerboxes_nms,
    "powerboxes R-tree": partial(_powerboxes_nms, rtree=True),
    "OpenCV": _opencv,
}
