"""Where expected selections come from: onnxruntime, and a naive loop that shares no code with the package."""

import functools
import os

import numpy as np

from iou.reference import iou
from support.common import remembered

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@remembered
def non_max_suppression(boxes, scores, limit, iou_threshold, score_threshold=None, center_point_box=0):
    feed = {
        "boxes": boxes.astype(np.float32),
        "scores": scores.astype(np.float32),
        "limit": np.array([limit], np.int64),
        "iou_threshold": np.array([iou_threshold], np.float32),
    }
    if score_threshold is not None:
        feed["score_threshold"] = np.array([score_threshold], np.float32)
    return _session(tuple(feed), center_point_box).run(None, feed)[0]


@remembered
def nms(boxes, scores, iou_threshold, labels=None, max_output=None):
    """Keeps the best box and drops those of its label that it overlaps, with a double threshold as torchvision does."""
    boxes, scores = boxes.astype(np.float32), scores.astype(np.float32).tolist()
    labels = np.zeros(len(scores)) if labels is None else labels
    waiting = np.int64(sorted((i for i, score in enumerate(scores) if score == score), key=lambda i: -scores[i]))
    keep = []
    while len(waiting) and len(keep) != max_output:
        best, waiting = waiting[0], waiting[1:]
        keep.append(best)
        rivals = np.flatnonzero(labels[waiting] == labels[best])
        overlaps = iou(boxes[best, None], boxes[waiting[rivals]])[0].astype(np.float64)
        waiting = np.delete(waiting, rivals[overlaps > iou_threshold])
    return np.array(keep, np.int64)


@functools.cache
def _session(inputs, center_point_box):
    import onnxruntime
    from onnx import TensorProto, helper

    def value(name):
        integer = name in ("limit", "selected")
        return helper.make_tensor_value_info(name, TensorProto.INT64 if integer else TensorProto.FLOAT, None)

    node = helper.make_node("NonMaxSuppression", inputs, ["selected"], center_point_box=center_point_box)
    graph = helper.make_graph([node], "nms", [value(name) for name in inputs], [value("selected")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 11)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
