"""A detector's whole post-processing: from its raw output to the detections of each image."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from geomops._core import _boxes, _greedy
from geomops._runtime import checks
from geomops._runtime.aclnn import Entry, OptionalIntegers
from geomops._runtime.arrays import Array
from geomops._runtime.place import Place

MAX_IMAGES = 2**24
MAX_ANCHORS = 2**24
MAX_CLASSES = 2**20
MAX_SCORES = 2**30  # of one image


class _Outputs(NamedTuple):
    boxes: Any
    scores: Any
    labels: Any
    indices: Any
    counts: Any


def run(
    place: Place,
    boxes: Any,
    scores: Any,
    score_threshold: Any,
    iou_threshold: Any,
    max_output: Any,
    multi_label: Any,
    class_agnostic: Any,
    classes: Any,
    max_candidates: Any,
    center_point_box: Any,
) -> tuple[Any, ...]:
    boxes, scores = place.array("boxes", boxes, (0, 0, 4)), place.array("scores", scores, (0, 0, 0))
    batches, class_count, _ = _checked_shape(boxes.shape, scores.shape)
    threshold = checks.real("score_threshold", score_threshold)
    if math.isnan(threshold):
        raise ValueError("score_threshold must not be NaN")
    rows = _count("max_output", max_output)
    checks.at_most("images x max_output", max(batches, 1) * rows, checks.MAX_INDEX)
    center_size = checks.flag("center_point_box", center_point_box)
    options = (
        _greedy.checked_threshold(iou_threshold),
        checks.flag("multi_label", multi_label),
        checks.flag("class_agnostic", class_agnostic),
        None if classes is None else _checked_classes(classes, class_count),
        MAX_SCORES if max_candidates is None else min(_count("max_candidates", max_candidates), MAX_SCORES),
        center_size,
    )

    def spoils(doubles: Array) -> bool:
        images = (_corners(image.reshape(-1, 4), center_size) for image in doubles)
        return any(_boxes.spoiled(_boxes.over_union, corners, corners) for corners in images)

    (coordinates,) = place.coordinates(spoils, boxes=boxes)
    keys, key_threshold = place.scores(scores, threshold)
    shapes = (batches, rows, 4), (batches, rows), (batches, rows), (batches, rows), (batches,)
    real = "float64" if place.type_name(coordinates) == "float64" else "float32"
    found = _Outputs(*map(place.empty, shapes, (real, "float32", "int64", "int64", "int64")))
    inputs = coordinates if boxes.ndim == 4 else coordinates[:, :, None], keys
    place.call(ENTRY, inputs, (key_threshold, *options), found)
    if place.type_name(scores) not in checks.FLOAT_TYPES:  # the keys may be ranks
        _take(found.scores, found, scores.swapaxes(1, 2))
    if real == "float32" and place.type_name(boxes) not in checks.FLOAT_TYPES:  # a device rounded them
        found = found._replace(boxes=place.empty(shapes[0], "float64"))
        _take(found.boxes, found, boxes if boxes.ndim == 4 else boxes[:, :, None])
        if center_size:
            center, half = found.boxes[..., :2], found.boxes[..., 2:] / 2
            found.boxes[..., :2], found.boxes[..., 2:] = center - half, center + half
    return tuple(found)


@np.errstate(over="ignore")
def _take(out: Any, found: _Outputs, table: Any) -> None:
    """Fills a result from the caller's own values, which lie by image, anchor and class, or by the first two alone."""
    if 0 not in table.shape:
        images = np.arange(len(table))[:, None]
        out[...] = table[images, found.indices, found.labels % table.shape[2]] + 0
    out[found.labels < 0] = 0


def _checked_shape(boxes: checks.Shape, scores: checks.Shape) -> checks.Shape:
    if len(boxes) not in (3, 4) or boxes[-1] != 4:
        raise checks.misshaped("boxes", "(B, N, 4) or (B, N, C, 4)", boxes)
    if len(scores) != 3 or tuple(scores[::2]) != tuple(boxes[:2]):
        raise checks.misshaped("scores", f"({boxes[0]}, C, {boxes[1]}) to match boxes", scores)
    batches, classes, anchors = scores
    if len(boxes) == 4 and boxes[2] not in (1, classes):
        raise checks.misshaped("boxes", f"({batches}, {anchors}, {classes}, 4) for a box per class", boxes)
    checks.at_most("the number of images in scores", batches, MAX_IMAGES)
    checks.at_most("the number of anchors in scores", anchors, MAX_ANCHORS)
    checks.at_most("the number of classes in scores", classes, MAX_CLASSES)
    checks.at_most("the number of scores of an image", anchors * classes, MAX_SCORES)
    return scores


def _count(name: str, value: Any) -> int:
    count = checks.integer(name, value)
    if count < 0:
        raise ValueError(f"{name} must be at least 0, got {count}")
    return count


def _checked_classes(classes: Any, class_count: int) -> Array:
    numbers = checks.integers("classes", classes)
    for number in numbers:
        if not 0 <= number < class_count:
            raise ValueError(f"classes must be at least 0 and below the {class_count} of scores, got {number}")
    return np.array(numbers, np.int64)


def statement(
    boxes: Array,
    scores: Array,
    score_threshold: float,
    iou_threshold: float,
    multi_label: bool,
    class_agnostic: bool,
    classes: Array | None,
    max_candidates: int,
    center_size: bool,
    *outputs: Array,
) -> None:
    found = _Outputs(*outputs)
    for output, padding in zip(found, (0, 0, -1, -1, 0)):
        output[...] = padding
    for image in range(len(scores) if scores.size else 0):
        table = scores[image].T.astype(np.float32)
        anchors, labels = _candidates(table, score_threshold, multi_label, classes)
        order = _greedy.ranking(table[anchors, labels], None)[:max_candidates]
        anchors, labels = anchors[order], labels[order]

        corners = _corners(boxes[image, anchors, labels % boxes.shape[2]], center_size)
        threshold, limit = _greedy.at_or_below(iou_threshold, corners.dtype.type), found.scores.shape[1]
        kept = _greedy.suppress(corners, np.arange(len(order)), threshold, limit, None if class_agnostic else labels)

        rows = corners.T[kept], table[anchors[kept], labels[kept]] + np.float32(0), labels[kept], anchors[kept]
        for output, values in zip(found, rows):
            output[image, : len(kept)] = values
        found.counts[image] = len(kept)


def _candidates(table: Array, threshold: float, multi_label: bool, classes: Array | None) -> tuple[Array, ...]:
    """The anchors and classes of those (N, C) scores that take part, by anchor and then class."""
    chosen = (table > np.float32(threshold)) & ~np.isnan(table).any(axis=1, keepdims=True)
    numbers = np.arange(table.shape[1])
    if not multi_label:
        chosen &= numbers == table.argmax(axis=1)[:, None]
    if classes is not None:
        chosen &= np.isin(numbers, classes)
    return np.nonzero(chosen)


def _corners(boxes: Array, center_size: bool) -> Array:
    planes = _boxes.planes(boxes)
    return _boxes.around_centers(planes) if center_size else planes


ENTRY = Entry(
    "aclnnGeomMulticlassNms",
    inputs=(4, 3),
    scalars=(float, float, bool, bool, OptionalIntegers, int, int),
    outputs=(3, 2, 2, 2, 1),
    statement=statement,
)
