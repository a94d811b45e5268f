from functools import partial

import numpy as np

import geomops
from geomops._tools.scenes import clustered_boxes, tied_scores
from support.sampling import Sample


def calls(rng, n):
    boxes, scores = clustered_boxes(rng, 2 * n * 3, objects=5).reshape(2, n, 3, 4), tied_scores(rng, 2, 3, n)
    detect = partial(geomops.multiclass_nms, score_threshold=0.125, iou_threshold=0.5, max_output=20)
    every_class = {"multi_label": True, "classes": (0, 2), "max_candidates": 33, "center_point_box": 1}
    return {
        "best_class": Sample(partial(detect, boxes[:, :, 0].copy(), scores)),
        "box_per_class": Sample(partial(detect, boxes, scores, **every_class)),
    }


def threaded(rng):
    boxes, scores = clustered_boxes(rng, 3 * 9000).reshape(3, 9000, 4), rng.random((3, 200, 9000), np.float32)
    detect = partial(geomops.multiclass_nms, score_threshold=0.99, iou_threshold=0.5, max_output=200)
    return {
        "images": Sample(partial(detect, boxes, scores, multi_label=True)),
        "one_image": Sample(partial(detect, boxes[:1], scores[:1])),
    }
