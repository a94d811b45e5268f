"""Non-maximum suppression of rotated boxes."""

from __future__ import annotations

from typing import Any, Literal, get_args

import numpy as np

from geomops._core import _greedy, _probiou, _rotated
from geomops._runtime import checks
from geomops._runtime.aclnn import Entry
from geomops._runtime.arrays import Array
from geomops._runtime.place import Place

Overlap = Literal["iou", "probiou"]
OVERLAPS = get_args(Overlap)


def run(
    place: Place,
    boxes: Any,
    scores: Any,
    labels: Any,
    iou_threshold: Any,
    max_output: Any,
    overlap: Any = "iou",
    greedy: Any = True,
    padded: Any = False,
) -> Any:
    boxes = place.array("boxes", boxes, (0, _rotated.FLAT))
    _rotated.check_shape("boxes", boxes.shape)
    options = checks.choice("overlap", overlap, OVERLAPS), checks.flag("greedy", greedy)

    def spoils(boxes: Array) -> bool:
        return bool((_probiou if overlap == "probiou" else _rotated).spoiled(_rotated.from_above(boxes)))

    return _greedy.run(place, ENTRY, spoils, boxes, scores, labels, iou_threshold, max_output, padded, *options)


def statement(
    boxes: Array, scores: Array, labels: Array | None, threshold: float, limit: int, overlap: str, greedy: bool
) -> Array:
    gaussian = overlap == "probiou"
    fields = (_probiou if gaussian else _rotated).fields(_rotated.from_above(boxes))
    exceeds = _probiou.suppresses if gaussian else _iou_exceeds

    def suppress(order: Array) -> Array:
        ranked = fields.take(order, axis=1)
        (left, bottom), (right, top) = _probiou.bounds(ranked, threshold) if gaussian else _rotated.bounds(ranked)

        def suppresses(best: int, others: Array) -> Array:
            result = (bottom[others] < top[best]) & (bottom[best] < top[others])
            if result.any():
                result[result] = exceeds(ranked[:, best, None], ranked.take(others[result], axis=1), threshold)
            return np.asarray(result)

        return order[_greedy.choose(left, right, suppresses, limit, greedy)]

    return _greedy.by_label(suppress, scores, labels)[:limit].copy()


def _iou_exceeds(kept: Array, candidates: Array, threshold: float) -> Array:
    overlap = _rotated.intersect(kept, candidates)
    return np.asarray(overlap.union * kept.dtype.type(threshold) < overlap.shared)


ENTRY = Entry(
    "aclnnGeomRotatedNmsV2",
    inputs=(2, 1, 1),
    scalars=(float, int, str, bool, bool),
    outputs=(1, 1),
    statement=statement,
)
