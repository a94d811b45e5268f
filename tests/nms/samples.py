from functools import partial

import numpy as np

import geomops
from geomops._tools.cases.nms.awkward import SCENES
from geomops._tools.scenes import clustered_boxes, tied_scores
from support.sampling import Sample


def calls(rng, n):
    boxes, scores = clustered_boxes(rng, 2 * n, objects=5).reshape(2, n, 4), tied_scores(rng, 2, 3, n)
    onnx = partial(geomops.non_max_suppression, boxes, scores, 9, 0.5, 0.125)
    labelled = partial(geomops.nms, boxes[0], scores[0, 0], 0.5, labels=rng.integers(2, size=n))
    return {
        "onnx": Sample(onnx, selects=True),
        "onnx_padded": Sample(partial(onnx, padded=True)),
        "labelled": Sample(labelled, selects=True),
        "labelled_padded": Sample(partial(labelled, padded=True)),
        "limited_padded": Sample(partial(geomops.nms, boxes[0], scores[0, 0], 0.3, max_output=12, padded=True)),
    }


def drop_ins(rng, n):
    boxes, scores, labels = clustered_boxes(rng, n, objects=5), tied_scores(rng, n), rng.integers(3, size=n)
    batched = partial(geomops.torch.batched_nms, boxes, scores)
    return {
        "nms": Sample(partial(geomops.torch.nms, boxes, scores, 0.3), selects=True),
        "batched_nms": Sample(partial(batched, labels, 0.3, max_output=5), selects=True),
        "float_classes": Sample(partial(batched, labels.astype(np.float32), 0.3), selects=True, built_ins=True),
    }


def threaded(rng):
    boxes, scores = SCENES["scattered"](rng, 2100).astype(np.float32), rng.random((3, 9, 2100), np.float32)
    call = partial(geomops.non_max_suppression, np.stack([boxes] * 3), scores, 200, 0.1, 0.3)
    return {"onnx": Sample(call, selects=True)}
