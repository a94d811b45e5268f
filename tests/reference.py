"""Where expected values come from: onnxruntime, and naive statements that share no code with the package."""

import functools
import os

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def iou(bboxes, gtboxes, mode="iou", eps=0.0, aligned=False):
    eps = np.float32(eps)
    with np.errstate(all="ignore"):
        ax0, ay0, ax1, ay1 = bboxes.astype(np.float32).T[:, :, None]
        gx0, gy0, gx1, gy1 = np.expand_dims(gtboxes.astype(np.float32).T, 2 if aligned else 1)
        area = ((ax1 - ax0) + eps) * ((ay1 - ay0) + eps)
        gt_area = ((gx1 - gx0) + eps) * ((gy1 - gy0) + eps)
        w = np.maximum((np.minimum(ax1, gx1) + eps) - np.maximum(ax0, gx0), np.float32(0))
        h = np.maximum((np.minimum(ay1, gy1) + eps) - np.maximum(ay0, gy0), np.float32(0))
        return (w * h / (gt_area if mode == "iof" else (area + gt_area) - w * h)).astype(bboxes.dtype)


def stack_ball_query(xyz, centers, point_counts, center_counts, radius, samples):
    rows = []
    xyz, centers = xyz.astype(np.float32, order="C"), centers.astype(np.float32)
    with np.errstate(all="ignore"):
        for point_count, center_count in zip(point_counts, center_counts):
            for center in centers[:center_count]:
                x2, y2, z2 = np.square(center[:, None] - xyz[:, :point_count])
                hits = np.nonzero((x2 + y2) + z2 < np.square(np.float32(radius)))[0][:samples].tolist()
                rows.append(hits + hits[:1] * (samples - len(hits)) if hits else [-1] + [0] * (samples - 1))
            xyz, centers = xyz[:, point_count:], centers[center_count:]
    return np.array(rows, np.int32).reshape(-1, samples)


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


def nms(boxes, scores, iou_threshold, labels=None, max_output=None):
    """Tests each candidate against the kept boxes of its label, with a double threshold as torchvision does."""
    boxes, scores = boxes.astype(np.float32), scores.astype(np.float32).tolist()
    labels = [0] * len(scores) if labels is None else labels.tolist()
    keep, rivals = [], {}
    for index in sorted((i for i, score in enumerate(scores) if score == score), key=lambda i: -scores[i]):
        if len(keep) == max_output:
            break
        kept = rivals.get(labels[index], boxes[:0])
        if not (iou(boxes[index, None], kept).astype(np.float64) > iou_threshold).any():
            keep.append(index)
            rivals[labels[index]] = np.vstack([kept, boxes[index]])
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
