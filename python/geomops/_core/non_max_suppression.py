"""ONNX's NonMaxSuppression: every box has a score for every class."""

from __future__ import annotations

from typing import Any

import numpy as np

from geomops._core import _boxes, _greedy
from geomops._runtime import checks
from geomops._runtime.aclnn import Entry, OptionalFloat
from geomops._runtime.arrays import Array
from geomops._runtime.place import Place

MAX_CLASSES = 2**24  # over all batches
HOST_ROWS = 2**21  # on the host, room for more rows than this is not reserved: the call is made in halves


def run(
    place: Place,
    boxes: Any,
    scores: Any,
    max_output: Any,
    iou_threshold: Any,
    score_threshold: Any,
    center_point_box: Any,
    padded: Any = False,
) -> Any:
    boxes, scores = place.array("boxes", boxes, (0, 0, 4)), place.array("scores", scores)
    if boxes.shape[2:] != (4,):
        raise checks.misshaped("boxes", "(B, N, 4)", boxes.shape)
    batches, size, _ = boxes.shape
    if scores.ndim != 3 or scores.shape[::2] != (batches, size):
        raise checks.misshaped("scores", f"({batches}, C, {size}) to match boxes", scores.shape)
    lists = batches * scores.shape[1]
    limit = min(max(checks.integer("max_output_boxes_per_class", max_output), 0), size)
    score_threshold = checks.optional_real("score_threshold", score_threshold)
    if (lists + 1) * (size + 1) > MAX_CLASSES:  # the lowest of these limits
        checks.at_most("the number of boxes", size, _greedy.MAX_BOXES)
        checks.at_most("batches x classes of scores", lists, MAX_CLASSES)
        checks.at_most("batches x classes x max_output_boxes_per_class", lists * limit, checks.MAX_INDEX)
    iou_threshold = _greedy.checked_threshold(iou_threshold)
    center_size, padded = checks.flag("center_point_box", center_point_box), checks.flag("padded", padded)

    def spoils(doubles: Array) -> bool:
        images = (_corners(image, center_size) for image in doubles)
        return any(_boxes.spoiled(_boxes.over_union, corners, corners) for corners in images)

    (boxes,) = place.coordinates(spoils, boxes=boxes)
    scores, score_threshold = place.scores(scores, score_threshold)
    return _select(place, boxes, scores, (limit, iou_threshold, score_threshold, center_size), padded)


def _select(place: Place, boxes: Any, scores: Any, scalars: tuple[Any, ...], padded: bool) -> Any:
    batches, classes, _ = scores.shape
    rows = batches * classes * scalars[0]
    if rows <= HOST_ROWS or padded or not place.on_host or batches * classes == 1:
        return place.select(ENTRY, (boxes, scores), scalars, (rows, 3), padded)
    axis = 0 if batches > 1 else 1
    middle = [scores.shape[axis] // 2]
    halves = zip(np.split(boxes, middle) if axis == 0 else (boxes, boxes), np.split(scores, middle, axis))
    first, second = (_select(place, *half, scalars, padded) for half in halves)
    second[:, axis] += middle
    return np.concatenate([first, second])


def statement(
    boxes: Array, scores: Array, limit: int, iou_threshold: float, score_threshold: float | None, center_size: bool
) -> Array:
    selected = [np.empty((0, 3), np.int64)]
    for batch in range(len(boxes)):
        corners = _corners(boxes[batch], center_size)
        for label, class_scores in enumerate(scores[batch]):
            order = _greedy.ranking(class_scores, score_threshold)
            keep = _greedy.suppress(corners, order, corners.dtype.type(iou_threshold), limit)
            selected.append(np.column_stack(np.broadcast_arrays(batch, label, keep)))
    return np.concatenate(selected)


def _corners(boxes: Array, center_size: bool) -> Array:
    planes = _boxes.planes(boxes)
    if center_size:
        return _boxes.around_centers(planes)
    first, second = planes[:2], planes[2:]
    return np.concatenate([np.minimum(first, second), np.maximum(first, second)])


ENTRY = Entry(
    "aclnnGeomNonMaxSuppression",
    inputs=(3, 3),
    scalars=(int, float, OptionalFloat, int, bool),
    outputs=(2, 1),
    statement=statement,
)
