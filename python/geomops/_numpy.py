"""The `numpy` back end, and the plain statement of each operator: float32 arithmetic, one rounding per step."""

from __future__ import annotations

import numpy as np

from geomops._arrays import Array

BLOCK_PAIRS = 1 << 15  # pairs worked on at a time, which bounds the temporaries and keeps them in cache


@np.errstate(all="ignore")
def iou(bboxes: Array, gtboxes: Array, mode: str, eps: float, aligned: bool, out: Array) -> None:
    margin = np.float32(abs(eps))  # -0 counts as 0
    boxes, truths = _planes(bboxes), _planes(gtboxes)
    width = max(min(out.shape[1], BLOCK_PAIRS), 1)
    for rows in _blocks(out.shape[0], BLOCK_PAIRS // width):
        for columns in _blocks(out.shape[1], width):
            a = boxes[:, rows, None]
            g = truths[:, rows, None] if aligned else truths[:, None, columns]
            shared = _intersection(a, g, margin)
            whole = _area(g, margin) if mode == "iof" else (_area(a, margin) + _area(g, margin)) - shared
            out[rows, columns] = shared / whole


@np.errstate(all="ignore")
def stack_ball_query(
    points: Array, centers: Array, point_counts: Array, center_counts: Array, radius: float, samples: int
) -> Array:
    radius_squared = np.float32(radius) * np.float32(radius)
    indices = np.zeros((len(centers), samples), np.int32)
    clouds = np.split(np.ascontiguousarray(points, np.float32), np.cumsum(point_counts)[:-1], axis=1)
    batches = np.repeat(np.arange(len(center_counts)), center_counts)
    for row, (x, y, z), batch in zip(indices, centers.astype(np.float32), batches):
        cloud = clouds[batch]
        dx, dy, dz = x - cloud[0], y - cloud[1], z - cloud[2]
        inside = np.flatnonzero((dx * dx + dy * dy) + dz * dz < radius_squared)[:samples]
        if len(inside):
            row[: len(inside)] = inside
            row[len(inside) :] = inside[0]
        else:
            row[0] = -1
    return indices


@np.errstate(all="ignore")
def non_max_suppression(
    boxes: Array, scores: Array, limit: int, iou_threshold: float, score_threshold: float | None, center_size: bool
) -> Array:
    selected = [np.empty((0, 3), np.int64)]
    for batch in range(len(boxes)):
        first, second = np.split(_planes(boxes[batch]), 2)
        if center_size:
            half = second / np.float32(2)
            corners = np.concatenate([first - half, first + half])
        else:
            corners = np.concatenate([np.minimum(first, second), np.maximum(first, second)])
        for label, class_scores in enumerate(scores[batch]):
            order = _ranking(class_scores, score_threshold)
            keep = _suppress(corners, order, np.float32(iou_threshold), limit)
            selected.append(np.column_stack(np.broadcast_arrays(batch, label, keep)))
    return np.concatenate(selected)


@np.errstate(all="ignore")
def nms(boxes: Array, scores: Array, labels: Array | None, iou_threshold: float, limit: int) -> Array:
    # torchvision compares with a double; the float32 at or below it makes the same decisions.
    threshold = np.float32(iou_threshold)
    if float(threshold) > iou_threshold:
        threshold = np.nextafter(threshold, np.float32(0))
    corners, order = _planes(boxes), _ranking(scores, None)
    if labels is None:
        return _suppress(corners, order, threshold, limit)
    by_label = order[np.argsort(labels[order], kind="stable")]
    kept = np.zeros(len(scores), bool)
    for group in np.split(by_label, np.flatnonzero(np.diff(labels[by_label])) + 1):
        kept[_suppress(corners, group, threshold, limit)] = True
    return order[np.flatnonzero(kept[order])[:limit]]


def _ranking(scores: Array, threshold: float | None) -> Array:
    """The candidates by falling score, ties to the lower index."""
    scores = scores.astype(np.float32)
    candidates = np.flatnonzero(~np.isnan(scores) if threshold is None else scores > np.float32(threshold))
    return candidates[np.argsort(-scores[candidates], kind="stable")]


def _suppress(corners: Array, order: Array, threshold: np.float32, limit: int) -> Array:
    """Keeps the best candidate, drops those that overlap it, and repeats."""
    zero = np.float32(0)
    keep: list[int] = []
    corners = corners.take(order, axis=1)
    while len(order) and len(keep) < limit:
        keep.append(order[0])
        shared, areas = _intersection(corners[:, 0], corners, zero), _area(corners, zero)
        dropped = shared / ((areas[0] + areas) - shared) > threshold
        rest = np.flatnonzero(~dropped[1:]) + 1
        order, corners = order[rest], corners.take(rest, axis=1)
    return np.array(keep, np.int64)


def _planes(boxes: Array) -> Array:
    """(n, 4) of any float type as the float32 rows x0, y0, x1, y1."""
    return np.ascontiguousarray(boxes.T, np.float32)


def _area(box: Array, eps: np.float32) -> Array:
    area: Array = ((box[2] - box[0]) + eps) * ((box[3] - box[1]) + eps)
    return area


def _intersection(a: Array, b: Array, eps: np.float32) -> Array:
    width = (np.minimum(a[2], b[2]) + eps) - np.maximum(a[0], b[0])
    height = (np.minimum(a[3], b[3]) + eps) - np.maximum(a[1], b[1])
    area: Array = np.maximum(width, 0) * np.maximum(height, 0)
    return area


def _blocks(size: int, step: int) -> list[slice]:
    return [slice(start, start + step) for start in range(0, size, step)]
