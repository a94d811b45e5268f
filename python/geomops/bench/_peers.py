"""Other packages' ways to do each workload, on one thread.

A peer is a function that prepares a workload, untimed, and returns the call to time; or None, if it does not apply.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from importlib import import_module
from typing import Any, Callable

import numpy as np

from geomops._arrays import Array
from geomops.bench._report import progress
from geomops.bench._workloads import BallQuery, Call, Iou, Nms, Workload

PACKAGES = (
    *("numpy", "scipy", "torchvision", "onnxruntime", "openvino", "opencv-python-headless"),
    *("powerboxes", "lsnms", "cython-bbox", "pycocotools", "open3d", "open3d-cpu"),
)
# Above this many boxes, the peers that test all pairs need 8 s to a minute for a call, and are left out.
ALL_PAIRS_LIMIT = 50_000
_missing: set[str] = set()


def configure() -> None:
    """One thread and no telemetry. Must run before any peer is imported."""
    for pool in ("OMP", "MKL", "RAYON", "NUMBA"):
        os.environ[f"{pool}_NUM_THREADS"] = "1"
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # OpenVINO then uses its own stub


def installed(workload: Workload) -> Iterator[tuple[str, Call]]:
    for name, prepare in _PEERS[type(workload)].items():
        try:
            call = prepare(workload)
        except ImportError as error:
            if name not in _missing:
                progress(f"  without {name}: {error}")
            _missing.add(name)
            continue
        if call:
            yield name, call


def disagreement(workload: Workload, peer: str, theirs: Any, ours: Array) -> str | None:
    """How a peer's answer differs from ours, if it does."""
    if isinstance(workload, Iou):
        values = np.asarray(theirs).reshape(ours.shape)
        error = np.abs((1 - values if peer == "powerboxes" else values) - ours).max()
        return None if error < 1e-4 else f"by {error:.2g}"
    if isinstance(workload, BallQuery):
        rows = (np.concatenate(theirs) != ours).any(axis=1).sum()
        return f"in {rows} rows" if rows else None
    boxes = len(_selection(theirs) ^ _selection(ours))
    return f"in {boxes} boxes" if boxes else None


def _selection(result: Any) -> set[tuple[int, int]]:
    """The (class, box) pairs in ONNX's rows, in plain indices, or in a dict of indices by class."""
    if isinstance(result, dict):
        return {(label, int(box)) for label, kept in result.items() for box in kept}
    rows = np.asarray(result)
    return _selection({0: rows}) if rows.ndim == 1 else {(label, box) for _, label, box in rows.tolist()}


def _corner_and_size(boxes: Array) -> Array:
    return np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).astype(np.float64)


def iou_formula(arrays: Any, a: Any, b: Any) -> Any:
    """IoU as people write it in NumPy or torch, which is `arrays`. The corners are on the first axis."""
    overlap = (arrays.minimum(a[2], b[2]) - arrays.maximum(a[0], b[0])).clip(0)
    overlap *= (arrays.minimum(a[3], b[3]) - arrays.maximum(a[1], b[1])).clip(0)
    return overlap / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - overlap)


def _numpy_iou(work: Iou) -> Call:
    if work.aligned:
        return lambda: iou_formula(np, work.boxes.T, work.others.T)
    return lambda: iou_formula(np, work.boxes.T.copy()[:, :, None], work.others.T.copy()[:, None])


def _torch_iou(work: Iou) -> Call:
    torch, ops = import_module("torch"), import_module("torchvision.ops")
    a, b = torch.from_numpy(work.boxes), torch.from_numpy(work.others)
    return lambda: iou_formula(torch, a.T, b.T) if work.aligned else ops.box_iou(a, b)


def _powerboxes_iou(work: Iou) -> Call | None:
    distance = import_module("powerboxes").iou_distance
    return None if work.aligned else lambda: distance(work.boxes, work.others)


def _cython_bbox(work: Iou) -> Call | None:
    overlaps = import_module("cython_bbox").bbox_overlaps
    a, b = (boxes - np.array([0.0, 0, 1, 1]) for boxes in (work.boxes, work.others))  # it adds 1 to each side
    return None if work.aligned else lambda: overlaps(a, b)


def _pycocotools(work: Iou) -> Call | None:
    iou = import_module("pycocotools.mask").iou
    a, b, crowd = _corner_and_size(work.boxes), _corner_and_size(work.others), np.zeros(len(work.others), np.uint8)
    return None if work.aligned else lambda: iou(a, b, crowd)


