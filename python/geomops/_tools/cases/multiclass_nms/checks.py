"""What `geomops check` tries of multiclass NMS."""

from __future__ import annotations

import itertools
from functools import partial

import numpy as np
from numpy.random import Generator

from geomops import multiclass_nms
from geomops._tools.cases.multiclass_nms import heads
from geomops._tools.scenes import Cases, clustered_boxes, float_types, narrowed, odd_boxes, odd_scores, tied_scores

_detect = partial(multiclass_nms, score_threshold=0.25, iou_threshold=0.5, max_output=100)


def _cases(rng: Generator) -> Cases:
    shapes = (0, 9), (3, 0), (1, 65), (2, 2049), (17, 257), (80, 129), (1203, 9), (1281, 3)
    for (classes, anchors), multi_label in itertools.product(shapes, (False, True)):
        boxes = clustered_boxes(rng, 2 * anchors).reshape(2, anchors, 4)
        call = partial(_detect, boxes, tied_scores(rng, 2, classes, anchors), multi_label=multi_label)
        yield f"{classes} classes x {anchors} anchors with tied scores, multi_label {multi_label}", call
    head = heads.trained(rng, 2, 80, 700)
    for dtype, last, multi_label in itertools.product(float_types(), (False, True), (False, True)):
        given = heads.views(narrowed(heads.with_classes_last(head) if last else head, dtype))
        call = partial(_detect, *given, score_threshold=0.001, multi_label=multi_label, center_point_box=1)
        yield f"views of a {dtype} head, classes last {last}, multi_label {multi_label}", call
    for multi_label in False, True:
        per_class, scores = odd_boxes(rng, 600).reshape(1, 200, 3, 4), odd_scores(rng, 1, 3, 200)
        call = partial(_detect, per_class, scores, score_threshold=-2, multi_label=multi_label, classes=[0, 2])
        yield f"odd scores and a box per class, multi_label {multi_label}", call
    boxes, scores = clustered_boxes(rng, 4000)[None], rng.random((1, 250, 4000), np.float32)
    call = partial(_detect, boxes, scores, multi_label=True, class_agnostic=True, max_candidates=3000)
    yield "the best 3000 of a million scores", call


_BOXES, _SCORES = [[0, 0, 10, 10], [0, 0, 10, 9], [0, 0, 9, 10]], [[0.5, 0.75, 0.125], [0.25, 0.25, 0.625]]
_ANSWER = (
    np.array([[_BOXES[1], _BOXES[2], [0] * 4]], np.float32),
    np.array([[0.75, 0.625, 0]], np.float32),
    *(np.array(each, np.int64) for each in ([[0, 1, -1]], [[1, 2, -1]], [2])),
)
KNOWN_ANSWERS = {"multiclass_nms": (partial(_detect, np.array([_BOXES], np.float32), [_SCORES], max_output=3), _ANSWER)}
CHECKS = {"multiclass_nms": _cases}
