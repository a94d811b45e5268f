"""Non-maximum suppression of one image's boxes, with or without labels."""

from __future__ import annotations

from typing import Any

from geomops._core import _boxes, _greedy
from geomops._runtime import checks
from geomops._runtime.aclnn import Entry
from geomops._runtime.arrays import Array
from geomops._runtime.place import Place


def run(
    place: Place, boxes: Any, scores: Any, labels: Any, iou_threshold: Any, max_output: Any, padded: Any = False
) -> Any:
    boxes = place.array("boxes", boxes, (0, 4))
    if boxes.shape[1:] != (4,):
        raise checks.misshaped("boxes", "(N, 4)", boxes.shape)
    return _greedy.run(place, ENTRY, _spoils, boxes, scores, labels, iou_threshold, max_output, padded)


def statement(boxes: Array, scores: Array, labels: Array | None, iou_threshold: float, limit: int) -> Array:
    corners = _boxes.planes(boxes)
    threshold = _greedy.at_or_below(iou_threshold, corners.dtype.type)
    kept = _greedy.by_label(lambda order: _greedy.suppress(corners, order, threshold, limit), scores, labels)
    return kept[:limit].copy()


def _spoils(boxes: Array) -> bool:
    corners = boxes.T
    return _boxes.spoiled(_boxes.over_union, corners, corners)


ENTRY = Entry("aclnnGeomNms", inputs=(2, 1, 1), scalars=(float, int, bool), outputs=(1, 1), statement=statement)