def _onnx_model(work: Nms) -> tuple[bytes, dict[str, Array]]:
    feed = {"boxes": work.boxes[None], "scores": work.scores[None]}
    classes, count = work.scores.shape
    text = f"""
        <ir_version: 8, opset_import: ["": 11]>
        nms (float[1, {count}, 4] boxes, float[1, {classes}, {count}] scores) => (int64[?, 3] selected)
        <int64[1] limit = {{{work.limit}}}, float[1] iou = {{{work.iou_threshold}}},
         float[1] floor = {{{work.score_threshold}}}>
        {{ selected = NonMaxSuppression(boxes, scores, limit, iou, floor) }}"""
    return import_module("onnx.parser").parse_model(text).SerializeToString(), feed


def _onnxruntime(work: Nms) -> Call | None:
    if work.labels is not None or len(work.boxes) > ALL_PAIRS_LIMIT:
        return None
    runtime = import_module("onnxruntime")
    runtime.disable_telemetry_events()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    model, feed = _onnx_model(work)
    session = runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return lambda: session.run(None, feed)[0]


def _openvino(work: Nms) -> Call | None:
    if work.labels is not None:
        return None
    core = import_module("openvino").Core()
    model, feed = _onnx_model(work)
    options = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
    request = core.compile_model(core.read_model(model), "CPU", options).create_infer_request()
    return lambda: request.infer(feed, share_inputs=True)[0]


def _by_class(work: Nms, boxes: Array, nms: Callable[[Array, Array], Any], all_pairs: bool) -> Call | None:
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


def _torchvision_nms(work: Nms) -> Call | None:
    tensor, ops = import_module("torch").from_numpy, import_module("torchvision.ops")
    if work.labels is not None:
        tensors = tensor(work.boxes), tensor(work.scores[0]), tensor(work.labels)
        return lambda: ops.batched_nms(*tensors, work.iou_threshold)[: work.limit]
    return _by_class(work, work.boxes, lambda b, s: ops.nms(tensor(b), tensor(s), work.iou_threshold).numpy(), True)


def _lsnms(work: Nms) -> Call | None:
    nms = import_module("lsnms").nms
    positive = work.boxes - np.minimum(work.boxes.min(), np.float32(0))  # it refuses negative coordinates
    return _by_class(work, positive, lambda b, s: nms(b, s, work.iou_threshold, 0.0), False)


def _powerboxes_nms(work: Nms, rtree: bool = False) -> Call | None:
    nms = getattr(import_module("powerboxes"), "rtree_nms" if rtree else "nms")
    return _by_class(work, work.boxes, lambda b, s: nms(b, s.astype(np.float64), work.iou_threshold, 0.0), not rtree)


def _opencv(work: Nms) -> Call | None:
    nms = import_module("cv2").dnn.NMSBoxes
    return _by_class(work, _corner_and_size(work.boxes), lambda b, s: nms(b, s, 0.0, work.iou_threshold), True)


def _scipy(work: BallQuery) -> Call:
    make_tree, samples = import_module("scipy.spatial").cKDTree, work.samples

    def query(points: Array, centers: Array) -> Array:
        tree = make_tree(points, balanced_tree=False, compact_nodes=False)
        balls = tree.query_ball_point(centers, work.radius, return_sorted=True)
        return np.array([ball[:samples] + ball[:1] * (samples - len(ball)) for ball in balls], np.int32)

    return lambda: list(map(query, work.points, work.centers))


def _open3d(work: BallQuery) -> Call:
    open3d = import_module("open3d")
    open3d.utility.set_max_threads(1)
    tensor, column = open3d.core.Tensor.from_numpy, np.arange(work.samples)

    def query(points: Array, centers: Array) -> Array:
        search = open3d.core.nns.NearestNeighborSearch(tensor(points))
        search.fixed_radius_index(work.radius)
        found, _, starts = (part.numpy() for part in search.fixed_radius_search(tensor(centers), work.radius, False))
        sizes = np.diff(starts)
        ordered = np.sort(np.repeat(np.arange(len(centers)) << 32, sizes) | found).astype(np.int32)
        return np.asarray(ordered[starts[:-1, None] + np.where(column < sizes[:, None], column, 0)])

    return lambda: list(map(query, work.points, work.centers))


_PEERS: dict[type, dict[str, Callable[[Any], Call | None]]] = {
    Iou: {
        "NumPy": _numpy_iou,
        "torchvision": _torch_iou,
        "powerboxes": _powerboxes_iou,
        "cython-bbox": _cython_bbox,
        "pycocotools": _pycocotools,
    },
    Nms: {
        "onnxruntime": _onnxruntime,
        "OpenVINO": _openvino,
        "torchvision": _torchvision_nms,
        "lsnms": _lsnms,
        "powerboxes": _powerboxes_nms,
        "powerboxes R-tree": lambda work: _powerboxes_nms(work, rtree=True),
        "OpenCV": _opencv,
    },
    BallQuery: {"SciPy": _scipy, "Open3D": _open3d},
}
