"""What `geomops check` tries of both forms of NMS."""

from __future__ import annotations

import itertools
from functools import partial

import numpy as np
from numpy.random import Generator

from geomops import nms, non_max_suppression
from geomops._tools.scenes import (
    EDGES,
    Cases,
    clustered_boxes,
    float_types,
    narrowed,
    odd_boxes,
    odd_scores,
    random_boxes,
    threshold_pairs,
    tied_scores,
)

NO_LIMIT = 2**62


def _onnx_cases(rng: Generator) -> Cases:
    for size in (0, *EDGES):
        boxes, scores = clustered_boxes(rng, size)[None], tied_scores(rng, 1, 2, size)
        yield f"{size} boxes with tied scores", partial(non_max_suppression, boxes, scores, NO_LIMIT, 0.5)
    for size in 5, 37, 4133:
        # The sort's filler is -inf too, so these rely on the chip's sort being stable.
        boxes, scores = random_boxes(rng, size, extent=3000)[None], tied_scores(rng, 1, 1, size)
        scores[scores < 0.5] = -np.inf
        yield f"{size} boxes, most scored -inf", partial(non_max_suppression, boxes, scores, NO_LIMIT, 0.5)
    for limit in 0, 1, 65, 701:
        boxes, scores = random_boxes(rng, 1500, extent=1500)[None], tied_scores(rng, 1, 1, 1500)
        yield f"limit {limit}", partial(non_max_suppression, boxes, scores, limit, 0.3)
    for threshold in 0, 0.1, 0.3, 0.5, 0.7, 1:
        boxes, scores = threshold_pairs(rng, 300, threshold)[None], tied_scores(rng, 1, 1, 600)
        yield f"IoUs within ULPs of {threshold}", partial(non_max_suppression, boxes, scores, NO_LIMIT, threshold)
    for dtype, center in itertools.product(float_types(), (0, 1)):
        boxes, scores = narrowed(odd_boxes(rng, 600), dtype).reshape(2, 300, 4), odd_scores(rng, 2, 3, 300)
        call = partial(non_max_suppression, boxes, scores.astype(dtype), 99, 0.25, None, center)
        yield f"odd {dtype} boxes and scores, center_point_box {center}", call
    head = np.hstack([clustered_boxes(rng, 900), tied_scores(rng, 900, 80)]).reshape(3, 300, 84)
    call = partial(non_max_suppression, head[..., :4], head[..., 4:].transpose(0, 2, 1), 10, 0.5, 0.625)
    yield "views of 3 batches x 80 classes", call


def _labelled_cases(rng: Generator) -> Cases:
    for size in (0, *EDGES):
        boxes, scores, labels = clustered_boxes(rng, size), tied_scores(rng, size), rng.integers(3, size=size)
        yield (
            f"{size} boxes, labels that differ in the high half",
            partial(nms, boxes, scores, 0.5, labels=labels << 32),
        )
    for threshold in 0.3, 0.5, 0.6:
        boxes, scores = threshold_pairs(rng, 300, threshold), tied_scores(rng, 600)
        yield f"IoUs within ULPs of {threshold}", partial(nms, boxes, scores, threshold)
    for dtype in float_types():
        yield f"odd {dtype} boxes", partial(nms, narrowed(odd_boxes(rng, 500), dtype), odd_scores(rng, 500), 0.25)
    detections = np.hstack([clustered_boxes(rng, 30_000), tied_scores(rng, 30_000, 2)])
    classes = rng.integers(80, size=30_000, dtype=np.int32)
    call = partial(nms, detections[:, :4], detections[:, 4], 0.5, labels=classes, max_output=300)
    yield "views of 30000 boxes, 80 labels, limit 300", call
    boxes, scores = random_boxes(rng, 20_100, extent=8000), tied_scores(rng, 20_100)
    yield "20100 scattered boxes, enough for a sweep", partial(nms, boxes, scores, 0.3)


_BOXES, _SCORES = [[0, 0, 10, 10], [0, 0, 10, 5], [20, 20, 30, 30]], [0.8, 0.7, 0.9]
KNOWN_ANSWERS = {
    "non_max_suppression": (
        partial(non_max_suppression, [_BOXES], [[_SCORES]], 9, 0.4),
        np.array([[0, 0, 2], [0, 0, 0]], np.int64),
    ),
    "nms": (partial(nms, _BOXES, _SCORES, 0.4, labels=[0, 1, 0]), np.array([2, 0, 1], np.int64)),
}
CHECKS = {"non_max_suppression": _onnx_cases, "nms": _labelled_cases}
