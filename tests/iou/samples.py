from functools import partial

import numpy as np

import geomops
from geomops._tools.scenes import random_boxes
from support.sampling import Sample


def calls(rng, n):
    boxes, others = random_boxes(rng, n), random_boxes(rng, n)
    return {
        "pairwise": Sample(partial(geomops.iou, boxes, others[: n // 2], "iof", 1.0)),
        "aligned": Sample(partial(geomops.iou, boxes, others, aligned=True)),
        "ciou": Sample(partial(geomops.iou, boxes, others[: n // 2], "ciou")),
        "aligned_giou": Sample(partial(geomops.iou, boxes, others, "giou", aligned=True)),
        "out": Sample(partial(geomops.iou, boxes, others, out=np.zeros((n, n), np.float32))),
    }


def drop_ins(rng, n):
    import torch

    boxes, others, batches = random_boxes(rng, n), random_boxes(rng, n), random_boxes(rng, 2 * n).reshape(2, n, 4)
    penalized = [f"{kind}_box_iou{end}" for kind in ("generalized", "distance", "complete") for end in ("", "_loss")]
    backward = rng.random((n, 1), np.float32), boxes, others, "ciou", 1e-7, True, True, False, None
    return {
        **{name: Sample(partial(getattr(geomops.torch, name), boxes, others)) for name in penalized},
        "backward": Sample(partial(torch.ops.geomops.iou_backward, *backward)),
        "box_iou": Sample(partial(geomops.torch.box_iou, boxes, others)),
        "box_iou_in_batches": Sample(partial(geomops.torch.box_iou, batches, others)),
        "box_iou_of_sizes": Sample(partial(geomops.torch.box_iou, batches, others, "xywh"), built_ins=True),
        "batched_iou": Sample(partial(torch.ops.geomops.batched_iou, batches, batches.copy(), "iou", 0.0, False, None)),
        "bbox_overlaps": Sample(partial(geomops.torch.bbox_overlaps, boxes, others, "iof", aligned=True)),
    }


def threaded(rng):
    boxes = random_boxes(rng, 2100)
    many = np.tile(boxes, (250, 1))
    return {
        "pairwise": Sample(partial(geomops.iou, boxes, boxes)),
        "aligned": Sample(partial(geomops.iou, many[1:], many[:-1], aligned=True)),
        "ciou": Sample(partial(geomops.iou, boxes, boxes, "ciou")),
    }
