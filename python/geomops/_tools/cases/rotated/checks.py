"""What `geomops check` tries of rotated IoU and rotated NMS."""

from __future__ import annotations

import itertools
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from geomops import rotated_iou, rotated_nms
from geomops._core.rotated_iou import MODES, Mode, run_backward
from geomops._runtime.arrays import Array
from geomops._runtime.backends import host_place
from geomops._tools.cases.rotated.scenes import cars, detections, odd_boxes, probiou_pairs, threshold_pairs
from geomops._tools.scenes import Cases, float_types, narrowed, odd_scores, tied_scores

_EDGES = 1, 31, 33, 64, 65, 513, 1025


def _iou_cases(rng: Generator) -> Cases:
    for size in _EDGES:
        many, few = cars(rng, size), cars(rng, 11)
        yield f"{size} x 11", partial(rotated_iou, many, few)
        yield f"11 x {size}", partial(rotated_iou, few, many)
        yield f"{size} aligned", partial(rotated_iou, many, cars(rng, size), aligned=True)
    for (dtype, mode), columns in itertools.product(zip(float_types(), MODES), (5, 7)):
        boxes = narrowed(odd_boxes(rng, 130, columns), dtype)
        yield f"odd {dtype} boxes of {columns} columns, {mode}", partial(rotated_iou, boxes, boxes[:67], mode)
    table = np.hstack([cars(rng, 200, columns=7), tied_scores(rng, 200, 2)])
    yield "views", partial(rotated_iou, table[1::2, :7], np.asfortranarray(table[:99, :7]))
    yield "no boxes", partial(rotated_iou, table[:0, :7], table[:, :7])


def _gradients(result: Array, first: Array, second: Array, mode: Any, backend: Any = None) -> Any:
    return run_backward(host_place(backend), np.ones_like(result), result, first, second, mode, True, True)


def _compound_cases(rng: Generator) -> Cases:
    for size in 1, 65, 1025:
        yield f"ProbIoU, {size} x 11", partial(rotated_iou, cars(rng, size), cars(rng, 11), "probiou")
    forms: dict[Mode, int] = {"iou": 5, "iof": 7, "probiou": 5}
    for mode, columns in forms.items():
        first, second = cars(rng, 600, 3, columns), cars(rng, 600, 3, columns)
        result = rotated_iou(first, second, mode, aligned=True, backend="numpy")
        yield f"gradients of {mode}", partial(_gradients, result, first, second, mode)


def _nms_cases(rng: Generator) -> Cases:
    objects = cars(rng, 20, extent=30, columns=7)
    for size in 0, *_EDGES:
        boxes, scores, labels = detections(rng, objects, size), tied_scores(rng, size), rng.integers(3, size=size)
        yield f"{size} boxes with labels", partial(rotated_nms, boxes, scores, 0.3, labels=labels << 32)
    for threshold in 0.1, 0.7:
        boxes, scores = threshold_pairs(rng, 100, threshold), tied_scores(rng, 200)
        yield f"IoUs within rounding of {threshold}", partial(rotated_nms, boxes, scores, threshold)
        boxes = probiou_pairs(rng, 100, threshold)
        yield (
            f"ProbIoUs within rounding of {threshold}",
            partial(rotated_nms, boxes, scores, threshold, overlap="probiou"),
        )
        yield (
            f"Fast NMS at {threshold}",
            partial(rotated_nms, detections(rng, objects, 200), scores, threshold, greedy=False),
        )
    for dtype in float_types():
        boxes = narrowed(odd_boxes(rng, 150), dtype)
        yield f"odd {dtype} boxes", partial(rotated_nms, boxes, odd_scores(rng, 150), 0.25)
    table = np.hstack([detections(rng, objects, 5000), tied_scores(rng, 5000, 2)])
    yield "views of 5000 boxes, limit 50", partial(rotated_nms, table[:, :7], table[:, 7], 0.5, max_output=50)


# The second is the lower half of the first, described from another side.
_BOXES = [[5, 5, 10, 10, 0], [5, 2.5, 5, 10, np.pi / 2], [20, 20, 3, 3, 1]]
KNOWN_ANSWERS = {
    "rotated_iou": (partial(rotated_iou, _BOXES[2:], _BOXES), np.array([[0, 0, 1]], np.float32)),
    "rotated_nms": (partial(rotated_nms, _BOXES, [0.8, 0.7, 0.9], 0.4), np.array([2, 0], np.int64)),
}
CHECKS = {"rotated_iou": _iou_cases, "probiou, gradients": _compound_cases, "rotated_nms": _nms_cases}
INEXACT = {"rotated_iou"}
COMPOUND = {"probiou, gradients"}
