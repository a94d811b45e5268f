from functools import partial

import numpy as np

import geomops
from geomops._tools.cases.rotated.scenes import cars
from geomops._tools.scenes import tied_scores
from support.sampling import Sample


def calls(rng, n):
    flat, solid, scores = cars(rng, n), cars(rng, n, columns=7), tied_scores(rng, n)
    return {
        "pairwise": Sample(partial(geomops.rotated_iou, flat, cars(rng, n // 2), "iof")),
        "aligned": Sample(partial(geomops.rotated_iou, solid, cars(rng, n, columns=7), aligned=True)),
        "nms": Sample(partial(geomops.rotated_nms, flat, scores, 0.2, labels=rng.integers(2, size=n)), selects=True),
        "probiou": Sample(partial(geomops.rotated_iou, flat, cars(rng, n), "probiou", aligned=True)),
        "fast_nms": Sample(partial(geomops.rotated_nms, flat, scores, 0.2, greedy=False), selects=True),
        "probiou_nms": Sample(partial(geomops.rotated_nms, flat, scores, 0.4, padded=True, overlap="probiou")),
        "nms_padded": Sample(partial(geomops.rotated_nms, solid, scores, 0.1, max_output=12, padded=True)),
    }


def drop_ins(rng, n):
    import torch

    backward = *rng.random((2, n, 1), np.float32), cars(rng, n, 3), cars(rng, n, 3), "iou", True, False, None
    return {
        "box_iou": Sample(partial(geomops.torch.box_iou, cars(rng, n), cars(rng, n), "xywhr"), built_ins=True),
        "backward": Sample(partial(torch.ops.geomops.rotated_iou_backward, *backward)),
    }


def threaded(rng):
    boxes = cars(rng, 1600, 100)
    many = np.tile(boxes, (100, 1))
    return {
        "pairwise": Sample(partial(geomops.rotated_iou, boxes, boxes)),
        "aligned": Sample(partial(geomops.rotated_iou, many[1:], many[:-1], aligned=True)),
    }
