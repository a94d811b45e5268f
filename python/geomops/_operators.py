"""The four public operators: convert, check, and call a back end."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from geomops import _arrays, _backends, _checks
from geomops._arrays import Array, type_name


def iou(
    bboxes: Any,
    gtboxes: Any,
    mode: str = "iou",
    eps: float = 0.0,
    aligned: bool = False,
    *,
    out: Any = None,
    backend: str | None = None,
) -> Any:
    """The overlap of two sets of boxes, as CANN's aclnnIou.

    Args:
        bboxes: (m, 4), rows [x0, y0, x1, y1].
        gtboxes: (n, 4), of the same type.
        mode: "iou" divides the intersection by the union, "iof" by the area of the box from `gtboxes`.
        eps: added to the sides of both boxes and of their intersection; 1 counts inclusive pixels.
        aligned: pair row i with row i only.
        out: where to write the result; it may be a view.
        backend: "npu", "sim", "cpu" or "numpy". By default GEOMOPS_BACKEND decides, or else where the data lies.

    Returns:
        (m, n), or (m, 1) when aligned, in the boxes' type. 0/0 and pairs with a NaN coordinate give NaN.
    """
    if _any_tensor(bboxes, gtboxes, out):
        return _torch().iou(bboxes, gtboxes, mode, eps, aligned, out, backend)
    bboxes = _arrays.coordinates("bboxes", bboxes, (0, 4))
    gtboxes = _arrays.coordinates("gtboxes", gtboxes, (0, 4))
    _checks.same_type("bboxes", type_name(bboxes.dtype), "gtboxes", type_name(gtboxes.dtype))
    shape, eps, aligned = _checks.iou(bboxes.shape, gtboxes.shape, mode, eps, aligned)
    chosen = _backends.choose(backend)
    in_place = out is not None and _accepts_result(out, shape, bboxes, gtboxes)
    result = out if in_place else np.empty(shape, bboxes.dtype)
    chosen.iou(bboxes, gtboxes, mode, eps, aligned, result)
    if out is None or in_place:
        return result
    out[...] = result
    return out


def stack_ball_query(
    xyz: Any,
    center_xyz: Any,
    xyz_batch_cnt: Any,
    center_xyz_batch_cnt: Any,
    max_radius: float,
    sample_num: int,
    *,
    backend: str | None = None,
) -> Any:
    """For each centre, the first points of its batch that lie within a radius, as CANN's aclnnStackBallQuery.

    Args:
        xyz: (3, N), the points of all batches, one batch after another. For points in rows pass `xyz.T`.
        center_xyz: (M, 3), the centres of all batches, of the same type.
        xyz_batch_cnt: (B,), int32 or int64, the number of points in each batch.
        center_xyz_batch_cnt: (B,), of the same type, the number of centres in each batch.
        max_radius: a point at exactly this distance is outside.
        sample_num: K, the number of points to find.
        backend: as for `iou`.

    Returns:
        (M, K) int32: the K lowest indices, counted from the start of the batch. A short row is filled with its
        first index; an empty ball is [-1, 0, 0, ...].
    """
    if _any_tensor(xyz, center_xyz, xyz_batch_cnt, center_xyz_batch_cnt):
        return _torch().stack_ball_query(
            xyz, center_xyz, xyz_batch_cnt, center_xyz_batch_cnt, max_radius, sample_num, backend
        )
    points = _arrays.coordinates("xyz", xyz, (3, 0))
    centers = _arrays.coordinates("center_xyz", center_xyz, (0, 3))
    _checks.same_type("xyz", type_name(points.dtype), "center_xyz", type_name(centers.dtype))
    point_counts, center_counts = _arrays.counts(xyz_batch_cnt, center_xyz_batch_cnt)
    radius, samples = _checks.stack_ball_query(
        points.shape, centers.shape, point_counts.shape, center_counts.shape, max_radius, sample_num
    )
    _checks.counts("xyz_batch_cnt", point_counts.tolist(), points.shape[1])
    _checks.counts("center_xyz_batch_cnt", center_counts.tolist(), len(centers))
    return _backends.choose(backend).stack_ball_query(points, centers, point_counts, center_counts, radius, samples)


def non_max_suppression(
    boxes: Any,
    scores: Any,
    max_output_boxes_per_class: int = 0,
    iou_threshold: float = 0.0,
    score_threshold: float | None = None,
    center_point_box: int = 0,
    *,
    backend: str | None = None,
) -> Any:
    """ONNX's NonMaxSuppression, with onnxruntime's results index for index.

    Args:
        boxes: (B, N, 4), the two ends of either diagonal, or [x, y, width, height] with `center_point_box`.
        scores: (B, C, N). Ties go to the lower index; a NaN score is never selected.
        max_output_boxes_per_class: as in ONNX, the default of 0 selects nothing. Any larger value is allowed.
        iou_threshold: a box is dropped if its IoU with a selected box of its batch and class is above this.
        score_threshold: only scores above this take part.
        center_point_box: 0 or 1.
        backend: as for `iou`.

    Returns:
        (S, 3) int64, rows [batch, class, box], by batch, then class, then falling score.
    """
    if _any_tensor(boxes, scores):
        return _torch().non_max_suppression(
            boxes, scores, max_output_boxes_per_class, iou_threshold, score_threshold, center_point_box, backend
        )
    boxes = _arrays.coordinates("boxes", boxes, (0, 0, 4))
    scores = _arrays.scores(scores)
    options = _checks.non_max_suppression(
        boxes.shape, scores.shape, max_output_boxes_per_class, iou_threshold, score_threshold, center_point_box
    )
    return _backends.choose(backend).non_max_suppression(boxes, scores, *options)


def nms(
    boxes: Any,
    scores: Any,
    iou_threshold: float,
    *,
    labels: Any = None,
    max_output: int | None = None,
    backend: str | None = None,
) -> Any:
    """torchvision's `nms`, or with labels its `batched_nms`.

    Args:
        boxes: (N, 4), rows [x0, y0, x1, y1].
        scores: (N,). Ties go to the lower index; a NaN score is never selected.
        iou_threshold: a box is dropped if its IoU with a kept box is above this.
        labels: (N,) integers. Boxes of different labels never suppress each other.
        max_output: stop after this many boxes.
        backend: as for `iou`.

    Returns:
        (S,) int64, the indices of the kept boxes by falling score.
    """
    if _any_tensor(boxes, scores, labels):
        return _torch().nms(boxes, scores, iou_threshold, labels, max_output, backend)
    boxes = _arrays.coordinates("boxes", boxes, (0, 4))
    scores = _arrays.scores(scores)
    label_shape = None
    if labels is not None:
        labels = _arrays.labels(labels)
        label_shape = labels.shape
    iou_threshold, limit = _checks.nms(boxes.shape, scores.shape, label_shape, iou_threshold, max_output)
    return _backends.choose(backend).nms(boxes, scores, labels, iou_threshold, limit)


def _accepts_result(out: Any, shape: tuple[int, int], bboxes: Array, gtboxes: Array) -> bool:
    """Checks `out`, and says whether a back end can write straight into it."""
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, got {type(out).__name__}")
    _checks.output(out.shape, type_name(out.dtype), shape, type_name(bboxes.dtype))
    if not out.flags.writeable:
        raise ValueError("out must be writable, got a read-only array")
    if not out.flags.c_contiguous:
        _checks.disjoint(out.shape, out.strides)
    return _arrays.is_addressable(out) and not (np.may_share_memory(out, bboxes) or np.may_share_memory(out, gtboxes))


def _any_tensor(*values: Any) -> bool:
    torch = sys.modules.get("torch")
    if torch is not None:
        for value in values:
            if type(value) is not np.ndarray and value is not None and isinstance(value, torch.Tensor):
                return True
    return False


def _torch() -> Any:
    from geomops.torch import _frontend

    return _frontend
