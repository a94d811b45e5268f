"""Non-maximum suppression of rotated boxes."""

from __future__ import annotations

from typing import Any

import numpy as np

from geomops._core import _greedy, _rotated
from geomops._runtime.aclnn import Entry
from geomops._runtime.arrays import Array
from geomops._runtime.place import Place


def run(
    place: Place, boxes: Any, scores: Any, labels: Any, iou_threshold: Any, max_output: Any, padded: Any = False
) -> Any:
    boxes = place.array("boxes", boxes, (0, _rotated.FLAT))
    _rotated.check_shape("boxes", boxes.shape)
    return _greedy.run(place, ENTRY, _spoils, boxes, scores, labels, iou_threshold, max_output, padded)


def statement(boxes: Array, scores: Array, labels: Array | None, iou_threshold: float, limit: int) -> Array:
    fields = _rotated.fields(_rotated.from_above(boxes))
    threshold = fields.dtype.type(iou_threshold)

    def suppress(order: Array) -> Array:
        ranked = fields.take(order, axis=1)
        (left, bottom), (right, top) = _rotated.bounds(ranked)

        def suppresses(best: int, others: Array) -> Array:
            result = (bottom[others] < top[best]) & (bottom[best] < top[others])
            if result.any():
                overlap = _rotated.intersect(ranked[:, best, None], ranked.take(others[result], axis=1))
                result[result] = overlap.union * threshold < overlap.shared
            return np.asarray(result)

        return order[_greedy.choose(left, right, suppresses, limit)]

    return _greedy.by_label(suppress, scores, labels)[:limit].copy()


def _spoils(boxes: Array) -> bool:
    return _rotated.spoiled(_rotated.from_above(boxes))


ENTRY = Entry("aclnnGeomRotatedNms", inputs=(2, 1, 1), scalars=(float, int, bool), outputs=(1, 1), statement=statement)
