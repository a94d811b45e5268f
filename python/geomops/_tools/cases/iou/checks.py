"""What `geomops check` tries of IoU."""

from __future__ import annotations

import itertools
from functools import partial

import numpy as np
from numpy.random import Generator

from geomops import iou
from geomops._tools.scenes import (
    EDGES,
    Cases,
    float_types,
    narrowed,
    odd_boxes,
    random_boxes,
    tied_scores,
)


def _cases(rng: Generator) -> Cases:
    for size in EDGES:
        many, few = random_boxes(rng, size), random_boxes(rng, 67)
        yield f"{size} x 67", partial(iou, many, few)
        yield f"67 x {size}", partial(iou, few, many)
        yield f"{size} aligned", partial(iou, many, random_boxes(rng, size), aligned=True)
    for dtype, (mode, eps) in itertools.product(float_types(), [("iou", 0), ("iof", 1)]):
        boxes = narrowed(odd_boxes(rng, 301), dtype)
        yield f"odd {dtype} boxes, {mode}, eps {eps}", partial(iou, boxes, boxes[:130], mode, eps)
    detections = np.hstack([random_boxes(rng, 600), tied_scores(rng, 600, 2)])
    yield "views", partial(iou, detections[1::2, :4], np.asfortranarray(detections[:99, :4]))
    yield "no boxes", partial(iou, detections[:0, :4], detections[:, :4])


_BOXES = [[0, 0, 10, 10], [0, 0, 10, 5], [20, 20, 30, 30]]
KNOWN_ANSWERS = {"iou": (partial(iou, _BOXES[:1], _BOXES), np.array([[1, 0.5, 0]], np.float32))}
CHECKS = {"iou": _cases}
INEXACT = {"iou"}
